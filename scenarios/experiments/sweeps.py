"""`compare` over a grid of scenario settings."""

from __future__ import annotations

import json
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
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
    """What `sweep` returns: the tables of a `Comparison`, with a column for each of `keys`.

    `failures` lists the runs that raised an error, `resumed` counts those that were found finished,
    and `versions` tells how many runs each version of qosdx made.
    """

    keys: tuple[str, ...]
    runs: pd.DataFrame
    failures: pd.DataFrame
    resumed: int
    versions: Mapping[str, int] = field(default_factory=dict)

    @cached_property
    def means(self) -> pd.DataFrame:
        """A row for each cell and manager that has a finished run."""
        return self._by_cell(paired.means)

    @cached_property
    def differences(self) -> pd.DataFrame:
        """Within each cell, over the seeds that both managers finished."""
        return self._by_cell(paired.differences)

    def _by_cell(self, summarise: Callable[[pd.DataFrame], pd.DataFrame]) -> pd.DataFrame:
        cells = self.runs.groupby(list(self.keys), sort=False)
        table = pd.concat({cell: summarise(runs) for cell, runs in cells}, names=[*self.keys, None])
        return table.reset_index(list(self.keys)).reset_index(drop=True)


class _PlannedRun(NamedTuple):
    cell: dict[str, Any]  # the values of the varied keys
    scenario: Scenario  # with those set
    label: str  # of the entrant
    seed: int

    @property
    def key(self) -> str:
        """What the journal calls it."""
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
    """Compare the managers for each combination of the values in `vary`.

    Finished runs are kept in the folder `out`: call it again to resume, or with more seeds or
    managers to extend it. One model, trained on the scenario as it stands, serves every cell.
    The other keywords are those of `compare`.

    A run that fails is listed, and tried again on resuming. Raises InputError if all fail, or if
    the folder is in use or, without `force`, holds a sweep of another scenario, model or part.
    """
    scenario = with_parts(scenario, detector, scheduler, faults)
    workers, entrants = Workers(jobs, cluster), line_up(scenario, managers, model)
    cells = grid(scenario, vary)
    numbers = paired_seeds(scenario, seeds, first_seed, len(cells) * len(entrants))
    every = (
        _PlannedRun(*cell, each.label, seed)
        for cell in cells
        for seed in numbers
        for each in entrants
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
    """The warning for a sweep whose runs were not all made by the same code."""
    shares = "; ".join(f"{count:,} by {version}" for version, count in versions.items())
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
    """Add each run to the journal as it ends. Returns a row for each one that failed."""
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
