"""The commands that run scenarios, as a user meets them."""

import errno
import json
import os
import re
import subprocess
import sys
from xml.etree import ElementTree

import pandas as pd
import pytest
from builders import TROUBLES, fault, scenario, task

from qosdx.scenarios import Simulation, check

NAMES = ["<b>x</b>", "=1+1", r"$\frac{$", "[/bold]", "Größe", "\x1b[2J"]


def test_help_imports_no_numeric_library():
    code = "import sys, qosdx.cli\ntry: qosdx.cli.main(['--help'])\nfinally: print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "qosdx.cli" in loaded
    assert not loaded & {"numpy", "scipy", "pandas", "sklearn", "matplotlib", "pydantic", "simpy"}


def test_a_run_without_a_model_does_not_import_scikit_learn():
    code = "import sys, qosdx; qosdx.run(qosdx.load_scenario('first-look')); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert ("simpy" in loaded, "sklearn" in loaded) == (True, False)


def test_a_redirected_scenario_is_utf_8_in_any_locale():
    command = [sys.executable, "-m", "qosdx", "scenarios", "video-on-demand"]
    printed = subprocess.check_output(command, env={**os.environ, "PYTHONIOENCODING": "ascii"})
    assert "Gómez" in printed.decode()


def test_a_printed_scenario_runs_as_the_bundled_one(qosdx, tmp_path):
    assert "first-look" in qosdx("scenarios", "--json").json["scenarios"]
    (tmp_path / "mine.toml").write_text(qosdx("scenarios", "first-look").out, encoding="utf-8")
    found = [qosdx("run", each, "--json").json for each in ("first-look", tmp_path / "mine.toml")]
    assert found[0]["totals"] == found[1]["totals"]
    assert {"released", "completed", "deadline_misses", "utility_lost_pct", "actions"} <= {
        *found[0]["totals"]
    }


def test_what_is_undefined_is_null(qosdx):
    found = qosdx("run", "edf-vs-rm", "--set", "tasks.rm-slow.offset=5s", "--json").json
    assert found["tasks"]["rm-slow"]["worst_response_ms"] is None
    assert found["totals"]["candidates_per_alarm"] is None


def test_check_gives_loads_and_a_verdict(qosdx):
    found = qosdx("check", "edf-vs-rm", "--json").json
    assert (found["verdict"], found["nodes"]["rm"]["cpu_pct"]) == (
        "unschedulable",
        pytest.approx(115),
    )
    assert [each["response_bound_ms"] for each in found["tasks"][3:]] == [7, 34, None]
    assert "2 nodes schedulable. The analysis leaves out faults" in qosdx("check", "first-look").out


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["run", "referense"], "Did you mean 'reference'"),
        (["run", "missing.toml"], "missing.toml does not exist"),
        (["run", "first-look", "--manager", "blnd"], "Did you mean 'blind'"),
        (["run", "first-look", "--set", "duration"], "KEY=VALUE"),
        (["run", "first-look", "--set", "monitors.nois=1"], "Did you mean 'noise'"),
        (["run", "first-look", "--trace-jobs", "1s..2s"], "--out"),
        (["run", "first-look", "--manager", "diagnosed", "--method", "tre"], "Did you mean 'tree'"),
        (["compare", "first-look", "--jobs", "0"], "--jobs is 0"),
        (["scenarios", "radr"], "Did you mean 'radar'"),
    ],
)
def test_a_wrong_argument_exits_with_2_and_a_remedy(qosdx, arguments, words):
    outcome = qosdx(*arguments)
    assert (outcome.code, outcome.out) == (2, "")
    assert words in outcome.err


def test_a_sweep_finds_the_load_at_which_a_system_fails(qosdx, tmp_path, svg_only):
    """Its fuller node is at 70%, so EDF holds up to 1 / 0.7 times the input."""
    grid = ["--vary", "workload.scale=1.5,1,1.42,1.43", "--set", "faults.script=[]", "--seeds", 1]
    outcome = qosdx(
        "sweep", "first-look", *grid, "--manager", "none", "--jobs", 1, "--out", tmp_path
    )
    assert "no deadline up to workload.scale = 1.42, and some at 1.43" in outcome.out


