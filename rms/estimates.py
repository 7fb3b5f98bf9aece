"""What the noisy readings say about each task and node: measured use, not declared use."""

import math

import numpy as np

from qosdx.core.units import SECOND
from qosdx.sim.monitors import Monitoring, TaskReadings

_JUMP_SIGMAS, _SURE_SIGMAS = 4.0, 5.5
_JOB_VARIATION = 0.07  # how much a period's mean job cost varies, even with perfect monitors
_OUTLIER = 1.7  # a task this much dearer than its node's cheapest says nothing about the node
_FORGET_NS = 120 * SECOND  # an empty node's speed cannot be measured, so it is slowly presumed well
_LEAST_CPU = 0.02


class Smoother:
    """Running means of up to `memory` readings, which start afresh at a jump."""

    def __init__(self, start: np.ndarray, memory: np.ndarray) -> None:
        self.value = start
        self.memory = memory
        self.count = np.ones(len(start))
        self.surprise = np.zeros(len(start))  # the last errors, in standard errors; 0 at a jump
        self.reading = np.full(len(start), np.nan)  # to fill in before `update`; NaN if not seen
        self.sigma = np.ones(len(start))  # and its standard error

    def update(self) -> None:
        error = self.reading - self.value
        seen = error == error
        error[~seen] = 0
        self.surprise = error / (self.sigma + 1e-9)
        calm = abs(self.surprise) <= _JUMP_SIGMAS
        self.surprise *= calm
        np.minimum(np.maximum((self.count + seen) * calm, 1), self.memory, out=self.count)
        self.value += error / self.count
        self.reading.fill(np.nan)

    def doubt(self) -> np.ndarray:
        """Up to what size noise explains a value. A fresh jump must be large to be believed."""
        sigmas = np.maximum(_SURE_SIGMAS / self.count, _JUMP_SIGMAS / np.sqrt(2 * self.count - 1))
        return sigmas * self.sigma


