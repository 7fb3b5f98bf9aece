"""What the noisy readings say about each task and node: measured use, not declared use."""

import math
from typing import NamedTuple

import numpy as np

from qosdx.core.units import SECOND
from qosdx.rms.smoother import JUMP_SIGMAS, Smoother
from qosdx.sim.readings import Monitoring, TaskReadings

# How much a period's mean varies even with perfect monitors:
_JOB_VARIATION = 0.07  # of a job's cost
_INPUT_VARIATION = 0.03  # of the input, as it drifts
_OUTLIER = 1.7  # a task this much dearer than its node's cheapest says nothing about the node
_FORGET_NS = 120 * SECOND  # an empty node's speed cannot be measured, so it is slowly presumed well
_LEAST_CPU = 0.02  # less waste than this is not worth a name, however sure it is
_LEAST_INPUT = 0.05  # noise is relative, so without this any change of a tiny input is a jump
_TRIMMED_ERROR = 1.3  # a mean of the middle half errs a little more than that of all values
_LEAK_HEAD_START = (
    10  # readings added to a leak's age, so that a first sight is not extended wildly
)

# A mean remembers 1 + this many readings for each unit of relative noise: noisier monitors need
# longer memories. What drifts gets a short one, and what changes only at a fault a long one.
_INPUT_MEMORY, _SHORTEST_INPUT_MEMORY, _LONGEST_INPUT_MEMORY = 20, 15, 200
_COST_MEMORY, _NODE_MEMORY, _SPIN_MEMORY, _LEAK_MEMORY = 80, 50, 50, 30
# Each reading, the inputs' memory grows by 1%, and shrinks by up to a quarter if it lags.
_MEMORY_GROWTH, _MEMORY_RESPONSE = 1.01, 0.3


class _Part(NamedTuple):
    """One kind of estimate."""

    size: int
    start: float  # its value before any reading
    memory: float  # readings remembered, beyond the last


