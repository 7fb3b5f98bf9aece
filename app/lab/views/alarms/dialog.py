"""The dialog that explains one alarm.

It shows what the monitors reported, the diagnosis, the true cause, the actions that the planner
considered, and what came of its answer. In the game the student is the manager, so the dialog has
only the readings, and the true cause once the round has ended.
"""

import math
from collections.abc import Callable
from typing import Any

from qosdx.lab import words
from qosdx.lab.recording import Recording
from qosdx.lab.session import Session
from qosdx.lab.views.alarms.another_answer import AnotherAnswer
from qosdx.lab.views.alarms.readings import show_readings
from qosdx.lab.views.alarms.verdict import show_verdicts
from qosdx.lab.views.widgets import box, dialog, table, text
from qosdx.scenarios.results.explanation import Explanation

_MOST_ROWS = 6  # The table of the planner's candidates has at most this many rows.
_GAIN = (
    "A gain is the utility that the planner expects an action to earn, less what its downtime "
    "costs. One point is what a task of weight 1 earns in a second at full quality. For an action "
    "that was not chosen, the gain is only a first, hopeful estimate. The planner cannot know how "
    "long a fault will last, so it may be wrong, or wait. Levels are fitted to the room that is "
    "left."
)


def open_alarm(session: Session, refresh: Callable[[], None], number: int) -> None:
    """Pause the run, and open the dialog of the alarm with this number."""
    session.pause()
    refresh()
    recording = session.recording
    alarm, explained = recording.alarms[number], recording.simulation.explain(number)
    when = recording.when(alarm["time_s"])
    with dialog(f"{when}: {words.alarm(alarm)}", "broad"), box("parts"):
        with box("stack"):
            text("h3", "What the monitors showed")
            show_readings(recording, alarm, explained, alarm["time_s"])
            if not session.game:
                text("h3", "The diagnosis")
                show_verdicts(recording, alarm, explained.verdicts)
        with box("stack"):
            if not session.hides_faults:
                text("h3", "The truth, which the manager does not see")
                text("p", words.fault(alarm["cause"], recording.kinds))
            if not session.game:
                text("h3", "What the planner considered")
                _show_candidates(explained)
                text("h3", "What it did, and whether that worked")
                text("p", f"Done: {words.actions(alarm['actions'])}. {_outcome(recording, alarm)}")
                AnotherAnswer(session, alarm, tasks_at(recording, alarm, explained))


def tasks_at(recording: Recording, alarm: dict[str, Any], explained: Explanation) -> list[str]:
    """Return the tasks of an alarm's node or chain, including the node's tasks without a reading.

    Args:
        recording: The run.
        alarm: The alarm's row of `Result.alarms`.
        explained: The alarm's explanation, which lists the tasks that the monitors heard from.
    """
    # The alarm's own frame already shows the manager's answer, which may have moved tasks away.
    before = max(0, recording.frame_of(alarm["time_s"]) - 1)
    places = recording.frames[before].places
    here = [task for task, place in places.items() if alarm["node"] in place.nodes]
    return list(dict.fromkeys([*explained.tasks["task"], *here]))


def _show_candidates(explained: Explanation) -> None:
    """Show the first few actions that the planner considered, each with its expected gain."""
    candidates = explained.candidates
    if candidates.empty:
        text("p", "The planner had no action to weigh.")
        return
    rows = [
        (
            words.actions(action),
            None if math.isnan(gain) else round(gain, 1),
            "\u2713 chosen" if chosen else "",
        )
        for action, gain, chosen in candidates.head(_MOST_ROWS).itertuples(index=False)
    ]
    table(["Action", "Expected gain (points of utility)", ""], rows)
    hidden = len(candidates) - len(rows)
    text("p", (f"{hidden} more are not shown. " if hidden else "") + _GAIN, "quiet small-print")


def _outcome(recording: Recording, alarm: dict[str, Any]) -> str:
    """Return in words whether the answer to an alarm worked. Only urgent alarms have an outcome."""
    for story in recording.narrator.stories:
        if story.alarm["alarm"] == alarm["alarm"]:
            return story.outcome or "Play on, to see whether it works."
    return "This was a review: no deadline was in danger."
