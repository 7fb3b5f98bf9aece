"""The paper's cost comparison (section 6), measured: PCA against the analysis of each server."""

import time
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits

from qosdx.characterization.autocorrelation import lagged_products_fft
from qosdx.characterization.dimensions import decompose
from qosdx.characterization.paper.filtering import low_pass
from qosdx.characterization.samples import Floats, prepare
from qosdx.characterization.settings import DEFAULTS
from qosdx.characterization.synthetic import planted_fleet

CLAIM = "The paper finds PCA cheaper than the per-server analysis up to 1,000 servers."
SAMPLES = 1440  # This is five working days, as in the paper's figure 7.
SIZES = (50, 100, 200, 500, 1000)  # Fleets of this many servers are timed.
_REPEATS = 3
# The filter removes cycles shorter than this, an hour. Its running time does not depend on that.
_FILTERED_SAMPLES = 12


def _quadratic(x: Floats) -> object:
    """Return each column's lagged products at every lag, by direct sums in O(n^2)."""
    columns = np.ascontiguousarray(x.T)
    return [np.correlate(column, column, "full") for column in columns]


def _lag_one(x: Floats) -> object:
    """Return each column's sum of products at lag 1, which is all that the classes need."""
    return np.einsum("ij,ij->j", x[1:], x[:-1])


_AUTOCORRELATIONS = {
    "by quadratic sums": _quadratic,
    "by FFT": lagged_products_fft,
    "at lag 1 only": _lag_one,
}


def measure_cost(
    sizes: Sequence[int], progress: Callable[[int, int], None] | None = None
) -> pd.DataFrame:
    """Time PCA and the per-server analysis on one core, with each way to get autocorrelations.

    Both sides start from the centred samples of a planted fleet. PCA is followed by the
    autocorrelations of its relevant dimensions. The per-server analysis takes every server's
    variance and autocorrelation, with the paper's filter first or without.

    Args:
        sizes: The numbers of servers to try.
        progress: Called after each size, with the number of sizes done and their total.

    Returns:
        A row for each size and each way. The columns are `autocorrelation` (the way), `servers`,
        `relevant_dimensions`, and the times `pca_ms`, `truncated_pca_ms`, `per_server_ms` and
        `filtered_ms`.
    """
    rows = []
    for done, size in enumerate(sizes, start=1):
        rows += _measure(size)
        if progress:
            progress(done, len(sizes))
    return pd.DataFrame(rows)


def _measure(size: int) -> list[dict[str, object]]:
    """Return the rows of timings for one fleet, whose classes have the paper's proportions."""
    deterministic, random = round(size * 17 / 50), round(size * 13 / 50)
    values, _ = planted_fleet(deterministic, random, size - deterministic - random, samples=SAMPLES)
    samples = prepare(values)
    solve = partial(decompose, samples.deviations, DEFAULTS.energy_pct)
    dimensions = solve()
    solving_ms = cpu_ms(solve)
    variances_ms = cpu_ms(lambda: samples.energy)
    truncating_ms = cpu_ms(partial(truncated_series, samples.deviations, dimensions.relevant))
    filtering_ms = cpu_ms(partial(low_pass, samples.deviations, _FILTERED_SAMPLES))
    rows: list[dict[str, object]] = []
    for name, compute in _AUTOCORRELATIONS.items():
        of_dimensions_ms = cpu_ms(partial(compute, dimensions.series))
        per_server_ms = variances_ms + cpu_ms(partial(compute, samples.deviations))
        row = {
            "autocorrelation": name,
            "servers": size,
            "relevant_dimensions": dimensions.relevant,
            "pca_ms": solving_ms + of_dimensions_ms,
            "truncated_pca_ms": truncating_ms + of_dimensions_ms,
            "per_server_ms": per_server_ms,
            "filtered_ms": filtering_ms + per_server_ms,
        }
        rows.append(row)
    return rows


def truncated_series(x: Floats, count: int) -> Floats:
    """Return the first `count` dimensions by a randomized SVD (Halko, Martinsson and Tropp 2011).

    This stands in for the paper's FastPCA. It has the advantage of being told how many dimensions
    are relevant.
    """
    return randomized_svd(x, count, n_iter=1, random_state=0)[0]


def cpu_ms(work: Callable[[], object]) -> float:
    """Return the CPU time that `work` needs, as the least time of a few tries on one thread.

    `process_time` will not do: on Windows it ticks every 15.6 ms.
    """
    tries = []
    with threadpool_limits(1):
        for _ in range(_REPEATS):
            start = time.perf_counter()
            work()
            tries.append(time.perf_counter() - start)
    return 1000 * min(tries)


def cost_sentences(timings: pd.DataFrame) -> list[str]:
    """Return sentences on the timings from `measure_cost`.

    For each way to compute an autocorrelation, one says where PCA beats the filtered analysis. The
    last says where the truncated PCA beats the full one.
    """
    lines = []
    for name, rows in timings.groupby("autocorrelation", sort=False):
        wins = rows["servers"][rows["pca_ms"] < rows["filtered_ms"]]
        if wins.empty:
            winner = "the per-server analysis is faster at every size"
        elif len(wins) == len(rows):
            winner = "PCA is faster at every size"
        elif wins.equals(rows["servers"].head(len(wins))):
            winner = f"PCA is faster up to {wins.max():,} servers"
        else:
            winner = f"PCA is faster only at {_listed(wins)} servers"
        largest = rows.iloc[-1]
        lines.append(
            f"Autocorrelation {name}: {winner}. At {largest['servers']:,}, PCA takes "
            f"{largest['pca_ms'] / largest['filtered_ms']:.3g} times as long."
        )
    largest = timings.loc[timings["servers"].idxmax()]
    by_size = timings.drop_duplicates("servers")
    faster = by_size["servers"][by_size["truncated_pca_ms"] < by_size["pca_ms"]]
    sizes = f"at {_listed(faster)} servers" if len(faster) else "at no size"
    lines.append(
        f"Truncated PCA beats the full one {sizes}. At {largest['servers']:,}, it has "
        f"{largest['relevant_dimensions']} relevant dimensions to find."
    )
    return lines


def _listed(sizes: pd.Series) -> str:
    """Return sizes of fleets as text, such as "500, 1,000"."""
    return ", ".join(f"{size:,}" for size in sizes)
