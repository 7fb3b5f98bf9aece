"""What an operating system shows of each task: its CPU, set against the CPU that it declares.

This runs compiled. All CPU here is counted in cores of speed 1.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from qosdx.core.compiling import Compiled, inlined, record, table
from qosdx.rms.allocation import Allocation
from qosdx.rms.declared import DeclaredNodes
from qosdx.system.readings import Readings, TaskReadings
from qosdx.system.spec import TaskSpec

_MOSTLY_AFTER = 0.25  # A reading counts if its task last changed this early in the period.
_SATURATED = 0.85  # A full node can read this low by noise.
_MOST_MISSES = 0.9  # Past this share, misses no longer say how large the overload is.
_MOST_OWN_MISSES = 0.6  # They say less on a core of its own, where any excess makes all jobs late.
# Jobs that were released before a change of level still run for about this part of a task's period.
_JOB_LAG = 0.7
_SPORADIC_WINDOW_NS = 10 * 10**9  # A sporadic task declares the rate of its busiest 10 s.


@record
class ReplicaUsage:
    """The sums over a task's first replica, or over its others, for the readings of a window."""

    count: int
    declared: float
    cpu: float
    hidden: float  # This is the logarithm of the demand over the CPU, which a full node hides.
    misses: float  # This is the share of the deadlines that were missed, from which that follows.
    slowness: float  # This is what was estimated of the replica's node.


@record
class TaskUsage:
    """What is known of one task's use of CPU, besides its replicas' sums."""

    window: int  # So many readings are added up, for a task whose jobs are rarer than readings.
    readings: int  # So many have been.
    is_complete: bool  # The window has ended with this reading, so its sums can be used.
    job_share: float  # The task's period is this share of a window.
    declared_before: float  # One replica declared this at the last reading.
    declared: float  # It declared this on average over the last period.
    doubt: float  # This is the relative error of that average, if the declared CPU has changed.
    node: int  # The first replica was last seen here.
    neighbours: float  # The other replicas there used this multiple of their declared CPU.
    ratio: float  # This is the first replica's demand over the declared, in this period alone.


@record
class NodeUsage:
    """The sums over the replicas of one node, in one period."""

    declared: float
    cpu: float


class Usage(NamedTuple):
    """The use of CPU up to the last reading."""

    tasks: Sequence[TaskUsage]
    first: Sequence[ReplicaUsage]
    others: Sequence[ReplicaUsage]
    nodes: Sequence[NodeUsage]
    hidden: Any  # For each replica in the last reading, this is its demand over its CPU.


def empty_usage(tasks: Sequence[TaskSpec], nodes: int, replicas: int, period_ns: int) -> Usage:
    """Return the tables for these tasks, which can have so many replicas in all."""
    rows = table(TaskUsage, len(tasks))
    for row, spec in zip(rows, tasks, strict=True):
        span_ns = max(level.period_ns for level in spec.levels)
        if spec.releases_ns is not None:
            span_ns = max(_SPORADIC_WINDOW_NS, spec.levels[-1].lasting_gap_ns)
        row["window"] = window = math.ceil(span_ns / period_ns)
        row["job_share"] = span_ns / (window * period_ns)
    rows["declared_before"] = math.nan
    first, others = (table(ReplicaUsage, len(tasks)) for _ in range(2))
    return Usage(rows, first, others, table(NodeUsage, nodes), np.ones(replicas))


def read_usage(
    usage: Usage,
    readings: Readings,
    period_ns: int,
    allocation: Allocation,
    nodes: DeclaredNodes,
    slowness: np.ndarray,
) -> None:
    """Take in one period's readings."""
    assert readings.tasks is not None
    began_ns = readings.time_ns - period_ns
    _declare(usage, allocation.running_cpu, allocation.task_changed_ns, began_ns, period_ns)
    _add_up(usage, readings.tasks, readings.node_cpu, readings.node_misses, nodes, slowness)


@Compiled
def _declare(usage: Usage, declared: Any, changed_ns: Any, began_ns: int, period_ns: int) -> None:
    """Work out what each replica declared in this period, and begin new windows."""
    for index in range(len(declared)):
        task, now = usage.tasks[index], declared[index]
        before = now if math.isnan(task.declared_before) else task.declared_before
        as_before = max(0, changed_ns[index] - began_ns) / period_ns
        is_steady = as_before <= _MOSTLY_AFTER
        if task.is_complete or not is_steady or before != now:
            task.readings, task.doubt = 0, 0.0
            _clear(usage.first[index])
            _clear(usage.others[index])
        lag = min(1.0, as_before + _JOB_LAG * task.job_share * task.window)
        task.declared = now + lag * (before - now) if is_steady else math.nan
        if task.declared > 0 and changed_ns[index] > began_ns:
            task.doubt = task.job_share * max(abs(before - now) / task.declared, 0.5) / 2
        task.declared_before = now
        task.readings += is_steady
        task.is_complete = task.readings == task.window
        task.ratio = math.nan


@inlined
def _clear(sums: ReplicaUsage) -> None:
    sums.count = 0
    sums.declared = sums.cpu = sums.hidden = sums.misses = sums.slowness = 0.0


@Compiled
def _add_up(
    usage: Usage,
    seen: TaskReadings,
    node_cpu: Any,
    node_misses: Any,
    nodes: DeclaredNodes,
    slowness: Any,
) -> None:
    for node in range(len(node_cpu)):
        usage.nodes[node].declared = usage.nodes[node].cpu = 0.0
    for at in range(len(seen.task)):
        task, node = usage.tasks[seen.task[at]], seen.node[at]
        usage.nodes[node].cpu += seen.cpu[at] * nodes.capacity[node]
        usage.nodes[node].declared += task.declared_before
    for at in range(len(seen.task)):
        index, node = seen.task[at], seen.node[at]
        task, cpu = usage.tasks[index], seen.cpu[at] * nodes.capacity[node]
        busy = max(usage.nodes[node].cpu / nodes.capacity[node], node_cpu[node])
        misses = _misses_by_overload(seen, at, nodes, busy, node_misses[node])
        # At a demand of U, EDF with aborts meets about 1 / U^2 of its deadlines.
        usage.hidden[at] = 1 / math.sqrt(1 - misses)
        if not task.declared > 0:  # It is NaN if the task has changed late in the period.
            continue
        sums = usage.first[index] if seen.first[at] else usage.others[index]
        sums.count += 1
        sums.declared += task.declared
        sums.cpu += cpu
        sums.hidden += math.log(usage.hidden[at]) if misses else 0.0
        sums.misses += misses
        sums.slowness += slowness[node]
        if seen.first[at]:
            others_declare = usage.nodes[node].declared - task.declared_before
            has_neighbours = others_declare > 1e-9
            task.neighbours = (
                (usage.nodes[node].cpu - cpu) / others_declare if has_neighbours else 1
            )
            task.node = node
            task.ratio = cpu * usage.hidden[at] / task.declared if task.window == 1 else math.nan


@inlined
def _misses_by_overload(
    seen: TaskReadings, at: int, nodes: DeclaredNodes, busy: float, of_node: float
) -> float:
    """Return the share of misses that says how much of a replica's demand went unserved."""
    node, own = seen.node[at], seen.replica_misses[at]
    if math.isnan(own):
        own = of_node
    if nodes.cores[node] > 1 and seen.cpu[at] * nodes.cores[node] > _SATURATED:
        return min(own, _MOST_OWN_MISSES)  # The replica fills the one core that it can use.
    if busy <= _SATURATED:
        return 0.0
    return min(own if nodes.has_priorities[node] else of_node, _MOST_MISSES)
