"""Running means that follow a jump at once, and average the noise in between."""

import numpy as np

JUMP_SIGMAS = 4.0  # noise errs by more in about one reading of 16,000
_SURE_SIGMAS = 5.5  # and by this much in one of 26 million, so that no single reading misleads
_LARGE_ERROR = 3.0  # standard errors; clipping there takes only 0.5% off a normal variance
_NOISE_MEMORY = 60  # readings, which give the noise to about a tenth
_LEAST_NOISE = 0.005  # from zero, clipped errors could never raise it again


class Smoother:
    """Running means of up to `memory` readings, which start afresh at a jump."""

    def __init__(self, start: np.ndarray, memory: np.ndarray) -> None:
        self.value = start
        self.memory = memory
        self.count = np.ones(len(start))  # how many readings each mean stands on
        self.surprise = np.zeros(len(start))  # the last errors, in standard errors; 0 at a jump
        self.reading = np.full(len(start), np.nan)  # to fill in before `update`; NaN if not seen
        self.sigma = np.ones(len(start))  # and its standard error

    def update(self) -> None:
        """Take in `reading`, and clear it."""
        error = self.reading - self.value
        unseen = np.isnan(error)
        error[unseen] = 0
        self.surprise = error / (self.sigma + 1e-9)  # exact monitors have no error
        calm = abs(self.surprise) <= JUMP_SIGMAS
        self.surprise *= calm
        count = np.where(calm, self.count + ~unseen, 1)
        np.minimum(np.maximum(count, 1), self.memory, out=self.count)
        self.value += error / self.count
        self.reading.fill(np.nan)

    def doubt(self) -> np.ndarray:
        """Up to what size noise explains a value. A fresh jump must be large to be believed.

        An exponential mean with a memory of n has the variance of 2n - 1 plain readings.
        """
        sigmas = np.maximum(_SURE_SIGMAS / self.count, JUMP_SIGMAS / np.sqrt(2 * self.count - 1))
        return sigmas * self.sigma


class NoiseMeter:
    """The relative noise of each series, from the differences between successive readings."""

    def __init__(self, series: int, guess: float) -> None:
        self.sigma = np.full(series, guess)
        self._last = np.full(series, np.nan)
        self._count = np.ones(series)

    def update(self, readings: np.ndarray, scale: np.ndarray) -> None:
        """NaN is not seen. A jump of the signal counts for no more than a large error."""
        errors = (readings - self._last) / scale / np.sqrt(2)
        seen = ~np.isnan(errors)
        squares = np.minimum(errors[seen] ** 2, (_LARGE_ERROR * self.sigma[seen]) ** 2)
        self._count[seen] = np.minimum(self._count[seen] + 1, _NOISE_MEMORY)
        variance = self.sigma[seen] ** 2
        variance += (squares - variance) / self._count[seen]
        self.sigma[seen] = np.maximum(np.sqrt(variance), _LEAST_NOISE)
        self._last = readings
