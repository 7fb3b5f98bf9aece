"""Classifiers as researchers really build them."""

import numpy as np
import pytest
from labelled import FEATURES, snapshots
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import AdaBoostClassifier, ExtraTreesClassifier, StackingClassifier
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, ShuffleSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from qosdx import InputError
from qosdx.diagnosis import train

TABLE, FRESH = snapshots(noise=6), snapshots(9, noise=6, seed=1)


class WantsNumbers(GaussianNB):
    """As XGBoost does."""

    def fit(self, X, y):
        if set(y) != set(range(len(set(y)))):
            raise ValueError("Invalid classes inferred from unique values of `y`")
        return super().fit(X, y)


def by_name(classifier, column="cpu_pct"):
    return make_pipeline(make_column_transformer((StandardScaler(), [column])), classifier)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("classifier", "features"),
    [
        (WantsNumbers(), FEATURES),
        (by_name(GaussianNB()), ["cpu_pct"]),
        (by_name(WantsNumbers()), ["cpu_pct"]),
    ],
)
def test_numbered_labels_and_named_columns_give_the_plain_classifiers_answers(classifier, features):
    plain = GaussianNB().fit(TABLE[features], TABLE["cause"])
    found = train(TABLE, classifier).diagnose(FRESH)
    assert found["cause"].tolist() == plain.predict(FRESH[features]).tolist()
    assert found["confidence"].tolist() == pytest.approx(
        plain.predict_proba(FRESH[features]).max(axis=1), abs=1e-3
    )


def test_xgboost_learns_from_named_causes():
    xgboost = pytest.importorskip("xgboost")
    classifier = xgboost.XGBClassifier(n_estimators=5, n_jobs=1, random_state=0)
    causes, numbers = np.unique(TABLE["cause"], return_inverse=True)
    said = train(TABLE, classifier).diagnose(FRESH)["cause"]
    alone = classifier.fit(TABLE[FEATURES], numbers).predict(FRESH[FEATURES])
    assert said.tolist() == causes[alone].tolist()


def test_the_real_mistake_is_named_and_not_only_the_form():
    with pytest.raises(InputError, match=r"with named columns .*column"):
        train(TABLE, by_name(GaussianNB(), "cpu"))


def test_a_classifier_that_needs_neither_gets_arrays_and_text():
    class Strict(ClassifierMixin, BaseEstimator):
        def fit(self, X, y):
            given.append((type(X), y[0]))

        def predict(self, X):
            return ["hog"] * len(X)

    given = []
    train(TABLE, Strict())
    assert given == [(np.ndarray, "hog")]


@pytest.mark.slow
@pytest.mark.parametrize(
    "wrap",
    [
        lambda cv: GridSearchCV(GaussianNB(), {"var_smoothing": [1e-9, 1]}, cv=cv),
        lambda cv: make_pipeline(StandardScaler(), GridSearchCV(GaussianNB(), {}, cv=cv)),
        lambda cv: CalibratedClassifierCV(GaussianNB(), cv=cv),
        lambda cv: GridSearchCV(AdaBoostClassifier(n_estimators=2), {}, cv=cv),
        lambda cv: make_pipeline(GridSearchCV(AdaBoostClassifier(n_estimators=2), {}, cv=cv)),
    ],
)
def test_an_inner_split_by_group_gets_the_episodes(wrap):
    class Spy(GroupKFold):
        def split(self, X, y=None, groups=None):
            given.append(list(groups))
            return super().split(X, y, groups)

    given = []
    train(TABLE, wrap(Spy(3)))
    assert given[0] == TABLE["episode"].tolist()


@pytest.mark.slow
def test_a_stack_is_trained_although_it_has_no_predict_before_that():
    stack = StackingClassifier([("bayes", GaussianNB())])
    found = train(TABLE, stack).diagnose(TABLE)["cause"].tolist()
    assert found == stack.fit(TABLE[FEATURES], TABLE["cause"]).predict(TABLE[FEATURES]).tolist()


@pytest.mark.slow
@pytest.mark.parametrize(
    "classifier",
    [
        CalibratedClassifierCV(GaussianNB(), cv=KFold(3, shuffle=True)),
        CalibratedClassifierCV(GaussianNB(), cv=ShuffleSplit(2, test_size=0.4)),
        GridSearchCV(Pipeline([("last", GaussianNB())]), {"last": [ExtraTreesClassifier(4)]}, cv=2),
    ],
)
def test_the_seed_reaches_inner_splits_and_the_candidates_of_a_search(classifier):
    first, again, other = (train(TABLE, classifier, seed=s).diagnose(FRESH) for s in (1, 1, 2))
    assert (first.equals(again), first.equals(other)) == (True, False)
