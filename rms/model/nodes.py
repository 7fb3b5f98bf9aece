"""Predicts what one node of a draft earns: the utility of its replicas, less the loss from misses.

A *draft* is a copy of the allocation on which changes are tried. Valuing a node has three steps:
`measure` computes each replica's load and utility, `tally` adds them to the node's sums, and
`revalue_node` predicts the misses. A *stake* is what is lost if every deadline is missed. A thread
*spins* if it burns CPU outside its task's jobs. This code runs compiled.
"""

import math

from qosdx.core.compiling import inlined, subroutine
from qosdx.rms.assumptions import (
    BY_PERIOD,
    BY_PRIORITY,
    EDF,
    FIFO,
    UNKNOWN,
    assumed_paging,
)
from qosdx.rms.model.lateness import (
    WORST_SIGMAS,
    crowd_stage,
    find_response,
    late_share,
    overload_share,
)
from qosdx.rms.model.tables import NONE, DraftLevel, DraftNode, DraftReplica, DraftTables, DraftTask
from qosdx.rms.model.trust import trusted

_LEAST_LEFT = 0.05  # Whatever else runs, jobs are taken to keep this share of each core.
# Among more replicas than this each is small, so their load alone predicts their misses. That
# saves comparing each with every other.
_MANY = 24
# A task whose response time exceeds this many periods falls ever further behind, so a deadline
# beyond its period does not help it.
_FALLS_BEHIND = 1.1


@inlined
def level_of(draft: DraftTables, task: DraftTask) -> DraftLevel:
    """Return the record of the level that the task has in the draft."""
    return draft.levels[task.first_level + task.level]


@subroutine
def recount(draft: DraftTables, index: int) -> None:
    """Compute the sums of the node at `index` from scratch.

    This is needed after any change on the node, except a change of a task's level.
    """
    node = draft.nodes[index]
    stolen, at = node.foreign_cpu, node.replica
    node.replicas = node.stages = node.intact_replicas = 0
    node.best = 0.0
    while at != NONE:
        replica = draft.replicas[at]
        task = draft.tasks[replica.task]
        node.replicas += 1
        node.stages += task.chains > 0
        if _is_up(task, replica):
            stolen += _spin_share(node, task, replica)
            if task.chains == 0:
                node.best += task.best / (task.replicas + task.leaving)
                node.intact_replicas += task.is_intact
        at = replica.next_on_node
    node.left = max(_LEAST_LEFT, 1 - stolen)
    node.load = node.load_variance = node.lasting_load = node.tightness = 0.0
    node.memory_mb = node.earned = node.stake = node.lost_alone = 0.0
    at = node.replica
    while at != NONE:
        measure(draft, node, draft.replicas[at])
        tally(draft, node, draft.replicas[at], 1.0)
        at = draft.replicas[at].next_on_node


@inlined
def _is_up(task: DraftTask, replica: DraftReplica) -> bool:
    return replica.node != task.down_node


@inlined
def _spin_share(node: DraftNode, task: DraftTask, replica: DraftReplica) -> float:
    """Return the share of the node that the replica's spinning thread takes: a core at most."""
    return min(1.0, task.spin_cpu / node.speed) / node.cores if replica.is_first else 0.0


@inlined
def _left_for_rank(draft: DraftTables, node: DraftNode, rank: float) -> float:
    """Return the share of each core that is left to jobs of this rank.

    On a node that ranks spinning threads, such jobs preempt the threads of tasks that they outrank.
    """
    stolen, at = node.foreign_cpu, node.replica
    while at != NONE:
        replica = draft.replicas[at]
        task = draft.tasks[replica.task]
        if _is_up(task, replica) and _rank(node, task, level_of(draft, task)) <= rank:
            stolen += _spin_share(node, task, replica)
        at = replica.next_on_node
    return max(_LEAST_LEFT, 1 - stolen)


@inlined
def measure(draft: DraftTables, node: DraftNode, replica: DraftReplica) -> None:
    """Compute a replica's load, memory, utility and stake on its node, at its task's level."""
    task = draft.tasks[replica.task]
    level, sharing = level_of(draft, task), task.replicas + task.leaving
    share = (1 + draft.terms[0].overhead * (sharing - 1)) / sharing
    cost_s = level.cost_s * share * task.work * node.slowness / node.speed
    replica.rank = _rank(node, task, level)
    left = _left_for_rank(draft, node, replica.rank) if node.ranks_spin else node.left
    replica.job_s = job_s = cost_s / left + node.switch_s
    replica.gap_s = level.gap_s
    replica.memory_mb = level.memory_mb + (task.leak_mb if replica.is_first else 0.0)
    replica.load = replica.load_variance = replica.tightness = 0.0
    replica.earned = replica.stake = replica.late_stake = replica.late_alone = 0.0
    if not _is_up(task, replica):
        return
    # A replica runs on one core at a time, and a job that is aborted runs only to its deadline.
    is_triggered, window_s = task.graph != NONE, min(level.deadline_s, level.gap_s)
    longest_s = window_s if task.aborts and not is_triggered else level.gap_s
    replica.load = min(job_s, longest_s) / level.gap_s / node.cores
    uncertain = replica.load + _spin_share(node, task, replica) / node.left
    replica.load_variance = uncertain * uncertain * task.load_variance
    if is_triggered:  # A triggered stage has no deadline of its own.
        return
    replica.tightness = replica.load * (level.gap_s / window_s - 1)
    sigma_s = job_s * math.sqrt(task.cost_variance + task.work_variance)
    worst_s = job_s + WORST_SIGMAS * sigma_s
    deadline_s = level.deadline_s if job_s <= level.gap_s else window_s
    replica.late_alone = late_share(job_s, sigma_s * sigma_s, worst_s, deadline_s)
    if task.chains > 0:  # A stage earns nothing itself, since its chains are valued instead.
        return
    replica.earned = task.weight * level.utility / sharing
    replica.stake = replica.earned + task.penalty / sharing
    # A hard task's stake is a hundred times its utility, so a small error in its predicted lateness
    # would outweigh all else. That stake therefore applies only once the task has been seen to
    # miss. Until then, `hard_risk` keeps the planner from making misses likelier.
    replica.late_stake = replica.earned if task.is_intact else replica.stake


