"""What one browser tab has: its run, the earlier ones, its diagnosers, and where it is looking."""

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

SPEEDS = (1, 3, 10, 30, 100, 1000, 10_000, 100_000)  # simulated seconds in a real one
GAME_PANEL = "Game"
_WATCHED_S = 200  # at first, the speed is the lowest at which the run takes no longer
_KEPT_LESSONS = 12
_LONGEST_GAP_S = 1.0  # between two ticks; a tab that was away for longer has not played


class Session:
    """It outlives its page, so a reload loses nothing."""

    def __init__(self, scenario: Scenario) -> None:
        self.opened = [scenario]  # the teacher's scenario, and the last one that was uploaded
        self.parts = scenario.parts  # Every scenario of the lab may name the teacher's plug-ins.
        self.past: list[PastRun] = []
        self.lessons: list[Lesson] = []
        self.training = Work()
        self.scoring = Work()  # of a game's rivals
        self.panel = "Set-up"
        self.unused: dict[str, object] = {}  # These fields of Set-up differ from the run's.
        self.exercise: Exercise | None = None
        self.exercise_step = 0
        self.shows_guide = True
        self.recording = Recording(Setup.of(scenario), number=1)
        self.game: Game | None = None
        self.futures: Futures | None = None  # These follow the alarm that was last tried anew.
        self.breakdown = ""  # If the run cannot go on, this says why.
        self.cursor = 0  # the frame on the page
        self.speed = self._usual_speed()
        self.is_playing = self.is_hurrying = False
        self._owed_s = 0.0  # simulated time that is due, and not yet played
        self._ticked_s = time.monotonic()

    def scenarios(self) -> list[Scenario]:
        """Return all that the student can choose from."""
        return list(dict.fromkeys([*self.opened, *self._bundled()]))

    def _bundled(self) -> list[Scenario]:
        return [opening.bundled(name, self.parts) for name in bundled_names()]

    def unused_in_words(self, besides: Container[str] = ()) -> str:
        """Return a warning if the run lacks a change that was made under Set-up."""
        names = [name.removesuffix("_pct") for name in self.unused if name not in besides]
        if not names:
            return ""
        return (
            f"The run on the page does not use your change of: {', '.join(names)}. "
            "Under Set-up, start a new run or change it back."
        )

    def would_lose(self, setup: Setup) -> str:
        """Return in words what a new run of this set-up would throw away, if anything."""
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
        """Begin a new run. Raises InputError, and changes nothing, if the set-up is wrong."""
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
        """Return the set-up of the same run again, without the student's faults and actions.

        Those in an upload count as the student's too. Only the teacher's scenario keeps its own.
        """
        setup = self.recording.setup
        replays = setup.base is self.opened[0] or not setup.base.file.interventions
        return replace(setup, faults=(), replays=replays)

    def _usual_speed(self) -> int:
        duration_s, step_s = self.recording.simulation.duration_s, self.recording.step_s
        speeds = SPEEDS if step_s < 1 else SPEEDS[1:]
        return next((speed for speed in speeds if duration_s / speed <= _WATCHED_S), SPEEDS[-1])

    @property
    def frame(self) -> Frame:
        return self.recording.frames[self.cursor]

    @property
    def hides_faults(self) -> bool:
        return self.game is not None and self.recording.result is None

    def known_faults(self) -> list[FaultSpan]:
        """Return the faults so far. During a round, they are those that answers have revealed."""
        faults = self.recording.faults
        if self.game and self.hides_faults:
            return [faults[incident] for incident in sorted(self.game.revealed)]
        return list(faults.values())

    @property
    def compared(self) -> PastRun | None:
        """The earlier run that stands beside this one in the chart."""
        if self.hides_faults:  # Its dips would give the faults away.
            return None
        return history.compared_with(self.past, self.recording.setup)

    @property
    def can_step(self) -> bool:
        is_asked = self.game is not None and bool(self.game.waiting)
        is_over = bool(self.recording.result or self.breakdown)
        return self.cursor < self.recording.last or not (is_over or is_asked)

    def play(self, *, hurry: bool = False) -> None:
        """With `hurry`, as fast as the server can."""
        self.is_playing, self.is_hurrying = self.can_step, hurry and self.can_step
        self._owed_s, self._ticked_s = self.recording.step_s, time.monotonic()  # a step at once

    def pause(self) -> None:
        self.is_playing = self.is_hurrying = False

    def look_at(self, frame: int) -> None:
        """Go back, or forth again as far as the run has come."""
        self.pause()
        self.cursor = max(0, min(frame, self.recording.last))

    def step(self) -> None:
        """To the next frame, which is simulated unless the student has gone back."""
        if self.cursor < self.recording.last:
            self.cursor += 1
        elif self.can_step:
            self.wait()

    def wait(self) -> None:
        """Simulate one more step and go to it, even while a question is open."""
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
        """Play on by the real time since the last call, but work no longer than `budget_s`."""
        now_s = time.monotonic()
        passed_s, self._ticked_s = min(now_s - self._ticked_s, _LONGEST_GAP_S), now_s
        if not self.is_playing:
            return
        self._owed_s += math.inf if self.is_hurrying else passed_s * self.speed
        while self._owed_s >= self.recording.step_s and self.can_step:
            self._owed_s -= self.recording.step_s
            self.step()
            if time.monotonic() - now_s > budget_s:
                self._owed_s = min(self._owed_s, self.recording.step_s)  # it plays slower instead
                break
        if not self.can_step:
            self.pause()

    def act(self, order: Order) -> None:
        """Begin the student's action. Raises InputError if it is impossible."""
        self.recording.act(order)
        self.look_at(self.recording.last)
        self.futures = None  # They did not know of it.
        if self.game:
            self.game.note(order)

    def probe(self, task: str) -> None:
        """Probe a task for the question on the page. Raises InputError if that is impossible."""
        assert self.game is not None and self.game.puzzle is not None
        self.game.puzzle.probes.append(probing.probe(self.recording, task, self.wait))

    def _follow_game(self, game: Game) -> None:
        game.update()
        if game.waiting or self.recording.result:
            self.panel = GAME_PANEL
        if self.recording.result:
            setup = self.recording.setup
            self.scoring.start(lessons.run_rivals(setup, game.rivals, self.scoring))

    def train(self, setup: Setup, method: str, episodes: int, k: int) -> None:
        """Begin to train a diagnoser, unless that is going on. It is added to `lessons`."""

        async def job() -> None:
            lesson = await lessons.train(setup, method, episodes, k, self.training)
            self.lessons = [*self.lessons, lesson][-_KEPT_LESSONS:]

        if not self.training.doing:
            self.training.start(job())

    def try_out(self, lesson: Lesson) -> None:
        """Begin to try a diagnoser on many seeds, unless such work is going on."""
        if not self.training.doing:
            self.training.start(lessons.try_out(lesson, self.training))
