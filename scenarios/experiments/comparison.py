"""Managers on paired seeds: under one seed, all meet the same inputs, job costs and faults."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from qosdx.core.progress import Progress
from qosdx.rms.settings import MANAGERS
from qosdx.scenarios.experiments import paired
from qosdx.scenarios.experiments.entrants import (
    FIRST_SEED,
    Models,
    line_up,
    paired_seeds,
    totals_of,
    trained,
)
from qosdx.scenarios.experiments.workers import Workers
from qosdx.scenarios.files.scenario import Scenario


@dataclass(frozen=True, eq=False)
class Comparison:
    """`runs` has the totals of each manager and seed."""

    runs: pd.DataFrame
    methods: Mapping[str, str] = field(default_factory=dict)  # of each manager's model

    @cached_property
    def means(self) -> pd.DataFrame:
        return paired.means(self.runs)

    @cached_property
    def differences(self) -> pd.DataFrame:
        return paired.differences(self.runs)


def compare(
    scenario: Scenario,
    managers: Sequence[str] = MANAGERS,
    *,
    seeds: int = 10,
    first_seed: int = FIRST_SEED,
    model: Models = None,
    jobs: int = 1,
    cluster: str | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Run each manager on each seed. `diagnosed` without a model trains one, and warns of it.

    Given several models by name, each gets a manager of its own: "diagnosed (NAME)".
    """
    workers, entrants = Workers(jobs, cluster), line_up(managers, model)
    numbers = paired_seeds(scenario, seeds, first_seed, len(entrants))
    entrants = trained(entrants, scenario, workers, progress)
    calls = [(scenario, entrant, seed) for seed in numbers for entrant in entrants]
    methods = {entrant.label: entrant.model.method for entrant in entrants if entrant.model}
    return Comparison(pd.DataFrame(workers.map(totals_of, calls, progress)), methods)
