"""A student's diagnoser: how it is trained, and how it is tried against managers without one."""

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
_TRAINING_SEED, _TEST_SEED = 0, 1000  # All of our experiments keep the two apart like this.
TRIAL_SEEDS = range(_TEST_SEED, _TEST_SEED + 30)


class Showing(NamedTuple):
    """How a manager did on `TRIAL_SEEDS`."""

    lost_pct: float
    against_blind: Interval
    seeds_won: int


@dataclass(eq=False)
class Lesson:
    """A diagnoser that the student has trained, and from what."""

    setup: Setup
    method: str
    episodes: int
    k: int
    trained: jobs.Trained
    trial: dict[str, Showing] | None = None  # The keys are blind, heuristic and diagnosed.

    @property
    def name(self) -> str:
        method = f"{self.method} k={self.k}" if "knn" in self.method else self.method
        return f"{method}, {self.setup.detail}, {self.episodes} episodes"

    def in_the_loop(self, setup: Setup) -> Setup:
        """Return that set-up with this diagnoser as its manager's, and with its monitors."""
        chosen = replace(setup, manager="diagnosed", model=self.trained.model, model_name=self.name)
        return chosen.with_monitors(self.setup.detail)


async def train(setup: Setup, method: str, episodes: int, k: int, work: Work) -> Lesson:
    """Learn from so many episodes, and test on half as many others."""
    setup = setup.for_training()
    scenario = setup.inputs().scenario
    wanted = [(_TRAINING_SEED, number) for number in range(episodes)]
    wanted += [(_TEST_SEED, number) for number in range(episodes // 2)]
    text = scenario.to_toml()
    pieces = [((text, *each), partial(run_episode, scenario, *each, 0)) for each in wanted]
    tables = await in_pieces(pieces, "Simulating episode", work)
    work.doing, work.share = "Learning and testing", 1.0
    learning = partial(_learn, scenario, tables[:episodes], tables[episodes:], method, k)
    return Lesson(setup, method, episodes, k, await shared((text, method, episodes, k), learning))


def _learn(
    scenario: Scenario, seen: list[pd.DataFrame], unseen: list[pd.DataFrame], method: str, k: int
) -> jobs.Trained:
    """A worker runs this, since even joining so many tables would hold up the pages."""
    training, test = (
        require_alarms(pd.concat(part, ignore_index=True), scenario) for part in (seen, unseen)
    )
    return jobs.learn(training, test, method, k)


async def try_out(lesson: Lesson, work: Work) -> None:
    """Run its manager, blind and the untrained rules on the same seeds, and fill in its `trial`."""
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
            pieces.append(((*key, seed), partial(jobs.totals, inputs._replace(seed=seed))))
    totals = await in_pieces(pieces, "Simulating run", work)
    lost = np.reshape([each["utility_lost_pct"] for each in totals], (len(setups), -1))
    lesson.trial = {name: showing(own, lost[0]) for name, own in zip(setups, lost, strict=True)}


def showing(own: np.ndarray, blind: np.ndarray) -> Showing:
    """Sum up a manager's loss on each seed, beside that of blind."""
    interval = Interval(*relative_pct(own, blind), unit="%")
    return Showing(float(own.mean()), interval, int((own < blind).sum()))


async def run_rivals(setup: Setup, totals: dict[str, dict[str, Any]], work: Work) -> None:
    """Add to `totals` those of other managers that meet the same faults, each as it is known."""
    managers = ["none", *([LEVELS] if setup.is_helped else []), "blind", "heuristic", "diagnosed"]
    for manager in managers:
        rival = replace(setup, manager=manager)
        if manager == "diagnosed":
            tree = await train(setup, USUAL_METHOD, USUAL_EPISODES, USUAL_K, work)
            rival = tree.in_the_loop(rival)
        work.doing = "Running the other managers"
        totals[manager] = await in_worker(jobs.totals, rival.inputs())
