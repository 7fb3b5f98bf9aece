"""What the parts that observe the cluster conclude, and leave in the repository for the planner."""

from typing import NamedTuple

import numpy as np


class Assessment(NamedTuple):
    """The detector's view of each node after a reading."""

    lost: np.ndarray  # The node has missed its heartbeats.
    cpu_margin: np.ndarray  # This share of it is to stay free, beyond the usual.
    memory_margin: np.ndarray


class Steering(NamedTuple):
    """The characterization's view of each node after a window."""

    deterministic: np.ndarray
    random: np.ndarray
    idle: np.ndarray  # The node's load is low, and hardly varies.
    system_is_deterministic: bool

    def cpu_margins(self, forecast: np.ndarray) -> np.ndarray:
        """A deterministic node keeps its own forecast, and a random one gets none.

        The others follow the global index, the mean of all nodes, if the system is deterministic.
        """
        overall = forecast.mean() if self.system_is_deterministic else 0.0
        return np.where(self.deterministic, forecast, np.where(self.random, 0.0, overall))
