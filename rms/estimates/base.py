"""The estimates that all kinds of monitor share: foreign processes, and leaked memory.

`Estimates` is the base of `RichEstimates` and `PlainEstimates`. *Foreign* CPU is used on a node by
none of its tasks, and *leaked* memory is what a task holds beyond its declaration. Both are
*waste*, as is the CPU of a thread that *spins* outside its task's jobs. A running mean's *memory*
is the number of readings that it averages.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from qosdx.core.compiling import Compiled, inlined, table
from qosdx.rms.allocation import Allocation
from qosdx.rms.declared import DeclaredNodes
from qosdx.rms.estimates.hypotheses import as_declared
from qosdx.rms.estimates.smoother import Smoother, smooth
from qosdx.rms.estimates.standouts import Responses, Standout, Standouts, find_standouts
from qosdx.rms.estimates.usage import empty_usage, read_usage
from qosdx.system.readings import Monitoring, Readings, TaskReadings
from qosdx.system.spec import TaskSpec

_LEAST_CPU = 0.02  # Wasted CPU below this amount counts as none, however surely it is measured.
# A leak's growth is its size over its age. This many readings are added to the age, or the growth
# of a new leak would be overrated.
_LEAK_HEAD_START = 11
_LEAST_INPUT = 1e-6  # Work is divided by the typical input, so that input is kept above zero.

# A mean remembers 1 + this many readings for each unit of relative noise, since noisier monitors
# need longer memories. A quantity that drifts gets a short memory, and one that changes only at a
# fault gets a long one.
NODE_MEMORY, _LEAK_MEMORY = 50, 30


class Quantity(NamedTuple):
    """The declaration of a group of running means, such as one for each task."""

    size: int  # The group has this many means.
    start: float  # Each mean has this value before any reading.
    memory: float  # Each mean remembers this many readings besides the latest.


class Setting(NamedTuple):
    """What the estimates know besides the readings."""

    tasks: Sequence[TaskSpec]
    nodes: DeclaredNodes
    allocation: Allocation
    monitoring: Monitoring
    # A task's CPU outside its jobs may be told from the rest, where that is measured.
    itemises: bool


class Estimates(ABC):
    """The measured load, split into its parts. Each subclass reads one kind of monitor.

    Every array is updated in place, so other parts may keep a reference to it. Most arrays are
    slices of one `Smoother`, because smoothing costs time for each call, and hardly any for each
    value.

    Args:
        setting: The declarations and the allocation.
        noise: The relative standard deviation of a reading, as stated or as guessed.
        own: The subclass's own groups of running means, by name.

    Attributes:
        input: The size of each task's input, as a multiple of the declared size.
        item_cost: Each task's CPU time for an item of input, as a multiple of the declared time.
        work: The product of `input` and `item_cost`, which is the cost of each task's jobs.
        spin_cpu: The CPU that each task was measured to use outside its jobs, in cores of speed 1.
        leak_mb: The memory that each task holds beyond its declaration.
        hypotheses: Each task's CPU explained in two ways, with and without a spinning thread.
        usage: Each task's measured CPU, set against its declared CPU.
        standouts: Which tasks use far more than expected, and how they have responded to actions.
        slowness: The time that each node takes for its work, as a multiple of the declared time.
        node_ratio: Each node's slowness as it was measured, before it is judged to be more than
            drift.
        foreign_cpu: The share of each node's CPU that none of its tasks uses.
        cluster_input: An array of one value, which is the typical task's `input`.
    """

    input: np.ndarray
    item_cost: np.ndarray
    spin_cpu: np.ndarray
    slowness: np.ndarray
    node_ratio: np.ndarray
    cluster_input: np.ndarray

    def __init__(self, setting: Setting, noise: float, own: Mapping[str, Quantity]) -> None:
        tasks, nodes = len(setting.tasks), len(setting.nodes.capacity)
        self._setting = setting
        self._period_ns = period_ns = setting.monitoring.period_ns
        self._noise = noise
        parts = {
            **own,
            "foreign": Quantity(nodes, start=0.0, memory=NODE_MEMORY * noise),
            "extra": Quantity(tasks, start=0.0, memory=_LEAK_MEMORY * noise),
        }
        sizes, starts, memories = zip(*parts.values(), strict=True)
        ends = zip(parts, sizes, accumulate(sizes), strict=True)
        self._part = {name: slice(end - size, end) for name, size, end in ends}
        self._all = Smoother.starting(
            np.repeat(starts, sizes), 1 + np.repeat(memories, sizes), _LEAST_CPU
        )
        self._foreign = self._all.part(self._part["foreign"])
        self._extra = self._all.part(self._part["extra"])  # This is memory beyond the declared.
        # This counts the readings in a row, before the latest, at which each task had a leak.
        self._leaking = np.zeros(tasks)

        self.work = np.ones(tasks)
        self.foreign_cpu = self._foreign.sure
        self.leak_mb = self._extra.sure
        self.hypotheses = as_declared(tasks)
        replicas = setting.allocation.host_table.size
        self.usage: Any = empty_usage(setting.tasks, nodes, replicas, period_ns)
        standouts = table(Standout, tasks)
        standouts["ratio"] = standouts["usual_ratio"] = 1.0
        self.standouts: Any = Standouts(standouts, table(Responses, tasks))

    def update(self, readings: Readings, now_ns: int, spin_chance: np.ndarray) -> None:
        """Update all estimates from one period's readings.

        Args:
            readings: The period's readings, which must include those of the tasks.
            now_ns: The time at which they arrived.
            spin_chance: The believed chance that a thread of each task spins.
        """
        assert readings.tasks is not None
        allocation, nodes = self._setting.allocation, self._setting.nodes
        read_usage(self.usage, readings, self._period_ns, allocation, nodes, self.slowness)
        self._estimate(readings, readings.tasks, spin_chance)
        find_standouts(
            self.standouts,
            self.hypotheses,
            self.usage,
            self.leak_mb,
            allocation.replicas,
            max(self.cluster_input.item(), _LEAST_INPUT),
            now_ns,
        )

    @abstractmethod
    def _estimate(self, readings: Readings, seen: TaskReadings, spin_chance: np.ndarray) -> None:
        """Update the parts of the load and the hypotheses. `usage` has been updated already."""

    def leak_mb_after(self, ahead_ns: int) -> np.ndarray:
        """Return each task's leaked memory after `ahead_ns`, if it goes on growing as it has."""
        return self.leak_mb * (1 + ahead_ns / self._period_ns / (self._leaking + _LEAK_HEAD_START))

    def forget(self, task: int) -> None:
        """Drop what a task has wasted, since that says nothing about its new process."""
        self._extra.value[task] = self.leak_mb[task] = self.spin_cpu[task] = 0.0
        self.standouts.tasks["stands_out"][task] = False

    def _smooth(self, node_cpu: np.ndarray, seen: TaskReadings) -> None:
        """Fill in the readings of the waste, and then update all running means.

        Waste counts only where noise cannot explain it.
        """
        _read_waste(node_cpu, seen, self._noise, self._foreign, self._extra, self._leaking)
        smooth(self._all)


