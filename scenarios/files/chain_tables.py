"""The keys of a scenario's `[[chains]]` and `[network]`.

A *chain* is a directed graph of tasks, its *stages*, with one deadline from end to end. An *edge*
leads from a stage that sends a message to a stage that receives it. This file checks each table
alone, and `chain_rules.py` checks the chains against the tasks and nodes.

The docstring of each class and of each key is printed in the manual's reference of scenario keys.
"""

import json
from collections import Counter
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Annotated, Self

from pydantic import Field, Strict, StrictBool, model_validator

from qosdx.core.schema import Duration, Name, Period, Positive, Table, choice, written
from qosdx.system.spec import COMMUNICATIONS

MOST_STAGES = 50  # A chain's length is limited, because its analysis recurses through its stages.

# A message is a terabyte at most, and a link carries at least a bit a second. Beyond those bounds
# the unit must be wrong, and the time to send a message would overflow.
Kilobytes = Annotated[float, Strict(), Field(ge=0, le=1e9)]
Bandwidth = Annotated[float, Strict(), Field(ge=1e-6)]


class ChainTable(Table):
    """A chain: tasks that pass data on to each other, with one deadline from end to end.

    The chain's tasks are its *stages*, and one pass of data through them is an *instance*.
    """

    name: Name
    """The name by which results refer to the chain."""
    stages: tuple[Name, ...] | None = Field(None, min_length=1, max_length=MOST_STAGES)
    """The names of the chain's tasks from the first to the last, if they form a line. There may be
    50 at most.
    """
    edges: tuple[tuple[Name, ...], ...] | None = Field(None, min_length=1)
    """Pairs of a sending and a receiving task, such as `[["a", "b"], ["a", "c"]]`. Give these
    instead of `stages` if the chain forks or joins.
    """
    communication: str = choice("trigger", COMMUNICATIONS)
    """How data passes between stages. With `trigger`, a stage is released when its inputs arrive.
    Otherwise each stage has its own period, and takes the newest input. With `implicit`, a job
    reads when it starts and writes when it completes. With `let` (logical execution time), it reads
    at its release and writes at its deadline.
    """
    deadline_ns: Period
    """The longest time allowed from an instance's first release until all its stages have
    completed. If the stages are periodic, it is the greatest age allowed for the data in the
    output.
    """
    weight: Positive = 1.0
    """How much the chain matters. The utility that it earns is multiplied by this weight."""
    hard: StrictBool = False
    """If true, a late or lost instance, or an output that is too old, counts as a failure of the
    system.
    """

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
        """The sender and the receiver of each edge, whether `stages` or `edges` states them."""
        edges = self.edges or pairwise(self.stages or ())
        return [(sender, receiver) for sender, receiver in edges]

    @property
    def tasks(self) -> tuple[str, ...]:
        """The names of the stages in topological order: each comes after all that send to it."""
        return self.stages or _in_order(self.edges)

    @property
    def sources(self) -> list[str]:
        """The names of the sources, which are the stages to which no other stage sends."""
        receivers = {receiver for _, receiver in self.pairs}
        return [name for name in self.tasks if name not in receivers]


@lru_cache(maxsize=1024)  # A run asks for each chain's order many times.
def _in_order(edges: tuple[tuple[str, ...], ...]) -> tuple[str, ...]:
    """Return the tasks of these edges in topological order.

    Raises:
        CycleError: If the edges form a cycle.
    """
    sorter: TopologicalSorter[str] = TopologicalSorter()
    for sender, receiver in edges:
        sorter.add(sender)
        sorter.add(receiver, sender)
    return tuple(sorter.static_order())


def _check_edges(edges: tuple[tuple[str, ...], ...], is_periodic: bool) -> None:
    """Check that the edges are distinct pairs, and form a graph that can be simulated.

    Raises:
        ValueError: If an edge is no pair or is repeated, or if the graph has a cycle or too many
            stages, or has periodic stages and is not a line.
    """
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
    """A link between two nodes whose latency or bandwidth differs from the rest of the network."""

    between: tuple[Name, ...]
    """The names of the two nodes that the link joins, in either order."""
    latency_ns: Duration | None = None
    """The time that a message travels on this link. By default, it is `network.latency`."""
    bandwidth_mbps: Bandwidth | None = None
    """This link's bandwidth in megabits a second. By default, it is `network.bandwidth_mbps`."""

    @model_validator(mode="after")
    def _two_nodes(self) -> Self:
        if not len(self.between) == len(set(self.between)) == 2:
            raise ValueError('a link joins two different nodes. Write between = ["n1", "n2"].')
        return self


class NetworkTable(Table):
    """The network, which has a link between every two nodes and carries the messages of chains.

    Without this table, messages take no time.
    """

    latency_ns: Duration = written("0s")
    """The time that a message travels on a link, after it has been sent."""
    bandwidth_mbps: Bandwidth | None = None
    """The bandwidth of each link in megabits a second, which both directions share. By default,
    there is no limit.
    """
    links: tuple[LinkTable, ...] = ()
