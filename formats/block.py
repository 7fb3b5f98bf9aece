"""The block, which is what every reader of telemetry returns: columns of samples with shared times.

Each column is one series, labelled with its server and its metric. A file gives one block or
several. The blocks of all files are later merged onto one grid of evenly spaced times.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path
from typing import NamedTuple

import numpy as np

# These are two of the values of `Block.named_by`.
HEADER_ROW, FILE_NAME = "the header", "the file"


class TimeBase(Enum):
    """The kind of clock that a block's times are measured on."""

    UTC = "seconds since 1970"
    LOCAL = "seconds since 1970 on a wall clock in an unknown zone"
    ELAPSED = "seconds since some start"
    ROWS = "rows, for a file without times"


class Label(NamedTuple):
    """What one column of samples measures.

    Attributes:
        server: The server's name. None stands for the server that the file is named after.
        metric: The metric's name, or None if the file gives none.
        unit: The unit that was written in the column's cells, or "".
    """

    server: str | None
    metric: str | None
    unit: str = ""


@dataclass(frozen=True)
class Block:
    """Columns of samples from one file that share their times.

    Attributes:
        path: The file.
        clock: The kind of clock that the times are measured on.
        times: The time of each row, in the file's order. They are seconds, or row numbers for a
            file without times.
        labels: The server and the metric of each column.
        values: The samples. `values[i, j]` is that of `labels[j]` at `times[i]`, or NaN.
        named_by: Where the servers' names were found, as messages word it.
        has_sure_servers: Whether the servers' names come from a column with a name like `host`.
        hints: Text that came with the values but was not used, and that may name their metric.
    """

    path: Path
    clock: TimeBase
    times: np.ndarray
    labels: list[Label]
    values: np.ndarray
    named_by: str = HEADER_ROW
    has_sure_servers: bool = False
    hints: tuple[str, ...] = ()

    def select(self, columns: Sequence[int]) -> Block:
        """Return the block with only the given columns."""
        if len(columns) == len(self.labels):
            return self
        labels = [self.labels[column] for column in columns]
        return replace(self, labels=labels, values=self.values[:, columns])

    def take(self, rows: np.ndarray | slice) -> Block:
        """Return the block with only the given rows."""
        return replace(self, times=self.times[rows], values=self.values[rows])

    def step(self) -> float | None:
        """Return the median interval between distinct times, or None if there is no interval."""
        distances = np.diff(np.unique(self.times))
        if not len(distances):
            return None
        middle = (len(distances) - 1) // 2  # Of two middle intervals, this is the shorter.
        return float(np.sort(distances)[middle])
