"""The seven managers on 30 seeds that nothing was tuned on."""

from support import print_table

import qosdx
from qosdx.rms.settings import MANAGERS

PAIRS = {
    "reference": [
        *(("diagnosed", baseline) for baseline in ("none", "first-fit", "blind")),
        *(("oracle", "blind"), ("blind", "exhaustive"), ("wrong", "blind")),
    ],
    "confusable": [("diagnosed", "blind"), ("oracle", "blind")],
}
COLUMNS = ["utility_lost_pct", "miss_pct", "actions", "candidates_per_alarm", "diagnosis_accuracy"]


def main() -> None:
    for name, pairs in PAIRS.items():
        managers = [manager for manager in MANAGERS if any(manager in pair for pair in pairs)]
        found = qosdx.compare(qosdx.load_scenario(name), managers, seeds=30, jobs=-1)
        means = found.means.set_index("manager")[COLUMNS].round(2).fillna("-")
        print_table(f"Means on `{name}`", ["manager", *COLUMNS], means.itertuples())
        gaps = found.differences.set_index(["manager", "baseline", "metric"]).sort_index()
        rows = []
        for pair in pairs:
            cells = [gaps.loc[*pair, metric] for metric in ("utility_lost_pct", "miss_pct")]
            text = (
                "{0.relative_pct:+.1f}% ({0.relative_low_pct:+.1f} to {0.relative_high_pct:+.1f})"
            )
            rows.append([*pair, *map(text.format, cells)])
        header = ["manager", "against", "lost utility (95% interval)", "misses"]
        print_table(f"Differences on `{name}`", header, rows)


if __name__ == "__main__":
    main()
