"""The function `run`, which simulates one whole run.

It is among the experiments because it may first train a model, which takes many episodes.
"""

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

    The same scenario, seed and manager always give the same result. To step through a run, or to
    trace single jobs, use `Simulation`.

    Args:
        scenario: The system to simulate, from `load_scenario`.
        seed: The seed of all that is random: task sets, inputs, job costs, noise and faults.
        manager: A name such as "none" or "blind", or your own `qosdx.rms.Manager` as a class or an
            instance. An instance is not copied. By default it is the scenario's `manager.policy`.
        model: A trained `Model` or a `Locator`, which diagnoses for `diagnosed` or for your own
            manager. Without one, `diagnosed` trains a model on 200 episodes, and warns of it. The
            other bundled managers ignore it.
        detector: A class or function that makes your own `qosdx.rms.Detector`, in place of the
            scenario's.
        scheduler: Your own `qosdx.sim.Scheduler` for every node, or a mapping from the names of
            some nodes to their schedulers.
        faults: Your own `qosdx.sim.Fault` objects, which join the scenario's `faults.causes`. They
            strike only if `faults.every` is set. A mapping also gives their names.
        readings: Whether to keep all that the monitors report, as `Result.readings`.

    Returns:
        The run's `totals`, such as `utility_lost_pct`, and its tables, such as `alarms`.

    Raises:
        InputError: If the manager or a node is unknown; if a part of yours is malformed, or orders
            an impossible action; if the model reads features that the scenario's snapshots lack; or
            if the run exceeds the scenario's `[limits]`.

    Examples:
        In `first-look`, the input of the task `video` triples, and the manager lowers its level:

        >>> import qosdx
        >>> scenario = qosdx.load_scenario("first-look", {"duration": "20s"})
        >>> result = qosdx.run(scenario, manager="blind")
        >>> round(result.totals["utility_lost_pct"])
        8
        >>> result.incidents[["cause", "target", "start_s", "time_to_detect_s"]]
           cause target  start_s  time_to_detect_s
        0  surge  video     15.0               1.0
        >>> result.actions[["action", "task"]].head(1)
              action   task
        0  lower_qos  video
    """
    scenario = with_parts(scenario, detector, scheduler, faults)
    manager = manager or scenario.file.manager.policy
    if needs_a_model(manager):
        [entrant] = trained(line_up(scenario, [manager], model), scenario, Workers(), None)
        model = entrant.model
    return Simulation(scenario, seed=seed, manager=manager, model=model, readings=readings).finish()
