"""No command replaces its input, drops a value in silence, or starts what can never end."""

import shutil
import zipfile
from pathlib import Path

import pytest
from builders import FIXTURES, TROUBLES
from labelled import snapshots

from qosdx import InputError, Simulation, load_scenario, run, save_run
from qosdx.diagnosis import load_model, train
from qosdx.scenarios.files.scenario import bundled_text

TELEMETRY = "time_s,a,b\n" + "".join(f"{60 * n},{n % 7},{n % 5}\n" for n in range(50))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("d").mkdir()
    Path("d/scenario.toml").write_text(bundled_text("edf-vs-rm"), encoding="utf-8")
    Path("d/servers.csv").write_text(TELEMETRY)
    for name in "t.csv", "d/scores.csv", "d/latency.csv":
        snapshots(6).to_csv(name, index=False)
    train(snapshots(), "tree").save("m.qosdx")
    shutil.copytree(FIXTURES / "run-format-1", "run")
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "command",
    [
        "characterize d/servers.csv --out d",
        "characterize d --out d",
        "run d/scenario.toml --out d",
        "run d/scenario.toml --out run/../d",
        "run run --out run",
        "run first-look --manager diagnosed --model run/model.qosdx --out run",
        "run first-look --manager diagnosed --train run/snapshots.csv --out run",
        "compare d/scenario.toml --out d",
        "sweep d/scenario.toml --vary duration=1s --out d",
        "convert d/scenario.toml --out d/scenario.toml",
        "generate first-look --set workload.trace=d/servers.csv --out d/servers.csv",
        "generate first-look --vary workload.trace=d/servers.csv --out d/servers.csv",
        "train t.csv --out t.csv",
        "diagnose m.qosdx t.csv --out t.csv",
        "diagnose m.qosdx t.csv --out m.qosdx",
        "evaluate t.csv --test d/scores.csv --method rules --no-curves --out d",
        "latency d/latency.csv --method rules --queries 5 --out d",
    ],
)
def test_force_never_replaces_an_input(qosdx, folder, command):
    before = contents(folder)
    outcome = qosdx(*command.split(), "--force")
    assert (outcome.code, "is an input of this command" in outcome.err) == (2, True)
    assert contents(folder) == before


def test_an_input_is_not_cleared_away_as_part_of_the_earlier_result(qosdx, folder, undrawn):
    qosdx("run", "first-look", "--out", "earlier")
    outcome = qosdx("characterize", "earlier/nodes_over_time.csv", "--out", "earlier", "--force")
    assert (outcome.code, Path("earlier/nodes_over_time.csv").exists()) == (2, True)


def test_results_may_still_go_beside_an_input(qosdx, folder, undrawn):
    Path("d/scenario.toml").rename("d/mine.toml")
    assert qosdx("run", "d/mine.toml", "--out", "d", "--force").code == 0


def test_save_run_spares_the_scenario_too(folder):
    with pytest.raises(InputError, match="is an input"):
        save_run(run(load_scenario("d/scenario.toml")), "d", force=True)


