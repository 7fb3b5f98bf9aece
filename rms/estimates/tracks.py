"""Follows both explanations of each task's CPU with Kalman filters, for plain monitors.

Plain monitors show only a task's total CPU. Either all of it is *work*, which follows the task's
level and is shared among its replicas, or a thread *spins* in the first replica. Work is counted as
a multiple of the declared cost. A *track* is the state of one filter.

Two things tell the explanations apart. The *evidence* sums up which filter has predicted the
readings better, while the task *stands out* by using far more CPU than expected. A *verdict* comes
from comparing the first replica with the others, if there are any. This code runs compiled.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from qosdx.core.compiling import Compiled, inlined, record, squared, table
from qosdx.rms.estimates.hypotheses import OPEN, SPINS, WORKS, Hypotheses
from qosdx.rms.estimates.kalman import Track, correction
from qosdx.rms.estimates.smoother import Noise, measure_noise, unmeasured_noise
from qosdx.rms.estimates.standouts import Standout
from qosdx.rms.estimates.usage import ReplicaUsage, TaskUsage, Usage

# In one period, a task's work moves by about the share `_DRIFT`. In the first `_YOUNG_READINGS` of
# a fault, which may be ramping up, it moves by `_YOUNG_DRIFT`.
_DRIFT, _YOUNG_DRIFT, _YOUNG_READINGS = 0.05, 0.11, 20
# These are the chances of a jump in one period, for an ordinary task and for one that stands out.
_JUMP, _UNUSUAL_JUMP = 0.002, 0.02
_RETURN = 0.05  # In each period, an ordinary task's work is expected to go this far back to normal.
# A full node cannot serve all demand, and so hides a part of it from the monitors. That part is
# known only to within this share of its size.
_HIDDEN_ERROR = 0.6
_SQUEEZED = 0.1  # Above this share of misses, a low reading says little about the demand.
_SQUEEZED_WEIGHT = 0.3  # The error of such a low reading counts with this weight.
_STARVED = 0.6  # Above this share of misses, a low reading is ignored.
# Noise is relative, so work has this floor, or any change of a tiny load is a jump.
_LEAST_WORK = 0.02
FULL = 0.01  # A node that misses more than this share of its deadlines is full.

# These are the most evidence that one reading adds, the limit of the sum, and the share of the sum
# that each reading keeps. With that share, evidence fades in about 5 minutes.
_MOST_A_READING, _MOST_EVIDENCE, _EVIDENCE_KEPT = 3.0, 12.0, 0.997
# Replicas are compared by the logarithm of the first one's CPU over the others'. It is 0 for work,
# and about 1 for the mildest runaway thread. A verdict needs it to be `_SURE` standard errors below
# `_WORK_BELOW`, or as far above `_SPIN_ABOVE`.
_WORK_BELOW, _SPIN_ABOVE, _SURE = 0.7, 0.4, 2.5
_COMPARED_READINGS = 4  # The comparison is a mean of up to this many readings.


@record
class ReplicaMemory:
    """How a task's first replica compares with its other ones, and what its filters remember."""

    readings: int  # The mean `apart` rests on this many readings.
    apart: float  # This is the mean logarithm of the first replica's CPU over the others'.
    was_full: bool  # The first replica's node was full at the last reading.
    usual_work: float  # This is the task's long-run mean work, while it does not stand out.


class Tracks(NamedTuple):
    """The filters of all tasks. Each table has a row for each task."""

    hypotheses: Sequence[Hypotheses]  # `publish` copies the filters' results to this table.
    all_work: Sequence[Track]  # This filter follows all replicas, and takes their CPU for work.
    others: Sequence[Track]  # This filter follows the work of all replicas but the first.
    # This filter follows the first replica. Its `value` is the spinning thread's CPU, in cores of
    # speed 1.
    with_spin: Sequence[Track]
    comparisons: Sequence[ReplicaMemory]
    noise: Sequence[Noise]  # This is the measured noise of the task's readings.


def first_tracks(hypotheses: Any, usage: Any, guessed_noise: float) -> Tracks:
    """Return the filters as they are before any reading.

    Args:
        hypotheses: The table to which the filters' results will be published.
        usage: The tables of `Usage`, which say how many jobs each task's readings cover.
        guessed_noise: The relative noise to assume until it has been measured.
    """
    all_work, others, with_spin = (table(Track, len(hypotheses)) for _ in range(3))
    for track in all_work, others:
        track["value"], track["variance"] = 1.0, guessed_noise**2
    comparisons = table(ReplicaMemory, len(hypotheses))
    comparisons["usual_work"] = 1.0
    # A window that holds few jobs is noisy by itself.
    noise = unmeasured_noise((guessed_noise**2 + (usage.tasks["job_share"] / 3) ** 2) ** 0.5)
    return Tracks(hypotheses, all_work, others, with_spin, comparisons, noise)


