"""A run on disk."""

import shutil

import pandas as pd
import pytest
from builders import FIXTURES

import qosdx
from qosdx import InputError, load_scenario
from qosdx.diagnosis import load_model, train

pytestmark = pytest.mark.usefixtures("undrawn")


@pytest.mark.slow
def test_a_run_folder_loads_whole_and_runs_again_to_the_same_numbers(qosdx, tmp_path):
    from qosdx import load_run, run, save_run

    built = load_scenario("first-look", {"tasks.audio.name": "=NA", "tasks.video.weight": 3})
    result = run(
        built,
        seed=7,
        manager="diagnosed",
        model=load_model(FIXTURES / "run-format-1" / "model.qosdx"),
    )
    save_run(result, tmp_path / "first")
    loaded = load_run(tmp_path / "first")
    assert (loaded.seed, loaded.manager, loaded.totals) == (7, "diagnosed", result.totals)
    for name, table in result.tables.items():
        pd.testing.assert_frame_equal(loaded.tables[name], table, check_dtype=bool(len(table)))
    assert qosdx("run", tmp_path / "first", "--json").json["totals"] == result.totals
    with pytest.raises(InputError, match="--force"):
        save_run(result, tmp_path / "first")


@pytest.mark.slow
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
    again = qosdx("run", FIXTURES / "run-format-1", "--json")
    assert again.json["totals"]["alarms"] > 0
    assert "whose managers planned differently" in " ".join(again.err.split())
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


@pytest.mark.slow
def test_diagnoses_and_readings_are_stored_and_made_again(qosdx, tmp_path):
    from qosdx import load_run

    flags = ["--set", "manager.diagnose=suspects", "--manager", "oracle", "--readings"]
    assert qosdx("run", "first-look", *flags, "--out", tmp_path / "first").code == 0
    assert qosdx("run", tmp_path / "first", "--out", tmp_path / "again").code == 0
    first, again = load_run(tmp_path / "first"), load_run(tmp_path / "again")
    for name in "diagnoses", "readings":
        assert len(first.tables[name])
        pd.testing.assert_frame_equal(first.tables[name], again.tables[name])