class Estimates:
    """Splits measured load into its parts. CPU amounts of tasks are for a node of speed 1.

    By task: `input` and `item_cost`, relative to the declared; `work`, their product; `spin_cpu`,
    used outside its jobs; and `leak_mb`. By node: `slowness`, and `foreign_cpu`, used by none of
    its tasks. `cluster_input[0]` is the typical task's input.

    All parts are slices of one `Smoother`, since NumPy's cost here is per call, not per value.
    """

    def __init__(self, tasks: int, speeds: np.ndarray, monitoring: Monitoring) -> None:
        nodes, noise = len(speeds), monitoring.noise
        self._speeds = speeds
        self._noise = noise
        self._period_ns = monitoring.period_ns
        self._input_noise = math.hypot(noise, _INPUT_VARIATION)
        self._cost_noise = math.hypot(noise, _JOB_VARIATION)

        parts: list[_Part] = []

        def add(size: int, start: float, memory: float) -> slice:
            first = sum(part.size for part in parts)
            parts.append(_Part(size, start, memory))
            return slice(first, first + size)

        self._input = add(tasks, start=1.0, memory=_INPUT_MEMORY * noise)
        self._cluster = add(1, start=1.0, memory=_INPUT_MEMORY * noise)
        self._cost = add(tasks, start=1.0, memory=_COST_MEMORY * self._cost_noise)
        self._slow = add(nodes, start=1.0, memory=_NODE_MEMORY * self._cost_noise)
        self._foreign = add(nodes, start=0.0, memory=_NODE_MEMORY * noise)
        self._spin = add(tasks, start=0.0, memory=_SPIN_MEMORY * noise)
        self._extra = add(tasks, start=0.0, memory=_LEAK_MEMORY * noise)
        sizes, starts, memories = zip(*parts, strict=True)
        self._all = Smoother(np.repeat(starts, sizes), 1 + np.repeat(memories, sizes))

        value = self._all.value
        self.input = value[self._input]
        self.cluster_input = value[self._cluster]
        self.item_cost = value[self._cost]
        self.slowness = value[self._slow]
        self.work = np.ones(tasks)

        self._sure = np.zeros(len(value))  # the same values, or 0 where noise explains them
        self._least = np.full(len(value), _LEAST_CPU)
        self.foreign_cpu = self._sure[self._foreign]
        self.spin_cpu = self._sure[self._spin]
        self.leak_mb = self._sure[self._extra]
        self._leaking = np.zeros(tasks)  # for how many readings

    def update(self, node_cpu: np.ndarray, seen: TaskReadings) -> None:
        """Take in one period's readings."""
        smoother = self._all
        self._read_inputs(seen.input)
        self._read_costs(seen)
        self._read_overheads(node_cpu, seen)
        earlier = smoother.surprise[self._input]
        smoother.update()
        self._adapt_input_memory(float(earlier @ smoother.surprise[self._input]) / len(earlier))
        self.work = self.input * self.item_cost
        notable = smoother.value > np.maximum(self._least, smoother.doubt())
        np.multiply(smoother.value, notable, out=self._sure)
        self._leaking = (self._leaking + 1) * notable[self._extra]

    def leak_mb_after(self, task: int, ahead_ns: int) -> float:
        """The task's extra memory, if it goes on growing as it has."""
        age = self._leaking.item(task) + _LEAK_HEAD_START
        return self.leak_mb.item(task) * (1 + ahead_ns / self._period_ns / age)

    def forget(self, task: int) -> None:
        """The task's process is new: what it wasted before says nothing about it."""
        for part in self._spin, self._extra:
            self._all.value[part][task] = self._sure[part][task] = 0.0

    def _read_inputs(self, sizes: np.ndarray) -> None:
        """Each task's input, and the typical one: the mean of the middle half."""
        smoother, cluster = self._all, self._cluster.start
        smoother.reading[self._input] = sizes
        smoother.sigma[self._input] = self._input_noise * np.maximum(self.input, _LEAST_INPUT)
        known = sorted(size for size in sizes.tolist() if not math.isnan(size))
        if not known:
            return
        quarter = len(known) // 4
        middle = known[quarter : len(known) - quarter]
        typical, before = sum(middle) / len(middle), smoother.value.item(cluster)
        sigma = _TRIMMED_ERROR * self._input_noise / math.sqrt(len(known)) * before
        smoother.reading[cluster], smoother.sigma[cluster] = typical, sigma
        if abs(typical - before) > JUMP_SIGMAS * sigma:  # too small for one task to show
            smoother.count[self._input] = 0

    def _adapt_input_memory(self, lagging: float) -> None:
        """A memory that is too long errs in the same direction again; too short, in the opposite.

        So it follows drifting inputs closely, and does not chase the noise on steady ones.
        """
        shrinking = math.exp(-_MEMORY_RESPONSE * max(-1, min(1, lagging)))
        memory = self._all.memory.item(self._input.start) * _MEMORY_GROWTH * shrinking
        shortest = 1 + _SHORTEST_INPUT_MEMORY * self._noise
        longest = 1 + _LONGEST_INPUT_MEMORY * self._noise
        self._all.memory[self._input] = min(max(memory, shortest), longest)

    def _read_costs(self, seen: TaskReadings) -> None:
        """What all of a node's tasks cost more is the node's slowness; the rest is their own."""
        smoother, before = self._all, self.slowness
        timed = seen.item_cost > 0
        node, task, cost = seen.node[timed], seen.task[timed], seen.item_cost[timed]
        cheapest = np.full(len(before), np.inf)
        np.minimum.at(cheapest, node, cost)
        usual = cost < cheapest[node] * (_OUTLIER + 3 * self._noise)  # three standard errors
        slowness, count = _means(node[usual], cost[usual], len(before))
        replicas = np.bincount(node, minlength=len(before))
        if replicas.min() <= 1:
            lone = replicas == 1  # a lone task's excess is taken as its own
            slowness[lone] = np.minimum(slowness, np.maximum(before, 1))[lone]
            empty = replicas == 0
            before -= empty * (before - 1) * min(1, self._period_ns / _FORGET_NS)
        sigma = self._cost_noise * before / np.sqrt(count)
        smoother.reading[self._slow], smoother.sigma[self._slow] = slowness, sigma
        now = np.where(abs(slowness - before) > JUMP_SIGMAS * sigma, slowness, before)
        smoother.reading[self._cost], count = _means(task, cost / now[node], len(self.work))
        smoother.sigma[self._cost] = self._cost_noise * self.item_cost / np.sqrt(count)

    def _read_overheads(self, node_cpu: np.ndarray, seen: TaskReadings) -> None:
        """CPU outside tasks, CPU outside jobs, and memory beyond the declared."""
        reading, sigma, noise = self._all.reading, self._all.sigma, self._noise
        in_tasks = np.bincount(seen.node, seen.cpu, len(node_cpu))
        squares = np.bincount(seen.node, seen.cpu * seen.cpu, len(node_cpu))
        busy = np.minimum(1, np.fmax(node_cpu, in_tasks))
        reading[self._foreign] = node_cpu - in_tasks
        sigma[self._foreign] = noise * np.sqrt(busy * busy + squares)

        first = seen.first
        task, speed = seen.task[first], self._speeds[seen.node[first]]
        cpu, job_cpu = seen.cpu[first], seen.job_cpu[first]
        spin = task + self._spin.start
        reading[spin] = (cpu - job_cpu) * speed
        sigma[spin] = noise * np.hypot(cpu, job_cpu) * speed

        extra, declared_mb = task + self._extra.start, seen.declared_mb[first]
        reading[extra] = seen.memory_mb[first] - declared_mb
        sigma[extra] = noise * (declared_mb + self._all.value[extra])
        self._least[extra] = 2 * noise * declared_mb + 1e-6  # and more than rounding


def _means(group: np.ndarray, values: np.ndarray, groups: int) -> tuple[np.ndarray, np.ndarray]:
    """Each group's mean, NaN if it is empty, and its size, at least 1."""
    count = np.bincount(group, minlength=groups)
    size = np.maximum(count, 1)
    return np.where(count, np.bincount(group, values, groups) / size, np.nan), size
