"""The first half of a benchmark: methods are trained, scored on other episodes, and timed."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from qosdx.core.errors import Notice
from qosdx.core.progress import Progress
from qosdx.scenarios.experiments.episodes import generate, generate_incidents
from qosdx.scenarios.experiments.training import require_alarms
from qosdx.scenarios.experiments.workers import Workers
from qosdx.scenarios.files.scenario import Scenario

if TYPE_CHECKING:
    from qosdx.diagnosis import Evaluation, IncidentEvaluation

Stages = Callable[[str, int, int], None]  # It is told the stage's name, its steps done, and in all.

SCORES = (
    *("macro_f1", "macro_f1_low", "macro_f1_high", "calibration_error"),
    *("early_macro_f1", "time_to_right_s"),
    *("located_top1", "located_top1_low", "located_top1_high", "located_top3"),
    *("cause_right", "cause_right_low", "cause_right_high"),
    *("mean_ms", "p99_ms"),
)
_BUDGET_S = 2.0  # One method is timed for this long at most.
_SLOW_MS = 20.0  # From here on, waiting for a diagnoser takes longer than simulating.


@dataclass(frozen=True, eq=False)
class Judged:
    """The methods as diagnosers, before any of them has managed a cluster.

    evaluation  the scores of the classifiers on held-out snapshots; None if there is no classifier
    locating    the scores of all methods on held-out incidents
    latency     for each method, the answers timed, and their mean_ms, p50_ms and p99_ms
    models      each method as it runs in the loop
    """

    evaluation: Evaluation | None
    locating: IncidentEvaluation
    latency: pd.DataFrame
    models: dict[str, Any]

    @property
    def split(self) -> str:
        """What was trained and tested on, in words."""
        return (self.evaluation or self.locating).split

    @property
    def scores(self) -> pd.DataFrame:
        """The `SCORES` of each method, and of chance, z-score and cpu-rise, by name."""
        located = self.locating.summary.rename(columns=lambda c: c.replace("top", "located_top"))
        parts = [located, self.latency.set_index("method")]
        if self.evaluation:
            chance = pd.DataFrame(self.evaluation.chance, ["chance"])
            of_rows = self.evaluation.summary.set_index("method")
            if self.evaluation.by_incident is not None:
                of_rows = of_rows.join(self.evaluation.by_incident.set_index("method"))
            # A table's own `located` is among an alarm's suspects, and not among all targets.
            parts.append(pd.concat([of_rows, chance]).filter(regex="^(?!located)"))
        table = pd.concat([part.filter(SCORES) for part in parts], axis=1)
        return table.reindex(columns=SCORES).astype(float).rename_axis("name")


def judge(
    scenario: Scenario,
    named: Mapping[str, Any],
    episodes: int,
    test_seed: int,
    history: int,
    workers: Workers,
    progress: Stages | None,
) -> Judged:
    """Train each method on `episodes` of the seed 0, and test it on half as many of `test_seed`.

    A classifier learns twice: from snapshots, for the loop, and from the rows of incidents, to
    locate a fault among all targets as a method on series does. Only a score depends on the
    second, so it gets half as many episodes, which saves a tenth of the time.
    """
    # scikit-learn takes over a second to import.
    from qosdx.diagnosis import evaluate, evaluate_incidents
    from qosdx.diagnosis.evaluation.timing import model_times_ms, ranking_times_ms
    from qosdx.diagnosis.locating.locator import needs_incidents, train_locator
    from qosdx.diagnosis.methods import reads_series

    def stage(name: str) -> Progress | None:
        return partial(progress, name) if progress else None

    tests = max(episodes // 2, len(scenario.file.faults.causes))
    where: dict[str, Any] = {"jobs": workers.jobs, "cluster": workers.cluster}
    classifiers = {name: method for name, method in named.items() if not reads_series(method)}
    evaluation, timers = None, {}
    if classifiers:
        snapshots = partial(generate, scenario, history=history, **where)
        seen = require_alarms(
            snapshots(episodes=episodes, progress=stage("Training episodes")), scenario
        )
        unseen = snapshots(episodes=tests, seed=test_seed, progress=stage("Test episodes"))
        require_alarms(unseen, scenario)
        evaluation = evaluate(seen, unseen, classifiers, progress=stage("Training"))
        weighs = scenario.file.manager.locates  # Then the planner uses every probability.
        for name, model in evaluation.models.items():
            timers[name] = partial(model_times_ms, model, unseen, probabilities=weighs)

    incidents, known = partial(generate_incidents, scenario, **where), []
    if learners := [name for name, method in named.items() if needs_incidents(method)]:
        needed = max(tests if name in classifiers else episodes for name in learners)
        known = incidents(episodes=needed, progress=stage("Training incidents"))
    tested = incidents(episodes=tests, seed=test_seed, progress=stage("Test incidents"))
    on_rows = {name: train_locator(method, known[:tests]) for name, method in classifiers.items()}
    locators = {**named, **on_rows}
    locating = evaluate_incidents(known[:episodes], tested, locators, progress=stage("Locating"))
    for name in named.keys() - classifiers.keys():
        timers[name] = partial(ranking_times_ms, locating.models[name], tested)

    latency = _latency({name: timers[name] for name in named}, stage("Timing"))
    models = locating.models | (evaluation.models if evaluation else {})
    return Judged(evaluation, locating, latency, models)


def _latency(
    timers: Mapping[str, Callable[[float], Any]], progress: Progress | None
) -> pd.DataFrame:
    """Time the answer that the planner uses, one method at a time while nothing else runs."""
    rows = []
    for name, timer in timers.items():
        times_ms = pd.Series(timer(_BUDGET_S))
        rows.append((name, len(times_ms), times_ms.mean(), *times_ms.quantile([0.5, 0.99])))
        if times_ms.mean() > _SLOW_MS:
            text = (
                f"{name} takes {times_ms.mean():,.0f} ms a diagnosis, and its runs wait for each "
                "in real time too. For a quicker result, lower --seeds or the scenario's duration."
            )
            warnings.warn(text, Notice, stacklevel=1)
        if progress:
            progress(len(rows), len(timers))
    return pd.DataFrame(rows, columns=["method", "rows", "mean_ms", "p50_ms", "p99_ms"])
