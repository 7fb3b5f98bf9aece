"""Compares the last period's measured misses with those that a draft of that period predicts.

A *draft* is the manager's model of the allocation. The comparison updates the *trust* of each node
and chain, by which later predictions are corrected. Losses are compared as shares of the most that
the node or the chain can earn. This code runs compiled.
"""

import math
from typing import Any

from qosdx.core.compiling import Compiled, inlined
from qosdx.rms.model.tables import NONE, DraftNode, DraftTables
from qosdx.rms.model.trust import learn
from qosdx.system.readings import TaskReadings

_LOSS_PER_LOAD = 4.0  # An error in a full node's load makes this much error in its predicted loss.
_FULL, _NOTABLE = 0.9, 0.001  # A node is full above this load and this predicted loss.
# If links deliver less than this share, a chain's misses do not show its lateness.
_LOSSLESS = 0.99
# A chain's *stretch* is its measured latency over the predicted one. Each reading is averaged into
# it with this weight.
_STRETCH_WEIGHT = 0.2
_LEAST_STRETCH, _MOST_STRETCH = 0.6, 1.5  # Each reading of the stretch is kept within these limits.
_FEW_MISSES = 0.2  # With more misses, the instances that complete are no fair sample of latencies.


@Compiled
def learn_of_nodes(
    draft: DraftTables, seen: TaskReadings, node_misses: Any, changed_ns: Any, steady_from_ns: int
) -> None:
    """Update the trust of each node that was heard, and whose allocation was steady.

    Args:
        draft: A draft of the period that was read.
        seen: The readings of the replicas.
        node_misses: Each node's share of missed deadlines, or NaN if it was not heard.
        changed_ns: The time at which each node's allocation last changed.
        steady_from_ns: The time after which a change makes a node's reading unusable.
    """
    width = draft.terms[0].width
    for at in range(len(seen.task)):
        first, misses = seen.task[at] * width, seen.replica_misses[at]
        for row in range(first, first + draft.tasks[seen.task[at]].replicas):
            # A replica none of whose jobs has ended in this period keeps its last share.
            if draft.replicas[row].node == seen.node[at] and not math.isnan(misses):
                draft.replicas[row].seen_misses = misses
    for index in range(len(draft.nodes)):
        node = draft.nodes[index]
        if node.best and changed_ns[index] <= steady_from_ns and not math.isnan(node_misses[index]):
            predicted = node.predicted_loss / node.best
            doubt = _LOSS_PER_LOAD * math.sqrt(max(0.0, node.load_variance))
            measured = _measured_loss(draft, node, node_misses[index]) / node.best
            is_full = node.load > _FULL and predicted > _NOTABLE
            learn(draft.trust[index], predicted, measured, doubt if is_full else 0.0)


@inlined
def _measured_loss(draft: DraftTables, node: DraftNode, of_node: float) -> float:
    """Return the utility a second that the node's measured misses cost.

    A replica whose own misses have never been seen gets `of_node`, the node's share of misses.
    """
    loss, at = 0.0, node.replica
    while at != NONE:
        replica = draft.replicas[at]
        misses = of_node if math.isnan(replica.seen_misses) else replica.seen_misses
        loss += replica.late_stake * misses
        at = replica.next_on_node
    return loss


@Compiled
def learn_of_chains(
    draft: DraftTables, is_steady: Any, ended: Any, missed: Any, stale: Any, latency_ns: Any
) -> None:
    """Update the trust of each chain that has run undisturbed.

    A chain whose links lose messages is left out, because those losses are not lateness.

    Args:
        draft: A draft of the period that was read.
        is_steady: Whether each chain ran undisturbed in that period.
        ended: The number of each chain's instances that completed or were lost.
        missed: The number that were late or lost.
        stale: The share of the time for which each periodic chain's output was too old.
        latency_ns: Each chain's mean latency.
    """
    for index in range(len(draft.chains)):
        chain, trust = draft.chains[index], draft.trust[len(draft.nodes) + index]
        counted = max(ended[index], missed[index])
        if not is_steady[index] or not counted or chain.delivered < _LOSSLESS:
            continue
        late = stale[index] if chain.is_periodic else missed[index] / counted
        learn(trust, chain.predicted_loss / chain.best, late * chain.stake / chain.best, 0.0)
        if late < _FEW_MISSES and latency_ns[index] > 0:
            stretch = latency_ns[index] / 1e9 / chain.latency_s
            stretch = max(_LEAST_STRETCH, min(_MOST_STRETCH, stretch))
            trust.stretch += _STRETCH_WEIGHT * (stretch - trust.stretch)
