"""Two continuous indexes of how a window's servers move, for comparing windows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from qosdx.characterization.autocorrelation import autocorrelation_at
from qosdx.characterization.samples import Floats, prepare


@dataclass(frozen=True, eq=False)
class Dynamics:
    """Both indexes are sums over servers, so a shift in either can be traced back to them."""

    steps: Floats
    """Each server's mean absolute change from one sample to the next; NaN without a pair."""
    stds: Floats
    """Each server's standard deviation; 0 where it has no autocorrelation."""
    autocorrelations: Floats
    """Each server's autocorrelation; 0 where it has none."""
    coverage: float
    """The share of the samples at which any server reported."""

    @property
    def variation(self) -> float:
        """The mean absolute change from one sample to the next, in the unit of the values."""
        measured = self.steps[~np.isnan(self.steps)]
        return float(measured.mean()) if len(measured) else np.nan

    @property
    def autocorrelation(self) -> float:
        """The energy-weighted autocorrelation; NaN if nothing varies.

        Weighting all dimensions by their energy gives the same as weighting all servers by theirs.
        """
        if not self.stds.any():
            return np.nan
        return float(np.average(self.autocorrelations, weights=(self.stds / self.stds.max()) ** 2))


def measure(table: pd.DataFrame, lag: int) -> Dynamics:
    samples = prepare(table)
    pairs = samples.present[1:] & samples.present[:-1]
    moved = np.abs(np.diff(samples.deviations, axis=0)).sum(axis=0, where=pairs) * samples.unit
    counted = np.where(pairs.any(axis=0) & samples.known, pairs.sum(axis=0), np.nan)
    own = autocorrelation_at(samples.deviations, samples.present, lag)
    return Dynamics(
        steps=moved / counted,
        stds=np.where(np.isnan(own), 0.0, samples.std),
        autocorrelations=np.nan_to_num(own),
        coverage=float(samples.present.any(axis=1).mean()),
    )
