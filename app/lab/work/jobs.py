"""The long jobs of the lab. Each function runs in a worker process, so that no page waits."""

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
FOLDER = "qosdx-run"
_TIMING_S = 0.3  # enough for a median


class Trained(NamedTuple):
    """A diagnoser, and how it did on episodes that it had not seen."""

    model: Model
    scores: Scores
    untrained: Scores  # the heuristic's, on the same snapshots
    latency_ms: float  # the median, for one snapshot
    snapshots: int  # that it learned from


class Future(NamedTuple):
    """A whole run: each step's time and utility, and its loss."""

    utility: list[tuple[float, float]]
    lost_pct: float


class Futures(NamedTuple):
    """The run with the manager's answer to one alarm, and with the student's."""

    alarm_s: float
    actions: list[str]
    managers: Future
    students: Future


def learn(seen: pd.DataFrame, unseen: pd.DataFrame, method: str, k: int) -> Trained:
    """Train one of `METHODS`."""
    assert method in METHODS  # any other text would name a module to import
    learner = KnnDiagnoser(k, weighted=method != "knn") if "knn" in method else method
    with warnings.catch_warnings(action="ignore"):  # of rare causes, which the matrix shows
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
    """Run to the end twice: with the manager's answer to an alarm, and with these actions."""
    original = _simulation(inputs)
    result = original.finish()
    alarm_s = result.alarms["time_s"][alarm]
    other = original.what_if(alarm, actions).finish()
    return Futures(alarm_s, actions, _future(result), _future(other))


def _future(result: Result) -> Future:
    points = list(result.utility_over_time.itertuples(index=False, name=None))
    return Future(points, result.totals["utility_lost_pct"])


def zipped(inputs: Recipe, answers: pd.DataFrame) -> bytes:
    """The folder of the whole run, with the student's `answers` if there are any."""
    from qosdx.reports.run import save_run  # only workers need matplotlib

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / FOLDER
        save_run(_simulation(inputs, reasons=True).finish(), folder)
        if len(answers):
            write_csv(folder / "answers.csv", answers)
        return Path(shutil.make_archive(str(folder), "zip", scratch, FOLDER)).read_bytes()
