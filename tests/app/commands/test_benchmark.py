"""`qosdx benchmark`, from the command line and from Python."""

import copy
import json
import re
import shlex
import time

import pandas as pd
import pytest
from labelled import snapshots
from sklearn.dummy import DummyClassifier
from sklearn.tree import DecisionTreeClassifier

import qosdx as package
from examples.locator import WorkOrSpin
from qosdx.diagnosis import train
from qosdx.diagnosis.evaluation.timing import model_times_ms
from qosdx.reports.benchmark.single import write_report
from qosdx.scenarios.experiments import judging
from qosdx.scenarios.experiments.bound import least_loss_pct
from qosdx.vocabulary import legend

SETTINGS = {"duration": "80s", "cluster.nodes": 2, "taskset.tasks": 10, "faults.every": "15s"}
SMALL = [word for key, value in SETTINGS.items() for word in ("--set", f"{key}={value}")]
QUICK = ["confusable-plain", *SMALL, "--episodes", 3, "--seeds", 2, "--jobs", 1]
BAYES = "sklearn.naive_bayes:GaussianNB"


@pytest.fixture(scope="module")
def small():
    return package.load_scenario("confusable-plain", SETTINGS)


@pytest.fixture(scope="module", autouse=True)
def episodes_simulated_once():
    """Episodes follow from their scenario and seed alone, so the benchmarks here share them."""

    def remembering(simulate):
        made = {}

        def remembered(scenario, *, episodes, seed=0, **keywords):
            key = scenario.title, episodes, seed, keywords.get("history")
            if key not in made:
                made[key] = simulate(scenario, episodes=episodes, seed=seed, **keywords)
            return copy.deepcopy(made[key])

        return remembered

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(judging, "generate", remembering(judging.generate))
        patch.setattr(judging, "generate_incidents", remembering(judging.generate_incidents))
        yield


def test_one_command_gives_a_paper_its_table_and_can_be_repeated_exactly(
    qosdx, tmp_path, small, svg_only
):
    methods = ["--method", "tree", "--method", BAYES]
    told = qosdx("benchmark", *QUICK, *methods, "--out", tmp_path / "out")
    assert told.code == 0, told.err
    first = json.loads((tmp_path / "out" / "benchmark.json").read_text())
    assert list(first["methods"]) == ["tree", BAYES, "heuristic"]
    for figures in first["methods"].values():
        assert 0 < figures["macro_f1"] <= 1
        assert all(figures[key] > 0 for key in ("calibration_error", "p99_ms", "delay_ms"))
    bound = (least_loss_pct(small, 1000) + least_loss_pct(small, 1001)) / 2
    assert first["baselines"]["bound"]["utility_lost_pct"] == pytest.approx(bound)

    table = pd.read_csv(tmp_path / "out" / "benchmark.csv", index_col="name")
    lost = table["utility_lost_pct"]
    assert table.loc["tree", "against_blind_pct"] == pytest.approx(
        100 * (lost["tree"] / lost["blind"] - 1)
    )
    for name in "benchmark.md", "benchmark.tex", "report.html":
        text = (tmp_path / "out" / name).read_text(encoding="utf-8")
        assert f"{lost['tree']:.2f} (" in text
        assert all(line in text for line in legend(table.index))
        assert f"No manager can lose less than {bound:.2f}" in text
        assert not re.search(r"^\| bound|^bound &|>bound<", text, re.MULTILINE)
        assert "confusable-plain (with duration = 80s, cluster.nodes = 2," in text
    assert first["changed_settings"]["duration"] == "80s"

    flags = shlex.split(told.out.partition("add: ")[2])
    assert qosdx("benchmark", *QUICK, *methods, *flags, "--json").json["runs"] == first["runs"]


