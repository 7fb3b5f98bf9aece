"""What passes between the tables and the control plane each period: inputs in, readings out."""

import math
from typing import Any

from qosdx.core.compiling import Compiled, inlined
from qosdx.sim.engine.kernel.records import NONE, KernelTables, NodeRow, ReplicaRow, TaskRow

# `read_tasks` fills a table of places, which says which replica each column is, and one of values.
TASK, NODE, RANK = range(3)
METERED = ("cpu", "job_cpu", "item_cost", "memory_mb", "declared_mb", "replica_misses")
CPU, JOB_CPU, ITEM_COST, MEMORY_MB, DECLARED_MB, MISSES = range(len(METERED))
# The noise has a row for each of the first four values, and one for the input. All seeded results
# depend on this shape, so a further channel gets a probe with noise of its own.
_INPUT, NOISY_ROWS = 4, 5

LEAST_NOISE_FACTOR = 0.01  # No reading is negative, however large the noise is.


@inlined
def set_input(task: TaskRow, workload: float, now_ns: int) -> None:
    """Work out the cost of the jobs that are released from now on."""
    task.input_area = _input_area(task, now_ns)
    task.input_since_ns = now_ns
    task.workload = workload
    task.input = workload * task.input_factor
    task.declared_ns = task.unit_cost_ns * task.input
    task.work_ns = task.declared_ns * task.item_cost


@inlined
def _input_area(task: TaskRow, now_ns: int) -> float:
    return task.input_area + task.input * (now_ns - task.input_since_ns)


@Compiled
def set_inputs(tasks: Any, indexes: Any, workloads: Any, now_ns: int) -> None:
    for at in range(len(indexes)):
        set_input(tasks[indexes[at]], workloads[at], now_ns)


@Compiled
def read_nodes(
    state: KernelTables, period_ns: int, noise: Any, heard: Any, cpu: Any, misses: Any
) -> None:
    """Fill in each node's share of CPU and of misses, or NaN. One that is down is not `heard`."""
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
    """How many replicas have a job that is past its deadline and still unfinished."""
    count, index = 0, node.replica
    while index != NONE:
        replica = state.replicas[index]
        if _is_overdue(state, replica, node.now_ns):
            count += 1
        index = replica.next_on_node
    return count


@inlined
def _is_overdue(state: KernelTables, replica: ReplicaRow, now_ns: int) -> bool:
    """Tell whether the replica's oldest job is unfinished although its deadline has passed."""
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
    """Fill a column for each replica that is up and heard, and reset all. Returns how many."""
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
                for row in range(DECLARED_MB):
                    values[row, seen] = _noisy(values[row, seen], noise[row, index, rank])
                inputs[index] = _noisy((area - task.read_area) / period_ns, noise[_INPUT, index, 0])
                seen += 1
            reset_meters(replica)
            rank += 1
            slot = replica.next_of_task
        task.read_area = area
    return seen


@Compiled
def find_heard_tasks(state: KernelTables, heard: Any, is_heard: Any) -> None:
    """Tell for each task whether the node of its first replica is heard. The lobby never is."""
    for index in range(len(is_heard)):
        slot = state.tasks[index].replica
        node = NONE if slot == NONE else state.replicas[slot].node
        is_heard[index] = node < len(heard) and heard[node]


@Compiled
def count_overdue(state: KernelTables, overdue: Any) -> None:
    """Count for each task its replicas whose oldest job is past its deadline and unfinished."""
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
    values[CPU, column] = replica.cpu_ns / period_ns
    values[JOB_CPU, column] = replica.job_cpu_ns / period_ns
    values[ITEM_COST, column] = math.nan
    if replica.job_cpu_ns and replica.declared_ns:  # it can be timed only if items were processed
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
    replica.ended = replica.missed = 0
    replica.cpu_ns = replica.job_cpu_ns = replica.cost_ns = replica.declared_ns = 0.0


@Compiled
def sample(
    state: KernelTables, meters: Any, earned_ns: float, best_ns: float
) -> tuple[float, float]:
    """Fill a row of true values for each node. Returns the two sums, with all tasks' added."""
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
