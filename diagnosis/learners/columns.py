"""What training tells about each feature: its range, and what stands in for a missing value.

Learners work on finite numbers only, so every NaN and infinity is replaced before they see a row.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from qosdx.core.compiling import Compiled

# A magnitude above LARGEST counts as infinite, and a range below its reciprocal counts as zero.
# With both limits, the square of a scaled value cannot overflow.
LARGEST = 1e75
_SMALLEST_SPAN = 1 / LARGEST
_ROUNDING = 1e-9  # A range below this share of the values' size is taken for rounding error.


@dataclass(frozen=True)
class Columns:
    """For each feature, the values that replace those that are not finite.

    Attributes:
        median: The median of the finite training values, which replaces NaN.
        below: A value just below the training range, which replaces minus infinity.
        above: A value just above the training range, which replaces plus infinity.
    """

    median: np.ndarray
    below: np.ndarray
    above: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        """Return the stand-ins for these training rows. A feature with no finite value gets 0."""
        summary = np.zeros((3, values.shape[1]))
        for feature, column in enumerate(values.T):
            finite = column[np.abs(column) <= LARGEST]
            if finite.size:
                summary[:, feature] = np.median(finite), finite.min(), finite.max()
        median, low, high = summary
        # The stand-in for an infinity lies just outside the range. So it is still the most extreme
        # value, but does not squeeze all others together when the feature is scaled.
        margin_if_constant = np.maximum(np.abs(high), 1)
        margin = np.where(varies(low, high), (high - low) / 10, margin_if_constant)
        return cls(median, low - margin, high + margin)

    def fill(self, values: np.ndarray) -> np.ndarray:
        """Return a copy of a row or a table, with the stand-ins for NaN and infinities."""
        values = np.where(np.isnan(values), self.median, values)
        values = np.where(values > LARGEST, self.above, values)
        # Adding 0.0 turns a negative zero into zero, so that equal rows have equal bytes.
        return np.where(values < -LARGEST, self.below, values) + 0.0

    def fill_one(self, row: np.ndarray) -> np.ndarray:
        """Return one finite row as contiguous float64. It is quick if nothing needs replacing."""
        values = np.ascontiguousarray(row, float)
        return values if _is_finite(values) else self.fill(values)


@Compiled
def _is_finite(row: np.ndarray) -> bool:
    total = 0.0
    for value in row:
        total += abs(value)
    return total <= LARGEST


def varies(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Return whether each range from `low` to `high` is more than rounding error.

    A range of 1 always is, however large the values, because a counter can move by just 1.
    """
    rounding = np.minimum(_ROUNDING * np.maximum(np.abs(low), np.abs(high)), 0.5)
    return high - low > np.maximum(rounding, _SMALLEST_SPAN)


def min_max_scale(values: np.ndarray) -> np.ndarray:
    """Return each feature's factor 1 / (max - min), or 0 for a constant feature.

    This is the scaling of equation 2 in Beck and Marx Gomez.
    """
    low, high = values.min(axis=0), values.max(axis=0)
    return np.divide(1, high - low, out=np.zeros_like(low), where=varies(low, high))


def midpoint(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Return a threshold t halfway between two values, with low <= t < high.

    Between neighbouring floats the middle may round up to `high`. The threshold is then `low`.
    """
    middle = low + (high - low) / 2
    return np.where(middle < high, middle, low)
