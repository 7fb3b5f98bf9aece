"""Sets each task's measured CPU against the CPU that it declares.

This is the first step of the estimates, and uses only what an operating system shows. Readings are
summed over a *window*, which is one monitor period, or several for a task whose jobs are rarer than
readings. A full node cannot serve all *demand*, so its monitors show too little CPU. The *hidden*
part of the demand is inferred from the missed deadlines.

This code runs compiled. All CPU here is counted in cores of speed 1.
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

# A reading counts only if its task last changed within this first share of the period, or earlier.
_MOSTLY_AFTER = 0.25
_SATURATED = 0.85  # Noise can make a full node's CPU read as low as this.
_MOST_MISSES = 0.9  # Past this share, misses do not say how large the overload is.
# The limit is lower for a replica that fills a core of its own, where any excess makes all jobs
# late.
_MOST_OWN_MISSES = 0.6
# Jobs that were released before a change of level still run for about this part of a task's period.
_JOB_LAG = 0.7
_SPORADIC_WINDOW_NS = 10 * 10**9  # A sporadic task declares the rate of its busiest 10 s.


@record
class ReplicaUsage:
    """The sums over a task's first replica, or over its others, for the readings of a window."""

    count: int  # Each of the following is a sum of this many readings of a replica.
    declared: float  # This sums the declared CPU.
    cpu: float  # This sums the measured CPU.
    hidden: float  # This sums the logarithm of the demand over the measured CPU.
    misses: float  # This sums the share of missed deadlines, from which `hidden` is inferred.
    slowness: float  # This sums the estimated slowness of the replica's node.


@record
class TaskUsage:
    """What is known of one task's use of CPU, besides its replicas' sums."""

    window: int  # The task's window has this many readings.
    readings: int  # This many readings of the present window have been added up.
    is_complete: bool  # The window has ended with this reading, so its sums can be used.
    job_share: float  # The task's period is this share of a window.
    declared_before: float  # One replica declared this CPU at the last reading.
    # One replica declared this CPU on average over the last period. It is NaN if the task changed
    # late in that period.
    declared: float
    doubt: float  # This is the relative error of that average, if the declared CPU has changed.
    node: int  # The first replica was last seen on this node.
    neighbours: float  # The other tasks on that node used this multiple of their declared CPU.
    ratio: float  # This is the first replica's demand over the declared, in this period alone.


@record
class NodeUsage:
    """The sums over the replicas of one node, in one period."""

    declared: float  # The replicas declared this much CPU.
    cpu: float  # They were measured to use this much.


class Usage(NamedTuple):
    """The use of CPU up to the last reading."""

    tasks: Sequence[TaskUsage]
    first: Sequence[ReplicaUsage]  # These are the sums of each task's first replica.
    others: Sequence[ReplicaUsage]  # These are the sums of each task's other replicas.
    nodes: Sequence[NodeUsage]
    hidden: Any  # For each replica in the last reading, this is its demand over its CPU.


def empty_usage(tasks: Sequence[TaskSpec], nodes: int, replicas: int, period_ns: int) -> Usage:
    """Return the tables of usage as they are before any reading.

    Args:
        tasks: The declared tasks, whose periods set the lengths of their windows.
        nodes: The number of nodes.
        replicas: The most replicas that all tasks together can have.
        period_ns: The time between readings.
    """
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
    """Add one period's readings to `usage`.

    `period_ns` is the time between readings, and `slowness` is each node's estimated slowness.
    """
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
        # The task spent this share of the period as it was before its last change.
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
    """Add each replica's reading to the sums of its node and of its task."""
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
            if others_declare > 1e-9:
                task.neighbours = (usage.nodes[node].cpu - cpu) / others_declare
            else:
                task.neighbours = 1.0
            task.node = node
            task.ratio = cpu * usage.hidden[at] / task.declared if task.window == 1 else math.nan


@inlined
def _misses_by_overload(
    seen: TaskReadings, at: int, nodes: DeclaredNodes, busy: float, of_node: float
) -> float:
    """Return the share of misses that says how much of a replica's demand went unserved.

    `at` is the replica's position in `seen`. `busy` is the share of its node's CPU that was used,
    and `of_node` is that node's share of misses. Misses on a node with room do not count.
    """
    node, own = seen.node[at], seen.replica_misses[at]
    if math.isnan(own):
        own = of_node
    if nodes.cores[node] > 1 and seen.cpu[at] * nodes.cores[node] > _SATURATED:
        return min(own, _MOST_OWN_MISSES)  # The replica fills the one core that it can use.
    if busy <= _SATURATED:
        return 0.0
    return min(own if nodes.has_priorities[node] else of_node, _MOST_MISSES)