@Compiled
def _read_waste(
    node_cpu: np.ndarray,
    seen: TaskReadings,
    noise: float,
    foreign: Smoother,
    extra: Smoother,
    leaking: np.ndarray,
) -> None:
    """Fill in the readings of each node's foreign CPU and each task's extra memory."""
    find_outside(node_cpu, seen, foreign.reading, foreign.sigma)
    for node in range(len(node_cpu)):
        foreign.sigma[node] *= noise
    for task in range(len(leaking)):
        leaking[task] = leaking[task] + 1 if extra.sure[task] > 0 else 0
    for at in range(len(seen.task)):
        if seen.first[at]:
            task, declared_mb = seen.task[at], seen.declared_mb[at]
            extra.reading[task] = seen.memory_mb[at] - declared_mb
            extra.sigma[task] = noise * (declared_mb + extra.value[task])
            # A leak must exceed twice the noise, and with exact monitors a rounding error.
            extra.least[task] = 2 * noise * declared_mb + 1e-6


@inlined
def find_outside(
    node_cpu: np.ndarray, seen: TaskReadings, outside: np.ndarray, scale: np.ndarray
) -> None:
    """Compute the share of each node's CPU that none of its tasks used.

    Args:
        node_cpu: The measured CPU use of each node, as a share of it.
        seen: The readings of the replicas.
        outside: The array that receives the result for each node.
        scale: The array that receives each result's standard error for a relative noise of 1.
    """
    # Compiled code may not allocate, so the two output arrays hold these sums first.
    in_tasks, squares = outside, scale
    for node in range(len(node_cpu)):
        in_tasks[node] = squares[node] = 0.0
    for at in range(len(seen.node)):
        in_tasks[seen.node[at]] += seen.cpu[at]
        squares[seen.node[at]] += seen.cpu[at] * seen.cpu[at]
    for node in range(len(node_cpu)):
        busy = min(1.0, node_cpu[node] if node_cpu[node] > in_tasks[node] else in_tasks[node])
        scale[node] = math.sqrt(busy * busy + squares[node])
        outside[node] = node_cpu[node] - in_tasks[node]


def typical(values: np.ndarray) -> float:
    """Return the mean of the middle half of the values, which a few faults do not move.

    NaNs are left out. If all values are NaN, the result is 1.
    """
    return _middle_mean(np.sort(values))


@Compiled
def _middle_mean(ordered: np.ndarray) -> float:
    """Return the mean of the middle half of the sorted values that are not NaN, or 1 if none."""
    count = len(ordered)
    while count and math.isnan(ordered[count - 1]):  # NumPy sorts NaN last.
        count -= 1
    total, quarter = 0.0, count // 4
    for at in range(quarter, count - quarter):
        total += ordered[at]
    return total / (count - 2 * quarter) if count else 1.0
