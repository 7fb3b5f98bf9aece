"""The allocation as it would be after the actions that a search has chosen so far."""

from qosdx.rms.plan.claims import NOBODY, PlannedReplica
from qosdx.rms.repository import Repository
from qosdx.system.actions import Action


class Draft:
    """It keeps only where it differs from the repository's allocation."""

    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self.actions: list[Action] = []  # applied so far
        self._allocation = repository.allocation
        self._hosts: dict[int, tuple[int, ...]] = {}
        self._levels: dict[int, int] = {}
        self._residents: dict[int, list[int]] = {}
        self._restarted: set[int] = set()

    def hosts(self, task: int) -> tuple[int, ...]:
        """The nodes of the task's replicas."""
        return self._hosts.get(task, self._allocation.hosts[task])

    def level(self, task: int) -> int:
        """The task's QoS level."""
        return self._levels.get(task, self._allocation.level[task])

    def residents(self, node: int) -> list[int]:
        """The tasks that have a replica on the node."""
        return self._residents.get(node, self._allocation.residents[node])

    def is_free(self, task: int) -> bool:
        """Whether no move or restart of the task is under way or planned."""
        return task not in self._allocation.busy and task not in self._hosts

    def can_move(self, task: int) -> bool:
        """Whether it is free, and not pinned."""
        return self.is_free(task) and not self.repository.tasks[task].pinned

    def touched(self, action: Action) -> tuple[int, ...]:
        """The nodes whose load the action changes."""
        if action.source >= 0 and action.target >= 0:
            return action.source, action.target
        hosts = self.hosts(action.task)
        return hosts if action.target < 0 else (*hosts, action.target)

    def replica(self, task: int, node: int) -> PlannedReplica:
        """The one that the task has on the node."""
        hosts, restarted = self.hosts(task), task in self._restarted
        return PlannedReplica(task, len(hosts), hosts[0] == node, restarted, restarted)

    def replica_after(self, action: Action, node: int) -> PlannedReplica:
        """The one that the action's task would have on the node."""
        hosts = action.applied_to(self.hosts(action.task))
        if node not in hosts:
            return NOBODY
        restarted = action.traits.restarts or action.task in self._restarted
        return PlannedReplica(action.task, len(hosts), hosts[0] == node, restarted, restarted)

    def apply(self, action: Action) -> None:
        """Take the action as done, in this draft only."""
        self.actions.append(action)
        task = action.task
        if action.traits.sets_level:
            self._levels[task] = action.level
        elif action.traits.acts_on_task:
            hosts = action.applied_to(self.hosts(task))
            for node in self.touched(action):
                others = [other for other in self.residents(node) if other != task]
                self._residents[node] = [*others, task] if node in hosts else others
            self._hosts[task] = hosts
            if action.traits.restarts:
                self._restarted.add(task)
