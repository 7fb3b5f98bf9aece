"""What the noisy readings say about each task and node: measured use, not declared use."""

import math

import numpy as np

from qosdx.formats.units import SECOND
from qosdx.sim.monitors import Monitoring, Readings

_JUMP_SIGMAS = 4.0
_JOB_VARIATION = 0.07  # how much a period's mean job cost varies, even with perfect monitors
_OUTLIER = 1.7  # a task this much dearer than its node's cheapest says nothing about the node
_FORGET_NS = 120 * SECOND  # an empty node's speed cannot be measured, so it is slowly presumed well


class Smoother:
    """Running means of up to `memory` readings, which start afresh at a jump."""

    def __init__(self, size: int, start: float, memory: float) -> None:
        self.value = np.full(size, start)
        self.memory = memory
        self.count = np.ones(size)
        self.surprise = np.zeros(size)  # the last errors, in standard errors; 0 at a jump
        self._sigma = np.zeros(size)

    def update(self, reading: np.ndarray, sigma: np.ndarray) -> None:
        """Take readings with these standard errors; NaN leaves a value as it is."""
        seen = reading == reading
        error = np.where(seen, reading - self.value, 0.0)
        self._sigma = np.where(seen, sigma, self._sigma)
        self.count = np.minimum(np.maximum(self.count + seen, 1), self.memory)
        self.surprise = error / (self._sigma + 1e-9)
        jumped = abs(self.surprise) > _JUMP_SIGMAS
        self.count[jumped], self.surprise[jumped] = 1, 0
        self.value = self.value + error / self.count

    def significant(self, least: float | np.ndarray) -> np.ndarray:
        """The values, with zero for those that noise explains or that are below `least`."""
        bar = np.maximum(least, _JUMP_SIGMAS * self._sigma / np.sqrt(2 * self.count - 1))
        return np.where(self.value > bar, self.value, 0.0)


