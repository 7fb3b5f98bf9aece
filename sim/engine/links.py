"""The links while they run, and the kernel's tables of links and messages.

A link is known by its *ends*, the indexes of its two nodes. Each is made when it is first needed,
since most pairs of nodes never exchange a message.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from qosdx.core.compiling import table, view
from qosdx.sim.effect import NO_EFFECT, Effect
from qosdx.sim.engine.kernel.chains import traffic
from qosdx.sim.engine.kernel.jobs import LONGEST_JOB_NS
from qosdx.sim.engine.kernel.records import NONE
from qosdx.sim.engine.tables import Tables, doubled, free_rows
from qosdx.system.network import Ends, LinkSpec, NetworkSpec, link_name, named_ends

MOST_FOREIGN = 0.98  # Foreign traffic takes at most this share, so messages always get through.


class Link:
    """The link between two nodes. Advance the chains to now before changing its `effect`.

    Attributes:
        index: The link's row in the kernel's table of links.
        effects: The effect of each fault on the link.
        effect: Those effects combined.
    """

    def __init__(self, spec: LinkSpec, index: int, ends: Ends, name: str) -> None:
        self.spec = spec
        self.index = index
        self.ends = ends
        self.name = name
        self.effects: dict[object, Effect] = {}
        self.effect = NO_EFFECT


def link_slowness(effect: Effect) -> float:
    """Return how many times as long messages take on a link under this effect.

    Foreign traffic takes its share of the bandwidth, and stretches the latency by the same factor.
    """
    return 1 / (1 - min(effect.foreign_traffic, MOST_FOREIGN))


class Links(dict[Ends, Link]):
    """The links in use, by their ends. Looking up a new pair of ends makes that link.

    The links keep the order in which they were made, which is also the order of their rows.

    Attributes:
        arrays: The kernel's `TrafficTables`. They are replaced when they grow.
    """

    def __init__(self, spec: NetworkSpec, nodes: Sequence[str], tables: Tables) -> None:
        super().__init__()
        self._spec = spec
        self._nodes = nodes
        self._tables = tables
        self._widest = 0  # One job sends at most this many messages.
        self.arrays: Any = traffic.TrafficTables(
            progress=table(traffic.ChainProgress, 1),
            links=table(traffic.LinkRow, 0),
            messages=free_rows(traffic.MessageRow, 0, 1),
            agenda=table(traffic.Turn, 0),
        )
        self._progress = view(self.arrays.progress)[0]
        self._progress.spare_messages = 1
        self._progress.ready = self._progress.replica = NONE
        self._add_rows(0)

    def __missing__(self, ends: Ends) -> Link:
        index = len(self)
        node = self._tables.rows.nodes[ends[1]]
        if index == len(self.arrays.links):
            self._add_rows(max(1, index))
        # The new link goes to the front of the list that its higher node keeps.
        row = self.arrays.links[index]
        row["other"] = ends[0]
        row["next"] = node.link
        node.link = index
        link = self[ends] = Link(self._spec.link(ends), index, ends, link_name(ends, self._nodes))
        self.refresh(link)
        return link

    def named(self, name: str) -> Link:
        """Return the link that has a name such as "n1~n2".

        Raises:
            InputError: If the name is not made of two different nodes that exist.
        """
        return self[named_ends(name, self._nodes)]

    def refresh(self, link: Link) -> None:
        """Set a link's latency, speed and loss from its effect, for messages sent from now on."""
        row, slowness = self.arrays.links[link.index], link_slowness(link.effect)
        row["latency_ns"] = round(min(link.spec.latency_ns * slowness, LONGEST_JOB_NS))
        row["ns_per_bit"] = link.spec.ns_per_bit * slowness
        row["loss"] = link.effect.loss

    def prepare(self, needed: Sequence[Ends], messages: int) -> None:
        """Make the `needed` links, and reserve room for a job that sends this many `messages`."""
        for ends in needed:
            self[ends]  # Looking a link up makes it.
        self._progress.spare_messages -= max(0, messages - self._widest)
        self._widest = max(self._widest, messages)

    @property
    def messages_under_way(self) -> int:
        """The number of messages that wait for a link or travel on one."""
        return len(self.arrays.messages) - self._widest - int(self._progress.spare_messages)

    def make_room(self) -> None:
        """Grow the table of messages until it has room for all that any one job can send."""
        progress = self._progress
        while progress.spare_messages < 0:
            rows = len(self.arrays.messages)
            messages = doubled(self.arrays.messages, traffic.MessageRow)
            # The new rows go to the front of the free list.
            messages["next"][-1] = progress.free_message
            progress.free_message = rows
            progress.spare_messages += rows
            self.arrays = self.arrays._replace(messages=messages)

    def _add_rows(self, count: int) -> None:
        """Add `count` rows to the table of links, and make an agenda that has room for them."""
        more, state = table(traffic.LinkRow, count), self._tables.arrays
        more["first"] = more["waiting"] = NONE
        links = np.concatenate([self.arrays.links, more], dtype=more.dtype)
        turns = len(state.nodes) + len(state.sources) + len(links)
        leaves = 2 ** (turns - 1).bit_length()  # This rounds up to a power of 2.
        self.arrays = self.arrays._replace(links=links, agenda=table(traffic.Turn, 2 * leaves))
