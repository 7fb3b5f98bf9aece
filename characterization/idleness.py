"""Which servers are idle. Negligible only means steady: the mean load must be low as well."""

import math
import re
from dataclasses import replace

from qosdx.characterization.analysis import Characterization
from qosdx.characterization.changes.explanation import some
from qosdx.characterization.settings import Settings
from qosdx.formats.series import Series

NOT_JUDGED = -math.inf
_NOT_A_LOAD = re.compile(
    r"idle|wait|steal|^(?!.*cpu).*(?<![a-z])(miss|mem|swap|disk|network|byte|latency|error)", re.I
)
_PERCENT = re.compile(r"%|percent|pct", re.I)


def fit_idle_limit(series: Series, settings: Settings) -> tuple[Settings, list[str]]:
    """The default limit is in percent of a CPU. Adapt it where the series is clearly not."""
    if series.metric and _NOT_A_LOAD.search(series.metric):
        return replace(settings, idle_below=NOT_JUDGED), []
    if series.metric and _PERCENT.search(series.metric):
        return settings, []
    peak, limit = series.values.max().max(), settings.idle_below
    remedy = "Set the limit in your unit with --idle-below."
    if 0 < peak <= 1.05:  # rates overshoot 1 a little
        note = f"No value exceeds {peak:.3g}, so loads are taken as fractions of 1. {remedy}"
        return replace(settings, idle_below=limit / 100), [note]
    if 0 < peak < limit or peak > 1000:
        return settings, [
            f"Idleness assumes percent, but the highest value is {peak:.3g}. {remedy}"
        ]
    return settings, []


def describe_idleness(found: Characterization, metric: str | None, most: int) -> list[str]:
    """A sentence on who is idle, then on those who only look it. Each names `most` servers."""
    servers, limit = found.servers.sort_values("mean", kind="stable"), found.settings.idle_below
    if limit == NOT_JUDGED:
        return [
            f"No server is called idle, since {metric} does not look like a CPU load. "
            "To judge by it anyway, give --idle-below."
        ]
    steady, low = servers["class"] == "negligible", servers["mean"] < limit
    meaning = f"negligible, with a mean below {limit:g}"
    lines = [] if servers["idle"].any() else [f"No server is idle ({meaning})."]
    for title, chosen in (
        (f"Idle ({meaning})", servers["idle"]),
        (
            "Lightly loaded, but more active than the negligible ones",
            low & ~steady & servers["std"].notna(),
        ),
        ("Negligible, but too loaded to be idle", steady & ~low),
    ):
        if names := list(servers.index[chosen]):
            lines.append(f"{title}, {len(names):,} of {len(servers):,}: {some(names, most)}.")
    return lines
