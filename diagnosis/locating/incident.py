"""An incident: one occurrence of a fault, with the raw time series of the system around it.

A *target* is a part of the system that a fault can strike, such as a task, a node or a service.
Each series is one metric of one target, in a column named "target:metric".
"""

import re
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd


@dataclass(frozen=True, eq=False)
class Incident:
    """One occurrence of a fault, which a method on series learns from or is scored on.

    Attributes:
        series: A table whose index is the time in seconds. It has a column "target:metric" for each
            series, and NaN for a missing reading. Every target that has a column is a candidate.
        start: The time at which the fault began, in the seconds of that index.
        target: The task, node, link or service that the fault struck.
        cause: The kind of fault, such as "cpu_hog".
        group: A name that incidents share if they are near copies. A cross-validation never puts
            one group on both sides of a split.
        id: The name of the incident's file of series, without its suffix.
        system: The name of the folder that the incident was read from.

    Examples:
        >>> import pandas as pd
        >>> from qosdx.diagnosis import Incident
        >>> series = pd.DataFrame({"cart:cpu_pct": [12, 13, 96], "db:cpu_pct": [40, 41, 40]})
        >>> Incident(series, start=2, target="cart", cause="cpu_hog", group="cart", id="monday")
        <Incident monday: cpu_hog of cart>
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
    """The two parts of a column's name, "target:metric".

    Attributes:
        target: The part before the last colon. It may hold colons itself.
        metric: The part after the last colon.
    """

    target: str
    metric: str

    @classmethod
    def of(cls, column: str) -> "SeriesName":
        """Return the parts of a name such as "video:cpu_pct"."""
        target, _, metric = column.rpartition(":")
        return cls(target, metric)

    @property
    def kind(self) -> str:
        """The metric's first word, such as "cpu" or "latency"."""
        return re.split(r"[\W_]", self.metric.strip())[0].lower()


def targets_of(series: pd.DataFrame) -> list[str]:
    """Return the targets that have a series, in the order of their first columns."""
    return list(dict.fromkeys(column.rpartition(":")[0] for column in series.columns.tolist()))
