"""A plug-in's parts work wherever a bundled one does, and its mistakes show its own lines."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from builders import EXAMPLE_PLUGIN, fault, task

import qosdx as api
from qosdx import InputError, Simulation, load_scenario
from qosdx.diagnosis import train
from qosdx.rms import Plan

pytestmark = pytest.mark.usefixtures("undrawn")
HOT = {"faults": {"every": "30s", "duration": "20s", "causes": ["overheating", "surge"]}}
ALL_FOUR = HOT | {"manager.detector": "wary", "nodes.right.scheduler": "sjf", "duration": "30s"}

# Each part counts its calls in a global variable, and behaves by that count.
STATEFUL = """
from qosdx.rms import Action, Plan

calls = 0

class Once:
    def plan(self, repository, alarm, first):
        global calls
        calls += 1
        print("planning")
        return Plan((Action("restart", 0),) if calls == 1 else ())

    def admit(self, repository, task):
        return Plan()

jobs = []

def tiring(task, level, release_ns):
    jobs.append(release_ns)
    return level.deadline_ns if len(jobs) < 2000 else -level.deadline_ns

MANAGERS = {"once": Once}
SCHEDULERS = {"tiring": tiring}
"""


@pytest.fixture
def mine(tmp_path):
    return Path(shutil.copy(EXAMPLE_PLUGIN, tmp_path / "mine.py"))


def test_each_part_of_the_example_does_what_it_says(mine):
    def result(tasks, settings=None, **keys):
        data = {"format": 1, "duration": "30s", "cluster": {"nodes": 1}, "tasks": tasks, **keys}
        return api.run(load_scenario(data, settings, plugins=[mine]))

    hot = result([task()], faults={"script": [fault("overheating", "n1", size=0.2)]})
    assert hot.nodes_over_time["cpu_pct"].iloc[-1] == pytest.approx(20 / 0.8 + 15)
    assert hot.alarms["cause"].iloc[-1] == "overheating"
    assert result([task(wcet="90ms")]).alarms.empty
    assert set(result([task(wcet="90ms")], {"manager.detector": "wary"}).alarms["kind"]) == {
        "forecast"
    }
    pair = [task("long", "100ms", "30ms"), task("short", "200ms", "10ms")]
    assert result(pair, {"cluster.scheduler": "sjf"}).tasks["worst_response_ms"].tolist() == [
        40,
        10,
    ]
    steps = api.run(load_scenario("first-look", plugins=[mine]), manager="cautious").actions
    assert steps["level"].tolist() == [2, 1, 2, 3]


def test_the_example_manager_evacuates_and_admits(mine):
    settings = {"faults.script": [fault("crash", "left")], "tasks.audio.arrive": "3s"}
    result = api.run(load_scenario("first-look", settings, plugins=[mine]), manager="cautious")
    assert set(result.tasks["nodes"]) == {"right"}


@pytest.mark.slow
def test_a_new_fault_is_drawn_labelled_learned_and_answered_with_its_countermeasures(mine):
    hot = load_scenario("first-look", HOT | {"faults.sizes.overheating": 0.35}, plugins=[mine])
    drawn = api.run(hot.with_settings({"faults.every": "5s"}), manager="none").incidents.query(
        "cause == 'overheating'"
    )
    assert set(drawn["size"]) == {0.35}
    model = train(api.generate(hot, 30), "tree")

    class Listener:
        def plan(self, repository, alarm, first):
            heard.append(first)
            return Plan()

    script = {"faults.every": None, "faults.script": [fault("overheating", "left")]}
    for own_row, kinds in (
        ({}, {"migrate", "lower_qos"}),
        ({"overheating": ["restart"]}, {"restart"}),
    ):
        heard, built = [], hot.with_settings(script | {"manager.countermeasures": own_row})
        result = Simulation(built, manager=Listener(), model=model).finish()
        assert (result.alarms.query("time_s > 20")["diagnosis"] == "overheating").mean() > 0.5
        assert kinds | {"raise_qos", "drop_replica"} in heard


@pytest.mark.slow
def test_loading_a_plug_in_changes_no_result_that_does_not_name_it(mine):
    settings = {"duration": "30s", "faults.every": "3s"}
    plain, loaded = (load_scenario("reference", settings, plugins=p) for p in ([], [mine]))
    assert api.run(plain, manager="wrong").totals == api.run(loaded, manager="wrong").totals


@pytest.mark.slow
def test_every_run_starts_afresh_here_on_other_cores_and_on_a_worker_without_the_file(
    mine, tmp_path, shared_dask
):
    (stateful := tmp_path / "stateful.py").write_text(STATEFUL)
    settings = ALL_FOUR | {"nodes.left.scheduler": "tiring"}
    built = load_scenario("first-look", settings, plugins=[mine, stateful])
    mine.unlink()
    stateful.unlink()
    managers = ["cautious", "once"]
    serial = api.compare(built, managers, seeds=3).runs
    alone = api.compare(built, managers, seeds=1, first_seed=1002).runs
    pd.testing.assert_frame_equal(serial[alone.columns].tail(2).reset_index(drop=True), alone)
    assert set(serial.query("manager == 'once'")["actions"]) == {1}
    for where in {"jobs": 2}, {"cluster": shared_dask.address}:
        pd.testing.assert_frame_equal(api.compare(built, managers, seeds=3, **where).runs, serial)
        pd.testing.assert_frame_equal(api.generate(built, 2, **where), api.generate(built, 2))


def test_check_claims_no_more_of_an_unknown_scheduler_than_its_load_proves(qosdx, mine):
    command = ["check", "first-look", "--plugin", mine, "--set", "nodes.*.scheduler=sjf", "--json"]
    assert qosdx(*command).json["verdict"] == "not proven"
    assert qosdx(*command, "--set", "workload.scale=2").json["verdict"] == "unschedulable"


@pytest.mark.slow
def test_a_run_folder_records_its_plug_in_and_never_runs_it_unasked(qosdx, mine, tmp_path):
    mine.write_text(mine.read_text() + "print('loaded')\n")
    out = tmp_path / "out"
    first = qosdx(
        "run", "first-look", "--plugin", mine, "--manager", "cautious", "--out", out, "--json"
    )
    [record] = json.loads((out / "run.json").read_text())["plugins"]
    assert record["name"] == "mine.py"
    assert record["sha256"] == hashlib.sha256(mine.read_bytes()).hexdigest()

    assert api.load_run(out).totals == first.json["totals"]
    without = qosdx("run", out)
    assert (without.code, "loaded" in without.out + without.err) == (2, False)
    assert f"manager cautious of the plug-in mine.py. Add --plugin {mine}" in without.err
    assert qosdx("run", out, "--manager", "blind").code == 0
    again = qosdx("run", out, "--plugin", mine, "--json")
    assert (again.json["totals"], "changed" in again.err) == (first.json["totals"], False)
    mine.write_text(mine.read_text().replace("0.9", "0.2"))
    assert "mine.py has changed" in qosdx("run", out, "--plugin", mine).err


@pytest.mark.slow
def test_a_sweep_takes_a_further_plug_in_and_refuses_a_changed_one(mine, tmp_path):
    def swept(managers, *more, force=False):
        built = load_scenario("first-look", {"duration": "20s"}, plugins=[mine, *more])
        vary = {"manager.detector": ["threshold", "wary"]}
        return api.sweep(built, vary, tmp_path / "out", managers, seeds=1, force=force)

    (stateful := tmp_path / "stateful.py").write_text(STATEFUL)
    swept(["blind"])
    assert swept(["blind", "once"], stateful).resumed == 2
    assert "stateful.py" in (tmp_path / "out" / "sweep.json").read_text()
    mine.write_text(mine.read_text().replace("0.1)", "0.3)"))
    with pytest.raises(
        InputError, match=r"another detector wary: the plug-in mine\.py has changed"
    ):
        swept(["blind"])
    assert swept(["blind"], force=True).resumed == 0


@pytest.mark.parametrize(
    "setting",
    [
        "manager.policy=cautious",
        "manager.detector=wary",
        "nodes.left.scheduler=sjf",
        "faults.causes=[overheating]",
        "faults.script.1.cause=overheating",
        "manager.countermeasures.overheating=[restart]",
    ],
)
def test_a_missing_part_is_named_with_the_flag_that_loads_it(qosdx, setting):
    outcome = qosdx("check", "first-look", "--set", setting)
    assert (outcome.code, "--plugin FILE.py" in outcome.err) == (2, True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("import numpy as np", "import nunpy", "ModuleNotFoundError"),
        ("import numpy as np", "import numpy as", "not valid Python"),
        ("return level.wcet_ns", "return level.wcet", "in shortest_job_first: AttributeError"),
        ("heat = min(", "heat = 1 / 0 + min(", "in effects: ZeroDivisionError"),
        ("nodes = len(", "nodes = np.linalg.inv(3) + len(", "in margins: LinAlgError"),
        ("here = repo", "here = __import__('json').loads('') + repo", "in plan: JSONDecodeError"),
    ],
)
def test_an_error_shows_the_users_file_and_line(mine, old, new, words):
    text = mine.read_text()
    line = text[: text.index(old)].count("\n") + 1
    mine.write_text(text.replace(old, new))
    with pytest.raises(InputError) as caught:
        built = load_scenario("first-look", ALL_FOUR | {"faults.every": "2s"}, plugins=[mine])
        api.compare(built, ["cautious"], seeds=2, jobs=2 if "plan" in words else 1)
    assert f"{mine}, line {line}" in str(caught.value)
    assert words in str(caught.value)
    assert new.strip() in str(caught.value)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"cautious": Cautious', '"cautious": Cautious()', "is an instance. Give its class"),
        ('"cautious": Cautious', '"blind": Cautious', "qosdx has taken"),
        ('"overheating": Over', '"healthy": Over', "qosdx has taken"),
        ('{"wary": Wary}', "[Wary]", "DETECTORS must be a dict"),
        ('"wary": Wary', '"wary": lambda margin: Wary()', "needs arguments"),
        ("alarm, first):", "alarm):", r"line \d+: Cautious.plan must take \(repository, alarm, f"),
        ("repository, settings):", "repository):", r"line \d+: Wary.margins must take"),
        ("size, age_ns):", "size):", r"line \d+: Overheating.effects must take"),
        ("level, release_ns):", "level):", r"line \d+: shortest_job_first must take"),
        ("refresh_ns = SECOND", 'refresh_ns = "1s"', "has refresh_ns = '1s'"),
        ("sizes = (0.2, 0.4)", "sizes = (0.5, 2)", "within its size_limit"),
        ("np.full(nodes, 0.1)", "np.full(nodes, np.nan)", "returned NaN"),
        ("Plan((action,), candidates=len(lowerable))", "Plan(None)", "Return a qosdx.rms.Plan"),
        ("def admit(", "def admin(", "lacks the method admit"),
        ("Overheating(Fault)", "Overheating", "subclass of qosdx.sim.Fault"),
        ('strikes = "node"', 'strikes = "host"', "needs strikes"),
        ('("migrate", "lower_qos")', '("migrat",)', "Did you mean 'migrate'"),
        ("Effect(speed=1 - size * heat", "Effect(input=2", r"line \d+.* input does not apply"),
        ("speed=1 - size * heat", "speed=0", "speed cannot be 0"),
        ("{cluster.node_named[target]: effect}", "{target: effect}", "must return victims"),
        ("return level.wcet_ns", "level.wcet_ns", r"line \d+: shortest_job_first returned None"),
        (", np.zeros(nodes)])", "])", r"line \d+: Wary.margins returned the shape \(1, 2\)"),
        ('Action("lower_qos"', 'Action("lower"', r"line \d+: Cautious.plan .*'lower_qos'"),
        ("Plan((action,), candidates=len(lowerable))", "[action]", "Return a qosdx.rms.Plan"),
        ("Plan((action,), candidates=len(lowerable))", "Plan(action)", "a tuple of qosdx.rms"),
    ],
)
def test_a_wrong_part_is_explained(mine, old, new, words):
    assert old in mine.read_text()
    mine.write_text(mine.read_text().replace(old, new))
    with pytest.raises(InputError, match=words):
        built = load_scenario("first-look", ALL_FOUR | {"faults.every": "2s"}, plugins=[mine])
        api.run(built, manager="cautious")


def test_a_file_without_parts_or_with_anothers_names_is_refused(mine, tmp_path):
    (tmp_path / "empty.py").write_text("MANAGER = {}")
    with pytest.raises(InputError, match="has no parts"):
        load_scenario("first-look", plugins=[tmp_path / "empty.py"])
    (tmp_path / "twin.py").write_text(mine.read_text() + "# changed\n")
    with pytest.raises(InputError, match=r"the plug-in mine\.py has taken"):
        load_scenario("first-look", plugins=[mine, tmp_path / "twin.py"])


@pytest.mark.slow
def test_all_managers_include_the_files_and_its_prints_spoil_no_json(qosdx, tmp_path):
    (stateful := tmp_path / "stateful.py").write_text(STATEFUL)
    command = ["compare", "first-look", "--plugin", stateful, "--method", "heuristic"]
    outcome = qosdx(*command, "--seeds", 1, "--jobs", 1, "--out", tmp_path / "out", "--json")
    managers = outcome.json["managers"]
    assert (len(managers), managers["once"]["diagnosis_accuracy"] > 0) == (8, True)
    assert "planning" in outcome.err
    [record] = json.loads((tmp_path / "out" / "provenance.json").read_text())["plugins"]
    assert record["parts"] == ["manager once"]


@pytest.mark.slow
def test_an_installed_package_needs_no_flag_and_a_broken_one_stops_nothing(tmp_path):
    (package := tmp_path / "thermal").mkdir()
    shutil.copy(EXAMPLE_PLUGIN, package / "inner.py")
    (package / "__init__.py").write_text("from .inner import FAULTS, MANAGERS")
    (tmp_path / "broken.py").write_text("1 / 0")
    (info := tmp_path / "thermal-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: thermal\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(
        "[qosdx.plugins]\nthermal = thermal\nbroken = broken\ngone = gone.away\n"
    )
    command = [sys.executable, "-m", "qosdx", "run", "first-look", "--manager", "cautious"]
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    done = subprocess.run(
        [*command, "--out", tmp_path / "out"], env=environment, capture_output=True, text=True
    )
    assert "With the cautious manager" in done.stdout, done.stderr
    assert done.stderr.count("Left out the installed plug-in") == 2
    [record] = json.loads((tmp_path / "out" / "run.json").read_text())["plugins"]
    assert (record["name"], record["path"]) == ("thermal", None)


def test_the_modules_beside_a_plug_in_are_hashed_blamed_and_not_mixed_up(tmp_path):
    def version(name, helper):
        (tmp_path / name).mkdir(exist_ok=True)
        (tmp_path / name / "idle_helper.py").write_text(helper)
        (tmp_path / name / "p.py").write_text(
            f"import idle_helper as h\nMANAGERS = {{{name!r}: h.M}}"
        )
        return tmp_path / name / "p.py"

    helper = "class M:\n  def plan(self, r, a, f): 1 / 0\n  def admit(self, r, t): pass"
    built = load_scenario("first-look", plugins=[version("v1", helper)])
    with pytest.raises(InputError, match=r"idle_helper\.py, line 2, in plan: ZeroDivisionError"):
        api.run(built, manager="v1")
    changed = load_scenario("first-look", plugins=[version("v1", helper + "\n")])
    assert changed.parts.plugins[0].sha256 != built.parts.plugins[0].sha256
    with pytest.raises(InputError, match=r"imports idle_helper, and would get .*v1"):
        load_scenario("first-look", plugins=[tmp_path / "v1" / "p.py", version("v2", helper)])


def test_mending_a_manager_that_never_finished_a_run_keeps_the_others_runs(mine, tmp_path):
    def swept():
        built = load_scenario("first-look", {"duration": "20s"}, plugins=[mine])
        return api.sweep(
            built, {"warmup": ["0s"]}, tmp_path / "out", ["blind", "cautious"], seeds=1
        )

    text = mine.read_text()
    mine.write_text(text.replace("if alarm.urgent:", "if alram.urgent:"))
    assert f"{mine}, line" in swept().failures["error"][0]
    mine.write_text(text)
    assert (swept().resumed, swept().resumed) == (1, 2)


def test_a_fault_may_hold_what_cannot_be_copied(mine):
    mine.write_text(mine.read_text() + "FAULTS['overheating'].log = __import__('sys').stderr")
    built = load_scenario("first-look", HOT | {"faults.every": "5s"}, plugins=[mine])
    assert "overheating" in set(api.run(built, manager="none").incidents["cause"])
