"""The flat records that a run's tables are made of. docs/outputs.md describes them."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple, get_type_hints

import numpy as np
import pandas as pd

from qosdx.system.readings import CHANNELS

_column_types = cache(get_type_hints)


def table(record: Any, rows: Iterable[tuple[Any, ...]]) -> pd.DataFrame:
    """A table of named tuples, whose columns have their types even when it is empty."""
    columns = list(zip(*rows, strict=True))
    return _from_columns(record, columns) if columns else _empty(record).copy()


@cache
def _empty(record: Any) -> pd.DataFrame:
    """Most of a short run's tables are, and a copy is much quicker to make."""
    return _from_columns(record, [()] * len(record._fields))


def _from_columns(record: Any, columns: Sequence[Sequence[Any]]) -> pd.DataFrame:
    types = _column_types(record)
    return pd.DataFrame(dict(zip(types, map(_column, columns, types.values()), strict=True)))


def _column(values: Sequence[Any], kind: type) -> Any:
    return pd.Series(values, dtype=str) if kind is str else np.array(values, kind)


class NodeState(NamedTuple):
    """A row of `Simulation.nodes()`."""

    node: str
    state: str
    demand_pct: float
    memory_pct: float
    miss_pct: float
    levels: str


class ChainRecord(NamedTuple):
    """A row of `Result.chains`. Its counts are of instances, or of a last stage's periods."""

    chain: str
    hard: bool
    deadline_ms: float
    released: int
    completed: int
    deadline_misses: int
    completed_late: int
    lost: int
    cancelled: int
    pending_at_end: int
    overdue_at_end: int
    first_miss_s: float
    utility_lost_pct: float
    mean_latency_ms: float
    p50_latency_ms: float
    p95_latency_ms: float
    p99_latency_ms: float
    worst_latency_ms: float
    communication: str
    # Only a periodic chain has these.
    stale_pct: float
    max_reaction_ms: float
    max_age_ms: float
    max_reduced_age_ms: float
    mean_reduced_age_ms: float


class StageRecord(NamedTuple):
    """A row of `Result.stages`. The hop is the one that leads to the stage."""

    chain: str
    stage: str
    hop_ms: float
    stage_ms: float
    lost_in_hop: int
    lost_in_stage: int
    critical_pct: float  # It was on the critical path of this share of the completed instances.


class EdgeRecord(NamedTuple):
    """A row of `Result.edges`."""

    chain: str
    sender: str
    receiver: str
    critical_pct: float


class ChainInterval(NamedTuple):
    """A row of `Result.chains_over_time`."""

    time_s: float
    chain: str
    mean_latency_ms: float
    worst_latency_ms: float
    miss_pct: float


class StageInterval(NamedTuple):
    """A row of `Result.stages_over_time`."""

    time_s: float
    chain: str
    stage: str
    hop_ms: float
    stage_ms: float
    critical_pct: float


class ChainReadingRecord(NamedTuple):
    """A row of `Result.chain_readings`: one period of a "chain", "stage", "hop" or "link"."""

    time_s: float
    kind: str
    name: str  # a hop has that of the stage that it leads to
    time_ms: float
    missed: float  # instances, or a link's messages


class NodeClass(NamedTuple):
    """A row of `Result.node_classes`."""

    window: int
    node: str
    class_: str
    mean_cpu_pct: float
    std_cpu_pct: float


class AlarmRecord(NamedTuple):
    """A row of `Result.alarms`."""

    alarm: int
    time_s: float
    node: str
    kind: str
    seen_cpu_pct: float
    seen_memory_pct: float
    suspect: str
    sign: str
    cause: str
    incident: float  # NaN when healthy
    true_load_pct: float
    diagnosis: str
    confidence: float
    reason: str
    candidates: int
    widened: bool
    actions: str
    chain: str  # if the alarm is a chain's


class ActionRecord(NamedTuple):
    """A row of `Result.actions`."""

    time_s: float
    end_s: float
    action: str
    task: str
    source: str
    target: str
    level: float
    outcome: str
    alarm: float  # NaN for an admission, or an action by `Simulation.act`
    incident: float  # This fault drew it. NaN means that none did.
    is_probe: bool  # The level was changed to see whether the task's CPU follows.


class LossRecord(NamedTuple):
    """A row of `Result.losses`: the utility that one incident cost in one way."""

    kind: str
    cause: str
    incident: float  # It is NaN if no fault is to blame, and the cause is then "healthy".
    lost_pct: float


class SnapshotLabel(NamedTuple):
    """What follows the features in a snapshot table."""

    cause: str
    episode: str
    meta_time_s: float
    meta_node: str
    meta_alarm: str
    meta_fault_age_s: float
    meta_other_faults: str
    meta_noise_pct: float
    meta_incident: float  # the number of the fault that `cause` names, if its start was recorded


class SuspectLabel(NamedTuple):
    """And what follows that, if each row is a suspect."""

    meta_target: str
    meta_alarm_incident: float  # the fault that accounts for the alarm, whether or not a suspect's


class DiagnosisRecord(NamedTuple):
    """A row of `Result.diagnoses`: one target at one alarm."""

    alarm: int
    time_s: float
    rank: int  # 1 is the likeliest to be faulty
    target: str
    kind: str
    cause: str
    incident: float  # NaN when healthy
    diagnosis: str
    confidence: float
    suspicion: float  # the probability of any fault
    harm: float  # at a chain's alarm: how much of the trouble it explains
    reason: str


class FollowUpRecord(NamedTuple):
    """A row of `Result.follow_ups`: one period's diagnosis of a task that stands out."""

    time_s: float
    task: str
    cause: str
    incident: float  # It is NaN if the task has no fault.
    diagnosis: str
    confidence: float
    restart_chance: float  # This is the probability of the causes that a restart cures.
    reason: str


class ProbeRecord(NamedTuple):
    """A row of `Result.probes`: one test of a suspect, by changes of its level."""

    start_s: float
    end_s: float
    task: str
    cause: str
    incident: float
    elasticity: float  # The task's CPU followed its level so far: 1 for work, near 0 for a runaway.
    restart_chance_before: float
    restart_chance_after: float
    diagnosis: str  # This is the diagnosis at its end.


# This is a row of `Result.readings`: one period of a replica or, without a task, of a node.
# It has a column for each channel.
_READING_FIELDS = {"time_s": float, "node": str, "task": str}
_READING_FIELDS |= {channel.column: float for channel in CHANNELS.values()}
ReadingRecord: Any = NamedTuple("ReadingRecord", _READING_FIELDS.items())  # type: ignore[misc]


class IncidentRecord(NamedTuple):
    """A row of `Result.incidents`: one fault, from its start to the recovery."""

    incident: int
    cause: str
    target: str
    size: float
    start_s: float
    end_s: float
    ended_by: str
    time_to_detect_s: float
    node: str  # `node` and `alarm` describe the incident's first alarm.
    alarm: str
    diagnosis: str  # A task that is followed up has its tenth diagnosis here, and others the first.
    reason: str
    alarms: int
    candidates: int
    actions: str  # These are all that it drew, in their order.
    time_to_recover_s: float
    utility_lost_pct: float  # This part of the run's loss is blamed on it.
