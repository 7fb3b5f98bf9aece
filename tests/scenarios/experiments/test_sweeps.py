"""Sweeps resume, survive failures, and give one result on any number of cores or machines."""

import json
import shutil
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from builders import FIXTURES

from qosdx import InputError, compare, generate, load_scenario, sweep
from qosdx.scenarios.experiments import sweeps
from qosdx.scenarios.experiments.training import Training
from qosdx.scenarios.versions import exact_version

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("undrawn")]
SHORT = {"duration": "20s"}  # The fault of first-look strikes at 15 s.
GRID = {"monitors.noise": [0.0, 0.1], "workload.scale": [1, 1.2]}
MANAGERS = ["none", "blind"]
# This is the command line, but its fourth run never ends.
HANGING = """
import itertools, sys, time
from qosdx.cli import main
from qosdx.scenarios.experiments import sweeps

real, count = sweeps.totals_of, itertools.count()
sweeps.totals_of = lambda *run: real(*run) if next(count) < 3 else time.sleep(600)
main(sys.argv[1:])
"""


def swept(folder, seeds=2, **options):
    return sweep(load_scenario("first-look", SHORT), GRID, folder, MANAGERS, seeds=seeds, **options)


def finished(folder):
    path = folder / "journal.jsonl"
    return path.read_bytes().split(b"\n")[:-1] if path.exists() else []


def wait_until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.02)
    raise TimeoutError


@pytest.fixture(scope="module")
def serial(tmp_path_factory):
    return swept(tmp_path_factory.mktemp("serial"), seeds=3)


def test_a_cell_of_a_sweep_is_a_comparison(serial):
    varied = load_scenario("first-look", SHORT | {"monitors.noise": 0.1, "workload.scale": 1.2})
    cell = serial.runs[(serial.runs["monitors.noise"] == 0.1) & (serial.runs["workload.scale"] > 1)]
    expected = compare(varied, MANAGERS, seeds=3).runs
    assert cell["utility_lost_pct"].tolist() == expected["utility_lost_pct"].tolist()


def test_two_cores_give_the_results_of_one(serial, tmp_path):
    pd.testing.assert_frame_equal(swept(tmp_path, seeds=3, jobs=2).runs, serial.runs)
    scenario = load_scenario("first-look")
    pd.testing.assert_frame_equal(generate(scenario, 4, jobs=2), generate(scenario, 4))


def test_a_killed_sweep_resumes_without_losing_or_repeating_a_run(qosdx, serial, tmp_path):
    command = ["sweep", "first-look", "--seeds", "3", "--jobs", "1", "--out", str(tmp_path)]
    command += ["--vary", "monitors.noise=0.0,0.1", "--vary", "workload.scale=1,1.2"]
    command += ["--manager", "none", "--manager", "blind", "--set", "duration=20s"]
    with subprocess.Popen([sys.executable, "-c", HANGING, *command]) as process:
        try:
            wait_until(lambda: len(finished(tmp_path)) >= 3)
        finally:
            process.kill()
    before = finished(tmp_path)
    assert len(before) == 3
    with (tmp_path / "journal.jsonl").open("ab") as journal:
        journal.write(b'{"run": "cut sh')
    found = qosdx(*command, "--json").json
    assert found["resumed"] == len(before)
    assert finished(tmp_path)[: len(before)] == before
    assert len(finished(tmp_path)) == 24
    assert [run["utility_lost_pct"] for run in found["runs"]] == [*serial.runs["utility_lost_pct"]]
    assert {"report.html", "runs.csv", "means.csv"} <= {path.name for path in tmp_path.iterdir()}


def test_one_failed_run_loses_no_other_and_is_tried_again(qosdx, tmp_path, monkeypatch):
    def flaky(scenario, entrant, seed):
        if (seed, scenario.file.workload.scale) == (1001, 2):
            raise MemoryError("no room")
        return real(scenario, entrant, seed)

    real = sweeps.totals_of
    command = ["sweep", "first-look", "--vary", "workload.scale=1,2", "--seeds", 2, "--jobs", 1]
    command += ["--manager", "none", "--out", tmp_path, "--json"]
    monkeypatch.setattr(sweeps, "totals_of", flaky)
    outcome = qosdx(*command)
    assert (outcome.code, len(json.loads(outcome.out)["runs"])) == (1, 3)
    assert "MemoryError: no room" in (tmp_path / "failures.csv").read_text()
    monkeypatch.undo()
    assert qosdx(*command).json["resumed"] == 3
    assert not (tmp_path / "failures.csv").exists()


def test_a_sweep_is_extended_but_never_mixed_with_another(tmp_path):
    swept(tmp_path, seeds=1)
    assert swept(tmp_path, seeds=2).resumed == 8
    other = load_scenario("first-look", {"duration": "30s"})
    with pytest.raises(InputError, match="another scenario"):
        sweep(other, GRID, tmp_path, MANAGERS, seeds=1)
    assert len(finished(tmp_path)) == 16
    assert sweep(other, GRID, tmp_path, MANAGERS, seeds=1, force=True).resumed == 0


