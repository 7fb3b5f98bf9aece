"""The jobs of a traced window, as records."""

from collections.abc import Sequence
from typing import NamedTuple

from qosdx.sim.engine.kernel.records import PENDING, RAN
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
    instance: int  # of its chain, from 0; -1 for an independent task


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
    rows = tables.arrays.trace[: tables.status.traced].copy()
    rows.sort(order=["node", "start_ns", "core"])
    outcomes, slices = [], []
    for kind, node, core, task, instance, *times_ns in rows.tolist():
        names = places[node].spec.name, tasks[task].spec.name
        if kind == RAN:
            slices.append(Slice._make((*names, *times_ns, core + 1)))
        else:
            outcomes.append(Outcome._make((*names, *times_ns, _OUTCOMES[kind], instance)))
    outcomes.sort(key=lambda outcome: (outcome.release_ns, outcome))
    return outcomes, slices
