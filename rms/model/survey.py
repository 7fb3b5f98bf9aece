"""Surveys a draft: brings it up to date with all that the repository knows.

A *draft* is a copy of the allocation on which changes are tried. One kind describes the next
period, and the other *looks ahead* over the time in which a move must pay. A survey copies in the
allocation and the estimates, and values anew only the nodes that have changed. This code runs
compiled.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from qosdx.core.compiling import Compiled, inlined
from qosdx.rms.assumptions import assumed_paging
from qosdx.rms.estimates.hypotheses import Hypotheses
from qosdx.rms.estimates.standouts import Standout
from qosdx.rms.model.chains import revalue_chain
from qosdx.rms.model.changes import mark_hosts_stale, mark_stale, reassess, relocate
from qosdx.rms.model.tables import NONE, DraftTables

# Levels are chosen anew in each period, so only the share `_NEXT_PERIOD_SHARE` of an estimate's
# variance matters to them. Until then, a task's load drifts with the relative variance
# `_NEXT_PERIOD_DRIFT`.
_NEXT_PERIOD_SHARE, _NEXT_PERIOD_DRIFT = 0.4, 0.001
# Further ahead, an ordinary task's departure from its usual work is mostly drift, which passes.
# Only the share `_LASTING_SHARE` of it is expected to last. Whatever exceeds `_DRIFT_SIGMAS`
# standard deviations is expected to last in full.
_LASTING_SHARE, _DRIFT_SIGMAS = 0.3, 2.5


class Placement(NamedTuple):
    """The arrays of the repository's `Allocation`, each by task."""

    # This is the table of hosts, flattened so that it lines up with the draft's replicas.
    hosts: Any
    replicas: Any  # The task has this many replicas.
    levels: Any  # The manager has ordered this level.
    leaving: Any  # This many of the task's replicas are being dropped.
    down_node: Any  # An action keeps the task's replica on this node down.
    down_until_ns: Any  # That action is expected to end at this time.


class KnownOfTasks(NamedTuple):
    """What is estimated and believed of each task."""

    hypotheses: Sequence[Hypotheses]  # These explain its CPU with and without a spinning thread.
    standouts: Sequence[Standout]  # These compare its CPU with what is usual for it.
    spin_chance: Any  # This is the chance that a thread burns CPU outside its jobs.
    leak_mb: Any  # It holds this much memory beyond the declared.
    has_missed: Any  # The task is hard, and has missed a deadline.
    chain_has_missed: Any  # This array is by chain: the chain is hard, and has missed a deadline.


class KnownOfNodes(NamedTuple):
    """What is estimated of each node, and the margins that are asked for."""

    slowness: Any  # Its work takes this multiple of the declared time, including any paging.
    foreign_cpu: Any  # Processes that are not its tasks take this share of its CPU.
    memory: Any  # This share of its memory is in use.
    lost: Any  # It has missed its heartbeats.
    cpu_margin: Any  # This share of its CPU is to stay free.
    memory_margin: Any  # This share of its memory is to stay free.
    chain_margin: Any  # This array is by chain: the latency is forecast to grow by this share.


@Compiled
def survey(
    draft: DraftTables,
    placement: Placement,
    of_tasks: KnownOfTasks,
    of_nodes: KnownOfNodes,
    typical: float,
    up_by_ns: int,
) -> None:
    """Copy into the draft what has changed, and value the affected nodes and all chains anew.

    Args:
        draft: The draft's tables.
        placement: The real allocation.
        of_tasks: The estimates and beliefs about the tasks.
        of_nodes: The estimates of the nodes, and the margins.
        typical: The typical task's work, as a multiple of the declared cost.
        up_by_ns: The time by which a replica's downtime must end for it to count as up.
    """
    for index in range(len(draft.tasks)):
        task = draft.tasks[index]
        task.is_intact = task.penalty > 0 and not of_tasks.has_missed[index]
        _survey_place(draft, index, placement, up_by_ns)
        _survey_load(draft, index, of_tasks, typical)
    for index in range(len(draft.nodes)):
        _survey_node(draft, index, of_nodes)
    reassess(draft, NONE)
    draft.terms[0].is_current = True
    for index in range(len(draft.chains)):
        chain = draft.chains[index]
        has_missed = of_tasks.chain_has_missed[index]
        chain.margin = of_nodes.chain_margin[index]
        chain.is_intact = chain.penalty > 0 and not has_missed
        chain.was_threatened |= has_missed or chain.margin > 0
        revalue_chain(draft, index)


