"""The Gantt chart of the step before the cursor. A worker repeats the run to get its jobs."""

import asyncio
from collections.abc import Callable
from typing import Any

import pandas as pd
from nicegui import ui

from qosdx.core.errors import InputError
from qosdx.core.units import MS, SECOND, format_duration
from qosdx.lab import limits, words
from qosdx.lab.background import in_worker
from qosdx.lab.recording import Recording
from qosdx.lab.session import Session
from qosdx.lab.views.widgets import Redrawn, box, choice, dialog, problem, text
from qosdx.plots.style import BLUE, RED
from qosdx.scenarios.files.limits import projected_jobs
from qosdx.scenarios.simulation import jobs_between

_ALL = ""
_MOST_ROWS = 14  # with more tasks, it opens on one node
_ROW_PX, _AROUND_PX = 30, 130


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
        busiest = recording.nodes[frame.loads_pct[:, 0].argmax()]
        node = choice("Node", nodes, _ALL if len(frame.places) <= _MOST_ROWS else busiest)
        chart = Redrawn(lambda: _draw(found, node.value, start_ns, end_ns))
        text("p", "A bar is a job on a core. Scroll, or drag the handles, to zoom.", "quiet")
    chart.update(node.value)
    node.on_value_change(lambda: chart.update(node.value))


def window_ns(recording: Recording, frame: int) -> tuple[int, int]:
    """The step that ends with this frame; less of it, if that has too many jobs to draw."""
    file = recording.file
    end_ns = min(max(1, frame) * file.monitors.period_ns, file.duration_ns)
    span_ns = min(file.monitors.period_ns, end_ns)
    share = limits.DRAWN_JOBS / max(limits.DRAWN_JOBS, projected_jobs(file, span_ns))
    return end_ns - max(1, round(share * span_ns)), end_ns


def _draw(found: dict[str, pd.DataFrame], node: str, start_ns: int, end_ns: int) -> None:
    jobs, slices = (
        table[(table["node"] == node) | (node == _ALL)].assign(
            row=table["node"] + ": " + table["task"]
        )
        for table in (found["jobs"], found["slices"])
    )
    rows = sorted({*jobs["row"], *slices["row"]})
    if not rows:
        text("p", "No job ran here.")
        return
    index = {row: at for at, row in enumerate(rows)}

    def points(table: pd.DataFrame, column: str) -> list[list[float]]:
        times_ms = (table[column] - start_ns) / MS
        return [[ms, index[row]] for ms, row in zip(times_ms, table["row"], strict=True)]

    # Each slice is a piece of one thick line, which None breaks.
    pieces = zip(points(slices, "start_ns"), points(slices, "end_ns"), strict=True)
    bars = [point for start, end in pieces for point in (start, end, None)]
    is_overdue = (jobs["outcome"] == "pending") & (jobs["deadline_ns"] < end_ns)
    missed = jobs[jobs["outcome"].isin(["late", "aborted"]) | is_overdue]
    series: list[dict[str, Any]] = [
        {
            "name": "running",
            "type": "line",
            "data": bars,
            "color": BLUE,
            "symbol": "none",
            "lineStyle": {"width": 14, "cap": "butt"},
        },
        {
            "name": "release",
            "type": "scatter",
            "data": points(jobs, "release_ns"),
            "color": "#222",
            "symbol": "rect",
            "symbolSize": [1.5, 22],
        },
        {
            "name": "missed deadline",
            "type": "scatter",
            "data": points(missed, "deadline_ns"),
            "color": RED,
            "symbol": "diamond",
            "symbolOffset": [0, -11],
            "itemStyle": {"opacity": 1},
        },
    ]
    options = {
        "animation": False,
        "legend": {
            "top": 0,
            "data": [{"name": "running", "icon": "rect"}, "release", "missed deadline"],
        },
        "grid": {"left": 10, "right": 30, "top": 32, "bottom": 80},
        "xAxis": {
            "min": 0,
            "max": (end_ns - start_ns) / MS,
            "axisLabel": {"formatter": "{value} ms"},
        },
        "yAxis": {"type": "category", "data": rows, "inverse": True, "axisLabel": {"interval": 0}},
        "dataZoom": [
            {"type": kind, "filterMode": "none", "showDataShadow": False}
            for kind in ("inside", "slider")
        ],
        "series": series,
    }
    chart = ui.echart(options).style(f"height: {_AROUND_PX + _ROW_PX * len(rows)}px")
    chart.props["role"] = "img"
    chart.props["aria-label"] = f"{len(jobs)} jobs, of which {len(missed)} missed their deadlines"
