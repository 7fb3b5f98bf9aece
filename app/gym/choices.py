"""The agent's choices: one number for each action on each task, and which of them are possible."""

from typing import NamedTuple

import numpy as np

from qosdx.rms.repository import Repository
from qosdx.system.actions import Action


class Choice(NamedTuple):
    """What one number of the action space means. Tasks and nodes are indexes, or -1 for none."""

    kind: str
    task: int = -1
    node: int = -1


class Choices:
    """Lists the choices for a scenario. The first is to wait, and is always possible."""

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

        `placement` says for each task and node whether the task has a replica there.
        """
        allocation, is_up = repository.allocation, ~repository.lost
        replicas = allocation.replicas
        is_free = replicas > 0
        is_free[list(repository.busy)] = False
        can_move = is_free & self._is_movable
        # The table of hosts has one more node than the cluster, which stands for none.
        can_restart = is_free & np.append(is_up, False)[allocation.host_table[:, 0]]
        moves = can_move[:, None] & ~placement & is_up
        copies = moves & (replicas < self._limit)[:, None]
        parts = [[True], can_restart, can_move & (replicas > 1), moves.ravel(), copies.ravel()]
        if self._sets_levels:
            levels, is_placed = allocation.levels, replicas > 0
            parts += [is_placed & (levels > 0), is_placed & (levels < self._top_level)]
        return np.concatenate(parts)

    def action(self, number: int, repository: Repository) -> Action:
        """Return the action of a possible choice other than waiting.

        A replica on a lost node is moved or dropped first. Otherwise the first replica is moved,
        and the newest is dropped.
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
