"""What every reader of telemetry returns: columns of samples that share their times."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path
from typing import NamedTuple

import numpy as np

HEADER_ROW, FILE_NAME = "the header", "the file"


class TimeBase(Enum):
    """What a block's times count."""

    UTC = "seconds since 1970"
    LOCAL = "seconds since 1970 on a wall clock in an unknown zone"
    ELAPSED = "seconds since some start"
    ROWS = "rows, for a file without times"


class Label(NamedTuple):
    """What a column measures. A server of None is the one that the file is named after."""

    server: str | None
    metric: str | None
    unit: str = ""  # that its cells had


@dataclass(frozen=True)
class Block:
    """`values[i, j]` is `labels[j]` at `times[i]`. Rows are in the file's order."""

    path: Path
    clock: TimeBase
    times: np.ndarray
    labels: list[Label]
    values: np.ndarray
    named_by: str = HEADER_ROW  # what gave the servers their names
    has_sure_servers: bool = False  # whether their names come from a column such as `host`
    hints: tuple[str, ...] = ()  # text that came with the values; see `hints.py`

    def select(self, columns: Sequence[int]) -> Block:
        """The same block with only these columns."""
        if len(columns) == len(self.labels):
            return self
        labels = [self.labels[column] for column in columns]
        return replace(self, labels=labels, values=self.values[:, columns])

    def take(self, rows: np.ndarray | slice) -> Block:
        """The same block with only these rows."""
        return replace(self, times=self.times[rows], values=self.values[rows])

    def step(self) -> float | None:
        """The usual distance between its times, if it has two."""
        distances = np.diff(np.unique(self.times))
        return float(np.sort(distances)[(len(distances) - 1) // 2]) if len(distances) else None
