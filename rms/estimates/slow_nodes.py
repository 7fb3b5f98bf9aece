"""Tells a slow node from busy tasks, by their total CPU alone. This runs compiled."""

import math
from collections.abc import Sequence
from typing import Any

from qosdx.core.compiling import Compiled, record
from qosdx.rms.estimates.smoother import Smoother
from qosdx.rms.estimates.standouts import Standout
from qosdx.rms.estimates.tracks import Tracks
from qosdx.rms.estimates.usage import Usage

_OUTLIER = 2.0  # A task this much dearer than its node's cheapest says nothing about the node.
_SLOW = 1.25  # A node's tasks seldom drift this far up together.
_FADING = 0.99  # Each reading keeps this much of the slowness of a node with too few tasks to tell.


@record
class NodeTally:
    """The ratios of CPU to declared CPU on one node."""

    cheapest: float
    total: float
    noise: float
    count: int


@Compiled
def read_node_ratios(
    ratios: Smoother,
    tallies: Sequence[NodeTally],
    usage: Usage,
    tracks: Tracks,
    standouts: Sequence[Standout],
    typical: float,
) -> None:
    """Read how much more than the `typical` task all of a node's tasks use. It takes two to say."""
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
        ratios.sigma[node] = faded * tally.noise / count / math.sqrt(count) if count > 1 else 1.0


@Compiled
def adopt_slowness(tracks: Tracks, hosts: Any, node_ratio: Any, slowness: Any) -> None:
    """What is now put down to a node is taken from its tasks, so that its load stays the same."""
    for task in range(len(hosts)):
        node = hosts[task, 0]
        if node < len(slowness):
            change = slowness[node] / (node_ratio[node] if node_ratio[node] > _SLOW else 1.0)
            tracks.all_work[task].value *= change
            tracks.comparisons[task].usual_work *= min(1.0, change)
            tracks.with_spin[task].value *= change
    for node in range(len(slowness)):
        slowness[node] = node_ratio[node] if node_ratio[node] > _SLOW else 1.0
