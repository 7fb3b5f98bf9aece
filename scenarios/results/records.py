"""The flat records that are the rows of a run's tables.

A record's fields are its table's columns. docs/reference/outputs.md describes the tables for users.
An *incident* is one occurrence of a fault, and has the same number in all tables. A column that may
lack a whole number is of type float, and holds NaN there.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple, get_type_hints

import numpy as np
import pandas as pd

from qosdx.system.readings import CHANNELS

_column_types = cache(get_type_hints)


def table(record: Any, rows: Iterable[tuple[Any, ...]]) -> pd.DataFrame:
    """Return a table of rows, whose columns have the right types even if it is empty.

    Args:
        record: The named tuple class that gives the columns' names and types.
        rows: Tuples with a value for each of its fields.
    """
    columns = list(zip(*rows, strict=True))
    return _from_columns(record, columns) if columns else _empty(record).copy()


@cache
def _empty(record: Any) -> pd.DataFrame:
    """Return a record's empty table.

    It is cached because most of a short run's tables are empty, and a copy is much quicker to make
    than a new table.
    """
    return _from_columns(record, [()] * len(record._fields))


def _from_columns(record: Any, columns: Sequence[Sequence[Any]]) -> pd.DataFrame:
    types = _column_types(record)
    typed = map(_column, columns, types.values())
    return pd.DataFrame(dict(zip(types, typed, strict=True)))


def _column(values: Sequence[Any], kind: type) -> Any:
    return pd.Series(values, dtype=str) if kind is str else np.array(values, kind)


class NodeState(NamedTuple):
    """A row of `Simulation.nodes()`: a node's true state now.

    Attributes:
        node: Its name.
        state: "up", "down" or "asleep".
        demand_pct: The demand for its CPU, which can exceed 100.
        memory_pct: The memory in use, which can exceed 100.
        miss_pct: The share of its jobs that missed their deadlines in the last sampled interval.
        levels: The level of each of its replicas, counted from 1, with spaces between them.
    """

    node: str
    state: str
    demand_pct: float
    memory_pct: float
    miss_pct: float
    levels: str


class ChainRecord(NamedTuple):
    """A row of `Result.chains`.

    Its counts are of instances, which are passes through the chain. In a periodic chain, each
    period of the last stage counts as one instance.

    Attributes:
        chain: The chain's name.
        hard: Whether a miss is a system failure.
        deadline_ms: The deadline from end to end.
        released: The instances that began.
        completed: The instances that completed, on time or late.
        deadline_misses: The sum of `completed_late`, `lost` and `overdue_at_end`.
        completed_late: The instances that completed after their deadline.
        lost: The instances that lost a job or a message, and so never completed.
        cancelled: The instances whose stage left the system while they ran there.
        pending_at_end: The instances that are unfinished.
        overdue_at_end: The unfinished instances that are past their deadline.
        first_miss_s: The time of the first miss, or NaN.
        utility_lost_pct: The shortfall from every instance on time at the top levels.
        mean_latency_ms: The mean latency of the completed instances.
        p50_latency_ms: Their median latency. Percentiles are at most 1% too high.
        p95_latency_ms: The 95th percentile of their latency.
        p99_latency_ms: The 99th percentile of their latency.
        worst_latency_ms: Their longest latency, which is exact.
        communication: "trigger", or for a periodic chain "implicit" or "let".
        stale_pct: The share of the time in which the output was older than the deadline.
        max_reaction_ms: The longest time from an event to the first output that shows it.
        max_age_ms: The longest time from a sample to the replacement of its last output.
        max_reduced_age_ms: The longest time from a sample to its last output.
        mean_reduced_age_ms: The mean age of the outputs when they are written.
    """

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
    # The remaining fields are NaN unless the chain is periodic.
    stale_pct: float
    max_reaction_ms: float
    max_age_ms: float
    max_reduced_age_ms: float
    mean_reduced_age_ms: float


class StageRecord(NamedTuple):
    """A row of `Result.stages`: one stage of one chain.

    Attributes:
        chain: The chain's name.
        stage: The name of the stage's task.
        hop_ms: The mean time of the hop, which is the passage of a message to this stage.
        stage_ms: The mean time that an instance spent in the stage.
        lost_in_hop: The instances that were lost on the hop.
        lost_in_stage: The instances that were lost in the stage.
        critical_pct: The share of the completed instances whose critical path had this stage.
    """

    chain: str
    stage: str
    hop_ms: float
    stage_ms: float
    lost_in_hop: int
    lost_in_stage: int
    critical_pct: float


class EdgeRecord(NamedTuple):
    """A row of `Result.edges`: one edge of one chain.

    Attributes:
        chain: The chain's name.
        sender: The stage that sends the messages.
        receiver: The stage that receives them.
        critical_pct: The share of the completed instances whose critical path had this edge.
    """

    chain: str
    sender: str
    receiver: str
    critical_pct: float


class ChainInterval(NamedTuple):
    """A row of `Result.chains_over_time`: one chain in one interval.

    Attributes:
        time_s: The end of the interval.
        chain: The chain's name.
        mean_latency_ms: The mean latency of the instances that completed, or NaN if none did.
        worst_latency_ms: The longest latency among them.
        miss_pct: The missed instances, as a share of those that missed or were on time.
    """

    time_s: float
    chain: str
    mean_latency_ms: float
    worst_latency_ms: float
    miss_pct: float


class StageInterval(NamedTuple):
    """A row of `Result.stages_over_time`: one stage of one chain in one interval.

    Attributes:
        time_s: The end of the interval.
        chain: The chain's name.
        stage: The name of the stage's task.
        hop_ms: The mean time of the hop, which is the passage of a message to this stage.
        stage_ms: The mean time that an instance spent in the stage.
        critical_pct: The share of the completed instances whose critical path had this stage.
    """

    time_s: float
    chain: str
    stage: str
    hop_ms: float
    stage_ms: float
    critical_pct: float


class ChainReadingRecord(NamedTuple):
    """A row of `Result.chain_readings`: what the monitors reported for one period.

    Attributes:
        time_s: The time of the reading.
        kind: "chain", "stage", "hop" or "link".
        name: The name of what was measured. A hop has the name of the stage that it leads to.
        time_ms: The measured latency of the chain, or the time in the stage, hop or link.
        missed: The instances that were missed or lost there, or the messages that a link lost.
    """

    time_s: float
    kind: str
    name: str
    time_ms: float
    missed: float


class NodeClass(NamedTuple):
    """A row of `Result.node_classes`: the character of one node's load in one window of time.

    Attributes:
        window: The window's number in `Result.windows`.
        node: The node's name.
        class_: The class of its load. The column is called "class".
        mean_cpu_pct: The mean of its measured CPU.
        std_cpu_pct: The standard deviation of its measured CPU.
    """

    window: int
    node: str
    class_: str
    mean_cpu_pct: float
    std_cpu_pct: float


class AlarmRecord(NamedTuple):
    """A row of `Result.alarms`: what the manager saw, what was true, and what it did.

    Attributes:
        alarm: The alarm's number, from 0.
        time_s: When it was raised.
        node: The node that it is about.
        kind: Why it was raised, such as "overload" or "heartbeat".
        seen_cpu_pct: The demand for the node's CPU, as the manager estimated it.
        seen_memory_pct: The node's memory in use, as the manager estimated it.
        suspect: The best-ranked suspect of the diagnosis. Without a diagnosis by suspects, it is
            the task that adds most to the excess load, or "".
        sign: The strongest symptom in words, or "".
        cause: The true cause, or "healthy".
        incident: The number of that fault, or NaN if the cause is "healthy".
        true_load_pct: The larger of the node's true CPU and memory loads.
        diagnosis: The diagnosed cause, or "" if nothing was diagnosed.
        confidence: The diagnoser's probability for that cause.
        reason: Why the diagnoser names that cause, in words.
        candidates: The number of distinct actions that the manager scored.
        widened: Whether a narrowed search went beyond the diagnosed cause's countermeasures.
        actions: The actions that were started, in words, with "; " between them.
        chain: The chain that the alarm is about, or "".
    """

    alarm: int
    time_s: float
    node: str
    kind: str
    seen_cpu_pct: float
    seen_memory_pct: float
    suspect: str
    sign: str
    cause: str
    incident: float
    true_load_pct: float
    diagnosis: str
    confidence: float
    reason: str
    candidates: int
    widened: bool
    actions: str
    chain: str


class ActionRecord(NamedTuple):
    """A row of `Result.actions`.

    Attributes:
        time_s: When the action began.
        end_s: When it ended, or NaN if it is under way.
        action: Its kind, such as "migrate".
        task: The task that it acts on, or "".
        source: The node whose replica it acts on or that it puts to sleep, or "".
        target: The node that gets a replica, or "".
        level: The new level, counted from 1, or NaN if it sets none.
        outcome: "done", "failed" or "under_way".
        alarm: The number of the alarm that it answers. It is NaN if there is none, as for an
            admission or an action by `Simulation.act`.
        incident: The number of the fault that it is put down to, or NaN.
        is_probe: Whether the level was changed to see if the task's CPU follows.
    """

    time_s: float
    end_s: float
    action: str
    task: str
    source: str
    target: str
    level: float
    outcome: str
    alarm: float
    incident: float
    is_probe: bool


class LossRecord(NamedTuple):
    """A row of `Result.losses`: the utility that one incident cost in one way.

    Attributes:
        kind: The way in which it was lost, such as "levels", "misses" or "restart".
        cause: The cause of the fault that is to blame, or "healthy" if none is.
        incident: The number of that fault, or NaN.
        lost_pct: The loss, as a percentage of the most that the whole run could have earned.
    """

    kind: str
    cause: str
    incident: float
    lost_pct: float


class SnapshotLabel(NamedTuple):
    """The columns that follow the features in a table of snapshots.

    No learner takes the `meta_*` columns as features.

    Attributes:
        cause: The label, which is the true cause or "healthy".
        episode: The name of the episode or run that the row comes from.
        meta_time_s: When the snapshot was taken.
        meta_node: The node of the alarm, or of the task that is followed up.
        meta_alarm: The kind of the alarm, or "follow_up".
        meta_fault_age_s: The time since the labelled fault began, or NaN.
        meta_other_faults: The causes of the other live faults on the alarm's node or chain.
        meta_noise_pct: The monitors' noise.
        meta_incident: The number of the labelled fault, or NaN unless the table covers its start.
    """

    cause: str
    episode: str
    meta_time_s: float
    meta_node: str
    meta_alarm: str
    meta_fault_age_s: float
    meta_other_faults: str
    meta_noise_pct: float
    meta_incident: float


class SuspectLabel(NamedTuple):
    """The columns that follow those of `SnapshotLabel` if each row is about one suspect.

    Attributes:
        meta_target: The suspect's name.
        meta_alarm_incident: The number of the fault that accounts for the alarm, whether or not it
            struck a suspect, or NaN.
    """

    meta_target: str
    meta_alarm_incident: float


class DiagnosisRecord(NamedTuple):
    """A row of `Result.diagnoses`: the diagnosis of one target at one alarm.

    Attributes:
        alarm: The alarm's number.
        time_s: When the alarm was raised.
        rank: The target's place among the alarm's suspects. 1 is the likeliest culprit.
        target: The name of the suspect or, if whole alarms are diagnosed, of the alarm's node.
        kind: "task", "node", "link" or "cluster".
        cause: The true cause, or "healthy".
        incident: The number of that fault, or NaN if the cause is "healthy".
        diagnosis: The diagnosed cause.
        confidence: The diagnoser's probability for that cause.
        suspicion: The diagnoser's probability that the target has any fault.
        harm: How much of a chain's trouble the target explains, or NaN at a node's alarm.
        reason: Why the diagnoser names that cause, in words.
    """

    alarm: int
    time_s: float
    rank: int
    target: str
    kind: str
    cause: str
    incident: float
    diagnosis: str
    confidence: float
    suspicion: float
    harm: float
    reason: str


class FollowUpRecord(NamedTuple):
    """A row of `Result.follow_ups`: one period's diagnosis of a task that stands out.

    Attributes:
        time_s: When the task was diagnosed.
        task: The task's name.
        cause: The true cause, or "healthy".
        incident: The number of that fault, or NaN if the cause is "healthy".
        diagnosis: The diagnosed cause.
        confidence: The diagnoser's probability for that cause.
        restart_chance: The diagnoser's probability for all causes that a restart cures.
        reason: Why the diagnoser names that cause, in words.
    """

    time_s: float
    task: str
    cause: str
    incident: float
    diagnosis: str
    confidence: float
    restart_chance: float
    reason: str


class ProbeRecord(NamedTuple):
    """A row of `Result.probes`: one test of a suspected task, by changes of its level.

    Attributes:
        start_s: When the level was first changed.
        end_s: The time of the last diagnosis that belongs to the probe.
        task: The task's name.
        cause: The true cause at the start, or "healthy".
        incident: The number of that fault, or NaN if the cause is "healthy".
        elasticity: How far the task's CPU followed its level: 1 for real work, and near 0 for a
            spinning thread.
        restart_chance_before: The probability, at the start, of the causes that a restart cures.
        restart_chance_after: That probability at the end.
        diagnosis: The diagnosed cause at the end.
    """

    start_s: float
    end_s: float
    task: str
    cause: str
    incident: float
    elasticity: float
    restart_chance_before: float
    restart_chance_after: float
    diagnosis: str


# A `ReadingRecord` is a row of `Result.readings`: one period of a replica or, with an empty `task`,
# of a node. It has a column for each channel, which is a quantity that the monitors measure.
_READING_FIELDS = {"time_s": float, "node": str, "task": str}
_READING_FIELDS |= {channel.column: float for channel in CHANNELS.values()}
ReadingRecord: Any = NamedTuple("ReadingRecord", _READING_FIELDS.items())  # type: ignore[misc]


class IncidentRecord(NamedTuple):
    """A row of `Result.incidents`: one fault, from its start to the recovery.

    Attributes:
        incident: The fault's number, from 0.
        cause: Its cause, such as "surge".
        target: The task, node or link that it struck, or "" for the cluster.
        size: Its strength, whose meaning depends on the cause.
        start_s: When it began.
        end_s: When it ended.
        ended_by: "time", "restart" or "end of run".
        time_to_detect_s: The time from its start to the first alarm that it accounts for, or NaN.
        node: The node of that alarm.
        alarm: The kind of that alarm.
        diagnosis: The first diagnosis of its target. For a task that was followed up, it is the
            tenth, or the last if there are fewer.
        reason: Why the diagnoser named that cause, in words.
        alarms: The number of alarms that it accounts for.
        candidates: The number of actions that the manager scored at those alarms.
        actions: All actions that are put down to it, in words and in their order.
        time_to_recover_s: The time from its start to the end of its first spell of misses. It is 0
            without misses, and NaN if the spell lasts to the end of the run.
        utility_lost_pct: The part of the run's lost utility that is blamed on it.
    """

    incident: int
    cause: str
    target: str
    size: float
    start_s: float
    end_s: float
    ended_by: str
    time_to_detect_s: float
    node: str
    alarm: str
    diagnosis: str
    reason: str
    alarms: int
    candidates: int
    actions: str
    time_to_recover_s: float
    utility_lost_pct: float
