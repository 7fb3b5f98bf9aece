"""Scenario files: clean ones, ones as people save them, and mistaken ones."""

import numpy as np
import pytest
from builders import FIXTURES, scenario, task

from qosdx import InputError, load_scenario, run
from qosdx.scenarios.files.overrides import parse_value

GOOD = """\
format = 1
duration = "2s"

[manager]
policy = "none"

[[nodes]]
name = "n1"
scheduler = "edf"

[[tasks]]
name = "video"
node = "n1"
period = "40ms"
wcet = "12ms"
"""
TASK = GOOD[GOOD.index("[[tasks]]") :]
FAULT = '\n[[faults.script]]\nat = "1s"\n'


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("period =", "perod =", ["tasks.video.perod", "Did you mean 'period'"]),
        ("[manager]", "[manger]", ["manger", "Did you mean 'manager'"]),
        ('"40ms"', '"0ms"', ['tasks.video.period = "0ms"', "longer than zero"]),
        ('"12ms"', '"-12ms"', ['tasks.video.wcet = "-12ms"', "negative"]),
        ('"40ms"', "40", ["tasks.video.period = 40", '"40ms"']),
        ('"40ms"', '"40 parsecs"', ["period", "ms, s, min"]),
        ('"40ms"', "40ms", ["line 14", "period = 40ms", "quotes"]),
        ('"40ms"', "\u201c40ms\u201d", ["line 14", "typographic"]),
        ('period = "40ms"', "", ["tasks.video", "period is missing"]),
        ('wcet = "12ms"', "", ["tasks.video", "wcet"]),
        ('name = "video"', "", ["tasks.1.name is missing"]),
        (TASK, TASK + TASK, ["'video'", "duplicate"]),
        (TASK, "", ["no tasks"]),
        ('node = "n1"', 'node = "n11"', ["tasks.video.node = 'n11'", "Did you mean 'n1'"]),
        ('"edf"', '"EDF"', ["nodes.n1.scheduler", "Did you mean 'edf'", "rm, dm, fp, fifo"]),
        ('"none"', '"diagnozed"', ["manager.policy", "Did you mean 'diagnosed'"]),
        ("[[nodes]]", "[nodes]", ["nodes", "[[nodes]]"]),
        ("format = 1", "format = 2", ["format = 2", "Upgrade"]),
        ("format = 1", "", ["format = 1"]),
        (TASK, TASK + "weight = nan", ["tasks.video.weight", "finite"]),
        (TASK, TASK + "weight = true", ["tasks.video.weight = true", "a number"]),
        (TASK, TASK + "replicas = 2", ["tasks.video.replicas = 2", "allow 1"]),
        (TASK, TASK + 'wcet = "1ms"', ["line 16", "twice"]),
        (TASK, TASK + "[monitors]\nnoise = 10", ["monitors.noise = 10", "less than or equal to 1"]),
        (TASK, TASK + FAULT + 'cause = "crush"', ["faults.script.1.cause", "mean 'crash'"]),
        (TASK, TASK + FAULT + 'cause = "crash"\ntarget = "video"', ["strikes a node", "n1"]),
        (TASK, TASK + FAULT + 'cause = "cpu_hog"\nsize = 50', ["size = 50", "share"]),
        (TASK, TASK + "[manager.countermeasures]\nsurge = ['reboot']", ["reboot", "restart"]),
        ('"2s"', '"2000d"', ["4,320,000,000 jobs", "--set limits.jobs="]),
        ('name = "n1"', 'name = "n1"\ncount = 1e12', ["1,000,000,000,000 nodes", "limits.nodes"]),
    ],
)
def test_a_mistake_exits_with_2_and_names_its_place_and_remedy(qosdx, tmp_path, old, new, words):
    path = tmp_path / "mine.toml"
    path.write_text(GOOD.replace(old, new), encoding="utf-8")
    outcome = qosdx("run", path, "--json")
    assert (outcome.code, outcome.out) == (2, "")
    assert [word for word in ["mine.toml", *words] if word not in outcome.err] == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_saved_on_windows_gives_the_same_result(tmp_path, encoding):
    path = tmp_path / "mine.toml"
    path.write_bytes(GOOD.replace("video", "Größe").replace("\n", "\r\n").encode(encoding))
    row = run(load_scenario(path)).tasks.iloc[0]
    assert (row["task"], row["released"], row["worst_response_ms"]) == ("Größe", 50, 12)


def test_a_limit_can_be_lifted(tmp_path):
    (tmp_path / "mine.toml").write_text(GOOD)
    with pytest.raises(InputError, match="50 jobs, and the limit is 10"):
        load_scenario(tmp_path / "mine.toml", {"limits.jobs": 10})
    assert load_scenario(tmp_path / "mine.toml", {"duration": "30d", "limits.jobs": 1e8})


def test_a_trace_is_found_beside_its_scenario(tmp_path):
    (tmp_path / "load.csv").write_text("time,x\n0,1\n60,3\n")
    (tmp_path / "mine.toml").write_text(GOOD + '[workload]\ntrace = "load.csv"')
    assert run(load_scenario(tmp_path / "mine.toml")).tasks["worst_response_ms"][0] == 18


@pytest.mark.parametrize(
    ("key", "text", "value"),
    [
        ("duration", "90s", "90s"),
        ("monitors.noise", ".2", 0.2),
        ("manager.steer", "true", True),
        ("faults.causes", "[surge, crash]", ["surge", "crash"]),
        ("tasks.a.node", "12", "12"),
        ("workload.trace", r"C:\data\load.csv", r"C:\data\load.csv"),
    ],
)
def test_a_setting_needs_no_quotes(key, text, value):
    assert parse_value(key, text) == value


def test_a_setting_finds_tables_by_name_number_or_star():
    settings = {"tasks.*.weight": 7, "tasks.video.weight": 8, "tasks.1.weight": 9}
    assert [task.weight for task in load_scenario("first-look", settings).file.tasks] == [
        9,
        8,
        7,
        7,
    ]
    with pytest.raises(InputError, match="Did you mean 'video'"):
        load_scenario("first-look", {"tasks.vidoe.weight": 1})
    with pytest.raises(InputError, match="duration is a value"):
        load_scenario("first-look", {"duration.x": 1})


def test_a_scenario_of_format_1_with_every_key_still_opens():
    scenario = load_scenario(FIXTURES / "run-format-1" / "scenario.toml")
    assert run(scenario, manager="none").tasks["released"].tolist() == [1500, 750, 3000, 150]


def test_numpys_numbers_and_arrays_count_as_pythons():
    plain = {"taskset.tasks": 3, "taskset.weights": [1.0, 2.0], "workload": {"scale": 0.5}}
    given = {"taskset.tasks": np.int64(3), "taskset.weights": np.array([1.0, 2.0])}
    given["workload"] = {"scale": np.float32(0.5)}
    assert load_scenario("random-sets", given).file == load_scenario("random-sets", plain).file
    assert scenario([task(count=np.int32(2), hard=np.True_)]).file.tasks[0].count == 2
