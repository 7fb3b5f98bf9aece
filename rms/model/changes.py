"""Changes a task's level or its nodes in a draft, and keeps the draft's values up to date.

A *draft* is a copy of the allocation on which changes are tried, and its *value* is the weighted
utility that it is expected to earn each second. A change of level is valued at once. Any other
change marks its nodes as *stale*, and `reassess` then values only those. This code runs compiled.
"""

from typing import Any

from qosdx.core.compiling import inlined, subroutine
from qosdx.rms.model.chains import revalue_chains_of, revalue_chains_on
from qosdx.rms.model.nodes import measure, recount, revalue_node, tally
from qosdx.rms.model.tables import NONE, DraftTables


@inlined
def set_level(draft: DraftTables, index: int, level: int) -> float:
    """Put the task at `index` at a level, and value its nodes and their chains anew.

    Leaving the level that the manager has ordered costs the task's `change_cost`, and coming back
    to that level refunds it.

    Returns:
        The gain in the draft's value, which is negative for a loss.
    """
    task, first = draft.tasks[index], index * draft.terms[0].width
    if level == task.level:
        return 0.0
    gain = task.change_cost * ((task.level != task.ordered_level) - (level != task.ordered_level))
    task.level = level
    for at in range(first, first + task.replicas):
        replica = draft.replicas[at]
        node = draft.nodes[replica.node]
        tally(draft, node, replica, -1.0)
        measure(draft, node, replica)
        tally(draft, node, replica, 1.0)
        gain += revalue_node(draft, replica.node)
    for at in range(first, first + task.replicas):
        gain += revalue_chains_on(draft, draft.replicas[at].node)
    if task.replicas == 0:  # A stage that is on no node counts all the same.
        gain += revalue_chains_of(draft, index)
    return gain


@subroutine
def relocate(draft: DraftTables, index: int, hosts: Any, replicas: int) -> None:
    """Put the task at `index` on the nodes `hosts[:replicas]`. Call `reassess` afterwards."""
    task, first = draft.tasks[index], index * draft.terms[0].width
    mark_hosts_stale(draft, index)
    for at in range(first, first + task.replicas):
        _unlink(draft, at)
    task.replicas = replicas
    for rank in range(replicas):
        replica, node = draft.replicas[first + rank], draft.nodes[hosts[rank]]
        replica.node, replica.next_on_node = hosts[rank], node.replica
        node.replica = first + rank
    mark_hosts_stale(draft, index)


@inlined
def _unlink(draft: DraftTables, index: int) -> None:
    """Remove the replica at `index` from its node's linked list."""
    replica = draft.replicas[index]
    node = draft.nodes[replica.node]
    if node.replica == index:
        node.replica = replica.next_on_node
        return
    before = draft.replicas[node.replica]
    while before.next_on_node != index:
        before = draft.replicas[before.next_on_node]
    before.next_on_node = replica.next_on_node


@inlined
def mark_hosts_stale(draft: DraftTables, index: int) -> None:
    """Mark all nodes of the task at `index` as stale, because the task has changed."""
    first = index * draft.terms[0].width
    for at in range(first, first + draft.tasks[index].replicas):
        mark_stale(draft, draft.replicas[at].node)


@inlined
def mark_stale(draft: DraftTables, node: int) -> None:
    """Add a node to those that `reassess` must value anew, unless it is among them."""
    if not draft.nodes[node].is_stale:
        terms = draft.terms[0]
        draft.nodes[node].is_stale = True
        draft.stale[terms.stale] = node
        terms.stale += 1


@subroutine
def reassess(draft: DraftTables, task: int) -> float:
    """Value the stale nodes and their chains anew.

    The chains of `task` are valued too, in case it is on no node. Pass NONE for no such task.

    Returns:
        The gain in the draft's value since they were last valued.
    """
    terms, gain = draft.terms[0], 0.0
    for at in range(terms.stale):
        recount(draft, draft.stale[at])
        gain += revalue_node(draft, draft.stale[at])
        draft.nodes[draft.stale[at]].is_stale = False
    for at in range(terms.stale):
        gain += revalue_chains_on(draft, draft.stale[at])
    terms.stale = 0
    return gain + (0.0 if task == NONE else revalue_chains_of(draft, task))
