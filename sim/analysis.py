"""Schedulability of periodic tasks on one preemptive processor, without simulating.

Each test takes the tasks as released together, which is the worst case.
"""

import heapq
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

_MOST_STEPS = 1_000_000


class Periodic(NamedTuple):
    cost_ns: int
    period_ns: int
    deadline_ns: int
    rank: float = 0  # under fixed priorities; the lowest runs


class TooLongError(Exception):
    """The busy period is too long to examine."""


def utilisation(tasks: Sequence[Periodic]) -> Fraction:
    return sum((Fraction(task.cost_ns, task.period_ns) for task in tasks), Fraction())


def _fixed_point(own_ns: int, others: Sequence[Periodic], start_ns: int) -> int:
    """The first time by which `own_ns` and all that the others release until then is done."""
    time_ns = start_ns
    for _ in range(_MOST_STEPS):
        needed_ns = own_ns + sum(-(-time_ns // t.period_ns) * t.cost_ns for t in others)
        if needed_ns <= time_ns:
            return time_ns
        time_ns = needed_ns
    raise TooLongError


def edf_schedulable(tasks: Sequence[Periodic]) -> bool:
    """The processor-demand criterion of Baruah, Rosier and Howell (1990)."""
    if utilisation(tasks) > 1:
        return False
    if all(task.deadline_ns >= task.period_ns for task in tasks):
        return True
    busy_ns = _fixed_point(0, tasks, 1)
    deadlines = sorted((task.deadline_ns, task) for task in tasks)
    demand_ns = 0
    for _ in range(_MOST_STEPS):
        due_ns, task = deadlines[0]
        if due_ns > busy_ns:
            return True
        demand_ns += task.cost_ns
        if demand_ns > due_ns:
            return False
        heapq.heapreplace(deadlines, (due_ns + task.period_ns, task))
    raise TooLongError


def response_bound_ns(tasks: Sequence[Periodic], index: int) -> int | None:
    """Response-time analysis for any deadlines (Lehoczky 1990), or None without a bound.

    Tasks of equal rank count as higher, so with ties the bound is safe but may not be reached.
    """
    own = tasks[index]
    higher = [task for i, task in enumerate(tasks) if i != index and task.rank <= own.rank]
    if utilisation([own, *higher]) > 1:
        return None
    worst_ns = finish_ns = 0
    for job in range(_MOST_STEPS):
        finish_ns = _fixed_point((job + 1) * own.cost_ns, higher, finish_ns + own.cost_ns)
        worst_ns = max(worst_ns, finish_ns - job * own.period_ns)
        if finish_ns <= (job + 1) * own.period_ns:
            return worst_ns
    raise TooLongError


def fifo_bound_ns(tasks: Sequence[Periodic]) -> int | None:
    """At worst a job waits for one job of every other task."""
    return sum(task.cost_ns for task in tasks) if utilisation(tasks) <= 1 else None
