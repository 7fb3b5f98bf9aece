"""Reproducibility, fairness, episodes, intervals, and runs on disk."""

import json
import os
import shutil
import subprocess
import sys
import warnings

import interval_coverage
import numpy as np
import pandas as pd
import pytest
from builders import FIXTURES, Idle, fault, scenario, task
from scipy import stats

import qosdx
from qosdx import InputError, Simulation, load_scenario
from qosdx.core.errors import Notice
from qosdx.diagnosis import evaluate, load_model, train
from qosdx.rms import FEATURES
from qosdx.scenarios.experiments import paired

BUSY = {"duration": "60s", "faults.every": "8s"}


def test_one_seed_gives_one_result_in_any_process_and_under_any_hash_seed():
    def output(hash_seed):
        settings = [word for key, value in BUSY.items() for word in ("--set", f"{key}={value}")]
        command = [
            sys.executable,
            "-m",
            "qosdx",
            "run",
            "reference",
            "--manager",
            "wrong",
            "--json",
        ]
        environment = {**os.environ, "PYTHONHASHSEED": hash_seed}
        return subprocess.check_output([*command, *settings], env=environment)

    here = qosdx.run(load_scenario("reference", BUSY), manager="wrong")
    first = output("1")
    assert first == output("2")
    assert json.loads(first)["totals"] == here.totals
    assert (
        qosdx.run(load_scenario("reference", BUSY), manager="wrong", seed=1).totals != here.totals
    )


def test_stepping_and_looking_do_not_change_a_run():
    built = load_scenario("reference", BUSY)
    stepped = Simulation(built, seed=2)
    for time_s in np.arange(0.5, 60, 3.25):
        stepped.run_until(time_s)
        assert len(stepped.nodes()) == 8
        assert len(stepped.tasks()) == 40
    whole = qosdx.run(built, seed=2)
    assert stepped.finish().totals == pytest.approx(whole.totals)
    pd.testing.assert_frame_equal(stepped.finish().actions, whole.actions)


def test_two_managers_meet_the_same_faults_inputs_and_job_costs():
    built = load_scenario("reference", BUSY | {"faults.causes": ["surge", "global_surge", "lull"]})
    results = [
        Simulation(built, manager=m, trace=("55s", "60s")).finish() for m in ("none", "blind")
    ]
    planned = [result.incidents[["cause", "target", "start_s", "size"]] for result in results]
    pd.testing.assert_frame_equal(*planned)

    def costs(result):
        ran = result.slices.assign(cost_ns=result.slices["end_ns"] - result.slices["start_ns"])
        whole = result.jobs.query("outcome == 'on_time' and release_ns >= 55e9")
        return (
            ran.merge(whole[["task", "release_ns"]])
            .groupby(["task", "release_ns"])["cost_ns"]
            .sum()
        )

    actions = results[1].actions
    retuned = actions[~actions["action"].isin(["migrate", "rebalance"])]["task"]
    both = pd.concat(map(costs, results), axis=1, join="inner").drop(retuned, errors="ignore")
    moved = set(actions["task"]) - set(retuned)
    assert moved & set(both.index.get_level_values("task"))
    assert (both.iloc[:, 0] == both.iloc[:, 1]).all()


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ([fault("cpu_hog", "n1", size=0.04)], "healthy"),
        ([fault("cpu_hog", "n1", size=0.06)], "cpu_hog"),
        ([fault("cpu_hog", "n2", size=0.5)], "healthy"),
        ([fault("cpu_hog", "n1", size=0.3), fault("surge", "a", size=2)], "cpu_hog"),
        ([fault("cpu_hog", "n1", size=0.3), fault("surge", "a", size=3)], "surge"),
        ([fault("global_surge", size=2), fault("lull", size=0.5)], "healthy"),
        ([fault("crash", "n1"), fault("surge", "a", size=6)], "crash"),
    ],
)
def test_the_label_is_the_fault_that_accounts_for_most_of_the_nodes_departure(script, cause):
    built = scenario(
        [task(node="n1")],
        "20s",
        2,
        settings={"manager.review": "1s", "manager.underload": 1},
        faults={"script": script},
    )
    alarms = Simulation(built, manager=Idle()).finish().alarms
    assert alarms.query("node == 'n1'")["cause"].iloc[-1] == cause


@pytest.fixture(scope="module")
def snapshots():
    return qosdx.generate(load_scenario("reference"), 60, seed=5)


def test_episodes_take_the_causes_in_turn_and_teach_them(snapshots):
    injected = snapshots.groupby("episode", sort=False)["meta_injected"].first()
    assert set(injected.value_counts()) <= {5, 6}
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
        "run", "first-look", "--manager", "diagnosed", "--episodes", 20, "--jobs", 1, "--json"
    )
    assert "Note: Training on 20 episodes" in outcome.err
    assert outcome.json["totals"]["diagnosis_accuracy"] > 0.5


