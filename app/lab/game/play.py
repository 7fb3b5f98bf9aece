"""The course of a round: when the run pauses, what the student is asked, and what is told."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from qosdx.lab.game.advice import ALIKE_IF_PLAIN
from qosdx.lab.game.rounds import FAULTS
from qosdx.lab.orders import Order
from qosdx.lab.recording import FaultSpan, Recording
from qosdx.live.narrator import subject
from qosdx.rms.observe.alarms import URGENT
from qosdx.system.causes import HEALTHY
from qosdx.system.network import JOINT

_FALSE_ALARMS = 2  # A round asks about at most so many alarms that have no fault behind them.
# A fault or a move shows in the readings for so many steps after its end. Until then, an alarm
# there is no fair example of an alarm without a fault.
_AFTERMATH_STEPS = 15


@dataclass
class Puzzle:
    """An alarm whose cause the student is to name."""

    alarm: dict[str, Any]
    incidents: list[int]  # These faults strike its node or chain. The largest comes first.
    orders: list[Order] = field(default_factory=list)
    probes: list[str] = field(default_factory=list)


class Feedback(NamedTuple):
    """A puzzle that has been answered."""

    puzzle: Puzzle
    named: str
    is_right: bool


class Answer(NamedTuple):
    """A row of answers.csv: what the student said and did at one alarm, and the truth."""

    time_s: float
    about: str
    named: str
    cause: str
    actions: str
    is_right: bool


class Game:
    """Follows a run whose manager is the student."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._alarms_seen = 0
        self._asked: set[int] = set()  # There has been a question about each of these incidents.
        self._questions = 0
        self._false_alarms: list[str] = []  # These nodes and chains have had such a question.
        self._ends_told: set[int] = set()
        self.asks = True  # It does so until the student lets the rest of the run pass.
        # The run pauses for each of these, of which the first is on the page. A fault has ended.
        self.waiting: list[Puzzle | Feedback | FaultSpan] = []
        self.revealed: set[int] = set()  # The student has been told of these incidents.
        self.answers: list[Answer] = []
        self.rivals: dict[str, dict[str, Any]] = {}  # After the end, other managers' totals come.

    @property
    def puzzle(self) -> Puzzle | None:
        """The question on the page, if there is one."""
        return self.waiting[0] if self.waiting and isinstance(self.waiting[0], Puzzle) else None

    def update(self) -> None:
        """Call this after each step."""
        recording = self._recording
        alarms, self._alarms_seen = recording.alarms[self._alarms_seen :], len(recording.alarms)
        if not self.asks or recording.result:
            return
        for incident in sorted(self.revealed - self._ends_told):
            if recording.faults[incident].end_s < math.inf:
                self._ends_told.add(incident)
                self.waiting.append(recording.faults[incident])
        for alarm in alarms:
            if alarm["kind"] in URGENT and self._questions < FAULTS + _FALSE_ALARMS:
                self._consider(alarm)

    def _consider(self, alarm: dict[str, Any]) -> None:
        """Ask once about each fault, and about a few alarms that plainly have none."""
        if alarm["cause"] == HEALTHY:
            is_new = subject(alarm) not in self._false_alarms
            if not is_new or len(self._false_alarms) == _FALSE_ALARMS or self._has_aftermath(alarm):
                return
            self._false_alarms.append(subject(alarm))
            incidents = []
        elif alarm["incident"] in self._asked:
            return
        else:
            self._asked.add(alarm["incident"])
            incidents = list(dict.fromkeys([alarm["incident"], *self._faults_at(alarm, steps=1)]))
        self._questions += 1
        self.waiting.append(Puzzle(alarm, incidents))

    def _faults_at(self, alarm: dict[str, Any], steps: int) -> list[int]:
        """Return the incidents that have struck the alarm's node or chain in its last steps."""
        recording, targets = self._recording, {""}
        stages = [
            task for c in recording.file.chains if c.name == alarm["chain"] for task in c.tasks
        ]
        for frame in recording.frames[-steps - 1 :]:
            nodes = {alarm["node"], *(node for task in stages for node in frame.places[task].nodes)}
            targets |= nodes | {task for task, at in frame.places.items() if nodes & set(at.nodes)}
            targets |= {one + JOINT + other for one in nodes for other in nodes}
        since_s = alarm["time_s"] - steps * recording.step_s
        return [
            incident
            for incident, fault in recording.faults.items()
            if fault.target in targets
            and fault.start_s <= alarm["time_s"]
            and fault.end_s > since_s
        ]

    def _has_aftermath(self, alarm: dict[str, Any]) -> bool:
        frames = self._recording.frames[-_AFTERMATH_STEPS:]
        was_down = any(frame.were_down for frame in frames)
        return was_down or bool(self._faults_at(alarm, _AFTERMATH_STEPS))

    def answer(self, named: str) -> None:
        """Name the cause of the question on the page, which then gives way to its feedback.

        Any fault that strikes there counts as right, and so does one that the monitors cannot tell
        from it.
        """
        puzzle, recording = self.puzzle, self._recording
        assert puzzle is not None
        causes = {recording.faults[each].cause for each in puzzle.incidents} or {HEALTHY}
        if recording.file.monitors.detail == "plain" and causes.intersection(ALIKE_IF_PLAIN):
            causes.update(ALIKE_IF_PLAIN)
        alarm, is_right = puzzle.alarm, named in causes
        actions = "; ".join(order.described() for order in puzzle.orders)
        self.answers.append(
            Answer(alarm["time_s"], subject(alarm), named, alarm["cause"], actions, is_right)
        )
        self.revealed.update(puzzle.incidents)
        self._asked.update(puzzle.incidents)
        self.waiting[0] = Feedback(puzzle, named, is_right)
        # A question that waits behind this one may just have been given away.
        self.waiting = [each for each in self.waiting if not self._is_given_away(each)]

    def _is_given_away(self, stop: object) -> bool:
        return isinstance(stop, Puzzle) and stop.alarm["incident"] in self.revealed

    def note(self, order: Order) -> None:
        """Count an action of the student's for the question or the feedback on the page."""
        stop = self.waiting[0] if self.waiting else None
        puzzle = stop.puzzle if isinstance(stop, Feedback) else stop
        if isinstance(puzzle, Puzzle):
            puzzle.orders.append(order)

    def go_on(self) -> None:
        """Put away the feedback or the news on the page."""
        if self.waiting and not self.puzzle:
            del self.waiting[0]

    def stop_asking(self) -> None:
        self.asks, self.waiting = False, []

    @property
    def right(self) -> int:
        """How many of the answers named a true cause."""
        return sum(answer.is_right for answer in self.answers)

    def rank(self) -> int:
        """Return the student's place, from 1, after the end. Equal losses on the page tie."""
        assert self._recording.result is not None
        own = round(self._recording.result.totals["utility_lost_pct"], 2)
        return 1 + sum(round(each["utility_lost_pct"], 2) < own for each in self.rivals.values())
