"""Corrects the tasks' Kalman filters by what missed deadlines say about a whole node.

Under EDF on one core, misses mean that a node's demand is over 100%, and their absence means that
it is not. That is far more exact than the sum of the tasks' noisy readings, so `PlainEstimates`
applies it after each reading. This code runs compiled.
"""

import math
from collections.abc import Sequence
from typing import Any

from qosdx.core.compiling import Compiled, inlined, record
from qosdx.rms.declared import DeclaredNodes
from qosdx.rms.estimates.tracks import FULL, Tracks
from qosdx.rms.estimates.usage import Usage
from qosdx.system.readings import TaskReadings

_LEAST_ERROR = 0.02  # Misses tell a node's demand to within this share of the node, at best.
_HIDDEN_ERROR = 0.3  # That error grows by this share of the overload.
_NEARLY_FULL = 0.9  # Below this demand, the absence of misses is no news.
_NO_MISS_WEIGHT = 0.5  # A short overload need not cause a miss, so that absence counts only half.
_LEAST_FACTOR, _MOST_FACTOR = 0.7, 1.5  # One reading corrects a task by no more than this.


@record
class NodeDemand:
    """A node's demand as the filters have it, in shares of the node."""

    demand: float  # This is the sum of the replicas' demands and the foreign CPU.
    variance: float  # This is the variance of that sum.
    hidden: float  # The node's misses show this demand, which is 1 if they show no overload.
    shift: float  # Each replica's demand is to change by this, times its variance.


@Compiled
def correct_by_misses(
    tracks: Tracks,
    usage: Usage,
    seen: TaskReadings,
    node_misses: Any,
    nodes: DeclaredNodes,
    sums: Sequence[NodeDemand],
    estimated: Any,
) -> None:
    """Shift each task's filters towards the demand that its node's misses show.

    The more uncertain a task's estimate is, the larger is its part of the node's correction.

    Args:
        tracks: The filters to correct.
        usage: The tasks' declared CPU, and the demand that full nodes have hidden.
        seen: The readings of the replicas.
        node_misses: The share of deadlines that each node missed.
        nodes: The nodes' declared capacities and schedulers.
        sums: Working space, with a row for each node.
        estimated: Three arrays: each node's slowness, the share of each node that foreign processes
            take, and each task's chance of having a spinning thread.
    """
    slowness, foreign_cpu, spin_chance = estimated
    for node in range(len(sums)):
        sums[node].demand = foreign_cpu[node]
        sums[node].variance = 0.0
        sums[node].hidden = 1.0
    for at in range(len(seen.task)):
        node = seen.node[at]
        demand = _demand(tracks, usage, seen, at, spin_chance)
        share = demand * slowness[node] / nodes.capacity[node]
        sums[node].demand += share
        sums[node].variance += share * share * _variance(tracks, seen.task[at], spin_chance)
        sums[node].hidden = usage.hidden[at]
    for node in range(len(sums)):
        is_plain_edf = nodes.cores[node] == 1 and not nodes.has_priorities[node]
        sums[node].shift = _shift(sums[node], node_misses[node]) if is_plain_edf else 0.0
    for at in range(len(seen.task)):
        task, node = seen.task[at], seen.node[at]
        if sums[node].shift:
            share = _demand(tracks, usage, seen, at, spin_chance) * slowness[node]
            change = sums[node].shift * share / nodes.capacity[node]
            factor = 1 + change * _variance(tracks, task, spin_chance)
            factor = max(_LEAST_FACTOR, min(_MOST_FACTOR, factor))
            tracks.all_work[task].value *= factor
            if seen.first[at]:
                tracks.with_spin[task].value *= factor


@inlined
def _demand(tracks: Tracks, usage: Usage, seen: TaskReadings, at: int, spin_chance: Any) -> float:
    """Return a replica's demand in the last period, in cores of speed 1."""
    task, used = seen.task[at], usage.tasks[seen.task[at]]
    chance = spin_chance[task]
    declared = used.declared_before if math.isnan(used.declared) else used.declared
    work = (1 - chance) * tracks.all_work[task].value + chance * tracks.others[task].value
    return declared * work + (chance * tracks.with_spin[task].value if seen.first[at] else 0.0)


@inlined
def _variance(tracks: Tracks, task: int, spin_chance: Any) -> float:
    """Return the relative variance of a task's demand, mixed over its two hypotheses."""
    chance = spin_chance[task]
    return (1 - chance) * tracks.all_work[task].variance + chance * tracks.with_spin[task].variance


@inlined
def _shift(node: NodeDemand, misses: float) -> float:
    """Return the correction of a node's demand for each unit of variance, given its misses."""
    if misses > FULL and node.hidden > 1:
        error = _LEAST_ERROR + _HIDDEN_ERROR * math.log(node.hidden)
        return max(0.0, node.hidden - node.demand) / (node.variance + error * error)
    if misses != 0 or node.demand <= _NEARLY_FULL:
        return 0.0
    # The mean of a normal distribution falls by this much when it is cut off at 100%.
    sigma = math.sqrt(node.variance + _LEAST_ERROR * _LEAST_ERROR)
    room = max(-4.0, (1 + FULL - node.demand) / sigma)
    density = math.exp(-room * room / 2) / math.sqrt(2 * math.pi)
    chance_of_room = math.erfc(-room / math.sqrt(2)) / 2
    return -_NO_MISS_WEIGHT * density / chance_of_room / sigma
