"""Finds the tasks that stand out, and records how their CPU responds to the manager's actions.

A task *stands out* while it uses far more CPU than expected, leaks memory, or is known to have a
thread that spins outside its jobs. Such tasks are the suspects of a diagnosis.

*Elasticity* is the relative change of a task's CPU over the relative change of its declared CPU. It
is 1 for real work, and near 0 for a spinning thread. A task's *demand* is its measured CPU plus the
part that a full node could not serve. This code runs compiled.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from qosdx.core.compiling import Compiled, inlined, record
from qosdx.rms.estimates.hypotheses import SPINS, Hypotheses
from qosdx.rms.estimates.usage import Usage
from qosdx.system.thresholds import THRESHOLDS

# A task begins to stand out above the first of these ratios, and stops at the second.
_UNUSUAL, _ORDINARY = THRESHOLDS.task_unusual, THRESHOLDS.task_ordinary
_LEAST_CPU = 1e-6  # Readings have this floor, because zero has no logarithm.
_FULL = 0.01  # A node that misses more than this share of its deadlines is full.
# Each reading keeps this share of the sums of steps. Old steps must fade, since the fault that they
# describe may have given way to another.
_KEPT = 0.99
_FULL_MEMORY = 10  # The means on a full node are of this many readings.
_LONG_MEMORY = 30  # A task's usual work and its volatility are means of this many readings.
# A fault may ramp up for `_RAMP_READINGS`, so until then a task's lasting ratio is its latest one.
# Afterwards each ratio is averaged in with `_LASTING_WEIGHT`, unless it differs by the factor
# `_JUMP`.
_RAMP_READINGS, _LASTING_WEIGHT, _JUMP = 25, 0.2, 1.6
_TREND_WEIGHT = 0.2  # With this weight, a trend covers about the last five readings.


@record
class Standout:
    """What is remembered of one task, whether or not it stands out now."""

    ratio: float  # This is its first replica's CPU over what its level and the cluster predict.
    usual_ratio: float  # This is the long-run mean of that ratio, while the task did not stand out.
    volatility: float  # This is the relative variance of the ratio around that mean.
    usual_readings: int  # The mean and the variance rest on this many readings.

    stands_out: bool
    since_ns: int  # The task last began to stand out at this time.
    readings: int  # The task has had this many readings since then.
    lasting_ratio: float  # This is a mean of its ratio since then, which follows a jump at once.
    trend: float  # The logarithm of its ratio has lately grown by this much in five readings.


@record
class Responses:
    """How the CPU of a task that stands out has followed its declared CPU.

    All amounts of CPU are logarithms, unless a comment says otherwise. A *step* is the change of
    such a logarithm from one reading to the next.
    """

    is_fresh: bool  # The next four fields are from the last reading, so a step can be measured.
    declared: float  # This is the first replica's declared CPU.
    cpu: float  # This is its measured CPU.
    demand: float  # This is its demand.
    was_full: bool  # Its node was full.

    # These sum the squared steps of the declared CPU, and their products with the steps of the CPU
    # and of the demand. An elasticity is a sum of products over the sum of squares.
    steps: float
    cpu_steps: float
    demand_steps: float
    # This sum and the next count only steps with room on the node before and after.
    steps_with_room: float
    cpu_steps_with_room: float

    lowest: float  # This is the lowest CPU that the task has declared while it stood out.
    highest: float  # This is the highest CPU that it has declared.
    at_lowest: float  # This was its demand when it last declared `lowest`.
    at_highest: float  # This was its demand when it last declared `highest`.

    # The task's node was full at this many readings. The next three fields are means over those
    # readings, and are not logarithms.
    full_readings: int
    full_neighbours: float  # The node's other tasks used this multiple of their declared CPU.
    full_misses: float  # This share of the deadlines was missed.
    full_cpu: float  # The task used this share of a core of speed 1.


class Standouts(NamedTuple):
    """The two tables of this file, each with a row for each task."""

    tasks: Sequence[Standout]
    responses: Sequence[Responses]


@Compiled
def find_standouts(
    standouts: Standouts,
    hypotheses: Sequence[Hypotheses],
    usage: Usage,
    leak_mb: Any,
    replicas: Any,
    typical: float,
    now_ns: int,
) -> None:
    """Decide from the latest estimates which tasks stand out, and update their records.

    A task that was not read stays as it was.

    Args:
        standouts: The tables to update.
        hypotheses: Each task's estimated work, with and without a spinning thread.
        usage: Each task's measured and declared CPU.
        leak_mb: Each task's leaked memory.
        replicas: The number of each task's replicas.
        typical: The typical task's work, as a multiple of the declared cost.
        now_ns: The present time.
    """
    for task in range(len(replicas)):
        own, known = standouts.tasks[task], hypotheses[task]
        if replicas[task] == 0:
            own.stands_out = False
        if not usage.tasks[task].is_complete:
            continue
        if not (replicas[task] and usage.first[task].count):
            standouts.responses[task].is_fresh = False
            continue
        with_spin = known.rest_of_work + known.spin_cpu / usage.tasks[task].declared
        is_by_spin = known.verdict == SPINS
        before, own.ratio = own.ratio, (with_spin if is_by_spin else known.all_work) / typical
        growth = math.log(max(own.ratio, _LEAST_CPU) / max(before, _LEAST_CPU))
        own.trend += growth - _TREND_WEIGHT * own.trend
        was_unusual = own.stands_out
        limit = _ORDINARY if was_unusual else _UNUSUAL
        own.stands_out = own.ratio > limit or leak_mb[task] > 0 or is_by_spin
        if not own.stands_out:
            _learn_the_usual(own)
            continue
        if not was_unusual:
            own.since_ns, own.readings = now_ns, 0
            _forget(standouts.responses[task])
        own.readings += 1
        has_jumped = not own.lasting_ratio / _JUMP < own.ratio < own.lasting_ratio * _JUMP
        weight = 1.0 if own.readings < _RAMP_READINGS or has_jumped else _LASTING_WEIGHT
        own.lasting_ratio += weight * (own.ratio - own.lasting_ratio)
        _note_response(standouts.responses[task], usage, task)


@inlined
def _learn_the_usual(own: Standout) -> None:
    """Add an ordinary task's latest ratio to its long-run mean and variance."""
    own.usual_readings = min(own.usual_readings + 1, _LONG_MEMORY)
    own.usual_ratio += (own.ratio - own.usual_ratio) / own.usual_readings
    departure = own.ratio / max(own.usual_ratio, _LEAST_CPU) - 1
    own.volatility += (departure * departure - own.volatility) / own.usual_readings


