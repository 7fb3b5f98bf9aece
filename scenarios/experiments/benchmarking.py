"""Diagnosers judged by all that matters: accuracy, latency, and the utility that they save."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from qosdx.core.errors import InputError, suggest
from qosdx.core.units import MS, format_duration, parse_duration
from qosdx.scenarios.experiments.bound import least_loss_pct
from qosdx.scenarios.experiments.comparison import Comparison
from qosdx.scenarios.experiments.entrants import FIRST_SEED, Entrant, paired_seeds, totals_of
from qosdx.scenarios.experiments.judging import Stages, judge
from qosdx.scenarios.experiments.training import Training
from qosdx.scenarios.experiments.workers import Workers
from qosdx.scenarios.files.scenario import Scenario
from qosdx.scenarios.results.losses import with_zeros

if TYPE_CHECKING:
    from qosdx.diagnosis import Evaluation, IncidentEvaluation

BASELINES = ("blind", "oracle", "bound")
METHODS = ("knn", "tree", "forest")

_LOOP = ["utility_lost_pct", "utility_lost_low_pct", "utility_lost_high_pct", "miss_pct", "actions"]
_AGAINST_BLIND = {
    "relative_pct": "against_blind_pct",
    "relative_low_pct": "against_blind_low_pct",
    "relative_high_pct": "against_blind_high_pct",
}


@dataclass(frozen=True, eq=False)
class Standings:
    """How the methods did on one scenario. `table` has it all.

    scores      each method's figures as a diagnoser, and those of chance, z-score and cpu-rise
    split       what they were trained and tested on, in words
    delays      what each method paid for a diagnosis in the loop; pass these to repeat the result
    comparison  the runs of each method, and of blind, oracle and bound
    """

    scores: pd.DataFrame
    split: str
    delays: dict[str, str]
    comparison: Comparison

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each method and baseline, by its name. `*_low*` and `*_high*` hold 95%."""
        gaps = self.comparison.differences
        gaps = gaps[(gaps["baseline"] == "blind") & (gaps["metric"] == "utility_lost_pct")]
        parts = [
            self.scores,
            pd.Series({m: parse_duration(t) / MS for m, t in self.delays.items()}, name="delay_ms"),
            self.comparison.means.set_index("manager")[_LOOP],
            gaps.set_index("manager")[list(_AGAINST_BLIND)].rename(columns=_AGAINST_BLIND),
        ]
        table = pd.concat(parts, axis=1).reindex([*self.delays, *BASELINES]).astype(float)
        return table.rename_axis("name")

    @property
    def whole_table(self) -> pd.DataFrame:
        """The same with the rows of chance, z-score and cpu-rise, which manage nothing."""
        return pd.concat([self.table, self.scores.drop(index=list(self.delays))])


@dataclass(frozen=True, eq=False)
class Benchmark(Standings):
    """What `benchmark` returns: `table`, `scores`, `split`, `delays` and `comparison`, and these.

    evaluation  the classifiers' scores on held-out snapshots, and their trained models
    locating    every method's scores on held-out incidents, and the models that ranked them
    latency     for each method, the answers timed, and their mean_ms, p50_ms and p99_ms
    """

    evaluation: Evaluation
    locating: IncidentEvaluation
    latency: pd.DataFrame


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

    methods   whatever `qosdx.diagnosis.train` takes, and locators; a mapping also names them. The
              untrained "heuristic" always takes part, and so do blind, oracle and the lower bound
    delays    the simulated time of a diagnosis, such as {"knn": "2ms"}; by default the measured
    history   raw readings to add as features, as in `generate`
    progress  is called with a stage's name, its steps done, and its steps in all

    The other keywords are those of `compare`. Raises InputError for bad input.
    """
    named, workers = with_heuristic(methods), Workers(jobs, cluster)
    given = given_delays(delays or {}, named)
    numbers = paired_seeds(scenario, seeds, first_seed, len(named) + len(BASELINES))
    # Training has the seed 0, and the seed of the tests is never 0.
    judged = judge(scenario, named, episodes, first_seed + 1, history, workers, progress)
    assert judged.evaluation is not None  # `heuristic` is a classifier.
    delays = {
        name: given.get(name, format_duration(round(mean_ms * 1000) * 1000))  # to a microsecond
        for name, mean_ms in zip(judged.latency["method"], judged.latency["mean_ms"], strict=True)
    }
    entries = [
        *((Entrant(name, "diagnosed", judged.models[name]), delays[name]) for name in named),
        *((Entrant(name, name, None), "0s") for name in BASELINES),
    ]
    calls = [(scenario, *entry, seed) for seed in numbers for entry in entries]
    runs = workers.map(delayed_totals, calls, partial(progress, "Runs") if progress else None)
    return Benchmark(
        judged.scores,
        judged.split,
        delays,
        Comparison(with_zeros(pd.DataFrame(runs))),
        judged.evaluation,
        judged.locating,
        judged.latency,
    )


def with_heuristic(methods: Iterable[Any] | Mapping[str, Any]) -> dict[str, Any]:
    """Return the methods by name, `heuristic` among them. Raises InputError for a wrong one."""
    # scikit-learn takes over a second to import.
    from qosdx.diagnosis.locating import untrained
    from qosdx.diagnosis.methods import named_methods

    named = named_methods(methods, on_series=True)
    if taken := named.keys() & {*BASELINES, *untrained.BASELINES}:
        raise InputError(f"{min(taken)!r} is the name of a baseline. Give the method another.")
    if named.setdefault("heuristic", "heuristic") != "heuristic":
        raise InputError("'heuristic' is the untrained baseline. Give the method another name.")
    return named


def given_delays(delays: Mapping[str, str], named: Mapping[str, Any]) -> dict[str, str]:
    """Return the delays in their standard form. Raises InputError for a wrong name or time."""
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
    return {name: format_duration(time_ns) for name, time_ns in found.items()}


def delayed_totals(scenario: Scenario, entrant: Entrant, delay: str, seed: int) -> dict[str, Any]:
    """Return the row of one run in which a diagnosis takes `delay`, or that of the lower bound."""
    if entrant.manager == "bound":
        lost_pct = least_loss_pct(scenario, seed)
        return {"manager": "bound", "seed": seed, "utility_lost_pct": lost_pct}
    return totals_of(scenario.with_settings({"manager.diagnosis_delay": delay}), entrant, seed)
