"""Tunes `blind` and `diagnosed` alike: the same grid of horizons, on the same seeds below 1000.

Its winners are `TUNED` in when_diagnosis_pays.py. Finished runs are kept under build/, so it
resumes when interrupted.
"""

from pathlib import Path

from support import print_table

import qosdx
from qosdx.diagnosis import train

SEEDS, DURATION, EPISODES = 8, "900s", 200
GRID = {
    "manager.load_model": ["itemised", "totals"],
    "manager.horizon": ["15s", "30s", "60s"],
    "manager.fault_horizon": ["10s", "20s", "45s", "90s"],
}
KEPT = Path(__file__).resolve().parents[1] / "build" / "tune-horizons"


def main() -> None:
    for name in ("reference", "confusable"):
        scenario = qosdx.load_scenario(name, {"duration": DURATION})
        model = train(qosdx.generate(scenario, EPISODES, jobs=-1))
        managers = ["blind", "diagnosed"]
        means = qosdx.sweep(
            scenario, GRID, KEPT / name, managers, seeds=SEEDS, first_seed=0, model=model, jobs=-1
        ).means[["manager", *GRID, "utility_lost_pct"]]
        best = means.groupby(["manager.load_model", "manager"])["utility_lost_pct"].idxmin()
        for title, table in (("Every setting", means), ("The best", means.loc[best])):
            print_table(f"{title} on `{name}`", table.columns, table.round(3).to_numpy())


if __name__ == "__main__":
    main()
