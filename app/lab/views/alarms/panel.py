"""The Alarms panel, which lists a run's alarms up to the time on the page, the latest first.

An urgent alarm means that deadlines are missed or in danger. Any other alarm is a review, at which
the manager looks for an improvement.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from nicegui import ui
from nicegui.element import Element

from qosdx.lab import words
from qosdx.lab.session import Session
from qosdx.lab.views.alarms.dialog import open_alarm
from qosdx.lab.views.widgets import box, text
from qosdx.rms.observe.alarms import URGENT

_SHOWN = 40  # The list has at most this many alarms.


class AlarmsPanel:
    """The list of alarms. A click on one opens its dialog.

    An urgent alarm is left out if it only repeats one whose outcome is still open, and led to no
    action. A review is listed if it led to more than a change of level, or if it led to any action
    and the student has ticked the box.
    """

    def __init__(self, session: Session, refresh: Callable[[], None]) -> None:
        self._session = session
        self._open = partial(open_alarm, session, refresh)
        # An item's key is its run's recording, and the number of its alarm.
        self._items: dict[tuple[object, int], Element] = {}
        with box("stack"):
            self._reviews = ui.checkbox("Also the alarms that only changed levels, without danger")
            self._reviews.props("dense")
            self._note = text("p", "", "quiet")
            self._list = box("stack tight")
        self._reviews.on_value_change(refresh)

    def update(self) -> None:
        """Add and remove items until the list is right. The other items stay as they are."""
        recording, now_s = self._session.recording, self._session.frame.time_s
        alarms = [story.alarm for story in recording.narrator.stories]
        for alarm in recording.alarms:
            is_review_with_actions = alarm["kind"] not in URGENT and alarm.get("actions")
            if not is_review_with_actions:
                continue
            if self._reviews.value or alarm["alarm"] in recording.costly_alarms:
                alarms.append(alarm)
        so_far = [alarm for alarm in alarms if alarm["time_s"] <= now_s]
        so_far.sort(key=lambda alarm: -alarm["alarm"])
        self._note.text = self._in_a_line(len(so_far))
        wanted = {(recording, alarm["alarm"]): alarm for alarm in so_far[:_SHOWN]}
        for gone in self._items.keys() - wanted.keys():
            self._items.pop(gone).delete()
        for place, (key, alarm) in enumerate(wanted.items()):
            if key not in self._items:
                self._items[key] = self._item(alarm)
                self._items[key].move(self._list, place)

    def _in_a_line(self, count: int) -> str:
        """Return the note above the list, given the number of alarms so far."""
        if self._session.recording.setup.manager == "none":
            return "Without a manager nobody raises alarms. Choose one under Set-up."
        if count > _SHOWN:
            return f"The latest {_SHOWN} of {count:,}. Go back along the timeline for earlier ones."
        return "Click an alarm to look into it." if count else "No alarm so far."

    def _item(self, alarm: dict[str, Any]) -> Element:
        when = self._session.recording.when(alarm["time_s"])
        with self._list, box("alarm", "button") as item:
            text("strong", f"{when}: {words.alarm(alarm)}")
            if not self._session.game:
                self._tell_answer(alarm)
        return item.on("click", partial(self._open, alarm["alarm"]), [])

    def _tell_answer(self, alarm: dict[str, Any]) -> None:
        """Add to an alarm's item its strongest sign, its diagnosis, and the manager's actions."""
        if alarm["sign"]:
            text("span", f"Seen: {alarm['sign']}")
        if alarm["diagnosis"]:
            where = alarm["suspect"] if self._session.recording.file.manager.locates else ""
            cause = words.cause(alarm["diagnosis"]) + (f" on {where}" if where else "")
            text("span", f"Diagnosis: {cause} ({alarm['confidence']:.0%})")
        text("span", f"Done: {words.actions(alarm['actions'])}", "quiet")
