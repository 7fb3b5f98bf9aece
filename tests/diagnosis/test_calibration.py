"""Probabilities for every cause, and how true they are."""

import numpy as np
import pandas as pd
import pytest
from labelled import CAUSES, snapshots
from scipy.special import softmax
from sklearn.calibration import calibration_curve
from sklearn.linear_model import RidgeClassifier

from qosdx.diagnosis import METHODS, KnnDiagnoser, evaluate, load_model, train
from qosdx.diagnosis.calibration import Calibration, calibration_error, reliability


def test_the_reliability_curve_is_scikit_learns():
    rng = np.random.default_rng(0)
    confidence = rng.random(500)
    right = rng.random(500) < confidence**2
    accuracy, mean = calibration_curve(right, confidence, n_bins=10)
    bins = reliability(confidence, right)
    assert bins["accuracy"].tolist() == pytest.approx(accuracy)
    assert bins["confidence"].tolist() == pytest.approx(mean)


def test_the_calibration_error_weighs_each_gap_by_its_rows():
    confidence = np.array([1.0] * 6 + [0.55] * 2)
    right = np.array([1, 1, 1, 0, 0, 0, 1, 1])
    error = calibration_error(reliability(confidence, right))
    assert error == pytest.approx((6 * 0.5 + 2 * 0.45) / 8)


def test_shares_that_are_too_sure_are_brought_back_to_the_true_chances():
    rng = np.random.default_rng(0)
    logits = 1.5 * rng.standard_normal((5000, 3))
    true = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    shares = softmax(3 * logits, axis=1)
    found = Calibration.fitted(shares, true).apply(shares)
    assert abs(found - softmax(logits, axis=1)).mean() < 0.02
    assert (found.argmax(axis=1) == shares.argmax(axis=1)).all()


@pytest.mark.slow
def test_calibration_holds_out_episodes_and_not_rows():
    def copies(seed):
        """Noisy, and each row five times: held out by row, the nearest case is always right."""
        return pd.concat([snapshots(600, rows=1, noise=8, seed=seed)] * 5, ignore_index=True)

    [row] = evaluate(copies(0), copies(1), [KnnDiagnoser(k=1)]).summary.itertuples()
    assert row.accuracy < 0.7
    assert row.calibration_error < 0.06


@pytest.mark.slow
@pytest.mark.parametrize("method", [*METHODS, RidgeClassifier()], ids=str)
def test_every_method_gives_every_cause_a_probability(method, tmp_path):
    model, test = train(snapshots(30, noise=6), method), snapshots(6, noise=6, seed=1)
    found, diagnoses = model.probabilities(test), model.diagnose(test)
    assert list(found) == list(CAUSES)
    assert found.sum(axis=1).tolist() == pytest.approx([1] * len(test))
    assert (found > 0).all(axis=None)
    assert found.max(axis=1).tolist() == pytest.approx(diagnoses["confidence"].tolist())
    assert model.probabilities_one(test.iloc[0].to_dict()) == pytest.approx(found.iloc[0].to_dict())
    if isinstance(method, str):
        model.save(tmp_path / "model")
        pd.testing.assert_frame_equal(load_model(tmp_path / "model").probabilities(test), found)
