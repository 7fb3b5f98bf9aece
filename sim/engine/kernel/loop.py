"""From event to event on each node, and the books of what that used."""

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
    """Run these nodes to `until_ns`. Jobs complete and expire at that instant; none is released."""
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
    """Whether the next step could overflow a table."""
    status = state.status[0]
    return (
        status.free_job == NONE
        or status.bins_used + status.bins_margin > len(state.bins)
        or status.traced + status.trace_margin > len(state.trace)
    )


@inlined
def first_timer_ns(state: KernelTables, node: NodeRow) -> int:
    return entry_at(state, node.timers, 0).first if size(state, node.timers) else NEVER


@inlined
def run_node(state: KernelTables, node: NodeRow, until_ns: int, only_now: bool) -> int:
    """One step at a time: a job ends, a timer fires, or the cores are given out and time passes.

    With `only_now` it stops before any time passes.
    """
    core = state.cores[first_to_end(state, node)]
    while not is_short_of_room(state):
        timer_ns = first_timer_ns(state, node)
        if core.end_ns <= node.now_ns:
            ending = core.replica
            deadline_ns = state.jobs[state.replicas[ending].job].deadline_ns
            how = ON_TIME if node.now_ns <= deadline_ns else LATE
        elif timer_ns > node.now_ns:
            if node.now_ns == until_ns:
                return DONE
            if node.stirred:
                _give_out_cores(state, node)
                core = state.cores[first_to_end(state, node)]
            if only_now:
                return DONE
            node.now_ns = min(core.end_ns, timer_ns, until_ns)
            continue
        elif node.now_ns == until_ns:
            ending, how = _any_expired(state, node), ABORTED
            if ending == NONE:
                return DONE
        else:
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
    index = node.replica
    while index != NONE and not has_expired(state, node, state.replicas[index]):
        index = state.replicas[index].next_on_node
    return index


@inlined
def _fire_timer(state: KernelTables, node: NodeRow, index: int) -> int:
    """Release the replica's job if that is due, and set its timer anew."""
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
    """Release the replica's job, unless Python must first give its cost or its rank."""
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
    """Add the CPU time and the energy that were used, at the node's present speed."""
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
    """Charge no spinning thread for the time in which jobs outranked it. Returns the CPU saved."""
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
