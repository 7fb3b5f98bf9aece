"""Warnings for files that could trigger a bug of SimSo 0.8.5.

qosdx does not copy those bugs, so its results for such a file may differ from SimSo's.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from xml.etree import ElementTree

from qosdx.core.units import MS
from qosdx.scenarios.files.simso.attributes import number, positive, where
from qosdx.sim.analysis.choice import analyse
from qosdx.sim.analysis.one_core import Periodic
from qosdx.system.spec import NodeSpec

# Rounding gets a warning only if it changes a time by more than this share. Any clock rounds a
# little.
_NOTICEABLE = 1e-4


def of_node(name: str, node: NodeSpec, tasks: Sequence[ElementTree.Element]) -> Iterator[str]:
    """Yield a warning for each bug of SimSo that the tasks on one node could trigger.

    Args:
        name: SimSo's name for the scheduler, such as "RM".
        node: The node, with its speed and cores.
        tasks: The `<task>` elements that run on the node.
    """
    if node.speed > 1:
        yield "A speed above 1 shortens jobs here, but hardly in SimSo, so results will differ."
    has_abort_bug = node.speed < 1 or name in ("RM", "FP")
    if not has_abort_bug or not _may_abort(node, tasks):
        return
    if node.speed < 1:
        yield (
            "At a speed below 1, SimSo lets some jobs run past their deadline although "
            'abort_on_miss="yes". Here they are aborted, so results differ if any is late.'
        )
    if name in ("RM", "FP"):
        yield (
            f"SimSo's {name} loses track of its jobs when a waiting one is aborted. "
            "Here it does not, so results differ if that happens."
        )


def of_clock(cycles_per_ms: Fraction, tasks: Sequence[ElementTree.Element]) -> Iterator[str]:
    """Yield one warning if SimSo would noticeably round a task's time down to whole cycles.

    Args:
        cycles_per_ms: The resolution of SimSo's clock.
        tasks: All `<task>` elements.
    """
    for task in tasks:
        for key in "period", "WCET", "deadline", "activationDate":
            cycles = number(task, key, "0") * cycles_per_ms
            if cycles % 1 > _NOTICEABLE * cycles:
                yield (
                    f"{where(task, key)}, which SimSo cuts down to whole cycles. Here it is kept, "
                    "so results will differ. Raise cycles_per_ms, and duration with it."
                )
                return


def _may_abort(node: NodeSpec, tasks: Sequence[ElementTree.Element]) -> bool:
    """Return whether a job on the node might be aborted at its deadline.

    None is if every task lets its late jobs run on, or if a schedulability test rules out any miss.
    """
    if all(task.get("abort_on_miss", "yes").strip() == "no" for task in tasks):
        return False
    if any(task.get("task_type") == "Sporadic" for task in tasks):
        return True
    return not analyse(node, [_periodic(task, node) for task in tasks]).fits


def _periodic(task: ElementTree.Element, node: NodeSpec) -> Periodic:
    """Return a `<task>` element in the form that the schedulability tests take."""
    cost_ns, period_ns, deadline_ns = (
        max(1, round(positive(task, key) * MS)) for key in ("WCET", "period", "deadline")
    )
    rank = -int(number(task, "priority")) if node.scheduler == "fp" else period_ns
    return Periodic(round(cost_ns / node.speed), period_ns, deadline_ns, rank)
