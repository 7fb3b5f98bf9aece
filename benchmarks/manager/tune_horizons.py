"""This script tunes the horizons of `blind` and `diagnosed` under rich monitors.

Both managers try the same grid, on the same seeds below 1000. The best settings are recorded as
`TUNED` in benchmarks/pays/rich.py. Finished runs are kept under build/, so an interrupted search
resumes.
"""

import qosdx
from benchmarks.support import KEPT, print_table
from qosdx.diagnosis import train

SEEDS, DURATION, EPISODES = 8, "900s", 200
# Actions cost more in `confusable` and take longer to pay off, so its grid lies one step higher.
HORIZONS = {"reference": ["8s", "15s", "30s", "60s"], "confusable": ["15s", "30s", "60s", "120s"]}
FAULT_HORIZONS = ["10s", "20s", "45s", "90s"]


def main() -> None:
    for name, horizons in HORIZONS.items():
        grid = {
            "manager.load_model": ["itemised", "totals"],
            "manager.horizon": horizons,
            "manager.fault_horizon": FAULT_HORIZONS,
        }
        scenario = qosdx.load_scenario(name, {"duration": DURATION})
        model = train(qosdx.generate(scenario, EPISODES, jobs=-1))
        managers = ["blind", "diagnosed"]
        means = qosdx.sweep(
            scenario,
            grid,
            KEPT / "tune-horizons" / name,
            managers,
            seeds=SEEDS,
            first_seed=0,
            model=model,
            jobs=-1,
        ).means[["manager", *grid, "utility_lost_pct"]]
        best = means.groupby(["manager.load_model", "manager"])["utility_lost_pct"].idxmin()
        for title, table in (("Every setting", means), ("The best", means.loc[best])):
            print_table(f"{title} on `{name}`", table.columns, table.round(3).to_numpy())


if __name__ == "__main__":
    main()
