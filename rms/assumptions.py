"""What the manager assumes about how nodes page and how they schedule jobs.

These assumptions are part of the manager's own model, as an engineer would take them from a data
sheet. They agree with the simulator, but share no code with it, so a change to the simulator does
not reach them.
"""

from qosdx.core.compiling import inlined
from qosdx.system.spec import NodeSpec

_PAGING_PENALTY = 5  # Each 10% of memory that a node lacks is taken to add 50% to its work's time.

# A *discipline* is a way in which a node orders its jobs. A user's scheduler is UNKNOWN.
EDF, FIFO, BY_PERIOD, BY_DEADLINE, BY_PRIORITY, UNKNOWN = range(6)
FIXED_PRIORITIES = (BY_PERIOD, BY_DEADLINE, BY_PRIORITY)
_DISCIPLINES = {"edf": EDF, "fifo": FIFO, "rm": BY_PERIOD, "dm": BY_DEADLINE, "fp": BY_PRIORITY}


@inlined
def assumed_paging(memory_load: float) -> float:
    """Return the factor by which paging slows a node, given its memory use as a share."""
    return 1 + _PAGING_PENALTY * max(0.0, memory_load - 1)


def discipline(node: NodeSpec) -> int:
    """Return the constant, such as `EDF`, that stands for the node's scheduler."""
    return _DISCIPLINES.get(node.scheduler, UNKNOWN)
