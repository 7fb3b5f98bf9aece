"""From rich monitors' channels to a reading of each part of the load. It runs compiled."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from qosdx.core.compiling import Compiled, inlined, record, squared
from qosdx.rms.estimates.hypotheses import SPINS, WORKS, Hypotheses
from qosdx.rms.estimates.smoother import JUMP_SIGMAS, Smoother
from qosdx.system.readings import TaskReadings

_OUTLIER = 1.7  # a task this much dearer than its node's cheapest says nothing about the node
_LEAST_INPUT = 0.05  # noise is relative, so without this any change of a tiny input is a jump


@record
class Tally:
    """Scratch, for the costs per item of a node or a task."""

    total: float
    count: int
    timed: int  # on a node, outliers too
    cheapest: float
    slowness: float  # the best guess at this reading


class Channels(NamedTuple):
    """The parts whose `reading` and `sigma` are filled in, and what that takes."""

    input: Smoother
    cost: Smoother
    slow: Smoother
    spin: Smoother
    capacities: np.ndarray
    by_node: Sequence[Tally]
    by_task: Sequence[Tally]
    noise: float
    input_noise: float
    cost_noise: float
    fading: float  # the share of an empty node's slowness that is forgotten at each reading


@Compiled
def read(channels: Channels, seen: TaskReadings) -> None:
    """What all of a node's tasks cost more is the node's slowness; the rest is their own."""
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
    for node in range(len(channels.by_node)):
        tally = channels.by_node[node]
        tally.total, tally.count, tally.timed, tally.cheapest = 0.0, 0, 0, math.inf
    for at in range(len(seen.node)):
        if seen.item_cost[at] > 0:
            tally = channels.by_node[seen.node[at]]
            tally.timed += 1
            tally.cheapest = min(tally.cheapest, seen.item_cost[at])
    usual = _OUTLIER + 3 * channels.noise  # three standard errors
    for at in range(len(seen.node)):
        tally = channels.by_node[seen.node[at]]
        if 0 < seen.item_cost[at] < tally.cheapest * usual:
            tally.total += seen.item_cost[at]
            tally.count += 1


@inlined
def _read_slowness(channels: Channels, node: int) -> None:
    slow, tally = channels.slow, channels.by_node[node]
    reading = tally.total / tally.count if tally.count else math.nan
    if tally.timed == 1:  # a lone task's excess is taken as its own
        reading = min(reading, max(slow.value[node], 1.0))
    elif tally.timed == 0:
        slow.value[node] -= (slow.value[node] - 1) * channels.fading
    before = slow.value[node]
    slow.reading[node] = reading
    slow.sigma[node] = sigma = channels.cost_noise * before / math.sqrt(max(tally.count, 1))
    tally.slowness = reading if abs(reading - before) > JUMP_SIGMAS * sigma else before


@inlined
def _read_costs(channels: Channels, seen: TaskReadings) -> None:
    for at in range(len(seen.task)):
        if seen.item_cost[at] > 0:
            tally = channels.by_task[seen.task[at]]
            tally.total += seen.item_cost[at] / channels.by_node[seen.node[at]].slowness
            tally.count += 1
    cost = channels.cost
    for task in range(len(channels.by_task)):
        tally = channels.by_task[task]
        cost.reading[task] = tally.total / tally.count if tally.count else math.nan
        cost.sigma[task] = channels.cost_noise * cost.value[task] / math.sqrt(max(tally.count, 1))
        tally.total, tally.count = 0.0, 0


@inlined
def _read_spin(channels: Channels, seen: TaskReadings) -> None:
    """The CPU of each first replica outside its jobs."""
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
    """Fill in each task's work and its hypotheses, which these monitors settle if it `itemises`."""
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
