from itertools import product

import pandas as pd
import pytest
from labelled import FEATURES, snapshots

from qosdx.diagnosis import KnnDiagnoser
from qosdx.diagnosis.paper.claims import judge
from qosdx.diagnosis.paper.experiments import KS, Experiments, FullScan
from qosdx.diagnosis.snapshots import Snapshots

GRID = list(product(["copied", "fresh"], [100, 500, 1000, 10_000, 100_000]))


def experiments(accuracy, knn_ms, rule_ms, discovery_s):
    """Measurements that follow the given formulas. `accuracy` gets k=None for rules and tree."""
    methods = {f"knn, k={k}": k for k in KS} | {"rules": None, "tree": None}
    scores = [(n, name, *accuracy(n, k)) for n in (50, 500) for name, k in methods.items()]
    times = [(*at, s, k, knn_ms(at[1], k)) for at in GRID for s in ("scan", "index") for k in KS]
    times += [(*at, "rules", None, rule_ms(at[1])) for at in GRID]
    columns = ["records", "method", "accuracy", "on_training", "with_wrong_labels"]
    return Experiments(
        pd.DataFrame(scores, columns=columns),
        pd.DataFrame(times, columns=["kind", "records", "search", "k", "time_ms"]),
        pd.DataFrame(
            [{"kind": k, "records": n, "seconds": discovery_s(n), "rules": 9} for k, n in GRID]
        ),
        "",
    )


def test_every_claim_holds_in_the_world_that_the_paper_describes():
    def accuracy(n, k):
        return (0.85, 1, 0.5) if k is None else [0.85 + (k if n == 500 else -k) / 200] * 3

    world = experiments(accuracy, lambda n, k: n / 20, lambda n: 2, lambda n: n * min(n, 1000))
    assert [claim.holds for claim in judge(world)] == [True] * 14


def test_every_claim_fails_in_the_opposite_world():
    world = experiments(
        lambda n, k: [0.5] * 3, lambda n, k: k, lambda n: n, lambda n: n * max(n, 1000)
    )
    assert [claim.holds for claim in judge(world)] == [False] * 14


@pytest.mark.parametrize("k", [1, 5])
def test_the_papers_full_scan_and_our_index_agree(k):
    table, fresh = (snapshots(causes=("a", "b"), noise=8, seed=seed) for seed in (0, 1))
    scan, knn = FullScan(Snapshots.of(table)), KnnDiagnoser(k).fit(table[FEATURES], table["cause"])
    answers = [scan.predict_one(row, k) for row in fresh[FEATURES].to_numpy()]
    assert answers == knn.predict(fresh[FEATURES]).tolist()
