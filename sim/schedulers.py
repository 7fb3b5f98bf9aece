"""The bundled schedulers, and the protocol for one of your own.

A scheduler gives each job a *rank* at its release, and the lowest rank runs, preemptively. By
default, of jobs with equal rank the one released first runs, and then the one whose task is listed
first. The jobs of one task run in the order of their release.
"""

from typing import Protocol

from qosdx.system.spec import Level, TaskSpec


class Scheduler(Protocol):
    """A function that ranks a job at its release. The job with the lowest rank runs.

    Any function of `(task, level, release_ns)` is a scheduler, so there is no need to subclass.
    Scheduling is preemptive, and a job keeps its rank until it ends. The jobs of one task run in
    the order of their release, whatever their ranks.

    Examples:
        >>> import qosdx
        >>> def shortest_job_first(task, level, release_ns):
        ...     return level.wcet_ns
        >>> scenario = qosdx.load_scenario("first-look", {"duration": "2s", "faults.script": []})
        >>> result = qosdx.run(scenario, manager="none", scheduler=shortest_job_first)
        >>> result.totals["miss_pct"]
        0.0
    """

    def __call__(self, task: TaskSpec, level: Level, release_ns: int, /) -> float:
        """Return the rank of the job that a task releases now.

        Args:
            task: The task as the scenario declares it.
            level: The task's present QoS level.
            release_ns: The time of the release, since the start of the run.

        Returns:
            A number, or a tuple of numbers. All ranks on one node must be comparable.
        """


def earliest_deadline_first(task: TaskSpec, level: Level, release_ns: int) -> int:
    """Return the job's absolute deadline as its rank (EDF)."""
    return release_ns + level.deadline_ns


def rate_monotonic(task: TaskSpec, level: Level, release_ns: int) -> int:
    """Return the task's period as the job's rank, so that the shortest period wins (RM)."""
    return level.period_ns


def deadline_monotonic(task: TaskSpec, level: Level, release_ns: int) -> int:
    """Return the task's relative deadline as the job's rank (DM)."""
    return level.deadline_ns


def fixed_priority(task: TaskSpec, level: Level, release_ns: int) -> int:
    """Return the task's negated priority as the job's rank, so that the largest priority wins."""
    return -task.priority


def first_in_first_out(task: TaskSpec, level: Level, release_ns: int) -> int:
    """Return the job's release as its rank, so that no job preempts an older one."""
    return release_ns


SCHEDULERS: dict[str, Scheduler] = {
    "edf": earliest_deadline_first,
    "rm": rate_monotonic,
    "dm": deadline_monotonic,
    "fp": fixed_priority,
    "fifo": first_in_first_out,
}
