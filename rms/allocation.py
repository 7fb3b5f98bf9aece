"""The allocation: the nodes on which each task runs, and its QoS level.

The allocation shows the cluster as it will be once the actions under way have ended, so that the
planner does not order the same action twice. A task runs as one or more *replicas*, each on a
different node, and those nodes are its *hosts*.
"""

from collections.abc import Sequence

import numpy as np

from qosdx.system.spec import ActionCosts, NodeSpec, TaskSpec


class Allocation:
    """The hosts and the level of each task, with the sums that follow from them.

    The enactor writes the allocation, and all other parts only read it. CPU is counted in cores of
    speed 1, and is the declared amount for one replica.
    """

    def __init__(
        self, nodes: Sequence[NodeSpec], tasks: Sequence[TaskSpec], actions: ActionCosts
    ) -> None:
        self._tasks = tasks
        self._actions = actions
        self._no_node = len(nodes)  # In an array of nodes, this index stands for no node.
        # This rises with each change, so that readers know when a cache is stale.
        self.revision = 0

        # The following attributes describe the tasks.
        self.level = [task.level for task in tasks]
        # The node of a task's first replica comes first.
        self.hosts: list[tuple[int, ...]] = [() for _ in tasks]
        self.waiting: list[int] = []  # These tasks wait for admission.
        self.busy: set[int] = set()  # These tasks are being moved or restarted.
        self.moved_ns: dict[int, int] = {}  # An action last changed the task's hosts at this time.
        self.restarted_ns: dict[int, int] = {}  # The task's last successful restart ended then.
        # The planner leaves the task's level alone until then.
        self.held_until_ns: dict[int, int] = {}
        # An action on the task last began or ended at this time.
        self.task_changed_ns = np.zeros(len(tasks), np.int64)

        # The following attributes describe the nodes.
        self.residents: list[list[int]] = [[] for _ in nodes]
        self.asleep = np.zeros(len(nodes), bool)
        # This maps each task that has left the node to the CPU that it had there.
        self.departed: list[dict[int, float]] = [{} for _ in nodes]
        # An action on the node last began or ended at this time.
        self.changed_ns = np.zeros(len(nodes), np.int64)

        # The following arrays are derived from the attributes above, for compiled code to read.
        most = min(len(nodes), actions.most_replicas(task.max_replicas for task in tasks))
        # Each row holds a task's hosts, padded with `_no_node`.
        self.host_table = np.full((len(tasks), most), self._no_node)
        self.levels = np.array(self.level, np.int64)
        # This many of the task's replicas are being dropped.
        self.leaving = np.zeros(len(tasks), np.int64)
        # An action keeps the task's replica on this node down.
        self.down_node = np.full(len(tasks), self._no_node)
        # That action is expected to end at this time.
        self.down_until_ns = np.zeros(len(tasks), np.int64)
        self.replicas = np.zeros(len(tasks), np.int64)
        self.declared_cpu = np.zeros(len(tasks))  # This is the CPU at the task's present level.
        # This is like `declared_cpu`, but a replica that is being dropped still takes its share of
        # the input.
        self.running_cpu = np.zeros(len(tasks))
        self.top_cpu = np.zeros(len(tasks))  # This is the CPU at the task's top level.
        # The next level adds this much CPU. It is infinite at the top level.
        self.step_cpu = np.full(len(tasks), np.inf)
        self.declared_mb = np.zeros(len(nodes))  # The node's tasks declare this much memory.
        self.top_mb = np.zeros(len(nodes))  # They would declare this much at their top levels.
        self.lowered = np.zeros(len(nodes), bool)  # The node has a task below its top level.
        # The node has a lowered task, or a task with more replicas than it declared.
        self.degraded = np.zeros(len(nodes), bool)

    def place(self, task: int, level: int, hosts: tuple[int, ...], time_ns: int) -> None:
        """Record that the task is at `level` on `hosts` from `time_ns` on, and wake those nodes."""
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
        """Record the start of an action that keeps one of the task's replicas down.

        Args:
            task: The task, which is busy until `end` is called.
            down_node: The node of the replica that is down.
            until_ns: The time at which the action is expected to end.
            leaving: The number of replicas that the action drops, 0 or 1.
        """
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
        """Update the task's entries in the derived arrays."""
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
        """Update the node's entries in the derived arrays."""
        declared_mb, top_mb, lowered, replicated = 0.0, 0.0, False, False
        for task in self.residents[node]:
            spec, level = self._tasks[task], self.level[task]
            declared_mb += spec.levels[level].memory_mb
            top_mb += spec.levels[-1].memory_mb
            lowered |= level + 1 < len(spec.levels)
            replicated |= len(self.hosts[task]) > len(spec.nodes)
        self.declared_mb[node], self.top_mb[node] = declared_mb, top_mb
        self.lowered[node], self.degraded[node] = lowered, lowered or replicated
