"""The network as declared: a link between any two nodes, with a latency and a bandwidth."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise, product
from typing import NamedTuple

from qosdx.core.errors import InputError, suggest
from qosdx.core.units import SECOND

BITS_A_KB = 8000
JOINT = "~"  # a link's name is those of its nodes around this

Ends = tuple[int, int]  # of a link: its nodes' indexes, the lower first


class LinkSpec(NamedTuple):
    """What a link takes for a message, apart from the wait for its turn."""

    latency_ns: int = 0
    bandwidth_mbps: float | None = None  # None is without limit

    @property
    def ns_per_bit(self) -> float:
        return SECOND / (1e6 * self.bandwidth_mbps) if self.bandwidth_mbps else 0.0

    def sending_ns(self, message_kb: float) -> float:
        """For how long a message holds the link."""
        return message_kb * BITS_A_KB * self.ns_per_bit


class NetworkSpec(NamedTuple):
    """The `usual` link, and those that differ from it."""

    usual: LinkSpec = LinkSpec()
    special: Mapping[Ends, LinkSpec] = {}

    def link(self, ends: Ends) -> LinkSpec:
        return self.special.get(ends, self.usual)


INSTANT = NetworkSpec()  # on which messages take no time


def ends_of(one: int, other: int) -> Ends:
    return (one, other) if one < other else (other, one)


def routes(senders: Iterable[int], receivers: Iterable[int]) -> Iterator[Ends]:
    """The link of each message of a hop, given the nodes of the two stages' replicas."""
    return (ends_of(one, other) for one, other in product(senders, receivers) if one != other)


def links_along(hosts: Iterable[Sequence[int]]) -> list[Ends]:
    """The links that a chain uses, given the nodes of each stage."""
    return list(dict.fromkeys(ends for hop in pairwise(hosts) for ends in routes(*hop)))


def link_name(ends: Sequence[int], nodes: Sequence[str]) -> str:
    """Such as "n1~n2"."""
    return JOINT.join(nodes[end] for end in ends)


def named_ends(name: str, nodes: Sequence[str]) -> Ends:
    """The reverse, for either order. Raises InputError if the name is not that of a link."""
    parts = str(name).split(JOINT)
    if len(parts) != 2 or parts[0] == parts[1]:
        example = JOINT.join(nodes[:2])
        raise InputError(f"There is no link {name!r}. Name two different nodes, as in {example!r}.")
    for part in parts:
        if part not in nodes:
            raise InputError(f"There is no node {part!r} for the link. {suggest(part, nodes)}")
    return ends_of(nodes.index(parts[0]), nodes.index(parts[1]))
