"""The Gantt chart of the step before the cursor. A worker repeats the run to get its jobs."""

import asyncio
from collections.abc import Callable
from typing import Any

import pandas as pd
from nicegui import ui

from qosdx.core.errors import InputError
from qosdx.core.units import MS, SECOND, format_duration
from qosdx.lab import limits, words
from qosdx.lab.frames import Frame
from qosdx.lab.recording import Recording
from qosdx.lab.session import Session
from qosdx.lab.views.widgets import Redrawn, box, choice, dialog, problem, text
from qosdx.lab.work.background import in_worker
from qosdx.plots.style import BLUE, RED
from qosdx.scenarios.files.limits import projected_jobs
from qosdx.scenarios.onlooker import jobs_between

_ALL = ""
_FEW_TASKS = 6  # Up to so many, the chart opens with all nodes.
_ROWS_IN_VIEW = 12  # More rows scroll, so that the dialog fits a screen that is 720 pixels high.
_ROW_PX, _AROUND_PX = 30, 130
# This JavaScript draws a slice, which is given as its start, its row and its end.
_DRAW_BAR = """(params, api) => {
    const [x, y] = api.coord([api.value(0), api.value(1)]);
    const width = Math.max(1, api.coord([api.value(2), api.value(1)])[0] - x);
    const shape = {x, y: y - 7, width, height: 14};
    return {type: 'rect', shape, style: {fill: api.visual('color')}};
}"""
_RUNNING = {
    "name": "running",
    "type": "custom",
    "color": BLUE,
    "clip": True,
    "encode": {"x": [0, 2], "y": 1},
    ":renderItem": _DRAW_BAR,
}
_RELEASE = {
    "name": "release",
    "type": "scatter",
    "color": "#222",
    "symbol": "rect",
    "symbolSize": [1.5, 22],
}
_MISS = {
    "name": "missed deadline",
    "type": "scatter",
    "color": RED,
    "symbol": "diamond",
    "symbolOffset": [0, -11],
    "itemStyle": {"opacity": 1},
}


async def open_gantt(session: Session, refresh: Callable[[], None]) -> None:
    """The run pauses meanwhile."""
    session.pause()
    refresh()
    recording, frame = session.recording, session.frame
    start_ns, end_ns = window_ns(recording, session.cursor)
    title = f"Gantt chart, {words.moment(start_ns / SECOND)} to {words.moment(end_ns / SECOND)}"
    with dialog(title, "broad") as window:
        if session.hides_faults and not session.cursor:
            text("p", "Nothing has run yet.")
            return
        body = box("stack")
    with body:
        ui.linear_progress(show_value=False).props('indeterminate aria-label="Repeating the run"')
    span = format_duration(start_ns), format_duration(end_ns)
    job = asyncio.ensure_future(in_worker(jobs_between, recording.inputs(), span))
    window.on_value_change(lambda: job.cancel())  # so that it does not wait in the workers' queue
    try:
        found = await job
    except InputError as error:
        with body.clear():
            problem().text = str(error)
        return
    with body.clear():
        nodes = {_ALL: "All nodes"} | {name: name for name in recording.nodes}
        node = choice("Node", nodes, first_node(recording, frame))
        chart = Redrawn(lambda: _draw(found, frame, node.value, start_ns, end_ns))
        text(
            "p",
            "A bar is a job on a core. Point at one for its times, and scroll to zoom. A task "
            "that is down for a move or a restart loses its jobs.",
            "quiet",
        )
    chart.update(node.value)
    node.on_value_change(lambda: chart.update(node.value))


def first_node(recording: Recording, frame: Frame) -> str:
    """Return the node with the most misses, or else the busiest. A few tasks are all shown."""
    if len(frame.places) <= _FEW_TASKS:
        return _ALL
    demand_pct, _, miss_pct = frame.loads_pct.T
    is_up = [state == "up" for state in frame.states]  # No job runs on any other node.
    late_pct = miss_pct * [not frame.misses_are_downtime(node) for node in recording.nodes]
    return max(zip(is_up, late_pct, miss_pct, demand_pct, recording.nodes, strict=True))[-1]


