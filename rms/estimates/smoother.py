"""Running means that follow a jump at once, and average the noise in between."""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from qosdx.core.compiling import Compiled, inlined, record, table

JUMP_SIGMAS = 4.0  # noise errs by more in about one reading of 16,000
_SURE_SIGMAS = 5.5  # and by this much in one of 26 million, so that no single reading misleads
_LARGE_ERROR = 3.0  # standard errors; clipping there takes only 0.5% off a normal variance
_NOISE_MEMORY = 60  # readings, which give the noise to about a tenth
_LEAST_NOISE = 0.005  # from zero, clipped errors could never raise it again


class Smoother(NamedTuple):
    """Running means of up to `memory` readings, which start afresh at a jump."""

    value: np.ndarray
    memory: np.ndarray
    basis: np.ndarray  # how many readings each mean stands on
    surprise: np.ndarray  # the last errors, in standard errors; 0 at a jump
    reading: np.ndarray  # to fill in before `smooth`; NaN if not seen
    sigma: np.ndarray  # and its standard error
    least: np.ndarray  # a smaller value counts as none, however sure it is
    sure: np.ndarray  # the value, or 0 where it is that small, or noise explains it

    @classmethod
    def starting(cls, value: np.ndarray, memory: np.ndarray, least: float = 0.0) -> Self:
        def all_at(start: float) -> np.ndarray:
            return np.full(len(value), start, float)

        return cls(value, memory, *map(all_at, (1, 0, math.nan, 1, least, 0)))

    def part(self, among: slice) -> Self:
        """Some of the series, in the same memory."""
        return type(self)(*(array[among] for array in self))


@Compiled
def smooth(series: Smoother) -> None:
    """Take in the readings, and clear them."""
    for at in range(len(series.value)):
        error, count = series.reading[at] - series.value[at], series.basis[at] + 1
        if math.isnan(error):
            error, count = 0.0, series.basis[at]
        surprise = error / (series.sigma[at] + 1e-9)  # exact monitors have no error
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
    """Up to how many standard errors noise explains a mean. A fresh jump must be large.

    An exponential mean with a memory of n has the variance of 2n - 1 plain readings.
    """
    return max(_SURE_SIGMAS / count, JUMP_SIGMAS / math.sqrt(2 * count - 1))


@record
class Noise:
    """The relative noise of one series, from the differences between its successive readings."""

    sigma: float
    last: float
    count: int


def unmeasured_noise(guesses: np.ndarray) -> Any:
    """Return a table of `Noise`, which starts from these guesses."""
    rows = table(Noise, len(guesses))
    rows["sigma"], rows["last"], rows["count"] = guesses, math.nan, 1
    return rows


@inlined
def measure_noise(noise: Noise, reading: float, scale: float) -> None:
    """Take in a reading, or NaN. A jump of the signal counts for no more than a large error."""
    error = (reading - noise.last) / scale / math.sqrt(2)
    noise.last = reading
    if not math.isnan(error):
        error = min(abs(error), _LARGE_ERROR * noise.sigma)
        noise.count = min(noise.count + 1, _NOISE_MEMORY)
        variance = noise.sigma * noise.sigma
        variance += (error * error - variance) / noise.count
        noise.sigma = max(math.sqrt(variance), _LEAST_NOISE)
