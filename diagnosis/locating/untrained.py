"""Rules that locate a fault without learning anything. A learned method has to beat them."""

import warnings

import numpy as np
import pandas as pd

from qosdx.diagnosis.locating.incident import SeriesName, targets_of
from qosdx.diagnosis.locating.rows import ANY_KIND, target_rows

# A series' spread counts as at least this share of its mean, or one that was constant has no score.
_LEAST_SPREAD = 1e-3


class Chance:
    """Scores all targets alike, so that the first is drawn by lot."""

    def rank(self, series: pd.DataFrame, start: float) -> dict[str, float]:
        """Return the same score for every target."""
        return dict.fromkeys(targets_of(series), 1.0)


class LargestZScore:
    """Blames the target with the reading that lies furthest from its series' earlier mean."""

    def rank(self, series: pd.DataFrame, start: float) -> dict[str, float]:
        """Return each target's largest distance, in standard deviations."""
        before, after = _split(series, start)
        with warnings.catch_warnings(action="ignore"):  # A series may have no readings.
            mean = np.nanmean(before, axis=0)
            spread = np.nanstd(before, axis=0, ddof=1) + _LEAST_SPREAD * np.abs(mean)
            distances = np.nanmax(np.abs(after - mean), axis=0)
            return _largest_by_target(series, distances / np.where(spread, spread, np.nan))


class LargestCpuRise:
    """Blames the target whose CPU has risen by the largest factor. Without CPU it draws by lot."""

    def rank(self, series: pd.DataFrame, start: float) -> dict[str, float]:
        """Return each target's mean CPU since the start, over its median until then."""
        series = series.loc[:, [SeriesName.of(name).kind == "cpu" for name in series.columns]]
        before, after = _split(series, start)
        with warnings.catch_warnings(action="ignore"):  # A series may have no readings.
            factors = np.nanmean(after, axis=0) / np.nanmedian(before, axis=0)
        return _largest_by_target(series, factors)


class LargestOwnChange:
    """This is `heuristic` on series: a fixed formula on the same rows that the learners read.

    A change that many targets share, such as the misses on a full node, is a symptom. So it blames
    the target with a large change that is nearly its own.
    """

    def rank(self, series: pd.DataFrame, start: float) -> dict[str, float]:
        """Return each target's largest change, weighed by its part in that of all targets."""
        rows = target_rows(series, start)
        changes = [
            rows[f"{stem}_z"] * rows[f"{stem}_ratio"] * rows[f"{stem}_share"]
            for stem in (name.removesuffix("_z") for name in rows if name.endswith("_z"))
            if not stem.startswith(f"{ANY_KIND}_")
        ]
        sizes = np.column_stack(changes)
        parts = sizes / np.where(sizes.any(axis=0), sizes.sum(axis=0), 1)
        return dict(zip(rows.index, (np.sqrt(sizes) * parts**2).max(axis=1).tolist(), strict=True))


BASELINES = {"chance": Chance, "z-score": LargestZScore, "cpu-rise": LargestCpuRise}


def _split(series: pd.DataFrame, start: float) -> tuple[np.ndarray, np.ndarray]:
    values, is_before = series.to_numpy(float), series.index.to_numpy() < start
    return values[is_before], values[~is_before]


def _largest_by_target(series: pd.DataFrame, scores: np.ndarray) -> dict[str, float]:
    targets = [SeriesName.of(name).target for name in series.columns.tolist()]
    return pd.Series(scores, targets, float).groupby(level=0).max().to_dict()
