"""Decides who takes part in an experiment, trains their models, and runs one of them.

An *entrant* is a manager together with its model, under the label that it has in the results. A
manager that is given several models takes part once for each.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import chain, count
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from qosdx.core.errors import InputError
from qosdx.core.progress import Progress
from qosdx.rms.plan.managers import MANAGERS, needs_a_model, takes_a_model
from qosdx.scenarios.experiments.training import Trainer, Training
from qosdx.scenarios.experiments.workers import Workers
from qosdx.scenarios.files.limits import check_limit
from qosdx.scenarios.files.own import Own, name_of
from qosdx.scenarios.files.scenario import Scenario
from qosdx.scenarios.results.losses import as_columns
from qosdx.scenarios.simulation import Simulation
from qosdx.scenarios.wiring.diagnosers import as_model, columns_for

if TYPE_CHECKING:
    from qosdx.diagnosis import Locator, Model

FIRST_SEED = 1000  # The seeds below this one are kept for tuning.

Models: TypeAlias = "Model | Locator | Training | Mapping[str, Model | Locator | Training] | None"
# Each manager is given as a name, a class or an instance.
Managers: TypeAlias = "Iterable[Any] | Mapping[str, Any] | None"


class Entrant(NamedTuple):
    """A manager with its model.

    Attributes:
        label: The entrant's name in the results.
        manager: The name of a bundled or plug-in manager, or a user's own class or instance.
        model: A trained model or a locator, a `Training` that is yet to be done, or None.
    """

    label: str
    manager: str | Own
    model: Any


def line_up(scenario: Scenario, managers: Managers, model: Models) -> list[Entrant]:
    """Return the entrants of an experiment.

    Args:
        scenario: The scenario, whose plug-ins may add managers.
        managers: Names, classes or instances, or a mapping from labels to those. None means the
            bundled managers and those of the plug-in files.
        model: The model for each manager that takes one. With a mapping of several, such a manager
            enters once for each, as "MANAGER (NAME)". With None, `diagnosed` gets a `Training`, and
            a user's manager goes without.

    Raises:
        InputError: If a manager's name is unknown.
    """
    entrants = []
    for label, manager in _labelled(scenario, managers).items():
        if not takes_a_model(manager):
            entrants.append(Entrant(label, manager, None))
        elif isinstance(model, Mapping):
            for name, each in model.items():
                entrants.append(Entrant(f"{label} ({name})", manager, each))
        elif model is None and needs_a_model(manager):
            entrants.append(Entrant(label, manager, Training()))
        else:
            entrants.append(Entrant(label, manager, model))
    return entrants


def _labelled(scenario: Scenario, managers: Managers) -> dict[str, str | Own]:
    """Return the managers by label. Different managers of one name get numbers from 2.

    Raises:
        InputError: If a manager's name is unknown.
    """
    parts = scenario.parts
    if managers is None:
        # A manager from an installed package takes part only if it is asked for by name.
        added = [name for name in parts.names("manager") if name not in MANAGERS]
        managers = [*MANAGERS, *(n for n in added if not parts.added["manager", n].entry_point)]
    if isinstance(managers, str) or not isinstance(managers, Iterable):
        managers = [managers]
    labelled = dict(managers) if isinstance(managers, Mapping) else {}
    if not isinstance(managers, Mapping):
        for manager in managers:
            label = manager if isinstance(manager, str) else name_of(manager)
            labels = chain([label], (f"{label} {number}" for number in count(2)))
            free = next(each for each in labels if labelled.get(each, manager) == manager)
            labelled[free] = manager
    return {
        label: parts.check_name("manager", manager) if isinstance(manager, str) else Own(manager)
        for label, manager in labelled.items()
    }


def paired_seeds(scenario: Scenario, seeds: int, first_seed: int, runs_a_seed: int) -> range:
    """Return the seeds that every entrant meets.

    Args:
        scenario: The scenario, whose `[limits]` cap the number of runs.
        seeds: How many seeds to return.
        first_seed: The first of them.
        runs_a_seed: How many runs the experiment makes with each seed.

    Raises:
        InputError: If that comes to no run, or to too many.
    """
    if seeds < 1 or not runs_a_seed:
        raise InputError("There is nothing to run. Give at least one seed and one manager.")
    check_limit(scenario.file, f"--seeds {seeds}", "runs", seeds * runs_a_seed)
    return range(first_seed, first_seed + seeds)


def trained(
    entrants: list[Entrant], scenario: Scenario, workers: Workers, progress: Progress | None
) -> list[Entrant]:
    """Return the entrants with each `Training` replaced by the model that it trains.

    Raises:
        InputError: If a method is not valid, there is nothing to learn from, or a model reads
            features that the scenario's snapshots lack.
    """
    trainings = dict.fromkeys(each.model for each in entrants if isinstance(each.model, Training))
    if trainings:
        from qosdx.diagnosis.methods import named_methods

        # This refuses a wrong method before the work begins.
        named_methods([each.method for each in trainings], on_series=True)
    trainer = Trainer(scenario, workers, progress)
    models = {training: trainer.train(training) for training in trainings}
    ready = []
    for entrant in entrants:
        model = models[entrant.model] if isinstance(entrant.model, Training) else entrant.model
        ready.append(entrant._replace(model=as_model(model)))
    for entrant in ready:
        if entrant.model is not None:
            # This refuses a model that does not fit the scenario, before any run begins.
            columns_for(entrant.model.features, scenario.file)
    return ready


def totals_of(scenario: Scenario, entrant: Entrant, seed: int) -> dict[str, Any]:
    """Return one run's row in an experiment's results: its totals, and its losses in parts.

    This function is the unit of work that is sent to other processes.
    """
    manager = entrant.manager if isinstance(entrant.manager, str) else entrant.manager.copy()
    simulation = Simulation(
        scenario, seed=seed, manager=manager, model=entrant.model, reasons=False
    )
    result = simulation.finish()
    return {"manager": entrant.label, "seed": seed, **result.totals, **as_columns(result.losses)}
