"""How the cost of a task's jobs varies."""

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
    """Its shape. `gamma` with `spread` equal to `mean` is exponential."""
    mean: Positive = 1.0
    """Its mean."""
    spread: NonNegative = 0.0
    """Its standard deviation."""
    cap: Positive | None = None
    """Its largest value; 1 makes `wcet` a true bound."""

    def block(self, seed: int, task: str, number: int, jobs: int) -> np.ndarray:
        """Return the factors of one block of a task's jobs.

        Each block has its own stream, so a job costs the same wherever it runs and whichever jobs
        ran before it.
        """
        if not self.spread:
            return np.full(jobs, self.largest)
        draw, rng = DISTRIBUTIONS[self.distribution], stream(seed, "cost", task, number)
        factors = np.maximum(draw(rng, self.mean, self.spread, jobs), 0)
        return np.minimum(factors, self.cap) if self.cap else factors

    @property
    def largest(self) -> float:
        """The factor that no job exceeds."""
        return min(self.mean + self._reach, self.cap or math.inf)

    @property
    def smallest(self) -> float:
        """The factor below which no job falls. It is 0 unless costs are fixed or uniform."""
        return min(max(0.0, self.mean - self._reach), self.largest)

    @property
    def sure_mean(self) -> float:
        """A factor that the jobs' mean surely reaches, after they are cut at 0 and at `cap`."""
        return _sure_mean(self) if self.spread else self.largest

    @property
    def _reach(self) -> float:
        """How far a factor can be from the mean."""
        if not self.spread:
            return 0.0
        return math.sqrt(3) * self.spread if self.distribution == "uniform" else math.inf


@cache
def _sure_mean(cost: Cost) -> float:
    """Return a sample's mean less four standard errors. The true mean is all but surely more."""
    factors = cost.block(0, "sample", 0, _SAMPLED_JOBS)
    return float(factors.mean() - 4 * factors.std() / math.sqrt(_SAMPLED_JOBS))
