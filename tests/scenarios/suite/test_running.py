"""A suite from the command line. Its plan is replaced by a tiny one, with its own baselines."""

import hashlib
import json
import math
import sys

import pandas as pd
import pytest
from builders import EXAMPLE_PLUGIN

import qosdx as package
from benchmarks.suite import table as manual
from qosdx.scenarios.experiments.benchmarking import Standings
from qosdx.scenarios.experiments.judging import SCORES
from qosdx.scenarios.experiments.paired import METRICS
from qosdx.scenarios.suite import plan, running
from qosdx.scenarios.suite.code import code_record
from qosdx.scenarios.suite.shipped import Shipped

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("undrawn")]
ONE_CAUSE = {"faults.causes": ["surge"]}  # Every cause gets a test episode.
TINY = plan.SuitePlan(1, ("fault-surge", "fault-runaway"), 2, 3, 1000, "1ms", settings=ONE_CAUSE)
MINE = "import helper\n\nclass Mine:\n    def rank(self, series, start):\n        return {}\n"
SUITE = "benchmark", "--suite", 1, "--jobs", 1, "--method", "suite_mine:Mine"


@pytest.fixture(scope="module")
def baselines(tmp_path_factory):
    folder, changed = tmp_path_factory.mktemp("baselines"), TINY.with_change("all")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(plan.SUITES, 1, changed)
        patch.setattr(running, "load_shipped", lambda _: Shipped({}, {}))
        package.run_suite(1, ["heuristic"], out=folder)
    lines = map(json.loads, (folder / "journal.jsonl").read_text().splitlines())
    return Shipped({line["run"]: line["totals"] for line in lines}, {"101ms": 2.0, "1s": 20.0})


