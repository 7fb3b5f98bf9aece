"""Schedulability of periodic tasks on one preemptive processor, without simulating.

Each test takes the tasks as released together, which is the worst case.
"""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

# For one test of one task or node. Near full load an exact answer can take billions of steps;
# this many take a few hundredths of a second on a typical node.
_MOST_STEPS = 30_000


class Periodic(NamedTuple):
    cost_ns: int
    period_ns: int
    deadline_ns: int
    rank: float = 0  # under fixed priorities; the lowest runs


class Bound(NamedTuple):
    """The longest response of a task."""

    worst_ns: int | None  # None if its responses grow for ever
    complete: bool = True  # if not, the analysis gave up, and a longer response may occur


class TooLongError(Exception):
    """The steps are used up."""


def budget(steps: int = _MOST_STEPS) -> Iterator[None]:
    """Steps that several loops can draw on."""
    for _ in range(steps):
        yield
    raise TooLongError


def utilisation(tasks: Sequence[Periodic]) -> Fraction:
    return sum((Fraction(task.cost_ns, task.period_ns) for task in tasks), Fraction())


def _fixed_point(
    own_ns: int, others: Sequence[Periodic], time_ns: int, steps: Iterator[None]
) -> int:
    """The first time from `time_ns` when `own_ns` and all that the others released is done."""
    while True:
        next(steps)
        needed_ns = own_ns + sum([-(-time_ns // t.period_ns) * t.cost_ns for t in others])
        if needed_ns <= time_ns:
            return time_ns
        time_ns = needed_ns


def edf_schedulable(tasks: Sequence[Periodic]) -> bool | None:
    """The processor-demand criterion of Baruah, Rosier and Howell (1990); None if it gives up.

    It walks back from the end of the busy period, as in Zhang and Burns's QPA (2009).
    """
    load = utilisation(tasks)
    if load > 1:
        return False
    if all(task.deadline_ns >= task.period_ns for task in tasks):
        return True
    if any(_demand_ns(tasks, task.deadline_ns) > task.deadline_ns for task in tasks):
        return False  # where most failures show, however long the busy period is
    steps = budget()
    try:
        time_ns = _last_possible_miss_ns(tasks, load, steps)
        while (demand_ns := _demand_ns(tasks, time_ns)) > 0:
            next(steps)
            if demand_ns > time_ns:
                return False
            time_ns = demand_ns - 1  # nothing can fail from there up to here
    except TooLongError:
        return None
    return True


def _demand_ns(tasks: Sequence[Periodic], time_ns: int) -> int:
    """The cost of the jobs that are due by `time_ns`."""
    due = [task for task in tasks if task.deadline_ns <= time_ns]
    return sum([((time_ns - t.deadline_ns) // t.period_ns + 1) * t.cost_ns for t in due])


def _last_possible_miss_ns(tasks: Sequence[Periodic], load: Fraction, steps: Iterator[None]) -> int:
    """Below full load, demand stays under a line that time overtakes; else the busy period."""
    if load == 1:
        return _fixed_point(0, tasks, 1, steps)
    ahead_ns = sum(
        Fraction(max(0, task.period_ns - task.deadline_ns) * task.cost_ns, task.period_ns)
        for task in tasks
    )
    hyperperiod_ns = math.lcm(*(task.period_ns for task in tasks))  # no busy period is longer
    return min(int(ahead_ns / (1 - load)), hyperperiod_ns)


def response_bound(tasks: Sequence[Periodic], index: int) -> Bound:
    """Response-time analysis for any deadlines (Lehoczky 1990).

    Tasks of equal rank count as higher, so with ties the bound is safe but may not be reached.
    """
    own = tasks[index]
    higher = [task for i, task in enumerate(tasks) if i != index and task.rank <= own.rank]
    if utilisation([own, *higher]) > 1:
        return Bound(None)
    steps, jobs = budget(), 0
    worst_ns = finish_ns = 0
    try:
        while not jobs or finish_ns > jobs * own.period_ns:  # until the busy period ends
            jobs += 1
            finish_ns = _fixed_point(jobs * own.cost_ns, higher, finish_ns + own.cost_ns, steps)
            worst_ns = max(worst_ns, finish_ns - (jobs - 1) * own.period_ns)
    except TooLongError:
        return Bound(worst_ns, complete=False)
    return Bound(worst_ns)


def fifo_bound_ns(tasks: Sequence[Periodic]) -> int | None:
    """At worst a job waits for one job of every other task."""
    return sum(task.cost_ns for task in tasks) if utilisation(tasks) <= 1 else None
