"""The network as declared: a link between any two nodes, with a latency and a bandwidth."""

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
    """A link as declared. A message may also have to wait for those before it."""

    latency_ns: int = 0
    bandwidth_mbps: float | None = None  # None means that there is no limit.

    @property
    def ns_per_bit(self) -> float:
        return SECOND / (1e6 * self.bandwidth_mbps) if self.bandwidth_mbps else 0.0

    def sending_ns(self, message_kb: float) -> float:
        """Return for how long a message of this size occupies the link."""
        return message_kb * BITS_A_KB * self.ns_per_bit


class NetworkSpec(NamedTuple):
    """A network as declared: the `usual` link, and the `special` ones that differ from it."""

    usual: LinkSpec = LinkSpec()
    special: Mapping[Ends, LinkSpec] = {}

    def link(self, ends: Ends) -> LinkSpec:
        return self.special.get(ends, self.usual)


INSTANT = NetworkSpec()  # Messages take no time on this network.


def ends_of(one: int, other: int) -> Ends:
    return (one, other) if one < other else (other, one)


def routes(senders: Iterable[int], receivers: Iterable[int]) -> Iterator[Ends]:
    """Yield the link of each message between two stages, given the nodes of their replicas."""
    return (ends_of(one, other) for one, other in product(senders, receivers) if one != other)


def links_along(hosts: Sequence[Sequence[int]], edges: Iterable[Edge]) -> list[Ends]:
    """Return the links that a chain's edges use, given the nodes of each stage."""
    hops = (routes(hosts[sender], hosts[receiver]) for sender, receiver in edges)
    return list(dict.fromkeys(ends for hop in hops for ends in hop))


def link_name(ends: Sequence[int], nodes: Sequence[str]) -> str:
    """Return the name of a link, such as "n1~n2"."""
    return JOINT.join(nodes[end] for end in ends)


def named_ends(name: str, nodes: Sequence[str]) -> Ends:
    """Return the link that is named by its nodes, in any order. Raises InputError if none is."""
    parts = str(name).split(JOINT)
    if len(parts) != 2 or parts[0] == parts[1]:
        example = JOINT.join(nodes[:2])
        raise InputError(f"There is no link {name!r}. Name two different nodes, as in {example!r}.")
    for part in parts:
        if part not in nodes:
            raise InputError(f"There is no node {part!r} for the link. {suggest(part, nodes)}")
    return ends_of(nodes.index(parts[0]), nodes.index(parts[1]))
