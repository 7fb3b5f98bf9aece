"""Which servers are idle, for the command `qosdx characterize`.

A *negligible* server is only steady, and may be steadily busy. To be *idle*, its load must also be
low: on average, in its recent samples, and at its 95th percentile. A low value need not be a low
load, as with a CPU's idle time, so a default limit applies only to metrics that are known.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from qosdx.characterization.changes.explanation import some
from qosdx.core.wording import quoted
from qosdx.formats.names.vocabulary import is_known_load, is_unnamed, resource_in
from qosdx.formats.series import Series

_DAY_S = 86_400
_RECENT = 0.1  # This last share of a server's samples counts as recent, but a day at most.
_MOST_FRACTION = 1.05  # Values up to this are taken as fractions, since rates overshoot 1 a little.
_CPU_PCT = 10.0  # This is the default limit on the mean of a CPU, and of a disk or a network too.
# Memory never empties, but two servers that stay below these fit into one machine.
_MEMORY_PCT, _MEMORY_P95_PCT = 50.0, 60.0
_REMEDY = "Set the limit in your unit with --idle-below."


class Limit(NamedTuple):
    """The limits that an idle server stays below, in the unit of the values."""

    mean: float  # This limits both the overall mean and the recent mean.
    p95: float  # This limits the 95th percentile.
    must_be_negligible: bool = True  # If this is False, the metric is judged by its level alone.

    @classmethod
    def of(cls, mean: float) -> "Limit":
        """Return the limit with this mean, and twice as much for the 95th percentile."""
        return cls(mean, 2 * mean)


def full_scale(series: Series) -> float | None:
    """Return the value of a full load: 100 for percent, 1 for fractions or cores, or else None.

    Values without a unit are taken as percent, or as fractions if none is much above 1.
    """
    if series.unit:
        return {"%": 100.0, "cores": 1.0}.get(series.unit.lower())
    return 1.0 if 0 < series.values.max(axis=None) <= _MOST_FRACTION else 100.0


def limit_for(
    series: Series, stated: float | None, *, alone: bool = True
) -> tuple[Limit | None, list[str]]:
    """Return the limit below which a metric counts as idle, and notes on what that assumes.

    By default, only a CPU's load can make a server idle. Other resources can only keep a server
    from being idle, so they get a default limit only beside other metrics.

    Args:
        series: The metric's values, with its name and unit.
        stated: The limit on the mean that the user gave, if any.
        alone: Whether this is the only metric that is judged.

    Returns:
        The limit, and a list of notes for the user. The limit is None if none was stated and the
        metric is not known to be a whole load.
    """
    name = series.metric or "load"
    resource = resource_in(name) or "cpu"
    is_main = alone or resource == "cpu"
    if stated is not None:
        return Limit.of(stated)._replace(must_be_negligible=is_main), []
    scale, peak = full_scale(series), series.values.max(axis=None)
    if scale is None or series.doubt or not is_known_load(name) or resource == "misses":
        return None, []
    if resource == "cpu":
        notes = [] if series.unit else _assumed(scale, peak)
        return Limit.of(_CPU_PCT * scale / 100), notes
    if alone or (series.unit is None and not 0 < peak <= _MOST_FRACTION * scale):
        return None, []
    if resource == "memory":
        mean_pct, p95_pct = _MEMORY_PCT, _MEMORY_P95_PCT
    else:
        mean_pct, p95_pct = _CPU_PCT, 2 * _CPU_PCT
    return Limit(mean_pct * scale / 100, p95_pct * scale / 100, must_be_negligible=False), []


def _assumed(scale: float, peak: float) -> list[str]:
    """Return a note on the scale that is assumed for values without a unit, if it is in doubt."""
    if scale == 1:
        return [f"No value exceeds {peak:.3g}, so loads are taken as fractions of 1. {_REMEDY}"]
    if 0 < peak < _CPU_PCT or peak > 10 * scale:
        return [f"Idleness assumes percent, but the highest value is {peak:.3g}. {_REMEDY}"]
    return []


def with_idleness(servers: pd.DataFrame, series: Series, limit: Limit | None) -> pd.DataFrame:
    """Return the servers' table with the columns `recent` and `p95`, and `idle` judged anew.

    Args:
        servers: The table `Characterization.servers`.
        series: The values from which that table was made.
        limit: The limits of an idle server. With None, `idle` is None for every server.
    """
    x = series.values.to_numpy(float, na_value=np.nan)
    present = ~np.isnan(x)
    samples_a_day = np.ceil(_DAY_S / series.step_s)
    recent_count = np.minimum(np.ceil(_RECENT * present.sum(axis=0)), samples_a_day)
    count_from_end = present[::-1].cumsum(axis=0, dtype=np.int32)[::-1]
    is_recent = present & (count_from_end <= recent_count)
    recent_sum = x.sum(axis=0, where=is_recent)
    recent_mean = recent_sum / np.where(recent_count, recent_count, np.nan)
    table = servers.copy()
    at = servers.columns.get_loc("mean")
    table.insert(at + 1, "recent", recent_mean)
    table.insert(at + 2, "p95", series.values.quantile(0.95).to_numpy())
    if limit is None:
        return table.assign(idle=None)
    is_steady = (table["class"] == "negligible") | (not limit.must_be_negligible)
    has_low_means = (table[["mean", "recent"]] < limit.mean).all(axis=1)
    is_low = has_low_means & (table["p95"] < limit.p95)
    return table.assign(idle=is_steady & is_low)


def describe_idleness(
    servers: pd.DataFrame, limit: Limit | None, series: Series, most: int
) -> list[str]:
    """Return a sentence on the idle servers, and one on each kind that only looks idle.

    Args:
        servers: The table from `with_idleness`.
        limit: The limits of an idle server. With None, the one sentence says why none was judged.
        series: The values, whose metric and unit the sentences may name.
        most: The most servers that one sentence names.
    """
    if limit is None:
        return [_why_unjudged(series)]
    servers = servers.sort_values("mean", kind="stable")
    idle = servers["idle"]
    low = servers["mean"] < limit.mean
    lately = servers["recent"] < limit.mean
    steady = (servers["class"] == "negligible") | (not limit.must_be_negligible)
    meaning = f"a mean below {limit.mean:g}, of late too, and a 95th percentile below {limit.p95:g}"
    if limit.must_be_negligible:
        meaning = f"negligible, with {meaning}"
    is_even = lately & (servers["p95"] < limit.p95)
    lines = [] if idle.any() else [f"No server is idle ({meaning})."]
    for title, chosen in (
        (f"Idle ({meaning})", idle),
        ("Low on average, but busy of late or at times", low & ~is_even),
        ("Low of late, but not throughout", lately & ~low),
        ("Lightly loaded, but more active than the negligible ones", low & is_even & ~steady),
        ("Negligible, but too loaded to be idle", (servers["class"] == "negligible") & ~low),
    ):
        names = list(servers.index[chosen & servers["std"].notna()])
        if names:
            count = f"{len(names):,} of {len(servers):,}"
            lines.append(f"{title}, {count}: {some(names, most)}.")
    if idle.any() and is_unnamed(series.metric or "value"):
        lines.append("The input names no metric, so this holds only if its values are loads.")
    return lines


def _why_unjudged(series: Series) -> str:
    """Return the sentence that says why this metric has no default limit."""
    if series.doubt:
        return (
            f"No server is called idle, since {quoted(series.doubt)} came with the values, and may "
            "name another metric than a CPU's load. If they are loads, give --idle-below 10."
        )
    what = f"{series.metric or 'the input'}" + (f", in {series.unit}," if series.unit else "")
    return (
        f"No server is called idle, since {what} is not known to be its whole load as a share of "
        "its CPU. To judge by it anyway, give --idle-below."
    )
