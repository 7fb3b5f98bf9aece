"""Predicts what a whole chain earns, from its stages' levels and the share of it that is on time.

A chain's *value* is its weight times the product of its stages' utilities, less the expected loss
from lateness and lost messages. It is in weighted utility for each second. `latency.py` predicts
the lateness of a chain with triggered stages, and `age.py` that of a periodic one. This code runs
compiled.
"""

from qosdx.core.compiling import inlined, subroutine
from qosdx.rms.model.age import stale_share
from qosdx.rms.model.hops import slowest_replica
from qosdx.rms.model.latency import late_share_of_graph
from qosdx.rms.model.nodes import level_of
from qosdx.rms.model.tables import NONE, DraftTables
from qosdx.rms.model.trust import trusted

# Each stage that is down multiplies the chain's share on time by this factor. In truth the chain
# earns nothing then. But with a factor of 0, bringing back one of two such stages would seem to
# gain nothing, and the planner would bring back neither.
_WHILE_DOWN = 0.5


@subroutine
def revalue_chain(draft: DraftTables, index: int) -> float:
    """Value the chain at `index` anew.

    The chain's nodes must have been valued first.

    Returns:
        The change of the chain's value.
    """
    chain, trust = draft.chains[index], draft.trust[len(draft.nodes) + index]
    before, risk_before = chain.value, chain.hard_risk
    utility, running, chain.delivered = chain.weight, 1.0, 1.0
    for at in range(chain.first_stage, chain.last_stage + 1):
        utility *= level_of(draft, draft.tasks[draft.stages[at].task]).utility
        if slowest_replica(draft, draft.stages[at].task) == NONE:
            running *= _WHILE_DOWN

    deadline_s = chain.deadline_s / (trust.stretch * (1 + chain.margin))
    if chain.is_periodic:
        late = stale_share(draft, chain, deadline_s)
    else:
        late = late_share_of_graph(draft, chain, deadline_s)
    chain.stake = utility + (chain.penalty if chain.was_threatened or running < 1 else 0.0)
    chain.predicted_loss = chain.stake * late
    expected = min(chain.stake, chain.best * trusted(trust, chain.predicted_loss / chain.best))
    chain.on_time = (1 - expected / chain.stake) * chain.delivered * running
    chain.loss = chain.stake * (1 - chain.on_time)
    chain.value = utility - chain.loss
    chain.hard_risk = late if chain.is_intact else 0.0
    draft.terms[0].hard_risk += chain.hard_risk - risk_before
    return chain.value - before


@inlined
def revalue_chains_of(draft: DraftTables, index: int) -> float:
    """Value anew the chains of which the task at `index` is a stage.

    Returns:
        The total change of their values.
    """
    task, change = draft.tasks[index], 0.0
    for at in range(task.first_chain, task.first_chain + task.chains):
        change += revalue_chain(draft, draft.chains_of_tasks[at])
    return change


@inlined
def revalue_chains_on(draft: DraftTables, index: int) -> float:
    """Value anew the chains that have a stage on the node at `index`.

    Returns:
        The total change of their values.
    """
    node, change = draft.nodes[index], 0.0
    at = node.replica if node.stages else NONE
    while at != NONE:
        change += revalue_chains_of(draft, draft.replicas[at].task)
        at = draft.replicas[at].next_on_node
    return change
