"""Principal components: the energy of each dimension, and which are relevant (section 3)."""

from dataclasses import dataclass

import numpy as np

from qosdx.characterization.samples import Floats

TIE = 1e-9
"""Shares of energy closer than this are equal: rounding must not decide between them."""


@dataclass(frozen=True, eq=False)
class Dimensions:
    """X = sum of sqrt(eigenvalue) u v^T, strongest first. Vectors are kept for the leading ones."""

    eigenvalues: Floats
    relevant: int
    series: Floats
    """The paper's dimensions u, as columns: one row a sample."""
    loadings: Floats
    """The paper's components v, as columns: one row a server."""

    @property
    def energy_pct(self) -> Floats:
        return 100 * self.eigenvalues / self.eigenvalues.sum()

    def energy_by_server(self, count: int) -> Floats:
        """Each server's energy in each of the first `count` dimensions, whatever their signs."""
        leading = self.loadings[:, :count]
        return leading**2 * self.eigenvalues[: leading.shape[1]]


def decompose(x: Floats, energy_pct: float, *, at_least: int = 0) -> Dimensions:
    """Equations 1 and 2, with vectors for the relevant dimensions, or the first `at_least`.

    X^T X and X X^T share their non-zero eigenvalues, so the smaller is solved. That is exact, and
    makes the cost linear in the number of servers once they outnumber the samples.
    """
    dual = x.shape[1] > x.shape[0]
    tall = x.T if dual else x
    eigenvalues, vectors = np.linalg.eigh(tall.T @ tall)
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
    """The fewest dimensions that hold `energy_pct`, and any that tie with the last of them."""
    if not len(eigenvalues):
        return 0
    held = eigenvalues.cumsum() / eigenvalues.sum()
    last = eigenvalues[np.searchsorted(held, energy_pct / 100 - TIE)]
    return int((eigenvalues >= last * (1 - TIE)).sum())


def _settle_ties(eigenvalues: Floats, series: Floats, loadings: Floats) -> None:
    """Turn dimensions of equal energy so that they part smooth from rough variation.

    Any rotation of them solves equation 1, and the solver's choice follows the column order.
    """
    steps = np.flatnonzero(eigenvalues[1:] < eigenvalues[:-1] * (1 - TIE)) + 1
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
