"""The keys of `[[chains]]` and `[network]`. Their descriptions here are the scenario reference."""

from typing import Annotated, Self

from pydantic import Field, Strict, StrictBool, model_validator

from qosdx.core.schema import Duration, Name, Period, Positive, Table, written

# Beyond a terabyte, or below a bit a second, a unit is wrong and times would overflow.
Kilobytes = Annotated[float, Strict(), Field(ge=0, le=1e9)]
Bandwidth = Annotated[float, Strict(), Field(ge=1e-6)]


class ChainTable(Table):
    """Tasks that each release the next, with one deadline from end to end."""

    name: Name
    """Its name."""
    stages: tuple[Name, ...] = Field(min_length=1, max_length=50)  # the analysis recurses
    """Its tasks, in order, and 50 at most. Only the first has a period, or releases."""
    deadline_ns: Period
    """Counted from the first stage's release. It may exceed the period."""
    weight: Positive = 1.0
    """Factor on its utility."""
    hard: StrictBool = False
    """An instance that is late or lost is a system failure."""


class LinkTable(Table):
    """A link that differs from the others."""

    between: tuple[Name, ...]
    """Its two nodes."""
    latency_ns: Duration | None = None
    """Instead of the network's."""
    bandwidth_mbps: Bandwidth | None = None
    """Instead of the network's."""

    @model_validator(mode="after")
    def _two_nodes(self) -> Self:
        if not len(self.between) == len(set(self.between)) == 2:
            raise ValueError('a link joins two different nodes. Write between = ["n1", "n2"].')
        return self


class NetworkTable(Table):
    """A link between any two nodes. Without this table, messages take no time."""

    latency_ns: Duration = written("0s")
    """Time that a message travels, once it is sent."""
    bandwidth_mbps: Bandwidth | None = None
    """Megabits a second of each link, for both directions together; by default without limit."""
    links: tuple[LinkTable, ...] = ()
