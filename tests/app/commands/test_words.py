"""The help and the results can be read without the manual."""

import html
import re
import shlex

import pandas as pd
import pytest
from typer.main import get_command

from qosdx import Comparison, findings, load_scenario, run, vocabulary
from qosdx.cli import app
from qosdx.diagnosis.locating.untrained import BASELINES
from qosdx.diagnosis.methods import DIAGNOSERS
from qosdx.rms.plan.managers import MANAGERS
from qosdx.scenarios.experiments.paired import METRICS
from qosdx.system.actions import ACTION_KINDS


def commands_in(group, path=()):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands_in(command, (*path, name))
        else:
            yield " ".join([*path, name]), command


COMMANDS = dict(commands_in(get_command(app)))


@pytest.mark.parametrize("name", ["", "reproduce", *COMMANDS])
def test_no_help_shows_a_type_as_a_switchs_value(qosdx, name):
    outcome = qosdx(*name.split(), "--help")
    assert outcome.code == 0
    assert not re.search("<bool>|BOOL", outcome.out)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_has_a_summary_a_description_and_an_example_that_parses(name):
    summary, _, example = COMMANDS[name].help.strip().split("\n\n")
    assert summary.endswith(".") and "\n" not in summary
    words = shlex.split(example.partition(f"Example: qosdx {name}")[2])
    assert example.strip().startswith(f"Example: qosdx {name}")
    assert COMMANDS[name].make_context(name, words).args == []


@pytest.mark.parametrize("name", COMMANDS)
def test_each_flag_has_a_sentence_and_says_what_its_value_is(name):
    for parameter in COMMANDS[name].params:
        assert re.fullmatch(r"[A-Z]\w+\W.* .*\.", parameter.help), parameter.name
        if not getattr(parameter, "is_flag", False):
            assert parameter.metavar == "N" or len(parameter.metavar) > 2, parameter.name


def test_every_bundled_manager_method_and_action_has_its_words():
    assert list(vocabulary.MANAGERS) == list(MANAGERS)
    assert set(vocabulary.METHODS) == {*DIAGNOSERS, "auto", *BASELINES}
    assert [kind for kind in ACTION_KINDS if "_" in vocabulary.action_in_words(kind)] == []


def test_every_total_has_a_heading_and_a_users_name_stays_as_it_is():
    totals = run(load_scenario("edf-vs-rm")).totals
    assert [key for key in totals if "_" in vocabulary.heading(key)] == []
    assert vocabulary.heading("my_method") == "my_method"
    assert vocabulary.heading("cpu_user: p95") == "cpu_user: 95th percentile"


def test_a_comparison_explains_its_managers_and_shows_no_raw_column(qosdx, tmp_path, undrawn):
    brief = "--set", "duration=18s", "--seeds", 1, "--jobs", 1, "--method", "heuristic"
    out = qosdx("compare", "first-look", *brief, "--out", tmp_path).out
    page = html.unescape((tmp_path / "report.html").read_text(encoding="utf-8"))
    for text in out, page:
        for manager, explanation in vocabulary.MANAGERS.items():
            assert text.count(f"{manager}: {explanation}") == 1
        assert text.count(vocabulary.UTILITY_LOST) == 1
    assert "_" not in out
    assert not re.search("<t[hd][^>]*>[^<]*_", page)


def test_no_sentence_has_two_intervals_and_the_finding_comes_before_them():
    lost = {"blind": 10, "heuristic": 10.01, "diagnosed": 8, "oracle": 12}
    found = Comparison(
        pd.DataFrame(
            {"manager": name, "seed": seed, **dict.fromkeys(METRICS, mean + seed * place / 10)}
            for place, (name, mean) in enumerate(lost.items())
            for seed in (-1, 0, 1)
        )
    )
    text = (
        f"{findings.of_knowing_the_cause(found, 'it rains')} {findings.of_other_diagnoses(found)}"
    )
    sentences = text.split(". ")
    assert sentences[0] == "Where it rains, a learned diagnosis saved utility"
    assert [each.count("interval") for each in sentences] == [0, 0, 1, 1, 1]
    assert "heuristic did not clearly differ from blind" in sentences[3]
    assert "oracle did worse than blind: it lost 20.0% more" in sentences[4]
