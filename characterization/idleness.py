"""Which servers are idle. Negligible only means steady: the load must be low, also of late."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from qosdx.characterization.changes.explanation import some
from qosdx.core.wording import quoted
from qosdx.formats.names.vocabulary import is_known_load, is_unnamed, resource_in
from qosdx.formats.series import Series

_DAY_S = 86_400
_RECENT = 0.1  # of a server's samples, and a day at most
_MOST_FRACTION = 1.05  # rates overshoot 1 a little
_CPU_PCT = 10.0
# Memory never empties, but two servers that stay below these fit into one machine.
_MEMORY_PCT, _MEMORY_P95_PCT = 50.0, 60.0
_REMEDY = "Set the limit in your unit with --idle-below."


class Limit(NamedTuple):
    """An idle server's mean, overall and of late, stays below `mean`."""

    mean: float
    p95: float
    must_be_negligible: bool = True

    @classmethod
    def of(cls, mean: float) -> "Limit":
        return cls(mean, 2 * mean)


def full_scale(series: Series) -> float | None:
    """100 for percent, 1 for fractions or cores, and None for another unit."""
    if series.unit:
        return {"%": 100.0, "cores": 1.0}.get(series.unit.lower())
    return 1.0 if 0 < series.values.max(axis=None) <= _MOST_FRACTION else 100.0


def limit_for(
    series: Series, stated: float | None, *, alone: bool = True
) -> tuple[Limit | None, list[str]]:
    """None where the metric is not known to be a whole load, and notes on what is assumed.

    Only a CPU's load can make a server idle. Other resources, if not `alone`, can keep it from it.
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
        return Limit.of(_CPU_PCT * scale / 100), [] if series.unit else _assumed(scale, peak)
    if alone or (series.unit is None and not 0 < peak <= _MOST_FRACTION * scale):
        return None, []
    percents = (_MEMORY_PCT, _MEMORY_P95_PCT) if resource == "memory" else (_CPU_PCT, 2 * _CPU_PCT)
    return Limit(percents[0] * scale / 100, percents[1] * scale / 100, False), []


def _assumed(scale: float, peak: float) -> list[str]:
    if scale == 1:
        return [f"No value exceeds {peak:.3g}, so loads are taken as fractions of 1. {_REMEDY}"]
    if 0 < peak < _CPU_PCT or peak > 10 * scale:
        return [f"Idleness assumes percent, but the highest value is {peak:.3g}. {_REMEDY}"]
    return []


def with_idleness(servers: pd.DataFrame, series: Series, limit: Limit | None) -> pd.DataFrame:
    """The servers' table with `recent` and `p95`, and with `idle` judged by them too."""
    x = series.values.to_numpy(float, na_value=np.nan)
    present = ~np.isnan(x)
    count = np.minimum(np.ceil(_RECENT * present.sum(axis=0)), np.ceil(_DAY_S / series.step_s))
    is_recent = present & (present[::-1].cumsum(axis=0, dtype=np.int32)[::-1] <= count)
    table, at = servers.copy(), servers.columns.get_loc("mean")
    table.insert(at + 1, "recent", x.sum(axis=0, where=is_recent) / np.where(count, count, np.nan))
    table.insert(at + 2, "p95", series.values.quantile(0.95).to_numpy())
    if limit is None:
        return table.assign(idle=None)
    is_steady = (table["class"] == "negligible") | (not limit.must_be_negligible)
    is_low = (table[["mean", "recent"]] < limit.mean).all(axis=1) & (table["p95"] < limit.p95)
    return table.assign(idle=is_steady & is_low)


def describe_idleness(
    servers: pd.DataFrame, limit: Limit | None, series: Series, most: int
) -> list[str]:
    """A sentence on who is idle, then on those who only look it. Each names `most` servers."""
    if limit is None:
        return [_why_unjudged(series)]
    servers = servers.sort_values("mean", kind="stable")
    idle, low, lately = servers["idle"], *(servers[key] < limit.mean for key in ("mean", "recent"))
    steady = (servers["class"] == "negligible") | (not limit.must_be_negligible)
    meaning = (
        f"{'negligible, with ' * limit.must_be_negligible}a mean below {limit.mean:g}, of late "
        f"too, and a 95th percentile below {limit.p95:g}"
    )
    is_even = lately & (servers["p95"] < limit.p95)
    lines = [] if idle.any() else [f"No server is idle ({meaning})."]
    for title, chosen in (
        (f"Idle ({meaning})", idle),
        ("Low on average, but busy of late or at times", low & ~is_even),
        ("Low of late, but not throughout", lately & ~low),
        ("Lightly loaded, but more active than the negligible ones", low & is_even & ~steady),
        ("Negligible, but too loaded to be idle", (servers["class"] == "negligible") & ~low),
    ):
        if names := list(servers.index[chosen & servers["std"].notna()]):
            lines.append(f"{title}, {len(names):,} of {len(servers):,}: {some(names, most)}.")
    if idle.any() and is_unnamed(series.metric or "value"):
        lines.append("The input names no metric, so this holds only if its values are loads.")
    return lines


def _why_unjudged(series: Series) -> str:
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
