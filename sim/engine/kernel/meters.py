"""What passes between the tables and Python in each period: sizes of input in, readings out.

A *meter* is a counter in a row that a monitor reads. These loops over all nodes or tasks are in the
kernel for speed. Compiled code cannot allocate, so each function fills arrays that its caller
passes in. A node is *heard* if it is up and its reading is not lost.
"""

import math
from typing import Any

from qosdx.core.compiling import Compiled, inlined
from qosdx.sim.engine.kernel.records import NONE, KernelTables, NodeRow, ReplicaRow, TaskRow

# `read_tasks` fills two arrays with a column for each replica. These are the rows of `places`,
# which says which replica that is. RANK is its position among its task's replicas, from 0.
TASK, NODE, RANK = range(3)
# These are the names and the rows of `values`, which holds the replica's readings.
METERED = ("cpu", "job_cpu", "item_cost", "memory_mb", "declared_mb", "replica_misses")
CPU, JOB_CPU, ITEM_COST, MEMORY_MB, DECLARED_MB, MISSES = range(len(METERED))
# The noise has a row for each of the first four values, and one for the input. All seeded results
# depend on this shape, so a further channel gets a probe with noise of its own.
_INPUT, NOISY_ROWS = 4, 5

LEAST_NOISE_FACTOR = 0.01  # No reading is negative, however large the noise is.


@inlined
def set_input(task: TaskRow, workload: float, now_ns: int) -> None:
    """Set the size of a task's input, and so the cost of the jobs released from now on.

    Args:
        task: The task's row.
        workload: The size of the input without faults, where 1 is the declared size.
        now_ns: The present time, up to which the old size counts in the input's meter.
    """
    task.input_area = _input_area(task, now_ns)
    task.input_since_ns = now_ns
    task.workload = workload
    task.input = workload * task.input_factor
    task.declared_ns = task.unit_cost_ns * task.input
    task.work_ns = task.declared_ns * task.item_cost


@inlined
def _input_area(task: TaskRow, now_ns: int) -> float:
    """Return the integral of the size of the task's input, from the start up to now."""
    return task.input_area + task.input * (now_ns - task.input_since_ns)


@Compiled
def set_inputs(tasks: Any, indexes: Any, workloads: Any, now_ns: int) -> None:
    """Give the rows `indexes` of the table `tasks` the sizes of input in `workloads`."""
    for at in range(len(indexes)):
        set_input(tasks[indexes[at]], workloads[at], now_ns)


@Compiled
def read_nodes(
    state: KernelTables, period_ns: int, noise: Any, heard: Any, cpu: Any, misses: Any
) -> None:
    """Read each node's use of CPU and its share of missed deadlines since the last reading.

    If no job missed, overdue jobs count instead, so that a stuck node does not look healthy.

    Args:
        state: The kernel's tables, with all nodes' counters up to date.
        period_ns: The time since the last reading.
        noise: For each node, the factor on its reading of CPU.
        heard: For each node, whether its reading arrives. It is cleared for a node that is down.
        cpu: Filled with the share of each node that was busy, or NaN if it is not heard.
        misses: Filled with the share of each node's jobs that missed, or NaN if it is not heard.
    """
    for index in range(len(heard)):
        node = state.nodes[index]
        tried = node.released - node.dropped
        heard[index] = heard[index] and node.up
        cpu[index] = misses[index] = math.nan
        if heard[index]:
            late = node.missed - node.read_missed
            if not late:
                late = _overdue(state, node)
            misses[index] = min(1.0, late / max(1, tried - node.read_tried))
            cpu[index] = _noisy((node.cpu_ns - node.read_cpu_ns) / period_ns, noise[index])
        node.read_cpu_ns = node.cpu_ns
        node.read_tried = tried
        node.read_missed = node.missed


@inlined
def _overdue(state: KernelTables, node: NodeRow) -> int:
    """Return how many of the node's replicas have an unfinished job past its deadline."""
    count, index = 0, node.replica
    while index != NONE:
        replica = state.replicas[index]
        if _is_overdue(state, replica, node.now_ns):
            count += 1
        index = replica.next_on_node
    return count


@inlined
def _is_overdue(state: KernelTables, replica: ReplicaRow, now_ns: int) -> bool:
    """Return whether the replica's oldest job is unfinished although its deadline has passed."""
    return replica.job != NONE and state.jobs[replica.job].deadline_ns <= now_ns


@inlined
def _noisy(value: float, factor: float) -> float:
    return value * max(LEAST_NOISE_FACTOR, factor)


