"""SimSo's saved files. The expected values are SimSo 0.8.5's own results."""

import json
import re
import warnings

import pytest
from builders import FIXTURES, TROUBLES

from benchmarks.peers import in_simso
from benchmarks.simulator import simso_agreement
from qosdx import InputError, load_scenario, run

SAVED = sorted((FIXTURES / "scheduling" / "simso-xml").glob("*.xml"))
CASES = {c["id"]: c for c in json.loads((FIXTURES / "scheduling/cases.json").read_text())["cases"]}
MADE = json.loads((FIXTURES / "simso" / "expected.json").read_text())
KEYS = ("released", "completed", "deadline_misses", "worst_response_ms")


@pytest.mark.slow
@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.stem)
def test_a_saved_file_and_its_conversion_give_simsos_results(qosdx, tmp_path, path):
    assert qosdx("convert", path, "--out", tmp_path / "ours.toml").code == 0
    for source in path, tmp_path / "ours.toml":
        found = qosdx("run", source, "--json").json["tasks"]
        for name, expected in CASES[path.stem]["expected"].items():
            assert [found[name][key] for key in KEYS] == [expected[key] for key in KEYS]


@pytest.mark.parametrize("name", MADE)
def test_partitions_speeds_sporadic_tasks_and_tiny_costs_give_simsos_results(name):
    found = run(load_scenario(FIXTURES / "simso" / f"{name}.xml")).tasks.set_index("task")
    for task, expected in MADE[name].items():
        worst_ms = expected.pop("worst_response_ms")
        assert found.loc[task, list(expected)].to_dict() == expected
        # SimSo truncates binary floats to cycles, which can cost it a nanosecond a job.
        assert found.at[task, "worst_response_ms"] == pytest.approx(worst_ms, abs=2e-5)


@pytest.mark.slow
@pytest.mark.parametrize("scheduler", simso_agreement.SCHEDULERS)
def test_files_full_of_ties_give_simsos_results_unless_it_is_at_fault(tmp_path, scheduler):
    stored, names = json.loads(simso_agreement.ANSWERS.read_text()), simso_agreement.SCHEDULERS
    for number in range(names.index(scheduler), len(stored), len(names)):
        ours, warned = simso_agreement.our_answer(simso_agreement.write_file(tmp_path, number))
        aborts = sum(task[simso_agreement.KEYS.index("aborted")] for task in ours)
        if scheduler in ("RM", "FP") and aborts:
            assert warned, number
        else:
            assert ours == stored[number], number


@pytest.mark.parametrize(("name", "misses"), [("edf", 10), ("fp", 9)])
@pytest.mark.filterwarnings("ignore:SimSo's FP")
def test_ties_go_as_in_simso(name, misses):
    assert (
        run(load_scenario(TROUBLES / f"simso/simso-{name}-tie.xml")).totals["deadline_misses"]
        == misses
    )


def test_a_preempted_job_goes_behind_its_equals_in_rm_and_not_in_rm_mono(tmp_path):
    path = TROUBLES / "simso/simso-rm-tie.xml"
    (tmp_path / "mono.xml").write_text(path.read_text().replace(".RM", ".RM_mono"))
    worst = [
        run(load_scenario(p)).tasks["worst_response_ms"][0] for p in (path, tmp_path / "mono.xml")
    ]
    assert worst == [16, 8]


@pytest.mark.parametrize(
    ("name", "words", "key", "right"),
    [("slow-abort", "speed below 1", "completed", 0), ("cpm", "whole cycles", "released", 40)],
)
def test_where_simso_is_at_fault_the_right_result_comes_with_a_warning(name, words, key, right):
    with pytest.warns(UserWarning, match=words):
        loaded = load_scenario(TROUBLES / f"simso/simso-{name}.xml")
    assert run(loaded).totals[key] == right


def test_no_fault_of_simsos_aborts_is_warned_of_where_no_job_can_be_late(tmp_path):
    task = {"period": 10, "deadline": 10, "WCET": 3, "abort_on_miss": "yes"}
    with warnings.catch_warnings(action="error"):
        load_scenario(in_simso.write(tmp_path / "light.xml", "RM", 1, [task] * 3, ms=100))
    with pytest.warns(UserWarning, match="RM loses track"):
        load_scenario(in_simso.write(tmp_path / "heavy.xml", "RM", 1, [task] * 4, ms=100))


def test_a_users_file_that_is_named_like_a_stock_scheduler_is_refused():
    with pytest.raises(InputError, match=r"'P_RM.py' is your own code.*--plugin"):
        load_scenario(TROUBLES / "simso/simso-own-scheduler/own.xml")


def test_global_scheduling_on_unequal_processors_is_refused(tmp_path):
    path = in_simso.write(
        tmp_path / "a.xml", "EDF", 2, [{"period": 9, "deadline": 9, "WCET": 3}], 50
    )
    path.write_text(path.read_text().replace('name="P2"', 'name="P2" speed="0.5"'))
    with pytest.raises(InputError, match="differ in speed"):
        load_scenario(path)


def edited(tmp_path, old, new):
    text = (FIXTURES / "scheduling/simso-xml/edf-01.xml").read_text()
    (tmp_path / "mine.xml").write_text(re.sub(old, new, text))
    return load_scenario(tmp_path / "mine.xml")


def test_attribute_order_and_the_way_that_a_stock_scheduler_is_named_do_not_matter(tmp_path):
    def reverse(tag):
        return "<task " + " ".join(reversed(tag[1].split())) + "/>"

    expected = edited(tmp_path, "nothing", "").file
    assert edited(tmp_path, r"<task (.*)/>", reverse).file == expected
    by_path = r'className="C:\\Python\\simso\\schedulers\\EDF_mono.py"'
    assert edited(tmp_path, 'class=".*"', by_path).file == expected


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("</processors>", '<processor name="B" id="2"/></processors>', "for one processor"),
        ("simso.schedulers", "mine", "your own code.*--plugin"),
        ("EDF_mono", "PD2", "PD2' is not modelled"),
        ('cs_overhead="0"', 'cs_overhead="10"', 'cs_overhead="10": overheads'),
        ('overhead_activate="0"', 'overhead_activate="5"', "overhead_activate"),
        ('etm="wcet"', 'etm="cache"', "caches"),
        ('"Periodic"', '"APeriodic"', "APeriodic"),
        ('WCET="11"', 'WCET="1,1"', 'name="T1"> has WCET="1,1"'),
        ("</tasks>", "", "not valid XML.*line 13"),
    ],
)
def test_what_is_not_modelled_is_refused_by_name(tmp_path, old, new, words):
    with pytest.raises(InputError, match=words):
        edited(tmp_path, old, new)


def test_caches_and_preemption_costs_are_ignored_where_simso_ignores_them():
    result = run(load_scenario(TROUBLES / "simso" / "simso-unused-cache.xml"))
    assert result.tasks["worst_response_ms"].tolist() == [5, 10, 15]