@inlined
def _rank(node: DraftNode, task: DraftTask, level: DraftLevel) -> float:
    """Return the rank of a task's jobs under the node's scheduler. The lowest rank runs first."""
    if node.discipline in (FIFO, UNKNOWN):
        return 0.0
    if node.discipline == BY_PRIORITY:
        return -task.priority
    return level.period_s if node.discipline == BY_PERIOD else level.deadline_s


@inlined
def tally(draft: DraftTables, node: DraftNode, replica: DraftReplica, sign: float) -> None:
    """Add a replica to its node's sums or, with a sign of -1, take it out of them."""
    node.load += sign * replica.load
    node.load_variance += sign * replica.load_variance
    if not draft.tasks[replica.task].aborts or draft.tasks[replica.task].graph != NONE:
        node.lasting_load += sign * replica.load
    node.tightness += sign * replica.tightness
    node.memory_mb += sign * replica.memory_mb
    node.earned += sign * replica.earned
    node.stake += sign * replica.stake
    node.lost_alone += sign * replica.late_stake * replica.late_alone


@inlined
def revalue_node(draft: DraftTables, index: int) -> float:
    """Predict the misses of the node at `index` from its sums, and value it anew.

    Returns:
        The change of the node's value.
    """
    node, terms = draft.nodes[index], draft.terms[0]
    before, risk_before = node.value, node.hard_risk
    paging = assumed_paging(node.memory_mb / node.capacity_mb + terms.headroom + node.memory_margin)
    overloaded = overload_share(draft, node, node.load * paging)
    node.predicted_loss = node.lost_alone + overloaded * (node.stake - node.lost_alone)
    collides = _jobs_collide(node, paging)
    node.hard_risk = 0.0
    if collides or node.stages or node.intact_replicas:
        _look_at_each(draft, node, paging, overloaded, collides)
    node.loss = node.stake
    if not node.is_lost and node.best:
        expected = node.best * trusted(draft.trust[index], node.predicted_loss / node.best)
        node.loss = min(node.stake, expected)
    node.value = node.earned - node.loss
    terms.hard_risk += node.hard_risk - risk_before
    return node.value - before


@inlined
def _jobs_collide(node: DraftNode, paging: float) -> bool:
    """Return whether jobs can make each other late on this node even if it is not overloaded."""
    if node.replicas > _MANY or node.discipline == UNKNOWN:
        return False
    # Under EDF on one core, that takes deadlines that are shorter than their periods.
    if node.discipline == EDF and node.cores == 1:
        return node.tightness > 1e-9 and (node.load + node.tightness) * paging > 1
    return True


@subroutine
def _look_at_each(
    draft: DraftTables, node: DraftNode, paging: float, overloaded: float, collides: bool
) -> None:
    """Predict a node's loss replica by replica, and fill in each stage's response time.

    Args:
        draft: The draft's tables.
        node: The node, whose `predicted_loss` and `hard_risk` are set.
        paging: The factor by which paging slows the node.
        overloaded: The share of misses that the node's total load causes.
        collides: Whether jobs can make each other late even without an overload.
    """
    loss, at = 0.0, node.replica
    while at != NONE:
        replica = draft.replicas[at]
        task = draft.tasks[replica.task]
        if task.graph != NONE:
            load = find_response(draft, node, at, paging)
            crowd_stage(node, replica, load + node.cpu_margin)
            # Under EDF the jobs that are aborted make way, so only the others can pile up.
            piling_up = node.lasting_load * paging if node.discipline == EDF else load
            replica.overloaded = overload_share(draft, node, piling_up)
        elif replica.stake or task.chains > 0:
            late, crowded = replica.late_alone, overloaded
            load = find_response(draft, node, at, paging) if collides or task.chains > 0 else 0.0
            if collides:
                crowded = overload_share(draft, node, load)
                mean_s, worst_s = replica.response_s, replica.worst_response_s
                deadline_s = level_of(draft, task).deadline_s
                if mean_s > replica.gap_s * _FALLS_BEHIND:
                    deadline_s = min(deadline_s, replica.gap_s)
                late = max(late, late_share(mean_s, replica.response_variance, worst_s, deadline_s))
            loss += replica.stake * crowded + replica.late_stake * late * (1 - crowded)
            if task.chains > 0:  # A late job that runs on still writes its value.
                replica.overloaded = crowded + late * (1 - crowded) if task.aborts else crowded
            elif task.is_intact:
                node.hard_risk += crowded + late * (1 - crowded)
        at = replica.next_on_node
    node.predicted_loss = loss
