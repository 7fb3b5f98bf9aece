"""What the manager assumes about how nodes behave.

These are part of the manager's own model, as an engineer would take them from a data sheet. They
agree with the simulator today, but a change to the simulator does not reach them.
"""

from qosdx.system.spec import Level, TaskSpec

_PAGING_PENALTY = 5  # Each 10% of memory that a node lacks is taken to add 50% to its work's time.


def assumed_paging(memory_load: float) -> float:
    """Return how many times as long work should take on a node with this use of its memory."""
    return 1 + _PAGING_PENALTY * max(0.0, memory_load - 1)


def assumed_rank(scheduler: str, task: TaskSpec, level: Level) -> int:
    """Return the rank of a task's job among jobs that are released with it. The lowest runs first.

    Under `fifo`, or a scheduler that the manager does not know, any job may go first, so all tie.
    """
    if scheduler in ("edf", "dm"):
        return level.deadline_ns
    if scheduler == "rm":
        return level.period_ns
    return -task.priority if scheduler == "fp" else 0
