"""Characterizes the nodes' CPU as the run goes, and says what follows for management."""

import math

import numpy as np

from qosdx.characterization import Stream, Window
from qosdx.core.compiling import Compiled
from qosdx.rms.conclusions import Steering
from qosdx.rms.repository import HISTORY, Repository
from qosdx.rms.settings import Management

_LEAST_SAMPLES = 12  # in a window; an autocorrelation of fewer says nothing


class Characterizer:
    """Averages readings into samples, and analyses each full window of those."""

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
        """Take in a reading of each node's CPU, and return the window that it completes, if any."""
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
