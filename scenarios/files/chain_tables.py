"""The keys of `[[chains]]` and `[network]`. Their descriptions here are the scenario reference."""

from typing import Self

from pydantic import Field, StrictBool, model_validator

from qosdx.core.schema import Duration, Name, Period, Positive, Table, written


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
    bandwidth_mbps: Positive | None = None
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
    bandwidth_mbps: Positive | None = None
    """Megabits a second of each link, for both directions together; by default without limit."""
    links: tuple[LinkTable, ...] = ()