def window_ns(recording: Recording, frame: int) -> tuple[int, int]:
    """The step that ends with this frame; less of it, if that has too many jobs to draw."""
    file = recording.file
    end_ns = min(max(1, frame) * file.monitors.period_ns, file.duration_ns)
    span_ns = min(file.monitors.period_ns, end_ns)
    share = limits.DRAWN_JOBS / max(limits.DRAWN_JOBS, projected_jobs(file, span_ns))
    return end_ns - max(1, round(share * span_ns)), end_ns


def _draw(
    found: dict[str, pd.DataFrame], frame: Frame, node: str, start_ns: int, end_ns: int
) -> None:
    def row_of(task: str, host: str) -> str:
        return f"{host}: {task}" + (" (down)" if (task, host) in frame.were_down else "")

    shown = (
        table[(table["node"] == node) | (node == _ALL)]
        for table in (found["jobs"], found["slices"])
    )
    jobs, slices = (
        each.assign(row=list(map(row_of, each["task"], each["node"]))) for each in shown
    )
    rows = sorted({*jobs["row"], *slices["row"]})
    if not rows:
        text("p", "No job ran here.")
        return
    index = {row: at for at, row in enumerate(rows)}

    def in_ms(time_ns: int) -> float:
        return round((time_ns - start_ns) / MS, 3)

    def mark(row: str, words: str, *times_ns: int) -> dict[str, Any]:
        """Return a point or a bar. Its name is its tooltip, which ECharts shows as text."""
        first_ms, *other_ms = map(in_ms, times_ns)
        when = " to ".join(f"{each:g} ms" for each in (first_ms, *other_ms))
        return {"name": f"{row} {words} {when}", "value": [first_ms, index[row], *other_ms]}

    is_overdue = (jobs["outcome"] == "pending") & (jobs["deadline_ns"] < end_ns)
    missed = jobs[jobs["outcome"].isin(["late", "aborted"]) | is_overdue]
    options = _options(rows, in_ms(end_ns))
    options["series"] = [
        {
            **_RUNNING,
            "data": [mark(s.row, "ran from", s.start_ns, s.end_ns) for s in slices.itertuples()],
        },
        {
            **_RELEASE,
            "data": [mark(j.row, "released a job at", j.release_ns) for j in jobs.itertuples()],
        },
        {
            **_MISS,
            "data": [
                mark(j.row, "missed its deadline at", j.deadline_ns) for j in missed.itertuples()
            ],
        },
    ]
    height_px = _AROUND_PX + _ROW_PX * min(len(rows), _ROWS_IN_VIEW)
    chart = ui.echart(options).style(f"height: min({height_px}px, 100vh - 15rem)")
    chart.props["role"] = "img"
    chart.props["aria-label"] = f"{len(jobs)} jobs, of which {len(missed)} missed their deadlines"


def _options(rows: list[str], length_ms: float) -> dict[str, Any]:
    zooms: list[dict[str, Any]] = [
        {"type": kind, "filterMode": "none", "showDataShadow": False, "xAxisIndex": 0}
        for kind in ("inside", "slider")
    ]
    if len(rows) > _ROWS_IN_VIEW:
        in_view = {"startValue": 0, "endValue": _ROWS_IN_VIEW - 1, "zoomLock": True}
        zooms.append(
            {
                **zooms[1],
                "xAxisIndex": None,
                "yAxisIndex": 0,
                "right": 0,
                "width": 14,
                "showDetail": False,
                "brushSelect": False,
                **in_view,
            }
        )
    return {
        "animation": False,
        "legend": {
            "top": 0,
            "data": [{"name": "running", "icon": "rect"}, "release", "missed deadline"],
        },
        "tooltip": {"formatter": "{b}", "confine": True, "className": "tip"},
        "grid": {"left": 10, "right": 40, "top": 32, "bottom": 80},
        "xAxis": {"min": 0, "max": length_ms, "axisLabel": {"formatter": "{value} ms"}},
        "yAxis": {"type": "category", "data": rows, "inverse": True, "axisLabel": {"interval": 0}},
        "dataZoom": zooms,
    }