def test_the_chrome_trace_has_jobs_misses_faults_and_actions(qosdx, tmp_path, svg_only):
    traced = "--set", "duration=20s", "--trace-jobs", "14s..17s"
    assert qosdx("run", "first-look", *traced, "--out", tmp_path).code == 0
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    table = pd.DataFrame(events)
    control = table.query("ph == 'X' and name == 'control' and ts < 15e6")
    assert control["dur"].sum() == 50 * 4000  # microseconds
    assert table.query("ph == 'b' and cat == 'fault'")[["name", "ts"]].to_numpy().tolist() == [
        ["surge video", 15e6]
    ]
    assert (table["cat"] == "action").any()
    assert table["name"].str.startswith("miss (").any()
    assert (table["ph"] == "b").sum() == (table["ph"] == "e").sum()
    ElementTree.parse(tmp_path / "figures" / "gantt.svg")


def test_users_names_stay_text_everywhere(qosdx, tmp_path, svg_only):
    tasks = [task(name, wcet="30ms", node=name) for name in NAMES]
    script = [fault("heavy_input", name, "2s", size=4) for name in NAMES]
    built = scenario(
        tasks, "8s", [{"name": name} for name in NAMES], "oracle", faults={"script": script}
    )
    (tmp_path / "<i>.toml").write_text(built.to_toml(), encoding="utf-8")
    outcome = qosdx(
        "run", tmp_path / "<i>.toml", "--live", "--speed", 100, "--out", tmp_path / "out"
    )
    assert outcome.code == 0
    for text in outcome.out, outcome.err:
        assert all(name in text for name in NAMES[:5])
        assert "\x1b" not in text
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;x&lt;/b&gt;" in page
    assert not re.search("<b>|<i>", page)
    for path in (tmp_path / "out").glob("*.csv"):
        assert not re.search(r'(^|,)"?=', path.read_text(encoding="utf-8"), re.MULTILINE), path
    for path in (tmp_path / "out" / "figures").glob("*.svg"):
        ElementTree.parse(path)


def test_live_tells_each_incident_and_changes_no_result(qosdx):
    watched = qosdx("run", "fault-runaway", "--live", "--speed", 2000, "--json")
    assert watched.json["totals"] == pytest.approx(
        qosdx("run", "fault-runaway", "--json").json["totals"]
    )
    for words in (
        "n1 missed deadlines",
        "outside its jobs",
        "Diagnosis: runaway",
        "Done: restart t1",
        "It worked",
    ):
        assert words in watched.err


