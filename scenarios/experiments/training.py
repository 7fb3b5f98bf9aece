"""How to make the model for a manager that needs one and was given none."""

import warnings
from dataclasses import dataclass
from typing import Any

import pandas as pd

from qosdx.core.errors import InputError, Notice
from qosdx.core.progress import Progress
from qosdx.scenarios.experiments.episodes import generate
from qosdx.scenarios.experiments.workers import Workers
from qosdx.scenarios.files.limits import check_limit
from qosdx.scenarios.files.scenario import Scenario
from qosdx.scenarios.wiring.diagnosers import untrained_model


@dataclass(frozen=True, eq=False)
class Training:
    """A method, and what it learns from: `table`, or else episodes of the scenario."""

    method: Any = "auto"
    table: pd.DataFrame | None = None
    episodes: int = 200


class Trainer:
    """Trains models for one scenario. Methods that ask for the same episodes share them."""

    def __init__(self, scenario: Scenario, workers: Workers, progress: Progress | None) -> None:
        self._scenario = scenario
        self._workers = workers
        self._progress = progress
        self._tables: dict[int, pd.DataFrame] = {}  # by number of episodes

    def train(self, training: Training) -> Any:
        """The trained `Model`."""
        from qosdx.diagnosis import train  # scikit-learn takes over a second to import

        if training.table is not None:
            return train(training.table, training.method)
        if training.method == "heuristic":
            return untrained_model(self._scenario.file)
        if training.episodes not in self._tables:
            self._tables[training.episodes] = self._generate(training.episodes)
        return train(self._tables[training.episodes], training.method)

    def _generate(self, episodes: int) -> pd.DataFrame:
        name = self._scenario.name
        check_limit(self._scenario.file, f"--episodes {episodes}", "runs", episodes)
        text = f"Training on {episodes:,} episodes of {name}, whose seeds no run uses."
        warnings.warn(text, Notice, stacklevel=1)
        jobs, cluster = self._workers.jobs, self._workers.cluster
        table = generate(
            self._scenario, episodes, jobs=jobs, cluster=cluster, progress=self._progress
        )
        return require_alarms(table, self._scenario, ", or pass --model")


def require_alarms(snapshots: pd.DataFrame, scenario: Scenario, or_else: str = "") -> pd.DataFrame:
    """The snapshots of a scenario's episodes. Raises InputError if there are none."""
    if snapshots.empty:
        raise InputError(
            f"{scenario.name}: its episodes raised no alarm, so there is nothing to learn "
            f"from. Give it more load or other faults.causes{or_else}."
        )
    return snapshots
