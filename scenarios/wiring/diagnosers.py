"""The sources of a manager's findings: a learned model or, for the controls, the truth."""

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
    """Return the names of what a diagnoser sees in this scenario, with `history` raw readings."""
    return feature_names(file.manager, file.monitors.detail, history, bool(file.chains))


def columns_for(features: Sequence[str], file: ScenarioFile) -> list[int]:
    """Return where a model's features stand in a snapshot. Raises InputError if any is missing."""
    offered = {name: at for at, name in enumerate(features_of(file, length_needed(features)))}
    if foreign := [name for name in features if name not in offered]:
        raise InputError(
            f"The model reads {len(foreign)} features that the simulator's snapshots lack, such "
            f"as {foreign[0]!r}. Train it on a table from `qosdx generate`, with "
            f"monitors.detail={file.monitors.detail} and manager.diagnose={file.manager.diagnose}."
        )
    return [offered[name] for name in features]


def as_model(given: Any) -> Any:
    """Return a `Model` as it is, and a user's locator as a `SeriesModel`."""
    if not hasattr(given, "rank"):
        return given
    from qosdx.diagnosis.locating.locator import SeriesModel  # This imports scikit-learn.

    if isinstance(given, type):
        raise InputError(f"{given.__name__} is a class. Pass {given.__name__}().")
    return given if isinstance(given, SeriesModel) else SeriesModel(given)


def untrained_model(file: ScenarioFile) -> Model:
    """Return `heuristic` for a scenario. It needs the names of features and causes, and no more."""
    causes = (HEALTHY, *file.faults.causes, *(each.cause for each in file.faults.script))
    return _heuristic(features_of(file), causes)


@cache
def _heuristic(features: tuple[str, ...], causes: tuple[str, ...]) -> Model:
    from qosdx.diagnosis import train  # scikit-learn takes over a second to import.

    names_only = pd.DataFrame(0.0, index=range(len(causes)), columns=features)
    with warnings.catch_warnings(action="ignore"):  # Its caveats are about learning from few rows.
        return train(names_only.assign(cause=causes), "heuristic")


def learned(model: Model, file: ScenarioFile, explain: bool) -> Diagnose:
    """Return a source that shows the model each snapshot's features, and nothing else.

    Suspects are many, so their reasons are put into words only with `explain`.
    """
    # A run without a model is spared this slow import.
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
    """Return a source that names the true cause with the chance `accuracy`, as if it were certain.

    Otherwise it names another of `causes`, or "healthy".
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
