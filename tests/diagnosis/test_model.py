import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from builders import TROUBLES
from labelled import FEATURES, snapshots
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LinearRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB

from qosdx.core.errors import InputError
from qosdx.diagnosis import train


def test_no_learner_reads_the_label_the_episode_or_meta_columns():
    table = snapshots().assign(meta_answer=1.0, episode=range(72), started_s=1.0)
    assert train(table, "tree", ignore=["started_s"]).features == tuple(FEATURES)


def test_columns_may_come_in_another_order_and_with_extras():
    model, fresh = train(snapshots(), "knn"), snapshots(seed=1)
    shuffled = fresh[fresh.columns[::-1]].assign(host="n1", load=3.0)
    assert model.diagnose(shuffled)["cause"].tolist() == fresh["cause"].tolist()


def test_a_missing_column_is_named():
    with pytest.raises(InputError, match=r"lacks 1 of the model's 3 features: 'memory_mb'"):
        train(snapshots(), "knn").diagnose(snapshots().drop(columns="memory_mb"))


def test_text_columns_and_row_numbers_are_left_out_with_a_warning():
    table = snapshots().assign(host="n1", up=["True", "False"] * 36, **{"Unnamed: 0": range(72)})
    with pytest.warns(UserWarning, match="left out 'host', 'Unnamed: 0'"):
        assert train(table, "knn").features == (*FEATURES, "up")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t.iloc[:0], "has no rows"),
        (lambda t: t.rename(columns={"cause": "causes"}), "--label. Did you mean 'causes'"),
        (lambda t: t.assign(cause=t["cause"].mask(t.index == 5)), "row 5: 'cause' is empty"),
        (lambda t: t.assign(episode=""), "row 0: 'episode' is empty"),
        (lambda t: t.assign(cpu_pct=["high"] + ["1"] * 71), "row 0: 'high' in column 'cpu_pct'"),
        (lambda t: snapshots(251).assign(cause=range(1004)), "1,004 different values in 'cause'"),
        (lambda t: t[["cause", "episode"]], "no numeric column"),
        (lambda t: t.rename(columns={"wait_ms": "cpu_pct"}), "two columns named 'cpu_pct'"),
    ],
)
def test_a_bad_table_is_explained(spoil, message):
    with pytest.raises(InputError, match=message):
        train(spoil(snapshots()), "knn")


@pytest.mark.slow
def test_one_cause_only_trains_with_a_warning():
    with pytest.warns(UserWarning, match="one cause only, 'hog'"):
        model = train(snapshots(episodes=1))
    assert model.diagnose_one([0, 0, 0]).cause == "hog"


@pytest.mark.filterwarnings("error")
def test_many_causes_in_few_rows_are_no_reason_for_a_warning():
    table = snapshots(30, rows=1, causes=[f"c{number}" for number in range(30)])
    assert len(train(table, "tree").causes) == 30


@pytest.mark.slow
def test_auto_picks_the_method_that_cross_validates_best():
    # Diagonal stripes suit neighbours, and not tests on one feature at a time.
    values = np.random.default_rng(0).random((450, 2))
    cause = np.where(values.sum(axis=1) * 3 // 1 % 2 == 0, "a", "b")
    model = train(pd.DataFrame(values).assign(cause=cause, episode=range(450)))
    assert model.selection[model.method] == max(model.selection.values())
    assert model.method.endswith("knn")


@pytest.mark.slow
def test_auto_keeps_the_forest_unless_a_rival_wins_every_fold():
    model = train(snapshots(9))
    assert model.selection["knn"] == model.selection["forest"] == 1
    assert model.method == "forest"


@pytest.mark.slow
@pytest.mark.parametrize("method", ["knn", "tree", GaussianNB()])
def test_a_model_can_be_sent_to_a_worker(method):
    model, fresh = train(snapshots(), method), snapshots(seed=1)
    assert pickle.loads(pickle.dumps(model)).diagnose(fresh).equals(model.diagnose(fresh))


def test_a_foreign_classifier_answers_as_it_does_alone():
    table, fresh = snapshots(noise=8), snapshots(6, noise=8, seed=1)
    alone = ExtraTreesClassifier(5, random_state=7).fit(table[FEATURES], table["cause"])
    diagnoses = train(table, ExtraTreesClassifier(5), seed=7).diagnose(fresh)
    assert diagnoses["cause"].tolist() == alone.predict(fresh[FEATURES]).tolist()
    assert diagnoses["confidence"].tolist() == alone.predict_proba(fresh[FEATURES]).max(1).tolist()


def test_a_foreign_classifier_gets_filled_cells_and_the_nearest_cases_as_its_reason():
    cause, confidence, reason = train(snapshots(), RidgeClassifier()).diagnose_one(
        [30, 2e4, np.nan]
    )
    assert (cause, confidence) == ("hog", 1)
    assert reason.startswith("RidgeClassifier says so; 9 of the 9 nearest labelled cases are hog")


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ("forrest", "Did you mean 'forest'"),
        ("no_such_module:Thing", "Cannot import 'no_such_module'"),
        ("sklearn.svm:SVX", "Did you mean 'SV[CR]'"),
        ("sklearn.pipeline:Pipeline", "needs no arguments"),
        ("sklearn.preprocessing:MinMaxScaler", "lacks fit or predict"),
        (GaussianNB, r"Pass GaussianNB\(\)"),
        (LinearRegression(), "LinearRegression failed to learn"),
        ("sklearn.cluster:KMeans", "which is no cause in the table"),
    ],
)
def test_a_bad_method_is_explained(method, message):
    with pytest.raises(InputError, match=message):
        train(snapshots(), method).diagnose_one([1, 2, 3])


