"""Diagnosers judged by all that matters: accuracy, latency, and the utility that they save."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from qosdx.core.errors import InputError, Notice, suggest
from qosdx.core.progress import Progress
from qosdx.core.units import MS, format_duration, parse_duration
from qosdx.scenarios.experiments.bound import least_loss_pct
from qosdx.scenarios.experiments.comparison import Comparison
from qosdx.scenarios.experiments.entrants import FIRST_SEED, Entrant, paired_seeds, totals_of
from qosdx.scenarios.experiments.episodes import generate
from qosdx.scenarios.experiments.training import Training, require_alarms
from qosdx.scenarios.experiments.workers import Workers
from qosdx.scenarios.files.scenario import Scenario
from qosdx.scenarios.results.losses import with_zeros

if TYPE_CHECKING:
    from qosdx.diagnosis import Evaluation, Model

BASELINES = ("blind", "oracle", "bound")
METHODS = ("knn", "tree", "forest")
Stages = Callable[[str, int, int], None]  # is told the stage's name, its steps done, and in all

_BUDGET_S = 2.0  # for timing one method
_SLOW_MS = 20.0  # from here on, waiting for a diagnoser takes longer than simulating
_INCIDENT = ["early_macro_f1", "time_to_right_s"]
_LOCATED = ["located_top1", "located_top1_low", "located_top1_high"]
_LOOP = ["utility_lost_pct", "utility_lost_low_pct", "utility_lost_high_pct", "miss_pct", "actions"]
_AGAINST_BLIND = {
    "relative_pct": "against_blind_pct",
    "relative_low_pct": "against_blind_low_pct",
    "relative_high_pct": "against_blind_high_pct",
}


@dataclass(frozen=True, eq=False)
class Benchmark:
    """What `benchmark` returns. `table` has it all; the fields hold the details.

    evaluation  the scores on held-out episodes, and the trained models
    latency     for each method, the rows timed, and their mean_ms, p50_ms and p99_ms
    delays      what each method paid for a diagnosis in the loop; pass these to repeat the result
    comparison  the runs of each method, and of blind, oracle and bound
    """

    evaluation: Evaluation
    latency: pd.DataFrame
    delays: dict[str, str]
    comparison: Comparison

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each method and baseline, by its name. `*_low*` and `*_high*` hold 95%."""
        evaluation, gaps = self.evaluation, self.comparison.differences
        scores = evaluation.summary.set_index("method").filter(regex="macro_f1|calibration")
        incidents = evaluation.by_incident
        incidents = pd.DataFrame() if incidents is None else incidents.set_index("method")
        gaps = gaps[(gaps["baseline"] == "blind") & (gaps["metric"] == "utility_lost_pct")]
        parts = [
            scores,
            incidents.reindex(columns=_INCIDENT + _LOCATED),
            self.latency.set_index("method")[["p99_ms"]],
            pd.Series({m: parse_duration(t) / MS for m, t in self.delays.items()}, name="delay_ms"),
            self.comparison.means.set_index("manager")[_LOOP],
            gaps.set_index("manager")[list(_AGAINST_BLIND)].rename(columns=_AGAINST_BLIND),
        ]
        table = pd.concat(parts, axis=1).reindex([*self.delays, *BASELINES]).astype(float)
        return table.rename_axis("name")


