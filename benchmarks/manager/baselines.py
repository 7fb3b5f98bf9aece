"""This script compares the managers that have no diagnoser on `reference`, at their defaults.

It uses 30 held-out seeds, on which nothing was tuned. benchmarks/pays/ has the other managers.
"""

import qosdx
from benchmarks.support import against_blind, loss_gaps, print_table

MANAGERS = ["none", "first-fit", "exhaustive", "blind", "wrong"]
COLUMNS = ["utility_lost_pct", "miss_pct", "actions", "candidates_per_alarm"]


def main() -> None:
    found = qosdx.compare(qosdx.load_scenario("reference"), MANAGERS, seeds=30, jobs=-1)
    against = {gap.manager: against_blind(gap) for gap in loss_gaps(found).itertuples()}
    means = found.means.set_index("manager")[COLUMNS].round(2)
    rows = [[*row, against.get(row.Index, "")] for row in means.itertuples()]
    print_table("Means on `reference`", ["manager", *COLUMNS, "Difference from blind (%)"], rows)


if __name__ == "__main__":
    main()
