"""Sweeps, which repeat a comparison of managers over a grid of a scenario's settings.

A *cell* is one combination of the varied values. Each finished run goes into a journal on disk, so
a sweep can be interrupted, resumed and extended.
"""

from __future__ import annotations

import json
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from qosdx.core.errors import InputError
from qosdx.core.files import write_csv
from qosdx.core.progress import Progress
from qosdx.rms.observe.detectors import Detector
from qosdx.scenarios.experiments import paired
from qosdx.scenarios.experiments.design import design_of, parts_of
from qosdx.scenarios.experiments.entrants import (
    FIRST_SEED,
    Entrant,
    Managers,
    Models,
    line_up,
    paired_seeds,
    totals_of,
    trained,
)
from qosdx.scenarios.experiments.grid import grid
from qosdx.scenarios.experiments.journal import Journal, open_journal
from qosdx.scenarios.experiments.workers import Workers, describe
from qosdx.scenarios.files.scenario import Scenario, Schedulers, with_parts
from qosdx.scenarios.results.losses import with_zeros
from qosdx.sim.faults.fault import Fault


@dataclass(frozen=True, eq=False)
class Sweep:
    """What `sweep` returns: each run's totals, and the means and differences within each cell.

    A cell is one combination of the varied values.

    Attributes:
        keys: The scenario's keys that were varied. The tables have a column for each.
        runs: A row for each finished run, with its cell, its `manager`, its `seed` and its totals.
        failures: A row for each run that raised an error, with its cell, its `manager`, its `seed`
            and the `error`. Without failures, it has neither rows nor columns.
        resumed: The number of runs that were found finished in the folder.
        versions: The number of runs that each version of qosdx made.
    """

    keys: tuple[str, ...]
    runs: pd.DataFrame
    failures: pd.DataFrame
    resumed: int
    versions: Mapping[str, int] = field(default_factory=dict)

    @cached_property
    def means(self) -> pd.DataFrame:
        """A row for each cell and manager that has a finished run, as in `Comparison.means`."""
        return self._by_cell(paired.means)

    @cached_property
    def differences(self) -> pd.DataFrame:
        """The rows of `Comparison.differences` for each cell, on the seeds that both finished."""
        return self._by_cell(paired.differences)

    def _by_cell(self, summarise: Callable[[pd.DataFrame], pd.DataFrame]) -> pd.DataFrame:
        """Return the summaries of all cells' runs in one table, with a column for each key."""
        cells = self.runs.groupby(list(self.keys), sort=False)
        table = pd.concat({cell: summarise(runs) for cell, runs in cells}, names=[*self.keys, None])
        return table.reset_index(list(self.keys)).reset_index(drop=True)


class _PlannedRun(NamedTuple):
    """One run of a sweep, which may or may not be finished.

    Attributes:
        cell: The value of each varied key.
        scenario: The scenario with those values set.
        label: The name in the results of its manager, with its model.
        seed: The run's seed.
    """

    cell: dict[str, Any]
    scenario: Scenario
    label: str
    seed: int

    @property
    def key(self) -> str:
        """The text that identifies this run in the journal."""
        return json.dumps([self.cell, self.label, self.seed], sort_keys=True)


