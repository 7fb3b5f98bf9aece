"""One occurrence of a fault, with the raw series of the system around it."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd


@dataclass(frozen=True, eq=False)
class Incident:
    """What a method on series learns from, and is scored on.

    series  a table by time in seconds, with a column "target:metric" for each series
    start   when the fault began, in the same seconds
    target  what the fault struck. Every target that has a column is a candidate
    cause   the kind of fault
    group   incidents of one group are alike, so they never stand on both sides of a split
    id      the name of its file
    system  the name of the folder that it was read from
    """

    series: pd.DataFrame
    start: float
    target: str
    cause: str
    group: str
    id: str = ""
    system: str = ""

    def __repr__(self) -> str:
        return f"<Incident {self.id}: {self.cause} of {self.target}>"


class SeriesName(NamedTuple):
    """The parts of a column's name. A target's name may hold colons, and a metric's may not."""

    target: str
    metric: str

    @classmethod
    def of(cls, column: str) -> "SeriesName":
        """Take a name such as "video:cpu_pct" apart."""
        target, _, metric = column.rpartition(":")
        return cls(target, metric)

    @property
    def kind(self) -> str:
        """The metric's first word, such as "cpu" or "latency"."""
        return re.split(r"[\W_]", self.metric.strip())[0].lower()


def targets_of(series: pd.DataFrame) -> list[str]:
    """Return the candidates of an incident, in the order of their first columns."""
    return list(dict.fromkeys(column.rpartition(":")[0] for column in series.columns.tolist()))
