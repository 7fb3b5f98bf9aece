"""What the kernel knows only where there are chains: links, messages, and whose turn is next."""

from collections.abc import Sequence
from typing import NamedTuple

from qosdx.core.compiling import Index, record


@record
class LinkRow:
    """Between two nodes. Messages in both directions take turns, and none overtakes another."""

    other: Index  # the node with the lower index
    next: Index  # of the node with the higher one
    latency_ns: int
    ns_per_bit: float
    loss: float

    # Its messages, the oldest first:
    first: Index
    waiting: Index  # the first that it has not begun to send
    last: Index
    free_ns: int  # when it can begin

    # Meters, until a monitor reads them:
    lost: int
    arrived: int
    delay_ns: float  # of those together
    bits: float


@record
class MessageRow:
    """From one replica to one of the next stage, or a free row."""

    next: Index
    edge: Index
    visit: Index  # This visit waits for the message.
    bits: float
    sent_ns: int  # It joined the link's queue at this time.
    arrival_ns: int  # once it is being sent


@record
class Turn:
    """When a node, source or link has to act next."""

    key: int  # the time and the phase
    who: Index


@record
class ChainProgress:
    """How far the chains have come."""

    now_ns: int
    free_message: Index
    spare_messages: int  # free rows, less the most that one job can send
    ready: Index  # This list holds the visits whose jobs are to be released at this instant.
    entering: Index  # The jobs of this visit are being released,
    replica: Index  # and this replica is the next to get one.


class TrafficTables(NamedTuple):
    """The tables."""

    progress: Sequence[ChainProgress]  # one row
    links: Sequence[LinkRow]
    messages: Sequence[MessageRow]
    agenda: Sequence[Turn]
