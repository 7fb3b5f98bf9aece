"""Generates training data from many short, independent runs, each around one injected fault.

Such a run is an *episode*. It begins with a *lead-in*, in which the manager settles, and then the
fault strikes. `generate` returns the episodes' *snapshots*: rows of features, each labelled with
its true cause. `generate_incidents` returns the raw series around each fault.
"""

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

# In an episode, the manager probes a suspect until it is this sure of the cause. It therefore
# probes for long, and its snapshots cover all that a bolder manager can meet.
_HESITANT = 0.999


def run_episode(scenario: Scenario, seed: int, number: int, history: int) -> pd.DataFrame:
    """Return the labelled snapshots of one episode. The alarms of its lead-in give none.

    Args:
        scenario: The system to simulate.
        seed: The seed of the whole set of episodes.
        number: The episode's number in that set, which selects its fault and its own seed.
        history: The raw readings to add to each snapshot.
    """
    period_ns = scenario.file.monitors.period_ns
    run = _episode(scenario, derive_seed(seed, "episode", number), number, episode_start, history)
    run.advance((LEAD_IN + EPISODE_LENGTH) * period_ns)
    snapshots = snapshot_table(run, f"{seed}-{number}", after_ns=LEAD_IN * period_ns)
    return snapshots.assign(meta_injected=_cause(scenario, number))


def run_incident(scenario: Scenario, seed: int, number: int) -> Incident:
    """Return the raw series of one episode in which only one fault begins.

    Args:
        scenario: The system to simulate.
        seed: The seed of the whole set of episodes.
        number: The episode's number in that set, which selects its fault and its own seed.
    """
    from qosdx.diagnosis import Incident  # scikit-learn takes over a second to import.

    monitors = scenario.file.monitors
    run = _episode(scenario, derive_seed(seed, "incident", number), number, incident_start)
    maker = SeriesMaker(run.service.repository)
    periods: list[Period] = []
    run.observers.append(lambda readings: periods.append(maker.take(readings)))
    run.advance((BEFORE_INCIDENT + AFTER_INCIDENT) * monitors.period_ns + monitors.delay_ns + 1)
    injection = run.injector.injections[-1]  # All other faults began before the run.
    name = f"{seed}-{number}"
    return Incident(
        series=maker.table(periods),
        start=injection.start_ns / SECOND,
        target=maker.names.get(target_of(injection, run.cluster), injection.target),
        cause=injection.fault.cause,
        group=name,  # Episodes are independent, so each is a group of its own.
        id=name,
    )


