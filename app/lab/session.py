"""The state of one browser tab: its run, its earlier runs, its diagnosers, and what it shows.

The views only draw a session and pass clicks on to it. A run is recorded as frames, one after each
monitor period, or step. The cursor is the frame on the page. It is behind the latest frame if the
student has gone back, and playing then shows the recorded frames before it simulates new ones.
"""

import math
import time
from collections.abc import Container
from dataclasses import replace

from qosdx.core.errors import InputError
from qosdx.core.wording import counted
from qosdx.lab import history, opening
from qosdx.lab.exercises import Exercise
from qosdx.lab.frames import Frame
from qosdx.lab.game import probing
from qosdx.lab.game.play import Game
from qosdx.lab.history import PastRun
from qosdx.lab.orders import Order
from qosdx.lab.recording import FaultSpan, Recording
from qosdx.lab.setups import YOU, Setup
from qosdx.lab.work import lessons
from qosdx.lab.work.background import Work
from qosdx.lab.work.jobs import Futures
from qosdx.lab.work.lessons import Lesson
from qosdx.scenarios import Scenario
from qosdx.scenarios.files.scenario import bundled_names

SPEEDS = (1, 3, 10, 30, 100, 1000, 10_000, 100_000)  # These are simulated seconds per real second.
GAME_PANEL = "Game"
_WATCHED_S = 200  # At its first speed, a run should take no more real time than this.
_KEPT_LESSONS = 12
# A longer gap between two ticks counts as this long, so that a tab which was away does not jump.
_LONGEST_GAP_S = 1.0


