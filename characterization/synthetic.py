"""Data with a known answer: a fleet with planted classes, and a change to inject into any table."""

import numpy as np
import pandas as pd

from qosdx.characterization.classes import CLASSES
from qosdx.characterization.samples import Floats, as_table

_STEP_S = 300
_SAMPLES_A_DAY = 86_400 // _STEP_S


def planted_fleet(
    deterministic: int = 17,
    random: int = 13,
    negligible: int = 20,
    *,
    samples: int = 2016,
    seed: int = 0,
) -> tuple[pd.DataFrame, pd.Series]:
    """CPU percent every five minutes, and the true classes. The default sizes are the paper's."""
    rng = np.random.default_rng(seed)
    days = np.arange(samples)[:, np.newaxis] / _SAMPLES_A_DAY
    loads = [
        _cycles(rng, days, deterministic),
        _noise_and_spikes(rng, samples, random),
        _steady(rng, days, negligible),
    ]
    truth = np.repeat(CLASSES, [deterministic, random, negligible])
    order = rng.permutation(len(truth))
    names = pd.Index([f"s{number:02d}" for number in range(len(truth))], name="server")
    time_s = pd.Index(np.arange(samples) * _STEP_S, name="time_s")
    values = pd.DataFrame(np.hstack(loads)[:, order].clip(0, 100), time_s, names)
    return values, pd.Series(truth[order], names, name="class")


def inject_change(
    values: pd.DataFrame, start: int, *, share: float = 0.3, mean: float = 20.0, seed: int = 0
) -> tuple[pd.DataFrame, list[str]]:
    """A new application from row `start` on, and the servers that carry it.

    A `share` of the servers get one shared load, drawn afresh each sample from an exponential with
    the given `mean`, and scaled 0.6 to 1.4 times for each server. Gaps stay gaps.
    """
    table = as_table(values)
    rng = np.random.default_rng(seed)
    count = max(1, round(share * table.shape[1]))
    carriers = np.sort(rng.choice(table.shape[1], count, replace=False))
    changed = table.to_numpy(dtype=float, copy=True)
    load = rng.exponential(mean, len(changed[start:]))
    changed[start:, carriers] += np.outer(load, rng.uniform(0.6, 1.4, count))
    return pd.DataFrame(changed, table.index, table.columns), list(table.columns[carriers])


def _cycles(rng: np.random.Generator, days: Floats, count: int) -> Floats:
    """A daily cycle with its own peak hour, a half-day harmonic, a weekly swell, and noise."""

    def wave(period_days: float, spread_days: float) -> Floats:
        return np.sin(2 * np.pi * (days - rng.uniform(0, spread_days, count)) / period_days)

    shape = wave(1, 0.4) + 0.3 * wave(0.5, 0.5) + 0.3 * wave(7, 7)
    noise = rng.normal(0, rng.uniform(2, 5, count), shape.shape)
    return rng.uniform(40, 60, count) + rng.uniform(10, 25, count) * shape + noise


def _noise_and_spikes(rng: np.random.Generator, samples: int, count: int) -> Floats:
    """Independent of each other, which is the hard case: each needs a dimension of its own."""
    noise = rng.normal(0, rng.uniform(8, 14, count), (samples, count))
    spikes = (rng.random(noise.shape) < 0.02) * rng.uniform(20, 50, noise.shape)
    return rng.uniform(25, 45, count) + noise + spikes


def _steady(rng: np.random.Generator, days: Floats, count: int) -> Floats:
    """Mostly near idle, a fifth of them busy, and all with a faint trace of the daily cycle."""
    level = np.where(rng.random(count) < 0.2, rng.uniform(60, 95, count), rng.uniform(3, 9, count))
    noise = rng.normal(0, rng.uniform(0.2, 2, count), (len(days), count))
    return level + rng.uniform(0, 1, count) * np.sin(2 * np.pi * days) + noise
