"""Compares managers on paired seeds.

Seeds are *paired* in that all managers meet the same inputs, job costs and faults under one seed.
Differences are taken seed by seed, which removes most of the variation between runs.
"""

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
    """What `compare` returns: the totals of each run, and their means and differences.

    Attributes:
        runs: A row for each `manager` and `seed`, with the run's totals. The columns
            `lost_by_kind.KIND` and `lost_by_cause.CAUSE` split its lost utility.
        methods: The method of each manager's model, such as `{"diagnosed": "tree"}`. A manager
            without a model has no entry.
    """

    runs: pd.DataFrame
    methods: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def means(self) -> pd.DataFrame:
        """A row for each `manager`, with its number of `seeds` and the means of its main totals.

        `utility_lost_low_pct` and `utility_lost_high_pct` are the ends of the 95% interval of its
        mean `utility_lost_pct`.
        """
        return paired.means(self.runs)

    @cached_property
    def differences(self) -> pd.DataFrame:
        """A row for each `manager`, `baseline` and `metric`, with the manager less the baseline.

        The mean `difference` has its 95% interval from `low` to `high`. `relative_pct` is the
        difference as a percentage of the baseline's mean, with its interval from `relative_low_pct`
        to `relative_high_pct`. Every manager is the baseline of every other.
        """
        return paired.differences(self.runs)

    @cached_property
    def losses(self) -> pd.DataFrame:
        """Each manager's mean lost utility in parts, with a column for each manager.

        `losses.loc["kind"]` splits it by the way in which it was lost, and `losses.loc["cause"]` by
        the fault that is to blame.
        """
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
    """Run several managers on the same seeds, and return their means and differences.

    Under one seed, all managers meet the same inputs, job costs and faults. Each run gets its own
    copy of each part of yours, so the results depend on neither `jobs` nor `cluster`. If a run
    fails, its error is raised.

    Args:
        scenario: The system to simulate.
        managers: The managers to compare: names such as "blind", or your own as classes or
            instances. A mapping also gives their labels in the results. By default, all bundled
            managers and those of the scenario's plug-in files take part.
        seeds: The number of runs for each manager.
        first_seed: The first of those consecutive seeds. Tune on seeds below 1000, and report on
            the others.
        model: A trained `Model` or a `Locator`, which diagnoses for `diagnosed` and for your own
            managers. Without one, `diagnosed` trains a model on 200 episodes, and warns of it.
            Given several in a mapping by name, each such manager takes part once for each model,
            with a label like "diagnosed (NAME)".
        detector: A class or function that makes your own `qosdx.rms.Detector`, in place of the
            scenario's.
        scheduler: Your own `qosdx.sim.Scheduler` for every node, or a mapping from the names of
            some nodes to their schedulers.
        faults: Your own `qosdx.sim.Fault` objects, which join the scenario's `faults.causes`. A
            mapping also gives their names.
        jobs: The number of processes to use, or -1 for all cores.
        cluster: The address of a Dask scheduler, whose workers then replace those processes.
        progress: A function that is called with the runs done, and their total. Any training
            episodes are counted first, on their own.

    Returns:
        The totals of each run, with the managers' `means`, `differences` and `losses`.

    Raises:
        InputError: If a manager or a node is unknown, or a part of yours is malformed; if the model
            reads features that the scenario's snapshots lack; if a number is out of range or
            exceeds the scenario's `[limits]`; or if the Dask cluster cannot do the work.
        OSError: If a worker process is killed, or the Dask cluster breaks down.

    Examples:
        >>> import qosdx
        >>> settings = {"duration": "4s", "faults.script.1.at": "1s"}
        >>> scenario = qosdx.load_scenario("first-look", settings)
        >>> found = qosdx.compare(scenario, ["none", "blind"], seeds=2)
        >>> found.means[["manager", "seeds", "utility_lost_pct"]].round()
          manager  seeds  utility_lost_pct
        0    none      2              31.0
        1   blind      2              16.0
    """
    scenario = with_parts(scenario, detector, scheduler, faults)
    workers, entrants = Workers(jobs, cluster), line_up(scenario, managers, model)
    numbers = paired_seeds(scenario, seeds, first_seed, len(entrants))
    entrants = trained(entrants, scenario, workers, progress)
    calls = [(scenario, entrant, seed) for seed in numbers for entrant in entrants]
    methods = {entrant.label: entrant.model.method for entrant in entrants if entrant.model}
    runs = pd.DataFrame(workers.map(totals_of, calls, progress))
    return Comparison(with_zeros(runs), methods)