@Compiled
def read_tasks(
    state: KernelTables,
    period_ns: int,
    noise: Any,
    heard: Any,
    inputs: Any,
    places: Any,
    values: Any,
) -> int:
    """Read the meters of each replica that is up and heard, and reset the meters of all.

    Args:
        state: The kernel's tables, with all nodes' counters up to date.
        period_ns: The time since the last reading.
        noise: The factors on the readings, by kind of value, task, and position of the replica.
        heard: For each node, whether its reading arrives.
        inputs: Filled with each task's mean size of input, or NaN if no replica of it is seen.
        places: Filled with the rows TASK, NODE and RANK, in a column for each replica seen.
        values: Filled with a row for each name in `METERED`, in the same columns.

    Returns:
        The number of replicas seen, which is the number of columns that were filled.
    """
    now_ns, seen = state.nodes[0].now_ns, 0
    for index in range(len(inputs)):
        task = state.tasks[index]
        area = _input_area(task, now_ns)
        inputs[index] = math.nan
        rank, slot = 0, task.replica
        while slot != NONE:
            replica = state.replicas[slot]
            if replica.up and heard[replica.node]:
                places[TASK, seen] = index
                places[NODE, seen] = replica.node
                places[RANK, seen] = rank
                _read_replica(task, replica, rank == 0, period_ns, values, seen)
                values[MISSES, seen] = _miss_share(state, replica, now_ns)
                for row in range(DECLARED_MB):  # Only the rows before DECLARED_MB have noise.
                    values[row, seen] = _noisy(values[row, seen], noise[row, index, rank])
                mean_input = (area - task.read_area) / period_ns
                inputs[index] = _noisy(mean_input, noise[_INPUT, index, 0])
                seen += 1
            reset_meters(replica)
            rank += 1
            slot = replica.next_of_task
        task.read_area = area
    return seen


@Compiled
def find_heard_tasks(state: KernelTables, heard: Any, is_heard: Any) -> None:
    """Fill `is_heard` with whether the node of each task's first replica is in `heard`.

    A task that waits for admission, or is not in the system, is never heard.
    """
    for index in range(len(is_heard)):
        slot = state.tasks[index].replica
        node = NONE if slot == NONE else state.replicas[slot].node
        is_heard[index] = node < len(heard) and heard[node]


@Compiled
def count_overdue(state: KernelTables, overdue: Any) -> None:
    """Fill `overdue` with each task's number of replicas that have a job past its deadline."""
    now_ns = state.nodes[0].now_ns
    for index in range(len(overdue)):
        overdue[index], slot = 0, state.tasks[index].replica
        while slot != NONE:
            replica = state.replicas[slot]
            if _is_overdue(state, replica, now_ns):
                overdue[index] += 1
            slot = replica.next_of_task


@inlined
def _read_replica(
    task: TaskRow, replica: ReplicaRow, is_first: bool, period_ns: int, values: Any, column: int
) -> None:
    """Fill one column of `values` with a replica's true CPU, cost per item and memory."""
    values[CPU, column] = replica.cpu_ns / period_ns
    values[JOB_CPU, column] = replica.job_cpu_ns / period_ns
    values[ITEM_COST, column] = math.nan
    if replica.job_cpu_ns and replica.declared_ns:  # Items can be timed only if some were handled.
        values[ITEM_COST, column] = replica.cost_ns / replica.declared_ns
    values[MEMORY_MB, column] = task.memory_mb + (task.leak_mb if is_first else 0.0)
    values[DECLARED_MB, column] = task.memory_mb


@inlined
def _miss_share(state: KernelTables, replica: ReplicaRow, now_ns: int) -> float:
    """Return the share of the replica's jobs that missed. If none did, an overdue one counts."""
    if replica.missed == 0 and _is_overdue(state, replica, now_ns):
        return 1 / (replica.ended + 1)
    return replica.missed / replica.ended if replica.ended else math.nan


@inlined
def reset_meters(replica: ReplicaRow) -> None:
    """Set the replica's meters of jobs and of CPU time to zero."""
    replica.ended = replica.missed = 0
    replica.cpu_ns = replica.job_cpu_ns = replica.cost_ns = replica.declared_ns = 0.0


@Compiled
def sample(
    state: KernelTables, meters: Any, earned_ns: float, best_ns: float
) -> tuple[float, float]:
    """Take the true state of the cluster for the run's results, without noise.

    Args:
        state: The kernel's tables, with all nodes' counters up to date.
        meters: Filled with a row for each node. The first four columns count from the start: CPU
            time, jobs released, jobs missed or dropped, and energy in joules. The last two are the
            present memory load, and the mean quality of the node's replicas or NaN.
        earned_ns: The utility that was earned before the tallies were restarted.
        best_ns: The most utility that could have been earned before then.

    Returns:
        `earned_ns` and `best_ns`, each with the tallies of all tasks and chains added.
    """
    for index in range(len(meters)):
        node = state.nodes[index]
        quality, count, slot = 0.0, 0, node.replica
        while slot != NONE:
            quality += state.tasks[state.replicas[slot].task].quality
            count += 1
            slot = state.replicas[slot].next_on_node
        meters[index, 0] = node.cpu_ns
        meters[index, 1] = float(node.released)
        meters[index, 2] = float(node.missed + node.dropped)
        meters[index, 3] = node.energy_j
        meters[index, 4] = node.memory_load
        meters[index, 5] = quality / count if count else math.nan
    for index in range(len(state.tasks)):
        earned_ns += state.tasks[index].utility_ns
        best_ns += state.tasks[index].best_utility_ns
    return earned_ns, best_ns
