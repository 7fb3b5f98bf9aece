"""95% intervals for shares of incidents, where the incidents of one group are alike."""

import math

import numpy as np
import pandas as pd
from scipy.special import stdtrit

_NO_INTERVAL = math.nan, math.nan


def share_with_interval(hits: pd.Series, groups: pd.Series) -> tuple[float, float, float]:
    """Return the mean of hits between 0 and 1, and the ends of its interval.

    It is Wilson's interval, for as many independent incidents as would give the variance that is
    seen between the groups. Unlike a bootstrap, it is not empty when every incident is a miss.
    """
    share, (error, t) = float(hits.mean()), _standard_error(hits, groups)
    if math.isnan(error):
        return share, *_NO_INTERVAL
    independent = min(len(hits), share * (1 - share) / error**2) if error else len(hits)
    weight = t**2 / independent
    middle = share + weight / 2
    half = math.sqrt(weight * share * (1 - share) + weight**2 / 4)
    return share, max(0.0, (middle - half) / (1 + weight)), min(1.0, (middle + half) / (1 + weight))


def mean_with_interval(values: pd.Series, groups: pd.Series) -> tuple[float, float, float]:
    """Return the mean of paired differences, and the ends of Student's interval over the groups."""
    mean, (error, t) = float(values.mean()), _standard_error(values, groups)
    return mean, mean - t * error, mean + t * error


def _standard_error(values: pd.Series, groups: pd.Series) -> tuple[float, float]:
    """Return the jackknife's standard error of the mean over groups, and Student's quantile."""
    sums, counts = values.groupby(groups).agg(["sum", "count"]).to_numpy(float).T
    if len(sums) < 2:
        return _NO_INTERVAL
    without_each = (sums.sum() - sums) / (counts.sum() - counts)
    error = math.sqrt((len(sums) - 1) * np.var(without_each))
    return round(error, 12), float(stdtrit(len(sums) - 1, 0.975))