@pytest.fixture
def ran(monkeypatch, baselines, tmp_path):
    """The manager and the seed of each run that the suite makes, apart from its check."""
    calls, run = [], running.delayed_totals

    def noted(scenario, entrant, delay, seed):
        calls.append((entrant.label, seed))
        return run(scenario, entrant, delay, seed)

    monkeypatch.setitem(plan.SUITES, 1, TINY)
    monkeypatch.setattr(running, "load_shipped", lambda _: baselines)
    monkeypatch.setattr(running, "delayed_totals", noted)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "suite_mine.py").write_text(MINE)
    (tmp_path / "helper.py").write_text("LIMIT = 1\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "suite_mine", raising=False)
    monkeypatch.delitem(sys.modules, "helper", raising=False)
    return calls


def test_only_the_method_is_run_and_its_code_is_on_record(qosdx, ran, tmp_path):
    found = qosdx(*SUITE, "--out", "out", "--json").json
    assert {manager for manager, _ in ran} == {"suite_mine:Mine"}
    assert (found["suite"]["version"], found["suite"]["comparable"]) == (1, True)
    results = json.loads((tmp_path / "out" / "results.json").read_text())
    files = results["code"]["suite_mine:Mine"]["files"]
    assert list(files) == ["helper.py", "suite_mine.py"]
    assert files["suite_mine.py"] == hashlib.sha256(MINE.encode()).hexdigest()
    assert "COMPARABLE" not in (tmp_path / "out" / "suite.md").read_text()

    alone = "benchmark", "fault-surge", "--episodes", 2, "--seeds", 3, *SUITE[3:], "--json"
    delays = "--delay", "suite_mine:Mine=1ms", "--delay", "heuristic=1ms"
    single = qosdx(*alone, *delays, "--set", 'faults.causes=["surge"]').json
    assert found["scenarios"]["fault-surge"].keys() == single.keys()
    assert found["scenarios"]["fault-surge"]["runs"] == single["runs"]

    gaps = [own["baselines"]["oracle"]["against_blind_pct"] for own in found["scenarios"].values()]
    assert found["table"]["oracle"]["against_blind_pct"] == pytest.approx(sum(gaps) / 2)


def test_another_delay_is_paid_and_marked_but_keeps_the_baselines(qosdx, ran):
    found = qosdx(*SUITE, "--delay", "suite_mine:Mine=3s", "--json").json
    assert {manager for manager, _ in ran} == {"suite_mine:Mine"}
    assert found["suite"]["changes"] == ["--delay suite_mine:Mine=3s"]
    assert found["table"]["suite_mine:Mine"]["against_blind_pct"] > 10


def test_it_resumes_after_a_kill_but_not_with_other_code(qosdx, ran, tmp_path):
    whole = qosdx(*SUITE, "--out", "out", "--json").json
    journal = tmp_path / "out" / "journal.jsonl"
    lines = journal.read_text().splitlines(keepends=True)
    journal.write_text("".join(lines[:-2]) + lines[-2][:20])
    ran.clear()
    again = qosdx(*SUITE, "--out", "out", "--json")
    assert ran == [("suite_mine:Mine", 1001), ("suite_mine:Mine", 1002)]
    assert "Resumed: 4 runs" in again.err
    assert "Scenario 2 of 2" in again.err
    assert again.json == whole

    (tmp_path / "helper.py").write_text("LIMIT = 2\n")
    assert "a benchmark with another method" in qosdx(*SUITE, "--out", "out").err


def test_a_change_marks_every_output_and_runs_the_baselines_anew(qosdx, ran, tmp_path):
    told = qosdx(*SUITE, "--set", "duration=30s", "--seeds", 1, "--out", "out")
    assert {"blind", "oracle", "heuristic"} < {manager for manager, _ in ran}
    names = "suite.md", "suite.tex", "suite.csv", "report.html"
    for text in told.out, *((tmp_path / "out" / name).read_text("utf-8") for name in names):
        assert "NOT COMPARABLE" in text
        assert "set duration=30s" in text
    with pytest.raises(ValueError, match="no comparable results"):
        manual.read_results(tmp_path / "out" / "results.json")


@pytest.mark.parametrize(
    ("keywords", "changes"),
    [
        ({"episodes": 2, "seeds": 3, "history": 0, "delays": {"heuristic": "1000us"}}, ()),
        ({"quick": True}, ("--quick",)),
        ({"episodes": 3, "first_seed": 0}, ("--episodes 3", "--first-seed 0")),
        ({"history": 1, "delays": {"heuristic": "0s"}}, ("--history 1", "--delay heuristic=0s")),
    ],
)
def test_only_a_real_change_counts(ran, monkeypatch, keywords, changes):
    def stop(self, scenarios, shipped):
        raise StopIteration(self._plan.changes)

    monkeypatch.setattr(running.Runner, "run_all", stop)
    with pytest.raises(StopIteration) as stopped:
        package.run_suite(1, ["heuristic"], **keywords)
    assert stopped.value.value == changes


def test_baselines_that_are_not_reproduced_are_not_used(ran, baselines, monkeypatch):
    key = json.dumps(["fault-runaway", "blind", 1000])
    lost = baselines.entries[key]["utility_lost_pct"]
    monkeypatch.setitem(baselines.entries[key], "utility_lost_pct", lost * 1.00001)
    with pytest.warns(UserWarning, match="does not reproduce"):
        found = package.run_suite(1, ["heuristic"])
    assert not found.comparable
    assert ("blind", 1000) in ran


def test_a_scenario_that_repeats_another_seed_by_seed_narrows_no_interval():
    lost = {"blind": [2, 5, 3, 9], "mine": [1, 5, 2, 6]}
    rows = [(who, seed, each) for who in lost for seed, each in enumerate(lost[who])]
    runs = pd.DataFrame(rows, columns=["manager", "seed", "utility_lost_pct"])
    runs = runs.reindex(columns=["manager", "seed", *METRICS])
    scores = pd.DataFrame(0.0, ["mine"], SCORES).rename_axis("name")
    one = Standings(scores, "", {"mine": "1ms"}, package.Comparison(runs))
    twice = package.SuiteResult(TINY, {"a": one, "b": one}, {}, {}, 0)
    gap, alone = (each.table.loc["mine"].filter(like="against_blind") for each in (twice, one))
    assert gap.tolist() == pytest.approx(alone.tolist())
    assert gap["against_blind_pct"] == pytest.approx(100 * (14 / 19 - 1))


def test_the_cost_of_a_latency_lies_between_those_that_were_measured(baselines):
    costs = [baselines.cost_pct(latency_ms, "1ms") for latency_ms in (0.1, 51, 1000, 1001)]
    assert costs == pytest.approx([0, 1, 20, math.nan], nan_ok=True)


def test_a_librarys_classifier_is_known_by_its_version_and_parameters():
    from sklearn import __version__
    from sklearn.naive_bayes import GaussianNB

    usual, smoother = code_record(GaussianNB()), code_record(GaussianNB(var_smoothing=1))
    assert usual["package"] == f"scikit-learn {__version__}"
    assert usual["sha256"] == code_record(GaussianNB())["sha256"] != smoother["sha256"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--suite 2", "There is no suite 2"),
        ("--suite 1 reference", "A suite has its own scenarios"),
        ("reference --quick", "--quick is for a suite"),
        ("--seeds 2", "Name a scenario"),
        ("--suite 1 --method chance", "There is no method 'chance'"),
        ("--suite 1 --seeds 1000000000", "limits.runs"),
    ],
)
def test_bad_input_is_refused_before_the_work(qosdx, words, message):
    outcome = qosdx("benchmark", *words.split())
    assert (outcome.code, message in outcome.err) == (2, True), outcome.err


def test_the_manuals_table_is_that_of_the_committed_results():
    assert manual.page() == manual.PAGE.read_text(encoding="utf-8")


def test_the_examples_are_the_code_that_their_results_name():
    code = manual.merged(sorted(manual.RESULTS.glob("*.json")))["code"]
    hashes = {name: sha256 for own in code.values() for name, sha256 in own["files"].items()}
    for name in "classifiers.py", "locator.py":
        text = (EXAMPLE_PLUGIN.parent / name).read_text(encoding="utf-8")
        assert hashlib.sha256(text.encode()).hexdigest() == hashes[name]
