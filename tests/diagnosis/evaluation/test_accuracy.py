import numpy as np
import pandas as pd
import pytest
from labelled import FEATURES, snapshots
from sklearn import metrics
from sklearn.naive_bayes import GaussianNB

from qosdx.core.errors import InputError
from qosdx.diagnosis import KnnDiagnoser, evaluate, measure_latency
from qosdx.diagnosis.folds import grouped_folds
from qosdx.diagnosis.scores import Scores


def test_scores_are_those_of_scikit_learn():
    rng = np.random.default_rng(0)
    truth, answers = rng.choice(list("abc"), 200), rng.choice(list("bcd"), 200)
    scores = Scores.of(truth, answers, np.arange(200) // 4, seed=0)
    assert scores.accuracy == metrics.accuracy_score(truth, answers)
    assert scores.macro_f1 == pytest.approx(metrics.f1_score(truth, answers, average="macro"))
    assert (scores.confusion.to_numpy() == metrics.confusion_matrix(truth, answers)).all()
    expected = metrics.precision_recall_fscore_support(truth, answers, zero_division=np.nan)
    np.testing.assert_allclose(scores.per_cause.iloc[:, :4].T, expected)


def test_intervals_count_episodes_and_not_their_copied_rows():
    answers = np.repeat(["a", "b"] * 50, 20)
    scores = Scores.of(np.full(2000, "a"), answers, np.arange(2000) // 20, seed=0)
    margin = 1.96 * np.sqrt(0.5 * 0.5 / 100)  # binomial, for 100 episodes
    assert scores.accuracy_interval == pytest.approx((0.5 - margin, 0.5 + margin), abs=0.02)


def test_folds_keep_episodes_whole_and_spread_each_cause():
    table = snapshots(episodes=15)
    folds = grouped_folds(table["cause"].to_numpy(), table["episode"].to_numpy(), 5, seed=0)
    assert sorted(np.concatenate([unseen for _, unseen in folds])) == list(range(60))
    for seen, unseen in folds:
        assert not set(table["episode"][seen]) & set(table["episode"][unseen])
        assert table["cause"][unseen].value_counts().tolist() == [4, 4, 4]


@pytest.mark.slow
def test_memorising_episodes_scores_at_chance_and_a_split_by_row_is_warned_of():
    table = snapshots(150, rows=1, noise=1e4).loc[np.repeat(range(150), 6)]  # no signal, copied
    nearest = {"1-nn": KnnDiagnoser(k=1)}
    assert evaluate(table, methods=nearest).methods["1-nn"].accuracy < 0.45
    with pytest.warns(UserWarning, match="no 'episode' column"):
        assert (
            evaluate(table.drop(columns="episode"), methods=nearest).methods["1-nn"].accuracy == 1
        )


@pytest.mark.slow
def test_a_cause_with_one_episode_scores_zero_with_a_warning():
    table = pd.concat([snapshots(), snapshots(1, causes=("rare",), seed=1)])
    with pytest.warns(UserWarning, match="only one episode of 'rare'"):
        evaluation = evaluate(table, methods=["knn", "tree"])
    assert evaluation.methods["tree"].per_cause.loc["rare", "f1"] == 0


def test_one_episode_cannot_be_cross_validated():
    with pytest.raises(InputError, match=r"one episode.*--test"):
        evaluate(snapshots().assign(episode=1))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("test", "message"),
    [
        (snapshots(3), "shares episodes with the training table"),
        (snapshots(causes=("hog", "new"), seed=1), "causes that training lacks.*'new'"),
        (snapshots(seed=1).drop(columns="episode"), "no 'episode' column"),
    ],
)
def test_a_misleading_test_table_is_warned_of(test, message):
    with pytest.warns(UserWarning, match=message):
        evaluate(snapshots(), test, "knn")


def test_tables_that_each_count_episodes_from_zero_share_none():
    first, second = (snapshots(seed=seed).assign(episode=np.arange(72) // 4) for seed in (0, 1))
    assert evaluate(first, second[second.columns[::-1]], "knn").warnings == ()


@pytest.mark.slow
def test_two_classifiers_of_one_class_are_both_scored():
    evaluation = evaluate(snapshots(), methods=[KnnDiagnoser(1), KnnDiagnoser(60), GaussianNB()])
    assert list(evaluation.methods) == ["knn", "knn 2", "GaussianNB"]
    assert evaluation.methods["knn"].accuracy == 1 > evaluation.methods["knn 2"].accuracy


def test_curves_group_test_rows_by_their_noise_and_their_faults_age():
    clear = snapshots(seed=1).assign(meta_noise_pct=5, meta_fault_age_s=30)
    blurred = snapshots(noise=100, seed=2).assign(
        meta_noise_pct=40, meta_fault_age_s=[1, None] * 36
    )
    curves = evaluate(snapshots(), pd.concat([clear, blurred]), "knn", curves=True).curves
    noise, age = curves["noise"].points, curves["fault_age"].points
    assert noise["noise_pct"].tolist() == [5, 40]
    assert noise["accuracy"].tolist() == pytest.approx([1, 1 / 3], abs=0.2)
    assert age[["fault_age_s", "snapshots"]].to_numpy().tolist() == [[1, 36], [30, 72]]


def test_a_cause_that_an_age_group_cannot_have_does_not_drag_its_macro_f1_down():
    test = snapshots(2, causes=("hog", "hog"), seed=1).assign(meta_fault_age_s=5)  # half look leaky
    points = evaluate(snapshots(), test, "knn", curves=True).curves["fault_age"].points
    assert points[["accuracy", "macro_f1"]].to_numpy().tolist() == [[1 / 2, 2 / 3]]


def test_without_varied_noise_the_features_are_perturbed_and_the_curve_says_so():
    curves = evaluate(snapshots(48), snapshots(48, seed=1), "knn", curves=True).curves
    accuracy = curves["noise"].points.set_index("added_noise_pct")["accuracy"]
    assert "perturbed" in curves["noise"].note
    assert accuracy[0] == 1 and accuracy[40] < 0.8
    assert "fault_age" not in curves
    assert curves["training_size"].points["training_snapshots"].tolist() == [12, 24, 48, 96, 192]


@pytest.mark.slow
def test_the_curve_against_k_equals_training_with_each_k():
    table = snapshots(noise=7)
    points = evaluate(table, methods="knn", curves=True).curves["k"].points.set_index("k")
    for k in (1, 25):
        direct = evaluate(table, methods=KnnDiagnoser(k)).methods["knn"]
        assert points.loc[k, "macro_f1"] == direct.macro_f1


@pytest.mark.slow
def test_a_cause_left_out_is_flagged_only_if_it_looks_different():
    table = snapshots(90)
    twins = table["cause"].eq("hog") & (table.index // 4 % 2 == 0)
    table.loc[twins, "cause"] = "twin"
    rates = evaluate(table, methods="knn", unknown_pct=5).unknown.set_index("cause")
    assert rates.loc["leak", "flagged_pct"] == 100
    assert rates.loc["twin", "flagged_pct"] < 20
    assert rates["false_flag_pct"].between(1, 10).all()


@pytest.mark.slow
def test_progress_ends_at_its_total():
    calls = []
    evaluate(snapshots(), methods="knn", curves=True, progress=lambda *call: calls.append(call))
    assert [done for done, _ in calls] == list(range(1, calls[-1][1] + 1))


def test_latency_trains_on_each_size_and_asks_only_about_held_out_rows():
    trained, asked = [], []

    class Spy(GaussianNB):
        def fit(self, X, y):
            trained.append(X)
            return super().fit(X, y)

        def predict(self, X):
            asked.append(X[0, 0])
            return super().predict(X)

    table = snapshots()
    times = measure_latency(table, Spy(), sizes=[200, 20], queries=5)
    assert times[["records", "jittered"]].to_numpy().tolist() == [[20, False], [200, True]]
    assert [len(np.unique(X, axis=0)) for X in trained] == [20, 200]
    assert set(asked) <= set(table[FEATURES[0]]) - set(trained[1][:, 0])
    assert (times["p50_ms"] <= times["p99_ms"]).all() and (times["p99_ms"] <= times["max_ms"]).all()
