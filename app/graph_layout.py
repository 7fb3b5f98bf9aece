"""Lays out the stages of chains, so that data flow from left to right with few crossings.

A chain is a graph of tasks, its stages, whose edges carry data from a sender to a receiver. The
layout is the layered method of Sugiyama, Tagawa and Toda (1981). It gives each stage a column,
and then sorts each column so that few edges cross. The reports and the lab both draw from it.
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
    """The layout of a graph on a grid.

    Attributes:
        places: The centre of each stage, by the stage's name.
        routes: The points through which each edge passes, one in each column that it touches.
        columns: The number of columns.
        rows: The number of rows in the fullest column. Shorter columns are centred beside it.
    """

    places: dict[str, Point]
    routes: dict[NamedEdge, list[Point]]
    columns: int
    rows: int


def sharing_tasks(stages: Mapping[str, Sequence[str]]) -> list[list[str]]:
    """Return the groups of chains that share tasks, directly or through other chains.

    Args:
        stages: The names of each chain's stages, by the chain's name.

    Returns:
        The names of the chains in each group, in the order of `stages`. A chain that shares no
        task is a group of its own.
    """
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
    """Return a layout that gives each stage a column and a row.

    An edge that skips a column gets a row of its own there, so that it runs through no stage.

    Args:
        stages: The names of the stages. Each column starts in this order, before it is sorted.
        edges: The sender and the receiver of each edge.
    """
    column_of = _columns(stages, edges)
    columns: list[list[Hashable]] = [[] for _ in range(max(column_of.values()) + 1)]
    for stage in stages:
        columns[column_of[stage]].append(stage)
    paths: dict[NamedEdge, list[Hashable]] = {}
    for edge in edges:
        sender, receiver = edge
        start, end = column_of[sender], column_of[receiver]
        step = 1 if start < end else -1
        between = range(start + step, end, step)
        for column in between:
            columns[column].append((edge, column))  # This placeholder reserves the edge's row.
        paths[edge] = [sender, *((edge, column) for column in between), receiver]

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
    """Return the corners of an edge's line, which begins and ends at the sides of the boxes.

    Args:
        route: The centres of the sender, of the rows reserved for the edge, and of the receiver.
        box_width: The width of a stage's box, in the unit of the route's x values.
    """
    first_x, _ = route[0]
    last_x, _ = route[-1]
    to_side = math.copysign(box_width / 2, last_x - first_x)  # It is negative for a leftward edge.
    points = []
    for (from_x, from_y), (to_x, to_y) in pairwise(route):
        points.append((from_x + to_side, from_y))
        points.append((to_x - to_side, to_y))
    return points


def _columns(stages: Sequence[str], edges: Sequence[NamedEdge]) -> dict[str, int]:
    """Return each stage's column, which is just before that of its leftmost receiver.

    Stages without a receiver are in the last column. Periodic chains may pass the same tasks in
    opposite orders, which makes a cycle. One edge of each cycle is reversed here, and so is drawn
    from right to left.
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
    """Sort the columns in place by the barycentre heuristic, so that few edges cross.

    Each item moves towards the mean row of its neighbours in the column that was sorted last. The
    sweeps over the columns go forwards and backwards in turn. `pairs` are the items in adjacent
    columns that an edge joins.
    """
    neighbours: dict[Hashable, list[Hashable]] = {item: [] for items in columns for item in items}
    for one, other in pairs:
        neighbours[one].append(other)
        neighbours[other].append(one)
    for sweep in range(_SWEEPS):
        for settled, items in pairwise(columns[::-1] if sweep % 2 else columns):
            # Rows are compared as shares of their column's length, since the lengths differ.
            heights = {item: row / len(settled) for row, item in enumerate(settled)}
            wanted = {}
            for row, item in enumerate(items):
                beside = [heights[each] for each in neighbours[item] if each in heights]
                wanted[item] = fmean(beside) if beside else row / len(items)
            items.sort(key=wanted.__getitem__)
