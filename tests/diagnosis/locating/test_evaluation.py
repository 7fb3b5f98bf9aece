"""Scores on incidents: ties, splits, intervals, and what a method may see."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from made_incidents import Says, made_incident, made_incidents
from scipy import stats
from sklearn.dummy import DummyClassifier

from qosdx import InputError
from qosdx.diagnosis import evaluate_incidents, read_incidents, train
from qosdx.diagnosis.locating.intervals import mean_with_interval, share_with_interval


def scores_of(answer, target="s1", cause="hog"):
    incident = replace(made_incident(0), target=target, cause=cause)
    return evaluate_incidents([incident], methods={"m": Says(answer)}).summary.loc["m"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("answer", "top1", "top3"),
    [
        ({"s1": 2, "s0": 1}, 1, 1),
        ({"s1": 1, "s0": 1}, 1 / 2, 1),
        ({"s0": -5}, 0, 2 / 4),  # The four that are left out share two places.
        ({"s1": float("nan"), "s0": 0, "s2": 0, "s3": 0}, 0, 0),
        ({}, 1 / 5, 3 / 5),
        (pd.Series({"s1": 0.3, "s0": 0.2}), 1, 1),
        ({"s1": {"hog": 0.3, "delay": 0.3}, "s0": {"hog": 0.5, "healthy": 0.5}}, 1, 1),
    ],
)
def test_every_target_is_a_candidate_and_ties_are_drawn_by_lot(answer, top1, top3):
    assert scores_of(lambda _: answer)[["top1", "top3"]].tolist() == pytest.approx([top1, top3])


def test_the_cause_is_the_true_targets_likeliest_fault():
    answer = {"s1": {"healthy": 0.7, "hog": 0.2, "delay": 0.1}, "s0": {"delay": 1}}
    assert scores_of(lambda _: answer)["cause_right"] == 1
    assert scores_of(lambda _: answer, cause="delay")["cause_right"] == 0
    assert np.isnan(scores_of(1.0)["cause_right"])


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (["s1"], "returned a list"),
        ({"s1:cpu_pct": 1}, "which is no target"),
        ({"s1": "high"}, "the value 'high'"),
        ({"s1": {"hog": -1}}, "the value"),
    ],
)
def test_a_malformed_answer_names_its_author(answer, message):
    with pytest.raises(InputError, match=f"made_incidents.py, line .*Says.rank .*{message}"):
        scores_of(lambda _: answer)


def test_a_classifier_that_reads_no_measurement_scores_chance():
    summary = evaluate_incidents(made_incidents(6), methods={"guess": DummyClassifier()}).summary
    assert summary["top1"]["guess"] == summary["top1"]["chance"] == pytest.approx(1 / 5)
    assert summary["cause_right"]["chance"] == 1 / 2


class Remembers:
    """Knows the target of each incident that it has learned from, and spoils what it is given."""

    def fit(self, incidents):
        self.known = {each.series.iloc[0, 0]: each.target for each in incidents}
        for each in incidents:
            each.series.iloc[:] = 0

    def rank(self, series, start):
        target = self.known.get(series.iloc[0, 0])
        series.iloc[:] = 0
        return {target: 1} if target else {}


@pytest.mark.slow
@pytest.mark.parametrize("groups", [4, 22])
def test_no_group_stands_on_both_sides_and_no_method_spoils_another(groups):
    twins = [replace(each, id=f"{each.id}{at}") for each in made_incidents(groups) for at in "ab"]
    found = evaluate_incidents(twins, methods={"mine": Remembers()})
    assert found.summary.loc["mine", ["incidents", "top1"]].tolist() == pytest.approx(
        [2 * groups, 0.2]
    )
    assert found.by_cause["top1"]["cpu-rise", "hog"] == 1
    with pytest.warns(UserWarning, match="both the training and the test"):
        assert evaluate_incidents(twins, twins, [Remembers()]).summary["top1"]["Remembers"] == 1


@pytest.mark.slow
def test_a_lead_is_the_paired_difference_and_only_a_clear_one_is_claimed():
    found = evaluate_incidents(made_incidents(24), made_incidents(12, 100), ["tree"])
    top1 = found.summary["top1"]
    assert found.leads["lead"]["tree"].tolist() == pytest.approx((top1["tree"] - top1[1:]).tolist())
    assert "clearly ahead of chance and z-score" in found.finding
    alone = evaluate_incidents(made_incidents(24), made_incidents(1, 100), ["tree"])
    assert "clearly" not in alone.finding


def test_with_a_group_for_each_incident_the_intervals_are_wilsons_and_students():
    hits, groups = pd.Series([1.0] * 300 + [0.0] * 700), pd.Series(range(1000))
    wilson = stats.binomtest(300, 1000).proportion_ci(method="wilson")
    assert share_with_interval(hits, groups) == pytest.approx((0.3, *wilson), abs=1e-4)
    student = stats.ttest_1samp(hits[295:305], 0).confidence_interval()
    assert mean_with_interval(hits[295:305], groups[295:305]) == pytest.approx((0.5, *student))


def test_the_interval_holds_at_least_95_percent_when_groups_differ():
    rng, groups = np.random.default_rng(0), pd.Series(np.repeat(range(17), 6))
    covered = 0
    for _ in range(200):
        hits = pd.Series(rng.random(102) < rng.beta(0.8, 1.2, 17)[groups], dtype=float)
        _, low, high = share_with_interval(hits, groups)
        covered += low <= 0.4 <= high
    assert covered >= 190  # Taking the incidents as independent gives far fewer.


@pytest.mark.slow
def test_the_baselines_on_real_incidents_agree_with_a_separate_study(data):
    found = evaluate_incidents(read_incidents(data / "incidents" / "boutique"), methods="heuristic")
    top1 = found.summary["top1"]
    assert top1[["chance", "cpu-rise"]].round(2).tolist() == [0.10, 0.62]
    assert top1["z-score"] >= 0.41  # Ours also scores a series that had been constant.


def test_a_classifier_with_a_parameter_called_rank_is_still_a_classifier():
    class LowRank(DummyClassifier):
        rank = 3

    table = pd.DataFrame({"x": [0.0, 1.0], "cause": ["a", "b"], "episode": [0, 1]})
    assert train(table, LowRank()).causes == ("a", "b")
