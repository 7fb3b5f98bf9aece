"""Managers on paired seeds: under one seed, all meet the same inputs, job costs and faults."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from qosdx.core.progress import Progress
from qosdx.rms.observe.detectors import Detector
from qosdx.scenarios.experiments import paired
from qosdx.scenarios.experiments.entrants import (
    FIRST_SEED,
    Managers,
    Models,
    line_up,
    paired_seeds,
    totals_of,
    trained,
)
from qosdx.scenarios.experiments.workers import Workers
from qosdx.scenarios.files.scenario import Scenario, Schedulers, with_parts
from qosdx.scenarios.results.losses import mean_losses, with_zeros
from qosdx.sim.faults.fault import Fault


@dataclass(frozen=True, eq=False)
class Comparison:
    """What `compare` returns. `runs` has a row of totals for each manager and seed."""

    runs: pd.DataFrame
    methods: Mapping[str, str] = field(default_factory=dict)  # of each manager's model

    @cached_property
    def means(self) -> pd.DataFrame:
        """A row for each manager: its mean totals, and the 95% interval of its lost utility."""
        return paired.means(self.runs)

    @cached_property
    def differences(self) -> pd.DataFrame:
        """A row for each manager, baseline and metric: absolute and relative, with intervals."""
        return paired.differences(self.runs)

    @cached_property
    def losses(self) -> pd.DataFrame:
        """Each manager's mean loss in parts: `losses.loc["kind"]` and `losses.loc["cause"]`."""
        return mean_losses(self.runs)


def compare(
    scenario: Scenario,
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
    progress: Progress | None = None,
) -> Comparison:
    """Run each manager on `seeds` seeds from `first_seed`.

    managers   names, or your own as classes or instances; a mapping also labels them. By default
               the bundled ones, and those of the scenario's plug-in files
    model      for `diagnosed`, which otherwise trains one and warns of it, and for your own
               managers. Given several by name, each enters once for each: "diagnosed (NAME)"
    detector   a class or function that makes your own, in place of the scenario's
    scheduler  your own for every node, or a mapping from nodes' names
    faults     your own, which join the scenario's `faults.causes`
    jobs       processes to use, or -1 for all cores; or `cluster`, a Dask scheduler's address
    progress   is called with the runs done, and the runs in all

    Each run gets its own copy of each part, so the results depend on neither `jobs` nor `cluster`.
    Raises InputError for bad input, and otherwise the error of the first run that fails.
    """
    scenario = with_parts(scenario, detector, scheduler, faults)
    workers, entrants = Workers(jobs, cluster), line_up(scenario, managers, model)
    numbers = paired_seeds(scenario, seeds, first_seed, len(entrants))
    entrants = trained(entrants, scenario, workers, progress)
    calls = [(scenario, entrant, seed) for seed in numbers for entrant in entrants]
    methods = {entrant.label: entrant.model.method for entrant in entrants if entrant.model}
    runs = pd.DataFrame(workers.map(totals_of, calls, progress))
    return Comparison(with_zeros(runs), methods)
