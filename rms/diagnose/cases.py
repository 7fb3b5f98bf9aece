"""The record of an alarm: the snapshots that were taken, their findings, and what was done.

A *snapshot* is a row of features about one target (a task, a node, a link or the cluster). A
*finding* is the diagnoser's answer to one snapshot. A *case* collects both for one alarm.
"""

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
    """A diagnoser's answer to one snapshot."""

    cause: str  # This is the likeliest cause.
    confidence: float  # This says how sure the diagnoser is of that cause, from 0 to 1.
    reason: str  # These words explain the answer in reports.
    probabilities: Mapping[str, float]  # This maps each cause to its probability.

    @property
    def suspicion(self) -> float:
        """The probability of any fault. An unknown cause counts as a fault."""
        return 1 - self.probabilities.get(HEALTHY, 0.0)


@dataclass(slots=True)
class Snapshot:
    """One row of features for the diagnoser, which is about one target."""

    target: Target
    values: tuple[float, ...]  # `opener.feature_names` gives the names of these features.
    # If this is set, the target is the alarm's node, and stands for all that affects the node.
    # The right answer is then whichever fault accounts for the alarm, wherever it struck.
    is_of_whole_alarm: bool = False
    # At a chain's alarm, this is how much of the chain's lateness and loss the target explains.
    harm: float = 1.0
    finding: Finding | None = None  # This is None until the snapshot has been diagnosed.


# A manager's source of findings is a learned model or, as the control of an experiment, the truth.
# The alarm is None for a task that is diagnosed in every period because it stands out.
Diagnose = Callable[[Alarm | None, Snapshot], Finding]


@dataclass(slots=True)
class Evidence:
    """The data that are kept so that an alarm can be explained afterwards."""

    readings: Readings  # These readings raised the alarm.
    declared_cpu: np.ndarray  # One replica of each task declared this much CPU at that time.
    # These are the candidate actions. Only the bundled planner reports them.
    weighed: Weighed | None = None


@dataclass(slots=True)
class Case:
    """One alarm, and what came of it."""

    number: int  # Alarms are numbered from 0, in the order in which they are raised.
    alarm: Alarm
    # The result tables describe every alarm by these features, whatever is diagnosed.
    seen: AlarmFeatures
    suspect: int | None  # This task adds most to the node's excess load, if any task does.
    snapshots: list[Snapshot]
    link_sign: str = ""  # At a chain's alarm, these words describe a slow or lossy link, if any.
    candidates: int = 0  # The manager scored this many different actions.
    widened: bool = False  # The manager looked beyond the countermeasures of the diagnosed cause.
    # These are the records of the actions that answered the alarm.
    enactments: list[Enactment] = field(default_factory=list)
    evidence: Evidence | None = None  # This is kept only if the service `keeps_evidence`.

    @property
    def ranked(self) -> list[tuple[Snapshot, Finding]]:
        """The diagnosed snapshots with their findings. The likeliest to be at fault comes first."""
        diagnosed = [(each, each.finding) for each in self.snapshots if each.finding]
        return sorted(diagnosed, key=lambda pair: -pair[1].suspicion * pair[0].harm)

    @property
    def finding(self) -> Finding | None:
        """The finding for the target that is likeliest to be at fault, if any was diagnosed."""
        return next((finding for _, finding in self.ranked), None)
