"""Computes the features of a whole alarm, from the estimates of its node.

A *sign* is something that monitors can see to be unusual, such as a task's high input or a foreign
process. The node's *excess* is its estimated load less its declared load. Most features say how
large a *part* of that excess each sign accounts for. The *suspect* is the task with the largest
sign.
"""

import math
from typing import NamedTuple

import numpy as np

from qosdx.core.units import SECOND
from qosdx.rms.repository import Repository
from qosdx.system.features import TREND_READINGS, AlarmFeatures
from qosdx.system.thresholds import THRESHOLDS

_LONG_S = 20.0  # Ages are capped here, since they only have to tell a blip from a lasting change.


class _Signs(NamedTuple):
    """What a task adds to its node beyond the declared, in percent of the node."""

    by_input: float = 0.0  # This CPU is due to an unusually large input.
    by_item_cost: float = 0.0  # This CPU is due to an unusually high cost per item.
    spin: float = 0.0  # This CPU is used outside the task's jobs.
    memory: float = 0.0  # This memory is held beyond the declared.


class NodeSigns:
    """The maker of a node's `AlarmFeatures`, which keeps the little history that they need."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        # This holds for how many seconds each task's input has been unusually high.
        self._unusual_s = np.zeros(len(repository.tasks))
        self._cluster_inputs = [1.0]  # The latest reading stands last.

    def update(self) -> None:
        """Take in the repository's latest reading. Call this once after each reading."""
        estimates = self._repository.estimates
        cluster_input = max(1e-6, float(estimates.cluster_input[0]))  # Inputs are divided by it.
        self._cluster_inputs = [*self._cluster_inputs[-TREND_READINGS:], cluster_input]
        age_s = self._unusual_s + self._repository.monitoring.period_ns / SECOND
        self._unusual_s = age_s * (estimates.input > THRESHOLDS.task_unusual * cluster_input)

    def take(self, node: int) -> tuple[AlarmFeatures, int | None]:
        """Return the node's features and its suspect, which is None if no task there is unusual."""
        repository = self._repository
        by_task = {task: self._signs(task, node) for task in repository.residents[node]}
        unusual = [task for task, signs in by_task.items() if any(signs)]
        suspect = max(unusual, key=lambda task: max(by_task[task]), default=None)
        # Each field gets its largest value among the node's tasks, or 0 if there are none.
        largest = _Signs(*map(max, zip(_Signs(), *by_task.values(), strict=True)))
        history = repository.history
        recent = range(-min(TREND_READINGS, len(history)), 0)
        trend = sum([history[back].change.item(0, node) for back in recent])
        features = AlarmFeatures(
            node_silent=repository.lost[node],
            node_cpu_pct=100 * repository.cpu[node],
            node_memory_pct=100 * repository.memory[node],
            node_cpu_trend_pct=100 * trend,
            suspect_spin_cpu_pct=largest.spin,
            suspect_extra_memory_pct=largest.memory,
            cluster_input=self._cluster_inputs[-1],
            cluster_input_trend=self._cluster_inputs[-1] - self._cluster_inputs[0],
            **self._of_suspect(suspect),
            **self._of_excess(node, largest),
        )
        # Adding 0 turns -0.0, which would show in the tables, into 0.0.
        return AlarmFeatures._make((np.array(features) + 0.0).tolist()), suspect

    def _signs(self, task: int, node: int) -> _Signs:
        """Return what the task adds to the node beyond its declared load.

        Its input counts relative to the cluster's, so that a global surge accuses no single task.
        """
        repository, estimates = self._repository, self._repository.estimates
        host = repository.nodes[node]
        declared = 100 * repository.allocation.declared_cpu.item(task) / host.capacity
        size = estimates.input.item(task) / self._cluster_inputs[-1]
        cost = estimates.item_cost.item(task)
        first = repository.hosts[task][0] == node  # Only the first replica spins or leaks.
        return _Signs(
            by_input=declared * (size - 1) if size > THRESHOLDS.task_unusual else 0.0,
            by_item_cost=declared * (cost - 1) if cost > THRESHOLDS.task_unusual else 0.0,
            spin=100 * estimates.spin_cpu.item(task) / host.capacity if first else 0.0,
            memory=100 * estimates.leak_mb.item(task) / host.memory_mb if first else 0.0,
        )

    def _of_suspect(self, task: int | None) -> dict[str, float]:
        """Return the suspect's features, or those of an ordinary task if there is no suspect."""
        if task is None:
            return {"suspect_input": 1.0, "suspect_item_cost": 1.0, "suspect_age_s": 0.0}
        estimates = self._repository.estimates
        return {
            "suspect_input": estimates.input[task] / self._cluster_inputs[-1],
            "suspect_item_cost": estimates.item_cost[task],
            "suspect_age_s": min(_LONG_S, self._unusual_s[task]),
        }

    def _of_excess(self, node: int, signs: _Signs) -> dict[str, float]:
        """Return the features that give the node's excess load, and each sign's part in it.

        `signs` holds the largest sign of each kind among the node's tasks. Each part is given as a
        share of the largest part.
        """
        repository, allocation = self._repository, self._repository.allocation
        to_pct = 100 / repository.nodes[node].capacity
        cluster = self._cluster_inputs[-1]
        slowness = float(repository.estimates.slowness[node])
        foreign = 100 * float(repository.estimates.foreign_cpu[node])
        declared = to_pct * sum(map(allocation.declared_cpu.item, allocation.residents[node]))
        departed = to_pct * repository.departed_cpu(node)
        inflated = declared + signs.by_input + signs.by_item_cost
        excess = inflated * cluster * slowness + signs.spin + foreign - declared - departed

        # Factors multiply, so their effects do not simply add up. Each factor is credited with the
        # mean of its effect alone and its effect on top of the others.
        by_slowness = (slowness - 1) * (declared + inflated * cluster) / 2
        by_cluster = (cluster - 1) * (declared + departed + inflated * slowness) / 2
        magnified = (1 + cluster * slowness) / 2
        # A node that pages is slow too, but that is put down to its memory.
        throttled = slowness > THRESHOLDS.node_slow and repository.memory[node] < 1

        # A part counts only in the direction of the excess, and for no more than the excess.
        def up(part: float) -> float:
            return max(0.0, min(part, excess))

        def down(part: float) -> float:
            return max(0.0, min(part, -excess))

        parts = {
            "part_task_input": up(signs.by_input * magnified),
            "part_item_cost": up(signs.by_item_cost * magnified),
            "part_spin": up(signs.spin),
            "part_memory": signs.memory,
            "part_foreign": up(foreign),
            "part_slowness": up(by_slowness) if throttled else 0.0,
            "part_cluster_up": up(by_cluster) if cluster > THRESHOLDS.cluster_up else 0.0,
            "part_cluster_down": down(-by_cluster) if cluster < THRESHOLDS.cluster_down else 0.0,
            "part_departed": down(departed * magnified),
            "part_none": THRESHOLDS.notable_pct / repository.nodes[node].cores,
        }
        # A silent node's estimates are stale, so none of them has a part.
        largest = math.inf if repository.lost[node] else max(parts.values())
        return {
            "node_excess_cpu_pct": excess,
            "node_slowness": slowness,
            "node_foreign_cpu_pct": foreign,
            "node_departed_cpu_pct": departed,
            **{name: part / largest for name, part in parts.items()},
        }
