"""The network as declared: a link between any two nodes, with a latency and a bandwidth.

Links carry the messages between the stages of a chain. A link is known by its *ends*, the indexes
of its two nodes. Stages on one node need no link.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

from qosdx.core.errors import InputError, suggest
from qosdx.core.units import SECOND
from qosdx.system.graphs import Edge

BITS_A_KB = 8000
JOINT = "~"  # This joins the names of two nodes into the name of their link.

Ends = tuple[int, int]  # A link is known by the indexes of its two nodes, the lower first.


class LinkSpec(NamedTuple):
    """A link as declared. It sends one message at a time, so messages may also have to queue."""

    latency_ns: int = 0  # A message arrives this long after its last bit was sent.
    bandwidth_mbps: float | None = None  # This is in megabits a second. None means no limit.

    @property
    def ns_per_bit(self) -> float:
        """The time that one bit takes to send. It is 0 if the bandwidth has no limit."""
        return SECOND / (1e6 * self.bandwidth_mbps) if self.bandwidth_mbps else 0.0

    def sending_ns(self, message_kb: float) -> float:
        """Return for how long a message of this size occupies the link."""
        return message_kb * BITS_A_KB * self.ns_per_bit


class NetworkSpec(NamedTuple):
    """A network as declared: the `usual` link, and the `special` ones that differ from it."""

    usual: LinkSpec = LinkSpec()
    special: Mapping[Ends, LinkSpec] = {}

    def link(self, ends: Ends) -> LinkSpec:
        """Return the declaration of the link between two nodes."""
        return self.special.get(ends, self.usual)


INSTANT = NetworkSpec()  # Messages take no time on this network.


def ends_of(one: int, other: int) -> Ends:
    """Return the ends of the link between two nodes, with the lower index first."""
    return (one, other) if one < other else (other, one)


def routes(senders: Iterable[int], receivers: Iterable[int]) -> Iterator[Ends]:
    """Return an iterator over the link of each message between two stages.

    Each replica of the sender has a message for each replica of the receiver. Two replicas on one
    node need no link, and are left out.

    Args:
        senders: The nodes of the sending stage's replicas.
        receivers: The nodes of the receiving stage's replicas.
    """
    return (ends_of(one, other) for one, other in product(senders, receivers) if one != other)


def links_along(hosts: Sequence[Sequence[int]], edges: Iterable[Edge]) -> list[Ends]:
    """Return the links that a chain's edges use, each link once.

    Args:
        hosts: For each stage, the nodes of its replicas.
        edges: The chain's edges, as pairs of indexes into `hosts`.
    """
    hops = (routes(hosts[sender], hosts[receiver]) for sender, receiver in edges)
    return list(dict.fromkeys(ends for hop in hops for ends in hop))


def link_name(ends: Sequence[int], nodes: Sequence[str]) -> str:
    """Return the name of a link, such as "n1~n2", given its ends and the names of all nodes."""
    return JOINT.join(nodes[end] for end in ends)


def named_ends(name: str, nodes: Sequence[str]) -> Ends:
    """Return the ends of the link that has a name such as "n1~n2".

    Args:
        name: The names of the link's two nodes, in any order, joined by "~".
        nodes: The names of all nodes, by index.

    Raises:
        InputError: If the name is not made of two different nodes that exist.
    """
    parts = str(name).split(JOINT)
    if len(parts) != 2 or parts[0] == parts[1]:
        example = JOINT.join(nodes[:2])
        raise InputError(f"There is no link {name!r}. Name two different nodes, as in {example!r}.")
    for part in parts:
        if part not in nodes:
            raise InputError(f"There is no node {part!r} for the link. {suggest(part, nodes)}")
    return ends_of(nodes.index(parts[0]), nodes.index(parts[1]))
