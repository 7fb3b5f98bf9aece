"""Which job held which core, in a run's traced window."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from qosdx.core.errors import InputError
from qosdx.core.units import MS, SECOND
from qosdx.plots.style import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, SKY, WIDTH_IN, label, styled
from qosdx.plots.timeline import name_rows
from qosdx.scenarios import Result

MOST_ROWS = 48
_MOST_NOTES = 8
_CORES = (BLUE, ORANGE, GREEN, PURPLE, SKY, GREY)  # in turn; red is for misses
_MANY = 3000  # slices, beyond which a vector drawing gets heavy


@styled
def plot_gantt(result: Result) -> Figure:
    """The traced window, with one row for each task on each node, up to `MOST_ROWS`."""
    if result.traced_ns is None:
        raise InputError('This run has no traced jobs. Use Simulation(..., trace=("0s", "2s")).')
    start_ns, end_ns = result.traced_ns
    unit_ns, unit = (MS, "ms") if end_ns <= 5 * SECOND else (SECOND, "s")
    nodes = {name: index for index, name in enumerate(result.nodes["node"])}
    tasks = {name: index for index, name in enumerate(result.tasks["task"])}
    groups = dict(list(result.jobs.groupby(["node", "task"])))
    rows = sorted(groups, key=lambda row: (nodes.get(row[0], len(nodes)), tasks[row[1]]))[
        :MOST_ROWS
    ]
    slices = dict(list(result.slices.groupby(["node", "task"])))
    figure = Figure(figsize=(WIDTH_IN, 1.2 + len(rows) * (0.36 if len(rows) <= 12 else 0.17)))
    axes, heavy = figure.subplots(), len(result.slices) > _MANY
    cores = max(result.slices.get("core", ()), default=1)  # older run folders have no such column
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
        missed = jobs["outcome"].isin(["late", "aborted"]) | (
            (jobs["outcome"] == "pending") & (jobs["deadline_ns"] <= jobs["end_ns"])
        )
        deadlines = jobs["deadline_ns"][missed] / unit_ns
        axes.plot(deadlines, [row - 0.3] * len(deadlines), "x", color=RED, markersize=5, mew=1.4)
    _control(axes, result, start_ns / SECOND, end_ns / SECOND, SECOND / unit_ns)
    if rows:
        name_rows(axes, [f"{n}: {t}" if len(nodes) > 1 else t for n, t in rows], MOST_ROWS)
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
    """Faults that begin and actions that start within the window, named above the chart."""
    faults = result.incidents[result.incidents["start_s"].between(start_s, end_s)]
    actions = result.actions[result.actions["time_s"].between(start_s, end_s)]
    notes = [(f.start_s, f"{f.cause} {f.target}", GREY) for f in faults.itertuples()]
    notes += [
        (time_s, ", ".join(group["action"].unique()), GREEN)
        for time_s, group in actions.groupby("time_s")
    ]
    for number, (time_s, text, colour) in enumerate(sorted(notes)):
        axes.axvline(time_s * per_s, color=colour, linestyle="--", linewidth=1)
        if len(notes) <= _MOST_NOTES:
            place = {"xycoords": ("data", "axes fraction"), "textcoords": "offset points"}
            shift = (0, 2 + 9 * (number % 3))
            axes.annotate(label(text), (time_s * per_s, 1), shift, fontsize=7, **place)  # type: ignore[arg-type]
