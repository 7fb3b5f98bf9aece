"""The answers on the teacher's page are those that a student gets."""

from dataclasses import replace
from pathlib import Path

import pytest

from qosdx import generate
from qosdx.lab import jobs, opening
from qosdx.lab.background import USUAL_EPISODES
from qosdx.lab.exercises import EXERCISES
from qosdx.lab.setups import Setup

pytestmark = pytest.mark.usefixtures("compiled")
PAGE = (Path(__file__).parents[3] / "docs" / "teaching.md").read_text(encoding="utf-8")


def answers(number):
    exercise = EXERCISES[number - 1]
    text = PAGE.split(f"### {number}. {exercise.title}")[1].split("\n#")[0]
    return Setup(opening.bundled(exercise.scenario), exercise.manager, exercise.seed), text


def lost(setup, **changes):
    return f"{jobs.totals(replace(setup, **changes).inputs())['utility_lost_pct']:.2f}%"


def test_breaking_it():
    setup, text = answers(1)
    for changes in {}, {"scheduler": "rm"}, {"manager": "blind"}:
        assert f"loses {lost(setup, **changes)}" in text


def test_being_the_manager():
    setup, text = answers(2)
    none, blind = lost(setup, manager="none"), lost(setup, manager="blind")
    assert f"`none` loses {none}, `blind` {blind}" in text


def test_training_a_diagnoser():
    setup, text = answers(3)
    scenario = setup.for_training()
    seen = generate(scenario, USUAL_EPISODES)
    unseen = generate(scenario, USUAL_EPISODES // 2, seed=1000)
    tree, knn = (jobs.learn(seen, unseen, method, 51) for method in ("tree", "knn"))
    assert (
        f"{tree.scores.macro_f1:.2f}, and the untrained rules have {tree.untrained.macro_f1:.2f}"
        in text
    )
    assert f"k = 51 it scores {knn.scores.macro_f1:.2f}" in text
    with_tree = lost(setup, manager="diagnosed", model=tree.model)
    assert f"{lost(setup)}, and the tree's manager {with_tree}" in text
    assert f"`diagnosed` {lost(answers(2)[0], manager='diagnosed', model=tree.model)}" in PAGE
