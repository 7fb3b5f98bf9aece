"""Characterizes the repository's history as the run goes, and says what follows for management."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from qosdx.characterization import Stream, Window
from qosdx.rms.repository import HISTORY, Repository
from qosdx.rms.settings import Management

_LEAST_SAMPLES = 12


@dataclass(frozen=True)
class Steering:
    """The last window's classes, by node."""

    deterministic: np.ndarray
    random: np.ndarray
    idle: np.ndarray  # negligible, and with a low load
    system_is_deterministic: bool

    @classmethod
    def of(cls, window: Window, underload: float) -> "Steering":
        found = window.characterization
        classes, mean_pct = found.servers["class"].to_numpy(), found.servers["mean"].to_numpy()
        return cls(
            deterministic=classes == "deterministic",
            random=classes == "random",
            idle=(classes == "negligible") & (mean_pct < 100 * underload),
            system_is_deterministic=found.verdict == "deterministic",
        )

    def cpu_margins(self, forecast: np.ndarray) -> np.ndarray:
        """A deterministic node keeps its own forecast, and a random one gets none.

        The others follow the global index, the mean of all nodes, if the system is deterministic.
        """
        overall = forecast.mean() if self.system_is_deterministic else 0.0
        return np.where(self.deterministic, forecast, np.where(self.random, 0.0, overall))


class Characterizer:
    def __init__(self, repository: Repository, settings: Management) -> None:
        self._repository = repository
        period_ns = repository.monitoring.period_ns
        self._readings = min(HISTORY, max(1, round(settings.sample_ns / period_ns)))
        samples = max(_LEAST_SAMPLES, round(settings.window_ns / (self._readings * period_ns)))
        self.window_ns = samples * self._readings * period_ns
        self._stream = Stream([node.name for node in repository.nodes], samples)
        self._seen = 0
        self.windows: list[Window] = []

    def update(self) -> Window | None:
        """Call after each reading. Returns the window that it completes, if any."""
        self._seen += 1
        if self._seen % self._readings:
            return None
        recent = islice(reversed(self._repository.history), self._readings)
        cpu = np.array([sample.measured_cpu for sample in recent])
        heard = (cpu == cpu).sum(axis=0)
        mean = np.where(heard, np.nansum(cpu, axis=0) / np.maximum(heard, 1), np.nan)
        window = self._stream.push((100 * mean).tolist())
        if window is not None:
            self.windows.append(window)
        return window
