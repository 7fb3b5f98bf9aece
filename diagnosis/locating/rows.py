"""Turning an incident's series into one row for each target, on which any classifier can learn.

A *target* is a task, node, link or service. A metric's *kind* is its first word, such as "cpu" in
"cpu_pct". A target's row says how each kind of metric rose and fell at the fault's start, and how
that compares with the other targets. Every figure is a ratio or a rank, so it depends on neither
the units of the metrics nor the size of the system.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from qosdx.diagnosis.locating.incident import SeriesName

ANY_KIND = "any"  # The features of this kind hold a target's largest change among all kinds.
_MEASURES = tuple(
    f"{direction}_{measure}"
    for direction in ("rise", "fall")
    for measure in ("z", "ratio", "share")
)

# The first and last deciles of a normal distribution lie this many standard deviations apart.
_DECILE_SPAN = 2.56
# A series that was flat or zero would change by an infinite factor. So every divisor gains this
# share of the metric's typical size, or a tenth of that share of the series' own size.
_FLOOR = 0.01
_TINY = 1e-300  # With it, a series that is zero throughout has changed by 0, and not by 0 / 0.


class _SeriesKeys(NamedTuple):
    """What the names of the columns say about each series.

    Attributes:
        targets: The distinct targets, in the order of their first columns.
        kinds: The distinct kinds of metric, sorted.
        target: For each column, the position of its target in `targets`.
        kind: For each column, the position of its kind in `kinds`.
        of_metrics: For each metric, the positions of its columns.
    """

    targets: list[str]
    kinds: list[str]
    target: np.ndarray
    kind: np.ndarray
    of_metrics: list[np.ndarray]


def target_rows(series: pd.DataFrame, start: float) -> pd.DataFrame:
    """Return a row of features for each target, from the changes of its series at `start`.

    Args:
        series: A table by time in seconds, with a column "target:metric" for each series.
        start: The time at which the fault began, in the same seconds.

    Returns:
        A table indexed by target, with columns such as `cpu_rise_z` and `cpu_rise_z_rank`. Each
        kind of metric has the figures `z`, `ratio` and `share` for its rise and for its fall. A
        figure is the largest among the target's series of that kind. A rank is given as its
        reciprocal: 1 for the largest among the targets, 1/2 for the next, and 0 without a change.
    """
    columns = _columns(tuple(series.columns.tolist()))
    values, is_before = series.to_numpy(float), series.index.to_numpy() < start
    changes = _changes(values[is_before], values[~is_before], columns)

    largest = np.zeros((len(columns.targets), len(columns.kinds) + 1, len(_MEASURES)))
    np.maximum.at(largest, (columns.target, columns.kind), changes)
    largest[:, -1] = largest.max(axis=1)
    figures = largest.reshape(len(largest), -1)
    # Rounding keeps a tie from being broken by the last digit, which does depend on the units.
    ranks = (figures > 0) / rankdata(-figures.round(9), "max", axis=0)

    names = [f"{kind}_{measure}" for kind in [*columns.kinds, ANY_KIND] for measure in _MEASURES]
    names += [f"{name}_rank" for name in names]
    return pd.DataFrame(np.hstack([figures, ranks]), columns.targets, names)


def _changes(before: np.ndarray, after: np.ndarray, columns: _SeriesKeys) -> np.ndarray:
    """Return the `_MEASURES` of each series, from its readings before and after the start.

    A rise goes from the median before to the upper quartile after, and a fall to the lower
    quartile. A series that lacks readings on one side counts as unchanged. The measures are:

    - z: the change over the series' spread before the start, on a logarithmic scale.
    - ratio: the logarithm of the factor by which the series changed.
    - share: the change over the largest change of the same metric on any target.
    """
    low, usual, high = _quantiles(before, [0.1, 0.5, 0.9])
    # A quartile catches a fault that shows in only some of the readings, but not a single spike.
    lower, higher = _quantiles(after, [0.25, 0.75])
    size = np.nan_to_num(np.abs([usual, lower, higher])).max(axis=0)
    rise_and_fall = np.nan_to_num([higher - usual, usual - lower]).clip(min=0)

    typical_size, largest = np.empty_like(size), np.empty_like(rise_and_fall)
    for same in columns.of_metrics:
        typical_size[same] = np.sort(size[same])[len(same) // 2]
        largest[:, same] = rise_and_fall[:, same].max(axis=1, keepdims=True)
    floor = _FLOOR * np.maximum(typical_size, size / 10) + _TINY

    z = np.log1p(rise_and_fall / ((high - low) / _DECILE_SPAN + floor))
    ratio = np.log1p(rise_and_fall / (np.abs([usual, lower]) + floor))
    share = rise_and_fall / (largest + _TINY)
    by_direction = np.stack([z, ratio, share], axis=1)
    return np.nan_to_num(by_direction.reshape(len(_MEASURES), -1).T)


def _quantiles(values: np.ndarray, shares: list[float]) -> np.ndarray:
    """Return the quantiles of each column, ignoring NaN.

    `np.nanquantile` gives the same result, but takes a hundred times as long.
    """
    if not len(values):
        return np.full((len(shares), values.shape[1]), np.nan)
    ordered = np.sort(values, axis=0)  # The missing readings come last.
    last = np.maximum(np.count_nonzero(~np.isnan(values), axis=0) - 1, 0)
    places = np.outer(shares, last)
    below = np.take_along_axis(ordered, np.floor(places).astype(int), axis=0)
    above = np.take_along_axis(ordered, np.ceil(places).astype(int), axis=0)
    return below + (above - below) * (places % 1)


@lru_cache(maxsize=8)  # A run asks about the same columns thousands of times.
def _columns(columns: tuple[str, ...]) -> _SeriesKeys:
    names = [SeriesName.of(column) for column in columns]
    target, targets = pd.factorize(pd.Series([name.target for name in names]))
    kind, kinds = pd.factorize(pd.Series([_kind(name) for name in names]), sort=True)
    metric, metrics = pd.factorize(pd.Series([name.metric for name in names]))
    of_metrics = [np.flatnonzero(metric == number) for number in range(len(metrics))]
    return _SeriesKeys(targets.tolist(), kinds.tolist(), target, kind, of_metrics)


def _kind(name: SeriesName) -> str:
    """Return the kind of a series' metric, renamed if it would clash with `ANY_KIND`."""
    return f"{ANY_KIND}-other" if name.kind == ANY_KIND else name.kind
