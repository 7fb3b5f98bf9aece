"""A student's probe, which changes a task's level to see whether its demand for CPU follows.

Real work, as in a surge, grows and shrinks with the level. The CPU that a runaway thread burns
does not. Like the nodes' cards, the probe shows the true demand. On a full node the monitors show
only the CPU that a task gets, and by that measure a surge would look like a runaway.
"""

from collections.abc import Callable
from typing import NamedTuple

from qosdx.core.errors import InputError
from qosdx.lab.recording import Recording

# A probe lasts two steps. The new level takes effect in the first, and the second shows it.
STEPS = 2
# A probe is explained only for a task that needs at least this multiple of its usual CPU. With
# less excess, the drift of the task's load would decide the result.
_STANDS_OUT = 1.5


class _Measurement(NamedTuple):
    """A replica's level, from 1, with its true and its declared demand as shares of its node."""

    level: int
    demand_pct: float
    declared_pct: float


def probe(recording: Recording, task: str, step: Callable[[], None]) -> str:
    """Run a task at another level for `STEPS` steps.

    The task is tried at its lowest level, or at its second if it is at the lowest already. Its
    level is set back afterwards, unless the planner fits the levels anyway.

    Args:
        recording: The run, which goes on during the probe.
        task: The name of the task.
        step: A function that simulates one step of the run.

    Returns:
        What the probe showed, in words.

    Raises:
        InputError: If the task has only one level or is not running, or the run takes no more
            actions.
    """
    levels = len(recording.onlooker.tasks[task].levels)
    if levels == 1:
        raise InputError(f"{task} has only one level, so it cannot be probed.")
    before = _measure(recording, task)
    if before is None:
        raise InputError(f"{task} is not running, so it cannot be probed.")
    ordered = recording.onlooker.ordered_level(task)  # This includes any change under way.
    tried = 1 if before.level > 1 else 2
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
    """Return the level and the demand of the task's first replica, or None if it does not run."""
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
    """Return the two demands in words, beside what real work and a spinning thread would give.

    If the task's excess is real work, its demand changes in proportion to the declared demand. If
    a thread spins, the excess stays the same.
    """
    if before.demand_pct < _STANDS_OUT * before.declared_pct:
        return (
            f"{task} asked for {before.demand_pct:.0f}% CPU, and its usual is "
            f"{before.declared_pct:.0f}%. That is too little excess for a probe to explain."
        )
    if_work = before.demand_pct * after.declared_pct / before.declared_pct
    if_spinning = max(0, before.demand_pct + after.declared_pct - before.declared_pct)
    return (
        f"{task} asked for {before.demand_pct:.0f}% CPU "
        f"at level {before.level}, and for {after.demand_pct:.0f}% at level {after.level}. "
        f"Real work would give about {if_work:.0f}%, "
        f"and a spinning thread about {if_spinning:.0f}%."
    )
