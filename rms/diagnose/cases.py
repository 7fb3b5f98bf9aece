"""The record of an alarm: the snapshots that were taken, their findings, and what was done."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from qosdx.rms.beliefs import Target
from qosdx.rms.observe.alarms import Alarm
from qosdx.rms.plans import Enactment, Weighed
from qosdx.system.causes import HEALTHY
from qosdx.system.features import AlarmFeatures
from qosdx.system.readings import Readings


class Finding(NamedTuple):
    """A diagnoser's answer to one snapshot: the likeliest cause, and the probability of each."""

    cause: str
    confidence: float
    reason: str
    probabilities: Mapping[str, float]

    @property
    def suspicion(self) -> float:
        """The probability of any fault. An unknown cause counts as a fault."""
        return 1 - self.probabilities.get(HEALTHY, 0.0)


@dataclass(slots=True)
class Snapshot:
    """One row of features for the diagnoser, which is about one target."""

    target: Target
    values: tuple[float, ...]  # `feature_names` gives their names.
    # If this is set, the target is the alarm's node, and stands for all that affects the node.
    # The right answer is then whichever fault accounts for the alarm, wherever it struck.
    is_of_whole_alarm: bool = False
    harm: float = 1.0  # At a chain's alarm, the target explains this much of the trouble.
    finding: Finding | None = None


# This is a manager's source of findings: a learned model or, in an experiment's control, the truth.
# A suspect that is followed up from period to period comes without an alarm.
Diagnose = Callable[[Alarm | None, Snapshot], Finding]


@dataclass(slots=True)
class Evidence:
    """What it takes to explain an alarm afterwards."""

    readings: Readings
    declared_cpu: np.ndarray  # One replica of each task declared this much at its level then.
    weighed: Weighed | None = None  # Only the bundled planner tells what it has weighed.


@dataclass(slots=True)
class Case:
    """One alarm, and what came of it."""

    number: int
    alarm: Alarm
    seen: AlarmFeatures  # The tables describe every alarm by these, whatever is diagnosed.
    suspect: int | None  # This task adds most to the node's excess load, if any task does.
    snapshots: list[Snapshot]
    link_sign: str = ""  # At a chain's alarm, these words tell of a link that stands out.
    candidates: int = 0
    widened: bool = False
    enactments: list[Enactment] = field(default_factory=list)
    evidence: Evidence | None = None

    @property
    def ranked(self) -> list[tuple[Snapshot, Finding]]:
        """The diagnosed snapshots with their findings. The likeliest to be at fault comes first."""
        diagnosed = [(each, each.finding) for each in self.snapshots if each.finding]
        return sorted(diagnosed, key=lambda pair: -pair[1].suspicion * pair[0].harm)

    @property
    def finding(self) -> Finding | None:
        """The finding for the target that is likeliest to be at fault, if any was diagnosed."""
        return next((finding for _, finding in self.ranked), None)
