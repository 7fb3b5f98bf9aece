import numpy as np
import pandas as pd
import pytest
from labelled import FEATURES, snapshots
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from qosdx.core.errors import InputError
from qosdx.diagnosis import KnnDiagnoser


@pytest.mark.parametrize("k", [1, 4, 9])
def test_votes_are_those_of_scikit_learn_on_min_max_scaled_features(k):
    table, queries = snapshots(60, noise=6), snapshots(30, noise=9, seed=1)[FEATURES]
    peer = make_pipeline(MinMaxScaler(), KNeighborsClassifier(k))
    ours, theirs = (
        model.fit(table[FEATURES], table["cause"]).predict_proba(queries)
        for model in (KnnDiagnoser(k), peer)
    )
    np.testing.assert_allclose(ours, theirs, atol=1e-9)


def test_k_above_the_number_of_records_lets_all_vote():
    diagnosis = KnnDiagnoser(k=50).fit([[0], [1], [9]], ["a", "a", "b"]).diagnose_one([9])
    assert diagnosis[:2] == ("a", pytest.approx(2 / 3))


@pytest.mark.parametrize("k", [0, -1, 2.5, "9"])
def test_k_must_be_a_positive_whole_number(k):
    with pytest.raises(InputError, match="whole number"):
        KnnDiagnoser(k=k).fit([[0], [1]], ["a", "b"])


def test_a_tied_vote_goes_to_the_nearer_voters():
    knn = KnnDiagnoser(k=4).fit([[0], [1], [9], [10], [99]], ["a", "a", "b", "b", "a"])
    assert [knn.predict_one([x]) for x in (4.9, 5.1)] == ["a", "b"]


def test_cases_tied_for_the_last_place_share_its_vote():
    knn = KnnDiagnoser(k=2).fit([[0], [1], [1], [-1], [-1]], ["a", "a", "b", "b", "b"])
    assert knn.predict_proba([[0]])[0] == pytest.approx([1.25 / 2, 0.75 / 2])


def test_weighting_finds_the_one_telling_feature_among_noise():
    X = np.random.default_rng(0).random((400, 40))
    y = X[:, 7] > 0.5
    plain, weighted = (
        KnnDiagnoser(weighted=weighted).fit(X[:200], y[:200]).score(X[200:], y[200:])
        for weighted in (False, True)
    )
    assert plain < 0.85 < 0.93 < weighted


def test_the_reason_names_the_closest_case_in_the_features_own_units():
    X = pd.DataFrame({"memory_mb": [100, 120, 7000, 7400, 90]})
    knn = KnnDiagnoser(k=3).fit(X, ["ok", "ok", "leak", "leak", "ok"], list("vwxyz"))
    assert knn.diagnose_one([7300]).reason == (
        "2 of the 3 nearest labelled cases are leak; "
        "the closest leak (episode y) had memory_mb = 7400 (here 7300)"
    )
