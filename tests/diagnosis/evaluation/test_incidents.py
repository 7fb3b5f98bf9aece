"""Scores by incident, on tables small enough to score by eye."""

from math import isnan, nan

import numpy as np
import pandas as pd
import pytest
from labelled import snapshots
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.dummy import DummyClassifier

from qosdx.diagnosis import evaluate

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
COLUMNS = ["episode", "meta_time_s", "meta_alarm_incident", "meta_incident", "meta_fault_age_s"]


class Echo(ClassifierMixin, BaseEstimator):
    """Its one feature is the probability of "hog"."""

    def fit(self, X, y):
        self.classes_ = np.array(["healthy", "hog"])
        return self

    def predict_proba(self, X):
        return np.c_[1 - X[:, 0], X[:, 0]]

    def predict(self, X):
        return self.classes_[(X[:, 0] > 0.5).astype(int)]


def scored(*rows):
    table = pd.DataFrame(rows, columns=[*COLUMNS, "p"]).assign(meta_node="n1")
    table["cause"] = np.where(table["meta_incident"].isna(), "healthy", "hog")
    known = pd.DataFrame({"p": [0, 1], "cause": ["healthy", "hog"], "episode": ["x", "y"]})
    return evaluate(known, table, [Echo()]).by_incident.iloc[0]


def test_the_time_to_the_first_right_diagnosis_counts_each_incident_once():
    found = scored(
        *[("a", t, 0, 0, t, 0.9 if t >= 7 else 0.1) for t in range(1, 40)],
        ("b", 3, 0, 0, 2, 0.9),
        ("b", 9, 1, 1, 1, 0.1),  # never right
    )
    assert (found["incidents"], found["time_to_right_s"]) == (3, 7)
    assert found["found_pct"] == pytest.approx(100 * 2 / 3)
    # Of six young rows one is right: a precision of 1, and a recall of 1/6.
    assert found["early_macro_f1"] == pytest.approx(2 / 7)


def test_a_fault_whose_target_is_never_a_suspect_counts_as_missed():
    found = scored(("a", 1, 0, 0, 1, 0.9), ("b", 1, 0, nan, nan, 0), ("c", 1, 0, nan, nan, 0))
    assert (found["incidents"], found["located_top1"]) == (3, pytest.approx(1 / 3))
    assert isnan(found["time_to_right_s"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rival", "share"),
    [((nan, nan, 0.2), 1), ((nan, nan, 0.4), 0), ((nan, nan, 0.3), 0.5), ((1, 5, 0.9), 1)],
    ids=["less suspect", "more suspect", "tied", "faulty too"],
)
def test_the_target_must_outrank_the_healthy_suspects(rival, share):
    assert scored(("a", 1, 0, 0, 1, 0.3), ("a", 1, 0, *rival))["located_top1"] == share


def test_a_long_incident_ranks_no_heavier_than_a_short_one():
    long = [("a", t, 0, 0, t, 0.9) for t in range(30)]
    found = scored(*long, ("b", 1, 0, 0, 1, 0.1), ("b", 1, 0, nan, nan, 0.9))
    assert found[["located_top1_low", "located_top1", "located_top1_high"]].tolist() == [0, 0.5, 1]


def test_a_table_without_the_faults_times_has_no_such_scores():
    assert evaluate(snapshots(), methods=["tree"]).by_incident is None


def test_chance_knows_what_kind_of_suspect_is_usually_faulty():
    alarm = {"meta_node": "n1", "meta_time_s": 1, "meta_fault_age_s": 1, "meta_alarm_incident": 0}
    rows = [
        {"episode": episode, "is_task": is_task, "is_node": 1 - is_task, **alarm}
        | ({"cause": "hog", "meta_incident": 0} if is_task == faulty else {"cause": "healthy"})
        for episode, faulty in enumerate([1, 1, 1, 0] * 2)
        for is_task in (0, 1)
    ]
    table = pd.DataFrame(rows)
    assert evaluate(table[:8], table[8:], ["tree"]).chance["located_top1"] == 3 / 4


def test_chance_is_the_better_of_scikit_learns_two_guessers():
    causes = np.random.default_rng(0).choice(["a", "b", "c"], 8000, p=[0.7, 0.2, 0.1])
    table = pd.DataFrame({"x": 0.0, "cause": causes, "episode": np.arange(8000) // 400})
    guessers = {name: DummyClassifier(strategy=name) for name in ("prior", "stratified")}
    found = evaluate(table[:2000], table[2000:], guessers)
    for score in "accuracy", "macro_f1":
        assert found.chance[score] == pytest.approx(found.summary[score].max(), abs=0.015)
