"""Estimates from rich monitors, which show each part of a task's load, and state their noise."""

import math

import numpy as np

from qosdx.core.units import SECOND
from qosdx.rms.estimates.base import NODE_MEMORY, Estimates, Part, means, typical
from qosdx.rms.estimates.smoother import JUMP_SIGMAS
from qosdx.sim.readings import Monitoring, TaskReadings

# How much a period's mean varies even with perfect monitors:
_JOB_VARIATION = 0.07  # of a job's cost
_INPUT_VARIATION = 0.03  # of the input, as it drifts
_OUTLIER = 1.7  # a task this much dearer than its node's cheapest says nothing about the node
_FORGET_NS = 120 * SECOND  # an empty node's speed cannot be measured, so it is slowly presumed well
_LEAST_INPUT = 0.05  # noise is relative, so without this any change of a tiny input is a jump
_TRIMMED_ERROR = 1.3  # a mean of the middle half errs a little more than that of all values

# Readings remembered for each unit of relative noise, as for NODE_MEMORY:
_INPUT_MEMORY, _SHORTEST_INPUT_MEMORY, _LONGEST_INPUT_MEMORY = 20, 15, 200
_COST_MEMORY, _SPIN_MEMORY = 80, 50
# Each reading, the inputs' memory grows by 1%, and shrinks by up to a quarter if it lags.
_MEMORY_GROWTH, _MEMORY_RESPONSE = 1.01, 0.3


class RichEstimates(Estimates):
    """Each part has a channel of its own."""

    def __init__(self, tasks: int, speeds: np.ndarray, monitoring: Monitoring) -> None:
        nodes, noise = len(speeds), monitoring.noise
        self._speeds = speeds
        self._input_noise = math.hypot(noise, _INPUT_VARIATION)
        self._cost_noise = math.hypot(noise, _JOB_VARIATION)
        parts = {
            "input": Part(tasks, start=1.0, memory=_INPUT_MEMORY * noise),
            "cluster": Part(1, start=1.0, memory=_INPUT_MEMORY * noise),
            "cost": Part(tasks, start=1.0, memory=_COST_MEMORY * self._cost_noise),
            "slow": Part(nodes, start=1.0, memory=NODE_MEMORY * self._cost_noise),
            "spin": Part(tasks, start=0.0, memory=_SPIN_MEMORY * noise),
        }
        super().__init__(tasks, nodes, monitoring.period_ns, noise, parts)
        self._input, self._cluster, self._cost, self._slow, self._spin = map(
            self._part.__getitem__, parts
        )

        value = self._all.value
        self.input = value[self._input]
        self.cluster_input = value[self._cluster]
        self.item_cost = value[self._cost]
        self.slowness = self.node_ratio = value[self._slow]
        self.spin_cpu = self._sure[self._spin]
        self.itemised = np.ones(tasks, bool)

    def update(self, node_cpu: np.ndarray, seen: TaskReadings) -> None:
        """Take in one period's readings."""
        self._read_inputs(seen.input)
        self._read_costs(seen)
        self._read_spin(seen)
        self._read_waste(node_cpu, seen)
        earlier = self._all.surprise[self._input]
        self._smooth()
        self._adapt_input_memory(float(earlier @ self._all.surprise[self._input]) / len(earlier))
        self.work = self.input * self.item_cost

    def forget(self, task: int) -> None:
        super().forget(task)
        self._all.value[self._spin][task] = 0.0

    def _read_inputs(self, sizes: np.ndarray) -> None:
        """Each task's input, and the typical one: the mean of the middle half."""
        smoother, cluster = self._all, self._cluster.start
        smoother.reading[self._input] = sizes
        smoother.sigma[self._input] = self._input_noise * np.maximum(self.input, _LEAST_INPUT)
        known = [size for size in sizes.tolist() if not math.isnan(size)]
        if not known:
            return
        now, before = typical(known), smoother.value.item(cluster)
        sigma = _TRIMMED_ERROR * self._input_noise / math.sqrt(len(known)) * before
        smoother.reading[cluster], smoother.sigma[cluster] = now, sigma
        if abs(now - before) > JUMP_SIGMAS * sigma:  # too small for one task to show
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
        slowness, count = means(node[usual], cost[usual], len(before))
        replicas = np.bincount(node, minlength=len(before))
        if replicas.min() <= 1:
            lone = replicas == 1  # a lone task's excess is taken as its own
            slowness[lone] = np.minimum(slowness, np.maximum(before, 1))[lone]
            empty = replicas == 0
            before -= empty * (before - 1) * min(1, self._period_ns / _FORGET_NS)
        sigma = self._cost_noise * before / np.sqrt(count)
        smoother.reading[self._slow], smoother.sigma[self._slow] = slowness, sigma
        now = np.where(abs(slowness - before) > JUMP_SIGMAS * sigma, slowness, before)
        smoother.reading[self._cost], count = means(task, cost / now[node], len(self.work))
        smoother.sigma[self._cost] = self._cost_noise * self.item_cost / np.sqrt(count)

    def _read_spin(self, seen: TaskReadings) -> None:
        """The CPU of each first replica outside its jobs."""
        first = seen.first
        spin, speed = seen.task[first] + self._spin.start, self._speeds[seen.node[first]]
        cpu, job_cpu = seen.cpu[first], seen.job_cpu[first]
        self._all.reading[spin] = (cpu - job_cpu) * speed
        self._all.sigma[spin] = self._noise * np.hypot(cpu, job_cpu) * speed
