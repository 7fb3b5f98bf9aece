"""The sample autocorrelation of series that may have gaps.

Without gaps these functions give the textbook estimator, sum(x[t] x[t + lag]) / sum(x[t]^2), for a
series x that is centred on its mean. A gap is 0 in x, so only pairs of samples that both exist
count. The estimate is then scaled up for the pairs that are missing.
"""

import numpy as np

from qosdx.characterization.samples import Floats, Mask


def autocorrelation_at(x: Floats, present: Mask, lag: int) -> Floats:
    """Return each column's autocorrelation at one lag.

    Args:
        x: A row for each sample. Each column is centred on its mean, and is 0 in its gaps.
        present: True where a sample exists. A single column stands for all columns of `x`.
        lag: The lag in samples, from 1.

    Returns:
        A value from -1 to 1 for each column. It is NaN for a constant, or where no pair exists.
    """
    products = np.einsum("ij,ij->j", x[lag:], x[:-lag])
    pairs = (present[lag:] & present[:-lag]).sum(axis=0)
    energy = np.einsum("ij,ij->j", x, x)
    return _normalise(products, energy, pairs, present.sum(axis=0) - lag)


def autocorrelation_function(series: Floats) -> Floats:
    """Return the autocorrelation of one series at every lag from 0 to half its length.

    The series need not be centred, and has NaN for gaps. A constant series gives NaN at every lag.
    """
    present = ~np.isnan(series)
    lags = np.arange(len(series) // 2 + 1)
    mean = series[present].mean() if present.any() else 0.0
    x = np.where(present, series - mean, 0.0)
    if not present.any() or np.ptp(series[present]) == 0:
        return np.full(len(lags), np.nan)
    products = lagged_products_fft(x / np.abs(x).max())[lags]
    pairs = np.rint(lagged_products_fft(present.astype(float))[lags])
    return _normalise(products, products[0], pairs, present.sum() - lags)


def lagged_products_fft(x: Floats) -> Floats:
    """Return sum(x[t] x[t + lag]) along the first axis for every lag, in O(n log n)."""
    padded = 2 * len(x)  # Padding with zeros keeps the ends of the series from wrapping around.
    spectrum = np.fft.rfft(x, padded, axis=0)
    power = spectrum.real**2 + spectrum.imag**2
    return np.fft.irfft(power, padded, axis=0)[: len(x)]


def _normalise(products: Floats, energy: Floats, pairs: Floats, unbroken_pairs: Floats) -> Floats:
    """Return autocorrelations from sums of lagged products, with NaN where they are undefined.

    Args:
        products: The sums of the products of samples that are one lag apart.
        energy: The sums of the squared samples.
        pairs: The number of products in each sum for which both samples exist.
        unbroken_pairs: The number that the same samples would give if they had no gaps among them.
    """
    defined = (energy > 0) & (pairs > 0) & (unbroken_pairs > 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        estimate = products / energy * (unbroken_pairs / pairs)
    return np.where(defined, np.clip(estimate, -1, 1), np.nan)
