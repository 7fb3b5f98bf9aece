"""The contract that every one of our diagnosers keeps."""

import numpy as np
import pandas as pd
import pytest
from labelled import FEATURES, snapshots
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import check_estimator

from qosdx.core.errors import InputError
from qosdx.diagnosis import ForestDiagnoser, KnnDiagnoser, RuleDiagnoser, TreeDiagnoser

DIAGNOSERS = {
    "knn": KnnDiagnoser(k=4),
    "weighted-knn": KnnDiagnoser(k=4, weighted=True),
    "rules": RuleDiagnoser(),
    "tree": TreeDiagnoser(),
    "forest": ForestDiagnoser(trees=10),
}


@pytest.fixture(params=DIAGNOSERS)
def diagnoser(request):
    return clone(DIAGNOSERS[request.param])


def tie_ridden(seed):
    """Few distinct values and random labels: ties in distance, votes, splits and leaves."""
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 4, (60, 3)).astype(float)
    return X, rng.permutation(np.repeat(["a", "b", "c"], 20)), rng.integers(0, 8, (80, 3)) / 2


@pytest.mark.slow
@pytest.mark.parametrize("name", ["knn", "rules", "tree", "forest"])
def test_passes_scikit_learns_estimator_checks(name):
    results = check_estimator(DIAGNOSERS[name], on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_one_row_at_a_time_gives_the_answers_of_a_whole_table(diagnoser):
    X, y, queries = tie_ridden(0)
    diagnoser.fit(X, y)
    expected = diagnoser.predict(queries).tolist()
    diagnoses = [diagnoser.diagnose_one(row) for row in queries.tolist()]
    assert [diagnoser.predict_one(row) for row in queries] == expected
    assert [diagnosis.cause for diagnosis in diagnoses] == expected
    best = diagnoser.predict_proba(queries).max(axis=1)
    assert [diagnosis.confidence for diagnosis in diagnoses] == pytest.approx(best)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_ties_depend_on_neither_label_names_nor_row_order(diagnoser, seed):
    X, y, queries = tie_ridden(seed)
    renamed = np.vectorize({"a": "z", "b": "x", "c": "y"}.get)
    order = np.random.default_rng(seed).permutation(len(y))
    expected = renamed(diagnoser.fit(X, y).predict(queries))
    assert (diagnoser.fit(X[order], renamed(y)[order]).predict(queries) == expected).all()


def test_counters_one_apart_beyond_float32_are_told_apart(diagnoser):
    X = 2.0**40 + np.repeat([[0], [1]], 10, axis=0)
    diagnoser.fit(X, ["low"] * 10 + ["high"] * 10)
    assert [diagnoser.predict_one(row) for row in X[[0, -1]]] == ["low", "high"]


def test_tiny_units_are_as_good_as_any(diagnoser):
    table = snapshots()
    X = table[FEATURES] * 1e-20
    assert diagnoser.fit(X, table["cause"]).score(X, table["cause"]) == 1


def test_constant_and_nearly_constant_features_do_not_sway_the_answer(diagnoser):
    y = np.repeat(["a", "b"], 12)
    rounding = np.where(y == "a", 0.3, 0.1 + 0.2)  # differs in the last bit, along with the cause
    diagnoser.fit(np.c_[np.full(24, 7.0), rounding, y == "b"], y)
    assert diagnoser.predict([[1e9, 0.4, 0], [-1e9, 0.2, 1]]).tolist() == ["a", "b"]


def test_empty_cells_and_infinities_are_learned_from_and_diagnosed(diagnoser):
    wait = np.r_[np.full(10, -np.inf), np.ones(10), np.full(10, np.inf), np.nan]
    y = ["idle"] * 10 + ["fine"] * 10 + ["stuck"] * 10 + ["fine"]
    diagnoser.fit(pd.DataFrame({"wait_ms": wait, "unplugged": np.nan}), y)
    answers = [diagnoser.diagnose_one([value, 0]) for value in (-np.inf, np.nan, np.inf, 1e308)]
    assert [answer.cause for answer in answers] == ["idle", "fine", "stuck", "stuck"]
    assert answers[1].reason.endswith("wait_ms is empty, taken as 1")


def test_one_cause_only_is_always_the_answer(diagnoser):
    assert diagnoser.fit([[1.0, 2.0]], ["leak"]).diagnose_one([5, 5])[:2] == ("leak", 1)


def test_duplicates_with_conflicting_labels_go_to_the_majority(diagnoser):
    diagnoser.fit(np.ones((40, 2)), ["a"] * 10 + ["b"] * 30)
    diagnosis = diagnoser.diagnose_one([1, 1])
    assert diagnosis.cause == "b"
    assert diagnosis.confidence == pytest.approx(0.75, abs=0.08)


@pytest.mark.slow
def test_a_named_row_is_read_by_name(diagnoser):
    table = snapshots()
    diagnoser.fit(table[FEATURES], table["cause"])
    backwards = table.iloc[0, ::-1]
    assert diagnoser.predict_one(backwards) == diagnoser.predict_one(dict(backwards)) == "hog"
    with pytest.raises(InputError, match="lacks wait_ms"):
        diagnoser.predict_one(backwards.drop("wait_ms"))


def test_a_row_of_the_wrong_length_or_before_fitting_is_refused(diagnoser):
    with pytest.raises(NotFittedError):
        diagnoser.predict_one([1, 2])
    with pytest.raises(InputError, match="3 values, but the model has 2"):
        diagnoser.fit([[1, 2], [3, 4]], ["a", "b"]).predict_one([1, 2, 3])
