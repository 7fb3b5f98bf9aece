"""Scores a detector: how early it warns of missed deadlines, and how often it warns in vain.

A *warning* is an `overload` or a `forecast` alarm. A manager's actions prevent the overload that a
warning foretold, so set `manager.dry_run` to judge a detector alone.
"""

import numpy as np
import pandas as pd

from qosdx.core.units import SECOND
from qosdx.scenarios.files.schema import ScenarioFile
from qosdx.scenarios.results.over_time import by_node

# Two samples with misses belong to one spell if they are at most this far apart.
_QUIET_SAMPLES = 5


def spells(missing: np.ndarray) -> list[np.ndarray]:
    """Return the spells of missed deadlines, each as the indexes of its samples with misses.

    Args:
        missing: Whether deadlines were missed at each sample.
    """
    samples = np.flatnonzero(missing)
    breaks = np.flatnonzero(np.diff(samples) > _QUIET_SAMPLES) + 1
    return np.split(samples, breaks) if len(samples) else []


def warning_totals(
    alarms: pd.DataFrame, over_time: pd.DataFrame, file: ScenarioFile
) -> dict[str, float | None]:
    """Return the two totals that score a run's warnings.

    Both look a *reach* ahead or back, which is twice `manager.forecast`.

    Args:
        alarms: The run's table of alarms.
        over_time: Its table `nodes_over_time`.
        file: The scenario, which gives the thresholds and the warm-up.

    Returns:
        `false_alarms` and `lead_time_s`. A warning is false if its node neither is overloaded nor
        becomes so within the reach. The lead time is the mean, over the spells of misses, of the
        time since the first warning within the reach before the spell. A spell without a warning
        counts as 0. The lead time is None if there is no alarm or no spell.
    """
    settings, warmup_s = file.manager, file.warmup_ns / SECOND
    reach_s, full_pct = 2 * settings.forecast_ns / SECOND, 100 * settings.overload
    if alarms.empty:
        return {"false_alarms": 0, "lead_time_s": None}
    cpu_pct, memory_pct = by_node(over_time, "cpu_pct"), by_node(over_time, "memory_pct")
    ends_s = cpu_pct.index.to_numpy()
    starts_s = np.r_[0, ends_s[:-1]]
    missing = by_node(over_time, "miss_pct").to_numpy() > 100 * settings.misses
    overloaded = missing | (np.maximum(cpu_pct, memory_pct).to_numpy() > full_pct)

    warnings = alarms[alarms["kind"].isin(["overload", "forecast"])]
    times_s = warnings["time_s"].to_numpy()
    premature = (warnings["true_load_pct"].to_numpy() <= full_pct) & (times_s >= warmup_s)
    rows_of = warnings.groupby("node").indices
    false_alarms, leads_s = 0, []
    for column, node in enumerate(cpu_pct.columns):
        rows = rows_of.get(node, np.zeros(0, int))
        warned_s, overloaded_s = times_s[rows], ends_s[overloaded[:, column]]
        before = overloaded_s.searchsorted(warned_s)
        came_true = overloaded_s.searchsorted(warned_s + reach_s, "right") > before
        false_alarms += int((premature[rows] & ~came_true).sum())
        for spell in spells(missing[:, column]):
            start_s = starts_s[spell[0]]
            if start_s >= warmup_s:
                in_reach_s = warned_s[(warned_s >= start_s - reach_s) & (warned_s < start_s)]
                leads_s.append(start_s - in_reach_s.min(initial=start_s))
    lead_time_s = float(np.mean(leads_s)) if leads_s else None
    return {"false_alarms": false_alarms, "lead_time_s": lead_time_s}
