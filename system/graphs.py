"""Paths through a chain's graph.

A chain is a graph of tasks, its *stages*, that pass data on. A *hop* is the passage of a message
along one edge. A stage is known by its *place* in the chain's list of stages. That list is in
topological order, so each edge leads from a lower place to a higher one. Edges are sorted by their
senders. A parameter `stages` is the number of stages.
"""

from collections.abc import Sequence

Edge = tuple[int, int]  # An edge holds the places of its sender and of its receiver.


def sources(stages: int, edges: Sequence[Edge]) -> list[int]:
    """Return the places of the stages to which no edge leads."""
    return sorted(set(range(stages)) - {receiver for _, receiver in edges})


def sinks(stages: int, edges: Sequence[Edge]) -> list[int]:
    """Return the places of the stages from which no edge leads."""
    return sorted(set(range(stages)) - {sender for sender, _ in edges})


def depths(stages: int, edges: Sequence[Edge]) -> list[int]:
    """Return for each stage the most edges on any path from a source to it."""
    found = [0] * stages
    for sender, receiver in edges:
        found[receiver] = max(found[receiver], found[sender] + 1)
    return found


def finish_times(
    edges: Sequence[Edge],
    stage_times: Sequence[float],
    hop_times: Sequence[float],
    start_times: Sequence[float] = (),
) -> list[float]:
    """Return when each stage ends, if it begins once all of its inputs have arrived.

    Args:
        edges: The chain's edges, sorted by their senders.
        stage_times: How long each stage takes. Any unit will do, if all times share it.
        hop_times: How long the hop along each edge takes.
        start_times: The earliest time at which each stage may begin. The default is 0.
    """
    begins = list(start_times or [0] * len(stage_times))
    for (sender, receiver), hop in zip(edges, hop_times, strict=True):
        begins[receiver] = max(begins[receiver], begins[sender] + stage_times[sender] + hop)
    return [begin + time for begin, time in zip(begins, stage_times, strict=True)]


def longest_paths(
    edges: Sequence[Edge],
    stage_times: Sequence[float],
    hop_times: Sequence[float],
    start_times: Sequence[float] = (),
) -> tuple[list[float], list[float]]:
    """Return the length of the longest path through each stage, and through each edge.

    The longest of them all is the critical path.

    Args:
        edges: The chain's edges, sorted by their senders.
        stage_times: How long each stage takes. Any unit will do, if all times share it.
        hop_times: How long the hop along each edge takes.
        start_times: The earliest time at which each stage may begin. The default is 0.

    Returns:
        A list of lengths by stage, and a list of lengths by edge.
    """
    ends = finish_times(edges, stage_times, hop_times, start_times)
    # For each stage, `remaining` is the longest time from its end to the end of a sink.
    remaining: list[float] = [0] * len(stage_times)
    through_edges = []
    for (sender, receiver), hop in reversed(list(zip(edges, hop_times, strict=True))):
        onwards = hop + stage_times[receiver] + remaining[receiver]
        remaining[sender] = max(remaining[sender], onwards)
        through_edges.append(ends[sender] + onwards)
    through_stages = [end + rest for end, rest in zip(ends, remaining, strict=True)]
    return through_stages, through_edges[::-1]
