"""How a node that overcommits its memory slows down. The manager has its own assumption."""

_PENALTY = 5  # Each 10% of memory that a node lacks adds 50% to the time that its work takes.


def paging_slowness(memory_load: float) -> float:
    """Return how many times as long work takes on a node that uses this share of its memory."""
    return 1 + _PENALTY * max(0.0, memory_load - 1)