def _episode(
    scenario: Scenario, seed: int, number: int, start: Callable[..., Start], history: int = 0
) -> Run:
    """Return the run of an episode, at time 0.

    Its `seed` is a derived one of 128 bits, so no run of a user's shares it. The manager diagnoses
    by the untrained rules, so that it waits and probes as it would with a model.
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
    """Simulate training episodes, and return their snapshots, each labelled with its true cause.

    An episode is an independent run of 75 monitor periods, in which one fault is injected after 15.
    Successive episodes take the causes of `faults.causes` in turn. A snapshot is the row of
    features that a diagnoser sees at an alarm. If the scenario diagnoses by suspects, each suspect
    of an alarm gives a row, and so do some of the follow-ups between alarms.

    Args:
        scenario: The system to simulate. Its scripted faults and interventions play no part.
        episodes: The number of episodes.
        seed: The seed from which each episode's own is derived. Use another for a test set.
        history: The number of raw readings, from 0 to 60, to add to each row as features.
        vary: Values for keys of the scenario, such as `{"monitors.noise": [0.05, 0.2]}`. Each round
            of the causes takes the next combination of them.
        detector: A class or function that makes your own `qosdx.rms.Detector`, in place of the
            scenario's.
        scheduler: Your own `qosdx.sim.Scheduler` for every node, or a mapping from the names of
            some nodes to their schedulers.
        faults: Your own `qosdx.sim.Fault` objects, which join the scenario's `faults.causes`. A
            mapping also gives their names.
        jobs: The number of processes to use, or -1 for all cores.
        cluster: The address of a Dask scheduler, whose workers then replace those processes.
        progress: A function that is called with the episodes done, and their total.

    Returns:
        A table for `qosdx.diagnosis.train`, with a row for each snapshot. It has the features, the
        label `cause`, the `episode`, and `meta_*` columns that no learner takes as features.

    Raises:
        InputError: If `episodes`, `history` or `jobs` is out of range, or the work exceeds the
            scenario's `[limits]`; if `vary` is not valid, or its values give different features; if
            a part of yours is malformed; or if the Dask cluster cannot do the work.
        OSError: If a worker process is killed, or the Dask cluster breaks down.

    Examples:
        A short monitor period makes this episode quick. To train a model, use 200 or so:

        >>> import qosdx
        >>> settings = {"monitors.period": "50ms", "faults.causes": ["crash"]}
        >>> snapshots = qosdx.generate(qosdx.load_scenario("first-look", settings), episodes=1)
        >>> crash = snapshots[snapshots["meta_alarm"] == "heartbeat"].iloc[0]
        >>> print(crash["node_silent"], crash["cause"])
        1.0 crash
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
    """Simulate incidents, and return the raw series of all targets around each one's fault.

    Each incident is an independent run with 30 readings before its fault and 20 after it. No other
    fault begins in that time, but older ones go on. Successive incidents take the causes of
    `faults.causes` in turn.

    Args:
        scenario: The system to simulate. Its scripted faults and interventions play no part.
        episodes: The number of incidents.
        seed: The seed from which each incident's own is derived. Use another for a test set.
        vary: Values for keys of the scenario, such as `{"monitors.noise": [0.05, 0.2]}`. Each round
            of the causes takes the next combination of them.
        jobs: The number of processes to use, or -1 for all cores.
        cluster: The address of a Dask scheduler, whose workers then replace those processes.
        progress: A function that is called with the incidents done, and their total.

    Returns:
        A `qosdx.diagnosis.Incident` for each run, with its `series`, and its fault's `start`,
        `target` and `cause`.

    Raises:
        InputError: If `episodes` or `jobs` is out of range, or the work exceeds the scenario's
            `[limits]`; if `vary` is not valid; or if the Dask cluster cannot do the work.
        OSError: If a worker process is killed, or the Dask cluster breaks down.

    Examples:
        >>> import qosdx
        >>> settings = {"monitors.period": "100ms", "faults.causes": ["surge"]}
        >>> [incident] = qosdx.generate_incidents(qosdx.load_scenario("first-look", settings), 1)
        >>> incident.cause, len(incident.series), "video:cpu_pct" in incident.series
        ('surge', 50, True)
    """
    settings = _scenario_of_each(scenario, episodes, vary, history=None)
    calls = [(each, seed, number) for number, each in enumerate(settings)]
    return Workers(jobs, cluster).map(run_incident, calls, progress)


def _scenario_of_each(
    scenario: Scenario, episodes: int, vary: Mapping[str, Sequence[Any]] | None, history: int | None
) -> list[Scenario]:
    """Return the scenario of each episode, with its combination of the values in `vary`.

    `history` is None for incidents. Otherwise the episodes give snapshots, which must all have the
    same features to fit in one table.

    Raises:
        InputError: If there are too few or too many episodes, or `vary` is not valid.
    """
    if episodes < 1:
        raise InputError(f"The number of episodes is {episodes}. Ask for at least one.")
    check_limit(scenario.file, f"--episodes {episodes}", "runs", episodes)
    cells = [cell.scenario for cell in grid(scenario, vary)] if vary else [scenario]
    if history is not None and len({features_of(cell.file, history) for cell in cells}) > 1:
        raise InputError(
            "These values of --vary give different features. Generate a table for each."
        )
    # A round has one episode for each cause, and all of its episodes get the same combination.
    causes = max(len(cell.file.faults.causes) for cell in cells)
    return [cells[number // causes % len(cells)] for number in range(episodes)]
