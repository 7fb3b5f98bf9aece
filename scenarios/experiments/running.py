"""One whole run."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from qosdx.rms.observe.detectors import Detector
from qosdx.rms.plan.managers import Manager, needs_a_model
from qosdx.scenarios.experiments.entrants import line_up, trained
from qosdx.scenarios.experiments.workers import Workers
from qosdx.scenarios.files.scenario import Scenario, Schedulers, with_parts
from qosdx.scenarios.results.result import Result
from qosdx.scenarios.simulation import Simulation
from qosdx.sim.faults.fault import Fault

if TYPE_CHECKING:
    from qosdx.diagnosis import Locator, Model


def run(
    scenario: Scenario,
    *,
    seed: int = 0,
    manager: str | Manager | Callable[[], Manager] | None = None,
    model: Model | Locator | None = None,
    detector: Callable[[], Detector] | None = None,
    scheduler: Schedulers | None = None,
    faults: Iterable[Fault] = (),
    readings: bool = False,
) -> Result:
    """Run a scenario to its end, and return its totals and tables.

    `manager` is a name, or your own class or instance; by default the scenario's. `diagnosed`
    without a `model` trains one, and warns of it. `readings` keeps all that the monitors report.
    The other keywords are those of `compare`.
    """
    scenario = with_parts(scenario, detector, scheduler, faults)
    manager = manager or scenario.file.manager.policy
    if needs_a_model(manager):
        [entrant] = trained(line_up(scenario, [manager], model), scenario, Workers(), None)
        model = entrant.model
    return Simulation(scenario, seed=seed, manager=manager, model=model, readings=readings).finish()
