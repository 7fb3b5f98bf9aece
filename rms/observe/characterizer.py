"""Characterizes the repository's history as the run goes, and says what follows for management."""

from itertools import islice

import numpy as np

from qosdx.characterization import Stream, Window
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
        self._readings = 0

    def update(self) -> Window | None:
        """Call after each reading. Returns the window that it completes, if any."""
        self._readings += 1
        if self._readings % self._readings_a_sample:
            return None
        window = self._stream.push(100 * self._mean_cpu())
        if window is not None and self._settings.steer:
            self._repository.steering = self._steering(window)
        return window

    def _mean_cpu(self) -> np.ndarray:
        """Of each node over the last sample; NaN if it was never heard."""
        recent = islice(reversed(self._repository.history), self._readings_a_sample)
        cpu = np.array([sample.measured_cpu for sample in recent])
        heard = cpu == cpu  # which NaN is not
        with np.errstate(invalid="ignore"):
            return cpu.sum(axis=0, where=heard) / heard.sum(axis=0)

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
