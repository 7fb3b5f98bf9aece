"""Each server's three scores and its class (section 4), and the per-server baseline."""

import numpy as np
from numpy.typing import NDArray

from qosdx.characterization.dimensions import TIE, Dimensions
from qosdx.characterization.samples import Floats, Mask

CLASSES = ("deterministic", "random", "negligible")
UNKNOWN = "unknown"


def energy_scores(dimensions: Dimensions, correlated: Mask, energy: Floats) -> Floats:
    """Each server's energy split over the three classes of dimension, in percent.

    The third part is at least the average server's. Otherwise a server that barely moves, but in
    step with the others, would count as relevant.
    """
    parts = dimensions.energy_by_server(dimensions.relevant)
    deterministic, random = parts @ correlated, parts @ ~correlated
    rest = np.maximum(energy - deterministic - random, 0.0)
    varies = energy > 0
    floor = rest[varies].mean() if varies.any() else 0.0
    scores = np.column_stack([deterministic, random, np.maximum(rest, floor)])
    scores[~varies] = (0.0, 0.0, 1.0)
    return 100 * scores / scores.sum(axis=1, keepdims=True)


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
