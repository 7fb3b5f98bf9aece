"""Running means that follow a jump at once, and average the noise in between."""

import numpy as np

JUMP_SIGMAS = 4.0  # noise errs by more in about one reading of 16,000
_SURE_SIGMAS = 5.5  # and by this much in one of 26 million, so that no single reading misleads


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
