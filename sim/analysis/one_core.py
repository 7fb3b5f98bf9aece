"""Schedulability of periodic tasks on one preemptive processor, without simulating.

Each test takes the tasks as released together, which is the worst case.
"""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

# One test of one task or node gives up after this many steps, which take a few hundredths of a
# second on a typical node. Near full load, an exact answer can take billions of steps.
_MOST_STEPS = 30_000


class Periodic(NamedTuple):
    """A periodic task, as the schedulability tests see it."""

    cost_ns: int  # This is the longest time that one job needs on its node.
    period_ns: int  # Two releases are at least this far apart.
    deadline_ns: int  # This counts from a job's release.
    rank: float = 0  # Under fixed priorities, the task with the lowest rank runs.


class Bound(NamedTuple):
    """The longest response time of a task."""

    worst_ns: int | None  # This is None if the task's response times grow for ever.
    # If this is False, the analysis gave up, and a longer response may occur.
    complete: bool = True


class TooLongError(Exception):
    """An analysis has used up its budget of steps."""


def budget(steps: int = _MOST_STEPS) -> Iterator[None]:
    """Yield once for each step that an analysis may take. Several loops can share one budget.

    Raises:
        TooLongError: If one more step is asked for.
    """
    for _ in range(steps):
        yield
    raise TooLongError


def utilisation(tasks: Sequence[Periodic]) -> Fraction:
    """Return the share of the processor that the tasks need, as an exact fraction."""
    return sum((Fraction(task.cost_ns, task.period_ns) for task in tasks), Fraction())


def _fixed_point(
    own_ns: int, others: Sequence[Periodic], time_ns: int, steps: Iterator[None]
) -> int:
    """Return the first time from `time_ns` on by which all the work released before it is done.

    That work is `own_ns`, and the jobs of the `others`, which all start at time 0.
    """
    while True:
        next(steps)
        # `-(-a // b)` divides and rounds up, which gives the number of a task's releases so far.
        needed_ns = own_ns + sum([-(-time_ns // t.period_ns) * t.cost_ns for t in others])
        if needed_ns <= time_ns:
            return time_ns
        time_ns = needed_ns


def edf_schedulable(tasks: Sequence[Periodic]) -> bool | None:
    """Return whether the tasks meet all deadlines under EDF, or None if the test gives up.

    This is the processor-demand criterion of Baruah, Rosier and Howell (1990). It walks back from
    the last time at which a miss is possible, as in Zhang and Burns's QPA (2009).
    """
    load = utilisation(tasks)
    if load > 1:
        return False
    if all(task.deadline_ns >= task.period_ns for task in tasks):
        return True
    # Most failures show at some task's first deadline, however long the busy period is.
    if any(_demand_ns(tasks, task.deadline_ns) > task.deadline_ns for task in tasks):
        return False
    steps = budget()
    try:
        time_ns = _last_possible_miss_ns(tasks, load, steps)
        while (demand_ns := _demand_ns(tasks, time_ns)) > 0:
            next(steps)
            if demand_ns > time_ns:
                return False
            time_ns = demand_ns - 1  # No deadline from `demand_ns` up to `time_ns` can be missed.
    except TooLongError:
        return None
    return True


def _demand_ns(tasks: Sequence[Periodic], time_ns: int) -> int:
    """Return the total cost of the jobs that are due by `time_ns`."""
    due = [task for task in tasks if task.deadline_ns <= time_ns]
    return sum([((time_ns - t.deadline_ns) // t.period_ns + 1) * t.cost_ns for t in due])


def _last_possible_miss_ns(tasks: Sequence[Periodic], load: Fraction, steps: Iterator[None]) -> int:
    """Return a time after which no first miss can happen under EDF.

    At full load this is the end of the busy period. Below full load, the demand stays under a line
    whose slope is the load, and this is where the elapsed time overtakes that line.
    """
    if load == 1:
        return _fixed_point(0, tasks, 1, steps)
    ahead_ns = sum(
        Fraction(max(0, task.period_ns - task.deadline_ns) * task.cost_ns, task.period_ns)
        for task in tasks
    )
    hyperperiod_ns = math.lcm(*(task.period_ns for task in tasks))  # No busy period is longer.
    return min(int(ahead_ns / (1 - load)), hyperperiod_ns)


def response_bound(tasks: Sequence[Periodic], index: int) -> Bound:
    """Return the longest response time of `tasks[index]` under fixed priorities.

    This is response-time analysis for any deadlines (Lehoczky 1990). Tasks of equal rank count as
    higher, so with ties the bound is safe but may not be reached.
    """
    own = tasks[index]
    higher = [task for i, task in enumerate(tasks) if i != index and task.rank <= own.rank]
    if utilisation([own, *higher]) > 1:
        return Bound(None)
    steps, jobs = budget(), 0
    worst_ns = finish_ns = 0
    try:
        # The busy period ends with the first job that finishes before the task's next release.
        while not jobs or finish_ns > jobs * own.period_ns:
            jobs += 1
            finish_ns = _fixed_point(jobs * own.cost_ns, higher, finish_ns + own.cost_ns, steps)
            worst_ns = max(worst_ns, finish_ns - (jobs - 1) * own.period_ns)
    except TooLongError:
        return Bound(worst_ns, complete=False)
    return Bound(worst_ns)


def fifo_bound_ns(tasks: Sequence[Periodic]) -> int | None:
    """Return the longest response time of any task under FIFO, or None under overload.

    At worst a job waits for one job of every other task.
    """
    return sum(task.cost_ns for task in tasks) if utilisation(tasks) <= 1 else None
