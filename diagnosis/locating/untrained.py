"""Rules that locate a fault without learning anything. A learned method has to beat them.

Each is a locator. Its `rank` takes a table by time in seconds, with a column "target:metric" for
each series, and the time `start` at which the fault began. It returns a score for each *target*,
which is a task, node, link or service. The highest score marks the likeliest place of the fault.
"""

import warnings

import numpy as np
import pandas as pd

from qosdx.diagnosis.locating.incident import SeriesName, targets_of
from qosdx.diagnosis.locating.rows import ANY_KIND, target_rows

# This share of a series' mean is added to its standard deviation. Without it, a series that was
# constant before the fault would have no z-score.
_LEAST_SPREAD = 1e-3


class Chance:
    """A locator that scores all targets alike, so that the first is drawn at random."""

    def rank(self, series: pd.DataFrame, start: float) -> dict[str, float]:
        """Return the same score for every target."""
        return dict.fromkeys(targets_of(series), 1.0)


class LargestZScore:
    """A locator that blames the target whose reading lies furthest from its earlier mean."""

    def rank(self, series: pd.DataFrame, start: float) -> dict[str, float]:
        """Return each target's largest distance from a series' mean, in standard deviations.

        The mean and the standard deviation are those before `start`, and the readings are those
        from `start` on.
        """
        before, after = _split(series, start)
        with warnings.catch_warnings(action="ignore"):  # A series may have no readings.
            mean = np.nanmean(before, axis=0)
            spread = np.nanstd(before, axis=0, ddof=1) + _LEAST_SPREAD * np.abs(mean)
            distances = np.nanmax(np.abs(after - mean), axis=0)
            return _largest_by_target(series, distances / np.where(spread, spread, np.nan))


class LargestCpuRise:
    """A locator that blames the target whose CPU has risen by the largest factor.

    If there is no metric of CPU, it scores no target, so all of them tie.
    """

    def rank(self, series: pd.DataFrame, start: float) -> dict[str, float]:
        """Return each target's mean CPU from `start` on, divided by its median before `start`."""
        series = series.loc[:, [SeriesName.of(name).kind == "cpu" for name in series.columns]]
        before, after = _split(series, start)
        with warnings.catch_warnings(action="ignore"):  # A series may have no readings.
            factors = np.nanmean(after, axis=0) / np.nanmedian(before, axis=0)
        return _largest_by_target(series, factors)


class LargestOwnChange:
    """The method "heuristic" on series: a fixed formula on the same rows that the learners read.

    A change that many targets share, such as the missed deadlines on a full node, is only a
    symptom. So the formula blames the target with a large change that few other targets show.
    """

    def rank(self, series: pd.DataFrame, start: float) -> dict[str, float]:
        """Return each target's largest change, weighted by its share of all targets' changes."""
        rows = target_rows(series, start)
        changes = []
        for name in rows:
            stem = name.removesuffix("_z")  # A stem is a kind and a direction, such as "cpu_rise".
            if name.endswith("_z") and not stem.startswith(f"{ANY_KIND}_"):
                z, ratio = rows[f"{stem}_z"], rows[f"{stem}_ratio"]
                changes.append(z * ratio * rows[f"{stem}_share"])
        sizes = np.column_stack(changes)
        parts = sizes / np.where(sizes.any(axis=0), sizes.sum(axis=0), 1)
        scores = (np.sqrt(sizes) * parts**2).max(axis=1)
        return dict(zip(rows.index, scores.tolist(), strict=True))


# Every evaluation scores these baselines beside the user's methods.
BASELINES = {"chance": Chance, "z-score": LargestZScore, "cpu-rise": LargestCpuRise}


def _split(series: pd.DataFrame, start: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the readings before `start`, and those from `start` on."""
    values, is_before = series.to_numpy(float), series.index.to_numpy() < start
    return values[is_before], values[~is_before]


def _largest_by_target(series: pd.DataFrame, scores: np.ndarray) -> dict[str, float]:
    """Return for each target the largest of its series' scores."""
    targets = [SeriesName.of(name).target for name in series.columns.tolist()]
    return pd.Series(scores, targets, float).groupby(level=0).max().to_dict()