def sweep(
    scenario: Scenario,
    vary: Mapping[str, Sequence[Any]],
    out: str | Path,
    managers: Managers = None,
    *,
    seeds: int = 10,
    first_seed: int = FIRST_SEED,
    model: Models = None,
    detector: Callable[[], Detector] | None = None,
    scheduler: Schedulers | None = None,
    faults: Iterable[Fault] = (),
    jobs: int = 1,
    cluster: str | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> Sweep:
    """Compare managers for each combination of some settings, and keep each finished run on disk.

    Call it again with the same folder to resume after an interruption, or to add seeds, values or
    managers. A run that fails is listed in `failures.csv` while the others go on, and is tried
    again on resuming. The results depend on neither `jobs` nor `cluster`.

    Args:
        scenario: The system to simulate.
        vary: The values to try for each key, such as `{"monitors.noise": [0.05, 0.2]}`.
        out: The folder for the finished runs. It holds one sweep, and is locked meanwhile.
        managers: The managers to compare: names such as "blind", or your own as classes or
            instances. A mapping also gives their labels in the results. By default, all bundled
            managers and those of the scenario's plug-in files take part.
        seeds: The number of runs for each manager and combination.
        first_seed: The first of those consecutive seeds. Tune on seeds below 1000, and report on
            the others.
        model: A trained `Model` or a `Locator`, which diagnoses for `diagnosed` and for your own
            managers. Without one, `diagnosed` trains a single model for all combinations, on the
            scenario without the varied values. Given several in a mapping by name, each such
            manager takes part once for each model.
        detector: A class or function that makes your own `qosdx.rms.Detector`, in place of the
            scenario's.
        scheduler: Your own `qosdx.sim.Scheduler` for every node, or a mapping from the names of
            some nodes to their schedulers.
        faults: Your own `qosdx.sim.Fault` objects, which join the scenario's `faults.causes`. A
            mapping also gives their names.
        jobs: The number of processes to use, or -1 for all cores.
        cluster: The address of a Dask scheduler, whose workers then replace those processes.
        force: Whether to start afresh, and discard any finished runs in the folder.
        progress: A function that is called with the runs done, and their total. Any training
            episodes are counted first, on their own.

    Returns:
        The totals of each run, with the `means` and `differences` for each combination.

    Raises:
        InputError: If every run fails; if the folder is in use or, without `force`, holds other
            files or a sweep of another scenario, model or part; if a varied key or value, a manager
            or the model is not valid; if a number is out of range or exceeds the scenario's
            `[limits]`; or if the Dask cluster cannot do the work.
        OSError: If the folder cannot be written, a worker process is killed, or the Dask cluster
            breaks down.

    Examples:
        Without a manager, deadlines are missed once the load passes 100%:

        >>> import qosdx
        >>> scenario = qosdx.load_scenario("first-look", {"duration": "2s", "faults.script": []})
        >>> found = qosdx.sweep(scenario, {"workload.scale": [1, 2]}, "load", ["none"], seeds=1)
        >>> found.means[["workload.scale", "miss_pct"]].round()
           workload.scale  miss_pct
        0               1       0.0
        1               2      33.0
        >>> qosdx.sweep(scenario, {"workload.scale": [1, 2, 3]}, "load", ["none"], seeds=1).resumed
        2
    """
    scenario = with_parts(scenario, detector, scheduler, faults)
    workers, entrants = Workers(jobs, cluster), line_up(scenario, managers, model)
    cells = grid(scenario, vary)
    numbers = paired_seeds(scenario, seeds, first_seed, len(cells) * len(entrants))
    every = (
        _PlannedRun(cell.values, cell.scenario, entrant.label, seed)
        for cell, seed, entrant in product(cells, numbers, entrants)
    )
    runs = {run.key: run for run in every}
    design = design_of(scenario, cells, model)
    parts = parts_of((cell.scenario for cell in cells), entrants)
    with open_journal(Path(out), design, parts, force) as journal:
        left = [run for key, run in runs.items() if key not in journal.done]
        labels = {run.label for run in left}
        needed = [entrant for entrant in entrants if entrant.label in labels]
        ready = {entrant.label: entrant for entrant in trained(needed, scenario, workers, progress)}
        journal.begin()
        resumed = len(runs) - len(left)
        failures = _run_all(left, ready, workers, journal, progress, resumed)
        listing = Path(out) / "failures.csv"
        if failures:
            write_csv(listing, pd.DataFrame(failures))
        else:
            listing.unlink(missing_ok=True)
    finished = [key for key in runs if key in journal.done]
    if not finished:
        raise InputError(f"Every run failed (see {listing}), the first with {failures[0]['error']}")
    rows = [runs[key].cell | journal.done[key].totals for key in finished]
    versions = dict(Counter(journal.done[key].version for key in finished))
    if len(versions) > 1:
        warnings.warn(f"{out}: {mixed_versions(versions)}", stacklevel=2)
    table = with_zeros(pd.DataFrame(rows))
    return Sweep(tuple(vary), table, pd.DataFrame(failures), resumed, versions)


def mixed_versions(versions: Mapping[str, int]) -> str:
    """Return the warning for runs from different code, given how many each version made."""
    counts = [f"{count:,} by {version}" for version, count in versions.items()]
    shares = "; ".join(counts)
    return (
        f"This sweep mixes runs of different versions ({shares}), whose numbers can differ. "
        "To run all with this one, add --force."
    )


def _run_all(
    runs: list[_PlannedRun],
    entrants: Mapping[str, Entrant],
    workers: Workers,
    journal: Journal,
    progress: Progress | None,
    resumed: int,
) -> list[dict[str, Any]]:
    """Simulate the unfinished runs, and add each to the journal as it ends.

    Args:
        runs: The runs to make.
        entrants: Their managers with trained models, by label.
        workers: Where they are simulated.
        journal: The journal of the sweep.
        progress: Is told of the runs done, and their total.
        resumed: The runs that were finished before, which count towards both of those numbers.

    Returns:
        A row for each run that failed, in the order of `runs`.
    """
    calls = [(run.scenario, entrants[run.label], run.seed) for run in runs]
    failures = {}
    for count, (index, result) in enumerate(workers.as_completed(totals_of, calls), 1):
        run = runs[index]
        if isinstance(result, Exception):
            error = describe(result)
            failures[index] = {**run.cell, "manager": run.label, "seed": run.seed, "error": error}
        else:
            journal.add(run.key, result, parts_of([run.scenario], [entrants[run.label]]))
        if progress:
            progress(resumed + count, resumed + len(runs))
    return [failures[index] for index in sorted(failures)]
