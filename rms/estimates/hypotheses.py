"""The two ways to explain a task's CPU, between which the manager often cannot choose at once.

Either all of the CPU is *work*, which follows the task's level and is shared among its replicas. Or
a thread *spins* in the first replica, which follows neither, and which a restart ends.
"""

from typing import Any

from qosdx.core.compiling import record, table

# A *verdict* says what measurements have shown of a task: nothing yet, that all of its CPU is work,
# or that a thread spins.
OPEN, WORKS, SPINS = range(3)


@record
class Hypotheses:
    """Both explanations of one task's CPU. Work is a multiple of the declared cost."""

    all_work: float  # The jobs do this much work if no thread spins.
    rest_of_work: float  # The jobs do this much work if a thread spins.
    spin_cpu: float  # The spinning thread then takes this share of a core of speed 1.
    all_work_variance: float  # This is the relative variance of the explanation without a thread.
    spin_variance: float  # This is the relative variance of the explanation with one.
    verdict: int  # This is OPEN, WORKS or SPINS.

    # Evidence is the summed logarithm of how much likelier the readings are if a thread spins. On a
    # full node, work seems to ignore its level too, so readings from a full node have their own
    # sum.
    evidence_with_room: float
    evidence_when_full: float


def as_declared(tasks: int) -> Any:
    """Return a table of `Hypotheses` for this many tasks, each doing its declared work."""
    rows = table(Hypotheses, tasks)
    rows["all_work"] = rows["rest_of_work"] = 1.0
    return rows