def test_a_sweep_goes_on_under_other_limits(tmp_path):
    swept(tmp_path, seeds=1)
    for jobs in 10**10, 10**11:
        lifted = load_scenario("first-look", SHORT | {"limits.jobs": jobs})
        assert sweep(lifted, GRID, tmp_path, MANAGERS, seeds=1).resumed == 8


def test_a_single_text_or_number_is_one_value_and_an_array_is_several(tmp_path):
    vary = {"cluster.scheduler": "edf", "workload.scale": 1, "taskset.tasks": np.arange(3, 5)}
    runs = sweep(load_scenario("random-sets"), vary, tmp_path, ["none"], seeds=1).runs
    assert runs[list(vary)].to_numpy().tolist() == [["edf", 1, 3], ["edf", 1, 4]]


def test_a_wrong_value_is_refused_before_any_run(tmp_path):
    with pytest.raises(InputError, match=r"monitors\.noise = 7"):
        sweep(load_scenario("first-look"), {"monitors.noise": [0.1, 7]}, tmp_path / "out", MANAGERS)
    assert not (tmp_path / "out").exists()


@pytest.mark.filterwarnings("ignore:.*mixes runs")
def test_a_sweep_of_format_1_still_resumes(tmp_path):
    shutil.copytree(FIXTURES / "sweep-format-1", tmp_path / "sweep")
    scenario = load_scenario(FIXTURES / "run-format-1" / "scenario.toml")
    found = sweep(scenario, {"workload.scale": [1]}, tmp_path / "sweep", ["none"], seeds=2)
    assert (found.resumed, found.runs["released"].nunique()) == (1, 1)


def test_runs_of_another_version_are_counted_and_named(qosdx, tmp_path):
    shutil.copytree(FIXTURES / "sweep-format-1", tmp_path, dirs_exist_ok=True)
    command = ["sweep", FIXTURES / "run-format-1" / "scenario.toml", "--vary", "workload.scale=1"]
    command += ["--manager", "none", "--seeds", 3, "--jobs", 1, "--out", tmp_path, "--json"]
    outcome = qosdx(*command)
    assert outcome.json["versions"] == {"qosdx 0.1.0": 1, exact_version(): 2}
    for text in outcome.err, (tmp_path / "report.html").read_text(encoding="utf-8"):
        assert "mixes runs of different versions (1 by qosdx 0.1.0; 2 by" in text
    assert "mixes" not in qosdx(*command, "--force").err


@pytest.mark.parametrize("force", [False, True])
def test_a_second_sweep_cannot_enter_a_folder_in_use(serial, tmp_path, force):
    def intrude(done, total):
        other = load_scenario("first-look", {"duration": "30s"})
        with pytest.raises(InputError, match="Another sweep is running"):
            sweep(other, GRID, tmp_path, MANAGERS, seeds=1, force=force)

    found = swept(tmp_path, seeds=1, progress=intrude).runs
    assert found["released"].tolist() == serial.runs.query("seed == 1000")["released"].tolist()


@pytest.mark.parametrize("vary", [["workload.scale=1,2"], ["workload.scale=1,2", "warmup=0s,1s"]])
@pytest.mark.parametrize(
    "fails",
    [
        lambda scale, manager, seed: scale == 1,
        lambda scale, manager, seed: (scale, manager) == (1, "blind"),
        lambda scale, manager, seed: (scale == 1) == (manager == "blind"),
        lambda scale, manager, seed: (seed == 1000) == (manager == "blind"),
        lambda scale, manager, seed: True,
    ],
    ids=["a cell", "a manager in a cell", "no pair in any cell", "no pair of seeds", "all"],
)
def test_whichever_runs_fail_the_rest_is_reported(qosdx, tmp_path, monkeypatch, vary, fails):
    def flaky(scenario, entrant, seed):
        if fails(scenario.file.workload.scale, entrant.label, seed):
            raise MemoryError("no room")
        return real(scenario, entrant, seed)

    real = sweeps.totals_of
    monkeypatch.setattr(sweeps, "totals_of", flaky)
    command = ["sweep", "first-look", "--set", "duration=3s", "--seeds", 2, "--jobs", 1]
    command += ["--manager", "none", "--manager", "blind", "--out", tmp_path]
    outcome = qosdx(*command, *(word for each in vary for word in ("--vary", each)))
    failed, done = len(pd.read_csv(tmp_path / "failures.csv")), len(finished(tmp_path))
    assert failed + done == 8 * len(vary)
    assert (outcome.code, (tmp_path / "report.html").exists()) == (
        (1, True) if done else (2, False)
    )


@pytest.mark.parametrize("wrong", [Training("tre"), Training("tree", episodes=10**9)])
def test_a_sweep_that_cannot_start_changes_nothing_even_with_force(tmp_path, wrong):
    def mistyped(**options):
        with pytest.raises(InputError, match=r"no method|limit"):
            sweep(
                load_scenario("first-look", SHORT),
                GRID,
                tmp_path,
                ["diagnosed"],
                model=wrong,
                **options,
            )

    mistyped()
    swept(tmp_path, seeds=1)
    mistyped(force=True)
    assert swept(tmp_path, seeds=1).resumed == 8
