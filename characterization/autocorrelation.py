"""The sample autocorrelation of centred columns, in which gaps are 0.

Only pairs of samples that both exist count. Without gaps these are the textbook estimator,
sum(x[t] x[t + lag]) / sum(x[t]^2).
"""

import numpy as np

from qosdx.characterization.samples import Floats, Mask


def autocorrelation_at(x: Floats, present: Mask, lag: int) -> Floats:
    """Each column's autocorrelation at one lag; NaN for a constant, or where no pair exists."""
    products = np.einsum("ij,ij->j", x[lag:], x[:-lag])
    pairs = (present[lag:] & present[:-lag]).sum(axis=0)
    energy = np.einsum("ij,ij->j", x, x)
    return _normalise(products, energy, pairs, present.sum(axis=0) - lag)


def autocorrelation_function(series: Floats) -> Floats:
    """The autocorrelation of one series, NaN for gaps, at every lag up to half its length."""
    present = ~np.isnan(series)
    lags = np.arange(len(series) // 2 + 1)
    x = np.where(present, series - (series[present].mean() if present.any() else 0.0), 0.0)
    if not present.any() or np.ptp(series[present]) == 0:
        return np.full(len(lags), np.nan)
    products = lagged_products_fft(x / np.abs(x).max())[lags]
    pairs = np.rint(lagged_products_fft(present.astype(float))[lags])
    return _normalise(products, products[0], pairs, present.sum() - lags)


def lagged_products_fft(x: Floats) -> Floats:
    """sum(x[t] x[t + lag]) along the first axis for every lag, in O(n log n)."""
    padded = 2 * len(x)  # so that the ends do not wrap around
    spectrum = np.fft.rfft(x, padded, axis=0)
    return np.fft.irfft(spectrum.real**2 + spectrum.imag**2, padded, axis=0)[: len(x)]


def _normalise(products: Floats, energy: Floats, pairs: Floats, unbroken_pairs: Floats) -> Floats:
    defined = (energy > 0) & (pairs > 0) & (unbroken_pairs > 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        estimate = products / energy * (unbroken_pairs / pairs)
    return np.where(defined, np.clip(estimate, -1, 1), np.nan)