class Estimates:
    """Splits measured load into its parts. CPU amounts of tasks are for a node of speed 1."""

    def __init__(self, tasks: int, speeds: np.ndarray, monitoring: Monitoring) -> None:
        nodes, noise = len(speeds), monitoring.noise
        self._speeds = speeds
        self._noise = noise
        self._cost_noise = math.hypot(noise, _JOB_VARIATION)
        self._period_ns = monitoring.period_ns
        # Noisier monitors need longer memories.
        self.input = Smoother(tasks, 1.0, 1 + 20 * noise)
        self.cluster_input = Smoother(1, 1.0, 1 + 20 * noise)
        self.item_cost = Smoother(tasks, 1.0, 1 + 80 * self._cost_noise)
        self.slowness = Smoother(nodes, 1.0, 1 + 50 * self._cost_noise)
        self.foreign = Smoother(nodes, 0.0, 1 + 50 * noise)
        self.spin = Smoother(tasks, 0.0, 1 + 50 * noise)
        self.extra_mb = Smoother(tasks, 0.0, 1 + 30 * noise)
        self._grown_s = np.zeros(tasks)  # for how long a task has held extra memory
        self._declared_mb = np.zeros(tasks)
        self._publish()

    def update(self, seen: Readings) -> None:
        self._update_inputs(seen.input)
        self._update_costs(seen)
        self._update_overheads(seen)
        self._publish()

    def forget(self, task: int) -> None:
        """The task's process is new: what it wasted before says nothing about it."""
        self.spin.value[task] = self.extra_mb.value[task] = 0.0
        self.spin_cpu[task] = self.leak_mb[task] = self.leak_mb_per_s[task] = 0.0

    def _update_inputs(self, sizes: np.ndarray) -> None:
        noise, inputs, cluster = math.hypot(self._noise, 0.03), self.input, self.cluster_input
        known = np.sort(sizes[sizes == sizes])
        if len(known):
            middle = known[len(known) // 4 : len(known) - len(known) // 4]
            sigma = 1.3 * noise / math.sqrt(len(known)) * cluster.value
            cluster.update(middle.sum(keepdims=True) / len(middle), sigma)
            if cluster.count[0] == 1:  # a step too small to show in one task shows in all
                inputs.count[:] = 0
        before = inputs.surprise
        inputs.update(sizes, noise * np.maximum(inputs.value, 0.05))
        # A memory that is too long errs in the same direction again; too short, in the opposite.
        # So it follows drifting inputs closely, and does not chase the noise on steady ones.
        lagging = max(-1.0, min(1.0, float(before @ inputs.surprise) / len(sizes)))
        memory = inputs.memory * math.exp(-0.3 * lagging) * 1.01
        inputs.memory = min(max(memory, 1 + 15 * self._noise), 1 + 200 * self._noise)

    def _update_costs(self, seen: Readings) -> None:
        """What all of a node's tasks cost more is the node's slowness; the rest is their own."""
        nodes, tasks = len(self._speeds), len(self.input.value)
        timed = seen.item_cost > 0
        node, task, cost = seen.node[timed], seen.task[timed], seen.item_cost[timed]
        cheapest = np.full(nodes, np.inf)
        np.minimum.at(cheapest, node, cost)
        usual = cost < cheapest[node] * (_OUTLIER + 3 * self._noise)
        slowness, count = _means(node[usual], cost[usual], nodes)
        before = self.slowness.value
        lone = np.bincount(node, minlength=nodes) == 1  # a lone task's excess is taken as its own
        slowness = np.where(lone, np.minimum(slowness, np.maximum(before, 1)), slowness)
        self.slowness.update(slowness, self._cost_noise * before / np.sqrt(count))
        empty = cheapest == np.inf
        self.slowness.value -= empty * (before - 1) * min(1, self._period_ns / _FORGET_NS)
        own, count = _means(task, cost / self.slowness.value[node], tasks)
        self.item_cost.update(own, self._cost_noise * self.item_cost.value / np.sqrt(count))

    def _update_overheads(self, seen: Readings) -> None:
        """CPU outside tasks, CPU outside jobs, and memory beyond the declared."""
        nodes, tasks = len(self._speeds), len(self.input.value)
        in_tasks = np.bincount(seen.node, seen.cpu, nodes)
        squares = np.bincount(seen.node, seen.cpu**2, nodes)
        expected = np.minimum(1, in_tasks + np.maximum(0, self.foreign.value))
        self.foreign.update(seen.node_cpu - in_tasks, self._noise * np.sqrt(expected**2 + squares))

        first = seen.first
        task, speed = seen.task[first], self._speeds[seen.node[first]]
        cpu, job_cpu = seen.cpu[first] * speed, seen.job_cpu[first] * speed
        reading, sigma = np.full(tasks, np.nan), np.zeros(tasks)
        reading[task] = cpu - job_cpu
        sigma[task] = self._noise * np.hypot(job_cpu + self.spin.value[task], job_cpu)
        self.spin.update(reading, sigma)

        reading[task] = seen.extra_memory_mb[first]
        self._declared_mb[task] = seen.memory_mb[first] - seen.extra_memory_mb[first]
        self.extra_mb.update(reading, self._noise * (self._declared_mb + self.extra_mb.value))

    def _publish(self) -> None:
        self.work = self.input.value * self.item_cost.value
        self.foreign_cpu = self.foreign.significant(0.02)
        self.spin_cpu = self.spin.significant(0.02)
        self.leak_mb = self.extra_mb.significant(2 * self._noise * self._declared_mb + 1e-6)
        period_s = self._period_ns / SECOND
        self._grown_s = np.where(self.leak_mb > 0, self._grown_s + period_s, 0.0)
        self.leak_mb_per_s = self.leak_mb / (self._grown_s + 10 * period_s)


def _means(group: np.ndarray, values: np.ndarray, groups: int) -> tuple[np.ndarray, np.ndarray]:
    """Each group's mean, NaN if it is empty, and its size, at least 1."""
    count = np.bincount(group, minlength=groups)
    size = np.maximum(count, 1)
    return np.where(count, np.bincount(group, values, groups) / size, np.nan), size
