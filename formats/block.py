"""Every reader of telemetry returns blocks, which are columns of samples that share their times."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path
from typing import NamedTuple

import numpy as np

HEADER_ROW, FILE_NAME = "the header", "the file"


class TimeBase(Enum):
    """The kind of clock that a block's times are measured on."""

    UTC = "seconds since 1970"
    LOCAL = "seconds since 1970 on a wall clock in an unknown zone"
    ELAPSED = "seconds since some start"
    ROWS = "rows, for a file without times"


class Label(NamedTuple):
    """The server and the metric of one column.

    A server of None stands for the server that the file is named after.
    """

    server: str | None
    metric: str | None
    unit: str = ""  # the unit that was written in the column's cells


@dataclass(frozen=True)
class Block:
    """Columns of samples from one file that share their times.

    `values[i, j]` is the sample of `labels[j]` at `times[i]`. The rows are in the file's order.
    """

    path: Path
    clock: TimeBase
    times: np.ndarray
    labels: list[Label]
    values: np.ndarray
    named_by: str = HEADER_ROW  # the source of the servers' names, as messages word it
    has_sure_servers: bool = False  # whether the servers' names come from a column like `host`
    hints: tuple[str, ...] = ()  # unread text that came with the values; see `names/hints.py`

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
        return float(np.sort(distances)[(len(distances) - 1) // 2]) if len(distances) else None
