"""Schedulers. Each gives a job its rank at release, and the lowest rank runs, preemptively.

Of jobs with equal rank the one released first runs, and then the one whose task is listed first.
The jobs of one task run in the order of their release.
"""

from typing import Protocol

from qosdx.system.spec import Level, TaskSpec


class Scheduler(Protocol):
    """Any function of this shape. Its ranks may be numbers, or tuples of them."""

    def __call__(self, task: TaskSpec, level: Level, release_ns: int, /) -> float:
        """The rank of the job that `task` releases now."""


def earliest_deadline_first(task: TaskSpec, level: Level, release_ns: int) -> int:
    return release_ns + level.deadline_ns


def rate_monotonic(task: TaskSpec, level: Level, release_ns: int) -> int:
    return level.period_ns


def deadline_monotonic(task: TaskSpec, level: Level, release_ns: int) -> int:
    return level.deadline_ns


def fixed_priority(task: TaskSpec, level: Level, release_ns: int) -> int:
    return -task.priority


def first_in_first_out(task: TaskSpec, level: Level, release_ns: int) -> int:
    return release_ns


SCHEDULERS: dict[str, Scheduler] = {
    "edf": earliest_deadline_first,
    "rm": rate_monotonic,
    "dm": deadline_monotonic,
    "fp": fixed_priority,
    "fifo": first_in_first_out,
}
