"""Predicts a graph's latency: the longest path through its stages' response times and its hops.

A *graph* is a chain whose stages are triggered by their inputs, and an *instance* is one pass
through it. A *hop* is the transfer of a stage's output to the next stage. A *join* is a stage with
several inputs, which waits for the last of them. This code runs compiled.
"""

import math

from qosdx.core.compiling import inlined, squared
from qosdx.rms.model.hops import HOP_SIGMA, WORST_HOP, hop, slowest_replica
from qosdx.rms.model.lateness import LOGISTIC, late_share
from qosdx.rms.model.tables import NONE, DraftChain, DraftTables

_Time = tuple[float, float, float]  # A random time has a mean, a variance and a worst case.


@inlined
def late_share_of_graph(draft: DraftTables, chain: DraftChain, deadline_s: float) -> float:
    """Return the share of the graph's instances that take longer than `deadline_s`.

    This also sets `chain.latency_s`, and multiplies `chain.delivered` by the share of instances
    that lose no message. The stages' nodes must have been valued first.
    """
    overloaded, end, has_end = 0.0, (0.0, 0.0, 0.0), False
    for at in range(chain.first_stage, chain.last_stage + 1):
        stage, own = draft.stages[at], (0.0, 0.0, 0.0)
        begin = stage.mean_s, stage.variance, stage.worst_s
        slowest = slowest_replica(draft, stage.task)
        if slowest != NONE:
            replica = draft.replicas[slowest]
            overloaded = max(overloaded, replica.overloaded)
            own = replica.response_s, replica.response_variance, replica.worst_response_s
        if stage.outputs == 0:
            finish = _after(begin, own, 0.0)
            end = _later(end, finish) if has_end else finish
            has_end = True
        for index in range(stage.first_edge, stage.first_edge + stage.outputs):
            following, hop_s = draft.stages[draft.edges[index].receiver], 0.0
            if slowest != NONE:
                hop_s, chain.delivered = hop(draft, stage.task, following.task, chain.delivered)
            arrival = _after(begin, own, hop_s)
            if not draft.edges[index].is_first:
                arrival = _later(arrival, (following.mean_s, following.variance, following.worst_s))
            following.mean_s, following.variance, following.worst_s = arrival
    mean_s, variance, worst_s = end
    chain.latency_s = mean_s
    return 1 - (1 - overloaded) * (1 - late_share(mean_s, variance, worst_s, deadline_s))


@inlined
def _after(begin: _Time, response: _Time, hop_s: float) -> _Time:
    """Return when a stage's output arrives, given its start, its response time and its hop."""
    return (
        begin[0] + (response[0] + hop_s),
        begin[1] + (response[1] + squared(HOP_SIGMA * hop_s)),
        begin[2] + (response[2] + WORST_HOP * hop_s),
    )


@inlined
def _later(one: _Time, other: _Time) -> _Time:
    """Return the later of two independent random times, for which a join has to wait.

    This follows Clark (1961), with a logistic curve in place of the normal one. The closer the two
    means are, the more the earlier time adds to the result.
    """
    if one[0] < other[0]:
        one, other = other, one
    scale_s = math.sqrt(one[1] + other[1]) / LOGISTIC
    worst_s = max(one[2], other[2])
    odds = math.exp((other[0] - one[0]) / scale_s) if scale_s > 0 else 0.0
    mean_s = min(worst_s, one[0] + scale_s * math.log(1 + odds))
    return mean_s, (one[1] + odds * other[1]) / (1 + odds), worst_s
