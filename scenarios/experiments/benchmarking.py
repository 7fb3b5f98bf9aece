"""The benchmark, which judges diagnosers by accuracy, by latency, and by the utility they save.

It has two halves. In the first, which is in `judging`, each method is trained, scored and timed. In
the second, each method diagnoses *in the loop*: for the `diagnosed` manager during whole runs,
where each diagnosis takes simulated time. The *baselines* meet the same seeds. `blind` diagnoses
nothing, `oracle` is told the true cause, and `bound` is the least that any manager could lose.
"""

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

# `Standings.table` takes these columns from the means of the runs, and the next from their
# differences to `blind`.
_LOOP = ["utility_lost_pct", "utility_lost_low_pct", "utility_lost_high_pct", "miss_pct", "actions"]
_AGAINST_BLIND = {
    "relative_pct": "against_blind_pct",
    "relative_low_pct": "against_blind_low_pct",
    "relative_high_pct": "against_blind_high_pct",
}


@dataclass(frozen=True, eq=False)
class Standings:
    """How the methods did on one scenario, as diagnosers and in whole runs.

    Attributes:
        scores: Each method's figures as a diagnoser, and those of the simple references `chance`,
            `z-score` and `cpu-rise`, indexed by name.
        split: What the methods were trained and tested on, in words.
        delays: The simulated time that each method paid for a diagnosis. Pass these as `delays` to
            repeat the runs exactly.
        comparison: The runs of each method, and of `blind`, `oracle` and `bound`.
    """

    scores: pd.DataFrame
    split: str
    delays: dict[str, str]
    comparison: Comparison

    @cached_property
    def table(self) -> pd.DataFrame:
        """The main result, with a row for each method and for `blind`, `oracle` and `bound`.

        It has the columns of `scores`, and then `delay_ms`, `utility_lost_pct`, `miss_pct`,
        `actions` and `against_blind_pct`, which is the relative difference from `blind` in lost
        utility. The columns with `_low` and `_high` in their names are the ends of 95% intervals.
        """
        gaps = self.comparison.differences
        gaps = gaps[(gaps["baseline"] == "blind") & (gaps["metric"] == "utility_lost_pct")]
        delays_ms = {name: parse_duration(time) / MS for name, time in self.delays.items()}
        parts = [
            self.scores,
            pd.Series(delays_ms, name="delay_ms"),
            self.comparison.means.set_index("manager")[_LOOP],
            gaps.set_index("manager")[list(_AGAINST_BLIND)].rename(columns=_AGAINST_BLIND),
        ]
        table = pd.concat(parts, axis=1).reindex([*self.delays, *BASELINES]).astype(float)
        return table.rename_axis("name")

    @property
    def whole_table(self) -> pd.DataFrame:
        """The `table`, with further rows for the scores of `chance`, `z-score` and `cpu-rise`."""
        return pd.concat([self.table, self.scores.drop(index=list(self.delays))])


