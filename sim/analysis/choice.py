"""The choice of the schedulability test that suits a node's scheduler, cores and overheads."""

from collections.abc import Sequence
from typing import NamedTuple

from qosdx.sim.analysis import many_cores, one_core
from qosdx.sim.analysis.one_core import Bound, Periodic
from qosdx.sim.schedulers import SCHEDULERS
from qosdx.system.spec import NodeSpec

_TOO_LONG = "the busy period is too long to analyse"


class Analysis(NamedTuple):
    """What a schedulability test found for one node."""

    # This says whether all deadlines are met if the tasks start together. It is None if the test
    # cannot tell.
    fits: bool | None
    bounds_ns: Sequence[int | None]  # Each task's response time has this bound, or None.
    test: str  # This names the test that was used, or says why none gave an answer.


def analyse(node: NodeSpec, tasks: Sequence[Periodic]) -> Analysis:
    """Return what the best test for this node finds about its tasks.

    Args:
        node: The node, whose scheduler, cores and overheads decide the test.
        tasks: The node's tasks. Each cost must include the context switch at the job's start.
    """
    if node.scheduler not in SCHEDULERS:
        return _plain(None, tasks, "load alone: there is no test for this scheduler")
    if node.cores > 1:
        resume_ns = node.context_switch_ns + node.core_migration_ns
        return _on_many_cores(node, many_cores.with_overheads(tasks, resume_ns))
    if not node.context_switch_ns:
        return _on_one_core(node.scheduler, tasks)
    # A job preempts at most one other job, so it is charged one more switch, for that job's return.
    # The preemption may never happen, so a failed test proves nothing.
    charged = [task._replace(cost_ns=task.cost_ns + node.context_switch_ns) for task in tasks]
    found = _on_one_core(node.scheduler, charged)
    return found._replace(fits=found.fits or None)


def _plain(fits: bool | None, tasks: Sequence[Periodic], test: str) -> Analysis:
    """Return a verdict that has no bounds on response times."""
    return Analysis(fits, [None] * len(tasks), test)


def _on_one_core(scheduler: str, tasks: Sequence[Periodic]) -> Analysis:
    """Return the analysis of one core. One miss settles it, even if other bounds are unknown."""
    if scheduler == "edf":
        fits = one_core.edf_schedulable(tasks)
        return _plain(fits, tasks, _TOO_LONG if fits is None else "processor demand")
    if scheduler == "fifo":
        bounds, test = [Bound(one_core.fifo_bound_ns(tasks))] * len(tasks), "sum of costs"
    else:
        bounds = [one_core.response_bound(tasks, index) for index in range(len(tasks))]
        test = "response-time analysis"
    misses = any(
        bound.worst_ns is None or bound.worst_ns > task.deadline_ns
        for bound, task in zip(bounds, tasks, strict=True)
    )
    bounds_ns = [bound.worst_ns if bound.complete else None for bound in bounds]
    if misses or all(bound.complete for bound in bounds):
        return Analysis(not misses, bounds_ns, test)
    return Analysis(None, bounds_ns, _TOO_LONG)


def _on_many_cores(node: NodeSpec, tasks: Sequence[Periodic]) -> Analysis:
    """Return the analysis of several cores. The tests are only sufficient, so none finds a miss."""
    test = "interference (BCL)"
    bounds_ns = many_cores.response_bounds_ns(tasks, node.cores, node.scheduler)
    if bounds_ns is not None:
        return Analysis(True, bounds_ns, test)
    if node.scheduler != "edf":
        return _plain(None, tasks, test)
    if many_cores.passes_density_test(tasks, node.cores):
        return _plain(True, tasks, "density (GFB)")
    return _plain(None, tasks, f"{test} and density (GFB)")
