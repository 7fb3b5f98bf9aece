"""What a draft expects of one stage of a chain, and of the messages that it sends."""

from qosdx.core.compiling import inlined
from qosdx.rms.model.lateness import backlog_factor
from qosdx.rms.model.nodes import level_of
from qosdx.rms.model.tables import NONE, DraftLink, DraftTables

HOP_SIGMA, WORST_HOP = 0.2, 1.6  # Messages queue, so a hop's time varies by these factors.


@inlined
def slowest_replica(draft: DraftTables, stage: int) -> int:
    """Return the row of a stage's slowest replica; or NONE if it has none, or one is lost."""
    slowest, first = NONE, stage * draft.terms[0].width
    for at in range(first, first + draft.tasks[stage].replicas):
        if draft.nodes[draft.replicas[at].node].is_lost:
            return NONE
        if slowest == NONE or draft.replicas[at].response_s > draft.replicas[slowest].response_s:
            slowest = at
    return slowest


@inlined
def hop(draft: DraftTables, sender: int, receiver: int, delivered: float) -> tuple[float, float]:
    """Return the time of a hop's slowest message, and what its losses leave of a share."""
    width, level = draft.terms[0].width, level_of(draft, draft.tasks[sender])
    senders, receivers = draft.tasks[sender].replicas, draft.tasks[receiver].replicas
    slowest_s = 0.0
    for one in range(sender * width, sender * width + senders):
        for other in range(receiver * width, receiver * width + receivers):
            ends = draft.replicas[one].node, draft.replicas[other].node
            if ends[0] != ends[1]:  # Within a node, a message takes no time.
                link = _link(
                    draft, min(ends[0], ends[1]) * len(draft.nodes) + max(ends[0], ends[1])
                )
                sending_s = level.message_kb / (senders * receivers) * link.s_per_kb
                time_s = link.latency_s + sending_s * backlog_factor(sending_s / level.gap_s)
                slowest_s = max(slowest_s, time_s)
                delivered *= 1 - link.loss
    return slowest_s, delivered


@inlined
def _link(draft: DraftTables, key: int) -> DraftLink:
    """Find a link by bisection. One that is not listed is the usual one, in the last row."""
    low, high = 0, len(draft.links) - 1
    while low < high:
        middle = (low + high) // 2
        if draft.links[middle].key < key:
            low = middle + 1
        else:
            high = middle
    return draft.links[low if draft.links[low].key == key else len(draft.links) - 1]
