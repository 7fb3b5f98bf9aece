"""The opt-in record of single jobs, for a window of time."""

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
    """The core's job has run from when that was last booked, until now."""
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
    status = state.status[0]
    if job.release_ns < status.trace_end_ns and end_ns >= status.trace_start_ns:
        row = _add_row(state, how, replica, job)
        row.start_ns = job.deadline_ns
        row.end_ns = end_ns


@inlined
def trace_read(state: KernelTables, index: int, number: int, now_ns: int) -> None:
    """Record what the job with this number has found in the register of a periodic stage."""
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
