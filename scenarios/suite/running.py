"""Runs methods through a suite, and keeps each finished part so that a kill loses little."""

import warnings
from collections import ChainMap
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import asdict
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from qosdx.scenarios.experiments.benchmarking import (
    BASELINES,
    METHODS,
    Standings,
    delayed_totals,
    given_delays,
    with_heuristic,
)
from qosdx.scenarios.experiments.comparison import Comparison
from qosdx.scenarios.experiments.entrants import Entrant, paired_seeds
from qosdx.scenarios.experiments.journal import Journal, open_journal
from qosdx.scenarios.experiments.judging import Stages, judge
from qosdx.scenarios.experiments.workers import Workers
from qosdx.scenarios.files.plugins import PluginSource
from qosdx.scenarios.files.scenario import Scenario
from qosdx.scenarios.results.losses import with_zeros
from qosdx.scenarios.suite.code import code_record
from qosdx.scenarios.suite.plan import SuitePlan, plan_of
from qosdx.scenarios.suite.result import SuiteResult, median_latency_ms
from qosdx.scenarios.suite.shipped import load_shipped, reproduced, run_key
from qosdx.scenarios.versions import exact_version

SCENARIO_STAGE = "Scenarios"  # `progress` is told of this stage before each scenario.
_NOT_REPRODUCED = (
    "This installation does not reproduce the suite's stored runs of blind, so all baselines are "
    "run again, and the results are marked as not comparable. qosdx may have been edited, or this "
    "machine's NumPy may draw or round differently."
)


def run_suite(
    version: int,
    methods: Iterable[Any] | Mapping[str, Any] = METHODS,
    *,
    out: str | Path | None = None,
    quick: bool = False,
    episodes: int | None = None,
    seeds: int | None = None,
    first_seed: int | None = None,
    history: int | None = None,
    delays: Mapping[str, str] | None = None,
    settings: Mapping[str, Any] | None = None,
    plugins: Iterable[PluginSource] = (),
    jobs: int = 1,
    cluster: str | None = None,
    force: bool = False,
    progress: Stages | None = None,
) -> SuiteResult:
    """Benchmark the methods on each scenario of a suite, with its seeds, episodes and delay.

    Finished runs are kept in the folder `out`: call it again to resume, or with `force` to start
    afresh. `quick` only shows that a method works. It makes the result not `comparable`, and so
    does any keyword of `benchmark` or `load_scenario` that changes what the suite fixes.
    Raises InputError for bad input, or if `out` holds anything but this same work.
    """
    named, workers = with_heuristic(methods), Workers(jobs, cluster)
    options = {"episodes": episodes, "seeds": seeds, "first_seed": first_seed, "history": history}
    plan = plan_of(version, quick, settings or {}, options)
    paid = dict.fromkeys(named, plan.delay) | given_delays(delays or {}, named)
    scenarios = plan.load(plugins)
    for plugin in scenarios[0].parts.plugins:
        if not plugin.entry_point:
            plan = plan.with_change(f"--plugin {plugin.name} ({plugin.sha256[:8]})")
    # Another delay for a user's method is the one change that leaves the baselines as they are.
    uses_shipped = not plan.changes and paid["heuristic"] == plan.delay
    for name in named:
        if paid[name] != plan.delay:
            plan = plan.with_change(f"--delay {name}={paid[name]}")
    paired_seeds(scenarios[0], plan.seeds, plan.first_seed, len(scenarios) * len(named))
    code = {name: code_record(method) for name, method in named.items()}
    design = {
        "method": {name: record["sha256"] for name, record in code.items()},
        "setting": [str(value) for value in asdict(plan).values()],
        "version of qosdx": exact_version(),
    }

    shipped = load_shipped(version)
    with ExitStack() as stack:
        folder = Path(out or stack.enter_context(TemporaryDirectory()))
        journal = stack.enter_context(open_journal(folder, design, {}, force, "benchmark"))
        resumed = sum("seed" in entry.totals for entry in journal.done.values())
        checking = partial(progress, "Checking the baselines") if progress else None
        if uses_shipped and not reproduced(shipped, scenarios, plan.first_seed, workers, checking):
            warnings.warn(_NOT_REPRODUCED, stacklevel=2)
            plan = plan.with_change("baselines that this installation does not reproduce")
            uses_shipped = False
        journal.begin()
        runner = Runner(plan, named, paid, journal, workers, progress)
        standings = runner.run_all(scenarios, shipped.entries if uses_shipped else {})
    latencies_ms = median_latency_ms(standings).items()
    costs = {str(name): shipped.cost_pct(ms, plan.delay) for name, ms in latencies_ms}
    return SuiteResult(plan, standings, code, costs, resumed)


