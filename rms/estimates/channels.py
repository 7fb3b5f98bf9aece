"""Turns the channels of rich monitors into a reading of each part of the load.

A *channel* is one quantity that monitors measure. The parts are each task's input, its cost per
item and its CPU outside jobs (*spin*), and each node's slowness. `RichEstimates` calls `read`,
updates its running means, and then calls `publish`. This code runs compiled.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from qosdx.core.compiling import Compiled, inlined, record, squared
from qosdx.rms.estimates.hypotheses import SPINS, WORKS, Hypotheses
from qosdx.rms.estimates.smoother import JUMP_SIGMAS, Smoother
from qosdx.system.readings import TaskReadings

# A task whose cost per item is this many times the lowest on its node has a problem of its own, so
# it is left out of the node's slowness.
_OUTLIER = 1.7
# Noise is relative, so inputs have this floor, or any change of a tiny one is a jump.
_LEAST_INPUT = 0.05


@record
class Tally:
    """Working sums of one reading's costs per item, over the replicas of a node or of a task."""

    total: float  # This is the sum of the costs, which on a node leaves out the outliers.
    count: int  # This many costs are in that sum.
    timed: int  # This many of the node's replicas showed a cost, including the outliers.
    cheapest: float  # This is the lowest cost on the node.
    slowness: float  # This is the best guess of the node's slowness at this reading.


class Channels(NamedTuple):
    """The running means whose `reading` and `sigma` are filled in, and what is needed for that."""

    input: Smoother  # This has each task's input, as a multiple of the declared.
    cost: Smoother  # This has each task's cost per item, as a multiple of the declared.
    slow: Smoother  # This has each node's slowness.
    spin: Smoother  # This has each task's CPU outside its jobs, in cores of speed 1.
    capacities: np.ndarray  # Each node has this much CPU, in cores of speed 1.
    by_node: Sequence[Tally]
    by_task: Sequence[Tally]
    noise: float  # This is the monitors' relative noise.
    input_noise: float  # This is that noise together with the drift of an input.
    cost_noise: float  # This is that noise together with the variation of jobs' costs.
    fading: float  # Each reading forgets this share of an empty node's slowness.


@Compiled
def read(channels: Channels, seen: TaskReadings) -> None:
    """Fill in the reading and the standard error of each part of the load.

    An excess cost that all of a node's tasks share is put down to the node's slowness. The rest of
    a task's excess is its own cost per item.
    """
    for task in range(len(seen.input)):
        channels.input.reading[task] = seen.input[task]
        size = max(channels.input.value[task], _LEAST_INPUT)
        channels.input.sigma[task] = channels.input_noise * size
    _tally_nodes(channels, seen)
    for node in range(len(channels.by_node)):
        _read_slowness(channels, node)
    _read_costs(channels, seen)
    _read_spin(channels, seen)


@inlined
def _tally_nodes(channels: Channels, seen: TaskReadings) -> None:
    """Sum the costs per item on each node, without the outliers."""
    for node in range(len(channels.by_node)):
        tally = channels.by_node[node]
        tally.total, tally.count, tally.timed, tally.cheapest = 0.0, 0, 0, math.inf
    for at in range(len(seen.node)):
        if seen.item_cost[at] > 0:
            tally = channels.by_node[seen.node[at]]
            tally.timed += 1
            tally.cheapest = min(tally.cheapest, seen.item_cost[at])
    usual = _OUTLIER + 3 * channels.noise  # The limit allows for three standard errors of noise.
    for at in range(len(seen.node)):
        tally = channels.by_node[seen.node[at]]
        if 0 < seen.item_cost[at] < tally.cheapest * usual:
            tally.total += seen.item_cost[at]
            tally.count += 1


@inlined
def _read_slowness(channels: Channels, node: int) -> None:
    """Fill in the reading of a node's slowness, which is the mean cost per item on it."""
    slow, tally = channels.slow, channels.by_node[node]
    reading = tally.total / tally.count if tally.count else math.nan
    if tally.timed == 1:  # A lone task's excess is taken as its own, and not as the node's.
        reading = min(reading, max(slow.value[node], 1.0))
    elif tally.timed == 0:
        slow.value[node] -= (slow.value[node] - 1) * channels.fading
    before = slow.value[node]
    slow.reading[node] = reading
    slow.sigma[node] = sigma = channels.cost_noise * before / math.sqrt(max(tally.count, 1))
    tally.slowness = reading if abs(reading - before) > JUMP_SIGMAS * sigma else before


@inlined
def _read_costs(channels: Channels, seen: TaskReadings) -> None:
    """Fill in the reading of each task's cost per item, without its nodes' slowness."""
    for at in range(len(seen.task)):
        if seen.item_cost[at] > 0:
            tally = channels.by_task[seen.task[at]]
            tally.total += seen.item_cost[at] / channels.by_node[seen.node[at]].slowness
            tally.count += 1
    cost = channels.cost
    for task in range(len(channels.by_task)):
        tally = channels.by_task[task]
        cost.reading[task] = tally.total / tally.count if tally.count else math.nan
        error = channels.cost_noise * cost.value[task]
        cost.sigma[task] = error / math.sqrt(max(tally.count, 1))
        tally.total, tally.count = 0.0, 0


@inlined
def _read_spin(channels: Channels, seen: TaskReadings) -> None:
    """Fill in the reading of the CPU that each task's first replica used outside its jobs."""
    for at in range(len(seen.task)):
        if seen.first[at]:
            cpu, job_cpu = seen.cpu[at], seen.job_cpu[at]
            task, capacity = seen.task[at], channels.capacities[seen.node[at]]
            error = channels.noise * math.sqrt(cpu * cpu + job_cpu * job_cpu)
            channels.spin.reading[task] = (cpu - job_cpu) * capacity
            channels.spin.sigma[task] = error * capacity


@Compiled
def publish(
    channels: Channels,
    work: np.ndarray,
    hypotheses: Sequence[Hypotheses],
    declared: np.ndarray,
    typical: float,
    itemises: bool,
) -> None:
    """Fill in each task's work and its hypotheses from the running means.

    Args:
        channels: The running means, which have taken in the latest reading.
        work: The array that receives each task's input times its cost per item.
        hypotheses: The table that receives each task's CPU explained with and without a spinning
            thread.
        declared: The declared CPU of one replica of each task, in cores of speed 1.
        typical: The typical task's input, as a multiple of the declared.
        itemises: Whether the measured CPU outside jobs may settle which hypothesis is true. If not,
            the second hypothesis takes all CPU beyond the typical work for a spinning thread.
    """
    for task in range(len(work)):
        known, spin_cpu = hypotheses[task], channels.spin.sure[task]
        work[task] = channels.input.value[task] * channels.cost.value[task]
        known.all_work = work[task] + (spin_cpu / declared[task] if spin_cpu else 0.0)
        if itemises:
            known.verdict = SPINS if spin_cpu else WORKS
            known.rest_of_work, known.spin_cpu = work[task], spin_cpu
        else:
            known.rest_of_work = min(known.all_work, typical)
            known.spin_cpu = (known.all_work - known.rest_of_work) * declared[task]
        # An exponential mean with a memory of n has the variance of 2n - 1 plain readings.
        of_input = squared(channels.input_noise) / max(1.0, 2 * channels.input.basis[task] - 1)
        of_cost = squared(channels.noise) / max(1.0, 2 * channels.cost.basis[task] - 1)
        known.all_work_variance = known.spin_variance = of_input + of_cost
