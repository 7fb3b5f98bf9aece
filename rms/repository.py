"""QARMA's system repository: static facts, the current state, and a bounded history.

Everything here was declared, reported by a monitor, or done by the enactor.
"""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from qosdx.rms.estimates import Estimates
from qosdx.sim.monitors import Monitoring, Readings
from qosdx.sim.spec import Actions, NodeSpec, TaskSpec, paging_slowness

HISTORY = 300  # readings


class Sample(NamedTuple):
    """All nodes at one reading."""

    measured_cpu: np.ndarray
    cpu: np.ndarray  # estimated demand
    change: np.ndarray  # of CPU and memory since the last reading, the manager's actions aside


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

        # For sums by node. Column 0 holds each task's first replica; len(nodes) stands for none.
        self._hosts = np.full((len(tasks), actions.max_replicas), len(nodes))
        self._host_list = self._hosts.reshape(-1)
        self.declared_cpu = np.zeros(len(tasks))  # of one replica, at its level
        self._top_cpu = np.zeros(len(tasks))
        self._step_cpu = np.full(len(tasks), np.inf)  # up to the next level
        self._declared_mb = np.zeros(len(nodes))
        self._top_mb = np.zeros(len(nodes))
        self.makeshift = np.zeros(len(nodes), bool)  # with a lowered task, or an extra replica
        self._loads: np.ndarray | None = None
        self._pressure: np.ndarray | None = None

    def allocate(self, task: int, level: int, hosts: tuple[int, ...]) -> None:
        before = self.hosts[task]
        if (level, hosts) == (self.level[task], before):
            for node in hosts:
                self.changed_ns[node] = self.now_ns
            return
        for node in before:
            self.residents[node].remove(task)
        for node in hosts:
            self.residents[node].append(task)
            self.asleep[node] = False
        self.level[task], self.hosts[task] = level, hosts
        self._hosts[task] = hosts + (len(self.nodes),) * (self._hosts.shape[1] - len(hosts))
        levels, share = self.tasks[task].levels, self.actions.share(len(hosts) or 1)
        higher = levels[level + 1].cpu if level + 1 < len(levels) else np.inf
        self.declared_cpu[task] = levels[level].cpu * share
        self._step_cpu[task] = (higher - levels[level].cpu) * share
        self._top_cpu[task] = levels[-1].cpu * share
        for node in {*before, *hosts}:
            self._recount(node)
        self._loads = self._pressure = None

    def _recount(self, node: int) -> None:
        declared_mb, top_mb, makeshift = 0.0, 0.0, False
        for task in self.residents[node]:
            spec, level = self.tasks[task], self.level[task]
            declared_mb += spec.levels[level].memory_mb
            top_mb += spec.levels[-1].memory_mb
            makeshift |= level + 1 < len(spec.levels) or len(self.hosts[task]) > len(spec.nodes)
        self._declared_mb[node], self._top_mb[node] = declared_mb, top_mb
        self.makeshift[node], self.changed_ns[node] = makeshift, self.now_ns

    def record(self, readings: Readings) -> None:
        before = self._load()
        self.readings = readings
        self.silence = (self.silence + 1) * ~readings.heard
        if readings.tasks is not None:
            self.estimates.update(readings.node_cpu, readings.tasks)
            self._loads = self._pressure = None
        after = self._load()
        self.history.append(Sample(readings.node_cpu, after[0], after - before))

    def queue(self) -> list[int]:
        """The waiting tasks, those that earn most first."""
        tasks = self.tasks
        return sorted(self.waiting, key=lambda t: -tasks[t].weight * tasks[t].levels[0].utility)

    def note_restart(self, task: int) -> None:
        self.estimates.forget(task)
        self._loads = self._pressure = None

    @property
    def cpu(self) -> np.ndarray:
        """Each node's CPU demand as a share of its capacity. It can exceed 1."""
        return self._load()[0]

    @property
    def memory(self) -> np.ndarray:
        return self._load()[1]

    def slowness(self, node: int) -> float:
        """The node's estimated slowness. Paging is left out: the memory limit answers for it."""
        slowness = self.estimates.slowness.item(node)
        if slowness <= 1:
            return slowness
        return max(1.0, slowness / paging_slowness(self.memory.item(node)))

    def is_hopeless(self, task: int, node: int, replicas: int) -> bool:
        """Whether the task would miss its deadlines at every level, even alone on the node."""
        work = self.estimates.work.item(task) * self.actions.share(replicas)
        scale = work * self.slowness(node) / self.nodes[node].speed
        return all(
            level.wcet_ns * scale > level.deadline_ns or level.cpu * scale > 1
            for level in self.tasks[task].levels
        )

    def can_raise(self, free_cpu: np.ndarray) -> np.ndarray:
        """The first nodes of the tasks whose nodes all have room for a higher level."""
        free = np.append(free_cpu * self.speeds / self.estimates.slowness, np.inf)
        fits = self._step_cpu * (self.estimates.work + 1e-9) < free[self._hosts].min(axis=1)
        return np.bincount(self._hosts[:, 0], fits, len(free))[:-1] > 0

    @property
    def pressure(self) -> np.ndarray:
        """The larger of each node's CPU and memory load, were all its tasks at their top levels."""
        if self._pressure is None:
            self._pressure = self._loads_at(self._top_cpu, self._top_mb).max(axis=0)
        return self._pressure

    def _load(self) -> np.ndarray:
        if self._loads is None:
            self._loads = self._loads_at(self.declared_cpu, self._declared_mb)
        return self._loads

    def _loads_at(self, task_cpu: np.ndarray, node_mb: np.ndarray) -> np.ndarray:
        """Two rows: CPU and memory."""
        seen, first, size = self.estimates, self._hosts[:, 0], len(self.nodes) + 1
        each = (task_cpu * seen.work).repeat(self._hosts.shape[1])
        work = np.bincount(self._host_list, each, size)[:-1] * seen.slowness
        spin = np.bincount(first, seen.spin_cpu, size)[:-1]
        memory_mb = node_mb + np.bincount(first, seen.leak_mb, size)[:-1]
        cpu = (work + spin) / self.speeds + seen.foreign_cpu
        return np.array([cpu, memory_mb / self.capacity_mb])
