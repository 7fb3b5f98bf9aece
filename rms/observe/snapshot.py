"""The snapshot that a diagnoser sees at an alarm. It holds only what monitors showed.

Most features answer one question: of the node's departure from its declared load, how much does
each thing that a monitor can see account for? None depends on the size of the cluster.
"""

import math
from typing import NamedTuple

import numpy as np

from qosdx.core.units import SECOND
from qosdx.rms.repository import Repository

_UNUSUAL = 1.7  # a task's input or cost per item is unusual at this multiple of the norm
_LONG_S = 20.0  # ages are capped here, since they only tell a blip from a lasting change
_RECENT = 5  # readings
_NOTABLE_PCT = 5.0  # of a core; a smaller part counts as none, as it does for the label
# Between what noise and drift usually reach, and the mildest throttle, global surge and lull:
_SLOW, _CLUSTER_UP, _CLUSTER_DOWN = 1.2, 1.08, 0.92


class AlarmFeatures(NamedTuple):
    """Features. CPU and memory are percent of the alarmed node's capacity."""

    node_silent: float  # 1 if its heartbeat is lost
    node_cpu_pct: float  # demand, which can exceed 100
    node_memory_pct: float
    node_cpu_trend_pct: float  # change over the last five readings
    node_excess_cpu_pct: float  # demand beyond the declared, less that of departed tasks
    node_slowness: float  # cost per item of all its tasks, relative to the declared
    node_foreign_cpu_pct: float  # used by none of its tasks
    node_departed_cpu_pct: float  # of tasks that left it
    suspect_input: float  # relative to the cluster's
    suspect_item_cost: float  # relative to the node's
    suspect_spin_cpu_pct: float  # used outside its jobs
    suspect_extra_memory_pct: float
    suspect_age_s: float  # for how long its input has been unusual
    cluster_input: float  # the typical task's input, relative to the declared
    cluster_input_trend: float  # change over the last five readings
    # Each sign's part in the node's excess, as a share of the largest part:
    part_task_input: float
    part_item_cost: float
    part_spin: float
    part_memory: float
    part_foreign: float
    part_slowness: float
    part_cluster_up: float
    part_cluster_down: float
    part_departed: float
    part_none: float

    def sign(self, suspect: str) -> str:
        """Its strongest sign in plain words, or nothing if none stands out."""
        everywhere = f"inputs are at {self.cluster_input:.0%} everywhere"
        words = {
            "part_task_input": f"{suspect} gets {self.suspect_input:.1f} times its usual input",
            "part_item_cost": (
                f"each item costs {suspect} {self.suspect_item_cost:.1f} times the usual"
            ),
            "part_spin": f"{suspect} burns {self.suspect_spin_cpu_pct:.0f}% CPU outside its jobs",
            "part_memory": (
                f"{suspect} holds {self.suspect_extra_memory_pct:.0f}% more memory than declared"
            ),
            "part_foreign": f"{self.node_foreign_cpu_pct:.0f}% CPU goes to none of its tasks",
            "part_slowness": f"all its tasks take {self.node_slowness:.1f} times as long",
            "part_cluster_up": everywhere,
            "part_cluster_down": everywhere,
            "part_departed": f"tasks that used {self.node_departed_cpu_pct:.0f}% CPU have left",
        }
        return next((text for part, text in words.items() if getattr(self, part) == 1), "")


FEATURES = AlarmFeatures._fields
"""The names of what a diagnoser sees at an alarm, in the order of a snapshot table's columns."""


class _Signs(NamedTuple):
    """What a task adds to its node beyond the declared, in percent of the node."""

    by_input: float = 0.0
    by_item_cost: float = 0.0
    spin: float = 0.0
    memory: float = 0.0


