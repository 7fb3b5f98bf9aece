"""This script compares the managers on the scenario `driving`, at its own rate of faults and more.

It takes about 12 minutes on two cores.
"""

import qosdx
from benchmarks.support import against_blind, loss_gaps, print_table

SEEDS, FIRST_SEED = 30, 1000
# The second rate gives each node as many faults as it has in `air-defence`.
CASES = {"300s": ["none", "first-fit", "blind", "oracle"], "80s": ["none", "blind"]}


def main() -> None:
    for every, managers in CASES.items():
        scenario = qosdx.load_scenario("driving", {"faults.every": every})
        found = qosdx.compare(scenario, managers, seeds=SEEDS, first_seed=FIRST_SEED, jobs=-1)
        gaps = {gap.manager: against_blind(gap) for gap in loss_gaps(found).itertuples()}
        columns = ["utility_lost_pct", "miss_pct", "actions"]
        means = found.runs.groupby("manager", sort=False)[columns].mean()
        rows = [[name, *own.round(2), gaps.get(name, "")] for name, own in means.iterrows()]
        print_table(f"A fault every {every}", ["", *columns, "Difference from blind (%)"], rows)
        losses = found.losses.loc["kind"].round(2).reset_index()
        print_table("Utility lost, by kind (%)", list(losses), losses.to_numpy().tolist())


if __name__ == "__main__":
    main()