HUNDRED = ",".join(str(number) for number in range(1, 101))
VAST = " ".join(f"--vary tasks.{name}.weight={HUNDRED}" for name in ("control", "video", "audio"))


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("compare first-look --seeds 1000000000", "limits.runs"),
        ("sweep first-look --vary duration=9s --seeds 1000000000 --out s", "limits.runs"),
        ("demo --seeds 1000000000", "limits.runs"),
        ("demo --episodes 1000000000", "limits.runs"),
        ("generate first-look --episodes 1000000000 --out g.csv", "limits.runs"),
        ("run first-look --manager diagnosed --episodes 1000000000", "limits.runs"),
        ("reproduce diagnosis --episodes 1000000000", "--episodes"),
        (f"sweep first-look {VAST} --vary workload.scale={HUNDRED} --out s", "limits.cells"),
        (f"generate first-look {VAST} --out g.csv", "limits.cells"),
        ("run reference --set cluster.nodes=20000 --set duration=10d", "limits.readings"),
        ("run first-look --set actions.max_replicas=1000000000", "limits.readings"),
        ("compare first-look --jobs 1000000000", "Give 1 to 1024"),
        (f"run first-look --set x={'[' * 2000}", "32 deep"),
        (f"run first-look --set x={'[' * 500}a{']' * 500}", "32 deep"),
        (f"run first-look --set {'x.' * 2000}x=1", "32 deep"),
    ],
    ids=lambda text: text[:60],
)
def test_endless_work_is_refused_before_it_starts(qosdx, tmp_path, monkeypatch, command, words):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Simulation, "finish", lambda *_: pytest.fail("work was started"))
    outcome = qosdx(*command.split())
    assert (outcome.code, words in outcome.err) == (2, True)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "text",
    [
        (TROUBLES / "deep-nested-array.toml").read_text(),
        "x = " + "[" * 40 + "]" * 40,
        "x = " + "{a = " * 2000 + "1" + "}" * 2000,
        "x" + ".x" * 1_000_000 + " = 1",
        "[x" + ' . "x"' * 1_000_000 + "]",
    ],
    ids=["lists", "fewer lists", "inline tables", "a key", "a header"],
)
def test_endlessly_nested_toml_is_refused(tmp_path, text):
    (tmp_path / "deep.toml").write_text(text)
    with pytest.raises(InputError, match=r"deep\.toml.*32 deep"):
        load_scenario(tmp_path / "deep.toml")


def test_a_model_that_inflates_past_the_limit_is_refused_unread(folder, monkeypatch):
    with zipfile.ZipFile("m.qosdx", "a") as archive:
        archive.writestr("diagnoser/more.npy", b"")
        archive.getinfo("diagnoser/more.npy").file_size = 2**30
    with pytest.raises(InputError, match="limit of 500 MB"):
        load_model("m.qosdx")
    monkeypatch.setenv("QOSDX_MAX_FILE_MB", "2000")
    with pytest.raises(InputError, match="damaged"):
        load_model("m.qosdx")


@pytest.mark.parametrize(
    "command",
    [
        "run first-look --manager none --manager blind",
        "run first-look --method knn --method tree",
        "run first-look --model a --model b",
        "train t.csv --out m --method knn --method tree",
    ],
)
def test_a_command_that_takes_one_manager_method_or_model_refuses_two(qosdx, command):
    outcome = qosdx(*command.split())
    assert (outcome.code, "take several" in outcome.err) == (2, True)


@pytest.mark.parametrize(
    ("twice", "words"),
    [
        ("--seed 1 --seed 2", "--seed is given 2 times, and only the last counts: 2"),
        ("--set duration=1s --set duration=2s", "--set duration is given twice, and 2s counts"),
    ],
)
def test_any_other_value_that_is_overridden_gets_a_warning(qosdx, twice, words):
    outcome = qosdx("run", "edf-vs-rm", *twice.split())
    assert (outcome.code, words in outcome.err) == (0, True)


def test_a_sweep_runs_every_method_and_a_comparison_every_model(qosdx, tmp_path, undrawn):
    table = FIXTURES / "run-format-1" / "snapshots.csv"
    common = ["fault-surge", "--manager", "diagnosed", "--seeds", 1, "--jobs", 1, "--json"]
    methods = ["--method", "rules", "--method", "heuristic", "--train", table]
    swept = qosdx("sweep", *common, *methods, "--vary", "duration=30s,40s", "--out", tmp_path).json
    names = ["diagnosed (rules)", "diagnosed (heuristic)"]
    assert [each["manager"] for each in swept["runs"]] == names * 2
    for method in "rules", "heuristic":
        qosdx("train", table, "--method", method, "--out", tmp_path / f"{method}.qosdx")
    models = ["--model", tmp_path / "rules.qosdx", "--model", tmp_path / "heuristic.qosdx"]
    compared = qosdx("compare", *common, *models, "--set", "duration=30s").json
    assert [swept["runs"][0] | each for each in compared["runs"]] == swept["runs"][:2]
