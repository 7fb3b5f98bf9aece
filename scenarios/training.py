"""The model for a manager that needs one and was given none."""

import warnings
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import pandas as pd

from qosdx.diagnosis import Model, train
from qosdx.diagnosis.methods import method_name, named_methods
from qosdx.formats.errors import InputError, Notice
from qosdx.scenarios.diagnosers import check_features
from qosdx.scenarios.episodes import generate
from qosdx.scenarios.scenario import Scenario
from qosdx.scenarios.workers import Progress, Workers


@dataclass(frozen=True, eq=False)
class Training:
    """How to make a model: from `table`, or else from episodes of the scenario."""

    method: Any = "auto"
    table: pd.DataFrame | None = None
    episodes: int = 200

    def __post_init__(self) -> None:
        named_methods([self.method])  # refuses a wrong name before any long work

    def fit(self, scenario: Scenario, workers: Workers, progress: Progress | None) -> Model:
        table = self.table
        if table is None:
            warnings.warn(
                f"Training a model ({method_name(self.method)}) on {self.episodes} episodes of "
                f"{scenario.name}, whose seeds no run uses.",
                Notice,
                stacklevel=1,
            )
            jobs, cluster = workers.jobs, workers.cluster
            table = generate(scenario, self.episodes, jobs=jobs, cluster=cluster, progress=progress)
            if table.empty:
                raise InputError(
                    f"{scenario.name}: its episodes raised no alarm, so there is nothing to learn "
                    "from. Give it more load or other faults.causes, or pass --model."
                )
        return train(table, self.method)


def model_for(
    managers: Collection[str],
    source: Model | Training,
    scenario: Scenario,
    workers: Workers,
    progress: Progress | None = None,
) -> Model | None:
    """The model that the managers need, if any does."""
    if "diagnosed" not in managers:
        return None
    model = source.fit(scenario, workers, progress) if isinstance(source, Training) else source
    check_features(model.features)
    return model
