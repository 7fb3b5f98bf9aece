"""Be the manager: at which alarms the run pauses, and what the student answered."""

from typing import Any, NamedTuple

from qosdx.lab.recording import Recording
from qosdx.live.narrator import subject
from qosdx.rms.observe.alarms import URGENT

_QUIET_STEPS = 15  # before a node or chain is asked about again: time for a restart to take effect


class Answer(NamedTuple):
    """One alarm: what the student said and did, and the truth."""

    time_s: float
    about: str
    named: str
    cause: str
    actions: str


class Game:
    """Follows a run whose manager is the student."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._alarms_seen = 0
        self._quiet_until: dict[str, int] = {}  # the step, for each node or chain
        self.asks = True  # until the student lets the rest of the run pass
        self.waiting: list[dict[str, Any]] = []  # alarms; the first is the one on the page
        self.actions: list[str] = []  # taken since the last answer
        self.answers: list[Answer] = []
        self.rivals: dict[str, dict[str, Any]] = {}  # other managers' totals, after the end

    def update(self) -> None:
        """Call after each step."""
        recording = self._recording
        for alarm in recording.alarms[self._alarms_seen :]:
            is_due = recording.last >= self._quiet_until.get(subject(alarm), 0)
            if self.asks and is_due and alarm["kind"] in URGENT and not recording.result:
                self.waiting.append(alarm)
                self._quiet_until[subject(alarm)] = recording.last + _QUIET_STEPS
        self._alarms_seen = len(recording.alarms)

    def answer(self, cause: str) -> None:
        """Name the cause of the first waiting alarm."""
        alarm = self.waiting.pop(0)
        actions, self.actions = "; ".join(self.actions), []
        self.answers.append(Answer(alarm["time_s"], subject(alarm), cause, alarm["cause"], actions))

    def stop_asking(self) -> None:
        self.asks, self.waiting = False, []

    @property
    def right(self) -> int:
        """How many of the answers named the true cause."""
        return sum(answer.named == answer.cause for answer in self.answers)
