"""SimSo's saved files. The expected values are SimSo 0.8.5's own results."""

import json
import re

import pytest
from builders import FIXTURES

from qosdx import InputError, load_scenario, run

SAVED = sorted((FIXTURES / "scheduling" / "simso-xml").glob("*.xml"))
CASES = {c["id"]: c for c in json.loads((FIXTURES / "scheduling/cases.json").read_text())["cases"]}
MADE = json.loads((FIXTURES / "simso" / "expected.json").read_text())
KEYS = ("released", "completed", "deadline_misses", "worst_response_ms")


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


def edited(tmp_path, old, new):
    text = (FIXTURES / "scheduling/simso-xml/edf-01.xml").read_text()
    (tmp_path / "mine.xml").write_text(re.sub(old, new, text))
    return load_scenario(tmp_path / "mine.xml")


def test_attribute_order_and_the_mono_suffix_do_not_matter(tmp_path):
    def reverse(tag):
        return "<task " + " ".join(reversed(tag[1].split())) + "/>"

    expected = edited(tmp_path, "nothing", "").file
    assert edited(tmp_path, r"<task (.*)/>", reverse).file == expected
    assert edited(tmp_path, "EDF_mono", "EDF").file == expected


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("</processors>", '<processor name="B" id="2"/></processors>', "global scheduling"),
        ("EDF_mono", "PD2", "PD2' is not modelled"),
        ('cs_overhead="0"', 'cs_overhead="10"', 'cs_overhead="10": overheads'),
        ('overhead_activate="0"', 'overhead_activate="5"', "overhead_activate"),
        ('preemption_cost="0"', 'preemption_cost="5"', 'name="T1"> has preemption_cost'),
        ('etm="wcet"', 'etm="cache"', "caches"),
        ("<caches.*/>", '<caches><cache name="L1"/></caches>', "caches are not modelled"),
        ('"Periodic"', '"APeriodic"', "APeriodic"),
        ('WCET="11"', 'WCET="1,1"', 'name="T1"> has WCET="1,1"'),
        ("</tasks>", "", "not valid XML.*line 13"),
    ],
)
def test_what_is_not_modelled_is_refused_by_name(tmp_path, old, new, words):
    with pytest.raises(InputError, match=words):
        edited(tmp_path, old, new)
