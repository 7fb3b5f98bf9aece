"""Trains the model for a manager that needs one and was given none.

Unless the user supplies data, the model learns from *episodes* of the scenario, which are short
simulated runs around one injected fault.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from qosdx.core.errors import InputError, Notice
from qosdx.core.progress import Progress
from qosdx.scenarios.experiments.episodes import generate, generate_incidents
from qosdx.scenarios.experiments.workers import Workers
from qosdx.scenarios.files.limits import check_limit
from qosdx.scenarios.files.scenario import Scenario
from qosdx.scenarios.wiring.diagnosers import untrained_model

if TYPE_CHECKING:
    from qosdx.diagnosis import Incident


@dataclass(frozen=True, eq=False)
class Training:
    """An order for a model that is yet to be trained.

    Attributes:
        method: The method, as `qosdx.diagnosis.train` takes it, or a method on series.
        table: Labelled snapshots to learn from.
        episodes: The number of episodes to simulate, if neither `table` nor `incidents` is given.
        incidents: Incidents from which a method on series learns.
    """

    method: Any = "auto"
    table: pd.DataFrame | None = None
    episodes: int = 200
    incidents: list[Incident] | None = None


class Trainer:
    """Trains models for one scenario. Methods that ask for the same episodes share them."""

    def __init__(self, scenario: Scenario, workers: Workers, progress: Progress | None) -> None:
        self._scenario = scenario
        self._workers = workers
        self._progress = progress
        self._generated: dict[tuple[Callable[..., Any], int], Any] = {}

    def train(self, training: Training) -> Any:
        """Return the trained `Model`, or the `SeriesModel` of a method that reads series.

        Raises:
            InputError: If the method or its data are not valid, the episodes exceed the scenario's
                `[limits]`, or they raise no alarm.
        """
        # scikit-learn takes over a second to import.
        from qosdx.diagnosis import train
        from qosdx.diagnosis.locating.locator import needs_incidents, train_locator
        from qosdx.diagnosis.methods import reads_series

        method = training.method
        if training.table is not None:
            return train(training.table, method)
        if training.incidents is not None:
            return train_locator(method, training.incidents)
        if reads_series(method):
            if not needs_incidents(method):
                return train_locator(method, [])
            return train_locator(method, self._generate(generate_incidents, training.episodes))
        if method == "heuristic":
            return untrained_model(self._scenario.file)
        table = self._generate(generate, training.episodes)
        return train(require_alarms(table, self._scenario, ", or pass --model"), method)

    def _generate(self, make: Callable[..., Any], episodes: int) -> Any:
        """Return the episodes of `generate` or `generate_incidents`, simulated only once."""
        if (make, episodes) not in self._generated:
            name, workers = self._scenario.name, self._workers
            check_limit(self._scenario.file, f"--episodes {episodes}", "runs", episodes)
            text = f"Training on {episodes:,} episodes of {name}, whose seeds no run uses."
            warnings.warn(text, Notice, stacklevel=1)
            self._generated[make, episodes] = make(
                self._scenario,
                episodes,
                jobs=workers.jobs,
                cluster=workers.cluster,
                progress=self._progress,
            )
        return self._generated[make, episodes]


def require_alarms(snapshots: pd.DataFrame, scenario: Scenario, or_else: str = "") -> pd.DataFrame:
    """Return the snapshots unchanged, if there are any.

    Args:
        snapshots: The table that the scenario's episodes gave.
        scenario: That scenario, which the error names.
        or_else: A further remedy for the end of the error, such as ", or pass --model".

    Raises:
        InputError: If the table is empty, because the episodes raised no alarm.
    """
    if snapshots.empty:
        raise InputError(
            f"{scenario.name}: its episodes raised no alarm, so there is nothing to learn "
            f"from. Give it more load or other faults.causes{or_else}."
        )
    return snapshots
