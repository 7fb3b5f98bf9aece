"""Principal components: the energy of each dimension, and which are relevant (section 3).

The matrix X has a row for each sample, and a centred column for each server. A *dimension* is one
of its principal components: a series over time, with a *loading* for each server. Its *energy* is
its eigenvalue. The fewest dimensions that hold a given share of all energy are *relevant*.
"""

from dataclasses import dataclass

import numpy as np

from qosdx.characterization.samples import Floats

TIE = 1e-9
"""Shares of energy closer than this are equal: rounding must not decide between them."""


@dataclass(frozen=True, eq=False)
class Dimensions:
    """The decomposition X = sum of sqrt(eigenvalue) u v^T, the strongest dimension first.

    All eigenvalues above zero are kept, but the vectors u and v only for the leading dimensions.
    """

    eigenvalues: Floats
    """The energy of each dimension."""
    relevant: int
    """The number of leading dimensions that are relevant."""
    series: Floats
    """The paper's dimensions u, as columns: one row a sample."""
    loadings: Floats
    """The paper's components v, as columns: one row a server."""

    @property
    def energy_pct(self) -> Floats:
        """Each dimension's share of all the energy, in percent."""
        return 100 * self.eigenvalues / self.eigenvalues.sum()

    def energy_by_server(self, count: int) -> Floats:
        """Return each server's energy (rows) in each of the first `count` dimensions (columns).

        Unlike the loadings, these do not depend on the signs of the eigenvectors.
        """
        leading = self.loadings[:, :count]
        return leading**2 * self.eigenvalues[: leading.shape[1]]


def decompose(x: Floats, energy_pct: float, *, at_least: int = 0) -> Dimensions:
    """Return the principal components of a matrix (equations 1 and 2).

    X^T X and X X^T share their non-zero eigenvalues, so the smaller is solved. That is exact, and
    makes the cost linear in the number of servers once they outnumber the samples.

    Args:
        x: The matrix X, with a row for each sample and a centred column for each server.
        energy_pct: The percentage of the energy that the relevant dimensions must hold.
        at_least: Vectors are kept for this many leading dimensions, even if fewer are relevant.
    """
    dual = x.shape[1] > x.shape[0]
    tall = x.T if dual else x
    eigenvalues, vectors = np.linalg.eigh(tall.T @ tall)
    # An eigenvalue below this bound is zero but for rounding errors.
    noise = eigenvalues.max(initial=0.0) * max(x.shape) * np.finfo(float).eps
    eigenvalues = eigenvalues[eigenvalues > noise][::-1]
    relevant = _count_relevant(eigenvalues, energy_pct)

    kept = min(max(relevant, at_least), len(eigenvalues))
    solved = vectors[:, ::-1][:, :kept].copy()
    derived = tall @ solved
    derived /= np.sqrt(eigenvalues[:kept])
    series, loadings = (solved, derived) if dual else (derived, solved)
    _settle_ties(eigenvalues[:relevant], series, loadings)
    _settle_signs(series, loadings)
    return Dimensions(eigenvalues, relevant, series, loadings)


def _count_relevant(eigenvalues: Floats, energy_pct: float) -> int:
    """Return how many dimensions it takes to hold `energy_pct`, with any that tie with the last."""
    if not len(eigenvalues):
        return 0
    held = eigenvalues.cumsum() / eigenvalues.sum()
    last = eigenvalues[np.searchsorted(held, energy_pct / 100 - TIE)]
    return int((eigenvalues >= last * (1 - TIE)).sum())


def _settle_ties(eigenvalues: Floats, series: Floats, loadings: Floats) -> None:
    """Rotate dimensions of equal energy, in place, so that they part smooth from rough variation.

    Any rotation of them solves equation 1. Left to the solver, it would depend on the column order.
    """
    is_below_previous = eigenvalues[1:] < eigenvalues[:-1] * (1 - TIE)
    steps = np.flatnonzero(is_below_previous) + 1
    for tied in np.split(np.arange(len(eigenvalues)), steps):
        if len(tied) > 1:
            lagged = series[1:, tied].T @ series[:-1, tied]
            rotation = np.linalg.eigh(lagged + lagged.T)[1][:, ::-1]
            series[:, tied] = series[:, tied] @ rotation
            loadings[:, tied] = loadings[:, tied] @ rotation


def _settle_signs(series: Floats, loadings: Floats) -> None:
    """Make each largest loading positive, so that plots look the same on every machine."""
    signs = np.where(loadings.max(axis=0) >= -loadings.min(axis=0), 1.0, -1.0)
    series *= signs
    loadings *= signs
