"""Telemetry in any supported form, as one table of servers on a regular grid of times."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from qosdx.formats.table import read_table


@dataclass(frozen=True)
class Series:
    """One float column a server, one row a step, indexed by seconds since `start`."""

    values: pd.DataFrame
    step_s: float
    start: pd.Timestamp | None
    metric: str | None
    notes: tuple[str, ...]


def read_series(
    paths: Sequence[Path],
    *,
    metric: str | None = None,
    date_order: str | None = None,
    step_s: float | None = None,
) -> Series:
    """Read a wide CSV file with regular times in its first column."""
    table = read_table(paths[0])
    times, start = table.pop(table.columns[0]), None
    if times.dtype != float:
        times = pd.to_datetime(times)
        start = times.iloc[0]
        times = (times - start).dt.total_seconds()
    values = table.set_axis(times.to_numpy() - times.iloc[0])
    values = values.interpolate(limit=3, limit_area="inside")
    return Series(values, float(times.diff().median()), start, metric, ())
