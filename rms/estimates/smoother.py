"""Running means that average out noise, but follow a jump at once.

A *jump* is a reading that is too far from the mean to be noise, and it starts the mean afresh. This
file also measures the noise of a series, for monitors that do not state theirs.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from qosdx.core.compiling import Compiled, inlined, record, table

# A reading is a jump if it is this many standard errors from the mean. Noise goes that far in about
# one reading of 16,000.
JUMP_SIGMAS = 4.0
# A single reading is sure only at this many standard errors, so that none misleads. Noise goes that
# far in one reading of 26 million.
_SURE_SIGMAS = 5.5
# When noise is measured, errors are clipped at this many standard errors. That takes only 0.5% off
# the variance of a normal distribution.
_LARGE_ERROR = 3.0
_NOISE_MEMORY = 60  # This many readings give the noise to within about a tenth.
# The noise has this floor, because clipped errors could never raise it from 0.
_LEAST_NOISE = 0.005


class Smoother(NamedTuple):
    """A set of running means. Each field is an array with an entry for each mean."""

    value: np.ndarray  # This is the mean.
    memory: np.ndarray  # The mean rests on at most this many readings.
    basis: np.ndarray  # The mean rests on this many readings at present.
    surprise: np.ndarray  # This is the last reading's error, in standard errors. It is 0 at a jump.
    # The caller fills in the next reading before `smooth`. NaN means that there is none.
    reading: np.ndarray
    sigma: np.ndarray  # The caller also fills in that reading's standard error.
    least: np.ndarray  # A mean up to this value counts as 0 in `sure`, however exact it is.
    sure: np.ndarray  # This is the mean, or 0 if it is within `least` or noise could explain it.

    @classmethod
    def starting(cls, value: np.ndarray, memory: np.ndarray, least: float = 0.0) -> Self:
        """Return means that start at `value`, each counting as one reading."""

        def all_at(start: float) -> np.ndarray:
            return np.full(len(value), start, float)

        return cls(
            value,
            memory,
            basis=all_at(1),
            surprise=all_at(0),
            reading=all_at(math.nan),
            sigma=all_at(1),
            least=all_at(least),
            sure=all_at(0),
        )

    def part(self, among: slice) -> Self:
        """Return a view of some of the means, which shares its arrays with this smoother."""
        return type(self)(*(array[among] for array in self))


@Compiled
def smooth(series: Smoother) -> None:
    """Update each mean from its `reading`, and reset that reading to NaN."""
    for at in range(len(series.value)):
        error = series.reading[at] - series.value[at]
        count = series.basis[at] + 1
        if math.isnan(error):
            error, count = 0.0, series.basis[at]
        surprise = error / (series.sigma[at] + 1e-9)  # With exact monitors, sigma is 0.
        if abs(surprise) > JUMP_SIGMAS:
            surprise, count = 0.0, 1.0
        series.basis[at] = count = min(max(count, 1.0), series.memory[at])
        series.value[at] = value = series.value[at] + error / count
        series.surprise[at] = surprise
        series.reading[at] = math.nan
        doubt = _doubt(count) * series.sigma[at]
        series.sure[at] = value if value > series.least[at] and value > doubt else 0.0


@inlined
def _doubt(count: float) -> float:
    """Return the largest mean of `count` readings that noise explains, in a reading's errors.

    The limit is highest right after a jump, when the mean rests on one reading. An exponential mean
    with a memory of n has the variance of a plain mean of 2n - 1 readings.
    """
    return max(_SURE_SIGMAS / count, JUMP_SIGMAS / math.sqrt(2 * count - 1))


@record
class Noise:
    """The relative noise of one series, from the differences between its successive readings."""

    sigma: float  # This is the estimated standard deviation, as a share of the series' scale.
    last: float  # This is the previous reading, or NaN.
    count: int  # The estimate rests on this many differences.


def unmeasured_noise(guesses: np.ndarray) -> Any:
    """Return a table of `Noise`, which starts from these guesses."""
    rows = table(Noise, len(guesses))
    rows["sigma"], rows["last"], rows["count"] = guesses, math.nan, 1
    return rows


@inlined
def measure_noise(noise: Noise, reading: float, scale: float) -> None:
    """Update a series' noise from its next reading, which may be NaN.

    The noise is relative to `scale`. A jump of the signal counts for no more than a large error.
    """
    error = (reading - noise.last) / scale / math.sqrt(2)
    noise.last = reading
    if not math.isnan(error):
        error = min(abs(error), _LARGE_ERROR * noise.sigma)
        noise.count = min(noise.count + 1, _NOISE_MEMORY)
        variance = noise.sigma * noise.sigma
        variance += (error * error - variance) / noise.count
        noise.sigma = max(math.sqrt(variance), _LEAST_NOISE)
