"""The first half of a benchmark, in which methods are trained, scored on other episodes, and timed.

There are two kinds of method. A *classifier* names the cause from a snapshot, which is one row of
features. A *locator*, or method on series, ranks all targets from the raw readings around an
incident. Only classifiers are scored on snapshots, and both kinds are scored on incidents.
"""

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

# A function of this type is told a stage's name, its steps done, and its steps in all.
Stages = Callable[[str, int, int], None]

SCORES = (
    *("macro_f1", "macro_f1_low", "macro_f1_high", "calibration_error"),
    *("early_macro_f1", "time_to_right_s"),
    *("located_top1", "located_top1_low", "located_top1_high", "located_top3"),
    *("cause_right", "cause_right_low", "cause_right_high"),
    *("mean_ms", "p99_ms"),
)
_BUDGET_S = 2.0  # One method is timed for this long at most.
# If a diagnosis takes longer than this, runs spend more time on it than on simulating.
_SLOW_MS = 20.0


@dataclass(frozen=True, eq=False)
class Judged:
    """The methods' results as diagnosers, before any of them has helped to manage a cluster.

    Attributes:
        evaluation: The classifiers' scores on held-out snapshots, or None without a classifier.
        locating: The scores of all methods on held-out incidents.
        latency: A row for each `method`, with the number of answers timed in `rows`, and their
            `mean_ms`, `p50_ms` and `p99_ms`.
        models: Each method's trained model for the `diagnosed` manager, by name.
    """

    evaluation: Evaluation | None
    locating: IncidentEvaluation
    latency: pd.DataFrame
    models: dict[str, Any]

    @property
    def split(self) -> str:
        """The data on which the methods were trained and tested, in words."""
        return (self.evaluation or self.locating).split

    @property
    def scores(self) -> pd.DataFrame:
        """The `SCORES` of each method, and of `chance`, `z-score` and `cpu-rise`, by name."""
        located = self.locating.summary.rename(columns=lambda c: c.replace("top", "located_top"))
        parts = [located, self.latency.set_index("method")]
        if self.evaluation:
            chance = pd.DataFrame(self.evaluation.chance, ["chance"])
            of_rows = self.evaluation.summary.set_index("method")
            if self.evaluation.by_incident is not None:
                of_rows = of_rows.join(self.evaluation.by_incident.set_index("method"))
            # The `located_*` scores on snapshots are dropped. They rank only an alarm's suspects,
            # whereas those on incidents rank all targets.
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
    """Return the scores, the latency and the trained model of each method.

    A classifier learns twice. It learns from snapshots to diagnose in runs, and from the rows of
    incidents to locate a fault among all targets as a locator does. Only a score depends on the
    second training, so that gets half as many episodes, which saves a tenth of the time.

    Args:
        scenario: The system whose episodes are simulated.
        named: The methods by name.
        episodes: The number of training episodes, which have the seed 0. The tests get half as
            many, but at least one for each cause.
        test_seed: The seed of the test episodes.
        history: The raw readings to add to each snapshot.
        workers: Where the episodes are simulated.
        progress: Is told of the progress of each stage.

    Raises:
        InputError: If a number is out of range, or the episodes raise no alarm.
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
        # With diagnosis by suspects, the planner uses the probabilities of all causes, so those are
        # what is timed.
        weighs = scenario.file.manager.locates
        for name, model in evaluation.models.items():
            timers[name] = partial(model_times_ms, model, unseen, probabilities=weighs)

    incidents, known = partial(generate_incidents, scenario, **where), []
    learners = [name for name, method in named.items() if needs_incidents(method)]
    if learners:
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
    """Return the table of latencies. The methods are timed in turn, while nothing else runs.

    Args:
        timers: For each method, a function that takes a budget in seconds, and returns the times in
            milliseconds of the answers that the planner would use.
        progress: Is told of the methods timed, and their total.
    """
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
