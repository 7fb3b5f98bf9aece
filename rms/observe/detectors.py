"""Detectors of overload. Each says how much of a node must stay free beyond the usual.

A node is overloaded when its load plus that margin passes the threshold. The planner keeps the
same margin free, so that a plan ends the alarm that called for it.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import islice
from typing import TYPE_CHECKING, Protocol

import numpy as np

from qosdx.rms.repository import Repository

if TYPE_CHECKING:
    from qosdx.rms.settings import Management

_LEAST_HISTORY, _WINDOW = 12, 30  # readings, as in CloudSim
_LARGEST_STEP = 0.04  # a larger change between two readings is a jump, not a trend


class Detector(Protocol):
    def margins(self, repository: Repository, settings: Management, /) -> np.ndarray:
        """Two rows, CPU and memory, with each node's margin. Called once after each reading."""


class Threshold:
    """Fixed thresholds."""

    def margins(self, repository: Repository, settings: Management) -> np.ndarray:
        return np.zeros((2, len(repository.nodes)))


class Adaptive:
    """Beloglazov and Buyya's threshold, 1 - safety x spread of the recent CPU readings."""

    def __init__(self, spread: Callable[[np.ndarray], np.ndarray], safety: float) -> None:
        self._spread, self._safety = spread, safety
        self._seen = 0

    def margins(self, repository: Repository, settings: Management) -> np.ndarray:
        margins = np.zeros((2, len(repository.nodes)))
        self._seen += 1
        if self._seen >= _LEAST_HISTORY:
            recent = islice(reversed(repository.history), min(self._seen, _WINDOW))
            cpu = np.array([np.where(np.isnan(m), guess, m) for m, guess, *_ in recent])
            threshold = 1 - self._safety * self._spread(cpu)
            margins[0] = np.maximum(0, settings.overload - threshold)
        return margins


def _mad(values: np.ndarray) -> np.ndarray:
    return np.median(abs(values - np.median(values, axis=0)), axis=0)


def _iqr(values: np.ndarray) -> np.ndarray:
    """CloudSim's quartiles: the values of rank q (n + 1), with halves rounded up as in Java."""
    ordered = np.sort(values, axis=0)
    low, high = (math.floor(q * (len(values) + 1) + 0.5) for q in (0.25, 0.75))
    return ordered[high - 1] - ordered[low - 1]


class Forecast:
    """The margin is the growth expected within `settings.forecast_ns`."""

    def __init__(self) -> None:
        self._path: np.ndarray | float = 0.0  # load over time, without jumps and actions

    def margins(self, repository: Repository, settings: Management) -> np.ndarray:
        change = repository.history[-1].change
        path = self._path = self._path + change.clip(-_LARGEST_STEP, _LARGEST_STEP)
        steps = settings.forecast_ns / repository.monitoring.period_ns
        return np.maximum(0, self._slope(path) * steps)

    def _slope(self, path: np.ndarray) -> np.ndarray:
        raise NotImplementedError


class Trend(Forecast):
    """The slope of a least-squares line through the last 20 readings."""

    def __init__(self) -> None:
        super().__init__()
        self._recent: list[np.ndarray] = []
        times = np.arange(20) - 9.5
        self._weights = times / (times @ times)

    def _slope(self, path: np.ndarray) -> np.ndarray:
        self._recent = [*(self._recent or [path] * len(self._weights))[1:], path]
        return np.tensordot(self._weights, np.array(self._recent), axes=1)


class Holt(Forecast):
    """The trend of Holt's linear exponential smoothing."""

    def __init__(self, alpha: float = 0.4, beta: float = 0.08) -> None:
        super().__init__()
        self._alpha, self._beta = alpha, beta
        self._level = self._trend = np.zeros(1)

    def _slope(self, path: np.ndarray) -> np.ndarray:
        error = path - (self._level + self._trend)
        self._level = self._level + self._trend + self._alpha * error
        self._trend = self._trend + self._alpha * self._beta * error
        return self._trend


DETECTORS: dict[str, Callable[[], Detector]] = {
    "threshold": Threshold,
    "mad": lambda: Adaptive(_mad, safety=2.5),
    "iqr": lambda: Adaptive(_iqr, safety=1.5),
    "trend": Trend,
    "holt": Holt,
}
