"""How the cost of a task's jobs varies."""

import math
from collections.abc import Callable, Iterator
from itertools import chain, count, islice, repeat

import numpy as np

from qosdx.core.schema import NonNegative, Positive, Table, choice
from qosdx.sim.streams import stream

_BLOCK = 1024


def _normal(rng: np.random.Generator, mean: float, spread: float) -> np.ndarray:
    return rng.normal(mean, spread, _BLOCK)


def _lognormal(rng: np.random.Generator, mean: float, spread: float) -> np.ndarray:
    variance = math.log1p((spread / mean) ** 2)
    return mean * rng.lognormal(-variance / 2, math.sqrt(variance), _BLOCK)


def _uniform(rng: np.random.Generator, mean: float, spread: float) -> np.ndarray:
    return mean + math.sqrt(3) * spread * rng.uniform(-1, 1, _BLOCK)


def _gamma(rng: np.random.Generator, mean: float, spread: float) -> np.ndarray:
    return rng.gamma((mean / spread) ** 2, spread**2 / mean, _BLOCK)


DISTRIBUTIONS: dict[str, Callable[[np.random.Generator, float, float], np.ndarray]] = {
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

    def factors(self, seed: int, task: str, first_job: int) -> Iterator[float]:
        """The factors of a task's jobs, from the one numbered `first_job` on.

        Each block of jobs has its own stream, so a job costs the same wherever it runs and
        whichever jobs ran before it.
        """
        if not self.spread:
            return repeat(self.largest)
        draw, (first, skipped) = DISTRIBUTIONS[self.distribution], divmod(first_job, _BLOCK)
        blocks = (
            draw(stream(seed, "cost", task, block), self.mean, self.spread).clip(0, self.cap).data
            for block in count(first)
        )
        return islice(chain.from_iterable(blocks), skipped, None)

    @property
    def largest(self) -> float:
        """The factor that no job exceeds."""
        reach = math.sqrt(3) if self.distribution == "uniform" else math.inf
        return min(self.mean + (reach * self.spread if self.spread else 0), self.cap or math.inf)