@Compiled
def follow(
    tracks: Tracks, usage: Usage, standouts: Sequence[Standout], replicas: Any, typical: float
) -> None:
    """Update the filters of each task whose window of readings has just ended.

    Args:
        tracks: The filters to update.
        usage: Each task's measured and declared CPU, summed over its window.
        standouts: Whether each task stands out, and for how long it has.
        replicas: The number of each task's replicas.
        typical: The work of a task that has no fault of its own.
    """
    for task in range(len(standouts)):
        used, standout = usage.tasks[task], standouts[task]
        if not used.is_complete:
            continue
        if replicas[task] < 2:
            tracks.others[task].value, tracks.others[task].variance = typical, 1.0
            tracks.comparisons[task].readings = 0
        if not standout.stands_out:
            _begin_ordinary_period(tracks, task, used)
        is_young = standout.stands_out and standout.readings < _YOUNG_READINGS
        drift = squared(_YOUNG_DRIFT if is_young else _DRIFT)
        jump = _UNUSUAL_JUMP if standout.stands_out else _JUMP
        noise = squared(tracks.noise[task].sigma) + squared(used.doubt)
        if usage.others[task].count:
            _follow_others(tracks, task, usage.others[task], noise, drift, jump)
        if usage.first[task].count:
            _follow_first(tracks, task, usage, standout.stands_out, noise, drift, jump)
            _compare(tracks, task, usage, standout.stands_out, noise)


@inlined
def _begin_ordinary_period(tracks: Tracks, task: int, used: TaskUsage) -> None:
    """Pull an ordinary task's work towards its mean, clear its evidence, and measure its noise."""
    track, known = tracks.all_work[task], tracks.hypotheses[task]
    remembered = tracks.comparisons[task]
    remembered.usual_work += _RETURN * (track.value - remembered.usual_work)
    track.value += _RETURN * (remembered.usual_work - track.value)
    known.evidence_with_room = known.evidence_when_full = 0.0
    known.verdict = OPEN
    if used.window == 1 and not used.doubt:
        measure_noise(tracks.noise[task], used.ratio, max(track.value, _LEAST_WORK))


@inlined
def _work_shown(sums: ReplicaUsage) -> float:
    """Return the work that these readings show, if all of their CPU is work."""
    demand = sums.cpu * math.exp(sums.hidden / sums.count)
    return max(_LEAST_WORK, demand / sums.declared / (sums.slowness / sums.count))


@inlined
def _update(
    track: Track, sums: ReplicaUsage, ratio: float, noise: float, drift: float, jump: float
) -> float:
    """Return a filter's correction factor for a reading that is `ratio` times its prediction.

    `noise`, `drift` and `jump` are as `kalman.correction` takes them, with `noise` for one
    replica's single reading. A reading from a full node is trusted less.
    """
    error, misses = math.log(ratio), sums.misses / sums.count
    if error < 0 and misses > _SQUEEZED:
        error *= _SQUEEZED_WEIGHT if misses < _STARVED else 0.0
    hidden = sums.hidden / sums.count
    if error > hidden:  # Even the served CPU is more than predicted, and that part is sure.
        hidden *= hidden / error
    noise = noise / sums.count + squared(_HIDDEN_ERROR * hidden)
    return correction(track, error, noise, drift, jump)


@inlined
def _follow_others(
    tracks: Tracks, task: int, sums: ReplicaUsage, noise: float, drift: float, jump: float
) -> None:
    """Update the filters from all replicas but the first.

    No thread spins in those replicas, so both hypotheses take their CPU for work.
    """
    shown, all_work, others = _work_shown(sums), tracks.all_work[task], tracks.others[task]
    all_work.value *= _update(all_work, sums, shown / all_work.value, noise, drift, jump)
    before = others.value
    others.value *= _update(others, sums, shown / others.value, noise, drift, jump)
    # CPU that turns out to be work is taken off the spinning thread, so it is not counted twice.
    spin = tracks.with_spin[task]
    spin.value = max(0.0, spin.value - (others.value - before) * sums.declared / sums.count)


