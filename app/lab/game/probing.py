"""A student's probe: a change of a task's level, to see whether its CPU follows."""

from collections.abc import Callable
from typing import Any

from qosdx.core.errors import InputError
from qosdx.lab.recording import Recording

# The new level takes effect in the first of these steps, and the reading of the second shows it.
STEPS = 2


def probe(recording: Recording, task: str, step: Callable[[], None]) -> str:
    """Change the task's level, let the run go on by `step`, and return in words what was seen.

    Raises InputError if the task cannot be probed now.
    """
    levels = len(recording.onlooker.tasks[task].levels)
    if levels == 1:
        raise InputError(f"{task} has only one level, so it cannot be probed.")
    if (before := _reading(recording, task)) is None:
        raise InputError(f"{task} was not heard from in the last step, so it cannot be probed.")
    ordered, tried = recording.onlooker.ordered_level(task), 1 if before.level > 1 else levels
    if tried != ordered:
        recording.act(recording.level_order(task, tried))
    for _ in range(STEPS + recording.file.monitors.delay_ns // recording.file.monitors.period_ns):
        step()
    after = _reading(recording, task)
    is_to_undo = recording.onlooker.ordered_level(task) != ordered and not recording.result
    if is_to_undo and not recording.setup.is_helped:
        recording.act(recording.level_order(task, ordered))
    if after is None or after.level == before.level:
        return f"The probe of {task} showed nothing, because it did not run at another level."
    return _in_words(task, before, after)


def _reading(recording: Recording, task: str) -> Any:
    seen = recording.onlooker.readings()
    return next(seen[seen["task"] == task].itertuples(), None)


def _in_words(task: str, before: Any, after: Any) -> str:
    """Work grows and shrinks with the level, and what a thread burns stays the same."""
    if_work = min(100, before.cpu_pct * after.declared_cpu_pct / before.declared_cpu_pct)
    if_spinning = min(100, before.cpu_pct + after.declared_cpu_pct - before.declared_cpu_pct)
    return (
        f"{task} used {before.cpu_pct:.0f}% CPU at level {before.level}, and {after.cpu_pct:.0f}% "
        f"at level {after.level}. Real work would give about {if_work:.0f}%, and a spinning "
        f"thread about {max(0, if_spinning):.0f}%. A full node blurs these figures."
    )
