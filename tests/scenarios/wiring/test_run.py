"""One seed gives one result, and every manager the same trials."""

import json
import os
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest

import qosdx
from qosdx import Simulation, load_scenario
from qosdx.core.errors import Notice

pytestmark = pytest.mark.slow
BUSY = {"duration": "60s", "faults.every": "8s"}


def test_one_seed_gives_one_result_in_any_process_and_under_any_hash_seed():
    def output(hash_seed):
        settings = [word for key, value in BUSY.items() for word in ("--set", f"{key}={value}")]
        command = [sys.executable, "-m", "qosdx", "run", "reference", "--manager", "wrong"]
        environment = {**os.environ, "PYTHONHASHSEED": hash_seed}
        return subprocess.check_output([*command, *settings, "--json"], env=environment)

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


def test_reference_follows_a_real_trace(data):
    settings = {"duration": "120s", "faults.every": None, "workload": {}}
    path = data / "traces" / "google2011_10d_49.csv.gz"
    with warnings.catch_warnings(action="ignore", category=Notice):
        built = load_scenario("reference", settings | {"workload.trace": path})
    load = qosdx.run(built, manager="none").nodes_over_time.groupby("time_s")["cpu_pct"].mean()
    real = pd.read_csv(path).iloc[:, 1:41]
    expected = (real / real.mean()).mean(axis=1).to_numpy().reshape(120, -1).mean(axis=1)
    assert np.corrcoef(load, expected)[0, 1] > 0.95


def test_a_cause_may_have_durations_of_its_own_which_change_no_other_fault():
    def incidents(settings):
        built = load_scenario("confusable-plain", {"duration": "900s", **settings})
        return qosdx.run(built, manager="none").incidents

    usual, lasting = incidents({}), incidents({"faults.durations.runaway": "1h"})
    is_runaway, columns = usual["cause"] == "runaway", ["cause", "target", "start_s", "size"]
    assert lasting[columns].equals(usual[columns])
    assert set(lasting["end_s"][is_runaway]) == {900} != set(usual["end_s"][is_runaway])
    assert lasting["end_s"][~is_runaway].equals(usual["end_s"][~is_runaway])
