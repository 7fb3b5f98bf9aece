"""Estimates from `plain` and `rate` monitors, which show a task's CPU but not what it is spent on.

A task's excess CPU may be *work*, done inside its jobs, or may come from a thread that *spins*
outside them. Kalman filters in `tracks.py` follow both hypotheses. These monitors do not state
their noise, so the noise is estimated too.
"""

import math
from typing import Any

import numpy as np

from qosdx.core.compiling import Compiled, table
from qosdx.rms.estimates import slow_nodes, tracks
from qosdx.rms.estimates.base import Estimates, Quantity, Setting, find_outside, typical
from qosdx.rms.estimates.fullness import NodeDemand, correct_by_misses
from qosdx.rms.estimates.hypotheses import OPEN
from qosdx.rms.estimates.smoother import measure_noise, unmeasured_noise
from qosdx.system.readings import Readings, TaskReadings

# The noise is taken to be this until it has been measured. The guess is high, so that the first
# readings are not mistaken for faults.
_GUESSED_NOISE = 0.15
_INPUT_STEP = 0.03  # An input moves this far in a period, so its best memory is noise / step.
_LEAST = 0.05  # Noise is relative, so loads have this floor, or any change of a tiny one is a jump.
_NODE_MEMORY = 4  # A node's ratio is the mean of this many readings.
_AFTER_A_RESTART = 0.02  # This is the relative variance of the work of a new process.


class PlainEstimates(Estimates):
    """Estimates in which a task's excess CPU is `work`, unless its other replicas do not share it.

    `plain` monitors do not show inputs, so with them `input` equals `work`, and `item_cost` is 1.
    """

    def __init__(self, setting: Setting) -> None:
        tasks, nodes = len(setting.tasks), len(setting.nodes.capacity)
        parts = {
            "input": Quantity(tasks, start=1.0, memory=0),  # Its memory follows the noise.
            "node": Quantity(nodes, start=1.0, memory=_NODE_MEMORY),
        }
        super().__init__(setting, _GUESSED_NOISE, parts)
        self._input, self._node = (self._all.part(self._part[name]) for name in parts)
        self._tracks: Any = tracks.first_tracks(self.hypotheses, self.usage, _GUESSED_NOISE)
        self._node_noise = unmeasured_noise(np.full(nodes, _GUESSED_NOISE))
        self._node_tallies = table(slow_nodes.NodeTally, nodes)
        self._node_demands = table(NodeDemand, nodes)
        self._outside = np.empty(nodes), np.empty(nodes)
        self._knows_input = setting.monitoring.detail == "rate"

        self.input = self._input.value if self._knows_input else self.work
        self.item_cost, self.spin_cpu = np.ones(tasks), np.zeros(tasks)
        self.slowness, self.node_ratio = np.ones(nodes), self._node.value
        self.cluster_input = np.ones(1)

    def forget(self, task: int) -> None:
        """Presume that a restart has cured the task, until the next reading says otherwise."""
        super().forget(task)
        all_work = self._tracks.all_work[task]
        all_work["value"] = min(all_work["value"], self._tracks.others[task]["value"])
        all_work["variance"], all_work["bias"] = _AFTER_A_RESTART, 0.0
        self._tracks.with_spin[task]["value"] = 0.0
        self.hypotheses[task]["verdict"] = OPEN
        self._publish()

    def _estimate(self, readings: Readings, seen: TaskReadings, spin_chance: np.ndarray) -> None:
        setting, standouts = self._setting, self.standouts.tasks
        self._noise = _measure_monitors(readings.node_cpu, seen, self._outside, self._node_noise)
        # Nodes are compared with the typical task of this very reading. With an older value, a rise
        # of the load everywhere would make every node look slow.
        now = max(typical(self.usage.tasks["ratio"]), _LEAST)
        tallies = self._node_tallies
        slow_nodes.read_node_ratios(self._node, tallies, self.usage, self._tracks, standouts, now)
        if self._knows_input:
            self._read_inputs(seen.input)
        self._smooth(readings.node_cpu, seen)

        allocation, before = setting.allocation, self.cluster_input.item()
        tracks.follow(self._tracks, self.usage, standouts, allocation.replicas, before)
        others = self.slowness, self.foreign_cpu, spin_chance
        misses, demands = readings.node_misses, self._node_demands
        correct_by_misses(self._tracks, self.usage, seen, misses, setting.nodes, demands, others)
        slow_nodes.adopt_slowness(
            self._tracks, allocation.host_table, self.node_ratio, self.slowness
        )
        self._publish()
        if len(seen.task):
            self.cluster_input[0] = max(typical(self.input[seen.task[seen.first]]), _LEAST)

    def _publish(self) -> None:
        """Copy the filters' state into the hypotheses, `work`, `spin_cpu` and `item_cost`."""
        tracks.publish(self._tracks, self.work, self.spin_cpu, self._setting.itemises)
        if self._knows_input:
            self.item_cost[:] = self.work / np.maximum(self.input, 1e-9)

    def _read_inputs(self, sizes: np.ndarray) -> None:
        """Fill in the inputs' readings, with a standard error and a memory to suit the noise."""
        noise = math.hypot(self._noise, _INPUT_STEP)
        self._input.reading[:] = sizes
        self._input.sigma[:] = noise * np.maximum(self._input.value, _LEAST)
        self._input.memory[:] = noise / _INPUT_STEP


@Compiled
def _measure_monitors(node_cpu: Any, seen: TaskReadings, scratch: Any, noises: Any) -> float:
    """Return the monitors' relative noise, as a mean over the nodes.

    A node's reading and the sum of its tasks' readings measure the same CPU. The change of their
    difference from one period to the next is therefore noise, and not a change of the tasks' load.
    """
    outside, scale = scratch
    find_outside(node_cpu, seen, outside, scale)
    total = 0.0
    for node in range(len(node_cpu)):
        measure_noise(noises[node], outside[node], max(scale[node], _LEAST))
        total += noises[node].sigma
    return total / len(node_cpu)
