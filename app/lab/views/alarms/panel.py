"""The list of a run's alarms, the latest first."""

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

_SHOWN = 40


class AlarmsPanel:
    """An alarm that repeats an open one, and leads to nothing, is left out."""

    def __init__(self, session: Session, refresh: Callable[[], None]) -> None:
        self._session = session
        self._open = partial(open_alarm, session, refresh)
        self._items: dict[tuple[object, int], Element] = {}  # by run and alarm
        with box("stack"):
            self._reviews = ui.checkbox("Also the alarms that only changed levels, without danger")
            self._reviews.props("dense")
            self._note = text("p", "", "quiet")
            self._list = box("stack tight")
        self._reviews.on_value_change(refresh)

    def update(self) -> None:
        recording, now_s = self._session.recording, self._session.frame.time_s
        alarms = [story.alarm for story in recording.narrator.stories]
        reviews = [a for a in recording.alarms if a["kind"] not in URGENT and a.get("actions")]
        alarms += [
            a for a in reviews if self._reviews.value or a["alarm"] in recording.costly_alarms
        ]
        so_far = sorted((a for a in alarms if a["time_s"] <= now_s), key=lambda a: -a["alarm"])
        self._note.text = self._in_a_line(len(so_far))
        wanted = {(recording, alarm["alarm"]): alarm for alarm in so_far[:_SHOWN]}
        for gone in self._items.keys() - wanted.keys():
            self._items.pop(gone).delete()
        for place, (key, alarm) in enumerate(wanted.items()):
            if key not in self._items:
                self._items[key] = self._item(alarm)
                self._items[key].move(self._list, place)

    def _in_a_line(self, count: int) -> str:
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
        if alarm["sign"]:
            text("span", f"Seen: {alarm['sign']}")
        if alarm["diagnosis"]:
            where = alarm["suspect"] if self._session.recording.file.manager.locates else ""
            cause = words.cause(alarm["diagnosis"]) + (f" on {where}" if where else "")
            text("span", f"Diagnosis: {cause} ({alarm['confidence']:.0%})")
        text("span", f"Done: {words.actions(alarm['actions'])}", "quiet")
