"""Runs methods of diagnosis through a suite, in a way that can be resumed after a kill.

In each scenario, a method is trained, scored as a diagnoser, and then run inside the manager on
each seed. The *baselines* are `blind` (no diagnosis), `oracle` (the true cause), `bound` (a lower
bound on the loss) and the untrained method `heuristic`. Their results ship with qosdx, so they are
run only if the suite was changed. Each finished run is appended to a *journal* on disk.
"""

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
    """Benchmark methods of diagnosis on a numbered suite, whose results papers can compare.

    A suite fixes the scenarios, the training episodes, the seeds and the simulated time of a
    diagnosis. In each scenario, each method is trained, scored, timed, and run inside the manager.
    The results of the baselines come with qosdx, so usually only your methods are run. Even so, a
    fast method takes about 10 minutes on two cores:

    ```python
    found = qosdx.run_suite(1, {"mine": MyMethod()}, out="mine", jobs=-1)
    print(found.title, found.table)
    ```

    Any argument that changes what the suite fixes marks the result as not `comparable`. The
    baselines are then run too, unless the only change is the delay of one of your methods.

    Args:
        version: The suite's number, such as 1.
        methods: The methods to judge. Each is the name of a bundled method such as "forest", a text
            such as "module:Class", a scikit-learn classifier, or a locator that reads series. A
            mapping also gives them their names. The untrained "heuristic" always takes part.
        out: A folder that keeps each finished run. Repeat the call with the same folder to resume.
            By default, nothing is kept.
        quick: Whether to run only a short trial, which shows that a method works.
        episodes: The number of training episodes in each scenario, instead of the suite's.
        seeds: The number of runs of each method in each scenario, instead of the suite's.
        first_seed: The seed of the first run, instead of the suite's.
        history: How many of the latest raw readings to add to a classifier's features, instead of
            the suite's number.
        delays: The simulated time of a diagnosis for some methods, such as `{"knn": "2ms"}`,
            instead of the suite's.
        settings: Keys to change in every scenario, such as `{"duration": "600s"}`.
        plugins: Python files, modules or mappings with parts of your own, which `settings` can then
            name.
        jobs: The number of processes on this machine, or -1 for one on each core.
        cluster: The address of a Dask scheduler, whose workers then do the runs.
        force: Whether to start afresh in `out`, whatever that folder holds.
        progress: A function that is called with the name of the current stage, the number of its
            steps that are done, and its total number of steps.

    Returns:
        The standings in each scenario, and a `table` of their means.

    Raises:
        InputError: If there is no such suite, or a method, delay, setting, plug-in or number is not
            valid. Also if `out` cannot be written, is in use, or holds anything but this same work
            while `force` is false.
    """
    named, workers = with_heuristic(methods), Workers(jobs, cluster)
    options = {"episodes": episodes, "seeds": seeds, "first_seed": first_seed, "history": history}
    plan = plan_of(version, quick, settings or {}, options)
    # `paid` holds the simulated time that a diagnosis takes, for each method.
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
    # This call only checks the number of runs: it refuses none at all, and too many.
    paired_seeds(scenarios[0], plan.seeds, plan.first_seed, len(scenarios) * len(named))
    code = {name: code_record(method) for name, method in named.items()}
    # The journal resumes only work that has this same design.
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
    """Does the training, scoring and runs of a plan that its journal does not hold yet.

    Args:
        plan: What to run.
        named: The methods by their names, `heuristic` among them.
        paid: The simulated time that a diagnosis takes, such as "1ms", by the method's name.
        journal: The record of finished work, to which new results are added.
        workers: The processes or machines that do the runs.
        progress: A function that is told a stage's name, its steps done, and its total steps.
    """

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
        """Complete the work of each scenario, and return the standings by the scenario's name.

        Args:
            scenarios: The plan's scenarios, as `SuitePlan.load` returns them.
            shipped: Stored journal entries of the baselines. The runs among them are not repeated.

        Returns:
            The scores and runs of every method and baseline in each scenario.
        """
        standings = {}
        for done, scenario in enumerate(scenarios):
            self._progress(SCENARIO_STAGE, done, len(scenarios))
            self._complete(scenario, shipped)
            entries = {key: entry.totals for key, entry in self._journal.done.items()}
            standings[scenario.name] = self._standings(scenario.name, entries, shipped)
        return standings

    def _complete(self, scenario: Scenario, shipped: Mapping[str, Any]) -> None:
        """Add to the journal the scores and the runs of one scenario that are still missing."""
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
            test_seed = plan.first_seed + 1
            judged = judge(
                scenario,
                methods,
                plan.episodes,
                test_seed,
                plan.history,
                self._workers,
                self._progress,
            )
            for label in methods:
                entrants[label] = Entrant(label, "diagnosed", judged.models[label])
            if name not in journal.done:
                journal.add(name, {"split": judged.split, "scores": judged.scores.to_dict("index")})
        calls = []
        for manager, seed in left:
            delay = self._paid.get(manager, "0s")
            calls.append((scenario, entrants[manager], delay, seed))
        finished = self._workers.as_completed(delayed_totals, calls)
        for count, (index, result) in enumerate(finished, 1):
            if isinstance(result, Exception):
                raise result
            manager, seed = left[index]
            journal.add(run_key(name, manager, seed), result)
            self._progress("Runs", count, len(calls))

    def _standings(
        self, name: str, own: Mapping[str, Any], shipped: Mapping[str, Any]
    ) -> Standings:
        """Return the standings in the scenario `name`, from the journal's and the shipped entries.

        The entry under the scenario's own name holds the methods' scores. Every other entry is the
        totals of one run.
        """
        managers, entries = (*self._named, *BASELINES), {**own, **shipped}
        runs = [entries[run_key(name, who, seed)] for seed in self._seeds for who in managers]
        rows: dict[str, Any] = dict.fromkeys(self._named)
        for judged in filter(None, (own.get(name), shipped.get(name))):
            rows |= judged["scores"]
        scores = pd.DataFrame.from_dict(rows, "index", float).rename_axis("name")
        split = (own.get(name) or shipped[name])["split"]
        return Standings(scores, split, self._paid, Comparison(with_zeros(pd.DataFrame(runs))))
