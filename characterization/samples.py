"""Checks a table of servers' loads, and prepares it for principal component analysis (PCA).

The result is the matrix X of Casolari, Colajanni and Tosi. It has a row for each sample, and a
column for each server, which is centred on its mean. A column's *energy* is its sum of squares.
Gaps are never filled: each server is judged on the samples that it has.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from qosdx.core.errors import InputError

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

FEWEST_SAMPLES = 3  # A server with fewer samples is not classified.
# A column whose relative range is below this differs only by rounding errors, so it is constant.
_ROUNDING = 8 * np.finfo(float).eps


@dataclass(frozen=True, eq=False)
class Samples:
    """A time x server table, ready for analysis.

    Each column of `deviations` is a server's distance from its mean, divided by that server's
    `scale`. A gap is 0 there, so it adds nothing to any sum. The scales make up for the gaps: a
    column's energy is proportional to the variance of the samples that its server does have. With
    the option `unit_variance` of `prepare`, they make all energies equal instead.
    """

    deviations: Floats
    present: Mask  # This is True where a sample exists, and False in a gap.
    scale: Floats  # A server's deviations times this are in the unit of the user's values.
    count: NDArray[np.int64]  # Each server has this many samples.
    mean: Floats  # `mean`, `std` and `peak` are by server, in the unit of the user's values.
    std: Floats
    peak: Floats
    # This is the paper's name for the servers' mean load at each sample. See `_global_index`.
    global_index: Floats

    @property
    def known(self) -> Mask:
        """For each server, whether it has enough samples to be classified."""
        return self.count >= FEWEST_SAMPLES

    @property
    def energy(self) -> Floats:
        """Each server's energy: the sum of its squared `deviations`."""
        return np.einsum("ij,ij->j", self.deviations, self.deviations)


def as_table(values: pd.DataFrame | ArrayLike) -> pd.DataFrame:
    """Return `values` as a DataFrame of numbers, with a distinct name for each column.

    Raises:
        InputError: If there are no columns, two have one name, or one is not numeric.
    """
    table = values if isinstance(values, pd.DataFrame) else pd.DataFrame(values)
    check_names(table.columns)
    if not all(dtype.kind in "biuf" for dtype in set(table.dtypes)):
        name, dtype = next(item for item in table.dtypes.items() if item[1].kind not in "biuf")
        raise InputError(
            f"Column {name!r} holds {dtype}, not numbers. Give one numeric column a server, "
            "and move times into the index."
        )
    return table


def check_names(servers: Iterable[object]) -> None:
    """Check the names of a table's servers.

    Raises:
        InputError: If there are none, or two are equal.
    """
    names = pd.Index(servers)
    if names.empty:
        raise InputError("There are no servers. Give one column a server, one row a sample.")
    if names.has_duplicates:
        twice = names[names.duplicated()][0]
        raise InputError(f"Two servers are called {twice!r}. Give each its own name.")


def prepare(table: pd.DataFrame, *, unit_variance: bool = False) -> Samples:
    """Return a table's samples with each server centred on its mean.

    To save memory, all steps work in place on one copy of the table.

    Args:
        table: A table that `as_table` has checked.
        unit_variance: Whether every server that varies gets the same energy. Otherwise a server's
            energy is proportional to its variance.

    Raises:
        InputError: If a value is infinite.
    """
    x = np.array(table.to_numpy(dtype=float, na_value=np.nan), order="F")
    present = ~np.isnan(x)
    count = present.sum(axis=0)
    low = np.fmin.reduce(x, axis=0, initial=np.nan)
    peak = np.fmax.reduce(x, axis=0, initial=np.nan)
    _refuse_infinity(table, np.isinf(low) | np.isinf(peak))

    # The minimum is subtracted before the mean. That keeps the precision of a small variation on a
    # large level, and makes a constant exactly zero.
    x -= low
    np.copyto(x, 0.0, where=~present)
    mean_above_low = x.sum(axis=0) / np.maximum(count, 1)
    np.subtract(x, mean_above_low, out=x, where=present)
    mean = low + mean_above_low
    global_index = _global_index(x, present, mean)

    # Squares are taken of values of at most 1, so no choice of unit overflows or underflows.
    varies = (peak - low > _ROUNDING * np.abs(mean)) & (count >= FEWEST_SAMPLES)
    span = np.where(varies, peak - low, np.inf)  # Dividing by infinity zeroes a constant column.
    x /= span
    length = np.sqrt(np.einsum("ij,ij->j", x, x))
    std = np.where(varies, span, 0.0) * length / np.sqrt(np.maximum(count, 1))

    # Each column is stretched to its weight in the analysis: a Euclidean length of 1 with unit
    # variance, and otherwise its standard deviation over the largest one.
    wanted = varies * 1.0 if unit_variance else std / (std.max() or 1.0)
    stretch = wanted / np.where(varies, length, 1.0)
    x *= stretch
    scale = np.divide(span, stretch, out=np.zeros_like(span), where=stretch > 0)
    std[count < FEWEST_SAMPLES] = np.nan
    return Samples(x, present, scale, count, mean, std, peak, global_index)


def _refuse_infinity(table: pd.DataFrame, infinite: Mask) -> None:
    if infinite.any():
        column = table.iloc[:, int(infinite.argmax())]
        raise InputError(
            f"Server {column.name!r} is infinite at {column.abs().idxmax()}. "
            "Give a finite value, or leave the sample empty."
        )


def _global_index(deviations: Floats, present: Mask, mean: Floats) -> Floats:
    """Return the servers' mean load at each sample, or NaN where none has reported.

    It averages their deviations from their own means. An average of the loads themselves would jump
    whenever a server falls silent.
    """
    reporting = present.sum(axis=1)
    level = np.nanmean(mean) if reporting.any() else np.nan
    return level + deviations.sum(axis=1) / np.where(reporting, reporting, np.nan)
