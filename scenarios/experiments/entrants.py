"""Who takes part in an experiment: each manager, once for each model that it is given."""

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

FIRST_SEED = 1000  # lower ones are for tuning

Models: TypeAlias = "Model | Locator | Training | Mapping[str, Model | Locator | Training] | None"
Managers: TypeAlias = "Iterable[Any] | Mapping[str, Any] | None"  # names, classes or instances


class Entrant(NamedTuple):
    """A manager with its model, and what the results call the two."""

    label: str
    manager: str | Own
    model: Any  # a Model, a Training that is yet to be done, or None


def line_up(scenario: Scenario, managers: Managers, model: Models) -> list[Entrant]:
    """The entrants. Given several models by name, one that takes a model enters as "IT (NAME)".

    Without a model, `diagnosed` gets one trained, and a user's manager goes without.
    """
    entrants = []
    for label, manager in _labelled(scenario, managers).items():
        if not takes_a_model(manager):
            entrants.append(Entrant(label, manager, None))
        elif isinstance(model, Mapping):
            entrants += [Entrant(f"{label} ({key})", manager, each) for key, each in model.items()]
        elif model is None and needs_a_model(manager):
            entrants.append(Entrant(label, manager, Training()))
        else:
            entrants.append(Entrant(label, manager, model))
    return entrants


def _labelled(scenario: Scenario, managers: Managers) -> dict[str, str | Own]:
    """Each manager under a label of its own. Raises InputError for an unknown name."""
    parts = scenario.parts
    if managers is None:  # an installed package's manager takes part only if it is named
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
    """The seeds that every entrant meets. Raises InputError if they make no run, or too many."""
    if seeds < 1 or not runs_a_seed:
        raise InputError("There is nothing to run. Give at least one seed and one manager.")
    check_limit(scenario.file, f"--seeds {seeds}", "runs", seeds * runs_a_seed)
    return range(first_seed, first_seed + seeds)


def trained(
    entrants: list[Entrant], scenario: Scenario, workers: Workers, progress: Progress | None
) -> list[Entrant]:
    """The same entrants, with every `Training` replaced by its model."""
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
            columns_for(entrant.model.features, scenario.file)  # refuses one that does not fit
    return ready


def totals_of(scenario: Scenario, entrant: Entrant, seed: int) -> dict[str, Any]:
    """One run's row in the results. This is the work that is sent to other processes."""
    manager = entrant.manager if isinstance(entrant.manager, str) else entrant.manager.copy()
    simulation = Simulation(
        scenario, seed=seed, manager=manager, model=entrant.model, reasons=False
    )
    result = simulation.finish()
    return {"manager": entrant.label, "seed": seed, **result.totals, **as_columns(result.losses)}
