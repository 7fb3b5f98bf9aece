"""Global scheduling: at each instant a node's cores run its best jobs, one of each replica.

A job that could run, but has no core, is in the node's *ready queue*, `waiting`. That queue is
ordered by rank, then by the replica's *ticket*, which breaks ties, and then by task. A parameter
`index` is a row of `replicas`, and a core is a row of `cores`.
"""

from qosdx.core.compiling import inlined
from qosdx.sim.clock import NEVER
from qosdx.sim.engine.kernel.queues import before, entry_at, push, remove, size
from qosdx.sim.engine.kernel.records import (
    BY_RELEASE,
    NONE,
    SIMSO_EDF,
    SIMSO_RM,
    KernelTables,
    NodeRow,
)
from qosdx.sim.engine.kernel.tracing import trace_slice


@inlined
def next_stamp(node: NodeRow) -> int:
    """Return the node's next sequence number, for whatever goes by first come, first served."""
    node.stamps += 1
    return node.stamps


@inlined
def admit(state: KernelTables, node: NodeRow, index: int) -> None:
    """Put the replica's oldest job in the ready queue, with a ticket by the node's tie rule."""
    replica = state.replicas[index]
    replica.admitted = True
    if node.ties == BY_RELEASE:
        replica.ticket = state.jobs[replica.job].release_ns
    elif node.ties == SIMSO_EDF:
        replica.ticket = replica.task
    else:
        replica.ticket = next_stamp(node)
    _wait(state, node, index)


@inlined
def _wait(state: KernelTables, node: NodeRow, index: int) -> None:
    """Put the replica's oldest job in the ready queue, with the ticket that it has."""
    replica = state.replicas[index]
    push(state, node.waiting, state.jobs[replica.job].rank, replica.ticket, replica.task, index)


@inlined
def dispatch(state: KernelTables, node: NodeRow) -> None:
    """Give cores to waiting jobs, the best first, until none outranks a running one."""
    while size(state, node.waiting):
        best = entry_at(state, node.waiting, 0)
        index = best.replica
        core = choose_core(state, node, state.replicas[index].last_core)
        if state.cores[core].replica != NONE and not before(best, state.cores[core]):
            return
        remove(state, node.waiting, index)
        send_back(state, node, core)
        hand_over(state, node, core, index)


@inlined
def choose_core(state: KernelTables, node: NodeRow, preferred: int) -> int:
    """Return a free core, or else the core whose job has the worst rank.

    Of equally good cores, `preferred` is chosen if it is among them, and otherwise the first.
    """
    chosen = preferred
    for core in range(node.first_core, node.first_core + node.cores):
        if state.cores[chosen].replica == NONE:
            break
        if state.cores[core].replica == NONE or before(state.cores[chosen], state.cores[core]):
            chosen = core
    return chosen


@inlined
def send_back(state: KernelTables, node: NodeRow, core: int) -> None:
    """Put a job that is about to lose this core behind its equals, under SimSo's RM and FP."""
    if node.ties == SIMSO_RM and state.cores[core].replica != NONE:
        state.replicas[state.cores[core].replica].ticket = next_stamp(node)


@inlined
def hand_over(state: KernelTables, node: NodeRow, core_index: int, index: int) -> None:
    """Give the core to the replica's oldest job, and preempt any job that runs there."""
    core, replica = state.cores[core_index], state.replicas[index]
    if core.replica != NONE:
        _preempt(state, node, core_index)
    job = state.jobs[replica.job]
    core.replica = index
    core.first = job.rank
    core.second = replica.ticket
    core.third = replica.task
    # Under SimSo's rules only a running job's rank counts. So no job of equal rank preempts it, and
    # running jobs of equal rank are equally good to preempt.
    if node.ties != BY_RELEASE:
        core.second = core.third = -1
    core.started_ns = core.booked_ns = node.now_ns
    core.end_ns = node.now_ns + job.left_ns + _pay_for_start(state, node, core_index, 1)
    replica.core = replica.last_core = core_index


@inlined
def _pay_for_start(state: KernelTables, node: NodeRow, core: int, times: int) -> int:
    """Return the overhead of starting or resuming the core's job there, and count it.

    With `times` = 1 the overhead and any change of core are counted. With -1 they are taken back.
    """
    replica = state.replicas[state.cores[core].replica]
    ran_on = state.jobs[replica.job].core
    overhead_ns = node.switch_ns
    if ran_on != NONE and ran_on != core:
        state.tasks[replica.task].core_migrations += times
        overhead_ns += node.core_migration_ns
    replica.needed_ns += times * overhead_ns
    return overhead_ns


@inlined
def _preempt(state: KernelTables, node: NodeRow, core_index: int) -> None:
    """Take the core from its job, which goes back to the ready queue."""
    core = state.cores[core_index]
    index = core.replica
    replica = state.replicas[index]
    if node.now_ns > core.started_ns:
        job = state.jobs[replica.job]
        job.left_ns = core.end_ns - node.now_ns
        job.core = core_index
        state.tasks[replica.task].preemptions += 1
    else:
        # The job got the core at this same instant, as can happen under SimSo's rules. It has not
        # run, so this is no preemption, and its start costs nothing.
        _pay_for_start(state, node, core_index, -1)
    vacate(state, node, core_index)
    _wait(state, node, index)


@inlined
def vacate(state: KernelTables, node: NodeRow, core_index: int) -> None:
    """Free a core, after adding the time that its job has run to the job's replica."""
    book_time(state, node, core_index)
    core = state.cores[core_index]
    state.replicas[core.replica].core = NONE
    core.replica = NONE
    core.end_ns = NEVER


@inlined
def book_time(state: KernelTables, node: NodeRow, core_index: int) -> None:
    """Add the time that the core's job has run since `booked_ns` to its replica and the trace."""
    core = state.cores[core_index]
    trace_slice(state, node, core_index)
    state.replicas[core.replica].ran_ns += node.now_ns - core.booked_ns
    core.booked_ns = node.now_ns


@inlined
def first_to_end(state: KernelTables, node: NodeRow) -> int:
    """Return the core whose job completes next, or the first core if all are free."""
    first = node.first_core
    end_ns = state.cores[first].end_ns
    for core in range(node.first_core + 1, node.first_core + node.cores):
        # This sets `first` to `core` if that ends sooner. It is written without a branch, because
        # the CPU mispredicts it often.
        first += (core - first) * (state.cores[core].end_ns < end_ns)
        end_ns = min(end_ns, state.cores[core].end_ns)
    return first
