"""Characterizes the nodes' CPU loads while the run goes on.

Readings are averaged into *samples*, and each full *window* of samples is analysed by
`qosdx.characterization`. That classes each node's load as deterministic, random or negligible. With
`manager.steer`, the classes then steer the detector's margins and the choice of nodes to empty.
"""

import math

import numpy as np

from qosdx.characterization import Stream, Window
from qosdx.core.compiling import Compiled
from qosdx.rms.conclusions import Steering
from qosdx.rms.repository import HISTORY, Repository
from qosdx.rms.settings import Management

# A window has at least this many samples, since an autocorrelation of fewer says nothing.
_LEAST_SAMPLES = 12


class Characterizer:
    """The part that analyses each window of samples, and writes the repository's `steering`.

    Attributes:
        window_ns: The length of a window, which is a whole number of samples.
    """

    def __init__(self, repository: Repository, settings: Management) -> None:
        self._repository = repository
        self._settings = settings
        period_ns = repository.monitoring.period_ns
        self._readings_a_sample = min(HISTORY, max(1, round(settings.sample_ns / period_ns)))
        sample_ns = self._readings_a_sample * period_ns
        samples = max(_LEAST_SAMPLES, round(settings.window_ns / sample_ns))
        self.window_ns = samples * sample_ns
        self._stream = Stream([node.name for node in repository.nodes], samples)
        self._recent: list[np.ndarray] = []  # These readings will make up the next sample.

    def update(self, node_cpu: np.ndarray) -> Window | None:
        """Take in one reading of each node's CPU, as a share of the node.

        Returns:
            The analysed window if this reading completes one, and otherwise None.
        """
        self._recent.append(node_cpu)
        if len(self._recent) < self._readings_a_sample:
            return None
        mean_cpu = np.empty(len(node_cpu))
        _find_means(np.array(self._recent), mean_cpu)
        self._recent.clear()
        window = self._stream.push(100 * mean_cpu)
        if window is not None and self._settings.steer:
            self._repository.steering = self._steering(window)
        return window

    def _steering(self, window: Window) -> Steering:
        """Return the window's classes of nodes in the form that the manager uses."""
        found = window.characterization
        classes = found.servers["class"].to_numpy()
        underloaded = found.servers["mean"].to_numpy() < 100 * self._settings.underload
        return Steering(
            deterministic=classes == "deterministic",
            random=classes == "random",
            idle=(classes == "negligible") & underloaded,
            system_is_deterministic=found.verdict == "deterministic",
        )


@Compiled
def _find_means(readings: np.ndarray, means: np.ndarray) -> None:
    """Fill in the mean of each column without its NaNs; or NaN, if the node was never heard."""
    for node in range(len(means)):
        total, heard = 0.0, 0
        for at in range(len(readings)):
            if not math.isnan(readings[at, node]):
                total, heard = total + readings[at, node], heard + 1
        means[node] = total / heard if heard else math.nan
