"""When the system's dynamics have changed (section 5): the paper's rule, and a robust one."""

import math
from collections import deque
from dataclasses import dataclass
from statistics import fmean, median
from typing import Protocol

from qosdx.characterization.dynamics import Dynamics
from qosdx.characterization.settings import Settings

_HISTORY = 14  # two weeks of daily windows, so that weekends are part of what is usual
_GAP_TO_SIGMA = math.sqrt(math.pi) / 2  # for the mean gap between two normal draws
_CHANGE_COUNTS_AS = 3.0  # usual deviations, at most, when learning what is usual
_SMOOTHEST = 1e-12
# However steady the past, an index is granted this much usual deviation.
_LEAST_AUTOCORRELATION_SIGMA = 0.05
_LEAST_VARIATION_SIGMA = 0.07  # of the variation's level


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
        # Autocorrelation is cramped near 1, so its usual moves are learnt as ratios of 1 - r.
        self._log_roughness = _Track()

    def observe(self, verdict: str, dynamics: Dynamics) -> Shift | None:
        variation, autocorrelation = dynamics.variation, dynamics.autocorrelation
        log_roughness = math.log(max(1 - autocorrelation, _SMOOTHEST))
        shift = self._variation_shift(variation) or self._autocorrelation_shift(log_roughness)
        self._variation.add(variation, changed=shift is not None)
        self._log_roughness.add(log_roughness, changed=shift is not None)
        return shift

    def _variation_shift(self, after: float) -> Shift | None:
        track, before = self._variation, self._variation.level
        # The lower of the two levels, so that a doubling and a halving count alike.
        sigma = max(track.sigma, _LEAST_VARIATION_SIGMA * min(before, after))
        moved = abs(after - before) > self._threshold * track.caution * sigma
        return Shift("variation", before, after) if moved else None

    def _autocorrelation_shift(self, log_roughness: float) -> Shift | None:
        track = self._log_roughness
        before, after = 1 - math.exp(track.level), 1 - math.exp(log_roughness)
        sigmas = self._threshold * track.caution
        unusual = abs(log_roughness - track.level) > sigmas * track.sigma
        large = abs(after - before) > sigmas * _LEAST_AUTOCORRELATION_SIGMA
        return Shift("autocorrelation", before, after) if unusual and large else None


class _Track:
    """One index's recent past. Its level starts afresh at a change; its restlessness carries on."""

    def __init__(self) -> None:
        self._since_change: deque[float] = deque(maxlen=_HISTORY)
        self._gaps: deque[float] = deque(maxlen=_HISTORY)

    @property
    def level(self) -> float:
        """NaN while there is none, which no comparison exceeds."""
        return median(self._since_change) if self._since_change else math.nan

    @property
    def sigma(self) -> float:
        """The usual deviation, from the gaps between neighbouring windows."""
        return _GAP_TO_SIGMA * fmean(self._gaps) if self._gaps else 0.0

    @property
    def caution(self) -> float:
        """A short past says little about what is usual, so it takes up to twice the move."""
        return 1 + 1 / (1 + len(self._gaps))

    def add(self, value: float, *, changed: bool) -> None:
        if self._since_change and not math.isnan(value):
            gap = abs(value - self._since_change[-1])
            # A change must not hide the next one, but a run of them is the system's nature.
            self._gaps.append(min(gap, _CHANGE_COUNTS_AS * self.sigma) if changed else gap)
        if changed:
            self._since_change.clear()
        if not math.isnan(value):
            self._since_change.append(value)


def make_rule(settings: Settings) -> ChangeRule:
    return PaperRule() if settings.change_rule == "paper" else RobustRule(settings.change_threshold)
