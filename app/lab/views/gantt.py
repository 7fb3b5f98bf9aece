"""The dialog with a Gantt chart of the step that ends at the frame on the page.

A run keeps no record of single jobs, so a worker process repeats it and traces that step. The chart
has a row for each replica, with its jobs' releases and missed deadlines. Its bars are slices, which
are the stretches of time in which a job ran on a core without a break.
"""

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

_ALL = ""  # This stands for all nodes, in place of one node's name.
_FEW_TASKS = 6  # With at most this many tasks, the chart opens with all nodes.
_ROWS_IN_VIEW = 12  # More rows scroll, so that the dialog fits a screen that is 720 pixels high.
_ROW_PX = 30
_AROUND_PX = 130  # This much of the chart's height is for its legend, its axis and its slider.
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
    """Pause the run, open the dialog, and draw the chart in it once the worker has the jobs."""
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
    # Closing the dialog cancels the job, so that it does not take up a place in the workers' queue.
    window.on_value_change(lambda: job.cancel())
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
    """Return the node whose jobs the chart shows at first, or "" to show all nodes.

    A cluster with few tasks is shown whole. Otherwise the choice goes to a node that is up, then to
    the one with most misses that downtime does not explain, then with most misses of any kind, and
    then to the busiest.
    """
    if len(frame.places) <= _FEW_TASKS:
        return _ALL
    demand_pct, _, miss_pct = frame.loads_pct.T
    is_up = [state == "up" for state in frame.states]  # No job runs on any other node.
    late_pct = miss_pct * [not frame.misses_are_downtime(node) for node in recording.nodes]
    ranked = zip(is_up, late_pct, miss_pct, demand_pct, recording.nodes, strict=True)
    *_, worst_node = max(ranked)
    return worst_node


def window_ns(recording: Recording, frame: int) -> tuple[int, int]:
    """Return the start and the end of the time to draw.

    That is the step which ends with the frame of this index, or the first step for frame 0. If the
    step has too many jobs to draw, the window covers only its last part.
    """
    file = recording.file
    end_ns = min(max(1, frame) * file.monitors.period_ns, file.duration_ns)
    span_ns = min(file.monitors.period_ns, end_ns)
    share = limits.DRAWN_JOBS / max(limits.DRAWN_JOBS, projected_jobs(file, span_ns))
    return end_ns - max(1, round(share * span_ns)), end_ns


def _draw(
    found: dict[str, pd.DataFrame], frame: Frame, node: str, start_ns: int, end_ns: int
) -> None:
    """Draw the chart of one node, or of all, from the `jobs` and `slices` tables in `found`."""

    def row_of(task: str, host: str) -> str:
        return f"{host}: {task}" + (" (down)" if (task, host) in frame.were_down else "")

    def shown(table: pd.DataFrame) -> pd.DataFrame:
        """Return the table's entries for the chosen node, each with its row in the chart."""
        here = table[(table["node"] == node) | (node == _ALL)]
        return here.assign(row=list(map(row_of, here["task"], here["node"])))

    jobs, slices = shown(found["jobs"]), shown(found["slices"])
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
        value = [first_ms, index[row], *other_ms]
        return {"name": f"{row} {words} {when}", "value": value}

    is_overdue = (jobs["outcome"] == "pending") & (jobs["deadline_ns"] < end_ns)
    missed = jobs[jobs["outcome"].isin(["late", "aborted"]) | is_overdue]
    bars = [mark(each.row, "ran from", each.start_ns, each.end_ns) for each in slices.itertuples()]
    releases = [mark(job.row, "released a job at", job.release_ns) for job in jobs.itertuples()]
    misses = [
        mark(job.row, "missed its deadline at", job.deadline_ns) for job in missed.itertuples()
    ]
    options = _options(rows, in_ms(end_ns))
    options["series"] = [
        {**_RUNNING, "data": bars},
        {**_RELEASE, "data": releases},
        {**_MISS, "data": misses},
    ]
    height_px = _AROUND_PX + _ROW_PX * min(len(rows), _ROWS_IN_VIEW)
    chart = ui.echart(options).style(f"height: min({height_px}px, 100vh - 15rem)")
    chart.props["role"] = "img"
    chart.props["aria-label"] = f"{len(jobs)} jobs, of which {len(missed)} missed their deadlines"


def _options(rows: list[str], length_ms: float) -> dict[str, Any]:
    """Return ECharts' options for the axes, the legend and the zoom, without any data."""
    zooms: list[dict[str, Any]] = [
        {"type": kind, "filterMode": "none", "showDataShadow": False, "xAxisIndex": 0}
        for kind in ("inside", "slider")
    ]
    if len(rows) > _ROWS_IN_VIEW:  # A second slider, at the right, then scrolls through the rows.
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
