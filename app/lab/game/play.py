"""The course of a round of the game: when the run pauses, and what the student is asked and told.

The run pauses at the first urgent alarm of each fault, and at a few false alarms, which have no
fault behind them. Such a question is a `Puzzle`, and the student's answer turns it into `Feedback`.
The run pauses again when a fault that was revealed has ended. An incident is one occurrence of a
fault, and its number is its key in `Recording.faults`.
"""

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

_FALSE_ALARMS = 2  # A round asks about at most this many alarms that have no fault behind them.
# A fault or a move shows in the readings for this many steps after its end. An alarm in that time
# is not asked about as a false alarm, because the question would be unfair.
_AFTERMATH_STEPS = 15


@dataclass
class Puzzle:
    """A question of the game, which is an alarm whose cause the student must name.

    Attributes:
        alarm: The alarm's row of `Result.alarms`.
        incidents: The numbers of the faults on the alarm's node or chain. The fault that accounts
            for the alarm comes first. The list is empty for a false alarm.
        orders: The actions that the student has taken at this question or its feedback.
        probes: What each of the student's probes showed, in words.
    """

    alarm: dict[str, Any]
    incidents: list[int]
    orders: list[Order] = field(default_factory=list)
    probes: list[str] = field(default_factory=list)


class Feedback(NamedTuple):
    """A question that has been answered.

    Attributes:
        puzzle: The question.
        named: The cause that the student named.
        is_right: Whether that cause counts as right.
    """

    puzzle: Puzzle
    named: str
    is_right: bool


class Answer(NamedTuple):
    """A row of answers.csv, which the download of a round includes.

    Attributes:
        time_s: The time of the alarm.
        about: The alarm's node or chain.
        named: The cause that the student named.
        cause: The alarm's true cause.
        actions: The actions that the student had taken at the question, with "; " between two.
        is_right: Whether the named cause counts as right.
    """

    time_s: float
    about: str
    named: str
    cause: str
    actions: str
    is_right: bool


class Game:
    """Follows a run whose manager is the student, and asks the questions.

    Attributes:
        asks: Whether questions are asked. It is true until the student skips the rest.
        waiting: What the run has paused for: questions, feedback, and faults that have ended. The
            first entry is on the page, and the run goes on once the list is empty.
        revealed: The numbers of the faults that the student has been told of.
        answers: The student's answers so far.
        rivals: The totals of other managers on the same round, by the manager's name. They are
            filled in after the round has ended.
    """

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._alarms_seen = 0
        self._asked: set[int] = set()  # A question has covered each of these incidents.
        self._questions = 0
        # A false alarm has been asked about on each of these nodes and chains.
        self._false_alarms: list[str] = []
        self._ends_told: set[int] = set()  # The end of each of these incidents has been announced.
        self.asks = True
        self.waiting: list[Puzzle | Feedback | FaultSpan] = []
        self.revealed: set[int] = set()
        self.answers: list[Answer] = []
        self.rivals: dict[str, dict[str, Any]] = {}

    @property
    def puzzle(self) -> Puzzle | None:
        """The question on the page, if there is one."""
        if self.waiting and isinstance(self.waiting[0], Puzzle):
            return self.waiting[0]
        return None

    def update(self) -> None:
        """Add any new questions and ended faults to `waiting`. Call this after each step."""
        recording = self._recording
        alarms = recording.alarms[self._alarms_seen :]
        self._alarms_seen = len(recording.alarms)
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
        """Ask about an alarm if it is its fault's first, or one of the few fair false alarms."""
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
        """Return the numbers of the faults on the alarm's node or chain in the last `steps` steps.

        A fault counts if it strikes one of those nodes, a task on one of them, a link between two
        of them, or the whole cluster.
        """
        recording = self._recording
        stages: list[str] = []
        for chain in recording.file.chains:
            if chain.name == alarm["chain"]:
                stages += chain.tasks
        targets = {""}  # A fault of the whole cluster has an empty target.
        for frame in recording.frames[-steps - 1 :]:
            nodes = {alarm["node"]}
            for stage in stages:
                nodes.update(frame.places[stage].nodes)
            tasks = {task for task, place in frame.places.items() if nodes & set(place.nodes)}
            links = {one + JOINT + other for one in nodes for other in nodes}
            targets |= nodes | tasks | links
        since_s = alarm["time_s"] - steps * recording.step_s
        return [
            incident
            for incident, fault in recording.faults.items()
            if fault.target in targets
            and fault.start_s <= alarm["time_s"]
            and fault.end_s > since_s
        ]

    def _has_aftermath(self, alarm: dict[str, Any]) -> bool:
        """Return whether a recent fault there, or any recent downtime, may explain the alarm."""
        frames = self._recording.frames[-_AFTERMATH_STEPS:]
        was_down = any(frame.were_down for frame in frames)
        return was_down or bool(self._faults_at(alarm, _AFTERMATH_STEPS))

    def answer(self, named: str) -> None:
        """Answer the question on the page, and replace it with its feedback.

        Any fault on the alarm's node or chain is a right answer. So is a cause that the monitors
        cannot tell from such a fault.

        Args:
            named: The cause that the student names.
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
        # The feedback may reveal the answer to a later question, which is then dropped.
        self.waiting = [each for each in self.waiting if not self._is_given_away(each)]

    def _is_given_away(self, stop: object) -> bool:
        """Return whether an entry of `waiting` is a question about a fault that was revealed."""
        return isinstance(stop, Puzzle) and stop.alarm["incident"] in self.revealed

    def note(self, order: Order) -> None:
        """Add the student's action to the question on the page, or to the one just answered."""
        stop = self.waiting[0] if self.waiting else None
        puzzle = stop.puzzle if isinstance(stop, Feedback) else stop
        if isinstance(puzzle, Puzzle):
            puzzle.orders.append(order)

    def go_on(self) -> None:
        """Dismiss the feedback or the ended fault on the page. A question cannot be dismissed."""
        if self.waiting and not self.puzzle:
            del self.waiting[0]

    def stop_asking(self) -> None:
        """Dismiss all that is waiting, and let the rest of the round pass without a pause."""
        self.asks, self.waiting = False, []

    @property
    def right(self) -> int:
        """The number of right answers."""
        return sum(answer.is_right for answer in self.answers)

    def rank(self) -> int:
        """Return the student's place among the rivals by lost utility, from 1, after the round.

        Losses are compared at the two decimals that the page shows, so equal figures tie.
        """
        assert self._recording.result is not None
        own = round(self._recording.result.totals["utility_lost_pct"], 2)
        return 1 + sum(round(each["utility_lost_pct"], 2) < own for each in self.rivals.values())
