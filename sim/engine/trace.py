"""The trace of single jobs, turned from the kernel's rows into named records.

A run normally keeps only counts. Within its *trace window*, it also records when each job held a
core, how each job ended, and what each periodic stage read.
"""

from collections.abc import Sequence
from typing import NamedTuple

from qosdx.sim.engine.chain import Chain
from qosdx.sim.engine.kernel.records import PENDING, RAN, READ
from qosdx.sim.engine.kernel.tracing import trace_end
from qosdx.sim.engine.node import Node
from qosdx.sim.engine.tables import Tables
from qosdx.sim.engine.task import Task

# These name the kernel's codes from ON_TIME to PENDING. A dropped job is reported as aborted.
_OUTCOMES = ("on_time", "late", "aborted", "aborted", "cancelled", "pending")


class Slice(NamedTuple):
    """A stretch of time in which one job held a core."""

    node: str
    task: str
    release_ns: int  # The release tells the job from the task's other jobs.
    start_ns: int
    end_ns: int
    core: int  # The cores of a node count from 1.


class Outcome(NamedTuple):
    """How and when one job ended."""

    node: str
    task: str
    release_ns: int
    deadline_ns: int
    end_ns: int
    # This is "on_time", "late", "aborted", "cancelled", or "pending" at the run's end.
    outcome: str
    instance: int  # This numbers a stage's jobs from 0. It is -1 for an independent task.


class RegisterRead(NamedTuple):
    """What one job of a periodic stage has read, in one of its chains."""

    chain: str
    task: str
    instance: int  # This numbers the task's jobs from 0.
    read_ns: int
    sample_ns: int  # The chain's first stage took the sample at this time.
    written_by: int  # This job of the stage before it wrote the value. A first stage has -1.


def register_reads(
    tables: Tables, tasks: Sequence[Task], chains: Sequence[Chain]
) -> list[RegisterRead]:
    """Return the reads that found a value in the traced window, in the order of time."""
    rows = tables.arrays.trace[: tables.status.traced]
    columns = ["chain", "task", "instance", "end_ns", "start_ns", "written_by"]
    reads = rows[rows["kind"] == READ]
    return [
        RegisterRead(chains[chain].spec.name, tasks[task].spec.name, *rest)
        for chain, task, *rest in reads[columns].tolist()
    ]


def close_trace(
    tables: Tables, places: Sequence[Node], tasks: Sequence[Task]
) -> tuple[list[Outcome], list[Slice]]:
    """Record the unfinished jobs as pending, and return the trace. Call this once a run has ended.

    Args:
        tables: The kernel's tables.
        places: The nodes, followed by the lobby in which tasks wait for admission.
        tasks: All tasks, by index.

    Returns:
        The outcomes in the order of their releases, and the slices by node and then by start. Both
        are empty if the run has no trace window.
    """
    if not tables.status.trace_end_ns:
        return [], []
    for node in places:
        for replica in node.replicas:
            for job in replica.unfinished():
                tables.make_room()
                trace_end(tables.rows, replica.row, job, node.row.now_ns, PENDING)
    rows = tables.arrays.trace[: tables.status.traced]
    rows = rows[rows["kind"] != READ]
    rows.sort(order=["node", "start_ns", "core"])
    outcomes, slices = [], []
    # The times are a slice's release, start and end, or an outcome's release, deadline and end.
    for kind, node, core, task, instance, *times_ns, _, _ in rows.tolist():
        names = places[node].spec.name, tasks[task].spec.name
        if kind == RAN:
            slices.append(Slice._make((*names, *times_ns, core + 1)))
        else:
            outcomes.append(Outcome._make((*names, *times_ns, _OUTCOMES[kind], instance)))
    outcomes.sort(key=lambda outcome: (outcome.release_ns, outcome))
    return outcomes, slices
