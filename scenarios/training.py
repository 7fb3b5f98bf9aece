"""The model for a manager that needs one and was given none."""

from __future__ import annotations

import warnings
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from qosdx.formats.errors import InputError, Notice
from qosdx.scenarios.diagnosers import check_features
from qosdx.scenarios.episodes import generate
from qosdx.scenarios.scenario import Scenario
from qosdx.scenarios.workers import Progress, Workers

if TYPE_CHECKING:
    from qosdx.diagnosis import Model


@dataclass(frozen=True, eq=False)
class Training:
    """How to make a model: from `table`, or else from episodes of the scenario."""

    method: Any = "auto"
    table: pd.DataFrame | None = None
    episodes: int = 200

    def with_table(
        self, scenario: Scenario, workers: Workers, progress: Progress | None
    ) -> Training:
        """The same, with its episodes run, so that several methods can share them."""
        if self.table is not None:
            return self
        text = f"Training on {self.episodes} episodes of {scenario.name}, whose seeds no run uses."
        warnings.warn(text, Notice, stacklevel=1)
        jobs, cluster = workers.jobs, workers.cluster
        table = generate(scenario, self.episodes, jobs=jobs, cluster=cluster, progress=progress)
        if table.empty:
            raise InputError(
                f"{scenario.name}: its episodes raised no alarm, so there is nothing to learn "
                "from. Give it more load or other faults.causes, or pass --model."
            )
        return replace(self, table=table)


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
    if isinstance(source, Training):
        from qosdx.diagnosis import train  # scikit-learn takes over a second to import
        from qosdx.diagnosis.methods import named_methods

        named_methods([source.method])  # refuses a wrong one before the long work
        source = train(source.with_table(scenario, workers, progress).table, source.method)
    check_features(source.features)
    return source
