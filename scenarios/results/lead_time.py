"""How early a detector warns, and how often for nothing.

A manager's actions prevent the overload that a warning foretold, so to judge a detector alone,
set `manager.dry_run`.
"""

import numpy as np
import pandas as pd

from qosdx.core.units import SECOND
from qosdx.scenarios.files.schema import ScenarioFile

_QUIET_SAMPLES = 5  # without misses, between two spells of them


def spells(missing: np.ndarray) -> list[np.ndarray]:
    """The numbers of the samples with misses, in groups that quiet stretches separate."""
    samples = np.flatnonzero(missing)
    breaks = np.flatnonzero(np.diff(samples) > _QUIET_SAMPLES) + 1
    return np.split(samples, breaks) if len(samples) else []


def foresight(
    alarms: pd.DataFrame, over_time: pd.DataFrame, file: ScenarioFile
) -> dict[str, float | None]:
    """The count of `false_alarms`, and the mean `lead_time_s`.

    A warning, an overload or forecast alarm, is false if its node neither is overloaded nor
    becomes so within twice `manager.forecast`. A spell of misses has the lead of the first warning
    within that time before it, or 0.
    """
    settings, warmup_s = file.manager, file.warmup_ns / SECOND
    reach_s, full_pct = 2 * settings.forecast_ns / SECOND, 100 * settings.overload
    if alarms.empty:
        return {"false_alarms": 0, "lead_time_s": None}
    times_s = over_time["time_s"].unique()
    starts_s = np.r_[0, times_s[:-1]]
    columns = over_time[["cpu_pct", "memory_pct", "miss_pct"]].to_numpy()
    cpu, memory, missed = columns.reshape(len(times_s), -1, 3).T  # each by node and time
    missing = missed > 100 * settings.misses
    overloaded = missing | (np.maximum(cpu, memory) > full_pct)
    warnings = alarms[alarms["kind"].isin(["overload", "forecast"])]
    doubted, numbers = (
        (warnings["true_load_pct"] <= full_pct).to_numpy(),
        warnings.groupby("node").indices,
    )
    all_s, false, leads_s = warnings["time_s"].to_numpy(), 0, []
    for index, node in enumerate(over_time["node"][: len(cpu)]):
        own = numbers.get(node, np.zeros(0, int))
        warned_s, bad_s = all_s[own], times_s[overloaded[index]]
        came = bad_s.searchsorted(warned_s + reach_s, "right") > bad_s.searchsorted(warned_s)
        false += int((doubted[own] & ~came & (warned_s >= warmup_s)).sum())
        for start_s in (starts_s[spell[0]] for spell in spells(missing[index])):
            early_s = warned_s[(warned_s >= start_s - reach_s) & (warned_s < start_s)]
            leads_s += [start_s - early_s.min(initial=start_s)] * int(start_s >= warmup_s)
    return {"false_alarms": false, "lead_time_s": float(np.mean(leads_s)) if leads_s else None}
