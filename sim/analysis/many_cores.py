"""Sufficient tests for global scheduling on equal cores. A set that fails them may still fit.

They hold for any offsets, and for sporadic tasks, since no worst case is known to test.
"""

from collections.abc import Sequence
from fractions import Fraction

from qosdx.sim.analysis.one_core import Periodic

_MOST_PAIRS = 300_000  # of tasks, over all rounds: a few tenths of a second
_MOST_ROUNDS = 30  # nearly all sets settle in a few, and the rest creep on by nanoseconds


def passes_density_test(tasks: Sequence[Periodic], cores: int) -> bool:
    """For EDF: the bound of Goossens, Funk and Baruah (2003), with densities for any deadlines."""
    densities = [Fraction(task.cost_ns, _window_ns(task)) for task in tasks]
    return sum(densities) <= cores - (cores - 1) * max(densities, default=0)


def response_bounds_ns(tasks: Sequence[Periodic], cores: int, scheduler: str) -> list[int] | None:
    """The iterative test of Bertogna, Cirinei and Lipari (2009); None if it proves nothing.

    A job waits only while all cores are busy. So the others' work in its window, spread over the
    cores, bounds its wait. A task's proven slack lessens its work in the others' windows.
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
    """At worst each job that is released in a job's window preempts it, which then resumes."""
    if not resume_ns:
        return list(tasks)
    charged = []
    for index, own in enumerate(tasks):
        others = (other for i, other in enumerate(tasks) if i != index)
        preemptions = sum(-(-_window_ns(own) // other.period_ns) for other in others)
        charged.append(own._replace(cost_ns=own.cost_ns + preemptions * resume_ns))
    return charged


def _window_ns(task: Periodic) -> int:
    """The tests ask a job to end before its task's next one, even if its deadline is later."""
    return min(task.deadline_ns, task.period_ns)


def _work_ns(task: Periodic, slack_ns: int, span_ns: int) -> int:
    """The most that the task runs in a span: its first job as late as it can, the rest at once."""
    jobs, rest_ns = divmod(span_ns + _window_ns(task) - task.cost_ns - slack_ns, task.period_ns)
    return jobs * task.cost_ns + min(task.cost_ns, rest_ns)


def _work_due_ns(task: Periodic, slack_ns: int, span_ns: int) -> int:
    """The same for the jobs that are due within the span, which alone come first under EDF."""
    jobs, rest_ns = divmod(span_ns, task.period_ns)
    return jobs * task.cost_ns + min(task.cost_ns, max(0, rest_ns - slack_ns))
