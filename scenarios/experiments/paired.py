"""Means and differences of managers that ran on the same seeds, with 95% intervals.

Under one seed all managers meet the same inputs and faults, so differences are taken seed by seed.
The functions take a table of *runs*, which has a row of totals for each `manager` and `seed`.
"""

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
    """Return half the width of Student's 95% interval for the mean, or NaN below two values."""
    if len(values) < 2:
        return math.nan
    from scipy.special import stdtrit  # This is slow to import, and a single run never needs it.

    quantile = stdtrit(len(values) - 1, 0.975)
    return float(quantile * values.std(ddof=1) / math.sqrt(len(values)))


def means(runs: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each manager: its mean of each metric, and the interval of its loss."""
    grouped = runs.astype(dict.fromkeys(METRICS, float)).groupby("manager", sort=False)
    table = grouped[list(METRICS)].mean()
    half = grouped["utility_lost_pct"].apply(lambda lost: half_width(lost.to_numpy()))
    table.insert(0, "seeds", grouped.size())
    table.insert(2, "utility_lost_low_pct", (table["utility_lost_pct"] - half).clip(lower=0))
    table.insert(3, "utility_lost_high_pct", table["utility_lost_pct"] + half)
    return table.reset_index()


def differences(runs: pd.DataFrame) -> pd.DataFrame:
    """Return each manager less each other one, seed by seed, for each metric that both have.

    Returns:
        A row for each `manager`, `baseline` and `metric`. It has the mean `difference` with its
        interval from `low` to `high`, and `relative_pct` with its interval likewise.
    """
    managers = list(runs["manager"].unique())
    rows = []
    for metric in METRICS:
        by_seed = runs.pivot(index="seed", columns="manager", values=metric).astype(float)
        for manager, baseline in permutations(managers, 2):
            pairs = by_seed[[manager, baseline]].dropna().to_numpy()
            if len(pairs):
                rows.append((manager, baseline, metric, *_difference(*pairs.T)))
    table = pd.DataFrame(rows, columns=["manager", "baseline", "metric", *_DIFFERENCE])
    # The cast gives the columns their type even if there is no pair, and so no row.
    return table.astype(dict.fromkeys(_DIFFERENCE, float))


def _difference(own: np.ndarray, baseline: np.ndarray) -> tuple[float, ...]:
    """Return the values of the `_DIFFERENCE` columns, from two arrays that are paired by seed."""
    mean, half = float((own - baseline).mean()), half_width(own - baseline)
    return mean, mean - half, mean + half, *relative_pct(own, baseline)


def relative_pct(own: np.ndarray, baseline: np.ndarray) -> tuple[float, float, float]:
    """Return by how many percent the mean of `own` exceeds that of `baseline`, with its interval.

    The arrays are paired by seed. The standard error is the jackknife's, because the delta method's
    is too small where one bad seed carries much of the mean.

    Returns:
        The relative difference, and the low and the high end of its 95% interval. A figure that
        would need a division by zero is NaN.
    """
    if not baseline.sum():
        return math.nan, math.nan, math.nan
    ratio, half = float(own.sum() / baseline.sum()), math.nan
    if np.count_nonzero(baseline) > 1:
        without_each_seed = (own.sum() - own) / (baseline.sum() - baseline)
        half = half_width((len(own) - 1) * without_each_seed)
    change = ratio - 1
    return 100 * change, 100 * (change - half), 100 * (change + half)


class Interval(NamedTuple):
    """A difference between two managers with its 95% interval, as it is shown to people.

    Attributes:
        middle: The difference.
        low: The low end of its interval.
        high: The high end of its interval.
        unit: "%" for a percentage of the baseline's mean, or "" for the metric's own unit.
    """

    middle: float
    low: float
    high: float
    unit: str

    @classmethod
    def of(cls, row: Any) -> "Interval":
        """Return the interval that sentences, tables and plots give for a row of `differences`.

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
        low, high = format(self.low, form), format(self.high, form)
        return f"{low}{self.unit} to {high}{self.unit}"


def baseline_of(managers: list[str]) -> str:
    """Return the manager that the others are shown against: `blind`, or else the first."""
    return "blind" if "blind" in managers else managers[0]
