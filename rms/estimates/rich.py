"""Estimates from `rich` monitors, which show each part of a task's load and state their noise.

Each part (input, cost per item, a node's slowness, and CPU outside jobs) is a running mean of its
readings, which `channels.py` prepares. A mean's *memory* is the number of readings that it
averages.
"""

import math

import numpy as np

from qosdx.core.compiling import table
from qosdx.core.units import SECOND
from qosdx.rms.estimates import channels
from qosdx.rms.estimates.base import NODE_MEMORY, Estimates, Quantity, Setting, typical
from qosdx.rms.estimates.smoother import JUMP_SIGMAS
from qosdx.system.readings import Readings, TaskReadings

# Even with perfect monitors, a period's mean varies. The cost of jobs varies by this share.
_JOB_VARIATION = 0.07
_INPUT_VARIATION = 0.03  # An input varies by this share as it drifts.
# An empty node's speed cannot be measured, so its slowness fades towards 1 with this time constant.
_FORGET_NS = 120 * SECOND
# The mean of the middle half errs this many times as much as that of all values.
_TRIMMED_ERROR = 1.3

# Each mean remembers 1 + this many readings for each unit of relative noise.
_INPUT_MEMORY, _SHORTEST_INPUT_MEMORY, _LONGEST_INPUT_MEMORY = 20, 15, 200
_COST_MEMORY, _SPIN_MEMORY = 80, 50
# At each reading the inputs' memory grows by 1%, and shrinks by up to a quarter if the means lag.
_MEMORY_GROWTH, _MEMORY_RESPONSE = 1.01, 0.3


class RichEstimates(Estimates):
    """Estimates in which each part of the load is measured by a monitor's channel of its own."""

    def __init__(self, setting: Setting) -> None:
        capacities, monitoring = setting.nodes.capacity, setting.monitoring
        tasks, nodes, noise = len(setting.tasks), len(capacities), monitoring.noise
        self._input_noise = math.hypot(noise, _INPUT_VARIATION)
        cost_noise = math.hypot(noise, _JOB_VARIATION)
        parts = {
            "input": Quantity(tasks, start=1.0, memory=_INPUT_MEMORY * noise),
            "cluster": Quantity(1, start=1.0, memory=_INPUT_MEMORY * noise),
            "cost": Quantity(tasks, start=1.0, memory=_COST_MEMORY * cost_noise),
            "slow": Quantity(nodes, start=1.0, memory=NODE_MEMORY * cost_noise),
            "spin": Quantity(tasks, start=0.0, memory=_SPIN_MEMORY * noise),
        }
        super().__init__(setting, noise, parts)
        own = (self._all.part(self._part[name]) for name in parts)
        self._input, self._cluster, cost, slow, self._spin = own
        self._channels = channels.Channels(
            self._input,
            cost,
            slow,
            self._spin,
            capacities,
            by_node=table(channels.Tally, nodes),
            by_task=table(channels.Tally, tasks),
            noise=noise,
            input_noise=self._input_noise,
            cost_noise=cost_noise,
            fading=min(1.0, monitoring.period_ns / _FORGET_NS),
        )

        self.input = self._input.value
        self.cluster_input = self._cluster.value
        self.item_cost = cost.value
        self.slowness = self.node_ratio = slow.value
        self.spin_cpu = self._spin.sure

    def _estimate(self, readings: Readings, seen: TaskReadings, spin_chance: np.ndarray) -> None:
        channels.read(self._channels, seen)
        self._read_typical_input(seen.input)
        earlier = self._input.surprise.copy()
        self._smooth(readings.node_cpu, seen)
        self._adapt_input_memory(float(earlier.dot(self._input.surprise)) / len(earlier))
        self._publish()

    def forget(self, task: int) -> None:
        """Drop the task's leak and spinning thread, since it has a new process."""
        super().forget(task)
        self._spin.value[task] = 0.0
        self._publish()

    def _publish(self) -> None:
        """Copy the running means into `work` and the hypotheses."""
        setting, typical_input = self._setting, self.cluster_input.item()
        declared = setting.allocation.running_cpu
        channels.publish(
            self._channels, self.work, self.hypotheses, declared, typical_input, setting.itemises
        )

    def _read_typical_input(self, sizes: np.ndarray) -> None:
        """Fill in the reading of the typical task's input, given each task's input or NaN."""
        known = sizes[~np.isnan(sizes)]
        if not len(known):
            return
        now, before = typical(known), self.cluster_input.item()
        sigma = _TRIMMED_ERROR * self._input_noise / math.sqrt(len(known)) * before
        self._cluster.reading[0], self._cluster.sigma[0] = now, sigma
        # A jump of all inputs can be too small to show in any one task's readings, so it starts
        # every task's mean afresh.
        if abs(now - before) > JUMP_SIGMAS * sigma:
            self._input.basis.fill(0)

    def _adapt_input_memory(self, lagging: float) -> None:
        """Adapt the inputs' memory, so that the means follow drift closely but do not chase noise.

        `lagging` is the mean product of the last two errors, each in standard errors. A memory that
        is too long errs twice in the same direction, which makes the product positive. A memory
        that is too short makes it negative.
        """
        shrinking = math.exp(-_MEMORY_RESPONSE * max(-1, min(1, lagging)))
        memory = self._input.memory.item(0) * _MEMORY_GROWTH * shrinking
        shortest = 1 + _SHORTEST_INPUT_MEMORY * self._noise
        longest = 1 + _LONGEST_INPUT_MEMORY * self._noise
        self._input.memory.fill(min(max(memory, shortest), longest))
