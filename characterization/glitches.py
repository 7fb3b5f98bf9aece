"""Samples that no server could have had, such as a counter that wrapped around.

Energy is a sum of squares, so a single one would outweigh all the others.
"""

import numpy as np
import pandas as pd

from qosdx.characterization.samples import as_table

_FEWEST_SAMPLES = 12  # with fewer, nothing is usual yet
_RARE = 0.005  # the share of a server's samples, but at least one, that may be absurd
_PERCENT = 120  # real percentages overshoot a little
_BEYOND_PERCENT = 150
_REACH = 10  # in other units, times the range of all servers together


def set_aside(values: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`values` with each absurd sample as a gap, and those: `server`, `sample` and `value`.

    A sample is absurd if it lies far outside all that any server usually shows. So a quiet
    server's spike to 100% stays.
    """
    table = as_table(values)
    x = table.to_numpy(dtype=float, na_value=np.nan)
    low, high = _limits(x)
    rows, columns = np.nonzero(absurd := (x < low) | (x > high))
    found = {"server": table.columns[columns], "sample": rows, "value": x[rows, columns]}
    return table.mask(absurd) if len(rows) else table, pd.DataFrame(found)


def _limits(x: np.ndarray) -> tuple[float, float]:
    rare = max(1, int(_RARE * len(x)))
    if len(x) < _FEWEST_SAMPLES:
        return -np.inf, np.inf
    # Partitioning puts gaps last.
    low, high = (
        sign * np.fmin.reduce(np.partition(sign * x, rare, axis=0)[rare]) for sign in (1, -1)
    )
    reach = _REACH * max(high - low, abs(high), abs(low))
    if not reach > 0:  # all is zero but for blips, which are then the news
        return -np.inf, np.inf
    if low >= 0 and high <= _PERCENT:
        return -min(reach, _BEYOND_PERCENT), _BEYOND_PERCENT
    return low - reach, high + reach
