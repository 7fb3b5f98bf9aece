"""The functions that the lab runs in worker processes, so that no page waits for them.

A worker does not get the page's simulation. It gets a `Recipe`, which is the scenario, the seed,
the manager and the model, and repeats the run from its start.
"""

import shutil
import tempfile
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from qosdx.core.files import write_csv
from qosdx.diagnosis import Model, evaluate
from qosdx.diagnosis.evaluation.timing import model_times_ms
from qosdx.diagnosis.learners.knn import KnnDiagnoser
from qosdx.diagnosis.scores import Scores
from qosdx.scenarios import Result, Simulation
from qosdx.scenarios.results.run_folder import Recipe

METHODS = ("tree", "knn", "weighted-knn", "rules", "forest")
FOLDER = "qosdx-run"  # This is the name of the folder in a downloaded archive.
_TIMING_S = 0.3  # A diagnoser is timed for this long, which gives enough times for a median.


class Trained(NamedTuple):
    """A diagnoser, and how it did on episodes that it had not seen.

    Attributes:
        model: The trained diagnoser.
        scores: Its scores on the test snapshots.
        untrained: The scores of the untrained rules on the same snapshots.
        latency_ms: The median time that it takes to diagnose one snapshot.
        snapshots: The number of snapshots that it learned from.
    """

    model: Model
    scores: Scores
    untrained: Scores
    latency_ms: float
    snapshots: int


class Future(NamedTuple):
    """The course of a whole run, under one answer to an alarm.

    Attributes:
        utility: Each step's time in seconds, and its utility in percent.
        lost_pct: The share of its utility that the whole run lost.
    """

    utility: list[tuple[float, float]]
    lost_pct: float


class Futures(NamedTuple):
    """Two courses of one run, which differ in the answer to one alarm.

    Attributes:
        alarm_s: The time of the alarm.
        actions: The student's actions, as a run's tables word them.
        managers: The run with the manager's own answer.
        students: The run with the student's actions in place of that answer.
    """

    alarm_s: float
    actions: list[str]
    managers: Future
    students: Future


def learn(seen: pd.DataFrame, unseen: pd.DataFrame, method: str, k: int) -> Trained:
    """Return a newly trained diagnoser, with its test scores and its latency.

    Args:
        seen: The labelled snapshots to learn from. A snapshot holds the features at an alarm.
        unseen: The labelled snapshots to test on.
        method: The learner, which is one of `METHODS`.
        k: The number of neighbours that vote. Only the kNN methods use it.
    """
    assert method in METHODS  # Any other text from a page could name a module to import.
    learner = KnnDiagnoser(k, weighted=method != "knn") if "knn" in method else method
    # The warnings about rare causes are not needed, because the confusion matrix shows those.
    with warnings.catch_warnings(action="ignore"):
        found = evaluate(seen, unseen, {method: learner, "heuristic": "heuristic"})
    model = found.models[method]
    times_ms = model_times_ms(model, unseen, _TIMING_S, probabilities=False)
    scores, untrained = found.methods[method], found.methods["heuristic"]
    return Trained(model, scores, untrained, float(np.median(times_ms)), len(seen))


def _simulation(inputs: Recipe, *, reasons: bool = False) -> Simulation:
    scenario, seed, manager, model, *_ = inputs
    return Simulation(scenario, seed=seed, manager=manager, model=model, reasons=reasons)


def totals(inputs: Recipe) -> dict[str, Any]:
    """Return the totals of a whole run."""
    return _simulation(inputs).finish().totals


def futures(inputs: Recipe, alarm: int, actions: list[str]) -> Futures:
    """Return the run as it goes with the manager's answer to an alarm, and with the student's.

    Args:
        inputs: What repeats the run.
        alarm: The number of the alarm.
        actions: The student's actions, as `Simulation.what_if` takes them.

    Raises:
        InputError: If one of the actions is impossible at that alarm.
    """
    original = _simulation(inputs)
    result = original.finish()
    alarm_s = result.alarms["time_s"][alarm]
    other = original.what_if(alarm, actions).finish()
    return Futures(alarm_s, actions, _future(result), _future(other))


def _future(result: Result) -> Future:
    points = list(result.utility_over_time.itertuples(index=False, name=None))
    return Future(points, result.totals["utility_lost_pct"])


def zipped(inputs: Recipe, answers: pd.DataFrame) -> bytes:
    """Return a zip archive of the run's folder, after simulating the run to its end.

    Args:
        inputs: What repeats the run.
        answers: The student's answers in the game. If there are any, they become answers.csv.
    """
    # This import is here because it loads matplotlib, which only the workers need.
    from qosdx.reports.run import save_run

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / FOLDER
        save_run(_simulation(inputs, reasons=True).finish(), folder)
        if len(answers):
            write_csv(folder / "answers.csv", answers)
        return Path(shutil.make_archive(str(folder), "zip", scratch, FOLDER)).read_bytes()
