"""Labelled snapshots, and the models that learn from them."""

import numpy as np
import pytest

import qosdx
from qosdx import InputError, load_scenario
from qosdx.diagnosis import evaluate, load_model, train
from qosdx.rms import FEATURES

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def snapshots():
    return qosdx.generate(load_scenario("reference"), 40, seed=5)


def test_episodes_take_the_causes_in_turn_and_teach_them(snapshots):
    injected = snapshots.groupby("episode", sort=False)["meta_injected"].first()
    assert set(injected.value_counts()) <= {3, 4}
    assert snapshots["cause"].nunique() == 11
    assert np.isfinite(snapshots[list(FEATURES)]).all(axis=None)
    assert train(snapshots, "knn").features == FEATURES
    assert evaluate(snapshots, methods=["knn"]).methods["knn"].accuracy > 0.8


def test_episodes_can_vary_the_monitors_noise_for_each_cause():
    built = load_scenario("fault-surge", {"faults.causes": ["surge", "crash"]})
    table = qosdx.generate(built, 4, vary={"monitors.noise": [0.0, 0.2]})
    assert table.groupby("meta_injected")["meta_noise_pct"].agg(set).tolist() == [{0, 20}] * 2


def test_shuffled_labels_score_at_chance(snapshots):
    shuffled = snapshots.assign(cause=np.random.default_rng(0).permutation(snapshots["cause"]))
    assert evaluate(shuffled, methods=["knn"]).methods["knn"].macro_f1 < 1 / 11 + 0.02


def test_a_learned_diagnosis_names_the_cause_and_selects_the_cure_during_a_run(snapshots):
    model = train(snapshots, "forest")
    result = qosdx.run(load_scenario("fault-runaway"), manager="diagnosed", model=model)
    incident = result.incidents.iloc[0]
    assert (incident["diagnosis"], incident["actions"]) == ("runaway", "restart t1")
    assert "spin" in incident["reason"]


def test_a_model_of_other_features_is_refused(snapshots):
    model = train(snapshots.rename(columns={"node_cpu_pct": "latency"}), "knn")
    with pytest.raises(InputError, match="'latency'"):
        qosdx.run(load_scenario("first-look"), manager="diagnosed", model=model)


def test_a_manager_without_a_model_trains_one_and_says_so(qosdx):
    outcome = qosdx(
        "run", "first-look", "--manager", "diagnosed", "--episodes", 10, "--jobs", 1, "--json"
    )
    assert "Note: Training on 10 episodes" in outcome.err
    assert outcome.json["totals"]["diagnosis_accuracy"] > 0.5


def test_the_untrained_heuristic_stands_beside_the_learned_methods(snapshots, tmp_path):
    found = evaluate(snapshots.iloc[::40], snapshots.iloc[:20].assign(episode="other"))
    assert list(found.methods)[-2:] == ["auto", "heuristic"]
    shuffled = snapshots.assign(cause=np.random.default_rng(0).permutation(snapshots["cause"]))
    train(shuffled, "heuristic").save(tmp_path / "model")
    said = load_model(tmp_path / "model").diagnose(snapshots)["cause"]
    assert (said == snapshots["cause"]).mean() > 0.85


def test_every_cause_gets_its_episodes_when_the_causes_are_varied():
    built = load_scenario("fault-surge", {"faults.causes": ["surge"]})
    table = qosdx.generate(built, 4, vary={"faults.causes": [["crash", "runaway"], ["surge"]]})
    assert set(table["meta_injected"]) == {"crash", "runaway", "surge"}
