"""What the manager assumes about how nodes behave.

These are part of the manager's own model, as an engineer would take them from a data sheet. They
agree with the simulator today, but a change to the simulator does not reach them.
"""

from qosdx.core.compiling import inlined
from qosdx.system.spec import NodeSpec

_PAGING_PENALTY = 5  # Each 10% of memory that a node lacks is taken to add 50% to its work's time.

# These are the ways in which a node may order its jobs. A user's scheduler is UNKNOWN.
EDF, FIFO, BY_PERIOD, BY_DEADLINE, BY_PRIORITY, UNKNOWN = range(6)
FIXED_PRIORITIES = (BY_PERIOD, BY_DEADLINE, BY_PRIORITY)
_DISCIPLINES = {"edf": EDF, "fifo": FIFO, "rm": BY_PERIOD, "dm": BY_DEADLINE, "fp": BY_PRIORITY}


@inlined
def assumed_paging(memory_load: float) -> float:
    """Return how many times as long work should take on a node with this use of its memory."""
    return 1 + _PAGING_PENALTY * max(0.0, memory_load - 1)


def discipline(node: NodeSpec) -> int:
    """Return the way in which the node is taken to order its jobs."""
    return _DISCIPLINES.get(node.scheduler, UNKNOWN)