class Session:
    """All that the lab keeps for one browser tab. It outlives its page, so a reload loses nothing.

    Args:
        scenario: The teacher's scenario, which is the one that the lab was started with.

    Attributes:
        opened: The teacher's scenario, followed by the last uploaded one if there is one.
        parts: The bundled parts and the teacher's plug-ins, which every scenario here may name.
        past: The earlier runs, the oldest first.
        lessons: The diagnosers that the student has trained, the oldest first.
        training: The background job that trains a diagnoser or tries it on many seeds.
        scoring: The background job that runs the other managers after a round of the game.
        panel: The name of the side panel that is open.
        unused: The values in the Set-up form that differ from the run's, by the field's name.
        exercise: The guided exercise that is under way, or None.
        exercise_step: The index of the exercise's instruction that is shown.
        shows_guide: Whether the strip with the exercises is visible.
        recording: The present run.
        game: The round of the game if the student is this run's manager, or else None.
        futures: The run with the manager's answer to an alarm and with the student's, once the
            student has tried another answer.
        breakdown: The reason why the run cannot go on, or "" if it can.
        cursor: The index of the frame on the page.
        speed: The simulated seconds that are played in one real second.
        is_playing: Whether the cursor advances by itself.
        is_hurrying: Whether it advances as fast as the server can go, whatever the speed.
    """

    def __init__(self, scenario: Scenario) -> None:
        self.opened = [scenario]
        self.parts = scenario.parts
        self.past: list[PastRun] = []
        self.lessons: list[Lesson] = []
        self.training = Work()
        self.scoring = Work()
        self.panel = "Set-up"
        self.unused: dict[str, object] = {}
        self.exercise: Exercise | None = None
        self.exercise_step = 0
        self.shows_guide = True
        self.recording = Recording(Setup.of(scenario), number=1)
        self.game: Game | None = None
        self.futures: Futures | None = None
        self.breakdown = ""
        self.cursor = 0
        self.speed = self._usual_speed()
        self.is_playing = self.is_hurrying = False
        self._owed_s = 0.0  # This much simulated time is due, and has not been played yet.
        self._ticked_s = time.monotonic()

    def scenarios(self) -> list[Scenario]:
        """Return the scenarios to choose from: the opened ones, and then all bundled ones."""
        return list(dict.fromkeys([*self.opened, *self._bundled()]))

    def _bundled(self) -> list[Scenario]:
        return [opening.bundled(name, self.parts) for name in bundled_names()]

    def unused_in_words(self, besides: Container[str] = ()) -> str:
        """Return a warning that names the changes under Set-up which the run lacks, or "" if none.

        Args:
            besides: The names of the fields to leave out of the warning.
        """
        names = [name.removesuffix("_pct") for name in self.unused if name not in besides]
        if not names:
            return ""
        return (
            f"The run on the page does not use your change of: {', '.join(names)}. "
            "Under Set-up, start a new run or change it back."
        )

    def would_lose(self, setup: Setup) -> str:
        """Return in words what a new run of `setup` would throw away, or "" if nothing."""
        recording, lost = self.recording, []
        if self.game and recording.last:
            return "the score of your round" if recording.result else "your round of the game"
        faults = [each for each in recording.own_faults if each not in setup.faults]
        if setup.base is recording.setup.base and recording.setup.replays and not setup.replays:
            faults += setup.base.file.interventions
        if faults:
            lost.append(f"{counted(len(faults), 'fault')} of yours")
        if recording.deeds:
            lost.append(f"{counted(len(recording.deeds), 'action')} of yours")
        return " and ".join(lost)

    def start(self, setup: Setup) -> None:
        """Replace the present run with a new one, which is paused at its start.

        The old run joins `past`, unless it was never played, or is unfinished and the new run
        repeats it.

        Raises:
            InputError: If the set-up is wrong. The session is then unchanged.
        """
        before = PastRun.of(self.recording)
        is_kept = self.recording.last > 0 and (before.totals or not before.is_repeated_by(setup))
        self.recording = Recording(setup, before.number + 1 if is_kept else before.number)
        self.game = Game(self.recording) if setup.manager == YOU else None
        self.futures, self.breakdown = None, ""
        self.look_at(0)
        self.scoring.cancel()
        self.scoring, self.training.error = Work(), ""
        if is_kept:
            self.past = history.with_run(self.past, before)
        if setup.base not in (self.opened[0], *self._bundled()):
            self.opened[1:] = [setup.base]
        if setup.base is not before.setup.base:
            self.speed = self._usual_speed()

    def restarted(self) -> Setup:
        """Return the set-up that repeats the present run without the student's faults and actions.

        The interventions in an uploaded scenario count as the student's too, so they are left out.
        Only the teacher's scenario keeps its own.
        """
        setup = self.recording.setup
        replays = setup.base is self.opened[0] or not setup.base.file.interventions
        return replace(setup, faults=(), replays=replays)

    def _usual_speed(self) -> int:
        """Return the lowest speed that plays the run within `_WATCHED_S`, or else the highest.

        Real time is not chosen for a run whose steps last a second or more.
        """
        duration_s, step_s = self.recording.simulation.duration_s, self.recording.step_s
        speeds = SPEEDS if step_s < 1 else SPEEDS[1:]
        return next((speed for speed in speeds if duration_s / speed <= _WATCHED_S), SPEEDS[-1])

    @property
    def frame(self) -> Frame:
        """The frame on the page."""
        return self.recording.frames[self.cursor]

    @property
    def hides_faults(self) -> bool:
        """Whether the faults are secret, as they are until a round of the game has ended."""
        return self.game is not None and self.recording.result is None

    def known_faults(self) -> list[FaultSpan]:
        """Return the faults so far or, during a round, those that answers have revealed."""
        faults = self.recording.faults
        if self.game and self.hides_faults:
            return [faults[incident] for incident in sorted(self.game.revealed)]
        return list(faults.values())

    @property
    def compared(self) -> PastRun | None:
        """The earlier run that the chart draws beside this one, or None."""
        if self.hides_faults:  # The dips in an earlier run's utility would give the faults away.
            return None
        return history.compared_with(self.past, self.recording.setup)

    @property
    def can_step(self) -> bool:
        """Whether there is a next frame, either recorded or still to be simulated.

        Nothing more is simulated after the end or a breakdown, or while the game waits for the
        student.
        """
        is_asked = self.game is not None and bool(self.game.waiting)
        is_over = bool(self.recording.result or self.breakdown)
        return self.cursor < self.recording.last or not (is_over or is_asked)

    def play(self, *, hurry: bool = False) -> None:
        """Let the run play from the cursor on, if it can. `tick` then advances it.

        Args:
            hurry: Whether to play as fast as the server can, instead of at `speed`.
        """
        self.is_playing = self.can_step
        self.is_hurrying = hurry and self.can_step
        self._owed_s = self.recording.step_s  # The first step is due at once.
        self._ticked_s = time.monotonic()

    def pause(self) -> None:
        """Stop playing, and leave the cursor where it is."""
        self.is_playing = self.is_hurrying = False

    def look_at(self, frame: int) -> None:
        """Pause, and move the cursor to the frame of this index, or the nearest recorded one."""
        self.pause()
        self.cursor = max(0, min(frame, self.recording.last))

    def step(self) -> None:
        """Move the cursor to the next frame, and simulate that frame if it is not recorded yet."""
        if self.cursor < self.recording.last:
            self.cursor += 1
        elif self.can_step:
            self.wait()

    def wait(self) -> None:
        """Simulate one more step and move the cursor there, even while a question is open.

        If the step fails, the reason is kept in `breakdown`, and nothing is raised.
        """
        if self.recording.result or self.breakdown:
            return
        try:
            self.recording.step()
        except InputError as error:
            self.breakdown = f"The run cannot go on. {error}"
            return
        self.cursor = self.recording.last
        if self.game:
            self._follow_game(self.game)

    def tick(self, budget_s: float) -> None:
        """Play the steps that have become due since the last call.

        Args:
            budget_s: The real time after which no further step is begun, so that the other tabs
                get their turn.
        """
        now_s = time.monotonic()
        passed_s = min(now_s - self._ticked_s, _LONGEST_GAP_S)
        self._ticked_s = now_s
        if not self.is_playing:
            return
        self._owed_s += math.inf if self.is_hurrying else passed_s * self.speed
        while self._owed_s >= self.recording.step_s and self.can_step:
            self._owed_s -= self.recording.step_s
            self.step()
            if time.monotonic() - now_s > budget_s:
                # The backlog is dropped, so a busy server plays more slowly and never catches up.
                self._owed_s = min(self._owed_s, self.recording.step_s)
                break
        if not self.can_step:
            self.pause()

    def act(self, order: Order) -> None:
        """Begin the student's action, and pause at the latest frame.

        Raises:
            InputError: If the action is impossible.
        """
        self.recording.act(order)
        self.look_at(self.recording.last)
        self.futures = None  # The futures were simulated without this action.
        if self.game:
            self.game.note(order)

    def probe(self, task: str) -> None:
        """Probe a task for the game's open question, and add what was seen to that question.

        A probe changes the task's level for two steps, to see whether its CPU demand follows.

        Raises:
            InputError: If the task cannot be probed now.
        """
        assert self.game is not None and self.game.puzzle is not None
        self.game.puzzle.probes.append(probing.probe(self.recording, task, self.wait))

    def _follow_game(self, game: Game) -> None:
        """Update the game after a step, and run the other managers once the round has ended."""
        game.update()
        if game.waiting or self.recording.result:
            self.panel = GAME_PANEL
        if self.recording.result:
            setup = self.recording.setup
            self.scoring.start(lessons.run_rivals(setup, game.rivals, self.scoring))

    def train(self, setup: Setup, method: str, episodes: int, k: int) -> None:
        """Begin to train a diagnoser in the background, and add it to `lessons` when it is ready.

        Nothing happens if a training or a trial is under way already.

        Args:
            setup: The scenario and the monitors to train on.
            method: The learner, which is one of `jobs.METHODS`.
            episodes: The number of episodes to learn from.
            k: The number of neighbours that vote. Only the kNN methods use it.
        """

        async def job() -> None:
            lesson = await lessons.train(setup, method, episodes, k, self.training)
            self.lessons = [*self.lessons, lesson][-_KEPT_LESSONS:]

        if not self.training.doing:
            self.training.start(job())

    def try_out(self, lesson: Lesson) -> None:
        """Begin to try a diagnoser on many seeds, unless a training or a trial is under way."""
        if not self.training.doing:
            self.training.start(lessons.try_out(lesson, self.training))
