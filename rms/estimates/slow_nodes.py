"""Tells a slow node from busy tasks, for monitors that show only each task's total CPU.

A task's *ratio* is its CPU demand over its declared CPU. If all of a node's tasks have a higher
ratio than is typical in the cluster, the node is taken to be slow. This code runs compiled.
"""

import math
from collections.abc import Sequence
from typing import Any

from qosdx.core.compiling import Compiled, record
from qosdx.rms.estimates.smoother import Smoother
from qosdx.rms.estimates.standouts import Standout
from qosdx.rms.estimates.tracks import Tracks
from qosdx.rms.estimates.usage import Usage

# A task whose ratio is this many times the lowest on its node has a problem of its own, so it is
# left out of the node's ratio.
_OUTLIER = 2.0
_SLOW = 1.25  # A node is slow above this ratio, since its tasks seldom drift this far up together.
_FADING = 0.99  # Each reading keeps this much of the slowness of a node with too few tasks to tell.


@record
class NodeTally:
    """Working sums of the tasks' ratios on one node, each divided by the typical ratio."""

    cheapest: float  # This is the lowest ratio, but at least 1.
    total: float  # This is the sum of the ratios, without the outliers.
    noise: float  # This is the sum of the same tasks' relative noise.
    count: int  # This many tasks are in those sums.


@Compiled
def read_node_ratios(
    ratios: Smoother,
    tallies: Sequence[NodeTally],
    usage: Usage,
    tracks: Tracks,
    standouts: Sequence[Standout],
    typical: float,
) -> None:
    """Fill in the reading of each node's ratio: its tasks' mean ratio over the `typical` one.

    One task alone cannot show whether it or its node is at fault. So on a node with fewer than two
    usable tasks, the reading only lets the old estimate fade towards 1.

    Args:
        ratios: The running mean of each node's ratio, whose `reading` and `sigma` are set.
        tallies: Working space, with a row for each node.
        usage: The source of each task's ratio in the last period.
        tracks: The source of each task's noise.
        standouts: The source of each task's estimated ratio before this reading.
        typical: The typical task's ratio in the last period.
    """
    for node in range(len(tallies)):
        tally = tallies[node]
        tally.cheapest, tally.total, tally.noise, tally.count = math.inf, 0.0, 0.0, 0
    for task in range(len(standouts)):
        used = usage.tasks[task]
        if not math.isnan(used.ratio):
            tally = tallies[used.node]
            tally.cheapest = min(tally.cheapest, max(1.0, used.ratio / typical))
    for task in range(len(standouts)):
        used = usage.tasks[task]
        tally, ratio = tallies[used.node], used.ratio / typical
        # Two tasks that were busy already are no sign of a slow node, even if it has no others.
        if ratio < _OUTLIER * tally.cheapest and standouts[task].ratio < _OUTLIER:
            tally.total += ratio
            tally.noise += tracks.noise[task].sigma
            tally.count += 1
    for node in range(len(tallies)):
        tally, faded = tallies[node], 1 + (ratios.value[node] - 1) * _FADING
        count = max(1, tally.count)
        ratios.reading[node] = tally.total / count if count > 1 else faded
        error = faded * tally.noise / count
        ratios.sigma[node] = error / math.sqrt(count) if count > 1 else 1.0


@Compiled
def adopt_slowness(tracks: Tracks, hosts: Any, node_ratio: Any, slowness: Any) -> None:
    """Set each node's `slowness` to its `node_ratio` if that is high enough, and otherwise to 1.

    The filters of the node's tasks are scaled the opposite way, so that the node's load stays the
    same. `hosts` is the table of each task's nodes.
    """
    for task in range(len(hosts)):
        node = hosts[task, 0]
        if node < len(slowness):
            change = slowness[node] / (node_ratio[node] if node_ratio[node] > _SLOW else 1.0)
            tracks.all_work[task].value *= change
            tracks.comparisons[task].usual_work *= min(1.0, change)
            tracks.with_spin[task].value *= change
    for node in range(len(slowness)):
        slowness[node] = node_ratio[node] if node_ratio[node] > _SLOW else 1.0
