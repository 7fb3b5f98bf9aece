"""The trace: an optional record of single jobs, within a window of time.

It has a row for each *slice* in which a job held a core, for each job's end, and for each read of a
periodic stage. Without a window, these functions add nothing.
"""

from qosdx.core.compiling import inlined
from qosdx.sim.engine.kernel.chain_records import NO_SAMPLE
from qosdx.sim.engine.kernel.records import (
    NONE,
    RAN,
    READ,
    JobRow,
    KernelTables,
    NodeRow,
    ReplicaRow,
    Traced,
)


@inlined
def trace_slice(state: KernelTables, node: NodeRow, core_index: int) -> None:
    """Record that the core's job has run from the core's `booked_ns` until now.

    If that continues the core's last slice, the slice is extended.
    """
    status, core = state.status[0], state.cores[core_index]
    start_ns = max(core.booked_ns, status.trace_start_ns)
    end_ns = min(node.now_ns, status.trace_end_ns)
    if start_ns >= end_ns:
        return
    replica = state.replicas[core.replica]
    job = state.jobs[replica.job]
    if core.slice != NONE:
        last = state.trace[core.slice]
        same_job = last.task == replica.task and last.release_ns == job.release_ns
        if same_job and last.end_ns == start_ns:
            last.end_ns = end_ns
            return
    core.slice = status.traced
    row = _add_row(state, RAN, replica, job)
    row.core = core_index - node.first_core
    row.start_ns = start_ns
    row.end_ns = end_ns


@inlined
def trace_end(state: KernelTables, replica: ReplicaRow, job: JobRow, end_ns: int, how: int) -> None:
    """Record that a job has ended in the way `how`, if its life overlaps the window."""
    status = state.status[0]
    if job.release_ns < status.trace_end_ns and end_ns >= status.trace_start_ns:
        row = _add_row(state, how, replica, job)
        row.start_ns = job.deadline_ns
        row.end_ns = end_ns


@inlined
def trace_read(state: KernelTables, index: int, number: int, now_ns: int) -> None:
    """Record what the job `number` has found in the register of the periodic stage `index`."""
    status, stage = state.status[0], state.stages[index]
    if status.trace_start_ns <= now_ns < status.trace_end_ns and stage.sample_ns != NO_SAMPLE:
        row = state.trace[status.traced]
        status.traced += 1
        row.kind = READ
        row.task = stage.task
        row.instance = number
        row.start_ns = stage.sample_ns
        row.end_ns = now_ns
        row.chain = stage.chain
        row.written_by = stage.written_by


@inlined
def _add_row(state: KernelTables, kind: int, replica: ReplicaRow, job: JobRow) -> Traced:
    """Return a new row of the trace, with the fields that identify the job filled in."""
    row = state.trace[state.status[0].traced]
    state.status[0].traced += 1
    row.kind = kind
    row.node = replica.node
    row.task = replica.task
    row.instance = -1
    if job.visit != NONE:
        row.instance = state.instances[state.visits[job.visit].instance].number
    row.release_ns = job.release_ns
    return row
