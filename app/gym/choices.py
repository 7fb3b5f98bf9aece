"""The action space of the Gymnasium environment.

Gymnasium's `Discrete` space is a range of numbers. A choice is what one of those numbers means,
such as "migrate task 2 to node 0". The mask says which choices are possible at the moment. It is
worked out from the repository, which holds all that the manager knows of the cluster.
"""

from typing import NamedTuple

import numpy as np

from qosdx.rms.repository import Repository
from qosdx.system.actions import Action


class Choice(NamedTuple):
    """What one number of the action space means.

    Attributes:
        kind: `"wait"`, `"restart"`, `"drop_replica"`, `"migrate"`, `"replicate"`, `"lower_qos"`
            or `"raise_qos"`.
        task: The index of the task, or -1 for waiting.
        node: The index of the node that gets the replica, or -1 if the kind needs no node.
    """

    kind: str
    task: int = -1
    node: int = -1


class Choices:
    """Numbers the choices of a scenario, and turns them into the manager's actions.

    Args:
        repository: The repository of a run. Only its declared tasks, nodes and limits are read.
        sets_levels: Whether the agent may lower and raise QoS levels.

    Attributes:
        all: The choice of each number. The first is to wait, which is always possible.
    """

    def __init__(self, repository: Repository, sets_levels: bool) -> None:
        self._sets_levels = sets_levels
        tasks, nodes = range(len(repository.tasks)), range(len(repository.nodes))
        self.all = [Choice("wait")]
        self.all += [Choice(kind, task) for kind in ("restart", "drop_replica") for task in tasks]
        for kind in "migrate", "replicate":
            self.all += [Choice(kind, task, node) for task in tasks for node in nodes]
        if sets_levels:
            self.all += [
                Choice(kind, task) for kind in ("lower_qos", "raise_qos") for task in tasks
            ]

        usual_limit = repository.actions.max_replicas
        self._limit = np.array([task.max_replicas or usual_limit for task in repository.tasks])
        self._is_movable = np.array([not task.pinned for task in repository.tasks])
        self._top_level = np.array([len(task.levels) - 1 for task in repository.tasks])

    def mask(self, repository: Repository, placement: np.ndarray) -> np.ndarray:
        """Return for each choice whether it is possible, as far as the manager knows.

        Args:
            repository: What the manager knows at this step.
            placement: For each task and node, whether the task has a replica there.
        """
        allocation, is_up = repository.allocation, ~repository.lost
        replicas = allocation.replicas
        # A task is free if it is on a node, and is not being moved or restarted already.
        is_free = replicas > 0
        is_free[list(repository.busy)] = False
        can_move = is_free & self._is_movable
        # The table of hosts uses one index past the last node for "no node", which is never up.
        first_hosts = allocation.host_table[:, 0]
        can_restart = is_free & np.append(is_up, False)[first_hosts]
        can_drop = can_move & (replicas > 1)
        can_migrate = can_move[:, None] & ~placement & is_up
        can_replicate = can_migrate & (replicas < self._limit)[:, None]
        # The parts must be in the order of `self.all`.
        parts = [[True], can_restart, can_drop, can_migrate.ravel(), can_replicate.ravel()]
        if self._sets_levels:
            levels, is_placed = allocation.levels, replicas > 0
            can_lower = is_placed & (levels > 0)
            can_raise = is_placed & (levels < self._top_level)
            parts += [can_lower, can_raise]
        return np.concatenate(parts)

    def action(self, number: int, repository: Repository) -> Action:
        """Return the manager's action for a choice that is possible, and is not to wait.

        If the task has a replica on a lost node, a move or a drop takes that replica. Otherwise a
        move takes the task's first replica, and a drop takes its newest.

        Args:
            number: The choice's index in `all`.
            repository: What the manager knows at this step.
        """
        kind, task, node = self.all[number]
        hosts = repository.hosts[task]
        stranded = [host for host in hosts if repository.lost[host]]
        if kind == "migrate" and stranded:
            return Action("evacuate", task, stranded[0], node)
        if kind == "drop_replica":
            return Action(kind, task, (stranded or hosts)[-1])
        if kind in ("lower_qos", "raise_qos"):
            step = 1 if kind == "raise_qos" else -1
            return Action(kind, task, level=repository.level[task] + step)
        return Action(kind, task, target=node)
