"""What a whole chain is expected to earn, from its stages' response times and its hops."""

from qosdx.core.compiling import inlined, squared, subroutine
from qosdx.rms.model.lateness import backlog_factor, late_share
from qosdx.rms.model.nodes import level_of
from qosdx.rms.model.tables import NONE, DraftChain, DraftLink, DraftTables
from qosdx.rms.model.trust import trusted

# A chain earns nothing while a stage is down. If it counted as nothing, bringing back one of two
# such stages would seem to gain nothing, so each stage that is down counts as halving it.
_WHILE_DOWN = 0.5
_HOP_SIGMA, _WORST_HOP = 0.2, 1.6  # Messages queue, so a hop's time varies by these factors.


@subroutine
def revalue_chain(draft: DraftTables, index: int) -> float:
    """Value a chain whose nodes have been valued, and return by how much its value has changed."""
    chain, trust = draft.chains[index], draft.trust[len(draft.nodes) + index]
    before, risk_before = chain.value, chain.hard_risk
    mean_s = variance = worst_s = overloaded = 0.0
    utility, running, chain.delivered = chain.weight, 1.0, 1.0
    for at in range(chain.first_stage, chain.last_stage + 1):
        stage = draft.stages[at]
        utility *= level_of(draft, draft.tasks[stage]).utility
        slowest = _slowest_replica(draft, stage)
        if slowest == NONE:
            running *= _WHILE_DOWN
            continue
        hop_s = _hop_s(draft, chain, stage, draft.stages[at + 1]) if at < chain.last_stage else 0.0
        replica = draft.replicas[slowest]
        overloaded = max(overloaded, replica.overloaded)
        mean_s += replica.response_s + hop_s
        variance += replica.response_variance + squared(_HOP_SIGMA * hop_s)
        worst_s += replica.worst_response_s + _WORST_HOP * hop_s

    chain.latency_s = mean_s
    chain.stake = utility + (chain.penalty if chain.was_threatened or running < 1 else 0.0)
    deadline_s = chain.deadline_s / (trust.stretch * (1 + chain.margin))
    late = 1 - (1 - overloaded) * (1 - late_share(mean_s, variance, worst_s, deadline_s))
    chain.predicted_loss = chain.stake * late
    expected = min(chain.stake, chain.best * trusted(trust, chain.predicted_loss / chain.best))
    chain.on_time = (1 - expected / chain.stake) * chain.delivered * running
    chain.loss = chain.stake * (1 - chain.on_time)
    chain.value = utility - chain.loss
    chain.hard_risk = late if chain.is_intact else 0.0
    draft.terms[0].hard_risk += chain.hard_risk - risk_before
    return chain.value - before


@inlined
def _slowest_replica(draft: DraftTables, stage: int) -> int:
    """Return the row of a stage's slowest replica; or NONE if it has none, or one is lost."""
    slowest, first = NONE, stage * draft.terms[0].width
    for at in range(first, first + draft.tasks[stage].replicas):
        if draft.nodes[draft.replicas[at].node].is_lost:
            return NONE
        if slowest == NONE or draft.replicas[at].response_s > draft.replicas[slowest].response_s:
            slowest = at
    return slowest


@inlined
def _hop_s(draft: DraftTables, chain: DraftChain, sender: int, receiver: int) -> float:
    """Return the time of a hop's slowest message, and charge the chain for those that are lost."""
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
                chain.delivered *= 1 - link.loss
    return slowest_s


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


@inlined
def revalue_chains_on(draft: DraftTables, index: int) -> float:
    """Value the chains that have a stage on a node, and return the change of their values."""
    node, change = draft.nodes[index], 0.0
    at = node.replica if node.stages else NONE
    while at != NONE:
        chain = draft.tasks[draft.replicas[at].task].chain
        if chain != NONE:
            change += revalue_chain(draft, chain)
        at = draft.replicas[at].next_on_node
    return change
