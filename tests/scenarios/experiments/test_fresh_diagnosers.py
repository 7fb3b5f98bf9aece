"""A user's diagnoser may keep state, and no run, score or timing passes that on to another."""

import threading

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin

import qosdx
from qosdx.diagnosis import evaluate, train

pytestmark = pytest.mark.slow


class Tiring(ClassifierMixin, BaseEstimator):
    """It gives one answer to its first three questions, and another ever after."""

    def fit(self, X, y):
        self.classes_, self.asked_ = np.unique(y), 0
        return self

    def predict(self, X):
        self.asked_ += 1
        return np.full(len(X), "runaway" if self.asked_ <= 3 else "surge")


@pytest.fixture(scope="module")
def scenario():
    return qosdx.load_scenario("first-look", {"faults.causes": ["surge", "runaway"]})


@pytest.fixture(scope="module")
def table(scenario):
    return qosdx.generate(scenario, 4)


def asked(model):
    return model._fitted.diagnoser.classifier.asked_


def test_a_seeds_result_does_not_depend_on_the_runs_before_it(scenario, table, tmp_path):
    model = train(table, Tiring())
    alone = qosdx.compare(scenario, ["diagnosed"], seeds=1, first_seed=1001, model=model).runs
    second = qosdx.compare(scenario, ["diagnosed"], seeds=2, model=model).runs[1:]
    pd.testing.assert_frame_equal(alone, second.reset_index(drop=True))
    qosdx.sweep(scenario, {"monitors.noise": [0]}, tmp_path, ["diagnosed"], seeds=1, model=model)
    assert asked(model) == 0


def test_scoring_and_timing_leave_the_model_as_it_was_trained(scenario, table):
    with pytest.warns(match="episode"):  # The same episodes are on both sides.
        assert asked(evaluate(table, table, [Tiring()], curves=True).models["Tiring"]) == 0
    found = qosdx.benchmark(scenario, [Tiring()], episodes=4, seeds=1)
    assert asked(found.evaluation.models["Tiring"]) == 0


def test_one_that_cannot_be_copied_still_runs_with_a_warning(scenario, table):
    model = train(table, Tiring())
    model._fitted.diagnoser.classifier.lock = threading.Lock()
    with pytest.warns(match="Tiring cannot be copied"):
        qosdx.run(scenario, manager="diagnosed", model=model)
    assert asked(model) > 0
