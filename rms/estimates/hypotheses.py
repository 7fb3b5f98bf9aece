"""The two ways to explain a task's CPU, between which the manager often cannot choose at once.

Either all of the CPU is *work*, which follows the task's level and is shared among its replicas. Or
a thread *spins* in the first replica, which follows neither, and which a restart ends.
"""

from typing import Any

from qosdx.core.compiling import record, table

OPEN, WORKS, SPINS = range(3)  # These are the verdicts of the measurements on a task.


@record
class Hypotheses:
    """Both explanations of one task's CPU. Work is a multiple of the declared cost."""

    all_work: float  # The jobs do this much work if no thread spins.
    rest_of_work: float  # They do this much if one does,
    spin_cpu: float  # and the thread then takes this share of a core of speed 1.
    all_work_variance: float  # These are the relative variances of the two explanations.
    spin_variance: float
    verdict: int

    # These sum up the logarithm of how much likelier the readings are if a thread spins. On a full
    # node work seems to ignore its level too, so the readings from there are summed on their own.
    evidence_with_room: float
    evidence_when_full: float


def as_declared(tasks: int) -> Any:
    """Return a table in which each task does its declared work."""
    rows = table(Hypotheses, tasks)
    rows["all_work"] = rows["rest_of_work"] = 1.0
    return rows
