"""The kernel's records that only chains need: links, messages, and the agenda of turns.

Like the kernel's other records, they refer to each other by their indexes in their tables. A
*visit* is what one instance of a chain does at one stage.
"""

from collections.abc import Sequence
from typing import NamedTuple

from qosdx.core.compiling import Index, record


@record
class LinkRow:
    """A link between two nodes. Both directions share it, and no message overtakes another."""

    other: Index  # This is the link's node with the lower index.
    next: Index  # This is the next link in the list of the node with the higher index.
    latency_ns: int  # This and `ns_per_bit` include any slowing by foreign traffic.
    ns_per_bit: float
    loss: float  # The link loses each message with this probability.

    # The link's messages form a list, the oldest first. Those before `waiting` are on their way.
    first: Index
    waiting: Index  # This is the first message that the link has not begun to send, or NONE.
    last: Index
    free_ns: int  # The link can begin to send another message at this time.

    # These meters add up until a monitor reads and resets them.
    lost: int
    arrived: int
    delay_ns: float  # This sums the times from queueing to arrival of the messages that arrived.
    bits: float  # This sums their sizes.


@record
class MessageRow:
    """A message from one replica to a replica of the next stage, or a free row."""

    next: Index  # This is the next message on the same link, or the next free row.
    edge: Index
    visit: Index  # This visit waits for the message.
    bits: float
    sent_ns: int  # The message joined the link's queue at this time.
    arrival_ns: int  # It arrives at this time, which is known once the link begins to send it.


@record
class Turn:
    """A row of the agenda, which says when a node, a source or a link has to act next."""

    key: int  # This packs the time and the phase, as `agenda.key_of` does.
    who: Index  # This counts the nodes, then the sources, and then the links.


@record
class ChainProgress:
    """The state of the chains' main loop, from which it resumes after a return to Python."""

    now_ns: int  # The loop has reached this time.
    free_message: Index  # This is the first free row of `messages`.
    spare_messages: int  # This counts the free rows, less the most that one job can send.
    ready: Index  # This list holds the visits whose jobs are to be released at this instant.
    entering: Index  # The jobs of this visit are being released, one for each replica.
    replica: Index  # This replica is the next to get its job. It is NONE if no visit is entering.


class TrafficTables(NamedTuple):
    """The tables that only chains need, which the kernel's functions take as `traffic`."""

    progress: Sequence[ChainProgress]  # This table has one row.
    links: Sequence[LinkRow]
    messages: Sequence[MessageRow]
    agenda: Sequence[Turn]
