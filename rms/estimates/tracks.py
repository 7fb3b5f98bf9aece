"""Follows both `Hypotheses` of each task from its total CPU alone. This runs compiled."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from qosdx.core.compiling import Compiled, inlined, record, squared, table
from qosdx.rms.estimates.hypotheses import OPEN, SPINS, WORKS, Hypotheses
from qosdx.rms.estimates.kalman import Track, correction
from qosdx.rms.estimates.smoother import Noise, measure_noise, unmeasured_noise
from qosdx.rms.estimates.standouts import Standout
from qosdx.rms.estimates.usage import ReplicaUsage, TaskUsage, Usage

# In one period a task's work moves by about these shares: as a rule, and in the first readings of a
# fault, which may be ramping up.
_DRIFT, _YOUNG_DRIFT, _YOUNG_READINGS = 0.05, 0.11, 20
_JUMP, _UNUSUAL_JUMP = 0.002, 0.02  # These are the chances of a jump in one period.
_RETURN = 0.05  # In each period, an ordinary task's work is expected to go this far back to normal.
_HIDDEN_ERROR = 0.6  # What a full node hides is known only to this share of its size.
_SQUEEZED = 0.1  # Above this share of misses, a low reading says little about the demand,
_SQUEEZED_WEIGHT = 0.3  # and so its error counts only this much.
_STARVED = 0.6  # Above this share, it says nothing.
_LEAST_WORK = 0.02  # Noise is relative, so without this any change of a tiny load is a jump.
FULL = 0.01  # A node that misses more than this share of its deadlines is full.

# One reading adds at most so much evidence, their sum has a limit, and it fades in about 5 minutes.
_MOST_A_READING, _MOST_EVIDENCE, _EVIDENCE_KEPT = 3.0, 12.0, 0.997
# The logarithm of the first replica's CPU over the others' is 0 for work. The mildest runaway makes
# it about 1. A verdict needs it to be this many standard errors beyond one of these limits.
_WORK_BELOW, _SPIN_ABOVE, _SURE = 0.7, 0.4, 2.5
_COMPARED_READINGS = 4


@record
class ReplicaMemory:
    """How a task's first replica compares with its other ones, and what its filters remember."""

    readings: int
    apart: float  # This is the mean logarithm of the first replica's CPU over the others'.
    was_full: bool  # The first replica's node was full at the last reading.
    usual_work: float  # This is the task's long-run mean work, while it does not stand out.


class Tracks(NamedTuple):
    """The filters of all tasks."""

    hypotheses: Sequence[Hypotheses]
    all_work: Sequence[Track]  # This follows all replicas, and takes their CPU for work.
    others: Sequence[Track]  # This follows the work of all but the first replica.
    with_spin: Sequence[Track]  # This follows the first one. Its `value` is the spinning thread's.
    comparisons: Sequence[ReplicaMemory]
    noise: Sequence[Noise]


def first_tracks(hypotheses: Any, usage: Any, guessed_noise: float) -> Tracks:
    """Return the filters as they are before any reading."""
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
    """Take in one period's usage. `typical` is the work of a task that has no fault of its own."""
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
    """Measure an ordinary task's noise, and let it keep no evidence."""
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
    """Return a filter's correction for a reading that is `ratio` times its prediction."""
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
    """No thread spins in these replicas, so both hypotheses take their CPU for work."""
    shown, all_work, others = _work_shown(sums), tracks.all_work[task], tracks.others[task]
    all_work.value *= _update(all_work, sums, shown / all_work.value, noise, drift, jump)
    before = others.value
    others.value *= _update(others, sums, shown / others.value, noise, drift, jump)
    # What turns out to be work is no longer put down to the spinning thread.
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
    sums, all_work, spin = usage.first[task], tracks.all_work[task], tracks.with_spin[task]
    has_others = usage.others[task].count > 0
    ratio = _work_shown(sums) / all_work.value
    all_work.value *= _update(all_work, sums, ratio, noise, 0.0 if has_others else drift, jump)
    declared = sums.declared / sums.count
    if not stands_out:  # The second hypothesis starts from here, should the task stand out.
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
    return max(-limit, min(limit, value))


@inlined
def _compare(tracks: Tracks, task: int, usage: Usage, stands_out: bool, noise: float) -> None:
    """Compare the replicas. Work is the same in all of them, so this can settle the question."""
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
    """Copy the filters into the hypotheses, and fill in what is known without any belief."""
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
