"""Sufficient tests for global scheduling on equal cores. A set that fails them may still fit.

They hold for any offsets, and for sporadic tasks, since no worst case of releases is known. A job's
*window* runs from its release to its deadline, or to its task's next release if that is sooner. A
task's *slack* is the time by which its jobs are proven to end before their windows do.
"""

from collections.abc import Sequence
from fractions import Fraction

from qosdx.sim.analysis.one_core import Periodic

# The iterative test looks at this many pairs of tasks at most, which takes a few tenths of a
# second.
_MOST_PAIRS = 300_000
_MOST_ROUNDS = 30  # Nearly all sets settle in a few rounds, and the rest creep on by nanoseconds.


def passes_density_test(tasks: Sequence[Periodic], cores: int) -> bool:
    """Return whether the tasks pass the bound for global EDF of Goossens, Funk and Baruah (2003).

    Densities take the place of utilisations, so that the bound holds for any deadlines.
    """
    densities = [Fraction(task.cost_ns, _window_ns(task)) for task in tasks]
    return sum(densities) <= cores - (cores - 1) * max(densities, default=0)


def response_bounds_ns(tasks: Sequence[Periodic], cores: int, scheduler: str) -> list[int] | None:
    """Return a bound on each task's response time, or None if the test proves nothing.

    This is the iterative test of Bertogna, Cirinei and Lipari (2009). A job waits only while all
    cores are busy. So the other tasks' work in its window, spread over the cores, bounds its wait.
    A task's proven slack lessens its work in the others' windows, so the test goes in rounds.

    Args:
        tasks: The tasks of one node.
        cores: The number of the node's cores.
        scheduler: The name of a bundled scheduler, such as "edf".
    """
    by_deadline = scheduler == "edf" and all(t.deadline_ns <= t.period_ns for t in tasks)
    work_ns = _work_due_ns if by_deadline else _work_ns
    fixed = scheduler in ("rm", "dm", "fp")
    slacks_ns = [0] * len(tasks)
    for _ in range(min(_MOST_ROUNDS, _MOST_PAIRS // max(1, len(tasks)) ** 2)):
        before_ns, all_fit = list(slacks_ns), True
        for index, own in enumerate(tasks):
            window_ns = _window_ns(own)
            laxity_ns = window_ns - own.cost_ns
            if laxity_ns < 0:
                return None
            rivals_ns = [
                min(work_ns(other, slacks_ns[i], window_ns), laxity_ns + 1)
                for i, other in enumerate(tasks)
                if i != index and (not fixed or other.rank <= own.rank)
            ]
            wait_ns = sum(rivals_ns) // cores if len(rivals_ns) >= cores else 0
            all_fit &= wait_ns <= laxity_ns
            slacks_ns[index] = max(slacks_ns[index], laxity_ns - wait_ns)
        if all_fit:
            return [_window_ns(t) - slack_ns for t, slack_ns in zip(tasks, slacks_ns, strict=True)]
        if slacks_ns == before_ns:
            break
    return None


def with_overheads(tasks: Sequence[Periodic], resume_ns: int) -> list[Periodic]:
    """Return the tasks with the worst cost of their preemptions added to their costs.

    At worst, a job is preempted by every job that is released in its window.

    Args:
        tasks: The tasks of one node.
        resume_ns: The time that a job needs to resume after one preemption.
    """
    if not resume_ns:
        return list(tasks)
    charged = []
    for index, own in enumerate(tasks):
        others = (other for i, other in enumerate(tasks) if i != index)
        preemptions = sum(-(-_window_ns(own) // other.period_ns) for other in others)
        charged.append(own._replace(cost_ns=own.cost_ns + preemptions * resume_ns))
    return charged


def _window_ns(task: Periodic) -> int:
    """Return the time in which the tests ask a job to end: its deadline, or its period if less."""
    return min(task.deadline_ns, task.period_ns)


def _work_ns(task: Periodic, slack_ns: int, span_ns: int) -> int:
    """Return the most time for which a task can run within a span.

    In the worst case its first job runs as late as it can, and the others as soon as released.
    """
    jobs, rest_ns = divmod(span_ns + _window_ns(task) - task.cost_ns - slack_ns, task.period_ns)
    return jobs * task.cost_ns + min(task.cost_ns, rest_ns)


def _work_due_ns(task: Periodic, slack_ns: int, span_ns: int) -> int:
    """Return the most time for which a task's jobs that are due within a span can run in it.

    Under EDF, only those jobs outrank a job whose window is that span.
    """
    jobs, rest_ns = divmod(span_ns, task.period_ns)
    return jobs * task.cost_ns + min(task.cost_ns, max(0, rest_ns - slack_ns))
