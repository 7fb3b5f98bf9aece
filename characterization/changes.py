"""When the system's dynamics have changed (section 5): the paper's rule, and a robust one."""

import math
from collections import deque
from dataclasses import dataclass
from statistics import median
from typing import Protocol

from qosdx.characterization.dynamics import Dynamics
from qosdx.characterization.settings import Settings

_HISTORY = 14  # two weeks of daily windows, so that weekends are part of what is usual
# For normal noise, the median gap between neighbours is 0.954 standard deviations.
_GAP_TO_SIGMA = 1 / 0.954
# However steady the past, an index is granted this much usual deviation.
_LEAST_AUTOCORRELATION_SIGMA = 0.06
_LEAST_VARIATION_SIGMA = 0.1  # of the variation's level


@dataclass(frozen=True)
class Shift:
    """The move that raised a signal: of `variation`, `autocorrelation`, or the `verdict`."""

    index: str
    before: float | str
    after: float | str


class ChangeRule(Protocol):
    def observe(self, verdict: str, dynamics: Dynamics) -> Shift | None:
        """Take the next window, and say whether it differs from those before it."""


class PaperRule:
    """Step 5 of section 5: signal when deterministic and random energy swap places."""

    def __init__(self) -> None:
        self._verdict: str | None = None

    def observe(self, verdict: str, dynamics: Dynamics) -> Shift | None:
        if verdict == "flat":
            return None
        before, self._verdict = self._verdict, verdict
        return None if before in (None, verdict) else Shift("verdict", str(before), verdict)


class RobustRule:
    """Signal when an index leaves the level of the preceding windows by far more than usual."""

    def __init__(self, threshold: float) -> None:
        self._threshold = threshold
        self._variation = _Track()
        self._autocorrelation = _Track()

    def observe(self, verdict: str, dynamics: Dynamics) -> Shift | None:
        variation, autocorrelation = dynamics.variation, dynamics.autocorrelation
        # The lower of the two levels, so that a doubling and a halving count alike.
        least = _LEAST_VARIATION_SIGMA * min(variation, self._variation.level)
        shift = None
        if self._variation.distance(variation, least) > self._threshold:
            shift = Shift("variation", self._variation.level, variation)
        elif (
            self._autocorrelation.distance(autocorrelation, _LEAST_AUTOCORRELATION_SIGMA)
            > self._threshold
        ):
            shift = Shift("autocorrelation", self._autocorrelation.level, autocorrelation)
        self._variation.add(variation, changed=shift is not None)
        self._autocorrelation.add(autocorrelation, changed=shift is not None)
        return shift


class _Track:
    """One index's recent past. Its level starts afresh at a change; its restlessness carries on."""

    def __init__(self) -> None:
        self._since_change: deque[float] = deque(maxlen=_HISTORY)
        self._gaps: deque[float] = deque(maxlen=_HISTORY)

    @property
    def level(self) -> float:
        return median(self._since_change) if self._since_change else math.nan

    def distance(self, value: float, least_sigma: float) -> float:
        """How many usual deviations `value` lies from the level; 0 if either is undefined."""
        moved = abs(value - self.level)
        if not moved > 0:
            return 0.0
        sigma = max(_GAP_TO_SIGMA * median(self._gaps) if self._gaps else 0.0, least_sigma)
        # A short past says little about what is usual, so it takes a larger move.
        sigma *= 1 + 1 / (1 + len(self._gaps))
        return moved / sigma if sigma else math.inf

    def add(self, value: float, *, changed: bool) -> None:
        if changed:
            self._since_change.clear()
        if math.isnan(value):
            return
        if self._since_change:
            self._gaps.append(abs(value - self._since_change[-1]))
        self._since_change.append(value)


def make_rule(settings: Settings) -> ChangeRule:
    return PaperRule() if settings.change_rule == "paper" else RobustRule(settings.change_threshold)
