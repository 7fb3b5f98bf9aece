"""What tells each manager the cause: a learned model, or for the controls the truth."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from qosdx.core.errors import InputError
from qosdx.core.streams import stream
from qosdx.rms.observe.alarms import Alarm
from qosdx.rms.observe.cases import HEALTHY, Diagnose, Finding, Snapshot, feature_names
from qosdx.rms.observe.history import length_needed
from qosdx.scenarios.files.schema import ScenarioFile

if TYPE_CHECKING:
    from qosdx.diagnosis import Model


def features_of(file: ScenarioFile, history: int = 0) -> tuple[str, ...]:
    """What a diagnoser sees in this scenario, with `history` raw readings."""
    return feature_names(file.manager, file.monitors.detail, history, bool(file.chains))


def columns_for(features: Sequence[str], file: ScenarioFile) -> list[int]:
    """Where a model's features stand in a row. Raises InputError if the scenario lacks any."""
    offered = {name: at for at, name in enumerate(features_of(file, length_needed(features)))}
    if foreign := [name for name in features if name not in offered]:
        raise InputError(
            f"The model reads {len(foreign)} features that the simulator's snapshots lack, such "
            f"as {foreign[0]!r}. Train it on a table from `qosdx generate`, with "
            f"monitors.detail={file.monitors.detail} and manager.diagnose={file.manager.diagnose}."
        )
    return [offered[name] for name in features]


def learned(model: Model, file: ScenarioFile, explain: bool) -> Diagnose:
    """The model is given one row and nothing else. A suspect's reason is worded only on demand."""
    from qosdx.diagnosis.model import fresh_copy  # A run without a model spares this import.

    columns, model = columns_for(model.features, file), fresh_copy(model)

    def diagnose(_: Alarm, question: Snapshot) -> Finding:
        row = [question.values[column] for column in columns]
        if question.target is None:
            return Finding(*model.diagnose_one(row))
        probabilities = model.probabilities_one(row)
        cause = max(probabilities, key=probabilities.__getitem__)
        reason = model.diagnose_one(row).reason if explain else ""
        if cause not in model.causes:  # "unknown", about which the planner goes by trial and error
            return Finding(cause, probabilities[cause], reason)
        return Finding(cause, probabilities[cause], reason, probabilities)

    return diagnose


def informed(
    true_cause: Callable[[Alarm, Snapshot], str], causes: Sequence[str], accuracy: float, seed: int
) -> Diagnose:
    """Names the true cause with probability `accuracy`, else one of `causes`, as if certain."""
    rng = stream(seed, "false causes")
    known = list(dict.fromkeys([*causes, HEALTHY]))

    def diagnose(alarm: Alarm, question: Snapshot) -> Finding:
        cause, reason = true_cause(alarm, question), "told the true cause"
        if rng.random() >= accuracy:
            false = [other for other in known if other != cause]
            cause, reason = false[rng.integers(len(false))], "told a false cause"
        return Finding(cause, 1.0, reason, {cause: 1.0})

    return diagnose
