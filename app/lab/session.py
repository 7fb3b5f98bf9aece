"""What one browser tab has: its run, the earlier ones, its diagnoser, and where it is looking."""

import math
import time
from dataclasses import replace
from typing import Any, NamedTuple

from qosdx.core.errors import InputError
from qosdx.lab import background, limits, opening
from qosdx.lab.background import Work
from qosdx.lab.exercises import Exercise
from qosdx.lab.game import Game
from qosdx.lab.jobs import Trained
from qosdx.lab.recording import Frame, Recording
from qosdx.lab.setups import YOU, Setup
from qosdx.scenarios import Scenario
from qosdx.scenarios.files.scenario import bundled_names

SPEEDS = (1, 3, 10, 30, 100, 1000, 10_000, 100_000)  # simulated seconds in a real one
_WATCHED_S = 200  # at first, the speed is the lowest at which the run takes no longer
_KEPT_RUNS = 12
_LONGEST_GAP_S = 1.0  # between two ticks; a tab that was away for longer has not played


class PastRun(NamedTuple):
    """What is kept of a run that has given way to another."""

    number: int
    setup: Setup
    own_faults: int
    reached_s: float
    utility: list[tuple[float, float]]
    totals: dict[str, Any] | None  # if it came to its end

    @classmethod
    def of(cls, recording: Recording) -> "PastRun":
        totals = recording.result.totals if recording.result else None
        faults, reached_s = len(recording.own_faults), recording.simulation.time_s
        return cls(recording.number, recording.setup, faults, reached_s, recording.utility, totals)


class Lesson(NamedTuple):
    """A diagnoser that the student has trained, and from what."""

    setup: Setup
    episodes: int
    k: int
    trained: Trained


class Session:
    """It outlives its page, so a reload loses nothing."""

    def __init__(self, scenario: Scenario) -> None:
        self.opened = [scenario]  # the teacher's scenario, and the last one that was uploaded
        self.past: list[PastRun] = []
        self.lessons: list[Lesson] = []
        self.training = Work()
        self.scoring = Work()  # of a game's rivals
        self.panel = "Set-up"
        self.exercise: Exercise | None = None
        self.exercise_step = 0
        self.shows_guide = True
        self.recording = Recording(Setup.of(scenario), number=1)
        self.game: Game | None = None
        self.cursor = 0  # the frame on the page
        self.speed = self._usual_speed()
        self.is_playing = self.is_hurrying = False
        self._owed_s = 0.0  # simulated time that is due, and not yet played
        self._ticked_s = time.monotonic()

    def start(self, setup: Setup) -> None:
        """Begin a new run. Raises InputError, and changes nothing, if the set-up is wrong."""
        before = self.recording
        was_run = before.last > 0
        self.recording = Recording(setup, before.number + 1 if was_run else before.number)
        self.game = Game(self.recording) if setup.manager == YOU else None
        self.look_at(0)
        self.scoring.cancel()
        self.scoring, self.training.error = Work(), ""
        if was_run:
            self.past = [*self.past, PastRun.of(before)][-_KEPT_RUNS:]
        if setup.base not in (self.opened[0], *map(opening.bundled, bundled_names())):
            self.opened[1:] = [setup.base]
        if setup.base is not before.setup.base:
            self.speed = self._usual_speed()

    def restart(self) -> None:
        """Begin the same run again, without the student's faults and actions.

        Those in an upload count as the student's too. Only the teacher's scenario keeps its own.
        """
        setup = self.recording.setup
        self.start(replace(setup, faults=(), replays=setup.base is self.opened[0]))

    def _usual_speed(self) -> int:
        duration_s = self.recording.simulation.duration_s
        return next((speed for speed in SPEEDS[1:] if duration_s / speed <= _WATCHED_S), SPEEDS[-1])

    @property
    def frame(self) -> Frame:
        return self.recording.frames[self.cursor]

    @property
    def hides_faults(self) -> bool:
        return self.game is not None and self.recording.result is None

    @property
    def last_run(self) -> PastRun | None:
        """The one before this, if it had the same scenario and seed."""
        if not self.past or self.hides_faults:  # its dips would give the faults away
            return None
        now, then = self.recording.setup, self.past[-1].setup
        return self.past[-1] if (then.base, then.seed) == (now.base, now.seed) else None

    @property
    def can_step(self) -> bool:
        is_asked = self.game is not None and bool(self.game.waiting)
        return self.cursor < self.recording.last or not (self.recording.result or is_asked)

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
        if not self.can_step:
            return
        if self.cursor == self.recording.last:
            self.recording.step()
            if self.game:
                self._follow_game(self.game)
        self.cursor += 1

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

    def _follow_game(self, game: Game) -> None:
        game.update()
        if game.waiting or self.recording.result:
            self.panel = "Be the manager"
        if self.recording.result:
            setup = self.recording.setup
            self.scoring.start(background.run_rivals(setup, game.rivals, self.scoring))

    def train(self, setup: Setup, method: str, episodes: int, k: int) -> None:
        """Begin to train a diagnoser, unless that is going on. It is added to `lessons`."""

        async def job() -> None:
            trained = await background.train(setup, method, episodes, k, self.training)
            self.lessons = [*self.lessons, Lesson(setup, episodes, k, trained)][-_KEPT_RUNS:]

        if not self.training.doing:
            self.training.start(job())


class Sessions:
    """Those of all tabs. A closed tab's is kept until its place is needed."""

    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        self._by_tab: dict[str, Session] = {}

    def of_tab(self, tab: str, open_tabs: set[str | None], former: str | None = None) -> Session:
        """Raises InputError if the tab is new, and the lab is full.

        Some browsers give a tab a new name as it reloads. A copy of an open tab starts afresh.
        """
        if former in self._by_tab and former not in open_tabs:
            self._by_tab[tab] = self._by_tab.pop(former)
        if tab not in self._by_tab and len(self._by_tab) >= limits.TABS:
            closed = [other for other in self._by_tab if other not in open_tabs]
            if not closed:
                raise InputError(
                    f"The lab is full: {limits.TABS} tabs are open. Close one, and reload."
                )
            del self._by_tab[closed[0]]
        session = self._by_tab.pop(tab) if tab in self._by_tab else Session(self._scenario)
        self._by_tab[tab] = session  # as the newest
        return session

    def playing(self, open_tabs: set[str | None]) -> int:
        """How many share the server's time."""
        return sum(each.is_playing for tab, each in self._by_tab.items() if tab in open_tabs)
