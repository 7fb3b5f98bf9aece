"""What the parts that observe the cluster conclude, and leave in the repository for the planner."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np


class Assessment(NamedTuple):
    """The detector's view of each node after a reading."""

    lost: np.ndarray  # it has missed its heartbeats
    cpu_margin: np.ndarray  # the share to keep free beyond the usual
    memory_margin: np.ndarray


class Steering(NamedTuple):
    """The characterization's view of each node after a window."""

    deterministic: np.ndarray
    random: np.ndarray
    idle: np.ndarray  # negligible, and with a low load
    system_is_deterministic: bool

    def cpu_margins(self, forecast: np.ndarray) -> np.ndarray:
        """A deterministic node keeps its own forecast, and a random one gets none.

        The others follow the global index, the mean of all nodes, if the system is deterministic.
        """
        overall = forecast.mean() if self.system_is_deterministic else 0.0
        return np.where(self.deterministic, forecast, np.where(self.random, 0.0, overall))


class Target(NamedTuple):
    """What a fault can strike."""

    kind: str  # "task", "node", "link" or "cluster"
    number: int = 0  # the task's or the node's index, or the lower of a link's two
    other: int = 0  # and the higher


CLUSTER = Target("cluster")


class Beliefs(dict[Target, Mapping[str, float]]):
    """For each suspect and each kind of action, the chance of a fault there that it answers."""

    def chance(self, kind: str, *targets: Target) -> float:
        """That a fault on any of the targets calls for this kind of action."""
        on_none = 1.0
        for target in targets:
            if target in self:
                on_none *= 1 - self[target].get(kind, 0.0)
        return 1 - on_none

    def fixed_shares(self, tasks: int) -> np.ndarray:
        """The share of each task's excess CPU that is expected to ignore its level and replicas.

        What a restart cures lives in the process, and not in the jobs.
        """
        shares = np.zeros(tasks)
        for target in self:
            if target.kind == "task":
                shares[target.number] = self.chance("restart", target)
        return shares
