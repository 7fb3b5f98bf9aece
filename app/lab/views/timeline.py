"""Utility over time, with faults, actions and the last run; and the slider that goes back."""

import math
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from nicegui import ui

from qosdx.lab import words
from qosdx.lab.session import Session
from qosdx.lab.views.gantt import open_gantt
from qosdx.lab.views.widgets import box, button, text
from qosdx.plots.style import BLUE, GREEN, GREY, ORANGE

_POINTS = 300  # of a curve; more readings are averaged
_REDRAW_S = 0.5  # while it plays
_NAMED_FAULTS = 8  # the names of more would cover each other
_LEFT_PX, _RIGHT_PX = 44, 20  # the slider has the same margins
_FONT = {"fontSize": "0.87rem"}  # so that it grows with the page
# How ECharts draws each:
_THIS_RUN = {"name": "this run", "type": "line", "color": BLUE, "symbol": "circle", "z": 3}
_LAST_RUN = {"name": "last run", "type": "line", "color": GREY, "lineStyle": {"type": "dashed"}}
_ACTIONS = {"name": "action", "type": "scatter", "color": GREEN, "symbol": "triangle"}
_FAULTS = {"name": "fault", "type": "scatter", "color": ORANGE, "symbol": "rect"}
_CURSOR = {"symbol": "none", "label": {"show": False}, "lineStyle": {"color": "#222"}}


class Timeline:
    """Below the cluster."""

    def __init__(self, session: Session, refresh: Callable[[], None]) -> None:
        self._session = session
        self._refresh = refresh
        self._drawn: object = None
        self._drawn_s = 0.0
        with box("timeline"):
            with box("spread heading"):
                text("h2", "Utility (%)")
                self._summary = text("span", "", "summary").props("role=status")
                self._now = button("Back to now", lambda: self._seek(session.recording.last))
                button("Gantt chart", lambda: open_gantt(session, refresh), icon="view_timeline")
            self._chart = ui.echart({}).classes("chart")
            self._chart.props('role=img aria-label="Utility over time, with faults and actions"')
            self._slider = ui.slider(min=0, max=1, value=0).props("dense aria-label=Time")
            self._slider.style(f"margin: 0 {_RIGHT_PX}px 0 {_LEFT_PX}px; width: auto")
        self._slider.on_value_change(lambda event: self._seek(int(event.value or 0)))

    def _seek(self, frame: int) -> None:
        if frame != self._session.cursor:
            self._session.look_at(frame)
            self._refresh()

    def update(self) -> None:
        session, recording = self._session, self._session.recording
        self._slider.props["max"] = recording.steps
        self._slider.value = session.cursor
        self._now.visible = session.cursor < recording.last
        self._summary.text = self._in_a_line()
        is_recent = session.is_playing and time.monotonic() - self._drawn_s < _REDRAW_S
        if self._drawn != (recording, session.cursor) and not is_recent:
            self._drawn, self._drawn_s = (recording, session.cursor), time.monotonic()
            self._chart.props["options"] = self._options()

    def _in_a_line(self) -> str:
        result, before = self._session.recording.result, self._session.last_run
        parts = []
        if result:
            parts.append(f"This run lost {result.totals['utility_lost_pct']:.2f}%.")
        if before and before.totals:
            parts.append(f"The last run lost {before.totals['utility_lost_pct']:.2f}%.")
        return " ".join(parts)

    def _options(self) -> dict[str, Any]:
        session, recording = self._session, self._session.recording
        duration_s, before = recording.simulation.duration_s, session.last_run
        unit_s, unit = words.time_unit(duration_s)
        slots = {round(each / duration_s * _POINTS) for each in recording.actions_s}
        actions = [[slot / _POINTS * duration_s / unit_s, 0] for slot in sorted(slots)]
        now = {"data": [{"xAxis": session.frame.time_s / unit_s}], **_CURSOR}
        own = _averaged(recording.utility, recording.steps, unit_s)
        earlier = _averaged(before.utility if before else [], recording.steps, unit_s)
        series = [
            {**_THIS_RUN, "data": own, "markLine": now, "showSymbol": len(own) == 1},
            {**_LAST_RUN, "data": earlier, "showSymbol": len(earlier) == 1},
            {**_ACTIONS, "data": actions},
            {**_FAULTS, "markArea": self._fault_areas(unit_s)},
        ]
        return {
            "animation": False,
            "grid": {
                "left": _LEFT_PX,
                "right": _RIGHT_PX,
                "top": 24,
                "bottom": 22,
                "outerBoundsMode": "none",
            },
            "legend": {
                "top": 0,
                "right": _RIGHT_PX,
                "padding": 0,
                "itemHeight": 10,
                "selectedMode": False,
                "textStyle": _FONT,
            },
            "xAxis": {
                "min": 0,
                "max": duration_s / unit_s,
                "splitLine": {"show": False},
                "axisLabel": {"formatter": f"{{value}} {unit}", **_FONT},
            },
            "yAxis": {"min": 0, "max": 100, "interval": 50, "axisLabel": _FONT},
            "series": series,
        }

    def _fault_areas(self, unit_s: int) -> dict[str, Any]:
        """Names stand at three heights in turn. Many faults are paler, as they overlap."""
        session = self._session
        faults = [] if session.hides_faults else list(session.recording.faults.values())
        reached_s, are_few = session.recording.simulation.time_s, len(faults) <= _NAMED_FAULTS
        areas = []
        for number, fault in enumerate(faults):
            label = {"show": are_few, "offset": [0, -4 - 13 * (number % 3)]}
            start = {"name": fault.cause, "xAxis": fault.start_s / unit_s, "label": label}
            areas.append([start, {"xAxis": min(fault.end_s, reached_s) / unit_s}])
        return {
            "data": areas,
            "silent": True,
            "label": {"position": "insideBottomLeft", "color": "#222", **_FONT},
            "itemStyle": {"opacity": 1, "color": ORANGE + ("30" if are_few else "10")},
        }


def _averaged(points: Sequence[tuple[float, float]], steps: int, unit_s: int) -> list[list[float]]:
    """At most `_POINTS` over a whole run. An interval in which no job ended is left out."""
    values = np.reshape(points, (-1, 2))
    values = values[~np.isnan(values[:, 1])]
    groups = np.arange(len(values)) // math.ceil(steps / _POINTS)
    counts = np.bincount(groups)
    times, shares = (np.bincount(groups, column) / counts for column in values.T)
    return list(np.column_stack([(times / unit_s).round(4), shares.round(1)]).tolist())
