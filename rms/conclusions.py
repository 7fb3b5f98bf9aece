"""The conclusions that the observing parts leave in the repository for the planner.

The alarm raiser writes an `Assessment` after each reading, and the characterizer writes a
`Steering` after each window. A *margin* is a share of a node that is to be kept free.
"""

from typing import NamedTuple

import numpy as np


class Assessment(NamedTuple):
    """The state of each node after a reading, as arrays by node."""

    lost: np.ndarray  # The node has missed so many heartbeats that it counts as crashed.
    cpu_margin: np.ndarray  # The detector asks to keep this share of the node's CPU free.
    memory_margin: np.ndarray  # The detector asks to keep this share of the node's memory free.


class Steering(NamedTuple):
    """The class of each node's CPU load in the last characterized window, as arrays by node."""

    deterministic: np.ndarray  # The node's load has trends or cycles.
    random: np.ndarray  # The node's load varies without a pattern.
    idle: np.ndarray  # The node's load is low, and hardly varies.
    system_is_deterministic: bool  # The load of the cluster as a whole has trends or cycles.

    def cpu_margins(self, forecast: np.ndarray) -> np.ndarray:
        """Return each node's CPU margin, given the margins that the detector has forecast.

        A deterministic node keeps its own forecast, and a random one gets no margin. Any other node
        gets the mean forecast of all nodes if the system is deterministic, and otherwise no margin.
        """
        overall = forecast.mean() if self.system_is_deterministic else 0.0
        return np.where(self.deterministic, forecast, np.where(self.random, 0.0, overall))
