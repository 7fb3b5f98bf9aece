"""The snapshot that a diagnoser sees at an alarm. It holds only what monitors showed.

Most features answer one question: of the node's departure from its declared load, how much does
each thing that a monitor can see account for? None depends on the size of the cluster.
"""

from typing import NamedTuple

import numpy as np

from qosdx.core.units import SECOND
from qosdx.rms.repository import Repository

_UNUSUAL = 1.7  # a task's input or cost per item is unusual at this multiple of the norm
_LONG_S = 20.0  # ages are capped here, since they only tell a blip from a lasting change
_RECENT = 5  # readings
_NOTABLE_PCT = 5.0


class Snapshot(NamedTuple):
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
        words = [
            f"{suspect} gets {self.suspect_input:.1f} times its usual input",
            f"each item costs {suspect} {self.suspect_item_cost:.1f} times the usual",
            f"{suspect} burns {self.suspect_spin_cpu_pct:.0f}% CPU outside its jobs",
            f"{suspect} holds {self.suspect_extra_memory_pct:.0f}% more memory than declared",
            f"{self.node_foreign_cpu_pct:.0f}% CPU goes to none of its tasks",
            f"all its tasks take {self.node_slowness:.1f} times as long",
            *[f"inputs are at {self.cluster_input:.0%} everywhere"] * 2,
            f"tasks that used {self.node_departed_cpu_pct:.0f}% CPU have left",
            "",
        ]
        parts = self[-len(words) :]
        return words[parts.index(1.0)] if 1.0 in parts else ""


FEATURES = Snapshot._fields


class Camera:
    """Takes snapshots, and keeps the little history that they need."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._unusual_s = np.zeros(len(repository.tasks))
        self._cluster_inputs = [1.0]

    def update(self) -> None:
        """Call after each reading."""
        seen = self._repository.estimates
        cluster_input = max(1e-6, float(seen.cluster_input[0]))
        self._cluster_inputs = [*self._cluster_inputs[-_RECENT:], cluster_input]
        age_s = self._unusual_s + self._repository.monitoring.period_ns / SECOND
        self._unusual_s = np.where(seen.input > _UNUSUAL * cluster_input, age_s, 0.0)

    def take(self, node: int) -> tuple[Snapshot, int | None]:
        """The node's snapshot, and its most suspect task if any is unusual."""
        repository, seen = self._repository, self._repository.estimates
        to_pct = 100 / repository.nodes[node].speed
        cluster = self._cluster_inputs[-1]
        slowness = float(seen.slowness[node])
        signs = {task: self._signs(task, node) for task in repository.residents[node]}
        suspect = max(signs, key=lambda task: max(signs[task]), default=None)
        if suspect is not None and not any(signs[suspect]):
            suspect = None
        from_input, from_cost, spin, memory = map(max, zip(*signs.values(), [0.0] * 4, strict=True))

        declared = to_pct * sum(repository.declared_cpu[task] for task in signs)
        departed = to_pct * sum(
            cpu for task, cpu in repository.departed[node].items() if self._is_expected(task)
        )
        foreign = 100 * float(seen.foreign_cpu[node])
        # Factors multiply, so each gets the mean of its effect alone and on top of the others.
        inflated = declared + from_input + from_cost
        from_slowness = (slowness - 1) * (declared + inflated * cluster) / 2
        from_cluster = (cluster - 1) * (declared + departed + inflated * slowness) / 2
        around = (1 + cluster * slowness) / 2
        excess = inflated * cluster * slowness + spin + foreign - declared - departed

        def up(part: float) -> float:
            return max(0.0, min(part, excess))

        def down(part: float) -> float:
            return max(0.0, min(part, -excess))

        parts = [
            up(from_input * around),
            up(from_cost * around),
            up(spin),
            memory,
            up(foreign),
            up(from_slowness if slowness > 1.2 and repository.memory[node] < 1 else 0.0),
            up(from_cluster if cluster > 1.08 else 0.0),
            down(-from_cluster if cluster < 0.92 else 0.0),
            down(departed * around),
            _NOTABLE_PCT,
        ]
        lost = bool(repository.lost[node])
        largest = max(parts)
        history = repository.history
        recent = range(-min(_RECENT, len(history)), 0)
        features = (
            lost,
            100 * repository.cpu[node],
            100 * repository.memory[node],
            100 * sum(history[back].change.item(0, node) for back in recent),
            excess,
            slowness,
            foreign,
            departed,
            1.0 if suspect is None else seen.input[suspect] / cluster,
            1.0 if suspect is None else seen.item_cost[suspect],
            spin,
            memory,
            0.0 if suspect is None else min(_LONG_S, self._unusual_s[suspect]),
            cluster,
            cluster - self._cluster_inputs[0],
            *(0.0 if lost else part / largest for part in parts),
        )
        return Snapshot._make([float(value) + 0.0 for value in features]), suspect  # no -0

    def _is_expected(self, task: int) -> bool:
        """Whether the task should still be there. Leaving at the declared time is no symptom."""
        leave_ns = self._repository.tasks[task].leave_ns
        return leave_ns is None or self._repository.now_ns <= leave_ns

    def _signs(self, task: int, node: int) -> tuple[float, float, float, float]:
        """What the task adds to the node, in percent, by input, cost per item, spin and memory."""
        repository, seen = self._repository, self._repository.estimates
        spec = repository.nodes[node]
        declared = 100 * repository.declared_cpu[task] / spec.speed
        size = seen.input[task] / self._cluster_inputs[-1]
        cost = seen.item_cost[task]
        first = repository.hosts[task][0] == node
        return (
            declared * (size - 1) if size > _UNUSUAL else 0.0,
            declared * (cost - 1) if cost > _UNUSUAL else 0.0,
            100 * seen.spin_cpu[task] / spec.speed if first else 0.0,
            100 * seen.leak_mb[task] / spec.memory_mb if first else 0.0,
        )
