"""Holds the last period's misses against what a draft of that period predicts."""

import math
from typing import Any

from qosdx.core.compiling import Compiled, inlined
from qosdx.rms.model.tables import NONE, DraftNode, DraftTables
from qosdx.rms.model.trust import learn
from qosdx.system.readings import TaskReadings

_LOSS_PER_LOAD = 4.0  # An error in a full node's load makes this much error in its predicted loss.
_FULL, _NOTABLE = 0.9, 0.001  # A node is full above this load and this predicted loss.
_LOSSLESS = 0.99  # A chain whose links deliver less than this misses for another reason.
_STRETCH_WEIGHT = 0.2  # A chain's stretch follows each reading by this share,
_LEAST_STRETCH, _MOST_STRETCH = 0.6, 1.5  # within these limits.
_FEW_MISSES = 0.2  # With more misses, the instances that complete are no fair sample of latencies.


@Compiled
def learn_of_nodes(
    draft: DraftTables, seen: TaskReadings, node_misses: Any, changed_ns: Any, steady_from_ns: int
) -> None:
    """Learn from each node that was heard, and that has not changed since `steady_from_ns`."""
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
    loss, at = 0.0, node.replica
    while at != NONE:
        replica = draft.replicas[at]
        loss += replica.late_stake * (
            of_node if math.isnan(replica.seen_misses) else replica.seen_misses
        )
        at = replica.next_on_node
    return loss


@Compiled
def learn_of_chains(
    draft: DraftTables, is_steady: Any, ended: Any, missed: Any, stale: Any, latency_ns: Any
) -> None:
    """Learn from each chain that has run undisturbed. What links have lost is not lateness."""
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
