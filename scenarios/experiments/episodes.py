"""Snapshots or incidents from many short, independent runs, each around one injected fault."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from qosdx.core.errors import InputError
from qosdx.core.progress import Progress
from qosdx.core.streams import derive_seed
from qosdx.core.units import SECOND
from qosdx.rms.observe.detectors import Detector
from qosdx.rms.observe.history import LONGEST
from qosdx.rms.observe.series import Period, SeriesMaker
from qosdx.scenarios.experiments.grid import grid
from qosdx.scenarios.experiments.workers import Workers
from qosdx.scenarios.files.limits import check_limit
from qosdx.scenarios.files.scenario import Scenario, Schedulers, with_parts
from qosdx.scenarios.results.learning_data import snapshot_table
from qosdx.scenarios.wiring.diagnosers import features_of, untrained_model
from qosdx.scenarios.wiring.labels import target_of
from qosdx.scenarios.wiring.run import Options, Run
from qosdx.scenarios.wiring.starts import (
    AFTER_INCIDENT,
    BEFORE_INCIDENT,
    EPISODE_LENGTH,
    LEAD_IN,
    Start,
    episode_start,
    incident_start,
)
from qosdx.sim.faults.fault import Fault

if TYPE_CHECKING:
    from qosdx.diagnosis import Incident

# A manager that must be this sure probes for long, and so meets all that a bolder one can meet.
_HESITANT = 0.999


def run_episode(scenario: Scenario, seed: int, number: int, history: int) -> pd.DataFrame:
    """Return the snapshots of one episode. The alarms of its lead-in give none."""
    period_ns = scenario.file.monitors.period_ns
    run = _episode(scenario, derive_seed(seed, "episode", number), number, episode_start, history)
    run.advance((LEAD_IN + EPISODE_LENGTH) * period_ns)
    snapshots = snapshot_table(run, f"{seed}-{number}", after_ns=LEAD_IN * period_ns)
    return snapshots.assign(meta_injected=_cause(scenario, number))


def run_incident(scenario: Scenario, seed: int, number: int) -> Incident:
    """Return the series of one episode in which only one fault begins."""
    from qosdx.diagnosis import Incident  # scikit-learn takes over a second to import.

    monitors = scenario.file.monitors
    run = _episode(scenario, derive_seed(seed, "incident", number), number, incident_start)
    maker, periods = SeriesMaker(run.service.repository), list[Period]()
    run.observers.append(lambda readings: periods.append(maker.take(readings)))
    run.advance((BEFORE_INCIDENT + AFTER_INCIDENT) * monitors.period_ns + monitors.delay_ns + 1)
    injection, name = run.injector.injections[-1], f"{seed}-{number}"  # The others are older.
    return Incident(
        series=maker.table(periods),
        start=injection.start_ns / SECOND,
        target=maker.names.get(target_of(injection, run.cluster), injection.target),
        cause=injection.fault.cause,
        group=name,  # Episodes are independent of each other.
        id=name,
    )


def _episode(
    scenario: Scenario, seed: int, number: int, start: Callable[..., Start], history: int = 0
) -> Run:
    """Return the run of an episode. Its derived seed has 128 bits, so no user's run shares it.

    The manager diagnoses by the untrained rules, so that it waits and probes as for a model.
    """
    hesitant = scenario.file.manager.model_copy(update={"sure": _HESITANT})
    scenario = replace(scenario, file=scenario.file.model_copy(update={"manager": hesitant}))
    model = untrained_model(scenario.file)
    options = Options(seed, "diagnosed", model, history=history, explains=False)
    return Run(scenario, options, partial(start, _cause(scenario, number)))


def _cause(scenario: Scenario, number: int) -> str:
    """Return the cause that an episode injects. The episodes take the causes in turn."""
    causes = scenario.file.faults.causes
    return causes[number % len(causes)]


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
    if not 0 <= history <= LONGEST:
        raise InputError(
            f"--history is {history}. Give 0 to {LONGEST} readings: an episode's length."
        )
    settings = _scenario_of_each(scenario, episodes, vary, history)
    calls = [(each, seed, number, history) for number, each in enumerate(settings)]
    return pd.concat(Workers(jobs, cluster).map(run_episode, calls, progress), ignore_index=True)


def generate_incidents(
    scenario: Scenario,
    episodes: int,
    *,
    seed: int = 0,
    vary: Mapping[str, Sequence[Any]] | None = None,
    jobs: int = 1,
    cluster: str | None = None,
    progress: Progress | None = None,
) -> list[Incident]:
    """Return an `Incident` for each episode: the raw series of all targets around its fault.

    The keywords are those of `generate`. Raises InputError for too few or too many episodes.
    """
    settings = _scenario_of_each(scenario, episodes, vary, history=None)
    calls = [(each, seed, number) for number, each in enumerate(settings)]
    return Workers(jobs, cluster).map(run_incident, calls, progress)


def _scenario_of_each(
    scenario: Scenario, episodes: int, vary: Mapping[str, Sequence[Any]] | None, history: int | None
) -> list[Scenario]:
    """Return each episode's scenario. Snapshots, which have a `history`, must share features."""
    if episodes < 1:
        raise InputError(f"The number of episodes is {episodes}. Ask for at least one.")
    check_limit(scenario.file, f"--episodes {episodes}", "runs", episodes)
    cells = [cell.scenario for cell in grid(scenario, vary)] if vary else [scenario]
    if history is not None and len({features_of(cell.file, history) for cell in cells}) > 1:
        raise InputError(
            "These values of --vary give different features. Generate a table for each."
        )
    causes = max(len(cell.file.faults.causes) for cell in cells)  # One round has so many episodes.
    return [cells[number // causes % len(cells)] for number in range(episodes)]
