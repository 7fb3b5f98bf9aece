"""Rules that locate a fault without learning anything. A learned method has to beat them."""

import warnings

import numpy as np
import pandas as pd

from qosdx.diagnosis.locating.incident import SeriesName, targets_of
from qosdx.diagnosis.locating.rows import MEASURES, target_rows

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


class LargestChange:
    """This is `heuristic` on series: a fixed formula on the same rows that the learners read."""

    def rank(self, series: pd.DataFrame, start: float) -> dict[str, float]:
        """Return each target's largest product of z, ratio and share, over kinds and directions."""
        rows = target_rows(series, start)
        figures = rows.to_numpy()[:, : rows.shape[1] // 2 - len(MEASURES)]
        products = figures.reshape(len(rows), -1, 3).prod(axis=2)
        return dict(zip(rows.index, products.max(axis=1).tolist(), strict=True))


BASELINES = {"chance": Chance, "z-score": LargestZScore, "cpu-rise": LargestCpuRise}


def _split(series: pd.DataFrame, start: float) -> tuple[np.ndarray, np.ndarray]:
    values, is_before = series.to_numpy(float), series.index.to_numpy() < start
    return values[is_before], values[~is_before]


def _largest_by_target(series: pd.DataFrame, scores: np.ndarray) -> dict[str, float]:
    targets = [SeriesName.of(name).target for name in series.columns.tolist()]
    return pd.Series(scores, targets, float).groupby(level=0).max().to_dict()
