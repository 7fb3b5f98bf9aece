"""This script measures our diagnosers' accuracy on real faults, against scikit-learn's forest.

It also measures how far the answer "unknown" can be trusted, by leaving one cause at a time out of
the training set.
"""

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

from benchmarks.support import DATA, has_data, print_table
from qosdx.diagnosis import METHODS, evaluate
from qosdx.scenarios import generate, load_scenario

SEEDS = range(10)
FALSE_FLAG_PCT = 5
PEER = "scikit-learn's forest"

Tables = tuple[pd.DataFrame, pd.DataFrame]


def accuracy(name: str, tables: Tables) -> None:
    """Print every method's test scores on one data set, averaged over the seeds."""
    methods = {**dict(zip(METHODS, METHODS, strict=True)), PEER: RandomForestClassifier()}
    runs = pd.concat(evaluate(*tables, methods, seed=seed).summary for seed in SEEDS)
    rows = [
        (
            method,
            f"{scores['accuracy'].mean():.3f}",
            f"{scores['accuracy'].min():.3f} to {scores['accuracy'].max():.3f}",
            f"{scores['macro_f1'].mean():.3f}",
        )
        for method, scores in runs.groupby("method", sort=False)
    ]
    header = ["method", "accuracy", "range over seeds", "macro-F1"]
    print_table(f"{name}: test scores, mean of {len(SEEDS)} seeds", header, rows)


def unknown_row(name: str, tables: Tables) -> list[str]:
    """Return a table row of how often kNN answers "unknown" for left-out and for known causes."""
    rates = evaluate(*tables, "knn", unknown_pct=FALSE_FLAG_PCT).unknown
    assert rates is not None
    flagged = rates.set_index("cause")["flagged_pct"].sort_values(ascending=False)
    by_cause = ", ".join(f"{cause} {pct:.0f}" for cause, pct in flagged.items())
    return [name, f"{flagged.mean():.0f}", f"{np.mean(rates['false_flag_pct']):.1f}", by_cause]


def main() -> None:
    sets = {
        name: tuple(
            pd.read_csv(DATA / "faults" / f"{name}_{part}.csv") for part in ("train", "test")
        )
        for name in (("petshop", "nezha") if has_data() else ())
    }
    for name, tables in sets.items():
        accuracy(name, tables)
    reference = load_scenario("reference")
    sets["reference"] = (
        generate(reference, episodes=150, seed=0),
        generate(reference, episodes=100, seed=1000),
    )
    print_table(
        f'One cause left out of training, with "unknown" set to {FALSE_FLAG_PCT}% false flags',
        ["snapshots", "left-out cause flagged (%)", "known causes flagged (%)", "by cause (%)"],
        [unknown_row(name, tables) for name, tables in sets.items()],
    )


if __name__ == "__main__":
    main()
