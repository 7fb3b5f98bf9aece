"""One whole run, and the model that a diagnosed one needs."""

from typing import Any

from qosdx.diagnosis import Model, train
from qosdx.formats.errors import InputError
from qosdx.scenarios.episodes import generate
from qosdx.scenarios.result import Result
from qosdx.scenarios.scenario import Scenario
from qosdx.scenarios.simulation import Simulation
from qosdx.scenarios.workers import Progress

TRAINING_EPISODES = 200


def train_for(
    scenario: Scenario,
    method: Any = "auto",
    *,
    episodes: int = TRAINING_EPISODES,
    jobs: int = 1,
    cluster: str | None = None,
    progress: Progress | None = None,
) -> Model:
    """A model trained on episodes of the scenario. No run shares a seed with an episode."""
    snapshots = generate(scenario, episodes, jobs=jobs, cluster=cluster, progress=progress)
    if snapshots.empty:
        raise InputError(
            f"{scenario.name}: {episodes} episodes raised no alarm, so there is nothing to learn "
            "from. Give the scenario more load or other faults.causes, or pass --model."
        )
    return train(snapshots, method)


def run(
    scenario: Scenario, *, seed: int = 0, manager: str | None = None, model: Model | None = None
) -> Result:
    """Run a scenario to its end. `Simulation` can do more."""
    return Simulation(scenario, seed=seed, manager=manager, model=model).finish()
