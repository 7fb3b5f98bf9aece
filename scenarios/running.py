"""One whole run."""

from __future__ import annotations

from typing import TYPE_CHECKING

from qosdx.scenarios.result import Result
from qosdx.scenarios.scenario import Scenario
from qosdx.scenarios.simulation import Simulation
from qosdx.scenarios.training import Training, model_for
from qosdx.scenarios.workers import Workers

if TYPE_CHECKING:
    from qosdx.diagnosis import Model


def run(
    scenario: Scenario, *, seed: int = 0, manager: str | None = None, model: Model | None = None
) -> Result:
    """Run a scenario to its end. `diagnosed` without a model trains one, and warns of it."""
    manager = manager or scenario.file.manager.policy
    model = model_for([manager], model or Training(), scenario, Workers())
    return Simulation(scenario, seed=seed, manager=manager, model=model).finish()