def test_paired_intervals_equal_scipys():
    rng = np.random.default_rng(0)
    blind = rng.uniform(2, 6, 12)
    lost = {"blind": blind, "oracle": 0.9 * blind + rng.normal(0, 0.1, 12)}
    runs = pd.DataFrame(
        {"manager": manager, "seed": seed, **dict.fromkeys(paired.METRICS, value)}
        for manager, values in lost.items()
        for seed, value in enumerate(values)
    )
    row = (
        paired.differences(runs.sample(frac=1, random_state=0)).query("manager == 'oracle'").iloc[0]
    )
    interval = stats.ttest_rel(lost["oracle"], blind).confidence_interval()
    assert (row["low"], row["high"]) == pytest.approx(tuple(interval))
    ratio = stats.bootstrap(
        (lost["oracle"], blind), lambda a, b: 100 * (a.mean() / b.mean() - 1), paired=True, rng=0
    ).confidence_interval
    assert (row["relative_low_pct"], row["relative_high_pct"]) == pytest.approx(ratio, abs=0.5)


def test_a_run_folder_loads_whole_and_runs_again_to_the_same_numbers(qosdx, snapshots, tmp_path):
    from qosdx import load_run, run, save_run

    built = load_scenario("first-look", {"tasks.audio.name": "=NA", "tasks.video.weight": 3})
    result = run(built, seed=7, manager="diagnosed", model=train(snapshots, "tree"))
    save_run(result, tmp_path / "first")
    loaded = load_run(tmp_path / "first")
    assert (loaded.seed, loaded.manager, loaded.totals) == (7, "diagnosed", result.totals)
    for name, table in result.tables.items():
        pd.testing.assert_frame_equal(loaded.tables[name], table, check_dtype=bool(len(table)))
    assert qosdx("run", tmp_path / "first", "--json").json["totals"] == result.totals
    with pytest.raises(InputError, match="--force"):
        save_run(result, tmp_path / "first")


def test_a_rerun_warns_when_its_trace_has_changed(qosdx, tmp_path):
    (trace := tmp_path / "load.csv").write_text("time,x\n0,1\n60,3\n")
    qosdx("run", "edf-vs-rm", "--set", f"workload.trace={trace}", "--out", tmp_path / "run")
    assert "has changed" not in qosdx("run", tmp_path / "run").err
    trace.write_text("time,x\n0,1\n60,4\n")
    assert "load.csv has changed" in qosdx("run", tmp_path / "run").err


def test_a_run_folder_of_format_1_still_opens(qosdx):
    from qosdx import load_run

    result = load_run(FIXTURES / "run-format-1")
    assert result.tasks["task"].tolist() == ["control", "video", "audio", "analytics"]
    assert (result.incidents["cause"][0], result.manager) == ("surge", "diagnosed")
    assert qosdx("run", FIXTURES / "run-format-1", "--json").json["totals"]["alarms"] > 0
    assert train(result.snapshots, "knn").features == tuple(result.snapshots.columns[:25])


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("run.json", '{"format": 2}', "Upgrade"),
        ("run.json", "{", "damaged"),
        ("tasks.csv", "a\n1", "changed"),
    ],
)
def test_a_newer_or_damaged_run_folder_gets_a_clear_error(tmp_path, name, text, words):
    shutil.copytree(FIXTURES / "run-format-1", tmp_path / "run")
    (tmp_path / "run" / name).write_text(text)
    with pytest.raises(InputError, match=f"{name}.*{words}"):
        qosdx.load_run(tmp_path / "run")


def test_reference_follows_a_real_trace(data):
    settings = {"duration": "120s", "faults.every": None, "workload": {}}
    path = data / "traces" / "google2011_10d_49.csv.gz"
    with warnings.catch_warnings(action="ignore", category=Notice):
        built = load_scenario("reference", settings | {"workload.trace": path})
    load = qosdx.run(built, manager="none").nodes_over_time.groupby("time_s")["cpu_pct"].mean()
    real = pd.read_csv(path).iloc[:, 1:41]
    expected = (real / real.mean()).mean(axis=1).to_numpy().reshape(120, -1).mean(axis=1)
    assert np.corrcoef(load, expected)[0, 1] > 0.95


def test_the_relative_interval_is_the_jackknifes():
    """Without each seed in turn the ratios are 1, 4/5 and 3/4; Student's t for 2 is 4.303."""
    error = np.sqrt(2 / 3 * ((np.array([1, 0.8, 0.75]) - 0.85) ** 2).sum())
    found = paired.relative_pct(np.array([1, 2, 3.0]), np.array([2, 2, 3.0]))
    assert found == pytest.approx(100 * (6 / 7 - 1 + np.array([0, -4.303, 4.303]) * error), 1e-3)


def test_the_relative_interval_covers_over_90_percent_on_skewed_losses():
    assert 0.90 < interval_coverage.coverage(seeds=10, skew=1.0, trials=3000)[1] < 0.96


def test_the_untrained_heuristic_stands_beside_the_learned_methods(snapshots, tmp_path):
    found = evaluate(snapshots.iloc[::40], snapshots.iloc[:20].assign(episode="other"))
    assert list(found.methods)[-2:] == ["auto", "heuristic"]
    shuffled = snapshots.assign(cause=np.random.default_rng(0).permutation(snapshots["cause"]))
    train(shuffled, "heuristic").save(tmp_path / "model")
    said = load_model(tmp_path / "model").diagnose(snapshots)["cause"]
    assert (said == snapshots["cause"]).mean() > 0.85