def test_unknown_is_answered_far_from_all_cases_and_for_the_asked_share_of_known_ones():
    model = train(snapshots(300), "tree", unknown_pct=10)
    far = model.diagnose_one([20, 90_000, 0.02])
    assert far[:2] == ("unknown", 1)
    assert "memory_mb = 90000" in far.reason
    flagged = model.diagnose(snapshots(300, seed=1))["cause"] == "unknown"
    assert flagged.mean() == pytest.approx(0.10, abs=0.035)


def test_the_unknown_limit_is_not_fooled_by_copies_within_an_episode():
    copies = snapshots(150, rows=1).loc[np.repeat(range(150), 4)]
    answers = train(copies, "knn", unknown_pct=5).diagnose(snapshots(60, seed=1))["cause"]
    assert (answers == "unknown").mean() < 0.12


@pytest.mark.parametrize(
    ("table", "pct", "message"),
    [
        (snapshots(), 100, "between 0 and 100"),
        (snapshots(causes=("unknown", "hog")), 5, "has a cause named 'unknown'"),
        (snapshots().assign(episode=1), 5, "has one episode"),
    ],
)
def test_unknown_is_refused_where_it_cannot_work(table, pct, message):
    with pytest.raises(InputError, match=message):
        train(table, "knn", unknown_pct=pct)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["knn", "weighted-knn", "rules", "tree", "forest"])
def test_the_order_of_the_columns_changes_no_diagnosis(method):
    tables = [pd.read_csv(TROUBLES / f"column-order{end}.csv") for end in ("", "-reversed")]
    queries = pd.DataFrame(np.random.default_rng(0).integers(0, 10, (200, 4)), columns=[*"abcd"])
    models = [train(table, method) for table in tables]
    first, second = (model.diagnose(queries)[["cause", "confidence"]] for model in models)
    pd.testing.assert_frame_equal(first, second)
    assert [model.features for model in models] == [(*"abcd",), (*"dcba",)]


def test_a_column_that_is_a_copy_of_the_label_gets_a_warning():
    with pytest.warns(UserWarning, match="'cause_bin' alone gives the label"):
        train(pd.read_csv(TROUBLES / "label-copy.csv"), "tree")


@pytest.mark.filterwarnings("error")
def test_a_measurement_that_parts_the_causes_or_marks_one_of_them_gets_none():
    table = snapshots(causes=("hog", "leak"), noise=0.1)
    assert train(table, "tree").causes == ("hog", "leak")
    assert train(snapshots().eval("silent = cause == 'hog'"), "tree").features[-1] == "silent"


def test_the_heuristic_is_for_the_simulators_snapshots_only():
    with pytest.raises(InputError, match="simulator's snapshots only"):
        train(snapshots(), "heuristic")


def test_flags_that_give_the_label_only_together_are_named_among_others():
    table = pd.read_csv(TROUBLES / "label-flags.csv")
    noise = np.random.default_rng(0).integers(2, size=(len(table), 12))
    table = table.join(pd.DataFrame(noise).add_prefix("noise"))
    with pytest.warns(match="'is_heat', 'is_power', 'is_wear' together give the label"):
        train(table, "tree")
    with warnings.catch_warnings(action="error"):
        train(table, "tree", ignore=["is_wear"])
