"""A diagnosed run's report: the reasons in plain words, and the tree."""

import pytest
from labelled import snapshots

from qosdx import generate, load_scenario, run, save_run
from qosdx.diagnosis import TreeDiagnoser, train
from qosdx.diagnosis.model import outline
from qosdx.diagnosis.reasons import condition
from qosdx.glossary import in_plain_words
from qosdx.rms import FEATURES
from qosdx.system.features import SuspectFeatures


@pytest.mark.parametrize(
    ("reason", "words"),
    [
        (condition("task_replicas", 2, above=1.5), "the number of its replicas is 2 (above 1.5)"),
        (condition("node_slowness", 1e-7, up_to=2), "the node's slowness is 1e-07 (at most 2)"),
        (condition("node_slowness", 0, -1, 2), "the node's slowness is 0 (between -1 and 2)"),
        (condition("is_task", 0, up_to=0.5) + ".", "it is no task."),
        (condition("raw1_node_cpu_pct", 9, above=5), "raw1_node_cpu_pct = 9 > 5"),
        (
            " and ".join([condition("is_node", 1, above=0.5)] * 5) + " (3 of 4 cases)",
            "it is a node, and " * 3 + "2 more tests (3 of 4 cases)",
        ),
    ],
)
def test_a_test_is_reworded_and_keeps_its_numbers(reason, words):
    assert in_plain_words(reason) == words


def test_every_feature_has_its_words():
    assert [
        n for n in (*FEATURES, *SuspectFeatures._fields) if "_" in in_plain_words(f"{n} = 1")
    ] == []


def test_the_drawn_tree_is_the_one_that_diagnoses():
    table = snapshots(60, noise=6)
    model = train(table, TreeDiagnoser(leaf_cost=0))

    def ends(branch):
        return [end for child in branch.children for end in ends(child)] or [branch]

    whole, top = outline(model, 1000), outline(model, 5)
    assert len(ends(top)) == 6
    assert sum(end.hidden + 1 for end in ends(top)) == len(ends(whole)) > 6
    for row in table.to_dict("records")[::7]:
        branch = whole
        while branch.children:
            branch = branch.children[row[branch.feature] > branch.threshold]
        assert max(branch.cases, key=branch.cases.get) == model.diagnose_one(row).cause


@pytest.mark.parametrize("settings", [{}, {"manager.diagnose": "suspects"}])
def test_the_report_gives_the_reasons_and_draws_the_tree(settings, tmp_path):
    built = load_scenario("first-look", settings)
    model = train(generate(built, 10), "tree")
    result = run(built, manager="diagnosed", model=model)
    save_run(result, tmp_path / "run")
    page = (tmp_path / "run" / "report.html").read_text(encoding="utf-8")
    diagnoses = page.partition("<h2>Diagnoses")[2].partition("<h2>")[0]
    assert f"<td>{result.incidents['cause'][0]}</td>" in diagnoses
    assert "such labelled case" in diagnoses
    assert " = " not in diagnoses
    assert (tmp_path / "run" / "figures" / "tree.pdf").exists()
