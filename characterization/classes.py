"""Each server's three scores and its class (section 4), and the baseline that needs no PCA.

A server's *energy* is its variance, which PCA splits among the dimensions. Its scores are the parts
of that energy in the correlated, the low-correlated and the not-relevant dimensions, and the
highest score makes it deterministic, random or negligible.

Scores have a row for each server, and a column for each of `CLASSES`. A parameter `correlated` has
a flag for each relevant dimension, unless it says otherwise.
"""

import numpy as np
from numpy.typing import NDArray

from qosdx.characterization.autocorrelation import autocorrelation_at
from qosdx.characterization.dimensions import TIE, Dimensions
from qosdx.characterization.samples import Floats, Mask, Samples
from qosdx.characterization.settings import Settings

CLASSES = ("deterministic", "random", "negligible")
UNKNOWN = "unknown"  # A server with too few samples has this class.
# A server is lively if its energy outside the relevant dimensions exceeds this share of the mean
# energy of the servers that vary.
_LIVELY = 0.5


def energy_split(dimensions: Dimensions, correlated: Mask, energy: Floats) -> Floats:
    """Return each server's energy in the correlated, low-correlated and not-relevant dimensions.

    Args:
        dimensions: The result of the PCA.
        correlated: For each relevant dimension, whether it is correlated.
        energy: Each server's whole energy.
    """
    parts = dimensions.energy_by_server(dimensions.relevant)
    deterministic, random = parts @ correlated, parts @ ~correlated
    return np.column_stack([deterministic, random, np.maximum(energy - deterministic - random, 0)])


def energy_scores(
    samples: Samples, dimensions: Dimensions, correlated: Mask, settings: Settings
) -> Floats:
    """Return each server's three scores, in percent.

    They are the split of its energy, with two corrections to the not-relevant part, so that only a
    server that really varies little is negligible.
    """
    energy = samples.energy
    varies = energy > 0
    scores = energy_split(dimensions, correlated, energy)
    if varies.any():
        rest = scores[:, 2].copy()
        # A large remainder moves to the deterministic or the random score, by its autocorrelation.
        # Otherwise the cut at `energy_pct` could drop the one dimension of a lively server that
        # moves on its own, and call that server negligible.
        lively = np.flatnonzero(rest > _LIVELY * energy[varies].mean() * (1 + TIE))
        autocorrelation = _remainder_autocorrelation(samples, dimensions, lively, settings.lag)
        column = np.where(autocorrelation >= settings.cutoff, 0, 1)
        scores[lively, column] += rest[lively]
        scores[lively, 2] = 0.0
        # The negligible score is at least the average server's remainder. Otherwise a server that
        # barely moves, but in step with others, would lie wholly in their dimensions and count.
        scores[:, 2] = np.maximum(scores[:, 2], rest[varies].mean())
    scores[~varies] = (0.0, 0.0, 1.0)
    return 100 * scores / scores.sum(axis=1, keepdims=True)


def _remainder_autocorrelation(
    samples: Samples, dimensions: Dimensions, servers: NDArray[np.intp], lag: int
) -> Floats:
    """Return the autocorrelation of what the relevant dimensions leave of some servers' loads."""
    own, present = samples.deviations[:, servers], samples.present[:, servers]
    relevant = dimensions.series[:, : dimensions.relevant]
    remainder = own - relevant @ (relevant.T @ own)
    return autocorrelation_at(remainder * present, present, lag)


def printed_scores(dimensions: Dimensions, correlated: Mask) -> Floats:
    """Return each server's three scores as the paper prints them: sums of signed loadings.

    These change if an eigenvector is flipped, although its sign is arbitrary.
    """
    relevant, rest = np.hsplit(dimensions.loadings, [dimensions.relevant])
    return np.column_stack([relevant @ correlated, relevant @ ~correlated, rest.sum(axis=1)])


def highest(scores: Floats) -> NDArray[np.str_]:
    """Return for each server the class with the highest score (equation 4).

    A tie goes to the later of `CLASSES`, which claims less about the server.
    """
    best = scores.max(axis=1, keepdims=True)
    leads = scores >= best - TIE * np.abs(best)
    # `argmax` finds the first of the leaders, so the classes are searched in reverse.
    place_from_end = leads[:, ::-1].argmax(axis=1)
    return np.array(CLASSES[::-1])[place_from_end]


def baseline_classes(energy: Floats, correlated: Mask, energy_pct: float) -> NDArray[np.str_]:
    """Return each server's class from its own variance and autocorrelation, without PCA.

    Args:
        energy: Each server's energy.
        correlated: For each server, whether its own autocorrelation reaches the cut-off.
        energy_pct: The quietest servers that together hold at most `100 - energy_pct` percent of
            the energy are negligible.
    """
    ascending = np.sort(energy)
    # Each server is counted with all that are quieter or equal, so that equals share one class.
    up_to = np.searchsorted(ascending, energy * (1 + TIE), side="right") - 1
    minor_energy = energy.sum() * (1 - energy_pct / 100) * (1 + TIE)
    negligible = ascending.cumsum()[up_to] <= minor_energy
    active_class = np.where(correlated, "deterministic", "random")
    return np.where(negligible, "negligible", active_class)
