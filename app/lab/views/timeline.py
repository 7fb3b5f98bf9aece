"""The chart of utility over time, below the cluster, and the slider that goes back in the run.

The chart also marks faults and actions. Beside this run's curve it draws either an earlier run, or
the two futures that follow the manager's and the student's answers to an alarm.
"""

import time
from collections.abc import Callable
from typing import Any

from nicegui import ui

from qosdx.lab import words
from qosdx.lab.session import Session
from qosdx.lab.views import charts
from qosdx.lab.views.charts import FONT, LEFT_PX, POINTS, RIGHT_PX
from qosdx.lab.views.gantt import open_gantt
from qosdx.lab.views.widgets import box, button, problem, text
from qosdx.plots.style import BLUE, GREEN, GREY, ORANGE

_REDRAW_S = 0.5  # While the run plays, the chart is redrawn at most once in this time.
_NAMED_FAULTS = 8  # The chart names its faults only up to this many, or the names would overlap.
# These are ECharts' options for the marks of actions and faults, and for the line at the cursor.
_ACTIONS = {"name": "action", "type": "scatter", "color": GREEN, "symbol": "triangle"}
_FAULTS = {"name": "fault", "type": "scatter", "color": ORANGE, "symbol": "rect"}
_CURSOR = {"symbol": "none", "label": {"show": False}, "lineStyle": {"color": "#222"}}
_UTILITY = (
    "is what jobs earn: all of their worth at the top level, less at a lower one, none if late."
)


class Timeline:
    """The chart, its slider, a line that sums up the run, and the button for the Gantt chart."""

    def __init__(self, session: Session, refresh: Callable[[], None]) -> None:
        self._session = session
        self._refresh = refresh
        self._drawn: object = None
        self._drawn_s = 0.0
        with box("timeline"):
            with box("spread heading"):
                text("h2", "Utility")
                text("span", _UTILITY, "quiet grow small-print")
                self._now = button("Back to now", lambda: self._seek(session.recording.last))
                button("Gantt chart", lambda: open_gantt(session, refresh), icon="view_timeline")
            self._summary = text("p", "", "summary").props("role=status")
            self._breakdown = problem().classes("heading")
            self._chart = ui.echart({}).classes("chart")
            self._chart.props('role=img aria-label="Utility over time, with faults and actions"')
            self._slider = ui.slider(min=0, max=1, value=0).props("dense aria-label=Time")
            self._slider.style(f"margin: 0 {RIGHT_PX}px 0 {LEFT_PX}px; width: auto")
        self._slider.on_value_change(lambda event: self._seek(int(event.value or 0)))

    def _seek(self, frame: int) -> None:
        if frame != self._session.cursor:
            self._session.look_at(frame)
            self._refresh()

    def update(self) -> None:
        """Move the slider to the cursor, and redraw the chart if what it shows has changed."""
        session, recording = self._session, self._session.recording
        self._slider.props["max"] = recording.steps
        self._slider.value = session.cursor
        self._now.visible = session.cursor < recording.last
        self._summary.text, self._breakdown.text = self._in_a_line(), session.breakdown
        shown = (recording, recording.revision, session.cursor, id(session.futures))
        shown_faults = len(session.game.revealed) if session.game else 0
        is_recent = session.is_playing and time.monotonic() - self._drawn_s < _REDRAW_S
        if self._drawn != (shown, shown_faults) and not is_recent:
            self._drawn, self._drawn_s = (shown, shown_faults), time.monotonic()
            self._chart.props["options"] = self._options()

    def _in_a_line(self) -> str:
        """Return the loss of each finished run in the chart, or of the two futures, in words."""
        session, before = self._session, self._session.compared
        if session.futures:
            return charts.futures_in_words(session.futures)
        parts = []
        result = session.recording.result
        if result:
            parts.append(f"This run lost {result.totals['utility_lost_pct']:.2f}% of its utility.")
        if before and before.totals:
            lost_pct = before.totals["utility_lost_pct"]
            name = f"Run {before.number} ({before.choices()})"
            parts.append(f"{name} lost {lost_pct:.2f}%.")
        return " ".join(parts)

    def _options(self) -> dict[str, Any]:
        session, recording = self._session, self._session.recording
        duration_s = recording.simulation.duration_s
        unit_s, _ = words.time_unit(duration_s)
        points = charts.averaged(recording.utility, recording.steps, unit_s)
        cursor = {"data": [{"xAxis": session.frame.time_s / unit_s}], **_CURSOR}
        series = [charts.line("this run", BLUE, points) | {"z": 3, "markLine": cursor}]
        futures, before = session.futures, session.compared
        if futures:
            series += charts.both_futures(futures, futures.alarm_s, duration_s, recording.step_s)
        elif before:
            steps = max(recording.steps, len(before.utility))
            points = charts.averaged(before.utility, steps, unit_s)
            series.append(charts.line(f"run {before.number}", GREY, points, "dashed"))
        floor_pct = charts.floor_of(series)
        # The run is divided into `POINTS` slots, and all actions in one slot share a mark.
        slots = sorted({round(each / duration_s * POINTS) for each in recording.actions_s})
        actions = [[slot / POINTS * duration_s / unit_s, floor_pct] for slot in slots]
        series += [
            {**_ACTIONS, "data": actions},
            {**_FAULTS, "markArea": self._fault_areas(unit_s)},
        ]
        return charts.over_time(series, 0, duration_s, floor_pct)

    def _fault_areas(self, unit_s: int) -> dict[str, Any]:
        """Return ECharts' options for a shaded area over the time of each known fault.

        The names stand at three heights in turn, so that neighbours do not cover each other. If
        there are many faults, their areas overlap, so they are paler and have no names.
        """
        faults = self._session.known_faults()
        reached_s = self._session.recording.simulation.time_s
        are_few = len(faults) <= _NAMED_FAULTS
        areas = []
        for number, fault in enumerate(faults):
            label = {"show": are_few, "offset": [0, -4 - 13 * (number % 3)]}
            start = {
                "name": words.cause(fault.cause),
                "xAxis": fault.start_s / unit_s,
                "label": label,
            }
            areas.append([start, {"xAxis": min(fault.end_s, reached_s) / unit_s}])
        return {
            "data": areas,
            "silent": True,
            "label": {"position": "insideBottomLeft", "color": "#222", **FONT},
            "itemStyle": {"opacity": 1, "color": ORANGE + ("30" if are_few else "10")},
        }
