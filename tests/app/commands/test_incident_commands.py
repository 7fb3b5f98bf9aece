"""The commands that write incidents, score methods on them, and run those methods."""

import pandas as pd
import pytest
from made_incidents import made_incidents

from qosdx.diagnosis.locating.folder import write_incidents

SAYS = "made_incidents:Says"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "real").mkdir()
    write_incidents(made_incidents(6), tmp_path / "real")
    return tmp_path / "real"


def test_a_model_learns_in_simulation_and_is_tried_elsewhere(qosdx, tmp_path, folder, svg_only):
    making = "generate", "first-look", "--incidents", "--episodes", 10, "--jobs", 1
    assert qosdx(*making, "--out", tmp_path / "made", "--json").json["incidents"] == 10
    index = pd.read_csv(tmp_path / "made" / "incidents.csv")
    assert list(index) == ["id", "start", "target", "cause", "group"]
    assert pd.read_csv(tmp_path / "made" / f"{index['id'][0]}.csv.gz").columns[0] == "time"
    assert "already holds files" in qosdx(*making, "--out", tmp_path / "made").err

    methods = "--method", "knn", "--method", SAYS, "--out", tmp_path / "out"
    found = qosdx("evaluate", tmp_path / "made", "--test", folder, *methods, "--json").json
    assert list(found["baselines"]) == ["chance", "z-score", "cpu-rise"]
    assert (
        found["methods"][SAYS]["top3"] == found["baselines"]["chance"]["top3"] == pytest.approx(0.6)
    )
    assert found["baselines"]["cpu-rise"]["by_cause"]["hog"]["top1"] == 1
    hits = pd.read_csv(tmp_path / "out" / "hits.csv").query("method == 'knn'")
    assert hits["top1"].mean() == pytest.approx(found["methods"]["knn"]["top1"])


def test_the_terminal_shows_each_cause_beside_the_baselines(qosdx, folder):
    lines = qosdx("evaluate", folder, "--method", "heuristic").out.splitlines()
    assert next(line for line in lines if line.startswith("cause ")).split()[1:] == [
        *("heuristic", "chance", "z-score", "cpu-rise")
    ]
    assert any(line.startswith("hog (3)") for line in lines)


def test_methods_on_series_manage_in_run_and_compare(qosdx, tmp_path, undrawn):
    running = "run", "fault-runaway", "--manager", "diagnosed", "--method", SAYS
    outcome = qosdx(*running, "--set", "monitors.noise=0", "--out", tmp_path / "ran")
    assert "fault-runaway (with monitors.noise = 0) lost" in outcome.out
    assert "Training on" not in outcome.err
    assert "Says ranks" in (tmp_path / "ran" / "diagnoses.csv").read_text()
    again = qosdx("run", tmp_path / "ran", "--method", SAYS)
    assert again.out == outcome.out

    methods = "--method", "series-tree", "--method", SAYS, "--episodes", 4
    comparing = "compare", "fault-runaway", "--manager", "diagnosed", "--seeds", 1, "--jobs", 1
    managers = qosdx(*comparing, *methods, "--json").json["managers"]
    assert list(managers) == ["diagnosed (series-tree)", "diagnosed (Says)"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("evaluate {folder} --curves", "--curves is for a table of snapshots"),
        ("evaluate {folder} --method z-score", "There is no method 'z-score'"),
        ("evaluate {folder} --test {table}", "is no folder"),
        ("evaluate {table} --test {folder}", "is a folder"),
        ("evaluate {table} --method " + SAYS, "reads series, and a table of snapshots has none"),
        (
            "evaluate {folder}/.. --out {folder}/../empty --method series-nothing",
            "no method 'nothing'",
        ),
        ("train {folder} --out {folder}/../model", "is a folder"),
        ("generate first-look --incidents --history 3 --out {folder}/x", "--history is for"),
    ],
)
def test_snapshots_and_incidents_are_not_taken_for_each_other(qosdx, folder, write, words, message):
    table = write("x,cause,episode\n1,a,0\n2,b,1\n")
    outcome = qosdx(*(each.format(folder=folder, table=table) for each in words.split()))
    assert (outcome.code, message in outcome.err) == (2, True), outcome.err
