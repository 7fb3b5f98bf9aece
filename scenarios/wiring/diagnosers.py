"""What tells each manager the cause: a learned model, or for the controls the truth."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from qosdx.core.errors import InputError
from qosdx.rms.observe.alarms import Alarm
from qosdx.rms.observe.snapshot import FEATURES, Snapshot
from qosdx.rms.service import Diagnose, Finding
from qosdx.scenarios.files.parts import HEALTHY
from qosdx.sim.streams import stream

if TYPE_CHECKING:
    from qosdx.diagnosis import Model


def check_features(features: Sequence[str]) -> None:
    """Raises InputError if a model reads anything that a snapshot lacks."""
    if foreign := [name for name in features if name not in FEATURES]:
        raise InputError(
            f"The model reads {len(foreign)} features that the simulator's snapshots lack, such "
            f"as {foreign[0]!r}. Train it on a table from `qosdx generate`."
        )


def learned(model: Model) -> Diagnose:
    """The model is given the snapshot and nothing else."""
    check_features(model.features)
    columns = [FEATURES.index(name) for name in model.features]

    def diagnose(_: Alarm, snapshot: Snapshot) -> Finding:
        return Finding(*model.diagnose_one([snapshot[column] for column in columns]))

    return diagnose


def informed(
    true_cause: Callable[[int], str], causes: Sequence[str], accuracy: float, seed: int
) -> Diagnose:
    """Names the alarmed node's true cause with probability `accuracy`, else one of `causes`."""
    rng = stream(seed, "false causes")
    known = list(dict.fromkeys([*causes, HEALTHY]))

    def diagnose(alarm: Alarm, _: Snapshot) -> Finding:
        cause = true_cause(alarm.node)
        if rng.random() < accuracy:
            return Finding(cause, 1.0, "told the true cause")
        false = [other for other in known if other != cause]
        return Finding(false[rng.integers(len(false))], 1.0, "told a false cause")

    return diagnose
