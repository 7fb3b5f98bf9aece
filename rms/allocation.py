"""Where each task runs and at which level, as it will be when the actions in flight have ended."""

from collections.abc import Sequence

import numpy as np

from qosdx.system.spec import ActionCosts, NodeSpec, TaskSpec


class Allocation:
    """The enactor writes this, and everything else reads it."""

    def __init__(
        self, nodes: Sequence[NodeSpec], tasks: Sequence[TaskSpec], actions: ActionCosts
    ) -> None:
        self._tasks = tasks
        self._actions = actions
        self._no_node = len(nodes)
        self.revision = 0  # rises with each change, so that readers know when to compute anew

        # By task:
        self.level = [task.level for task in tasks]
        self.hosts: list[tuple[int, ...]] = [() for _ in tasks]  # the first replica's node first
        self.waiting: list[int] = []  # for admission
        self.busy: set[int] = set()  # being moved or restarted
        self.moved_ns: dict[int, int] = {}  # when it was last moved, if ever
        self.restarted_ns: dict[int, int] = {}  # when its last restart ended, if that worked
        self.held_until_ns: dict[int, int] = {}  # The planner leaves its level alone until then.
        self.task_changed_ns = np.zeros(len(tasks), np.int64)  # when an action began or ended

        # By node:
        self.residents: list[list[int]] = [[] for _ in nodes]
        self.asleep = np.zeros(len(nodes), bool)
        self.departed: list[dict[int, float]] = [{} for _ in nodes]  # tasks, and the CPU they had
        self.changed_ns = np.zeros(len(nodes), np.int64)  # when an action on it began or ended

        # What follows from these, as arrays for quick sums. CPU is that of one replica.
        most = min(len(nodes), actions.most_replicas(task.max_replicas for task in tasks))
        self.host_table = np.full((len(tasks), most), self._no_node)
        self.levels = np.array(self.level, np.int64)
        self.leaving = np.zeros(len(tasks), np.int64)  # So many replicas are being dropped.
        self.down_node = np.full(len(tasks), self._no_node)  # An action holds the replica there,
        self.down_until_ns = np.zeros(len(tasks), np.int64)  # and should end at this time.
        self.replicas = np.zeros(len(tasks), np.int64)
        self.declared_cpu = np.zeros(len(tasks))  # at its level
        # A replica that is being dropped still takes its share of the input, and this counts it.
        self.running_cpu = np.zeros(len(tasks))
        self.top_cpu = np.zeros(len(tasks))
        self.step_cpu = np.full(len(tasks), np.inf)  # up to the next level
        self.declared_mb = np.zeros(len(nodes))
        self.top_mb = np.zeros(len(nodes))
        self.lowered = np.zeros(len(nodes), bool)  # it has a task below its top level
        self.degraded = np.zeros(len(nodes), bool)  # it has a lowered task, or an extra replica

    def place(self, task: int, level: int, hosts: tuple[int, ...], time_ns: int) -> None:
        """From `time_ns` on, the task is at `level` on `hosts`. Those nodes are awake."""
        before = self.hosts[task]
        self.task_changed_ns[task] = time_ns
        for node in (*before, *hosts):
            self.changed_ns[node] = max(self.changed_ns[node], time_ns)
        if (level, hosts) == (self.level[task], before):
            return
        for node in before:
            self.residents[node].remove(task)
        for node in hosts:
            self.residents[node].append(task)
            self.asleep[node] = False
        self.level[task], self.hosts[task] = level, hosts
        self._recount_task(task)
        for node in {*before, *hosts}:
            self._recount_node(node)
        self.revision += 1

    def begin(self, task: int, down_node: int, until_ns: int, leaving: int) -> None:
        """Note a move or a restart, which keeps the task's replica on `down_node` down."""
        self.busy.add(task)
        self.down_node[task], self.down_until_ns[task] = down_node, until_ns
        self.leaving[task] = leaving
        self.revision += 1

    def end(self, task: int) -> None:
        """Note that the task's move or restart is over."""
        self.busy.remove(task)
        self.down_node[task], self.leaving[task] = self._no_node, 0
        self._recount_task(task)
        self.revision += 1

    def _recount_task(self, task: int) -> None:
        levels, level, hosts = self._tasks[task].levels, self.level[task], self.hosts[task]
        unused = self.host_table.shape[1] - len(hosts)
        self.host_table[task] = hosts + (self._no_node,) * unused
        self.replicas[task] = len(hosts)
        share = self._actions.share(len(hosts) or 1)
        higher_cpu = levels[level + 1].cpu if level + 1 < len(levels) else np.inf
        self.declared_cpu[task] = levels[level].cpu * share
        sharing = len(hosts) + self.leaving.item(task)
        self.running_cpu[task] = levels[level].cpu * self._actions.share(sharing or 1)
        self.levels[task] = level
        self.step_cpu[task] = (higher_cpu - levels[level].cpu) * share
        self.top_cpu[task] = levels[-1].cpu * share

    def _recount_node(self, node: int) -> None:
        declared_mb, top_mb, lowered, replicated = 0.0, 0.0, False, False
        for task in self.residents[node]:
            spec, level = self._tasks[task], self.level[task]
            declared_mb += spec.levels[level].memory_mb
            top_mb += spec.levels[-1].memory_mb
            lowered |= level + 1 < len(spec.levels)
            replicated |= len(self.hosts[task]) > len(spec.nodes)
        self.declared_mb[node], self.top_mb[node] = declared_mb, top_mb
        self.lowered[node], self.degraded[node] = lowered, lowered or replicated
