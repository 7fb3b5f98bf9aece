"""When the system's dynamics have changed (section 5): the paper's rule, and a robust one."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from statistics import fmean, median
from typing import Protocol

from qosdx.characterization.changes.dynamics import Dynamics, like_with_like
from qosdx.characterization.settings import Settings

_HISTORY = 14  # two weeks of daily windows, so that weekends are part of what is usual
_GAP_TO_SIGMA = math.sqrt(math.pi) / 2  # for the mean gap between two normal draws
_CHANGE_COUNTS_AS = 3.0  # usual deviations, at most, when learning what is usual
_FIRST_CHANGE_COUNTS_AS = 1 / 6  # of itself, where nothing has moved before
_SMOOTHEST = 1e-12
# However steady the past, an index is granted this much usual deviation.
_LEAST_AUTOCORRELATION_SIGMA = 0.05
_LEAST_VARIATION_SIGMA = 0.07  # of the variation's level
_ENOUGH_SAMPLES = 50  # in shorter windows chance moves the indexes further, so both grow

_Pairs = list[tuple[Dynamics, Dynamics]]


@dataclass(frozen=True)
class IndicatorMove:
    """The move that raised a signal: of `variation`, `autocorrelation`, or the `verdict`."""

    index: str
    before: float | str
    after: float | str


class ChangeRule(Protocol):
    def observe(self, verdict: str, dynamics: Dynamics) -> IndicatorMove | None:
        """Take the next window, and say whether it differs from those before it."""


class PaperRule:
    """Step 5 of section 5: signal when deterministic and random energy swap places."""

    def __init__(self) -> None:
        self._verdict: str | None = None

    def observe(self, verdict: str, dynamics: Dynamics) -> IndicatorMove | None:
        if verdict == "flat":
            return None
        before, self._verdict = self._verdict, verdict
        return None if before in (None, verdict) else IndicatorMove("verdict", str(before), verdict)


class RobustRule:
    """Signal when an index leaves the level of the preceding windows by far more than usual.

    The level starts afresh at each change; what is known of the usual moves carries on.
    """

    def __init__(self, threshold: float, window: int) -> None:
        self._threshold = threshold
        self._chance = math.sqrt(max(1, _ENOUGH_SAMPLES / window))
        self._since_change: deque[Dynamics] = deque(maxlen=_HISTORY)
        self._just_changed = False
        self._variation = _Indicator(attrgetter("variation"))
        # Autocorrelation is cramped near 1, so its usual moves are learnt as ratios of 1 - r.
        self._log_roughness = _Indicator(_log_roughness)

    def observe(self, verdict: str, dynamics: Dynamics) -> IndicatorMove | None:
        pairs = [like_with_like(past, dynamics) for past in self._since_change]
        shift = self._variation_shift(pairs) or self._autocorrelation_shift(pairs)
        # A change must not hide the next one, but two in a row are a blip: the system's nature.
        for index in (self._variation, self._log_roughness):
            index.learn(pairs[-1:], discount=shift is not None and not self._just_changed)
        self._just_changed = shift is not None
        if shift:
            self._since_change.clear()
        self._since_change.append(dynamics)
        return shift

    def _variation_shift(self, pairs: _Pairs) -> IndicatorMove | None:
        index = self._variation
        before, after = index.levels(pairs)
        # The lower of the two levels, so that a doubling and a halving count alike.
        sigma = max(index.sigma, self._chance * _LEAST_VARIATION_SIGMA * min(before, after))
        moved = abs(after - before) > self._threshold * index.caution * sigma
        return IndicatorMove("variation", before, after) if moved else None

    def _autocorrelation_shift(self, pairs: _Pairs) -> IndicatorMove | None:
        index = self._log_roughness
        log_before, log_after = index.levels(pairs)
        before, after = 1 - math.exp(log_before), 1 - math.exp(log_after)
        sigmas = self._threshold * index.caution
        unusual = abs(log_after - log_before) > sigmas * index.sigma
        large = abs(after - before) > sigmas * self._chance * _LEAST_AUTOCORRELATION_SIGMA
        return IndicatorMove("autocorrelation", before, after) if unusual and large else None


class _Indicator:
    """One number that describes a window, and how far it usually moves from one to the next."""

    def __init__(self, read: Callable[[Dynamics], float]) -> None:
        self._read = read
        self._gaps: deque[float] = deque(maxlen=_HISTORY)

    @property
    def sigma(self) -> float:
        return _GAP_TO_SIGMA * fmean(self._gaps) if self._gaps else 0.0

    @property
    def caution(self) -> float:
        """A short past says little about what is usual, so it takes up to twice the move."""
        return 1 + 1 / (1 + len(self._gaps))

    def levels(self, pairs: _Pairs) -> tuple[float, float]:
        """The median before and after. NaN if undefined, which exceeds no threshold."""
        values = [(self._read(before), self._read(after)) for before, after in pairs]
        defined = [pair for pair in values if not math.isnan(sum(pair))] or [(math.nan, math.nan)]
        return median(pair[0] for pair in defined), median(pair[1] for pair in defined)

    def learn(self, neighbours: _Pairs, *, discount: bool) -> None:
        before, after = self.levels(neighbours)
        if not math.isnan(gap := abs(after - before)):
            most = _CHANGE_COUNTS_AS * self.sigma or _FIRST_CHANGE_COUNTS_AS * gap
            self._gaps.append(min(gap, most) if discount else gap)


def _log_roughness(dynamics: Dynamics) -> float:
    roughness = 1 - dynamics.autocorrelation
    return math.nan if math.isnan(roughness) else math.log(max(roughness, _SMOOTHEST))


def make_rule(settings: Settings, window: int) -> ChangeRule:
    if settings.change_rule == "paper":
        return PaperRule()
    return RobustRule(settings.change_threshold, window)