@dataclass(frozen=True, eq=False)
class Benchmark(Standings):
    """What `benchmark` returns. The main result is in `table`, and the details are here.

    Attributes:
        scores: Each method's figures as a diagnoser, such as `macro_f1`, `located_top1` and
            `mean_ms`, indexed by name. The simple references `chance`, `z-score` and `cpu-rise`
            have rows too.
        split: What the methods were trained and tested on, in words.
        delays: The simulated time that each method paid for a diagnosis. Pass these as `delays` to
            repeat the runs exactly.
        comparison: The runs of each method, and of `blind`, `oracle` and `bound`.
        evaluation: The classifiers' scores on held-out snapshots, and their trained `models`.
        locating: Every method's scores on held-out incidents, where it ranks all targets.
        latency: A row for each `method`, with the number of answers timed in `rows`, and their
            `mean_ms`, `p50_ms` and `p99_ms`.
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
    """Judge diagnosers by their accuracy, their latency, and the utility that they save.

    Each method is trained on simulated episodes, scored on half as many others, and timed. It then
    diagnoses for the `diagnosed` manager in whole runs. Four baselines always take part: the
    untrained rules `heuristic`, the manager `blind` that diagnoses nothing, the manager `oracle`
    that is told the true cause, and `bound`, the least utility that any manager could lose.

    Args:
        scenario: The system on which to train and to run.
        methods: The diagnosers to judge. Each is whatever `qosdx.diagnosis.train` takes, such as
            "tree" or a scikit-learn classifier, or a `Locator`. A mapping also gives their names.
        episodes: The number of episodes to train on.
        seeds: The number of whole runs for each method and baseline.
        first_seed: The first of those consecutive seeds. It also selects the test episodes. Tune on
            seeds below 1000, and report on the others.
        delays: The simulated time that a diagnosis takes, by method, such as `{"knn": "2ms"}`. By
            default it is the method's measured mean latency, which varies with the machine.
        history: The number of raw readings, from 0 to 60, to add to each snapshot as features.
        jobs: The number of processes to use, or -1 for all cores.
        cluster: The address of a Dask scheduler, whose workers then replace those processes.
        progress: A function that is called with a stage's name, its steps done, and their total.

    Returns:
        The scores, the latencies and the runs. Its `table` has a row for each method and baseline.

    Raises:
        InputError: If a method is unknown or has a baseline's name; if a delay is not a time or
            names no method; if a number is out of range or exceeds the scenario's `[limits]`; if
            the episodes raise no alarm; or if the Dask cluster cannot do the work.
        OSError: If a worker process is killed, or the Dask cluster breaks down.

    Examples:
        Even a small benchmark takes some seconds. For figures to report, use 30 seeds:

        >>> import qosdx
        >>> scenario = qosdx.load_scenario("first-look")
        >>> found = qosdx.benchmark(scenario, ["tree"], episodes=10, seeds=2)  # doctest: +SKIP
        >>> found.table.index.tolist()  # doctest: +SKIP
        ['tree', 'heuristic', 'blind', 'oracle', 'bound']
    """
    named, workers = with_heuristic(methods), Workers(jobs, cluster)
    given = given_delays(delays or {}, named)
    numbers = paired_seeds(scenario, seeds, first_seed, len(named) + len(BASELINES))
    # The training episodes have the seed 0. Adding 1 keeps the test episodes apart from them when
    # `first_seed` is 0.
    judged = judge(scenario, named, episodes, first_seed + 1, history, workers, progress)
    assert judged.evaluation is not None  # `heuristic` is a classifier.
    paid: dict[str, str] = {}
    for name, mean_ms in zip(judged.latency["method"], judged.latency["mean_ms"], strict=True):
        measured_ns = round(mean_ms * 1000) * 1000  # This rounds to a whole microsecond.
        paid[name] = given.get(name, format_duration(measured_ns))
    entries = [
        *((Entrant(name, "diagnosed", judged.models[name]), paid[name]) for name in named),
        *((Entrant(name, name, None), "0s") for name in BASELINES),
    ]
    calls = [(scenario, *entry, seed) for seed in numbers for entry in entries]
    runs = workers.map(delayed_totals, calls, partial(progress, "Runs") if progress else None)
    return Benchmark(
        judged.scores,
        judged.split,
        paid,
        Comparison(with_zeros(pd.DataFrame(runs))),
        judged.evaluation,
        judged.locating,
        judged.latency,
    )


def with_heuristic(methods: Iterable[Any] | Mapping[str, Any]) -> dict[str, Any]:
    """Return the methods by name, with the untrained `heuristic` among them.

    Raises:
        InputError: If a method is not valid, or has the name of a baseline.
    """
    # scikit-learn takes over a second to import.
    from qosdx.diagnosis.locating import untrained
    from qosdx.diagnosis.methods import named_methods

    named = named_methods(methods, on_series=True)
    taken = named.keys() & {*BASELINES, *untrained.BASELINES}
    if taken:
        raise InputError(f"{min(taken)!r} is the name of a baseline. Give the method another.")
    if named.setdefault("heuristic", "heuristic") != "heuristic":
        raise InputError("'heuristic' is the untrained baseline. Give the method another name.")
    return named


def given_delays(delays: Mapping[str, str], named: Mapping[str, Any]) -> dict[str, str]:
    """Return the delays that a user has given, each in the standard form of a duration.

    Args:
        delays: The time of one diagnosis by the method's name, such as `{"knn": "2ms"}`.
        named: The methods that take part, by name.

    Raises:
        InputError: If a name is not among the methods, or a time is malformed or negative.
    """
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
    """Return the totals of a run in which a diagnosis takes `delay`, or the row of `bound`."""
    if entrant.manager == "bound":
        lost_pct = least_loss_pct(scenario, seed)
        return {"manager": "bound", "seed": seed, "utility_lost_pct": lost_pct}
    return totals_of(scenario.with_settings({"manager.diagnosis_delay": delay}), entrant, seed)
