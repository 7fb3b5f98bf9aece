"""Detectors of overload. Each says how much of a node must stay free beyond the usual.

A node is overloaded when its load plus that margin passes the threshold. The planner keeps the
same margin free, so that a plan ends the alarm that called for it.
"""

import math
from collections.abc import Callable
from itertools import islice
from typing import Protocol

import numpy as np

from qosdx.rms.repository import PastLoads, Repository
from qosdx.rms.settings import Management

_LEAST_HISTORY, _WINDOW = 12, 30  # readings, as in CloudSim
_LARGEST_STEP = 0.04  # a larger change between two readings is a jump, not a trend
_TREND_READINGS = 20  # twice the usual forecast, so that a slope is not extended beyond its base


class Detector(Protocol):
    """What decides how early a node counts as overloaded. Any object with this method is one."""

    def margins(self, repository: Repository, settings: Management, /) -> np.ndarray:
        """Two rows, CPU and memory, with the share of each node to keep free.

        It is called once after each reading. `settings` is the scenario's `[manager]` table.
        """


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
            recent = list(islice(reversed(repository.history), min(self._seen, _WINDOW)))
            cpu = np.array([_measured_or_estimated(sample) for sample in recent])
            # What an arrival or an action has changed since a reading is no spread of the load.
            cpu[1:] += np.cumsum([sample.by_allocation for sample in recent[:-1]], axis=0)
            threshold = 1 - self._safety * self._spread(cpu)
            margins[0] = np.maximum(0, settings.overload - threshold)
        return margins


def _measured_or_estimated(sample: PastLoads) -> np.ndarray:
    return np.where(np.isnan(sample.measured_cpu), sample.cpu, sample.measured_cpu)


def _mad(values: np.ndarray) -> np.ndarray:
    """The median absolute deviation from the median."""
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
        steps = settings.forecast_ns / repository.monitoring.period_ns
        return self.growth(repository.history[-1].change, steps)

    def growth(self, change: np.ndarray, steps: float) -> np.ndarray:
        """Take in the change since the last reading, and look so many readings ahead."""
        self._path = path = self._path + change.clip(-_LARGEST_STEP, _LARGEST_STEP)
        return np.maximum(0, self._slope(path) * steps)

    def _slope(self, path: np.ndarray) -> np.ndarray:
        raise NotImplementedError


class Trend(Forecast):
    """The slope of a least-squares line through the latest readings."""

    def __init__(self) -> None:
        super().__init__()
        self._recent: list[np.ndarray] = []
        times = np.arange(_TREND_READINGS) - (_TREND_READINGS - 1) / 2
        self._weights = times / (times @ times)

    def _slope(self, path: np.ndarray) -> np.ndarray:
        earlier = self._recent or [path] * _TREND_READINGS  # at the start, as if it had been flat
        self._recent = [*earlier[1:], path]
        return np.tensordot(self._weights, np.array(self._recent), axes=1)


class Holt(Forecast):
    """The trend of Holt's linear exponential smoothing.

    `alpha` smooths the level, over two or three readings; `beta` the trend, over about a dozen.
    """

    def __init__(self, alpha: float = 0.4, beta: float = 0.08) -> None:
        super().__init__()
        self._alpha, self._beta = alpha, beta
        self._level = self._trend = np.zeros(1)

    def _slope(self, path: np.ndarray) -> np.ndarray:
        error = path - (self._level + self._trend)
        self._level = self._level + self._trend + self._alpha * error
        self._trend = self._trend + self._alpha * self._beta * error
        return self._trend


# The safety factors are those that Beloglazov and Buyya found best.
DETECTORS: dict[str, Callable[[], Detector]] = {
    "threshold": Threshold,
    "mad": lambda: Adaptive(_mad, safety=2.5),
    "iqr": lambda: Adaptive(_iqr, safety=1.5),
    "trend": Trend,
    "holt": Holt,
}
