"""What every kind of monitor lets us estimate alike: foreign processes, and leaking memory."""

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

_LEAST_CPU = 0.02  # less waste than this is not worth a name, however sure it is
# A leak counts as so many readings older, or the growth of a new one would be overrated.
_LEAK_HEAD_START = 11
_LEAST_INPUT = 1e-6  # Tasks are compared with the typical input, which may be zero.

# A mean remembers 1 + this many readings for each unit of relative noise: noisier monitors need
# longer memories. What drifts gets a short one, and what changes only at a fault a long one.
NODE_MEMORY, _LEAK_MEMORY = 50, 30


class Quantity(NamedTuple):
    """One kind of estimate."""

    size: int
    start: float  # its value before any reading
    memory: float  # readings remembered, beyond the last


class Setting(NamedTuple):
    """What the estimates know besides the readings."""

    tasks: Sequence[TaskSpec]
    nodes: DeclaredNodes
    allocation: Allocation
    monitoring: Monitoring
    itemises: bool  # CPU outside a task's jobs may be told from the rest, where that is measured.


class Estimates(ABC):
    """Splits measured load into its parts. CPU amounts of tasks are for a core of speed 1.

    By task: `input` and `item_cost`, relative to the declared; `work`, their product; `spin_cpu`,
    which was measured outside its jobs; `leak_mb`; both `hypotheses`; its `usage`; and `standouts`.
    By node: `slowness`; `node_ratio`, the same before it is judged to be more than drift; and
    `foreign_cpu`, used by none of its tasks. `cluster_input[0]` is the typical task's input.

    Each array keeps its place in memory. Most are slices of one `Smoother`, since the cost here is
    per call, not per value.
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
        self._foreign, self._extra = map(
            self._all.part, (self._part["foreign"], self._part["extra"])
        )
        self._leaking = np.zeros(tasks)  # Each has leaked at so many readings before the last.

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
        """Take in one period's readings. `spin_chance` is what is believed of each task."""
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
        """Bring the parts of the load and the hypotheses up to date. `usage` already is."""

    def leak_mb_after(self, ahead_ns: int) -> np.ndarray:
        """Each task's extra memory, if it goes on growing as it has."""
        return self.leak_mb * (1 + ahead_ns / self._period_ns / (self._leaking + _LEAK_HEAD_START))

    def forget(self, task: int) -> None:
        """The task's process is new: what it wasted before says nothing about it."""
        self._extra.value[task] = self.leak_mb[task] = self.spin_cpu[task] = 0.0
        self.standouts.tasks["stands_out"][task] = False

    def _smooth(self, node_cpu: np.ndarray, seen: TaskReadings) -> None:
        """Read the waste too, and take in all. Waste counts only where noise cannot explain it."""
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
    """CPU outside tasks, and memory beyond the declared."""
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
            extra.least[task] = 2 * noise * declared_mb + 1e-6  # and more than rounding


@inlined
def find_outside(
    node_cpu: np.ndarray, seen: TaskReadings, outside: np.ndarray, scale: np.ndarray
) -> None:
    """Each node's CPU beyond that of its tasks, and the standard error for each unit of noise."""
    in_tasks, squares = outside, scale  # summed in the same memory first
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
    """Return the mean of the middle half, which a few faults do not move; or 1 if all are NaN."""
    return _middle_mean(np.sort(values))


@Compiled
def _middle_mean(ordered: np.ndarray) -> float:
    count = len(ordered)
    while count and math.isnan(ordered[count - 1]):  # NumPy sorts NaN last.
        count -= 1
    total, quarter = 0.0, count // 4
    for at in range(quarter, count - quarter):
        total += ordered[at]
    return total / (count - 2 * quarter) if count else 1.0
