"""This script compares the seven managers on `reference`, at their default settings.

It uses 30 held-out seeds, on which nothing was tuned.
"""

import qosdx
from benchmarks.support import print_table
from qosdx.diagnosis import train

PAIRS = [
    ("diagnosed", "none"),
    ("diagnosed", "first-fit"),
    ("blind", "exhaustive"),
    ("wrong", "blind"),
]
COLUMNS = ["utility_lost_pct", "miss_pct", "actions", "candidates_per_alarm", "diagnosis_accuracy"]


def main() -> None:
    scenario = qosdx.load_scenario("reference")
    snapshots = qosdx.generate(scenario, 200, jobs=-1)
    models = {method: train(snapshots, method) for method in ("auto", "heuristic")}
    runs = qosdx.compare(scenario, seeds=30, model=models, jobs=-1).runs
    found = qosdx.Comparison(runs.replace({"manager": {"diagnosed (auto)": "diagnosed"}}))
    means = found.means.set_index("manager")[COLUMNS].round(2).astype(object).fillna("-")
    print_table("Means on `reference`", ["manager", *COLUMNS], means.itertuples())
    gaps = found.differences.set_index(["manager", "baseline", "metric"]).sort_index()
    text = "{0.relative_pct:+.1f}% ({0.relative_low_pct:+.1f} to {0.relative_high_pct:+.1f})"
    rows = [
        [*pair, *(text.format(gaps.loc[*pair, metric]) for metric in COLUMNS[:2])] for pair in PAIRS
    ]
    header = ["manager", "against", "lost utility (95% interval)", "misses"]
    print_table("Differences on `reference`", header, rows)


if __name__ == "__main__":
    main()
