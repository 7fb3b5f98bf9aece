"""This script measures how two settings for changes of quality level affect `blind`.

One is a margin of CPU that must stay free when a level is raised. The other is a pause that each
change of level costs the task. Both are compared with the default settings, on the scenario
`reference`.
"""

import pandas as pd

import qosdx
from benchmarks.support import against_blind, loss_gaps, print_table

SEEDS, DURATION = 30, "900s"
CALM = {"manager.raise_margin": 0.08}
PAUSE = {"actions.qos_pause": "1s"}
SETTINGS = {"blind": {}, "margin": CALM, "pause": PAUSE, "both": CALM | PAUSE}


def main() -> None:
    runs = []
    for name, settings in SETTINGS.items():
        scenario = qosdx.load_scenario("reference", {"duration": DURATION, **settings})
        runs.append(qosdx.compare(scenario, {name: "blind"}, seeds=SEEDS, jobs=-1).runs)
    found = qosdx.Comparison(pd.concat(runs))
    gaps = loss_gaps(found)
    against = {gap.manager: against_blind(gap) for gap in gaps.itertuples()}
    rows = [
        (
            SETTINGS[row.manager],
            f"{row.actions:.0f}",
            against.get(row.manager, "-"),
            f"{row.miss_pct:.2f}",
        )
        for row in found.means.itertuples()
    ]
    print_table("Changes of level", ["Settings", "Actions", "Utility lost (%)", "Misses (%)"], rows)


if __name__ == "__main__":
    main()
