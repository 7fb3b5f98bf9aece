"""The jobs of a traced window, as records."""

from collections.abc import Sequence
from typing import NamedTuple

from qosdx.sim.engine.chain import Chain
from qosdx.sim.engine.kernel.records import PENDING, RAN, READ
from qosdx.sim.engine.kernel.tracing import trace_end
from qosdx.sim.engine.node import Node
from qosdx.sim.engine.tables import Tables
from qosdx.sim.engine.task import Task

_OUTCOMES = ("on_time", "late", "aborted", "aborted", "cancelled", "pending")  # dropped is the 4th


class Slice(NamedTuple):
    """A stretch of time in which one job held a core. Those count from 1."""

    node: str
    task: str
    release_ns: int
    start_ns: int
    end_ns: int
    core: int


class Outcome(NamedTuple):
    """How a job ended: on_time, late, aborted, cancelled, or pending when the run did."""

    node: str
    task: str
    release_ns: int
    deadline_ns: int
    end_ns: int
    outcome: str
    instance: int  # This numbers a stage's jobs from 0. It is -1 for an independent task.


class RegisterRead(NamedTuple):
    """What one job of a periodic stage has read, in one of its chains."""

    chain: str
    task: str
    instance: int
    read_ns: int
    sample_ns: int  # The chain's first stage took the sample at this time.
    written_by: int  # This job of the stage before it wrote the value. A first stage has -1.


def register_reads(
    tables: Tables, tasks: Sequence[Task], chains: Sequence[Chain]
) -> list[RegisterRead]:
    """Return the reads that found a value in the traced window, in the order of time."""
    rows = tables.arrays.trace[: tables.status.traced]
    columns = ["chain", "task", "instance", "end_ns", "start_ns", "written_by"]
    return [
        RegisterRead(chains[chain].spec.name, tasks[task].spec.name, *rest)
        for chain, task, *rest in rows[rows["kind"] == READ][columns].tolist()
    ]


def close_trace(
    tables: Tables, places: Sequence[Node], tasks: Sequence[Task]
) -> tuple[list[Outcome], list[Slice]]:
    """Call at the end of a run. Outcomes come by release, and slices by node and start."""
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
    for kind, node, core, task, instance, *times_ns, _, _ in rows.tolist():
        names = places[node].spec.name, tasks[task].spec.name
        if kind == RAN:
            slices.append(Slice._make((*names, *times_ns, core + 1)))
        else:
            outcomes.append(Outcome._make((*names, *times_ns, _OUTCOMES[kind], instance)))
    outcomes.sort(key=lambda outcome: (outcome.release_ns, outcome))
    return outcomes, slices
