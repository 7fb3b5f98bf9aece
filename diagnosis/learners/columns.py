"""What training tells about each feature: its range, and what stands in for a missing value."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from qosdx.core.compiling import Compiled

# Larger magnitudes count as infinite, and smaller ranges as none, so that no square overflows.
LARGEST = 1e75
_SMALLEST_SPAN = 1 / LARGEST
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Columns:
    """Per feature: the median of the finite training values, and the stand-ins for infinity."""

    median: np.ndarray
    below: np.ndarray
    above: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        summary = np.zeros((3, values.shape[1]))
        for feature, column in enumerate(values.T):
            finite = column[np.abs(column) <= LARGEST]
            if finite.size:
                summary[:, feature] = np.median(finite), finite.min(), finite.max()
        median, low, high = summary
        # Just outside the range: an infinity stays the most extreme value, and dwarfs no other.
        margin = np.where(varies(low, high), (high - low) / 10, np.maximum(np.abs(high), 1))
        return cls(median, low - margin, high + margin)

    def fill(self, values: np.ndarray) -> np.ndarray:
        """A row or table with finite values only."""
        values = np.where(np.isnan(values), self.median, values)
        values = np.where(values > LARGEST, self.above, values)
        return np.where(values < -LARGEST, self.below, values) + 0.0  # and no negative zero

    def fill_one(self, row: np.ndarray) -> np.ndarray:
        """The same for one row, in contiguous float64. It is quick if nothing is to fill."""
        values = np.ascontiguousarray(row, float)
        return values if _is_finite(values) else self.fill(values)


@Compiled
def _is_finite(row: np.ndarray) -> bool:
    total = 0.0
    for value in row:
        total += abs(value)
    return total <= LARGEST


def varies(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Whether each range is more than rounding error. A step of 1 always is: counters take it."""
    rounding = np.minimum(_ROUNDING * np.maximum(np.abs(low), np.abs(high)), 0.5)
    return high - low > np.maximum(rounding, _SMALLEST_SPAN)


def min_max_scale(values: np.ndarray) -> np.ndarray:
    """The factor 1 / (max - min) of the paper's equation 2, and 0 for a constant feature."""
    low, high = values.min(axis=0), values.max(axis=0)
    return np.divide(1, high - low, out=np.zeros_like(low), where=varies(low, high))


def midpoint(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """A threshold t with low <= t < high, even between neighbouring floats."""
    middle = low + (high - low) / 2
    return np.where(middle < high, middle, low)
