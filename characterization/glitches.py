"""The removal of absurd samples, which no server could have had, such as a wrapped counter.

The analysis works on sums of squares, so a single such sample would outweigh all the others. The
*usual range* covers the samples of all servers, without each one's few most extreme ones.
"""

import numpy as np
import pandas as pd

from qosdx.characterization.samples import as_table

_FEWEST_SAMPLES = 12  # With fewer samples there is no usual range, and nothing is set aside.
_RARE = 0.005  # This share of a server's samples, and at least one, may be absurd at each end.
_PERCENT = 120  # A usual range up to here is taken as percent, since real ones overshoot a little.
_BEYOND_PERCENT = 150  # A percentage above this is absurd.
# In other units, an absurd sample lies outside the usual range by this many times that range's
# width or its largest magnitude, whichever is more.
_REACH = 10


def set_aside(values: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Replace absurd samples, such as a counter that wrapped around, by gaps.

    The *usual range* covers the samples of all servers, without each one's most extreme 0.5%. If it
    lies within 0 to 120, a sample is absurd above 150, or far below zero. Otherwise a sample must
    lie outside that range by ten times its width or its largest magnitude, whichever is more. So a
    quiet server's spike to 100% stays. Nothing is set aside in a table of fewer than 12 rows.

    Args:
        values: A column for each server and a row for each sample. NaN marks a gap.

    Returns:
        The table with NaN for each absurd sample, and a table of those samples. Its columns are
        `server`, `sample` (the number of the row, from 0) and `value`.

    Raises:
        InputError: If the table has no columns, two columns of one name, or a column that is not
            numeric.

    Examples:
        >>> from qosdx.characterization import planted_fleet, set_aside
        >>> values, _ = planted_fleet(2, 1, 1, samples=288)
        >>> values.iloc[100, 0] = 2**32
        >>> cleaned, absurd = set_aside(values)
        >>> absurd.to_dict("records")
        [{'server': 's00', 'sample': 100, 'value': 4294967296.0}]
    """
    table = as_table(values)
    x = table.to_numpy(dtype=float, na_value=np.nan)
    low, high = _limits(x)
    absurd = (x < low) | (x > high)
    rows, columns = np.nonzero(absurd)
    found = {"server": table.columns[columns], "sample": rows, "value": x[rows, columns]}
    cleaned = table.mask(absurd) if len(rows) else table
    return cleaned, pd.DataFrame(found)


def _limits(x: np.ndarray) -> tuple[float, float]:
    """Return the lowest and the highest value that are not absurd in this table."""
    rare = max(1, int(_RARE * len(x)))
    if len(x) < _FEWEST_SAMPLES:
        return -np.inf, np.inf
    low = _usual_minimum(x, rare)
    high = -_usual_minimum(-x, rare)
    reach = _REACH * max(high - low, abs(high), abs(low))
    if not reach > 0:  # If all is zero but for rare blips, those are the signal and must stay.
        return -np.inf, np.inf
    if low >= 0 and high <= _PERCENT:
        return -min(reach, _BEYOND_PERCENT), _BEYOND_PERCENT
    return low - reach, high + reach


def _usual_minimum(x: np.ndarray, rare: int) -> float:
    """Return the lowest sample of any server, leaving out each server's `rare` lowest."""
    by_server = np.partition(x, rare, axis=0)[rare]  # Partitioning puts gaps last.
    return np.fmin.reduce(by_server)
