"""Draws a Gantt chart, which shows the job that held each core in a run's traced window.

A *slice* is a stretch of time in which one job ran without a break.
"""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from qosdx.core.errors import InputError
from qosdx.core.units import MS, SECOND
from qosdx.plots.style import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, SKY, WIDTH_IN, label, styled
from qosdx.plots.timeline import name_rows
from qosdx.scenarios import Result
from qosdx.vocabulary import action_in_words

MOST_ROWS = 48
_MOST_NOTES = 8  # With more faults and actions than this, their lines get no names.
_CORES = (BLUE, ORANGE, GREEN, PURPLE, SKY, GREY)  # Cores take these in turn. Red is for misses.
_MANY = 3000  # More slices than this are rasterized, since a vector drawing would be heavy.


@styled
def plot_gantt(result: Result) -> Figure:
    """Draw a Gantt chart of the jobs that a run has traced.

    Each task has a row on each of its nodes, up to 48 rows in all. A bar shows when a job ran, a
    tick when it was released, and a cross when it missed its deadline. Dashed lines mark the start
    of each fault and action.

    Args:
        result: A run that was given a window to trace, as with `trace=("0s", "2s")`.

    Returns:
        A matplotlib figure. Its `savefig` writes it to a file.

    Raises:
        InputError: If the run has traced no jobs.

    Examples:
        >>> import qosdx
        >>> scenario = qosdx.load_scenario("first-look", {"duration": "1s", "faults.script": []})
        >>> result = qosdx.Simulation(scenario, trace=("0s", "200ms")).finish()
        >>> figure = qosdx.plot_gantt(result)
        >>> [label.get_text() for label in figure.axes[0].get_yticklabels()]
        ['left: control', 'left: video', 'right: audio', 'right: analytics']
    """
    if result.traced_ns is None:
        raise InputError('This run has no traced jobs. Use Simulation(..., trace=("0s", "2s")).')
    start_ns, end_ns = result.traced_ns
    unit_ns, unit = (MS, "ms") if end_ns <= 5 * SECOND else (SECOND, "s")
    nodes = {name: index for index, name in enumerate(result.nodes["node"])}
    tasks = {name: index for index, name in enumerate(result.tasks["task"])}
    groups = dict(list(result.jobs.groupby(["node", "task"])))

    def place(row: tuple[str, str]) -> tuple[int, int]:
        node, task = row
        return nodes.get(node, len(nodes)), tasks[task]

    # A row is a pair of a node and a task. The rows follow the scenario's order of both.
    rows = sorted(groups, key=place)[:MOST_ROWS]
    slices = dict(list(result.slices.groupby(["node", "task"])))
    row_in = 0.36 if len(rows) <= 12 else 0.17
    figure = Figure(figsize=(WIDTH_IN, 1.2 + len(rows) * row_in))
    axes = figure.subplots()
    heavy = len(result.slices) > _MANY
    # The slices of a run that an older version has stored have no column `core`.
    cores = max(result.slices.get("core", ()), default=1)
    for row, key in enumerate(rows):
        if key in slices:
            starts, ends = slices[key]["start_ns"] / unit_ns, slices[key]["end_ns"] / unit_ns
            colour: Any = (BLUE, SKY)[nodes[key[0]] % 2]
            if cores > 1:
                colour = [_CORES[(core - 1) % len(_CORES)] for core in slices[key]["core"]]
            bars = list(zip(starts, ends - starts, strict=True))
            axes.broken_barh(bars, (row - 0.2, 0.55), color=colour, linewidth=0, rasterized=heavy)
        jobs = groups[key]
        releases = jobs["release_ns"] / unit_ns
        axes.vlines(releases, row - 0.42, row + 0.35, "black", linewidth=0.5, rasterized=heavy)
        is_overdue = (jobs["outcome"] == "pending") & (jobs["deadline_ns"] <= jobs["end_ns"])
        missed = jobs["outcome"].isin(["late", "aborted"]) | is_overdue
        deadlines = jobs["deadline_ns"][missed] / unit_ns
        axes.plot(deadlines, [row - 0.3] * len(deadlines), "x", color=RED, markersize=5, mew=1.4)
    _control(axes, result, start_ns / SECOND, end_ns / SECOND, SECOND / unit_ns)
    if rows:
        names = [f"{node}: {task}" if len(nodes) > 1 else task for node, task in rows]
        name_rows(axes, names, MOST_ROWS)
    axes.set(xlim=(start_ns / unit_ns, end_ns / unit_ns), xlabel=f"Time ({unit})")
    axes.ticklabel_format(axis="x", useOffset=False)
    for core, colour in enumerate(_CORES[:cores], 1):
        name = f"core {core}" + (", ..." if core + len(_CORES) <= cores else "")
        axes.plot([], [], "s", color=colour, label=name if cores > 1 else "running")
    axes.plot([], [], "|", color="black", label="release")
    axes.plot([], [], "x", color=RED, label="missed deadline")
    figure.legend(loc="outside lower center", ncols=2 + min(cores, len(_CORES)))
    return figure


def _control(axes: Axes, result: Result, start_s: float, end_s: float, per_s: float) -> None:
    """Mark the faults and the actions that start within the window, and name them above the chart.

    `per_s` is the number of the axis's units in a second.
    """
    faults = result.incidents[result.incidents["start_s"].between(start_s, end_s)]
    actions = result.actions[result.actions["time_s"].between(start_s, end_s)]
    notes = [(each.start_s, f"{each.cause} {each.target}", GREY) for each in faults.itertuples()]
    for time_s, group in actions.groupby("time_s"):
        kinds = map(action_in_words, group["action"].unique())
        notes.append((time_s, ", ".join(kinds), GREEN))
    for number, (time_s, text, colour) in enumerate(sorted(notes)):
        axes.axvline(time_s * per_s, color=colour, linestyle="--", linewidth=1)
        if len(notes) <= _MOST_NOTES:
            place = {"xycoords": ("data", "axes fraction"), "textcoords": "offset points"}
            shift = (0, 2 + 9 * (number % 3))
            axes.annotate(label(text), (time_s * per_s, 1), shift, fontsize=7, **place)  # type: ignore[arg-type]
