import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

from qosdx.diagnosis import ForestDiagnoser, TreeDiagnoser
from qosdx.diagnosis.learners.nodes import Nodes, Ranks


def test_the_walk_ends_in_scikit_learns_own_leaves():
    rng = np.random.default_rng(0)
    values = rng.lognormal(0, 5, (300, 4))
    ranks = Ranks(values)
    forest = RandomForestClassifier(5, random_state=0).fit(ranks.table, rng.integers(0, 3, 300))
    nodes = Nodes.grown([tree.tree_ for tree in forest.estimators_], ranks)
    assert (nodes.leaves(values) - nodes.roots == forest.apply(ranks.table)).all()


def test_pruning_ignores_wrong_labels():
    rng = np.random.default_rng(0)
    X = rng.random((2000, 3))
    truth = X[:, 0] > 0.5
    labels = truth ^ (rng.random(2000) < 0.15)
    full, pruned = (
        TreeDiagnoser(cost).fit(X[:1000], labels[:1000]).score(X[1000:], truth[1000:])
        for cost in (0, None)
    )
    assert full < 0.9 < 0.98 < pruned


def test_a_leaf_stays_only_if_it_saves_more_errors_than_it_costs():
    X, y = np.arange(13.0)[:, None], ["a"] * 10 + ["b"] * 3
    assert [TreeDiagnoser(cost).fit(X, y).predict_one([12]) for cost in (2.9, 3)] == ["b", "a"]


def test_the_trees_reason_is_its_path_with_one_range_a_feature():
    X = pd.DataFrame({"cpu_pct": [10, 20, 40, 50, 80, 90]})
    tree = TreeDiagnoser(0).fit(X, ["lull", "lull", "ok", "ok", "hog", "hog"])
    assert tree.diagnose_one([44]).reason == "30 < cpu_pct = 44 <= 65 (2 of 2 such labelled cases)"


def test_a_reason_shows_enough_digits_to_be_true():
    tree = TreeDiagnoser(0).fit(pd.DataFrame({"sent": [2**30, 2**30 + 4]}), ["a", "b"])
    assert tree.diagnose_one([2**30 + 3]).reason.startswith("sent = 1073741827 > 1073741826 ")


def test_the_forests_reason_leads_with_the_feature_that_decided():
    X = pd.DataFrame(np.random.default_rng(0).random((200, 4)), columns=list("abcd"))
    forest = ForestDiagnoser(20).fit(X, X["c"] > 0.5)
    assert "chiefly for c = 0.9 > 0." in forest.diagnose_one([0.5, 0.5, 0.9, 0.5]).reason