class Estimates:
    """Splits measured load into its parts. CPU amounts of tasks are for a node of speed 1.

    All parts are slices of one `Smoother`, since NumPy's cost here is per call, not per value.
    """

    def __init__(self, tasks: int, speeds: np.ndarray, monitoring: Monitoring) -> None:
        nodes, noise = len(speeds), monitoring.noise
        self._speeds, self._noise, self._period_ns = speeds, noise, monitoring.period_ns
        self._input_noise = math.hypot(noise, 0.03)
        self._cost_noise = math.hypot(noise, _JOB_VARIATION)
        sizes, starts, memories = zip(  # noisier monitors need longer memories
            (tasks, 1.0, 20 * noise),
            (1, 1.0, 20 * noise),
            (tasks, 1.0, 80 * self._cost_noise),
            (nodes, 1.0, 50 * self._cost_noise),
            (nodes, 0.0, 50 * noise),
            (tasks, 0.0, 50 * noise),
            (tasks, 0.0, 30 * noise),
            strict=True,
        )
        self._all = Smoother(np.repeat(starts, sizes), 1 + np.repeat(memories, sizes))
        ends = np.cumsum(sizes).tolist()
        parts = [slice(end - size, end) for size, end in zip(sizes, ends, strict=True)]
        (
            self._input,
            self._cluster,
            self._cost,
            self._slow,
            self._foreign,
            self._spin,
            self._extra,
        ) = parts
        value = self._all.value
        self.input, self.cluster_input = value[self._input], value[self._cluster]
        self.item_cost, self.slowness = value[self._cost], value[self._slow]
        self.work = np.ones(tasks)  # relative to the declared

        self._sure = sure = np.zeros(len(value))  # the same values, or 0 where noise explains them
        self._least = np.full(len(value), _LEAST_CPU)
        self.foreign_cpu, self.spin_cpu = sure[self._foreign], sure[self._spin]
        self.leak_mb = sure[self._extra]
        self._leaking = np.zeros(tasks)  # for how many readings

    def update(self, node_cpu: np.ndarray, seen: TaskReadings) -> None:
        smoother = self._all
        self._read_inputs(seen.input)
        self._read_costs(seen)
        self._read_overheads(node_cpu, seen)
        surprise = smoother.surprise[self._input]
        smoother.update()
        self._adapt_input_memory(float(surprise @ smoother.surprise[self._input]) / len(surprise))
        self.work = self.input * self.item_cost
        notable = smoother.value > np.maximum(self._least, smoother.doubt())
        np.multiply(smoother.value, notable, out=self._sure)
        self._leaking = (self._leaking + 1) * notable[self._extra]

    def leak_mb_after(self, task: int, ahead_ns: int) -> float:
        """The task's extra memory, if it goes on growing as it has."""
        leak_mb = self.leak_mb.item(task)
        return leak_mb and leak_mb * (
            1 + ahead_ns / self._period_ns / (self._leaking.item(task) + 10)
        )

    def forget(self, task: int) -> None:
        """The task's process is new: what it wasted before says nothing about it."""
        for part in self._spin, self._extra:
            self._all.value[part][task] = self._sure[part][task] = 0.0

    def _read_inputs(self, sizes: np.ndarray) -> None:
        smoother, cluster = self._all, self._cluster.start
        smoother.reading[self._input] = sizes
        smoother.sigma[self._input] = self._input_noise * np.maximum(self.input, 0.05)
        if known := sorted(size for size in sizes.tolist() if size == size):
            middle = known[len(known) // 4 : len(known) - len(known) // 4]
            typical, before = sum(middle) / len(middle), smoother.value.item(cluster)
            sigma = 1.3 * self._input_noise / math.sqrt(len(known)) * before
            smoother.reading[cluster], smoother.sigma[cluster] = typical, sigma
            if abs(typical - before) > _JUMP_SIGMAS * sigma:  # too small for one task to show
                smoother.count[self._input] = 0

    def _adapt_input_memory(self, lagging: float) -> None:
        """A memory that is too long errs in the same direction again; too short, in the opposite.

        So it follows drifting inputs closely, and does not chase the noise on steady ones.
        """
        memory = self._all.memory.item(0) * 1.01 * math.exp(-0.3 * max(-1, min(1, lagging)))
        self._all.memory[self._input] = min(
            max(memory, 1 + 15 * self._noise), 1 + 200 * self._noise
        )

    def _read_costs(self, seen: TaskReadings) -> None:
        """What all of a node's tasks cost more is the node's slowness; the rest is their own."""
        smoother, before = self._all, self.slowness
        timed = seen.item_cost > 0
        node, task, cost = seen.node[timed], seen.task[timed], seen.item_cost[timed]
        cheapest = np.full(len(before), np.inf)
        np.minimum.at(cheapest, node, cost)
        usual = cost < cheapest[node] * (_OUTLIER + 3 * self._noise)
        slowness, count = _means(node[usual], cost[usual], len(before))
        replicas = np.bincount(node, minlength=len(before))
        if replicas.min() <= 1:
            lone = replicas == 1  # a lone task's excess is taken as its own
            slowness[lone] = np.minimum(slowness, np.maximum(before, 1))[lone]
            before -= (replicas == 0) * (before - 1) * min(1, self._period_ns / _FORGET_NS)
        sigma = self._cost_noise * before / np.sqrt(count)
        smoother.reading[self._slow], smoother.sigma[self._slow] = slowness, sigma
        now = np.where(abs(slowness - before) > _JUMP_SIGMAS * sigma, slowness, before)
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
        cpu, job_cpu, declared_mb = seen.cpu[first], seen.job_cpu[first], seen.declared_mb[first]
        spin, extra = task + self._spin.start, task + self._extra.start
        reading[spin], sigma[spin] = (cpu - job_cpu) * speed, noise * np.hypot(cpu, job_cpu) * speed
        reading[extra] = seen.memory_mb[first] - declared_mb
        sigma[extra] = noise * (declared_mb + self._all.value[extra])
        self._least[extra] = 2 * noise * declared_mb + 1e-6


def _means(group: np.ndarray, values: np.ndarray, groups: int) -> tuple[np.ndarray, np.ndarray]:
    """Each group's mean, NaN if it is empty, and its size, at least 1."""
    count = np.bincount(group, minlength=groups)
    size = np.maximum(count, 1)
    return np.where(count, np.bincount(group, values, groups) / size, np.nan), size
