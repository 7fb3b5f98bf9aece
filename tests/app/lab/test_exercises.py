"""The answers on the teacher's page are those that a student gets."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from benchmarks.lab import by_the_book
from qosdx import generate
from qosdx.lab import opening
from qosdx.lab.exercises import EXERCISES
from qosdx.lab.game.rounds import new_round
from qosdx.lab.setups import Setup
from qosdx.lab.work import jobs
from qosdx.lab.work.lessons import USUAL_EPISODES, USUAL_K, showing

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("compiled")]
PAGE = (Path(__file__).parents[3] / "docs/guides/teaching.md").read_text(encoding="utf-8")


def answers(number):
    exercise = EXERCISES[number - 1]
    text = PAGE.split(f"### {number}. {exercise.title}")[1].split("\n#")[0]
    return Setup(opening.bundled(exercise.scenario), exercise.manager, exercise.seed), text


def lost(setup, **changes):
    return f"{jobs.totals(replace(setup, **changes).inputs())['utility_lost_pct']:.2f}%"


@pytest.fixture(scope="module")
def episodes():
    scenario = answers(3)[0].for_training().inputs().scenario
    return generate(scenario, USUAL_EPISODES), generate(scenario, USUAL_EPISODES // 2, seed=1000)


def test_breaking_it():
    setup, text = answers(1)
    for changes in {}, {"scheduler": "rm"}, {"manager": "blind"}:
        assert f"loses {lost(setup, **changes)}" in text
    futures = jobs.futures(
        replace(setup, manager="blind").inputs(), 0, ["replicate video to right"]
    )
    assert f"loses only {futures.students.lost_pct:.2f}%" in text
    assert futures.managers.utility[:16] == futures.students.utility[:16]


def test_the_answers_win_the_round(episodes):
    setup, text = answers(2)
    setup = new_round(setup, setup.seed, is_helped=True)
    recording, game = by_the_book.play(setup)
    for deed in recording.deeds:
        [row] = [line for line in text.splitlines() if line.startswith(f"| {deed.start_s:.0f} s")]
        assert str(deed.order) in row.replace("`", "").lower()
    tree = jobs.learn(*episodes, "tree", USUAL_K).model
    for manager in "none", "levels", "blind", "heuristic", "diagnosed":
        game.rivals[manager] = jobs.totals(replace(setup, manager=manager, model=tree).inputs())
        assert f"{game.rivals[manager]['utility_lost_pct']:.2f}%" in text
    assert f"lose {recording.result.totals['utility_lost_pct']:.2f}%" in text
    assert (game.rank(), game.right) == (1, 5)


def test_training_a_diagnoser(episodes):
    _, text = answers(3)
    tree, knn = (jobs.learn(*episodes, method, USUAL_K) for method in ("tree", "knn"))
    scores = tree.scores.macro_f1, knn.scores.macro_f1, tree.untrained.macro_f1
    assert "scores {:.2f}, kNN {:.2f}, and the untrained rules {:.2f}".format(*scores) in text


def test_a_trial_against_a_constant_loss_has_students_interval():
    own = np.array([1.5, 1.7, 2.1, 1.6, 1.8])
    found = showing(own, np.full(5, 2.0))
    expected = stats.ttest_1samp(100 * (own / 2 - 1), 0).confidence_interval()
    assert found.against_blind[:3] == pytest.approx((-13, *expected))
    assert (found.lost_pct, found.seeds_won) == (pytest.approx(1.74), 4)
