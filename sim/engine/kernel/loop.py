"""The main loop, which takes each node from event to event, and counts the CPU time that it used.

An event is the completion of a job, or a replica's *timer*, which fires for a release or for an
abort at a deadline. Nodes without stages of chains do not affect each other, so each runs alone. To
*close a node's books* is to bring its counters of CPU time and energy up to date.
"""

from qosdx.core.compiling import Compiled, inlined
from qosdx.core.units import SECOND
from qosdx.sim.clock import NEVER
from qosdx.sim.engine.kernel import simso
from qosdx.sim.engine.kernel.cores import book_time, dispatch, first_to_end
from qosdx.sim.engine.kernel.jobs import (
    end_job,
    has_expired,
    next_timer_ns,
    plan_next_release,
    release,
)
from qosdx.sim.engine.kernel.queues import entry_at, replace_least, size
from qosdx.sim.engine.kernel.records import (
    ABORTED,
    BY_RELEASE,
    COST_BLOCK,
    DONE,
    LATE,
    NEEDS_COSTS,
    NEEDS_RANK,
    NEEDS_ROOM,
    NONE,
    ON_TIME,
    KernelTables,
    NodeRow,
)


@Compiled
def advance(state: KernelTables, first: int, last: int, until_ns: int, close_books: bool) -> int:
    """Run some nodes up to a time. Jobs complete and expire at that instant, but none is released.

    Args:
        state: The kernel's tables.
        first: The index of the first node to run.
        last: The index of the last node to run.
        until_ns: The time at which to stop.
        close_books: Whether to update each node's counters of CPU time and energy too.

    Returns:
        DONE, or a code for what Python must provide. It then calls again from `status.node`.
    """
    for index in range(first, last + 1):
        node = state.nodes[index]
        need = run_node(state, node, until_ns, False)
        if need != DONE:
            state.status[0].node = index
            return need
        if close_books:
            _close_books(state, node)
    return DONE


@inlined
def is_short_of_room(state: KernelTables) -> bool:
    """Return whether the next step could overflow the table of jobs, of bins or of the trace."""
    status = state.status[0]
    return (
        status.free_job == NONE
        or status.bins_used + status.bins_margin > len(state.bins)
        or status.traced + status.trace_margin > len(state.trace)
    )


@inlined
def first_timer_ns(state: KernelTables, node: NodeRow) -> int:
    """Return when the node's next timer fires, or NEVER if the node has no replica."""
    return entry_at(state, node.timers, 0).first if size(state, node.timers) else NEVER


@inlined
def run_node(state: KernelTables, node: NodeRow, until_ns: int, only_now: bool) -> int:
    """Run one node up to a time, one step after another.

    In each step a job ends, a timer fires, or the cores are given out and time passes. The state is
    consistent between any two steps, so the loop can return to Python and resume.

    Args:
        state: The kernel's tables.
        node: The node to run.
        until_ns: The time at which to stop. At that instant jobs end, but none is released or gets
            a core.
        only_now: Whether to stop once the present instant is dealt with, before any time passes.

    Returns:
        DONE, or a code for what Python must provide before the node can go on.
    """
    core = state.cores[first_to_end(state, node)]
    while not is_short_of_room(state):
        timer_ns = first_timer_ns(state, node)
        if core.end_ns <= node.now_ns:  # A job completes now.
            ending = core.replica
            deadline_ns = state.jobs[state.replicas[ending].job].deadline_ns
            how = ON_TIME if node.now_ns <= deadline_ns else LATE
        elif timer_ns > node.now_ns:  # Nothing else is due now, so time can pass.
            if node.now_ns == until_ns:
                return DONE
            if node.stirred:
                _give_out_cores(state, node)
                core = state.cores[first_to_end(state, node)]
            if only_now:
                return DONE
            node.now_ns = min(core.end_ns, timer_ns, until_ns)
            continue
        elif node.now_ns == until_ns:  # A timer is due, but releases must wait for the next call.
            ending, how = _any_expired(state, node), ABORTED
            if ending == NONE:
                return DONE
        else:  # A timer is due. Its replica's expired job is aborted before the next is released.
            ending, how = entry_at(state, node.timers, 0).replica, ABORTED
            if not has_expired(state, node, state.replicas[ending]):
                need = _fire_timer(state, node, ending)
                if need != DONE:
                    return need
                continue
        end_job(state, node, ending, how)
        core = state.cores[first_to_end(state, node)]
    return NEEDS_ROOM


