"""Data with a known answer: a fleet with planted classes, and a change to inject into any table.

Use them to try the method out, or to test one of your own against the truth.
"""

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
    """Generate the CPU load of a fleet of servers whose classes are known.

    The default sizes of the classes are the paper's.

    Args:
        deterministic: The number of servers that follow daily and weekly cycles.
        random: The number of servers that show independent noise and spikes.
        negligible: The number of servers that are steady. About a fifth of them are steadily busy.
        samples: The number of samples, one every five minutes. The default is a week.
        seed: The seed of the random numbers.

    Returns:
        The loads, and the true class of each server. The loads are in percent, and are indexed by
        `time_s`. They have a column for each server, named "s00", "s01" and so on, with the classes
        in random order.

    Examples:
        >>> from qosdx.characterization import planted_fleet
        >>> values, truth = planted_fleet(2, 1, 1, samples=288)
        >>> values.shape
        (288, 4)
        >>> sorted(truth)
        ['deterministic', 'deterministic', 'negligible', 'random']
    """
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
    """Add the load of a new, erratic application to some servers, from one row on.

    The chosen servers share one load, which is drawn afresh for each sample from an exponential
    distribution. Each server gets it scaled by a factor of its own, from 0.6 to 1.4.

    Args:
        values: A column for each server and a row for each sample. It is not changed.
        start: The number of the first row that gets the load, from 0.
        share: The share of the servers that carry the load, up to 1. At least one server does.
        mean: The mean of the added load, in the unit of the values.
        seed: The seed of the random numbers.

    Returns:
        The changed table, in which gaps stay gaps, and the names of the servers that carry the
        load.

    Raises:
        InputError: If the table has no columns, two columns of one name, or a column that is not
            numeric.

    Examples:
        >>> from qosdx.characterization import inject_change, planted_fleet
        >>> values, _ = planted_fleet(4, 3, 3, samples=576)
        >>> changed, carriers = inject_change(values, start=288)
        >>> len(carriers)
        3
        >>> changed.iloc[:288].equals(values.iloc[:288])
        True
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
    """Return deterministic loads: a daily cycle, a half-day harmonic, a weekly swell, and noise.

    Each of the `count` servers has its own peak hour. `days` is a column of the samples' times.
    """

    def wave(period_days: float, spread_days: float) -> Floats:
        return np.sin(2 * np.pi * (days - rng.uniform(0, spread_days, count)) / period_days)

    daily = wave(1, 0.4)
    half_daily = wave(0.5, 0.5)
    weekly = wave(7, 7)
    shape = daily + 0.3 * half_daily + 0.3 * weekly
    noise = rng.normal(0, rng.uniform(2, 5, count), shape.shape)
    return rng.uniform(40, 60, count) + rng.uniform(10, 25, count) * shape + noise


def _noise_and_spikes(rng: np.random.Generator, samples: int, count: int) -> Floats:
    """Return random loads. They are independent, the hard case: each needs its own dimension."""
    noise = rng.normal(0, rng.uniform(8, 14, count), (samples, count))
    spikes = (rng.random(noise.shape) < 0.02) * rng.uniform(20, 50, noise.shape)
    return rng.uniform(25, 45, count) + noise + spikes


def _steady(rng: np.random.Generator, days: Floats, count: int) -> Floats:
    """Return negligible loads: mostly near idle, a fifth busy, all with a faint daily cycle."""
    is_busy = rng.random(count) < 0.2
    busy_level = rng.uniform(60, 95, count)
    idle_level = rng.uniform(3, 9, count)
    level = np.where(is_busy, busy_level, idle_level)
    noise = rng.normal(0, rng.uniform(0.2, 2, count), (len(days), count))
    amplitude = rng.uniform(0, 1, count)
    return level + amplitude * np.sin(2 * np.pi * days) + noise