def test_each_pays_its_own_delay_and_its_runs_are_those_of_compare(small, tmp_path, undrawn):
    odd = "a|b_c & <i>"
    methods = {"quick": "tree", odd: "tree", "guess": DummyClassifier(), "series": WorkOrSpin()}
    delays = {"quick": "1ms", odd: "5s"}
    found = package.benchmark(small, methods, episodes=4, seeds=2, delays=delays)
    table, model = found.table, found.evaluation.models["quick"]
    assert table["delay_ms"][["quick", odd]].tolist() == [1, 5000]
    measured_ms = found.latency.set_index("method")["mean_ms"]["guess"]
    assert table["delay_ms"]["guess"] == pytest.approx(measured_ms, abs=0.001)
    assert table["utility_lost_pct"][odd] > 1.1 * table["utility_lost_pct"]["quick"]
    assert table["macro_f1"]["guess"] < table["macro_f1"]["quick"] == table["macro_f1"][odd]
    # The candidates are ten tasks, two nodes and the cluster.
    located = found.scores["located_top1"]
    assert located["guess"] == located["chance"] == pytest.approx(1 / 13)
    assert table.loc["series", ["delay_ms", "utility_lost_pct"]].gt(0).all()

    delayed = small.with_settings({"manager.diagnosis_delay": "1ms"})
    same = package.compare(delayed, ["diagnosed", "blind"], seeds=2, model=model).means
    assert (
        same["utility_lost_pct"].tolist() == table["utility_lost_pct"][["quick", "blind"]].tolist()
    )

    write_report(tmp_path, found, small)
    assert r"| a\|b\_c \& \<i\> |" in (tmp_path / "benchmark.md").read_text()
    assert r"b\_c \& " in (tmp_path / "benchmark.tex").read_text()
    assert "<i>" not in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.filterwarnings("ignore:The table has one cause only")
def test_no_test_episode_is_trained_on_whatever_the_first_seed():
    brief = package.load_scenario("first-look", {"duration": "16s", "faults.causes": ["surge"]})
    found = package.benchmark(brief, ["heuristic"], episodes=1, seeds=1, first_seed=0)
    assert not any("shares episodes" in text for text in found.evaluation.warnings)
    assert found.locating.hits["id"].str.startswith("1-").all()  # Training has the seed 0.


def test_a_scenario_that_diagnoses_whole_alarms_is_benchmarked_too(qosdx):
    brief = ["--set", "duration=20s", "--set", 'faults.causes=["surge", "runaway"]']
    quick = [*brief, "--episodes", 2, "--seeds", 1, "--jobs", 1, "--json"]
    found = qosdx("benchmark", "first-look", "--method", "heuristic", *quick).json
    chance = found["score_baselines"]["chance"]
    assert found["methods"]["heuristic"]["located_top1"] > chance["located_top1"]
    assert found["methods"]["heuristic"]["macro_f1"] > chance["macro_f1"]
    assert found["methods"]["heuristic"]["utility_lost_pct"] > 0


class Sleepy(DecisionTreeClassifier):
    def predict_proba(self, X):
        time.sleep(0.02)
        return super().predict_proba(X)


def test_a_slow_diagnoser_is_timed_within_the_budget():
    table = snapshots()
    times_ms = model_times_ms(train(table, Sleepy()), table, 0.1, probabilities=True)
    assert 3 <= len(times_ms) <= 6
    assert times_ms.min() >= 20


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--delay", "2ms"], "Write NAME=TIME"),
        (["--delay", "tre=2ms"], "Did you mean 'tree'"),
        (["--delay", "tree=2"], "--delay of tree: '2' is not a duration"),
        (["--delay", "tree=-2ms"], "Remove the minus sign"),
        (["--delay", "tree=2ms", "--delay", "tree=3ms"], "both 2ms and 3ms"),
        (["--method", "blind"], "There is no method 'blind'"),
        (["--seeds", 10**9], "limits.runs"),
        (["--episodes", 10**9], "limits.runs"),
    ],
)
def test_bad_input_is_refused_before_the_work(qosdx, flags, message):
    outcome = qosdx("benchmark", "confusable-plain", *flags)
    assert (outcome.code, message in outcome.err) == (2, True), outcome.err
