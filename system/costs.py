"""How the cost of a task's jobs varies at random.

A job's CPU time is its level's `wcet` times a random *factor*. `Cost` declares the distribution of
that factor, and draws it. Each function in `DISTRIBUTIONS` draws one factor for each of `jobs`
jobs, with the given mean and standard deviation (`spread`).
"""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from qosdx.core.schema import NonNegative, Positive, Table, choice
from qosdx.core.streams import stream

# The mean of this many jobs is within about 1% of the true one, even if costs are exponential.
_SAMPLED_JOBS = 100_000


def _normal(rng: np.random.Generator, mean: float, spread: float, jobs: int) -> np.ndarray:
    return rng.normal(mean, spread, jobs)


def _lognormal(rng: np.random.Generator, mean: float, spread: float, jobs: int) -> np.ndarray:
    variance = math.log1p((spread / mean) ** 2)
    return mean * rng.lognormal(-variance / 2, math.sqrt(variance), jobs)


def _uniform(rng: np.random.Generator, mean: float, spread: float, jobs: int) -> np.ndarray:
    return mean + math.sqrt(3) * spread * rng.uniform(-1, 1, jobs)


def _gamma(rng: np.random.Generator, mean: float, spread: float, jobs: int) -> np.ndarray:
    return rng.gamma((mean / spread) ** 2, spread**2 / mean, jobs)


DISTRIBUTIONS: dict[str, Callable[[np.random.Generator, float, float, int], np.ndarray]] = {
    "normal": _normal,
    "lognormal": _lognormal,
    "uniform": _uniform,
    "gamma": _gamma,
}


class Cost(Table):
    """The random factor on each job's `wcet`."""

    distribution: str = choice("normal", DISTRIBUTIONS)
    """The factor's distribution. `gamma` with `spread` equal to `mean` is exponential."""
    mean: Positive = 1.0
    """The factor's mean."""
    spread: NonNegative = 0.0
    """The factor's standard deviation."""
    cap: Positive | None = None
    """The factor's largest value; 1 makes `wcet` a true bound."""

    def block(self, seed: int, task: str, number: int, jobs: int) -> np.ndarray:
        """Return the factors of one block of a task's consecutive jobs.

        Each block has its own random stream, so a job costs the same wherever it runs and whichever
        jobs ran before it.

        Args:
            seed: The seed of the run.
            task: The task's name.
            number: The block's number, from 0.
            jobs: The number of jobs in a block.
        """
        if not self.spread:
            return np.full(jobs, self.largest)
        draw = DISTRIBUTIONS[self.distribution]
        rng = stream(seed, "cost", task, number)
        factors = np.maximum(draw(rng, self.mean, self.spread, jobs), 0)
        return np.minimum(factors, self.cap) if self.cap else factors

    @property
    def largest(self) -> float:
        """The factor that no job exceeds. It is infinite if nothing bounds the factor."""
        return min(self.mean + self._reach, self.cap or math.inf)

    @property
    def smallest(self) -> float:
        """The factor below which no job falls. It is 0 unless costs are fixed or uniform."""
        return min(max(0.0, self.mean - self._reach), self.largest)

    @property
    def sure_mean(self) -> float:
        """A lower bound on the mean of the factors, after they are cut at 0 and at `cap`."""
        return _sure_mean(self) if self.spread else self.largest

    @property
    def _reach(self) -> float:
        """The largest distance that a factor can have from the mean."""
        if not self.spread:
            return 0.0
        return math.sqrt(3) * self.spread if self.distribution == "uniform" else math.inf


@cache
def _sure_mean(cost: Cost) -> float:
    """Return a sample's mean less four standard errors, which the true mean all but surely tops."""
    factors = cost.block(0, "sample", 0, _SAMPLED_JOBS)
    return float(factors.mean() - 4 * factors.std() / math.sqrt(_SAMPLED_JOBS))
