"""A job's life: it is released, waits for its replica's earlier jobs, and ends.

Each replica has one *timer* in its node's queue of timers. It fires at the replica's next release,
or when its oldest job *expires*, that is reaches a deadline at which it is aborted. A parameter
`index` is a row of `replicas`, and `how` is the way in which a job ends, such as ON_TIME.
"""

from qosdx.core.compiling import inlined
from qosdx.sim.clock import NEVER
from qosdx.sim.engine.kernel import simso
from qosdx.sim.engine.kernel.cores import admit, next_stamp, vacate
from qosdx.sim.engine.kernel.queues import push, remove
from qosdx.sim.engine.kernel.records import (
    ABORTED,
    BY_RELEASE,
    COST_BLOCK,
    DROPPED,
    LATE,
    NONE,
    ON_TIME,
    JobRow,
    KernelTables,
    NodeRow,
    ReplicaRow,
)
from qosdx.sim.engine.kernel.responses import count_response
from qosdx.sim.engine.kernel.tallies import book_loss, count_end
from qosdx.sim.engine.kernel.tracing import trace_end
from qosdx.sim.engine.kernel.visits import end_part

LONGEST_JOB_NS = 2.0**61  # This is longer than any run, and short enough that no time overflows.
# A fixed cost is raised by this share before it is rounded down, so that an error of floating point
# cannot cost it a nanosecond. A few multiplications and divisions lose far less.
_FLOAT_ERROR = 1e-13


@inlined
def whole_ns(exact_ns: float, is_random: bool) -> int:
    """Return a job's time in whole nanoseconds, and at least 1.

    A random cost is rounded to the nearest. A fixed cost is rounded down, so that a load of exactly
    100% still fits.
    """
    raised_ns = exact_ns + 0.5 if is_random else exact_ns + exact_ns * _FLOAT_ERROR
    return max(1, int(min(raised_ns, LONGEST_JOB_NS)))


@inlined
def release(
    state: KernelTables, node: NodeRow, index: int, rank: int, deadline_ns: int, visit: int
) -> None:
    """Release the replica's next job now. If the replica is down, the job is dropped at once.

    Args:
        state: The kernel's tables, with a free row of jobs, and the job's random cost if any.
        node: The replica's node.
        index: The replica's row.
        rank: The job's rank, where the lowest runs.
        deadline_ns: The job's absolute deadline.
        visit: The visit of a chain's instance to which the job belongs, or NONE.
    """
    status, replica = state.status[0], state.replicas[index]
    task, now_ns = state.tasks[replica.task], node.now_ns
    factor = state.factors[index, replica.number % COST_BLOCK] if task.is_random else task.factor
    row = status.free_job
    job = state.jobs[row]
    job.visit = visit
    job.rank = rank
    job.release_ns = now_ns
    job.deadline_ns = deadline_ns
    job.expiry_ns = job.deadline_ns if task.aborts else NEVER
    work_ns = task.work_ns * factor * node.cost_noise
    job.left_ns = whole_ns(work_ns * replica.slowness, task.is_random)
    job.worth = task.worth
    job.best = task.best
    job.core = NONE
    task.released += 1
    node.released += 1

    if replica.up:
        status.free_job = job.next
        job.next = NONE
        replica.declared_ns += task.declared_ns
        replica.needed_ns += job.left_ns
        _append(state, node, index, row)
    else:
        _tally(state, node, replica, job, DROPPED)

    replica.released_ns = now_ns
    if node.ties != BY_RELEASE:
        replica.turn = job.turn = next_stamp(node)


@inlined
def plan_next_release(state: KernelTables, replica: ReplicaRow, now_ns: int) -> None:
    """Set the number and the time of the replica's next job, after a release at `now_ns`."""
    task = state.tasks[replica.task]
    replica.number += 1
    if task.dates == NONE:
        replica.release_ns = now_ns + task.period_ns
    else:
        replica.release_ns = state.dates_ns[task.dates + replica.number]


@inlined
def _append(state: KernelTables, node: NodeRow, index: int, row: int) -> None:
    """Add the job in `row` to the replica's list. If it is the only one, it becomes ready."""
    replica = state.replicas[index]
    if replica.job != NONE:
        state.jobs[replica.newest_job].next = row
    else:
        replica.job = row
        node.stirred = True
        if node.ties == BY_RELEASE:
            admit(state, node, index)
        else:
            simso.note_release(state, node, index)
    replica.newest_job = row


@inlined
def end_job(state: KernelTables, node: NodeRow, index: int, how: int) -> None:
    """End the replica's oldest job in the way `how`, and let its next job become ready."""
    status, replica = state.status[0], state.replicas[index]
    row = replica.job
    job = state.jobs[row]
    if node.ties != BY_RELEASE:
        simso.note_end(state, node, index, how == ABORTED)
    if replica.core != NONE:
        vacate(state, node, replica.core)
    elif replica.admitted:
        remove(state, node.waiting, index)
    replica.admitted = False
    _tally(state, node, replica, job, how)
    replica.job = job.next
    job.next = status.free_job
    status.free_job = row
    node.stirred = True
    if replica.job == NONE:
        return
    if node.ties == BY_RELEASE:
        admit(state, node, index)
    # The next job may expire before the timer fires, if its level has a shorter deadline.
    hasten_timer(state, node, index)


@inlined
def _tally(state: KernelTables, node: NodeRow, replica: ReplicaRow, job: JobRow, how: int) -> None:
    """Count a job's end in the trace, in all counters, and in its chain if it has one."""
    end_ns = job.expiry_ns if how == ABORTED else node.now_ns
    trace_end(state, replica, job, end_ns, how)
    task = state.tasks[replica.task]
    down_account = NONE
    if how == DROPPED:
        down_account = task.down_account if node.up else node.down_account
    count_end(task, how, job.worth, job.best, min(job.deadline_ns, end_ns))
    book_loss(state, task, how, job.worth, job.best, down_account)
    if how <= LATE:
        count_response(state, replica.task, end_ns - job.release_ns)
    if how == DROPPED:  # A dropped job says nothing about the node's load, so it is kept apart.
        node.dropped += 1
    elif how < DROPPED:
        replica.ended += 1
        replica.missed += how != ON_TIME
        node.missed += how != ON_TIME
    if job.visit != NONE:
        end_part(state, job.visit, how, end_ns, down_account)


@inlined
def has_expired(state: KernelTables, node: NodeRow, replica: ReplicaRow) -> bool:
    """Return whether the replica's oldest job is due to be aborted."""
    return replica.job != NONE and state.jobs[replica.job].expiry_ns <= node.now_ns


@inlined
def next_timer_ns(state: KernelTables, replica: ReplicaRow) -> int:
    """Return when the replica's timer must fire: at its next release, or an earlier expiry."""
    if replica.job == NONE:
        return replica.release_ns
    return min(replica.release_ns, state.jobs[replica.job].expiry_ns)


@inlined
def start_timer(state: KernelTables, node: NodeRow, index: int) -> None:
    """Add the replica's timer to the node's queue of timers, in which it must not be yet."""
    replica = state.replicas[index]
    replica.timer_ns = next_timer_ns(state, replica)
    push(state, node.timers, replica.timer_ns, replica.turn, 0, index)


@inlined
def hasten_timer(state: KernelTables, node: NodeRow, index: int) -> None:
    """Move the replica's timer forward if it would fire too late. Firing early does no harm."""
    if next_timer_ns(state, state.replicas[index]) < state.replicas[index].timer_ns:
        remove(state, node.timers, index)
        start_timer(state, node, index)
