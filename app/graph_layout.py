"""Where to draw the stages of chains, so that data flow from left to right with few crossings.

This is the layered method of Sugiyama, Tagawa and Toda (1981). Reports and the lab both use it.
"""

import math
from collections.abc import Hashable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

NamedEdge = tuple[str, str]  # These are the names of the sender and of the receiver.
Point = tuple[float, float]  # A point has a column and a row, which both count from 0.

_SWEEPS = 4  # More rounds of sorting seldom remove another crossing.


class Drawing(NamedTuple):
    """The places of the stages, and the points through which each edge passes."""

    places: dict[str, Point]
    routes: dict[NamedEdge, list[Point]]  # A route has one point in each column that it touches.
    columns: int
    rows: int


def sharing_tasks(stages: Mapping[str, Sequence[str]]) -> list[list[str]]:
    """Return the groups of chains that share tasks, given the stages of each chain by its name."""
    order, groups = list(stages), []
    left = order.copy()
    while left:
        group = [left.pop(0)]
        for member in group:  # The group grows while this loop runs.
            joining = [name for name in left if not set(stages[name]).isdisjoint(stages[member])]
            group += joining
            left = [name for name in left if name not in joining]
        groups.append(sorted(group, key=order.index))
    return groups


def arrange(stages: Sequence[str], edges: Sequence[NamedEdge]) -> Drawing:
    """Give each stage a column and a row. An edge that skips a column gets a free row there."""
    column_of = _columns(stages, edges)
    columns: list[list[Hashable]] = [[] for _ in range(max(column_of.values()) + 1)]
    for stage in stages:
        columns[column_of[stage]].append(stage)
    paths: dict[NamedEdge, list[Hashable]] = {}
    for edge in edges:
        start, end = column_of[edge[0]], column_of[edge[1]]
        step = 1 if start < end else -1
        between = range(start + step, end, step)
        for column in between:
            columns[column].append((edge, column))
        paths[edge] = [edge[0], *((edge, column) for column in between), edge[1]]

    _untangle(columns, [pair for path in paths.values() for pair in pairwise(path)])
    rows = max(map(len, columns))
    points = {
        item: (float(column), row + (rows - len(items)) / 2)
        for column, items in enumerate(columns)
        for row, item in enumerate(items)
    }
    routes = {edge: [points[item] for item in path] for edge, path in paths.items()}
    return Drawing({stage: points[stage] for stage in stages}, routes, len(columns), rows)


def corners(route: Sequence[Point], box_width: float) -> list[Point]:
    """Return the corners of an edge's line, which begins and ends at the sides of the boxes."""
    side = math.copysign(box_width / 2, route[-1][0] - route[0][0])
    steps = (((x + side, y), (u - side, v)) for (x, y), (u, v) in pairwise(route))
    return [point for step in steps for point in step]


def _columns(stages: Sequence[str], edges: Sequence[NamedEdge]) -> dict[str, int]:
    """Put each stage just before the first of its receivers, and the sinks in the last column.

    Periodic chains may pass the same tasks in opposite orders. One edge of each such cycle is
    turned round here, and so is drawn from right to left.
    """
    receivers: dict[str, list[str]] = {stage: [] for stage in stages}
    for sender, receiver in edges:
        receivers[sender].append(receiver)
        try:
            TopologicalSorter(receivers).prepare()
        except CycleError:
            receivers[receiver].append(sender)
            receivers[sender].pop()
    from_the_end: dict[str, int] = {}
    for stage in TopologicalSorter(receivers).static_order():  # Receivers come first.
        from_the_end[stage] = max((from_the_end[each] + 1 for each in receivers[stage]), default=0)
    last = max(from_the_end.values())
    return {stage: last - steps for stage, steps in from_the_end.items()}


def _untangle(columns: list[list[Hashable]], pairs: Sequence[tuple[Hashable, Hashable]]) -> None:
    """Sort each column by the mean row of its items' neighbours, forwards and then backwards."""
    neighbours: dict[Hashable, list[Hashable]] = {item: [] for items in columns for item in items}
    for one, other in pairs:
        neighbours[one].append(other)
        neighbours[other].append(one)
    for sweep in range(_SWEEPS):
        for settled, items in pairwise(columns[::-1] if sweep % 2 else columns):
            rows = {item: row / len(settled) for row, item in enumerate(settled)}
            wanted = {
                item: fmean([rows[n] for n in neighbours[item] if n in rows] or [at / len(items)])
                for at, item in enumerate(items)
            }
            items.sort(key=wanted.__getitem__)
