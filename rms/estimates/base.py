"""What every kind of monitor lets us estimate alike: foreign processes, and leaking memory."""

from collections.abc import Mapping
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from qosdx.rms.estimates.smoother import Smoother
from qosdx.sim.readings import TaskReadings

_LEAST_CPU = 0.02  # less waste than this is not worth a name, however sure it is
_LEAK_HEAD_START = 10  # readings added to a leak's age, so that a first sight is not blown up

# A mean remembers 1 + this many readings for each unit of relative noise: noisier monitors need
# longer memories. What drifts gets a short one, and what changes only at a fault a long one.
NODE_MEMORY, _LEAK_MEMORY = 50, 30


class Part(NamedTuple):
    """One kind of estimate."""

    size: int
    start: float  # its value before any reading
    memory: float  # readings remembered, beyond the last


class Estimates:
    """Splits measured load into its parts. CPU amounts of tasks are for a node of speed 1.

    By task: `input` and `item_cost`, relative to the declared; `work`, their product; `spin_cpu`,
    used outside its jobs; `itemised`, whether those two could be told apart; and `leak_mb`.
    By node: `slowness`; `node_ratio`, the same before it is judged to be more than drift; and
    `foreign_cpu`, used by none of its tasks. `cluster_input[0]` is the typical task's input.

    All parts are slices of one `Smoother`, since NumPy's cost here is per call, not per value.
    """

    input: np.ndarray
    item_cost: np.ndarray
    spin_cpu: np.ndarray
    itemised: np.ndarray
    slowness: np.ndarray
    node_ratio: np.ndarray
    cluster_input: np.ndarray

    def __init__(
        self, tasks: int, nodes: int, period_ns: int, noise: float, own: Mapping[str, Part]
    ) -> None:
        self._period_ns = period_ns
        self._noise = noise
        parts = {
            **own,
            "foreign": Part(nodes, start=0.0, memory=NODE_MEMORY * noise),
            "extra": Part(tasks, start=0.0, memory=_LEAK_MEMORY * noise),
        }
        sizes, starts, memories = zip(*parts.values(), strict=True)
        ends = zip(parts, sizes, accumulate(sizes), strict=True)
        self._part = {name: slice(end - size, end) for name, size, end in ends}
        self._foreign, self._extra = self._part["foreign"], self._part["extra"]
        self._all = Smoother(np.repeat(starts, sizes), 1 + np.repeat(memories, sizes))
        self._sure = np.zeros(sum(sizes))  # the same values, or 0 where noise explains them
        self._least = np.full(sum(sizes), _LEAST_CPU)
        self._leaking = np.zeros(tasks)  # for how many readings

        self.work = np.ones(tasks)
        self.foreign_cpu = self._sure[self._foreign]
        self.leak_mb = self._sure[self._extra]

    def leak_mb_after(self, task: int, ahead_ns: int) -> float:
        """The task's extra memory, if it goes on growing as it has."""
        age = self._leaking.item(task) + _LEAK_HEAD_START
        return self.leak_mb.item(task) * (1 + ahead_ns / self._period_ns / age)

    def forget(self, task: int) -> None:
        """The task's process is new: what it wasted before says nothing about it."""
        self._all.value[self._extra][task] = self.leak_mb[task] = self.spin_cpu[task] = 0.0

    def _read_waste(self, node_cpu: np.ndarray, seen: TaskReadings) -> None:
        """CPU outside tasks, and memory beyond the declared."""
        reading, sigma, noise = self._all.reading, self._all.sigma, self._noise
        reading[self._foreign], scale = outside_tasks(node_cpu, seen)
        sigma[self._foreign] = noise * scale

        extra, declared_mb = seen.task[seen.first] + self._extra.start, seen.declared_mb[seen.first]
        reading[extra] = seen.memory_mb[seen.first] - declared_mb
        sigma[extra] = noise * (declared_mb + self._all.value[extra])
        self._least[extra] = 2 * noise * declared_mb + 1e-6  # and more than rounding

    def _smooth(self) -> None:
        """Take in what was read. Waste counts only where noise cannot explain it."""
        smoother = self._all
        smoother.update()
        notable = smoother.value > np.maximum(self._least, smoother.doubt())
        np.multiply(smoother.value, notable, out=self._sure)
        self._leaking = (self._leaking + 1) * notable[self._extra]


def outside_tasks(node_cpu: np.ndarray, seen: TaskReadings) -> tuple[np.ndarray, np.ndarray]:
    """Each node's CPU beyond that of its tasks, and the standard error for each unit of noise."""
    in_tasks = np.bincount(seen.node, seen.cpu, len(node_cpu))
    squares = np.bincount(seen.node, seen.cpu * seen.cpu, len(node_cpu))
    busy = np.minimum(1, np.fmax(node_cpu, in_tasks))
    return node_cpu - in_tasks, np.sqrt(busy * busy + squares)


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
