"""What tells each manager the cause: a learned model, or for the controls the truth."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from qosdx.core.errors import InputError
from qosdx.rms.observe.alarms import Alarm
from qosdx.rms.observe.snapshot import FEATURES, Snapshot
from qosdx.rms.service import Diagnoser, Finding
from qosdx.scenarios.wiring.labels import HEALTHY
from qosdx.sim.streams import stream

if TYPE_CHECKING:
    from qosdx.diagnosis import Model


def check_features(features: Sequence[str]) -> None:
    if foreign := [name for name in features if name not in FEATURES]:
        raise InputError(
            f"The model reads {len(foreign)} features that the simulator's snapshots lack, such "
            f"as {foreign[0]!r}. Train it on a table from `qosdx generate`."
        )


def learned(model: Model) -> Diagnoser:
    """The model is given the snapshot and nothing else."""
    check_features(model.features)
    columns = [FEATURES.index(name) for name in model.features]
    return lambda _, snapshot: Finding(*model.diagnose_one([snapshot[c] for c in columns]))


def informed(
    true_cause: Callable[[], str], causes: Sequence[str], accuracy: float, seed: int
) -> Diagnoser:
    """Names the latest alarm's true cause with probability `accuracy`, else one of `causes`."""
    rng = stream(seed, "false causes")
    known = list(dict.fromkeys([*causes, HEALTHY]))

    def diagnose(alarm: Alarm, _: Snapshot) -> Finding:
        cause = true_cause()
        if rng.random() < accuracy:
            return Finding(cause, 1.0, "told the true cause")
        false = [other for other in known if other != cause]
        return Finding(false[rng.integers(len(false))], 1.0, "told a false cause")

    return diagnose
