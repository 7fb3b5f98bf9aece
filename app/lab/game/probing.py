"""A student's probe: a change of a task's level, to see whether its demand for CPU follows.

Like the cards, it shows the true demand. On a full node the monitors show only what a task gets,
and by that a surge would look like a runaway.
"""

from collections.abc import Callable
from typing import NamedTuple

from qosdx.core.errors import InputError
from qosdx.lab.recording import Recording

# The new level takes effect in the first of these steps, and the reading of the second shows it.
STEPS = 2
_STANDS_OUT = 1.5  # Below this many times its usual CPU, a task's drift would decide the result.


class _Measurement(NamedTuple):
    level: int
    demand_pct: float
    declared_pct: float


def probe(recording: Recording, task: str, step: Callable[[], None]) -> str:
    """Change the task's level, let the run go on by `step`, and return in words what was seen.

    Raises InputError if the task cannot be probed now.
    """
    levels = len(recording.onlooker.tasks[task].levels)
    if levels == 1:
        raise InputError(f"{task} has only one level, so it cannot be probed.")
    if (before := _measure(recording, task)) is None:
        raise InputError(f"{task} is not running, so it cannot be probed.")
    ordered, tried = recording.onlooker.ordered_level(task), 1 if before.level > 1 else 2
    if tried != ordered:
        recording.act(recording.level_order(task, tried))
    measured = []
    for _ in range(STEPS):
        step()
        measured.append(_measure(recording, task))
    if tried != ordered and recording.takes_levels and not recording.result:
        recording.act(recording.level_order(task, ordered))
    for after in reversed(measured):
        if after and after.level != before.level:
            return _in_words(task, before, after)
    return f"The probe of {task} showed nothing, because it did not run at another level."


def _measure(recording: Recording, task: str) -> _Measurement | None:
    """Return how the task's first replica stands now, or None if it does not run."""
    frame, onlooker = recording.frames[-1], recording.onlooker
    place = frame.places[task]
    if not place.nodes or (task, place.nodes[0]) in frame.down:
        return None
    if frame.states[recording.nodes.index(place.nodes[0])] == "down":
        return None
    spec, share = onlooker.tasks[task], recording.file.actions.share(len(place.nodes))
    declared = spec.levels[place.level - 1].cpu * spec.cost.mean * share
    declared /= onlooker.nodes[place.nodes[0]].capacity
    return _Measurement(place.level, 100 * onlooker.demand_of(task), 100 * declared)


def _in_words(task: str, before: _Measurement, after: _Measurement) -> str:
    """Work grows and shrinks with the level, and what a thread burns stays the same."""
    if before.demand_pct < _STANDS_OUT * before.declared_pct:
        return (
            f"{task} asked for {before.demand_pct:.0f}% CPU, and its usual is "
            f"{before.declared_pct:.0f}%. That is too little excess for a probe to explain."
        )
    if_work = before.demand_pct * after.declared_pct / before.declared_pct
    if_spinning = max(0, before.demand_pct + after.declared_pct - before.declared_pct)
    return (
        f"{task} asked for {before.demand_pct:.0f}% CPU at level {before.level}, and for "
        f"{after.demand_pct:.0f}% at level {after.level}. Real work would give about "
        f"{if_work:.0f}%, and a spinning thread about {if_spinning:.0f}%."
    )
