"""Builds the function that diagnoses for a manager, from a learned model or from the truth.

A *snapshot* is one row of features, about an alarm or about one suspect. A *finding* is the answer
to a snapshot: the likeliest cause, and the probability of each cause. The manager is given a
function from snapshots to findings, and cannot tell what is behind it. For `diagnosed` that is a
model, and for the control managers `oracle` and `wrong` it is the true cause.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import pandas as pd

from qosdx.core.errors import InputError
from qosdx.core.streams import stream
from qosdx.rms.diagnose.cases import Diagnose, Finding, Snapshot
from qosdx.rms.diagnose.opener import feature_names
from qosdx.rms.observe.alarms import Alarm
from qosdx.rms.observe.history import length_needed
from qosdx.scenarios.files.schema import ScenarioFile
from qosdx.system.causes import HEALTHY

if TYPE_CHECKING:
    from qosdx.diagnosis import Model


def features_of(file: ScenarioFile, history: int = 0) -> tuple[str, ...]:
    """Return the names of a snapshot's features in this scenario, with `history` raw readings."""
    return feature_names(file.manager, file.monitors.detail, history, bool(file.chains))


def columns_for(features: Sequence[str], file: ScenarioFile) -> list[int]:
    """Return the index of each of a model's features in this scenario's snapshots.

    Raises:
        InputError: If the snapshots lack one of the features.
    """
    in_snapshot = features_of(file, length_needed(features))
    offered = {name: at for at, name in enumerate(in_snapshot)}
    foreign = [name for name in features if name not in offered]
    if foreign:
        raise InputError(
            f"The model reads {len(foreign)} features that the simulator's snapshots lack, such "
            f"as {foreign[0]!r}. Train it on a table from `qosdx generate`, with "
            f"monitors.detail={file.monitors.detail} and manager.diagnose={file.manager.diagnose}."
        )
    return [offered[name] for name in features]


def as_model(given: Any) -> Any:
    """Return a user's locator wrapped in a `SeriesModel`, and anything else as it is.

    A locator is an object whose method `rank` finds the faulty target from raw series.

    Raises:
        InputError: If a locator's class is given in place of an instance.
    """
    if not hasattr(given, "rank"):
        return given
    from qosdx.diagnosis.locating.locator import SeriesModel  # This imports scikit-learn.

    if isinstance(given, type):
        raise InputError(f"{given.__name__} is a class. Pass {given.__name__}().")
    return given if isinstance(given, SeriesModel) else SeriesModel(given)


def untrained_model(file: ScenarioFile) -> Model:
    """Return the `heuristic` model for a scenario, whose rules need no training data."""
    causes = (HEALTHY, *file.faults.causes, *(each.cause for each in file.faults.script))
    return _heuristic(features_of(file), causes)


@cache
def _heuristic(features: tuple[str, ...], causes: tuple[str, ...]) -> Model:
    """Return `heuristic`, fitted to a table of zeros that only names the features and causes."""
    from qosdx.diagnosis import train  # scikit-learn takes over a second to import.

    names_only = pd.DataFrame(0.0, index=range(len(causes)), columns=features)
    # Training would warn that the table has too few rows.
    with warnings.catch_warnings(action="ignore"):
        return train(names_only.assign(cause=causes), "heuristic")


def learned(model: Model, file: ScenarioFile, explain: bool) -> Diagnose:
    """Return a function that diagnoses each snapshot with a trained model.

    Args:
        model: The model. The run gets a copy, which sees each snapshot's features and nothing else.
        file: The scenario, which decides which features a snapshot has.
        explain: Whether a suspect's finding gets its reason in words. That takes time, because
            suspects are many. The finding for a whole alarm always has a reason.

    Raises:
        InputError: If the model reads a feature that the snapshots lack.
    """
    # This import is slow, so a run without a model skips it.
    from qosdx.diagnosis.model import diagnosis_with_probabilities, fresh_copy

    columns, model = columns_for(model.features, file), fresh_copy(model)

    def diagnose(_: Alarm | None, snapshot: Snapshot) -> Finding:
        row = [snapshot.values[column] for column in columns]
        if snapshot.is_of_whole_alarm:
            diagnosis, probabilities = diagnosis_with_probabilities(model, row)
            return Finding(*diagnosis, probabilities)
        probabilities = model.probabilities_one(row)
        cause = max(probabilities, key=probabilities.__getitem__)
        reason = model.diagnose_one(row).reason if explain else ""
        return Finding(cause, probabilities[cause], reason, probabilities)

    return diagnose


def informed(
    true_cause: Callable[[Alarm | None, Snapshot], str],
    causes: Sequence[str],
    accuracy: float,
    seed: int,
) -> Diagnose:
    """Return a function that names the true cause or a false one, always with full confidence.

    Args:
        true_cause: Gives the right answer to a snapshot.
        causes: The causes from which, together with "healthy", a false answer is drawn.
        accuracy: The probability that an answer is the true cause.
        seed: The run's seed.
    """
    rng = stream(seed, "false causes")
    known = list(dict.fromkeys([*causes, HEALTHY]))

    def diagnose(alarm: Alarm | None, snapshot: Snapshot) -> Finding:
        cause, reason = true_cause(alarm, snapshot), "told the true cause"
        if rng.random() >= accuracy:
            false = [other for other in known if other != cause]
            cause, reason = false[rng.integers(len(false))], "told a false cause"
        return Finding(cause, 1.0, reason, {cause: 1.0})

    return diagnose