@inlined
def _follow_first(
    tracks: Tracks,
    task: int,
    usage: Usage,
    stands_out: bool,
    noise: float,
    drift: float,
    jump: float,
) -> None:
    """Update both hypotheses' filters from the first replica, and add to the evidence."""
    sums, all_work, spin = usage.first[task], tracks.all_work[task], tracks.with_spin[task]
    has_others = usage.others[task].count > 0
    ratio = _work_shown(sums) / all_work.value
    all_work.value *= _update(all_work, sums, ratio, noise, 0.0 if has_others else drift, jump)
    declared = sums.declared / sums.count
    if not stands_out:
        # Should the task come to stand out, the filter with a spinning thread starts from here.
        excess = all_work.value - tracks.others[task].value
        spin.value = max(0.0, declared * excess)
        spin.variance, spin.bias = all_work.variance, 0.0
        return
    # A full node squeezes the jobs, but not the spinning thread.
    cpu, jobs = sums.cpu / sums.slowness, declared * tracks.others[task].value
    demand = cpu + (math.exp(sums.hidden / sums.count) - 1) * min(cpu, jobs)
    predicted = jobs + spin.value
    ratio = max(demand, _LEAST_WORK * declared) / predicted
    spin.value = max(0.0, predicted * _update(spin, sums, ratio, noise, drift, jump) - jobs)
    if not has_others:
        is_full = sums.misses / sums.count > FULL
        _weigh(tracks, task, is_full or tracks.comparisons[task].was_full)


@inlined
def _weigh(tracks: Tracks, task: int, is_full: bool) -> None:
    """Add the last reading to the evidence, by how well each filter had predicted it."""
    known = tracks.hypotheses[task]
    added = math.log(tracks.with_spin[task].likelihood / tracks.all_work[task].likelihood)
    added = _within(added, _MOST_A_READING)
    with_room = _EVIDENCE_KEPT * known.evidence_with_room + (0.0 if is_full else added)
    when_full = _EVIDENCE_KEPT * known.evidence_when_full + (added if is_full else 0.0)
    known.evidence_with_room = _within(with_room, _MOST_EVIDENCE)
    known.evidence_when_full = _within(when_full, _MOST_EVIDENCE)


@inlined
def _within(value: float, limit: float) -> float:
    """Return the value, clipped to the range from `-limit` to `limit`."""
    return max(-limit, min(limit, value))


@inlined
def _compare(tracks: Tracks, task: int, usage: Usage, stands_out: bool, noise: float) -> None:
    """Compare the first replica's CPU with the others', and give a verdict if the result is clear.

    All replicas do the same work, so only a spinning thread makes the first one use more.
    """
    first, others, compared = usage.first[task], usage.others[task], tracks.comparisons[task]
    compared.was_full = first.misses / first.count > FULL
    if not others.count or others.misses / others.count > _SQUEEZED:
        return
    compared.readings = min(compared.readings + 1, _COMPARED_READINGS) if stands_out else 1
    apart = math.log(_work_shown(first) / _work_shown(others))
    compared.apart += (apart - compared.apart) / compared.readings
    doubt = _SURE * math.sqrt(2 * noise / (2 * compared.readings - 1))
    has_settled = compared.readings == _COMPARED_READINGS and compared.apart < _SPIN_ABOVE
    if compared.apart > _SPIN_ABOVE + doubt:
        tracks.hypotheses[task].verdict = SPINS
    elif compared.apart < _WORK_BELOW - doubt or has_settled:
        tracks.hypotheses[task].verdict = WORKS


@Compiled
def publish(tracks: Tracks, work: Any, spin_cpu: Any, compares_replicas: bool) -> None:
    """Copy the filters into the hypotheses, and fill in what is known without any diagnosis.

    Args:
        tracks: The filters and the hypotheses.
        work: The array that receives each task's work.
        spin_cpu: The array that receives the CPU of each task's spinning thread. It is 0 unless the
            verdict is that a thread spins.
        compares_replicas: Whether the verdicts are kept for the planner. If not, each is reset to
            `OPEN`.
    """
    for task in range(len(work)):
        known = tracks.hypotheses[task]
        known.all_work = tracks.all_work[task].value
        known.all_work_variance = tracks.all_work[task].variance
        known.rest_of_work = min(tracks.others[task].value, known.all_work)
        known.spin_cpu = tracks.with_spin[task].value
        known.spin_variance = tracks.with_spin[task].variance
        spins = known.verdict == SPINS
        work[task] = known.rest_of_work if spins else known.all_work
        spin_cpu[task] = known.spin_cpu if spins else 0.0
        if not compares_replicas:
            known.verdict = OPEN
