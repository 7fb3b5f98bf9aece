"""Who takes part in an experiment: each manager, once for each model that it is given."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from qosdx.core.errors import InputError
from qosdx.core.progress import Progress
from qosdx.scenarios.experiments.training import Trainer, Training
from qosdx.scenarios.experiments.workers import Workers
from qosdx.scenarios.files.limits import check_limit
from qosdx.scenarios.files.scenario import Scenario
from qosdx.scenarios.simulation import Simulation, check_manager
from qosdx.scenarios.wiring.diagnosers import check_features

if TYPE_CHECKING:
    from qosdx.diagnosis import Model

FIRST_SEED = 1000  # lower ones are for tuning

Models: TypeAlias = "Model | Training | Mapping[str, Model | Training] | None"


class Entrant(NamedTuple):
    """A manager with its model, and what the results call the two."""

    label: str
    manager: str
    model: Any  # a Model, a Training that is yet to be done, or None


def line_up(managers: Iterable[str], model: Models) -> list[Entrant]:
    """The entrants. Given several models by name, `diagnosed` enters as "diagnosed (NAME)"."""
    names = [managers] if isinstance(managers, str) else dict.fromkeys(managers)
    entrants = []
    for name in map(check_manager, names):
        if name != "diagnosed":
            entrants.append(Entrant(name, name, None))
        elif isinstance(model, Mapping):
            entrants += [Entrant(f"{name} ({key})", name, each) for key, each in model.items()]
        else:
            entrants.append(Entrant(name, name, model or Training()))
    return entrants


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

        named_methods([each.method for each in trainings])  # refuses a wrong one before the work
    trainer = Trainer(scenario, workers, progress)
    models = {training: trainer.train(training) for training in trainings}
    ready = [each._replace(model=models.get(each.model, each.model)) for each in entrants]
    for entrant in ready:
        if entrant.model is not None:
            check_features(entrant.model.features)
    return ready


def totals_of(scenario: Scenario, entrant: Entrant, seed: int) -> dict[str, Any]:
    """One run's row in the results. This is the work that is sent to other processes."""
    simulation = Simulation(scenario, seed=seed, manager=entrant.manager, model=entrant.model)
    return {"manager": entrant.label, "seed": seed, **simulation.finish().totals}
