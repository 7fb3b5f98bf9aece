"""QARMA's system repository: static facts, the current state, and a bounded history.

Everything here was declared, reported by a monitor, or done by the enactor.
"""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from qosdx.rms.estimates import Estimates
from qosdx.sim.monitors import Monitoring, Readings
from qosdx.sim.spec import Actions, NodeSpec, TaskSpec

HISTORY = 300  # readings


class Sample(NamedTuple):
    """All nodes at one reading."""

    measured_cpu: np.ndarray
    cpu: np.ndarray  # estimated demand
    cpu_change: np.ndarray  # since the last reading, the manager's own actions aside
    memory_change: np.ndarray


class Repository:
    def __init__(
        self,
        nodes: Sequence[NodeSpec],
        tasks: Sequence[TaskSpec],
        actions: Actions,
        monitoring: Monitoring,
    ) -> None:
        self.nodes, self.tasks, self.actions, self.monitoring = nodes, tasks, actions, monitoring
        self.speeds = np.array([node.speed for node in nodes])
        self.capacity_mb = np.array([node.memory_mb for node in nodes])
        self.now_ns = 0

        # The allocation, as it will be when the actions in flight have ended:
        self.level = [task.level for task in tasks]
        self.hosts: list[tuple[int, ...]] = [() for _ in tasks]
        self.residents: list[list[int]] = [[] for _ in nodes]
        self.asleep = np.zeros(len(nodes), bool)
        self.waiting: list[int] = []
        self.departed: list[dict[int, float]] = [{} for _ in nodes]  # tasks, and their CPU
        self.busy: set[int] = set()  # tasks that are being moved or restarted
        self.acted_ns: dict[tuple[int, str], int] = {}  # by task and kind of action
        self.changed_ns = np.zeros(len(nodes), np.int64)

        # What the monitors say:
        self.estimates = Estimates(len(tasks), self.speeds, monitoring)
        self.readings: Readings | None = None
        self.silence = np.zeros(len(nodes), int)  # readings missed in a row
        self.history: deque[Sample] = deque(maxlen=HISTORY)

        # What the detector and the characterization conclude:
        self.lost = np.zeros(len(nodes), bool)
        self.cpu_margin = np.zeros(len(nodes))  # to keep free beyond the usual
        self.memory_margin = np.zeros(len(nodes))
        self.may_consolidate = np.ones(len(nodes), bool)

        # Column 0 of the tables by replica is each task's first; len(nodes) stands for none.
        self._hosts = np.full((len(tasks), actions.max_replicas), len(nodes))
        self.declared_cpu = np.zeros(len(tasks))  # of one replica, at its level
        self._declared_mb = np.zeros(len(tasks))
        self._top_cpu = np.zeros(len(tasks))
        self._top_mb = np.array([task.levels[-1].memory_mb for task in tasks])
        self._reduced = np.zeros(len(tasks))
        self._loads: tuple[np.ndarray, np.ndarray] | None = None

    def allocate(self, task: int, level: int, hosts: tuple[int, ...]) -> None:
        for node in self.hosts[task]:
            self.residents[node].remove(task)
            self.changed_ns[node] = self.now_ns
        for node in hosts:
            self.residents[node].append(task)
            self.changed_ns[node] = self.now_ns
            self.asleep[node] = False
        self.level[task], self.hosts[task] = level, hosts
        levels = self.tasks[task].levels
        self._hosts[task] = len(self.nodes)
        self._hosts[task, : len(hosts)] = hosts
        share = self.actions.share(len(hosts) or 1)
        self.declared_cpu[task] = levels[level].cpu * share
        self._top_cpu[task] = levels[-1].cpu * share
        self._declared_mb[task] = levels[level].memory_mb
        self._reduced[task] = level < len(levels) - 1 or len(hosts) > len(self.tasks[task].nodes)
        self._loads = None

    def record(self, readings: Readings) -> None:
        cpu, memory = self.cpu, self.memory
        self.readings = readings
        self.silence = np.where(readings.heard, 0, self.silence + 1)
        self.estimates.update(readings)
        self._loads = None
        self.history.append(
            Sample(readings.node_cpu, self.cpu, self.cpu - cpu, self.memory - memory)
        )

    def note_restart(self, task: int) -> None:
        self.estimates.forget(task)
        self._loads = None

    @property
    def cpu(self) -> np.ndarray:
        """Each node's CPU demand as a share of its capacity. It can exceed 1."""
        return self._load()[0]

    @property
    def memory(self) -> np.ndarray:
        return self._load()[1]

    @property
    def makeshift(self) -> np.ndarray:
        """The nodes with a task below its top level, or with more replicas than it came with."""
        return self._by_node(self._reduced) > 0

    @property
    def pressure(self) -> np.ndarray:
        """The larger of each node's CPU and memory load, were all its tasks at their top levels."""
        cpu, memory = self._loads_at(self._top_cpu, self._top_mb)
        return np.maximum(cpu + self.cpu_margin, memory)

    def _load(self) -> tuple[np.ndarray, np.ndarray]:
        if self._loads is None:
            self._loads = self._loads_at(self.declared_cpu, self._declared_mb)
        return self._loads

    def _loads_at(self, cpu: np.ndarray, memory_mb: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        seen, first, size = self.estimates, self._hosts[:, 0], len(self.nodes) + 1
        work = self._by_node(cpu * seen.work) * seen.slowness.value
        spin = np.bincount(first, seen.spin_cpu, size)[:-1]
        memory = self._by_node(memory_mb) + np.bincount(first, seen.leak_mb, size)[:-1]
        return (work + spin) / self.speeds + seen.foreign_cpu, memory / self.capacity_mb

    def _by_node(self, amounts: np.ndarray) -> np.ndarray:
        each = amounts.repeat(self._hosts.shape[1])
        return np.bincount(self._hosts.ravel(), each, len(self.nodes) + 1)[:-1]
