"""Estimates from `plain` and `rate` monitors, which show a task's CPU and not what it is spent on.

Nobody states their noise, so that is estimated too.
"""

import math

import numpy as np

from qosdx.rms.estimates.base import Estimates, Quantity, find_outside, means, typical
from qosdx.rms.estimates.smoother import NoiseMeter
from qosdx.rms.estimates.usage import Usage
from qosdx.system.readings import Readings

_GUESSED_NOISE = 0.15  # until it is measured: high enough not to see faults in the first readings
_STEP = 0.03  # how far a task's load moves in a period; the best memory is about noise / step
_LEAST_WORK = 0.05  # noise is relative, so without this any change of a tiny load is a jump
_NODE_MEMORY = 4  # readings
_OUTLIER = 2.0  # a task this much dearer than its node's cheapest says nothing about the node
_SLOW = 1.25  # a node's tasks seldom drift this far up together
_FADING = 0.99  # each reading, of the slowness of a node that has too few tasks to show it
_APART = 1.6  # the first replica's CPU over the others', which noise and slow nodes seldom reach


class PlainEstimates(Estimates):
    """Any excess of a task counts as work, unless its other replicas do not share it.

    Under `plain`, `input` is that work, and `item_cost` is 1.
    """

    def __init__(self, tasks: int, nodes: int, period_ns: int) -> None:
        parts = {
            "first": Quantity(
                tasks, start=1.0, memory=0
            ),  # the first replica's CPU over the declared
            "others": Quantity(tasks, start=1.0, memory=0),  # memories follow the noise
            "input": Quantity(tasks, start=1.0, memory=0),
            "node": Quantity(nodes, start=1.0, memory=_NODE_MEMORY),
        }
        super().__init__(tasks, nodes, period_ns, _GUESSED_NOISE, parts)
        self._first, self._others, self._input, self._node = map(self._part.__getitem__, parts)
        self._task_noise = NoiseMeter(tasks, _GUESSED_NOISE)
        self._node_noise = NoiseMeter(nodes, _GUESSED_NOISE)
        self._declared = np.full(tasks, np.nan)  # at its last reading
        self._knows_input = False

        self.input, self.item_cost = np.ones(tasks), np.ones(tasks)
        self.spin_cpu, self.itemised = np.zeros(tasks), np.zeros(tasks, bool)
        self.slowness, self.cluster_input = np.ones(nodes), np.ones(1)
        self.node_ratio = self._all.value[self._node]

    def update(
        self, readings: Readings, usage: Usage, replicas: np.ndarray, fixed_share: np.ndarray
    ) -> None:
        """Take in one period. `fixed_share` of a task's excess is believed to ignore its level."""
        assert readings.tasks is not None
        self._measure_noise(readings, usage)
        self._anticipate(usage, replicas, fixed_share)
        self._read_tasks(usage)
        self._read_nodes(usage)
        self._read_inputs(readings.tasks.input)
        self._smooth(readings.node_cpu, readings.tasks)
        self._find_slow_nodes(usage)
        self._split(usage, replicas)

    def forget(self, task: int) -> None:
        """Presume that the restart has helped, until the next reading says otherwise."""
        super().forget(task)
        first, others = self._all.value[self._first], self._all.value[self._others]
        usual = others[task] if self.itemised[task] else self.cluster_input[0]
        self.work[task] = first[task] = min(first[task], usual)
        self._all.basis[self._first][task] = 0

    def _measure_noise(self, readings: Readings, usage: Usage) -> None:
        """The monitors' own, from what the node and its tasks disagree by; and each task's."""
        assert readings.tasks is not None
        outside, scale = np.empty((2, len(readings.node_cpu)))
        find_outside(readings.node_cpu, readings.tasks, outside, scale)
        self._node_noise.update(outside, np.maximum(scale, _LEAST_WORK))
        self._noise = float(self._node_noise.sigma.mean())
        ratio, first = np.full(len(self.work), np.nan), usage.first
        ratio[usage.task[first]] = (usage.cpu / usage.declared)[first]
        self._task_noise.update(ratio, np.maximum(self._all.value[self._first], _LEAST_WORK))

    def _anticipate(self, usage: Usage, replicas: np.ndarray, fixed_share: np.ndarray) -> None:
        """CPU that ignores a change of level is a larger multiple of a smaller declared CPU."""
        task, declared = usage.task[usage.first], usage.declared[usage.first]
        first = self._all.value[self._first]
        believed = fixed_share[task] * np.maximum(0, first[task] - 1)
        before = np.where(np.isnan(self._declared[task]), declared, self._declared[task])
        fixed = np.where(self.itemised[task], self.spin_cpu[task] / before, believed)
        first[task] += fixed * (before / declared - 1)
        self._declared[task] = declared
        self.itemised &= replicas > 1
        self._all.basis[self._others][~self.itemised] = 0  # a new replica's first reading counts

    def _read_tasks(self, usage: Usage) -> None:
        """On a full node demand is a guess, so there an estimate may rise and not fall."""
        smoother, noise = self._all, self._task_noise.sigma
        ratio = usage.demand / usage.declared / self.slowness[usage.node]
        for part, among in (self._first, usage.first), (self._others, ~usage.first):
            task, before = usage.task[among], smoother.value[part]
            least = np.where(usage.squeezed[among], before[task], 0.0)
            smoother.reading[part], _ = means(task, np.maximum(ratio[among], least), len(before))
            smoother.sigma[part] = noise * np.maximum(before, _LEAST_WORK)
            smoother.memory[part] = 1 + noise / _STEP
        self.itemised[usage.task[~usage.first]] = True

    def _read_nodes(self, usage: Usage) -> None:
        """What a node's tasks all use more than the cluster's. It takes two to say so."""
        node, nodes = usage.node, len(self.slowness)
        # Of this very reading, or a sudden rise everywhere would be put down to each node.
        ratio = usage.demand / usage.declared
        ratio = ratio / max(typical(ratio.tolist() or [1.0]), _LEAST_WORK)
        cheapest = np.full(nodes, np.inf)
        np.minimum.at(cheapest, node, np.maximum(ratio, 1))
        # Two tasks that were busy already are no sign of a slow node, even if it has no others.
        was_usual = self._all.value[self._first] < _OUTLIER * self.cluster_input.item()
        usual = (ratio < _OUTLIER * cheapest[node]) & was_usual[usage.task]
        mean, count = means(node[usual], ratio[usual], nodes)
        faded = 1 + (self.node_ratio - 1) * _FADING
        self._all.reading[self._node] = np.where(count > 1, mean, faded)
        self._all.sigma[self._node] = self._task_noise.sigma.mean() / np.sqrt(count) * faded

    def _read_inputs(self, sizes: np.ndarray) -> None:
        self._knows_input |= not np.isnan(sizes).all()
        noise = math.hypot(self._noise, _STEP)
        self._all.reading[self._input] = sizes
        self._all.sigma[self._input] = noise * np.maximum(self._all.value[self._input], _LEAST_WORK)
        self._all.memory[self._input] = noise / _STEP

    def _find_slow_nodes(self, usage: Usage) -> None:
        """What is put down to a node is taken from its tasks, so that their load stays the same."""
        slowness = np.where(self.node_ratio > _SLOW, self.node_ratio, 1.0)
        change = (self.slowness / slowness)[usage.node]
        for part, among in (self._first, usage.first), (self._others, ~usage.first):
            self._all.value[part][usage.task[among]] *= change[among]
        self.slowness = slowness

    def _split(self, usage: Usage, replicas: np.ndarray) -> None:
        """Work is what all of a task's replicas do. What the first alone does is spin."""
        first, others = self._all.value[self._first], self._all.value[self._others]
        others[~self.itemised] = first[~self.itemised]
        spins = first > _APART * others
        self.spin_cpu = np.where(spins, (first - others) * np.nan_to_num(self._declared), 0.0)
        self.work = np.where(spins, others, others + (first - others) / np.maximum(replicas, 1))
        self.input = self._all.value[self._input] if self._knows_input else self.work
        self.item_cost = self.work / np.maximum(self.input, 1e-9)
        if usage.task.size:
            self.cluster_input[0] = typical(self.input[usage.task[usage.first]].tolist() or [1.0])
