"""Trains a student's diagnoser, and compares managers with and without it.

A lesson is a diagnoser that the student has trained, with the choices that it was trained from. It
learns from episodes, which are short runs with an injected fault. Its trial runs a manager that
uses it on 30 seeds, beside `blind`, which has no diagnosis, and beside the untrained rules.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from qosdx.lab.setups import LEVELS, Setup
from qosdx.lab.work import jobs
from qosdx.lab.work.background import Work, in_pieces, in_worker, shared
from qosdx.scenarios import Scenario
from qosdx.scenarios.experiments.episodes import run_episode
from qosdx.scenarios.experiments.paired import Interval, relative_pct
from qosdx.scenarios.experiments.training import require_alarms

USUAL_METHOD, USUAL_EPISODES, USUAL_K = "tree", 60, 9
# As in all experiments of qosdx, training uses seeds below 1000, and testing seeds from 1000.
_TRAINING_SEED, _TEST_SEED = 0, 1000
TRIAL_SEEDS = range(_TEST_SEED, _TEST_SEED + 30)


class Showing(NamedTuple):
    """How a manager did on `TRIAL_SEEDS`.

    Attributes:
        lost_pct: Its mean lost utility.
        against_blind: How much more it lost than `blind`, in percent of the loss of `blind`, with
            the 95% interval. A negative value means that it lost less.
        seeds_won: The number of seeds on which it lost less than `blind`.
    """

    lost_pct: float
    against_blind: Interval
    seeds_won: int


@dataclass(eq=False)
class Lesson:
    """A diagnoser that the student has trained.

    Attributes:
        setup: The scenario and the monitors that it was trained on.
        method: The learner, which is one of `jobs.METHODS`.
        episodes: The number of episodes that it learned from.
        k: The number of neighbours that vote, if the method is a kNN.
        trained: The model and its test scores.
        trial: How the managers "blind", "heuristic" and "diagnosed" did in its trial, or None
            before the trial. The last of them uses this diagnoser.
    """

    setup: Setup
    method: str
    episodes: int
    k: int
    trained: jobs.Trained
    trial: dict[str, Showing] | None = None

    @property
    def name(self) -> str:
        """The diagnoser's name on the page, such as "tree, rich, 60 episodes"."""
        method = f"{self.method} k={self.k}" if "knn" in self.method else self.method
        return f"{method}, {self.setup.detail}, {self.episodes} episodes"

    def in_the_loop(self, setup: Setup) -> Setup:
        """Return `setup` with a manager that uses this diagnoser, and with its monitors."""
        chosen = replace(setup, manager="diagnosed", model=self.trained.model, model_name=self.name)
        return chosen.with_monitors(self.setup.detail)


async def train(setup: Setup, method: str, episodes: int, k: int, work: Work) -> Lesson:
    """Return a diagnoser that learned from `episodes`, and was tested on half as many others.

    Args:
        setup: The scenario and the monitors to train on.
        method: The learner, which is one of `jobs.METHODS`.
        episodes: The number of episodes to learn from.
        k: The number of neighbours that vote. Only the kNN methods use it.
        work: The job whose progress is updated.

    Raises:
        InputError: If the set-up is wrong, the episodes raise no alarm, or a worker fails.
    """
    setup = setup.for_training()
    scenario = setup.inputs().scenario
    wanted = [(_TRAINING_SEED, number) for number in range(episodes)]
    wanted += [(_TEST_SEED, number) for number in range(episodes // 2)]
    text = scenario.to_toml()  # Tabs whose scenarios have the same text share their results.
    pieces = []
    for seed, number in wanted:
        episode = partial(run_episode, scenario, seed, number, history=0)
        pieces.append(((text, seed, number), episode))
    tables = await in_pieces(pieces, "Simulating episode", work)
    work.doing, work.share = "Learning and testing", 1.0
    learning = partial(_learn, scenario, tables[:episodes], tables[episodes:], method, k)
    trained = await shared((text, method, episodes, k), learning)
    return Lesson(setup, method, episodes, k, trained)


def _learn(
    scenario: Scenario, seen: list[pd.DataFrame], unseen: list[pd.DataFrame], method: str, k: int
) -> jobs.Trained:
    """Return a diagnoser that is trained on the episodes `seen`, and tested on `unseen`.

    A worker runs this, because even joining so many tables would hold up the pages.
    """
    training, test = (
        require_alarms(pd.concat(part, ignore_index=True), scenario) for part in (seen, unseen)
    )
    return jobs.learn(training, test, method, k)


async def try_out(lesson: Lesson, work: Work) -> None:
    """Fill in a lesson's `trial`, by running its three managers on `TRIAL_SEEDS`.

    Args:
        lesson: The diagnoser to try.
        work: The job whose progress is updated.

    Raises:
        InputError: If a run fails.
    """
    setups = {
        "blind": lesson.setup,
        "heuristic": replace(lesson.setup, manager="heuristic"),
        "diagnosed": lesson.in_the_loop(lesson.setup),
    }
    pieces = []
    for setup in setups.values():
        inputs = setup.inputs()
        key = inputs.scenario.to_toml(), setup.manager_name
        for seed in TRIAL_SEEDS:
            one_run = partial(jobs.totals, inputs._replace(seed=seed))
            pieces.append(((*key, seed), one_run))
    totals = await in_pieces(pieces, "Simulating run", work)
    # The table has a row for each manager, with blind's first, and a column for each seed.
    lost = np.reshape([each["utility_lost_pct"] for each in totals], (len(setups), -1))
    lesson.trial = {name: showing(own, lost[0]) for name, own in zip(setups, lost, strict=True)}


def showing(own: np.ndarray, blind: np.ndarray) -> Showing:
    """Return the summary of a manager's losses, compared seed by seed with those of `blind`.

    Args:
        own: The manager's lost utility on each seed, in percent.
        blind: The lost utility of `blind` on the same seeds.
    """
    interval = Interval(*relative_pct(own, blind), unit="%")
    return Showing(float(own.mean()), interval, int((own < blind).sum()))


async def run_rivals(setup: Setup, totals: dict[str, dict[str, Any]], work: Work) -> None:
    """Run the automatic managers on a round of the game, so that the student can be ranked.

    The rival "diagnosed" uses a tree that is trained for the purpose.

    Args:
        setup: The round's set-up, which gives every rival the same load and faults.
        totals: The dictionary that gets each rival's totals by its name, as soon as it has run.
        work: The job whose progress is updated.

    Raises:
        InputError: If a run or the training fails.
    """
    managers = ["none", "blind", "heuristic", "diagnosed"]
    if setup.is_helped:
        managers.insert(1, LEVELS)
    for manager in managers:
        rival = replace(setup, manager=manager)
        if manager == "diagnosed":
            tree = await train(setup, USUAL_METHOD, USUAL_EPISODES, USUAL_K, work)
            rival = tree.in_the_loop(rival)
        work.doing = "Running the other managers"
        totals[manager] = await in_worker(jobs.totals, rival.inputs())
