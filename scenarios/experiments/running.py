"""One whole run."""

from __future__ import annotations

from typing import TYPE_CHECKING

from qosdx.scenarios.experiments.entrants import line_up, trained
from qosdx.scenarios.experiments.workers import Workers
from qosdx.scenarios.files.scenario import Scenario
from qosdx.scenarios.results.result import Result
from qosdx.scenarios.simulation import Simulation

if TYPE_CHECKING:
    from qosdx.diagnosis import Model


def run(
    scenario: Scenario, *, seed: int = 0, manager: str | None = None, model: Model | None = None
) -> Result:
    """Run a scenario to its end. `diagnosed` without a model trains one, and warns of it."""
    manager = manager or scenario.file.manager.policy
    if manager == "diagnosed":
        [entrant] = trained(line_up([manager], model), scenario, Workers(), None)
        model = entrant.model
    return Simulation(scenario, seed=seed, manager=manager, model=model).finish()
