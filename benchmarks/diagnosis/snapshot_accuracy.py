"""This script measures the diagnosers' macro-F1 on snapshots from the simulator.

The models are trained on seed 0 and tested on held-out seeds from 1000. The baseline is the
untrained `heuristic`.
"""

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

import qosdx
from benchmarks.support import print_table
from qosdx.diagnosis import train
from qosdx.rms.observe.alarms import URGENT

METHODS = ("heuristic", "knn", "tree", "auto")


def macro_f1(truth: pd.Series, answers: pd.Series) -> str:
    return f"{f1_score(truth, answers, labels=truth.unique(), average='macro'):.3f}"


def main() -> None:
    reference = qosdx.load_scenario("reference")
    larger = reference.with_settings({"cluster.nodes": 32, "taskset.tasks": 160})
    seen = qosdx.generate(reference, 500, seed=0, jobs=-1)
    fresh = qosdx.generate(reference, 300, seed=1000, jobs=-1)
    runs = [qosdx.run(reference, seed=seed).snapshots for seed in range(1000, 1010)]
    tests = {
        "300 fresh episodes": fresh,
        "their urgent alarms alone": fresh[fresh["meta_alarm"].isin(URGENT)],
        "their faults' first 5 s": fresh[fresh["meta_fault_age_s"] <= 5],
        "every alarm of 10 whole runs": pd.concat(runs, ignore_index=True),
        "150 episodes on 32 nodes": qosdx.generate(larger, 150, seed=1000, jobs=-1),
    }
    models = [train(seen, method) for method in METHODS]
    rows = [
        [
            name,
            f"{len(test):,}",
            *(macro_f1(test["cause"], m.diagnose(test)["cause"]) for m in models),
        ]
        for name, test in tests.items()
    ]
    shuffled = seen.assign(cause=np.random.default_rng(0).permutation(seen["cause"]))
    guesses = (train(shuffled, method).diagnose(fresh)["cause"] for method in METHODS)
    scores = [macro_f1(fresh["cause"], answers) for answers in guesses]
    rows.append(["fresh episodes, after training on shuffled labels", f"{len(fresh):,}", *scores])
    title = (
        f"Macro-F1 after 500 episodes ({len(seen):,} snapshots); auto picked {models[-1].method}"
    )
    print_table(title, ["Tested on", "Snapshots", *METHODS], rows)


if __name__ == "__main__":
    main()
