"""Each server's three scores and its class (section 4), and the per-server baseline."""

import numpy as np
from numpy.typing import NDArray

from qosdx.characterization.autocorrelation import autocorrelation_at
from qosdx.characterization.dimensions import TIE, Dimensions
from qosdx.characterization.samples import Floats, Mask, Samples
from qosdx.characterization.settings import Settings

CLASSES = ("deterministic", "random", "negligible")
UNKNOWN = "unknown"
_LIVELY = 0.5  # of the energy of the average server that varies


def energy_split(dimensions: Dimensions, correlated: Mask, energy: Floats) -> Floats:
    """Each server's energy in the correlated, low-correlated and not-relevant dimensions."""
    parts = dimensions.energy_by_server(dimensions.relevant)
    deterministic, random = parts @ correlated, parts @ ~correlated
    return np.column_stack([deterministic, random, np.maximum(energy - deterministic - random, 0)])


def energy_scores(
    samples: Samples, dimensions: Dimensions, correlated: Mask, settings: Settings
) -> Floats:
    """The energy split in percent, with the not-relevant part held to what is really minor."""
    energy = samples.energy
    varies = energy > 0
    scores = energy_split(dimensions, correlated, energy)
    if varies.any():
        rest = scores[:, 2].copy()
        # The cut at 90% can drop the one dimension of a lively server that moves on its own.
        # Such a remainder is judged as a dimension itself.
        lively = np.flatnonzero(rest > _LIVELY * energy[varies].mean() * (1 + TIE))
        smooth = _remainder_autocorrelation(samples, dimensions, lively, settings.lag)
        scores[lively, np.where(smooth >= settings.cutoff, 0, 1)] += rest[lively]
        scores[lively, 2] = 0.0
        # A server that barely moves, but in step with others, lies wholly in their dimensions.
        # To count, it must have more energy there than the average server has outside them.
        scores[:, 2] = np.maximum(scores[:, 2], rest[varies].mean())
    scores[~varies] = (0.0, 0.0, 1.0)
    return 100 * scores / scores.sum(axis=1, keepdims=True)


def _remainder_autocorrelation(
    samples: Samples, dimensions: Dimensions, servers: NDArray[np.intp], lag: int
) -> Floats:
    """The autocorrelation of what the relevant dimensions leave of some servers."""
    own, present = samples.deviations[:, servers], samples.present[:, servers]
    relevant = dimensions.series[:, : dimensions.relevant]
    return autocorrelation_at((own - relevant @ (relevant.T @ own)) * present, present, lag)


def printed_scores(dimensions: Dimensions, correlated: Mask) -> Floats:
    """The sums of signed loadings that the paper prints. Flip an eigenvector and they change."""
    relevant, rest = np.hsplit(dimensions.loadings, [dimensions.relevant])
    return np.column_stack([relevant @ correlated, relevant @ ~correlated, rest.sum(axis=1)])


def highest(scores: Floats) -> NDArray[np.str_]:
    """Equation 4. A tie goes to the later class, which promises less."""
    best = scores.max(axis=1, keepdims=True)
    leads = scores >= best - TIE * np.abs(best)
    return np.array(CLASSES[::-1])[leads[:, ::-1].argmax(axis=1)]


def baseline_classes(energy: Floats, correlated: Mask, energy_pct: float) -> NDArray[np.str_]:
    """The per-server analysis: no PCA, only each server's own variance and autocorrelation."""
    ascending = np.sort(energy)
    up_to = np.searchsorted(ascending, energy * (1 + TIE), side="right") - 1  # ties stay together
    negligible = ascending.cumsum()[up_to] <= energy.sum() * (1 - energy_pct / 100) * (1 + TIE)
    return np.array(CLASSES)[np.where(negligible, 2, np.where(correlated, 0, 1))]
