"""Detectors of overload. Each sets a *margin* for each node: a share of it that must stay free.

A node raises an alarm when its load plus its margin passes the threshold `manager.overload`. The
planner keeps the same margin free, so that a plan ends the alarm that called for it.
"""

import math
from collections.abc import Callable
from itertools import islice
from typing import Protocol

import numpy as np

from qosdx.rms.repository import PastLoads, Repository
from qosdx.rms.settings import Management

# As in CloudSim, an adaptive threshold needs 12 readings, and uses the last 30.
_LEAST_HISTORY, _WINDOW = 12, 30
# A larger change between two readings is a jump and not a trend, so it is clipped to this.
_LARGEST_STEP = 0.04
# A line is fitted to this many readings. That is twice the usual forecast, so that a slope is not
# extended further than it was observed.
_TREND_READINGS = 20


class Detector(Protocol):
    """The protocol of a detector, which decides how early a node counts as overloaded.

    Any object with the method `margins` is a detector. A node raises a `forecast` alarm when its
    load is within `manager.overload`, but its load plus its margin is not. The bundled managers
    keep the margin free when they plan.

    Examples:
        Keeping 30% of each node's CPU free raises alarms before any fault has struck:

        >>> import numpy as np
        >>> import qosdx
        >>> class Wary:
        ...     def margins(self, repository, settings):
        ...         nodes = len(repository.nodes)
        ...         return np.array([np.full(nodes, 0.3), np.zeros(nodes)])
        >>> scenario = qosdx.load_scenario("first-look", {"duration": "16s"})
        >>> result = qosdx.run(scenario, detector=Wary)
        >>> first = result.alarms.iloc[0]
        >>> print(first["kind"], first["time_s"] < 15)  # The surge begins at 15 s.
        forecast True
    """

    def margins(self, repository: Repository, settings: Management, /) -> np.ndarray:
        """Return the share of each node's CPU and memory to keep free.

        This method is called once after each reading.

        Args:
            repository: What is known of the cluster, including the latest reading.
            settings: The scenario's `[manager]` table.

        Returns:
            An array with two rows, CPU and memory, and a column for each node. Another shape, or a
            NaN, stops the run with an `InputError`.
        """


class Threshold:
    """The detector `threshold`, under which only the fixed threshold counts."""

    def margins(self, repository: Repository, settings: Management) -> np.ndarray:
        """Return margins of zero."""
        return np.zeros((2, len(repository.nodes)))


class Adaptive:
    """Beloglazov and Buyya's adaptive threshold: 1 - safety x the spread of recent CPU readings.

    Args:
        spread: A function that returns the spread of each column of a table of readings.
        safety: The factor on that spread. A larger one raises alarms earlier.
    """

    def __init__(self, spread: Callable[[np.ndarray], np.ndarray], safety: float) -> None:
        self._spread, self._safety = spread, safety
        self._seen = 0

    def margins(self, repository: Repository, settings: Management) -> np.ndarray:
        """Return the CPU margins that lower the fixed threshold to the adaptive one.

        Memory gets no margin, and neither does CPU until there have been enough readings.
        """
        margins = np.zeros((2, len(repository.nodes)))
        self._seen += 1
        if self._seen >= _LEAST_HISTORY:
            recent = list(islice(reversed(repository.history), min(self._seen, _WINDOW)))
            cpu = np.array([_measured_or_estimated(sample) for sample in recent])
            # Older readings are shifted by what arrivals and actions have changed since, or those
            # changes would count as spread of the load.
            cpu[1:] += np.cumsum([sample.by_allocation for sample in recent[:-1]], axis=0)
            threshold = 1 - self._safety * self._spread(cpu)
            margins[0] = np.maximum(0, settings.overload - threshold)
        return margins


def _measured_or_estimated(sample: PastLoads) -> np.ndarray:
    """Return each node's measured CPU, or its estimated CPU if the node was not heard."""
    return np.where(np.isnan(sample.measured_cpu), sample.cpu, sample.measured_cpu)


def _mad(values: np.ndarray) -> np.ndarray:
    """Return each column's median absolute deviation from its median."""
    return np.median(abs(values - np.median(values, axis=0)), axis=0)


def _iqr(values: np.ndarray) -> np.ndarray:
    """Return each column's interquartile range, as CloudSim computes it.

    The quartile q of n values is the one of rank q (n + 1), with halves rounded up as in Java.
    """
    ordered = np.sort(values, axis=0)
    ranks = len(values) + 1
    low = math.floor(0.25 * ranks + 0.5)
    high = math.floor(0.75 * ranks + 0.5)
    return ordered[high - 1] - ordered[low - 1]


class Forecast:
    """The base of detectors whose margin is the growth expected within `manager.forecast`."""

    def __init__(self) -> None:
        # This sums the changes of the load so far, without jumps and the effects of actions.
        self._path: np.ndarray | float = 0.0

    def margins(self, repository: Repository, settings: Management) -> np.ndarray:
        """Return the expected growth of each node's CPU and memory load."""
        steps = settings.forecast_ns / repository.monitoring.period_ns
        return self.growth(repository.history[-1].change, steps)

    def growth(self, change: np.ndarray, steps: float) -> np.ndarray:
        """Take in the latest change of each series, and forecast the series.

        Args:
            change: The change of each series since the reading before.
            steps: The number of readings to look ahead.

        Returns:
            The expected growth of each series, or 0 for one that is falling.
        """
        self._path = path = self._path + change.clip(-_LARGEST_STEP, _LARGEST_STEP)
        return np.maximum(0, self._slope(path) * steps)

    def _slope(self, path: np.ndarray) -> np.ndarray:
        """Take in the latest value of each series, and return its slope for each reading."""
        raise NotImplementedError


class Trend(Forecast):
    """The detector `trend`, which extends a least-squares line through the latest readings."""

    def __init__(self) -> None:
        super().__init__()
        self._recent: list[np.ndarray] = []
        times = np.arange(_TREND_READINGS) - (_TREND_READINGS - 1) / 2
        self._weights = times / (times @ times)

    def _slope(self, path: np.ndarray) -> np.ndarray:
        # At the first reading, the load is taken to have been flat until then.
        earlier = self._recent or [path] * _TREND_READINGS
        self._recent = [*earlier[1:], path]
        return np.tensordot(self._weights, np.array(self._recent), axes=1)


class Holt(Forecast):
    """The detector `holt`, which extends the trend of Holt's linear exponential smoothing.

    Args:
        alpha: The smoothing factor of the level. The default averages two or three readings.
        beta: The smoothing factor of the trend. The default averages about a dozen readings.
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


# These are the bundled detectors, by the names that `manager.detector` takes. The safety factors
# are those that Beloglazov and Buyya found best.
DETECTORS: dict[str, Callable[[], Detector]] = {
    "threshold": Threshold,
    "mad": lambda: Adaptive(_mad, safety=2.5),
    "iqr": lambda: Adaptive(_iqr, safety=1.5),
    "trend": Trend,
    "holt": Holt,
}
