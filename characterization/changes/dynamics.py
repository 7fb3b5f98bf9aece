"""Two continuous indexes of how a window's servers move, for comparing windows.

The *variation* is the mean absolute change from one sample to the next. The *autocorrelation* is
the mean of the servers' autocorrelations, weighted by their energy, that is their variance.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from qosdx.characterization.autocorrelation import autocorrelation_at
from qosdx.characterization.samples import Floats, prepare


@dataclass(frozen=True, eq=False)
class Dynamics:
    """The two indexes of one window, with each server's part in them.

    Both indexes are sums over servers, so a move of either can be traced back to the servers.
    """

    steps: Floats
    """Each server's mean absolute change from one sample to the next; NaN if mostly silent."""
    stds: Floats
    """Each server's standard deviation; 0 where it has no autocorrelation."""
    autocorrelations: Floats
    """Each server's autocorrelation; 0 where it has none."""
    coverage: float
    """The share of the samples at which any server reported."""

    @cached_property
    def variation(self) -> float:
        """The mean absolute change from one sample to the next, in the unit of the values."""
        measured = self.steps[~np.isnan(self.steps)]
        return float(measured.mean()) if len(measured) else np.nan

    @cached_property
    def autocorrelation(self) -> float:
        """The energy-weighted autocorrelation; NaN if nothing varies.

        Weighting all dimensions by their energy gives the same as weighting all servers by theirs.
        """
        if not self.stds.any():
            return np.nan
        return float(np.average(self.autocorrelations, weights=(self.stds / self.stds.max()) ** 2))


def like_with_like(a: Dynamics, b: Dynamics) -> tuple[Dynamics, Dynamics]:
    """Return both windows' dynamics without the servers that are silent in either.

    Otherwise a server that appears or vanishes would look like a change of behaviour.
    """
    silent = np.isnan(a.steps) | np.isnan(b.steps)
    if not np.count_nonzero(silent):
        return a, b

    def without_silent(side: Dynamics) -> Dynamics:
        steps = np.where(silent, np.nan, side.steps)
        stds = np.where(silent, 0.0, side.stds)
        return replace(side, steps=steps, stds=stds)

    return without_silent(a), without_silent(b)


def measure(table: pd.DataFrame, lag: int) -> Dynamics:
    """Return the dynamics of one window's table, with autocorrelations at `lag` samples."""
    samples = prepare(table)
    pairs = samples.present[1:] & samples.present[:-1]
    moved = np.abs(np.diff(samples.deviations, axis=0)).sum(axis=0, where=pairs) * samples.scale
    counted = pairs.sum(axis=0)
    reporting = samples.present.any(axis=1)
    # A server is measured only if it reports at least half as often as the window has reports. A
    # few samples at the start or the end of its life would be too noisy a measure.
    measured = samples.known & (counted > 0) & (samples.count >= reporting.sum() / 2)
    own = autocorrelation_at(samples.deviations, samples.present, lag)
    return Dynamics(
        steps=moved / np.where(measured, counted, np.nan),
        stds=np.where(measured & ~np.isnan(own), samples.std, 0.0),
        autocorrelations=np.nan_to_num(own),
        coverage=float(reporting.mean()),
    )
