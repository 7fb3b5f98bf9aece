"""How the cost of a task's jobs varies."""

import math
from collections.abc import Callable

import numpy as np

from qosdx.formats.schema import NonNegative, Positive, Table, choice
from qosdx.sim.streams import stream

BLOCK = 256


def _normal(rng: np.random.Generator, mean: float, spread: float) -> np.ndarray:
    return rng.normal(mean, spread, BLOCK)


def _lognormal(rng: np.random.Generator, mean: float, spread: float) -> np.ndarray:
    variance = math.log1p((spread / mean) ** 2)
    return mean * rng.lognormal(-variance / 2, math.sqrt(variance), BLOCK)


def _uniform(rng: np.random.Generator, mean: float, spread: float) -> np.ndarray:
    return mean + math.sqrt(3) * spread * rng.uniform(-1, 1, BLOCK)


def _gamma(rng: np.random.Generator, mean: float, spread: float) -> np.ndarray:
    return rng.gamma((mean / spread) ** 2, spread**2 / mean, BLOCK)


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

    def factors(self, seed: int, task: str, block: int) -> memoryview:
        """The factors of `BLOCK` consecutive jobs.

        Each block has its own stream, so a job costs the same wherever it runs and whichever
        jobs ran before it.
        """
        if self.spread:
            draw = DISTRIBUTIONS[self.distribution]
            drawn = draw(stream(seed, "cost", task, block), self.mean, self.spread)
        else:
            drawn = np.full(BLOCK, self.mean)
        return drawn.clip(0, self.cap).data

    @property
    def largest(self) -> float:
        """The factor that no job exceeds."""
        reach = math.sqrt(3) if self.distribution == "uniform" else math.inf
        return min(self.mean + (reach * self.spread if self.spread else 0), self.cap or math.inf)