class Runner:
    """Does whatever a journal lacks of a plan. `paid` holds each method's delay."""

    def __init__(
        self,
        plan: SuitePlan,
        named: Mapping[str, Any],
        paid: dict[str, str],
        journal: Journal,
        workers: Workers,
        progress: Stages | None = None,
    ) -> None:
        self._plan = plan
        self._named = named
        self._paid = paid
        self._journal = journal
        self._workers = workers
        self._progress = progress or (lambda stage, done, total: None)
        self._seeds = range(plan.first_seed, plan.first_seed + plan.seeds)

    def run_all(
        self, scenarios: list[Scenario], shipped: Mapping[str, dict[str, Any]]
    ) -> dict[str, Standings]:
        """Return the standings in each scenario. What is among the `shipped` entries is not run."""
        standings = {}
        for done, scenario in enumerate(scenarios):
            self._progress(SCENARIO_STAGE, done, len(scenarios))
            self._complete(scenario, shipped)
            entries = {key: entry.totals for key, entry in self._journal.done.items()}
            standings[scenario.name] = self._standings(scenario.name, entries, shipped)
        return standings

    def _complete(self, scenario: Scenario, shipped: Mapping[str, Any]) -> None:
        """Add to the journal the scores and the runs that it lacks of one scenario."""
        plan, journal, name = self._plan, self._journal, scenario.name
        known = ChainMap(journal.done, dict(shipped))
        left = [
            (manager, seed)
            for seed in self._seeds
            for manager in (*self._named, *BASELINES)
            if run_key(name, manager, seed) not in known
        ]
        # A model cannot be stored, so one whose runs were cut short is trained again.
        needed = {manager for manager, _ in left}
        methods = {label: method for label, method in self._named.items() if label in needed}
        entrants = {label: Entrant(label, label, None) for label in BASELINES}
        if methods:
            where = plan.history, self._workers, self._progress
            judged = judge(scenario, methods, plan.episodes, plan.first_seed + 1, *where)
            entrants |= {n: Entrant(n, "diagnosed", judged.models[n]) for n in methods}
            if name not in journal.done:
                journal.add(name, {"split": judged.split, "scores": judged.scores.to_dict("index")})
        calls = [(scenario, entrants[who], self._paid.get(who, "0s"), seed) for who, seed in left]
        for count, (at, result) in enumerate(self._workers.as_completed(delayed_totals, calls), 1):
            if isinstance(result, Exception):
                raise result
            journal.add(run_key(name, *left[at]), result)
            self._progress("Runs", count, len(calls))

    def _standings(
        self, name: str, own: Mapping[str, Any], shipped: Mapping[str, Any]
    ) -> Standings:
        managers, entries = (*self._named, *BASELINES), {**own, **shipped}
        runs = [entries[run_key(name, who, seed)] for seed in self._seeds for who in managers]
        rows: dict[str, Any] = dict.fromkeys(self._named)
        for judged in filter(None, (own.get(name), shipped.get(name))):
            rows |= judged["scores"]
        scores = pd.DataFrame.from_dict(rows, "index", float).rename_axis("name")
        split = (own.get(name) or shipped[name])["split"]
        return Standings(scores, split, self._paid, Comparison(with_zeros(pd.DataFrame(runs))))