class SnapshotTaker:
    """Takes snapshots, and keeps the little history that they need."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._unusual_s = np.zeros(len(repository.tasks))  # for how long each input has been high
        self._cluster_inputs = [1.0]  # the latest last

    def update(self) -> None:
        """Call after each reading."""
        estimates = self._repository.estimates
        cluster_input = max(1e-6, float(estimates.cluster_input[0]))  # it is a divisor
        self._cluster_inputs = [*self._cluster_inputs[-_RECENT:], cluster_input]
        age_s = self._unusual_s + self._repository.monitoring.period_ns / SECOND
        self._unusual_s = age_s * (estimates.input > _UNUSUAL * cluster_input)

    def take(self, node: int) -> tuple[AlarmFeatures, int | None]:
        """The node's snapshot, and its most suspect task if any is unusual."""
        repository = self._repository
        by_task = {task: self._signs(task, node) for task in repository.residents[node]}
        unusual = [task for task, signs in by_task.items() if any(signs)]
        suspect = max(unusual, key=lambda task: max(by_task[task]), default=None)
        largest = _Signs(*map(max, zip(_Signs(), *by_task.values(), strict=True)))
        history = repository.history
        recent = range(-min(_RECENT, len(history)), 0)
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
        return AlarmFeatures._make((np.array(features) + 0.0).tolist()), suspect  # no -0

    def _signs(self, task: int, node: int) -> _Signs:
        """Inputs count relative to the cluster's, so that a global surge accuses no single task."""
        repository, estimates = self._repository, self._repository.estimates
        host = repository.nodes[node]
        declared = 100 * repository.allocation.declared_cpu.item(task) / host.capacity
        size = estimates.input.item(task) / self._cluster_inputs[-1]
        cost = estimates.item_cost.item(task)
        first = repository.hosts[task][0] == node  # spin and leaks live in the first replica
        return _Signs(
            by_input=declared * (size - 1) if size > _UNUSUAL else 0.0,
            by_item_cost=declared * (cost - 1) if cost > _UNUSUAL else 0.0,
            spin=100 * estimates.spin_cpu.item(task) / host.capacity if first else 0.0,
            memory=100 * estimates.leak_mb.item(task) / host.memory_mb if first else 0.0,
        )

    def _of_suspect(self, task: int | None) -> dict[str, float]:
        """Without a suspect, these features have the values of an ordinary task."""
        if task is None:
            return {"suspect_input": 1.0, "suspect_item_cost": 1.0, "suspect_age_s": 0.0}
        estimates = self._repository.estimates
        return {
            "suspect_input": estimates.input[task] / self._cluster_inputs[-1],
            "suspect_item_cost": estimates.item_cost[task],
            "suspect_age_s": min(_LONG_S, self._unusual_s[task]),
        }

    def _of_excess(self, node: int, signs: _Signs) -> dict[str, float]:
        """How far the node is from its declared load, and each sign's part in that."""
        repository, allocation = self._repository, self._repository.allocation
        to_pct = 100 / repository.nodes[node].capacity
        cluster = self._cluster_inputs[-1]
        slowness = float(repository.estimates.slowness[node])
        foreign = 100 * float(repository.estimates.foreign_cpu[node])
        declared = to_pct * sum(map(allocation.declared_cpu.item, allocation.residents[node]))
        departed = to_pct * repository.departed_cpu(node)
        inflated = declared + signs.by_input + signs.by_item_cost
        excess = inflated * cluster * slowness + signs.spin + foreign - declared - departed

        # Factors multiply, so each gets the mean of its effect alone and on top of the others.
        by_slowness = (slowness - 1) * (declared + inflated * cluster) / 2
        by_cluster = (cluster - 1) * (declared + departed + inflated * slowness) / 2
        magnified = (1 + cluster * slowness) / 2
        throttled = slowness > _SLOW and repository.memory[node] < 1  # paging slows it too

        # A part counts in the direction of the excess, and for no more than that.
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
            "part_cluster_up": up(by_cluster) if cluster > _CLUSTER_UP else 0.0,
            "part_cluster_down": down(-by_cluster) if cluster < _CLUSTER_DOWN else 0.0,
            "part_departed": down(departed * magnified),
            "part_none": _NOTABLE_PCT / repository.nodes[node].cores,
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
