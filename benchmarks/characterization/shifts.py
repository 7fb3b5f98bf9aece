"""This script measures how well `find_shifts` finds steps in load, against a simple baseline.

The test is semi-synthetic: each server of a real trace gets one step up or down at a random time,
at least three days from both ends. False alarms are counted on planted (synthetic) fleets, which
have no steps.

The constants of `find_shifts` were chosen on the trace marked "tuning" and on planted fleets with
seeds below 1000. With the argument `tune`, the script uses only those.
"""

import sys

import numpy as np
import pandas as pd

from benchmarks.support import DATA, has_data, print_table
from qosdx.characterization import find_shifts, planted_fleet
from qosdx.formats.series import read_series

DAY, ROUNDS = 288, 5
FIRST_SEED = 0 if "tune" in sys.argv else 1000


def with_steps(values: pd.DataFrame, points: float, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the trace with one step added to each server, and each step's `start` and `sign`.

    A step down is made by adding the load before the step instead of after it.
    """
    rng, count = np.random.default_rng(seed), values.shape[1]
    starts, signs = rng.integers(3 * DAY, len(values) - 3 * DAY, count), rng.choice([-1, 1], count)
    is_added = (np.arange(len(values))[:, None] >= starts) == (signs > 0)
    return values + points * is_added, pd.DataFrame(
        {"start": starts, "sign": signs}, values.columns
    )


def found_pct(found: pd.DataFrame, steps: pd.DataFrame) -> float:
    """Return the percentage of servers whose step was found within a day, with the right sign."""
    true = steps.loc[found["server"]].reset_index(drop=True)
    is_near = (found["start"] - true["start"]).abs() <= DAY
    is_right = is_near & (np.sign(found["after"] - found["before"]) == true["sign"])
    return (
        100
        * found["server"][is_right & found["kind"].isin(["shift", "floor"])].nunique()
        / len(steps)
    )


def largest_step(values: pd.DataFrame, least: float = 10) -> pd.DataFrame:
    """Return the baseline's findings, with the columns that `found_pct` reads.

    The baseline reports each server's largest difference between the means of two neighbouring
    days, if that is at least `least` points.
    """
    steps = values.groupby(np.arange(len(values)) // DAY).mean().diff().fillna(0)
    days = steps.abs().idxmax()
    after = [steps.at[day, name] for name, day in days.items()]
    found = pd.DataFrame({"server": days.index, "start": days.to_numpy() * DAY, "after": after})
    return found.assign(kind="shift", before=0).query("abs(after) >= @least").reset_index(drop=True)


def on_trace(values: pd.DataFrame) -> list[list[object]]:
    """Return a table row for our rule and one for the baseline, both applied to one trace."""
    rows = []
    for name, rule in ("ours", find_shifts), ("largest step", largest_step):
        shares = []
        for points in 20, 15:
            stepped = [with_steps(values, points, FIRST_SEED + seed) for seed in range(ROUNDS)]
            shares.append(f"{np.mean([found_pct(rule(v), steps) for v, steps in stepped]):.1f}")
        rows.append([values.shape[1], name, *shares, rule(values)["server"].nunique()])
    return rows


def weekends(values: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Return the trace with each server's load lowered by up to half on two days of every week."""
    rng, days = np.random.default_rng(seed), np.arange(len(values)) // DAY
    is_weekend = (days + seed) % 7 < 2
    return values * (1 - np.outer(is_weekend, rng.uniform(0, 0.5, values.shape[1])))


def main() -> None:
    rows = []
    for days in 7, 10, 14, 28, 60:
        seeds = range(FIRST_SEED, FIRST_SEED + 20)
        fleets = {seed: planted_fleet(samples=days * DAY, seed=seed)[0] for seed in seeds}
        for kinds in fleets.values(), [weekends(fleet, seed) for seed, fleet in fleets.items()]:
            counts = [sum(len(rule(f)) for f in kinds) for rule in (find_shifts, largest_step)]
            rows.append([days, "yes" if len(rows) % 2 else "no", *counts])
    print_table("Findings in 1,000 planted servers", ["Days", "Weekends", "Ours", "Baseline"], rows)
    if not has_data():
        return
    month = read_series([DATA / "traces" / "bitbrains_rnd_aug_150.csv.gz"]).values
    traces = {"Bitbrains 1-50 (tuning)": month.iloc[:, :50]}
    if FIRST_SEED:
        traces["Bitbrains 51-150"] = month.iloc[:, 50:]
        traces["Azure"] = read_series([DATA / "traces" / "azure2017_28d_50.csv.gz"]).values
    header = ["Trace", "Servers", "Rule", "20 points (%)", "15 points (%)", "Untouched: servers"]
    rows = [[name, *row] for name, values in traces.items() for row in on_trace(values)]
    print_table("Steps found within a day", header, rows)


if __name__ == "__main__":
    main()