def benchmark(
    scenario: Scenario,
    methods: Iterable[Any] | Mapping[str, Any] = METHODS,
    *,
    episodes: int = Training.episodes,
    seeds: int = 10,
    first_seed: int = FIRST_SEED,
    delays: Mapping[str, str] | None = None,
    history: int = 0,
    jobs: int = 1,
    cluster: str | None = None,
    progress: Stages | None = None,
) -> Benchmark:
    """Train each method on `episodes`, score it on half as many others, time it, and run it.

    methods   whatever `qosdx.diagnosis.train` takes; a mapping also names them. The untrained
              "heuristic" always takes part, and so do blind, oracle and the lower bound
    delays    the simulated time of a diagnosis, such as {"knn": "2ms"}; by default the measured
    history   raw readings to add as features, as in `generate`
    progress  is called with a stage's name, its steps done, and its steps in all

    The other keywords are those of `compare`. Raises InputError for bad input.
    """
    from qosdx.diagnosis import evaluate  # scikit-learn takes over a second to import

    def stage(name: str) -> Progress | None:
        return partial(progress, name) if progress else None

    named, workers = _named(methods), Workers(jobs, cluster)
    given_ns = _given_delays_ns(delays or {}, named)
    numbers = paired_seeds(scenario, seeds, first_seed, len(named) + len(BASELINES))
    episodes_of = partial(generate, scenario, history=history, jobs=jobs, cluster=cluster)
    seen = require_alarms(episodes_of(episodes, progress=stage("Training episodes")), scenario)
    tests = max(episodes // 2, len(scenario.file.faults.causes))
    # Training has the seed 0, and this one is never 0.
    unseen = episodes_of(tests, seed=first_seed + 1, progress=stage("Test episodes"))
    evaluation = evaluate(seen, require_alarms(unseen, scenario), named, progress=stage("Training"))

    latency = _latency(evaluation.models, unseen, scenario, stage("Timing"))
    delays = {
        name: format_duration(given_ns.get(name, round(mean_ms * 1000) * 1000))  # to a microsecond
        for name, mean_ms in zip(latency["method"], latency["mean_ms"], strict=True)
    }
    entries = [
        *(
            (_delayed(scenario, delays[n]), Entrant(n, "diagnosed", evaluation.models[n]))
            for n in named
        ),
        *((_delayed(scenario, "0s"), Entrant(name, name, None)) for name in BASELINES),
    ]
    calls = [(*entry, seed) for seed in numbers for entry in entries]
    runs = pd.DataFrame(workers.map(_totals, calls, stage("Runs")))
    return Benchmark(evaluation, latency, delays, Comparison(with_zeros(runs)))


def _named(methods: Iterable[Any] | Mapping[str, Any]) -> dict[str, Any]:
    from qosdx.diagnosis.methods import named_methods

    named = named_methods(methods)
    if taken := named.keys() & BASELINES:
        raise InputError(f"{min(taken)!r} is the name of a baseline. Give the method another.")
    if named.setdefault("heuristic", "heuristic") != "heuristic":
        raise InputError("'heuristic' is the untrained baseline. Give the method another name.")
    return named


def _given_delays_ns(delays: Mapping[str, str], named: Mapping[str, Any]) -> dict[str, int]:
    found = {}
    for name, time in delays.items():
        if name not in named:
            raise InputError(
                f"--delay names {name!r}, which is no method here. {suggest(name, named)}"
            )
        try:
            found[name] = parse_duration(str(time))
        except InputError as error:
            raise InputError(f"--delay of {name}: {error}") from None
        if found[name] < 0:
            raise InputError(f"--delay of {name} is {time}. Remove the minus sign.")
    return found


def _latency(
    models: Mapping[str, Model], unseen: pd.DataFrame, scenario: Scenario, progress: Progress | None
) -> pd.DataFrame:
    """Of the answer that the planner uses. One method at a time, while nothing else runs."""
    from qosdx.diagnosis.evaluation.timing import model_times_ms

    weighs, rows = scenario.file.manager.locates, []
    for name, model in models.items():
        times_ms = pd.Series(model_times_ms(model, unseen, _BUDGET_S, probabilities=weighs))
        rows.append((name, len(times_ms), times_ms.mean(), *times_ms.quantile([0.5, 0.99])))
        if times_ms.mean() > _SLOW_MS:
            text = (
                f"{name} takes {times_ms.mean():,.0f} ms a diagnosis, and its runs wait for each "
                "in real time too. For a quicker result, lower --seeds or the scenario's duration."
            )
            warnings.warn(text, Notice, stacklevel=1)
        if progress:
            progress(len(rows), len(models))
    return pd.DataFrame(rows, columns=["method", "rows", "mean_ms", "p50_ms", "p99_ms"])


def _delayed(scenario: Scenario, delay: str) -> Scenario:
    return scenario.with_settings({"manager.diagnosis_delay": delay})


def _totals(scenario: Scenario, entrant: Entrant, seed: int) -> dict[str, Any]:
    if entrant.manager != "bound":
        return totals_of(scenario, entrant, seed)
    return {"manager": "bound", "seed": seed, "utility_lost_pct": least_loss_pct(scenario, seed)}
