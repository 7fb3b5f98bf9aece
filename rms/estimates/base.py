"""What every kind of monitor lets us estimate alike: foreign processes, and leaking memory."""

import math
from collections.abc import Mapping
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from qosdx.core.compiling import Compiled, inlined
from qosdx.rms.estimates.smoother import Smoother, smooth
from qosdx.system.readings import TaskReadings

_LEAST_CPU = 0.02  # less waste than this is not worth a name, however sure it is
_LEAK_HEAD_START = 10  # readings added to a leak's age, so that a first sight is not blown up

# A mean remembers 1 + this many readings for each unit of relative noise: noisier monitors need
# longer memories. What drifts gets a short one, and what changes only at a fault a long one.
NODE_MEMORY, _LEAK_MEMORY = 50, 30


class Quantity(NamedTuple):
    """One kind of estimate."""

    size: int
    start: float  # its value before any reading
    memory: float  # readings remembered, beyond the last


class Estimates:
    """Splits measured load into its parts. CPU amounts of tasks are for a core of speed 1.

    By task: `input` and `item_cost`, relative to the declared; `work`, their product; `spin_cpu`,
    used outside its jobs; `itemised`, whether those two could be told apart; and `leak_mb`.
    By node: `slowness`; `node_ratio`, the same before it is judged to be more than drift; and
    `foreign_cpu`, used by none of its tasks. `cluster_input[0]` is the typical task's input.

    All parts are slices of one `Smoother`, since the cost here is per call, not per value.
    """

    input: np.ndarray
    item_cost: np.ndarray
    spin_cpu: np.ndarray
    itemised: np.ndarray
    slowness: np.ndarray
    node_ratio: np.ndarray
    cluster_input: np.ndarray

    def __init__(
        self, tasks: int, nodes: int, period_ns: int, noise: float, own: Mapping[str, Quantity]
    ) -> None:
        self._period_ns = period_ns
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
        self._leaking = np.zeros(tasks)  # for how many readings

        self.work = np.ones(tasks)
        self.foreign_cpu = self._foreign.sure
        self.leak_mb = self._extra.sure

    def leak_mb_after(self, ahead_ns: int) -> np.ndarray:
        """Each task's extra memory, if it goes on growing as it has."""
        return self.leak_mb * (1 + ahead_ns / self._period_ns / (self._leaking + _LEAK_HEAD_START))

    def forget(self, task: int) -> None:
        """The task's process is new: what it wasted before says nothing about it."""
        self._extra.value[task] = self.leak_mb[task] = self.spin_cpu[task] = 0.0

    def _smooth(self, node_cpu: np.ndarray, seen: TaskReadings) -> None:
        """Read the waste too, and take in all. Waste counts only where noise cannot explain it."""
        _read_waste(node_cpu, seen, self._noise, self._foreign, self._extra)
        smooth(self._all)
        self._leaking += 1
        self._leaking *= self.leak_mb > 0


@Compiled
def _read_waste(
    node_cpu: np.ndarray, seen: TaskReadings, noise: float, foreign: Smoother, extra: Smoother
) -> None:
    """CPU outside tasks, and memory beyond the declared."""
    _find_outside(node_cpu, seen, foreign.reading, foreign.sigma)
    for node in range(len(node_cpu)):
        foreign.sigma[node] *= noise
    for at in range(len(seen.task)):
        if seen.first[at]:
            task, declared_mb = seen.task[at], seen.declared_mb[at]
            extra.reading[task] = seen.memory_mb[at] - declared_mb
            extra.sigma[task] = noise * (declared_mb + extra.value[task])
            extra.least[task] = 2 * noise * declared_mb + 1e-6  # and more than rounding


@inlined
def _find_outside(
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


@Compiled
def find_outside(
    node_cpu: np.ndarray, seen: TaskReadings, outside: np.ndarray, scale: np.ndarray
) -> None:
    """`_find_outside`, for Python to call."""
    _find_outside(node_cpu, seen, outside, scale)


def means(group: np.ndarray, values: np.ndarray, groups: int) -> tuple[np.ndarray, np.ndarray]:
    """Each group's mean, NaN if it is empty, and its size, at least 1."""
    count = np.bincount(group, minlength=groups)
    size = np.maximum(count, 1)
    return np.where(count, np.bincount(group, values, groups) / size, np.nan), size


def typical(values: list[float]) -> float:
    """The mean of the middle half, which a few faulty tasks do not move."""
    quarter = len(values) // 4
    middle = sorted(values)[quarter : len(values) - quarter]
    return sum(middle) / len(middle)
