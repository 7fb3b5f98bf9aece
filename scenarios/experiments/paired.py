"""Means and differences of managers that ran on the same seeds, with 95% intervals."""

import math
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

METRICS = (
    "utility_lost_pct",
    "miss_pct",
    "hard_failures",
    "actions",
    "candidates_per_alarm",
    "energy_kj",
    "alarms",
    "false_alarms",
    "lead_time_s",
    "diagnosis_accuracy",
)
_DIFFERENCE = ("difference", "low", "high", "relative_pct", "relative_low_pct", "relative_high_pct")


def half_width(values: np.ndarray) -> float:
    """Of Student's 95% interval for the mean; NaN for fewer than two values."""
    if len(values) < 2:
        return math.nan
    from scipy.special import stdtrit  # slow to import, and a single run needs none

    return float(stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / math.sqrt(len(values)))


def means(runs: pd.DataFrame) -> pd.DataFrame:
    """One row a manager: its mean of each metric, and the interval of its lost utility."""
    grouped = runs.astype(dict.fromkeys(METRICS, float)).groupby("manager", sort=False)
    table = grouped[list(METRICS)].mean()
    half = grouped["utility_lost_pct"].apply(lambda lost: half_width(lost.to_numpy()))
    table.insert(0, "seeds", grouped.size())
    table.insert(2, "utility_lost_low_pct", (table["utility_lost_pct"] - half).clip(lower=0))
    table.insert(3, "utility_lost_high_pct", table["utility_lost_pct"] + half)
    return table.reset_index()


def differences(runs: pd.DataFrame) -> pd.DataFrame:
    """Each manager less each other one, seed by seed, for each metric that both have."""
    managers = list(runs["manager"].unique())
    rows = []
    for metric in METRICS:
        by_seed = runs.pivot(index="seed", columns="manager", values=metric).astype(float)
        for manager, baseline in permutations(managers, 2):
            pairs = by_seed[[manager, baseline]].dropna().to_numpy()
            if len(pairs):
                rows.append((manager, baseline, metric, *_difference(*pairs.T)))
    table = pd.DataFrame(rows, columns=["manager", "baseline", "metric", *_DIFFERENCE])
    return table.astype(dict.fromkeys(_DIFFERENCE, float))  # even if no pair has run


def _difference(own: np.ndarray, baseline: np.ndarray) -> tuple[float, ...]:
    """The values of `_DIFFERENCE`, from two arrays that are paired by seed."""
    mean, half = float((own - baseline).mean()), half_width(own - baseline)
    return mean, mean - half, mean + half, *relative_pct(own, baseline)


def relative_pct(own: np.ndarray, baseline: np.ndarray) -> tuple[float, float, float]:
    """The ratio of the means, less 1, in percent, and the ends of its interval.

    The standard error is the jackknife's. The delta method's is too small where one bad seed
    carries much of the mean. A figure that would need a division by zero is NaN.
    """
    if not baseline.sum():
        return math.nan, math.nan, math.nan
    ratio, half = float(own.sum() / baseline.sum()), math.nan
    if np.count_nonzero(baseline) > 1:
        without_each_seed = (own.sum() - own) / (baseline.sum() - baseline)
        half = half_width((len(own) - 1) * without_each_seed)
    return 100 * (ratio - 1), 100 * (ratio - 1 - half), 100 * (ratio - 1 + half)


class Interval(NamedTuple):
    """A difference between two managers with its 95% interval, as it is shown to people."""

    middle: float
    low: float
    high: float
    unit: str  # "%" of the baseline's mean, or "" for the metric's own unit

    @classmethod
    def of(cls, row: Any) -> "Interval":
        """The one interval that sentences, tables and plots give for a row of `differences`.

        It is the relative one, unless the baseline is zero on too many seeds for that.
        """
        if math.isnan(row.relative_low_pct):
            return cls(row.difference, row.low, row.high, "")
        return cls(row.relative_pct, row.relative_low_pct, row.relative_high_pct, "%")

    @property
    def is_clear(self) -> bool:
        """Whether the interval lies on one side of zero."""
        return self.low > 0 or self.high < 0

    def __str__(self) -> str:
        if math.isnan(self.low):
            return "-"
        form = "+.1f" if self.unit else "+,.2f"
        return f"{self.low:{form}}{self.unit} to {self.high:{form}}{self.unit}"


def baseline_of(managers: list[str]) -> str:
    """The manager that the others are shown against."""
    return "blind" if "blind" in managers else managers[0]