@inlined
def _give_out_cores(state: KernelTables, node: NodeRow) -> None:
    if node.ties != BY_RELEASE:
        simso.follow_news(state, node)
    dispatch(state, node)
    node.stirred = False


@inlined
def _any_expired(state: KernelTables, node: NodeRow) -> int:
    """Return the first of the node's replicas whose oldest job has expired, or NONE."""
    index = node.replica
    while index != NONE and not has_expired(state, node, state.replicas[index]):
        index = state.replicas[index].next_on_node
    return index


@inlined
def _fire_timer(state: KernelTables, node: NodeRow, index: int) -> int:
    """Release the replica's job if that is due, and set its timer anew.

    Returns:
        DONE, or a code for what Python must provide first.
    """
    replica = state.replicas[index]
    if replica.release_ns == node.now_ns:
        deadline_ns = node.now_ns + state.tasks[replica.task].deadline_ns
        need = try_release(state, node, index, deadline_ns, NONE)
        if need != DONE:
            return need
        plan_next_release(state, replica, node.now_ns)
    replica.timer_ns = next_timer_ns(state, replica)
    replace_least(state, node.timers, replica.timer_ns, replica.turn, index)
    return DONE


@inlined
def try_release(
    state: KernelTables, node: NodeRow, index: int, deadline_ns: int, visit: int
) -> int:
    """Release the replica's next job, unless Python must first give its cost or its rank.

    Args:
        state: The kernel's tables.
        node: The replica's node.
        index: The replica's row.
        deadline_ns: The job's absolute deadline.
        visit: The visit of a chain's instance to which the job belongs, or NONE.

    Returns:
        DONE if the job was released, and otherwise NEEDS_COSTS or NEEDS_RANK.
    """
    status, replica = state.status[0], state.replicas[index]
    status.replica = index
    is_random = state.tasks[replica.task].is_random
    if is_random and replica.cost_block != replica.number // COST_BLOCK:
        return NEEDS_COSTS
    rank = replica.rank_base + replica.rank_slope * node.now_ns
    if node.asks_ranks:
        if not status.has_rank:
            return NEEDS_RANK
        rank, status.has_rank = status.rank, False
    release(state, node, index, rank, deadline_ns, visit)
    return DONE


@inlined
def _close_books(state: KernelTables, node: NodeRow) -> None:
    """Add the CPU time and the energy used since `booked_ns` to the node and its replicas.

    The node's speed must not have changed in that time, so this is done before any such change.
    """
    elapsed_ns = node.now_ns - node.booked_ns
    node.booked_ns = node.now_ns
    for core in range(node.first_core, node.first_core + node.cores):
        if state.cores[core].replica != NONE:
            book_time(state, node, core)
    cpu_ns = node.stolen * elapsed_ns
    if node.ranks_spin:
        cpu_ns -= _take_back_spin(state, node)
    index = node.replica
    while index != NONE:
        replica = state.replicas[index]
        available = 1 - replica.stolen
        job_cpu_ns = replica.ran_ns * available / node.cores
        cpu_ns += job_cpu_ns
        replica.cost_ns += replica.needed_ns * available * node.speed
        replica.job_cpu_ns += job_cpu_ns
        replica.cpu_ns += job_cpu_ns + replica.spin_cpu * elapsed_ns
        replica.needed_ns = 0.0
        replica.ran_ns = 0
        index = replica.next_on_node
    node.cpu_ns += cpu_ns
    if node.up:
        node.energy_j += (node.base_w * elapsed_ns + node.load_w * cpu_ns) / SECOND


@inlined
def _take_back_spin(state: KernelTables, node: NodeRow) -> float:
    """Return the CPU time that spinning threads did not get because jobs outranked them.

    Each thread's part of that time is also taken off its replica's meter.
    """
    saved_ns, index = 0.0, node.replica
    while index != NONE:
        spinner = state.replicas[index]
        at = node.replica if spinner.spin_cpu > 0 else NONE
        while at != NONE:
            other = state.replicas[at]
            if other.rank_base < spinner.rank_base:
                stopped_ns = spinner.spin_cpu * other.ran_ns / node.cores
                spinner.cpu_ns -= stopped_ns
                saved_ns += stopped_ns
            at = other.next_on_node
        index = spinner.next_on_node
    return saved_ns