@pytest.mark.parametrize(
    "command",
    [["run"], ["compare", "--manager", "none"], ["generate"], ["sweep", "--vary", "duration=1s"]],
)
def test_the_output_is_checked_before_the_long_work(qosdx, tmp_path, monkeypatch, command):
    monkeypatch.setattr(Simulation, "__init__", lambda *_, **__: pytest.fail("work was started"))
    (tmp_path / "mine.txt").write_text("precious")
    for out in tmp_path, tmp_path / "mine.txt", tmp_path / "mine.txt" / "below":
        outcome = qosdx(*command, "first-look", "--jobs", 1, "--out", out)
        assert (outcome.code, "--out" in outcome.err) == (2, True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


@pytest.mark.parametrize(
    ("error", "code", "words"),
    [
        (KeyboardInterrupt(), 130, "Interrupted"),
        (OSError(errno.ENOSPC, "full"), 1, "Free some space"),
    ],
)
def test_ctrl_c_or_a_full_disk_leaves_the_old_results_whole(
    qosdx, tmp_path, monkeypatch, undrawn, error, code, words
):
    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    def fail(*_):
        raise error

    qosdx("run", "edf-vs-rm", "--out", tmp_path)
    before = contents()
    monkeypatch.setattr("qosdx.reports.page.save", fail)
    outcome = qosdx("run", "edf-vs-rm", "--set", "duration=2s", "--out", tmp_path, "--force")
    assert (outcome.code, words in outcome.err) == (code, True)
    assert contents() == before


def test_a_users_classifier_goes_into_the_loop_without_a_stored_model(qosdx, tmp_path, undrawn):
    table = tmp_path / "snapshots.csv"
    assert qosdx("generate", "first-look", "--episodes", 10, "--jobs", 1, "--out", table).code == 0
    learn = ["--method", "sklearn.naive_bayes:GaussianNB", "--train", table, "--jobs", 1]
    learn += ["--set", "duration=25s"]
    managers = ["--manager", "blind", "--manager", "diagnosed", "--seeds", 3]
    found = qosdx(
        "compare", "first-look", *managers, *learn, "--out", tmp_path / "out", "--json"
    ).json
    assert [run["seed"] for run in found["runs"]] == [1000, 1000, 1001, 1001, 1002, 1002]
    assert found["managers"]["diagnosed"]["diagnosis_accuracy"] > 0
    keys = {"utility_lost_pct", "miss_pct", "actions", "candidates_per_alarm"}
    assert keys <= found["managers"]["blind"].keys()
    assert "GaussianNB" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert (
        qosdx("run", "first-look", "--manager", "diagnosed", *learn, "--out", tmp_path / "run").code
        == 0
    )


def test_two_diagnosers_are_compared_on_paired_seeds(qosdx, tmp_path, svg_only):
    methods = ["--method", "tree", "--method", "sklearn.dummy:DummyClassifier", "--episodes", 20]
    rest = ["--manager", "diagnosed", "--seeds", 2, "--jobs", 1, "--out", tmp_path, "--json"]
    found = qosdx("compare", "fault-surge", *methods, *rest).json
    tree, dummy = (found["managers"][f"diagnosed ({name})"] for name in ("tree", "DummyClassifier"))
    assert tree["diagnosis_accuracy"] > dummy["diagnosis_accuracy"]
    assert found["differences"][0]["difference"] == pytest.approx(
        tree["utility_lost_pct"] - dummy["utility_lost_pct"]
    )


def test_the_demo_writes_one_self_contained_page_and_overwrites_no_earlier_one(
    qosdx, tmp_path, monkeypatch, undrawn
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "qosdx-demo").mkdir()
    (tmp_path / "qosdx-demo" / "report.html").write_text("earlier")
    settings = ["duration=60s", "cluster.nodes=2", "taskset.tasks=8"]
    settings += ["faults.every=15s", "manager.window=20s"]
    small = [word for setting in settings for word in ("--set", setting)]
    found = qosdx("demo", *small, "--episodes", 4, "--seeds", 1, "--jobs", 1, "--json").json
    assert (list(found["methods"]), list(found["managers"])) == (
        ["knn", "tree", "forest", "heuristic"],
        ["blind", "heuristic", "diagnosed", "oracle", "none", "wrong"],
    )
    assert list(found["with_stateful_tasks"]) == ["blind", "heuristic", "diagnosed", "oracle"]
    assert list(found["with_rich_monitors"]) == ["blind", "oracle", "wrong"]
    page = (tmp_path / "qosdx-demo-2" / "report.html").read_text(encoding="utf-8")
    assert len(re.findall('src="data:image/svg', page)) == len(re.findall("src=|href=", page)) == 7
    assert (tmp_path / "qosdx-demo" / "report.html").read_text() == "earlier"


def test_live_tells_the_same_at_any_speed_and_keeps_names_as_typed(qosdx, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: None)
    command = ["run", TROUBLES / "underscore-names-in-live.toml", "--live", "--speed"]
    [told] = {qosdx(*command, speed).err for speed in (7, 100, 10_000)}
    assert "It worked: 2 s later, web_1 meets" in told
    assert "video_hd" in told
    assert "video hd" not in told


def test_a_name_that_the_font_lacks_gets_one_note_and_stays_text_in_svg(qosdx, tmp_path):
    outcome = qosdx("run", TROUBLES / "cjk-node-name.toml", "--out", tmp_path)
    assert [line.split()[0] for line in outcome.err.splitlines()] == ["Note:", "Wrote"]
    assert "東京</text>" in (tmp_path / "figures" / "timeline.svg").read_text(encoding="utf-8")


def test_check_gives_up_on_a_bound_at_full_load_and_keeps_what_it_has_proved(qosdx):
    found = qosdx("check", TROUBLES / "slow-check.toml", "--json").json
    assert found["verdict"] == "unschedulable"
    assert [each["response_bound_ms"] for each in found["tasks"]].count(None) == 1
    lenient = [task(f"t{p}", f"{p}ms", f"{p / 4}ms", deadline="1h") for p in (997, 991, 983, 977)]
    assert check(scenario(lenient, nodes=[{"name": "n", "scheduler": "rm"}]))[0]["verdict"][0] == (
        "not proven"
    )