@inlined
def _forget(past: Responses) -> None:
    """Clear the responses of a task that has just begun to stand out."""
    past.is_fresh = False
    past.steps = past.cpu_steps = past.demand_steps = 0.0
    past.steps_with_room = past.cpu_steps_with_room = 0.0
    past.lowest, past.highest = math.inf, -math.inf
    past.full_readings = 0
    past.full_neighbours = past.full_misses = past.full_cpu = 0.0


@inlined
def _note_response(past: Responses, usage: Usage, task: int) -> None:
    """Add the first replica's latest reading to the task's responses."""
    sums = usage.first[task]
    declared = math.log(max(sums.declared / sums.count, _LEAST_CPU))
    cpu = math.log(max(sums.cpu / sums.count, _LEAST_CPU))
    demand, misses = cpu + sums.hidden / sums.count, sums.misses / sums.count
    if past.is_fresh:
        step = declared - past.declared
        past.steps = _KEPT * past.steps + step * step
        past.cpu_steps = _KEPT * past.cpu_steps + step * (cpu - past.cpu)
        past.demand_steps = _KEPT * past.demand_steps + step * (demand - past.demand)
        if misses <= _FULL and not past.was_full:
            past.steps_with_room += step * step
            past.cpu_steps_with_room += step * (cpu - past.cpu)
    past.is_fresh, past.was_full = True, misses > _FULL
    past.declared, past.cpu, past.demand = declared, cpu, demand
    if declared <= past.lowest:
        past.lowest, past.at_lowest = declared, demand
    if declared >= past.highest:
        past.highest, past.at_highest = declared, demand
    if past.was_full:
        past.full_readings += 1
        weight = 1 / min(past.full_readings, _FULL_MEMORY)
        past.full_neighbours += weight * (usage.tasks[task].neighbours - past.full_neighbours)
        past.full_misses += weight * (misses - past.full_misses)
        past.full_cpu += weight * (sums.cpu / sums.count - past.full_cpu)
