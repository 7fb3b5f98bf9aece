"""95% confidence intervals for scores over incidents that come in groups.

The incidents of one group are alike, so they are not independent. The intervals therefore rest on
the variation between groups, which the jackknife measures by leaving out one group at a time.
"""

import math

import numpy as np
import pandas as pd
from scipy.special import stdtrit

_NO_INTERVAL = math.nan, math.nan


def share_with_interval(hits: pd.Series, groups: pd.Series) -> tuple[float, float, float]:
    """Return the share of hits, with its 95% interval.

    The interval is Wilson's, for as many independent incidents as would give the variance that is
    seen between the groups. Unlike a bootstrap interval, it has a width even if every incident is a
    miss.

    Args:
        hits: Each incident's score, from 0 to 1.
        groups: Each incident's group.

    Returns:
        The mean, and the low and high ends of the interval. The ends are NaN for a single group.
    """
    share = float(hits.mean())
    error, t = _standard_error(hits, groups)
    if math.isnan(error):
        return share, *_NO_INTERVAL
    independent: float = len(hits)
    if error:
        independent = min(independent, share * (1 - share) / error**2)
    weight = t**2 / independent
    middle = share + weight / 2
    half = math.sqrt(weight * share * (1 - share) + weight**2 / 4)
    low = (middle - half) / (1 + weight)
    high = (middle + half) / (1 + weight)
    return share, max(0.0, low), min(1.0, high)


def mean_with_interval(values: pd.Series, groups: pd.Series) -> tuple[float, float, float]:
    """Return the mean of some values, with Student's 95% interval over their groups.

    Args:
        values: A number for each incident, such as the difference between two methods' hits.
        groups: Each incident's group.

    Returns:
        The mean, and the low and high ends of the interval. The ends are NaN for a single group.
    """
    mean = float(values.mean())
    error, t = _standard_error(values, groups)
    return mean, mean - t * error, mean + t * error


def _standard_error(values: pd.Series, groups: pd.Series) -> tuple[float, float]:
    """Return the jackknife's standard error of the mean, and Student's t for a 95% interval.

    Both are NaN for fewer than two groups.
    """
    sums, counts = values.groupby(groups).agg(["sum", "count"]).to_numpy(float).T
    if len(sums) < 2:
        return _NO_INTERVAL
    without_each = (sums.sum() - sums) / (counts.sum() - counts)
    error = math.sqrt((len(sums) - 1) * np.var(without_each))
    return round(error, 12), float(stdtrit(len(sums) - 1, 0.975))
