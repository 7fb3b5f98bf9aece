"""The keys of `[[chains]]` and `[network]`. Their descriptions here are the scenario reference."""

import json
from collections import Counter
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Annotated, Self

from pydantic import Field, Strict, StrictBool, model_validator

from qosdx.core.schema import Duration, Name, Period, Positive, Table, choice, written
from qosdx.system.spec import COMMUNICATIONS

MOST_STAGES = 50  # The analysis of a chain recurses through its stages.

# Beyond a terabyte, or below a bit a second, a unit is wrong and times would overflow.
Kilobytes = Annotated[float, Strict(), Field(ge=0, le=1e9)]
Bandwidth = Annotated[float, Strict(), Field(ge=1e-6)]


class ChainTable(Table):
    """Tasks that pass data on to each other, with one deadline from end to end."""

    name: Name
    """Its name."""
    stages: tuple[Name, ...] | None = Field(None, min_length=1, max_length=MOST_STAGES)
    """Its tasks, if they form a line, from the first to the last. There are 50 at most."""
    edges: tuple[tuple[Name, ...], ...] | None = Field(None, min_length=1)
    """Instead of `stages`, for forks and joins: pairs of a sender and a receiver."""
    communication: str = choice("trigger", COMMUNICATIONS)
    """With `trigger`, a stage's inputs release it. With the others, each stage has a period."""
    deadline_ns: Period
    """The most latency, from the first release. With periodic stages, the most age of the data."""
    weight: Positive = 1.0
    """Factor on its utility."""
    hard: StrictBool = False
    """An instance that is late or lost, or an output that is stale, is a system failure."""

    @model_validator(mode="after")
    def _has_one_shape(self) -> Self:
        if self.stages is None and self.edges is None:
            raise ValueError('it has no tasks. Add stages = ["a", "b"], or edges = [["a", "b"]].')
        if self.stages is not None and self.edges is not None:
            raise ValueError("it has both stages and edges. Keep only one of the two keys.")
        if self.edges is not None:
            _check_edges(self.edges, self.is_periodic)
        return self

    @property
    def is_periodic(self) -> bool:
        """Whether each stage has a period of its own."""
        return self.communication != "trigger"

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """The sender and the receiver of each edge, whichever key states them."""
        return [
            (sender, receiver) for sender, receiver in self.edges or pairwise(self.stages or ())
        ]

    @property
    def tasks(self) -> tuple[str, ...]:
        """The names of its stages, each after all that send to it."""
        return self.stages or _in_order(self.edges)

    @property
    def sources(self) -> list[str]:
        """The names of the stages to which no other sends."""
        receivers = {receiver for _, receiver in self.pairs}
        return [name for name in self.tasks if name not in receivers]


@lru_cache(maxsize=1024)  # A run asks for each chain's order many times.
def _in_order(edges: tuple[tuple[str, ...], ...]) -> tuple[str, ...]:
    """Return the tasks of these edges in topological order. Raises CycleError if there is none."""
    sorter: TopologicalSorter[str] = TopologicalSorter()
    for sender, receiver in edges:
        sorter.add(sender)
        sorter.add(receiver, sender)
    return tuple(sorter.static_order())


def _check_edges(edges: tuple[tuple[str, ...], ...], is_periodic: bool) -> None:
    """Raise ValueError unless the edges are distinct pairs, and form a graph that can be run."""
    for edge, times in Counter(edges).items():
        if len(edge) != 2:
            raise ValueError(f'the edge {json.dumps(edge)} is no pair. Write each as ["a", "b"].')
        if times > 1:
            raise ValueError(f"the edge {json.dumps(edge)} is listed {times} times. Keep one.")
    try:
        tasks = _in_order(edges)
    except CycleError as error:
        cycle = " -> ".join(error.args[1])
        raise ValueError(f"its edges form a cycle, {cycle}. Remove one of those.") from None
    if len(tasks) > MOST_STAGES:
        raise ValueError(f"it has {len(tasks)} stages, and the limit is {MOST_STAGES}. Split it.")
    if is_periodic and set(edges) != set(pairwise(tasks)):
        raise ValueError(
            "periodic stages form a line, and these edges fork or join. Write one chain for each "
            "path. Such chains may share tasks."
        )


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
