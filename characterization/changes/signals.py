"""The two rules that signal when the system's dynamics have changed (section 5).

The paper's rule watches each window's *verdict*, deterministic or random. The robust rule watches
two continuous *indexes*: the variation from sample to sample, and the autocorrelation. It learns
each index's *usual deviation*, or sigma, from the *gaps* between its values in neighbouring
windows.
"""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from statistics import fmean, median
from typing import Protocol

from qosdx.characterization.changes.dynamics import Dynamics, like_with_like
from qosdx.characterization.settings import Settings

_HISTORY = 14  # This is two weeks of daily windows, so that weekends are part of what is usual.
# The standard deviation of a normal variable is this times the mean gap between two draws.
_GAP_TO_SIGMA = math.sqrt(math.pi) / 2
_CHANGE_COUNTS_AS = 3.0  # A gap that raised a signal is learnt as at most this many sigmas.
_FIRST_CHANGE_COUNTS_AS = 1 / 6  # If sigma is still 0, this share of such a gap is learnt.
_SMOOTHEST = 1e-12  # One less the autocorrelation is at least this, so that it has a logarithm.
# However steady the past, an index is granted this much usual deviation.
_LEAST_AUTOCORRELATION_SIGMA = 0.05
_LEAST_VARIATION_SIGMA = 0.07  # This is a share of the variation's level.
# In windows of fewer samples, chance moves the indexes further, so both least sigmas grow.
_ENOUGH_SAMPLES = 50

# Each pair holds an earlier window and the present one, reduced to the servers that both have.
_Pairs = list[tuple[Dynamics, Dynamics]]


@dataclass(frozen=True)
class IndicatorMove:
    """The move that raised a signal."""

    index: str  # This is "variation", "autocorrelation" or "verdict".
    before: float | str  # This is the index's level in the earlier windows, or the earlier verdict.
    after: float | str  # This is its value in the present window.


class ChangeRule(Protocol):
    """A rule that sees the windows one by one, and signals changes."""

    def observe(self, verdict: str, dynamics: Dynamics) -> IndicatorMove | None:
        """Take the next window's verdict and dynamics.

        Returns:
            The move by which the window differs from those before it, or None if it does not.
        """


class PaperRule:
    """The rule of step 5 in section 5: signal when deterministic and random energy swap places."""

    def __init__(self) -> None:
        self._verdict: str | None = None

    def observe(self, verdict: str, dynamics: Dynamics) -> IndicatorMove | None:
        """Return the change from the last verdict to this one, or None. "flat" is skipped."""
        if verdict == "flat":
            return None
        before, self._verdict = self._verdict, verdict
        if before is None or before == verdict:
            return None
        return IndicatorMove("verdict", str(before), verdict)


class RobustRule:
    """The rule that signals when an index leaves its level by far more than it usually moves.

    The level is the median of the recent windows since the last change. It starts afresh at each
    change, whereas what is known of the usual deviation carries on.

    Args:
        threshold: How many usual deviations an index must move.
        window: The number of samples in a window.
    """

    def __init__(self, threshold: float, window: int) -> None:
        self._threshold = threshold
        # The least sigmas are multiplied by this, which is above 1 only for short windows.
        self._chance = math.sqrt(max(1, _ENOUGH_SAMPLES / window))
        self._since_change: deque[Dynamics] = deque(maxlen=_HISTORY)
        self._just_changed = False
        self._variation = _Indicator(attrgetter("variation"))
        # An autocorrelation r near 1 can move only a little, so its usual moves are learnt on the
        # logarithm of its roughness, 1 - r.
        self._log_roughness = _Indicator(_log_roughness)

    def observe(self, verdict: str, dynamics: Dynamics) -> IndicatorMove | None:
        """Return the move of the variation, or else of the autocorrelation, or None if neither."""
        pairs = [like_with_like(past, dynamics) for past in self._since_change]
        shift = self._variation_shift(pairs) or self._autocorrelation_shift(pairs)
        # A gap that raised a signal is learnt only in part, or it would hide the next change. A
        # second signal in a row ends a blip, and counts in full, so recurring blips become usual.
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
        # The least sigma goes by the lower level, so that a doubling and a halving count alike.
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
        """The index's usual deviation, or 0 before any gap is known."""
        return _GAP_TO_SIGMA * fmean(self._gaps) if self._gaps else 0.0

    @property
    def caution(self) -> float:
        """A factor on the threshold, which falls from 2 towards 1 as more gaps are known.

        A short past says little about what is usual, so it takes a larger move to signal.
        """
        return 1 + 1 / (1 + len(self._gaps))

    def levels(self, pairs: _Pairs) -> tuple[float, float]:
        """Return the index's median on the earlier side of the pairs, and on the later side.

        Both are NaN if no pair defines the index, and NaN exceeds no threshold.
        """
        values = [(self._read(before), self._read(after)) for before, after in pairs]
        defined = [pair for pair in values if not math.isnan(sum(pair))]
        if not defined:
            return math.nan, math.nan
        return median(pair[0] for pair in defined), median(pair[1] for pair in defined)

    def learn(self, neighbours: _Pairs, *, discount: bool) -> None:
        """Remember the gap between the present window and the one before it.

        Args:
            neighbours: That one pair of windows, or nothing at the first window.
            discount: Whether the gap counts only in part, because it raised a signal.
        """
        before, after = self.levels(neighbours)
        gap = abs(after - before)
        if not math.isnan(gap):
            most = _CHANGE_COUNTS_AS * self.sigma or _FIRST_CHANGE_COUNTS_AS * gap
            self._gaps.append(min(gap, most) if discount else gap)


def _log_roughness(dynamics: Dynamics) -> float:
    """Return log(1 - r) for a window's autocorrelation r, or NaN if it has none."""
    roughness = 1 - dynamics.autocorrelation
    return math.nan if math.isnan(roughness) else math.log(max(roughness, _SMOOTHEST))


def make_rule(settings: Settings, window: int) -> ChangeRule:
    """Return a new rule of the kind that the settings name, for windows of `window` samples."""
    if settings.change_rule == "paper":
        return PaperRule()
    return RobustRule(settings.change_threshold, window)
