"""Managers on paired seeds: under one seed, all meet the same inputs, job costs and faults."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from qosdx.formats.errors import InputError
from qosdx.rms.settings import MANAGERS
from qosdx.scenarios import paired
from qosdx.scenarios.scenario import Scenario
from qosdx.scenarios.simulation import Simulation, check_manager
from qosdx.scenarios.training import Training, model_for
from qosdx.scenarios.workers import Progress, Workers

if TYPE_CHECKING:
    from qosdx.diagnosis import Model

FIRST_SEED = 1000  # lower ones are for tuning


@dataclass(frozen=True, eq=False)
class Comparison:
    """`runs` has the totals of each manager and seed."""

    runs: pd.DataFrame

    @cached_property
    def means(self) -> pd.DataFrame:
        return paired.means(self.runs)

    @cached_property
    def differences(self) -> pd.DataFrame:
        return paired.differences(self.runs)


def totals_of(scenario: Scenario, manager: str, seed: int, model: Model | None) -> dict[str, Any]:
    totals = Simulation(scenario, seed=seed, manager=manager, model=model).finish().totals
    return {"manager": manager, "seed": seed, **totals}


def pairs(managers: Sequence[str], seeds: int, first_seed: int) -> list[tuple[str, int]]:
    names = [managers] if isinstance(managers, str) else dict.fromkeys(managers)
    if seeds < 1 or not names:
        raise InputError("There is nothing to run. Give at least one seed and one manager.")
    return [(check_manager(name), first_seed + n) for n in range(seeds) for name in names]


def compare(
    scenario: Scenario,
    managers: Sequence[str] = MANAGERS,
    *,
    seeds: int = 10,
    first_seed: int = FIRST_SEED,
    model: Model | Mapping[str, Model] | None = None,
    jobs: int = 1,
    cluster: str | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Run each manager on each seed. `diagnosed` without a model trains one, and warns of it.

    Given several models by name, each gets a manager of its own: "diagnosed (NAME)".
    """
    workers, wanted = Workers(jobs, cluster), pairs(managers, seeds, first_seed)
    sources = (
        {f" ({name})": m for name, m in model.items()}
        if isinstance(model, Mapping)
        else {"": model}
    )
    models = {
        suffix: model_for(dict(wanted), source or Training(), scenario, workers)
        for suffix, source in sources.items()
    }
    calls, names = [], []
    for manager, seed in wanted:
        for suffix, fitted in (models if manager == "diagnosed" else {"": None}).items():
            calls.append((scenario, manager, seed, fitted))
            names.append(manager + suffix)
    return Comparison(pd.DataFrame(workers.map(totals_of, calls, progress)).assign(manager=names))
