"""From an alarm to the rows that a diagnoser sees, and its findings."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from qosdx.rms.actions import Enactment, Weighed
from qosdx.rms.conclusions import CLUSTER, Target
from qosdx.rms.observe.alarms import Alarm
from qosdx.rms.observe.chain_signs import ChainFeatures, harm
from qosdx.rms.observe.history import History, history_features
from qosdx.rms.observe.snapshot import FEATURES, AlarmFeatures, SnapshotTaker
from qosdx.rms.observe.suspects import SUSPECT_FEATURES, Suspects
from qosdx.rms.repository import Repository
from qosdx.rms.settings import Management
from qosdx.system.readings import Readings

HEALTHY = "healthy"  # the cause of what no fault accounts for


class Finding(NamedTuple):
    """A diagnoser's answer. It has no probabilities for a whole alarm, nor if it is `unknown`."""

    cause: str
    confidence: float
    reason: str
    probabilities: Mapping[str, float] | None = None

    @property
    def suspicion(self) -> float:
        """The probability of any fault. What is like nothing known counts as one."""
        return 1 - self.probabilities.get(HEALTHY, 0.0) if self.probabilities else 1.0


@dataclass(slots=True)
class Snapshot:
    """One row for the diagnoser: about a suspect or, without a target, about the whole alarm."""

    target: Target | None
    values: tuple[float, ...]  # of `feature_names`
    finding: Finding | None = None
    harm: float = 1.0  # at a chain's alarm: how much of the trouble this suspect explains


Diagnose = Callable[[Alarm, Snapshot], Finding]


def feature_names(
    settings: Management, detail: str, history: int, has_chains: bool
) -> tuple[str, ...]:
    """What a diagnoser sees under these settings and monitors, with `history` raw readings."""
    own = SUSPECT_FEATURES[detail] if settings.diagnose == "suspects" else FEATURES
    return (
        *own,
        *(ChainFeatures._fields if has_chains else ()),
        *history_features(detail, history),
    )


@dataclass(slots=True)
class Evidence:
    """What it takes to explain an alarm afterwards."""

    readings: Readings
    declared_cpu: np.ndarray  # by task: of one replica, at the level that it had
    weighed: Weighed | None = None  # if the manager says


@dataclass(slots=True)
class Case:
    """One alarm on record, and what came of it."""

    number: int
    alarm: Alarm
    snapshot: AlarmFeatures
    suspect: int | None  # the task that stands out most, if one does
    questions: list[Snapshot]
    candidates: int = 0
    widened: bool = False
    enactments: list[Enactment] = field(default_factory=list)
    evidence: Evidence | None = None

    @property
    def ranked(self) -> list[Snapshot]:
        """The questions that have an answer, the likeliest to be at fault first."""
        answered = [(q.finding.suspicion * q.harm, q) for q in self.questions if q.finding]
        return [each for _, each in sorted(answered, key=lambda pair: -pair[0])]

    @property
    def finding(self) -> Finding | None:
        """That of the first of them."""
        ranked = self.ranked
        return ranked[0].finding if ranked else None


class CaseOpener:
    """Makes a `Case` of each alarm, with its questions still open."""

    def __init__(self, repository: Repository, settings: Management, history: int) -> None:
        self._repository = repository
        self._snapshots = SnapshotTaker(repository)
        self._history = History(repository, history)
        self._opened = 0
        self.suspects = Suspects(repository) if settings.diagnose == "suspects" else None

    def update(self) -> None:
        """Call after each reading."""
        self._snapshots.update()
        self._history.update()
        if self.suspects:
            self.suspects.update()

    def open(self, alarm: Alarm) -> Case:
        snapshot, suspect = self._snapshots.take(alarm.node)
        if self.suspects is None:
            questions = [Snapshot(None, snapshot + self._history.take(alarm.node, suspect))]
        elif alarm.kind == "slack":  # only room for a higher level, which calls for no diagnosis
            questions = []
        else:
            rows = self.suspects.take(alarm)
            questions = [self._about(target, row, alarm) for target, row in rows.items()]
            if alarm.chain is not None:
                ratios = self.suspects.standouts.ratios()
                for target, question in zip(rows, questions, strict=True):
                    question.harm = harm(target, alarm.chain, self._repository, ratios)
        self._opened += 1
        return Case(self._opened - 1, alarm, snapshot, suspect, questions)

    def _about(self, target: Target, row: tuple[float, ...], alarm: Alarm) -> Snapshot:
        if target.kind == "task":
            raw = self._history.take(self._repository.hosts[target.number][0], target.number)
        else:
            raw = self._history.take(alarm.node if target == CLUSTER else target.number, None)
        return Snapshot(target, row + raw)
