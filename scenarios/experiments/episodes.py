"""Labelled snapshots from many short, independent runs, each around one injected fault."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from qosdx.core.errors import InputError
from qosdx.core.progress import Progress
from qosdx.core.streams import derive_seed
from qosdx.rms.observe.detectors import Detector
from qosdx.rms.observe.history import LONGEST
from qosdx.scenarios.experiments.grid import grid
from qosdx.scenarios.experiments.workers import Workers
from qosdx.scenarios.files.limits import check_limit
from qosdx.scenarios.files.scenario import Scenario, Schedulers, with_parts
from qosdx.scenarios.results.learning_data import snapshot_table
from qosdx.scenarios.wiring.diagnosers import features_of, untrained_model
from qosdx.scenarios.wiring.run import Options, Run
from qosdx.scenarios.wiring.starts import EPISODE_LENGTH, LEAD_IN, episode_start
from qosdx.sim.faults.fault import Fault

# A manager that must be this sure probes for long, and so meets all that a bolder one can meet.
_HESITANT = 0.999


def run_episode(scenario: Scenario, seed: int, number: int, history: int) -> pd.DataFrame:
    """Return the snapshots of one episode. The alarms of its lead-in give none.

    The manager diagnoses by the untrained rules, so that it waits and probes as for a model.
    """
    hesitant = scenario.file.manager.model_copy(update={"sure": _HESITANT})
    scenario = replace(scenario, file=scenario.file.model_copy(update={"manager": hesitant}))
    causes, period_ns = scenario.file.faults.causes, scenario.file.monitors.period_ns
    cause = causes[number % len(causes)]
    # A derived seed has 128 bits, so no episode shares one with a run that a user names.
    options = Options(
        derive_seed(seed, "episode", number),
        "diagnosed",
        untrained_model(scenario.file),
        history=history,
        explains=False,
    )
    run = Run(scenario, options, partial(episode_start, cause))
    run.advance((LEAD_IN + EPISODE_LENGTH) * period_ns)
    snapshots = snapshot_table(run, f"{seed}-{number}", after_ns=LEAD_IN * period_ns)
    return snapshots.assign(meta_injected=cause)


def generate(
    scenario: Scenario,
    episodes: int,
    *,
    seed: int = 0,
    history: int = 0,
    vary: Mapping[str, Sequence[Any]] | None = None,
    detector: Callable[[], Detector] | None = None,
    scheduler: Schedulers | None = None,
    faults: Iterable[Fault] = (),
    jobs: int = 1,
    cluster: str | None = None,
    progress: Progress | None = None,
) -> pd.DataFrame:
    """Labelled snapshots: a row for each alarm, with features, `cause`, `episode` and `meta_*`.

    Each episode injects the next of the scenario's `faults.causes`. With `vary`, such as
    {"monitors.noise": [0.05, 0.2]}, each round of the causes takes the next combination of values.
    If the scenario diagnoses by suspects, each of an alarm's suspects is a row, and so are some of
    the follow-ups between alarms. `history` adds that many raw readings as features.
    The other keywords are those of `compare`. Raises InputError for too few or too many episodes.
    """
    scenario = with_parts(scenario, detector, scheduler, faults, for_episodes=True)
    if episodes < 1:
        raise InputError(f"The number of episodes is {episodes}. Ask for at least one.")
    if not 0 <= history <= LONGEST:
        raise InputError(
            f"--history is {history}. Give 0 to {LONGEST} readings: an episode's length."
        )
    check_limit(scenario.file, f"--episodes {episodes}", "runs", episodes)
    cells = [cell.scenario for cell in grid(scenario, vary)] if vary else [scenario]
    if len({features_of(cell.file, history) for cell in cells}) > 1:
        raise InputError(
            "These values of --vary give different features. Generate a table for each."
        )
    causes = max(len(cell.file.faults.causes) for cell in cells)  # the episodes of one round
    calls = [
        (cells[number // causes % len(cells)], seed, number, history) for number in range(episodes)
    ]
    return pd.concat(Workers(jobs, cluster).map(run_episode, calls, progress), ignore_index=True)