@inlined
def _survey_place(draft: DraftTables, index: int, placement: Placement, up_by_ns: int) -> None:
    """Copy a task's nodes, level and downtime from the real allocation, and unpin its level."""
    task, terms, hosts = draft.tasks[index], draft.terms[0], placement.hosts
    first = index * terms.width
    has_moved = task.replicas != placement.replicas[index]
    for rank in range(0 if has_moved else task.replicas):
        has_moved |= draft.replicas[first + rank].node != hosts[first + rank]
    if has_moved:
        relocate(draft, index, hosts[first:], placement.replicas[index])
    task.lowest, task.highest = 0, task.levels - 1
    if task.is_intact and task.has_pause:
        # The pause at a change of level would make this hard task miss its first deadline.
        task.lowest = task.highest = placement.levels[index]
    if terms.looks_ahead:  # Such a draft keeps levels of its own, and takes every action as done.
        task.ordered_level = task.highest
        return
    # A stage counts as up, so that its chain's levels are right when it returns.
    is_down = placement.down_until_ns[index] > up_by_ns and task.chains == 0
    down_node = placement.down_node[index] if is_down else NONE
    leaving = placement.leaving[index] if is_down else 0
    level = placement.levels[index]
    if task.level != level or task.down_node != down_node or task.leaving != leaving:
        task.level, task.down_node, task.leaving = level, down_node, leaving
        mark_hosts_stale(draft, index)
    task.ordered_level = level


@inlined
def _survey_load(draft: DraftTables, index: int, known: KnownOfTasks, typical: float) -> None:
    """Set a task's load by mixing its two hypotheses, by the chance that a thread spins."""
    task, both, chance = draft.tasks[index], known.hypotheses[index], known.spin_chance[index]
    work = (1 - chance) * both.all_work + chance * both.rest_of_work
    spin_cpu, leak_mb = chance * both.spin_cpu, known.leak_mb[index]
    task.work_variance = (1 - chance) * both.all_work_variance + chance * both.spin_variance
    task.load_variance = _NEXT_PERIOD_SHARE * (task.work_variance + _NEXT_PERIOD_DRIFT)
    if draft.terms[0].looks_ahead:
        past = known.standouts[index]
        task.load_variance = max(task.load_variance, past.volatility)
        if past.stands_out and past.ratio > 0:
            work += (1 - chance) * both.all_work * (past.lasting_ratio / past.ratio - 1)
            spin_cpu *= past.lasting_ratio / past.ratio
        else:
            work = _lasting_work(past, work, typical)
    if task.work != work or task.spin_cpu != spin_cpu or task.leak_mb != leak_mb:
        task.work, task.spin_cpu, task.leak_mb = work, spin_cpu, leak_mb
        mark_hosts_stale(draft, index)


@inlined
def _lasting_work(past: Standout, work: float, typical: float) -> float:
    """Return the work to expect of an ordinary task once its present drift has passed."""
    usual = past.usual_ratio * typical
    limit = _DRIFT_SIGMAS * math.sqrt(past.volatility) * usual
    return work - (1 - _LASTING_SHARE) * max(-limit, min(limit, work - usual))


@inlined
def _survey_node(draft: DraftTables, index: int, known: KnownOfNodes) -> None:
    """Copy a node's estimates and margins, and mark it as stale if its value may have changed."""
    node, slowness = draft.nodes[index], known.slowness[index]
    if slowness > 1:  # Paging is left out, since the draft works that out from its own memory.
        slowness = max(1.0, slowness / assumed_paging(known.memory[index]))
    now = slowness, known.foreign_cpu[index], known.cpu_margin[index], known.memory_margin[index]
    before = node.slowness, node.foreign_cpu, node.cpu_margin, node.memory_margin
    if now != before or node.is_lost != known.lost[index] or not draft.terms[0].is_current:
        node.slowness, node.foreign_cpu, node.cpu_margin, node.memory_margin = now
        node.is_lost = known.lost[index]
        mark_stale(draft, index)
