"""Predicts the time of a chain's hops, and finds the replica that holds each stage up.

A *hop* is the transfer of one stage's output to the next stage. Each replica of the sender sends a
part of the message to each replica of the receiver, so the slowest replica and the slowest message
set the pace. This code runs compiled.
"""

from qosdx.core.compiling import inlined
from qosdx.rms.model.lateness import backlog_factor
from qosdx.rms.model.nodes import level_of
from qosdx.rms.model.tables import NONE, DraftLink, DraftTables

# Messages queue, so a hop's time varies. These are its standard deviation and its worst case, as
# multiples of its mean.
HOP_SIGMA, WORST_HOP = 0.2, 1.6


@inlined
def slowest_replica(draft: DraftTables, stage: int) -> int:
    """Return the row of the replica that has the longest response time, of the task `stage`.

    The result is NONE if the task has no replica, or has one on a lost node.
    """
    slowest, first = NONE, stage * draft.terms[0].width
    for at in range(first, first + draft.tasks[stage].replicas):
        if draft.nodes[draft.replicas[at].node].is_lost:
            return NONE
        if slowest == NONE or draft.replicas[at].response_s > draft.replicas[slowest].response_s:
            slowest = at
    return slowest


@inlined
def hop(draft: DraftTables, sender: int, receiver: int, delivered: float) -> tuple[float, float]:
    """Predict the hop from the task `sender` to the task `receiver`.

    Returns:
        The time of the slowest message in seconds, and the share `delivered` multiplied by the
        chance that none of the hop's messages is lost.
    """
    width, level = draft.terms[0].width, level_of(draft, draft.tasks[sender])
    senders, receivers = draft.tasks[sender].replicas, draft.tasks[receiver].replicas
    slowest_s = 0.0
    for one in range(sender * width, sender * width + senders):
        for other in range(receiver * width, receiver * width + receivers):
            ends = draft.replicas[one].node, draft.replicas[other].node
            if ends[0] != ends[1]:  # Within a node, a message takes no time.
                lower = min(ends[0], ends[1])
                higher = max(ends[0], ends[1])
                link = _link(draft, lower * len(draft.nodes) + higher)
                sending_s = level.message_kb / (senders * receivers) * link.s_per_kb
                time_s = link.latency_s + sending_s * backlog_factor(sending_s / level.gap_s)
                slowest_s = max(slowest_s, time_s)
                delivered *= 1 - link.loss
    return slowest_s, delivered


@inlined
def _link(draft: DraftTables, key: int) -> DraftLink:
    """Return the link with this key, found by bisection; or the last row if it is not listed."""
    low, high = 0, len(draft.links) - 1
    while low < high:
        middle = (low + high) // 2
        if draft.links[middle].key < key:
            low = middle + 1
        else:
            high = middle
    return draft.links[low if draft.links[low].key == key else len(draft.links) - 1]
