"""Draws a run over time: its faults, the nodes' load, alarms and actions, and the utility."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from qosdx.plots.style import BLUE, GREY, ORANGE, RED, WIDTH_IN, label, styled
from qosdx.scenarios import Result
from qosdx.vocabulary import ALARMS, action_in_words

_MOST_LABELS = 24  # By default, an axis names at most this many rows.
# Each entry has the least length of a run in seconds, the seconds in its unit, and the unit's name.
_UNITS = ((3 * 86_400, 86_400, "days"), (3 * 3_600, 3_600, "hours"), (0, 1, "s"))


@styled
def plot_timeline(result: Result) -> Figure:
    """Draw a run over time: its faults, the nodes' load, alarms and actions, and the utility.

    The figure shows what really happened, and not what the manager's monitors saw. It leaves out
    the panel of faults, or that of alarms and actions, if the run had none.

    Args:
        result: The result of a run, or one that `load_run` has read.

    Returns:
        A matplotlib figure. Its `savefig` writes it to a file.

    Examples:
        >>> import qosdx
        >>> result = qosdx.run(qosdx.load_scenario("first-look", {"duration": "20s"}))
        >>> figure = qosdx.plot_timeline(result)
        >>> figure.axes[0].get_title("left")
        'Faults'
    """
    end_s = float(result.utility_over_time["time_s"].iloc[-1])
    unit_s, unit = time_unit(end_s)
    # Each kind of alarm and of action has a lane, with its times and its colour.
    lanes = {}
    for kind, rows in result.alarms.groupby("kind"):
        lanes[f"alarm: {ALARMS.get(kind, kind)}"] = rows["time_s"], ORANGE
    for kind, rows in result.actions.groupby("action"):
        lanes[action_in_words(kind)] = rows["time_s"], BLUE
    # These are the panels' heights in inches. A panel without height is left out.
    heights = {
        "faults": 0.3 + 0.17 * result.incidents["cause"].nunique() if len(result.incidents) else 0,
        "load": min(3.0, 0.45 + 0.17 * len(result.nodes)),
        "events": 0.3 + 0.15 * len(lanes) if lanes else 0,
        "utility": 1.0,
    }
    heights = {name: height for name, height in heights.items() if height}
    figure = Figure(figsize=(WIDTH_IN, sum(heights.values()) + 0.3 * len(heights) + 0.4))
    axes = figure.subplots(len(heights), sharex=True, height_ratios=list(heights.values()))
    panels = dict(zip(heights, axes, strict=True))
    if "faults" in panels:
        _faults(panels["faults"], result.incidents, unit_s)
    _load(figure, panels["load"], result.nodes_over_time, unit_s)
    if lanes:
        _events(panels["events"], lanes, unit_s)
    _utility(panels["utility"], result.utility_over_time, unit_s)
    panels["utility"].set(xlim=(0, end_s / unit_s), xlabel=f"Time ({unit})")
    return figure


def time_unit(end_s: float) -> tuple[int, str]:
    """Return the unit of time that suits a run of this length: its seconds, and its name."""
    return next((size, name) for least, size, name in _UNITS if end_s >= least)


def name_rows(axes: Axes, names: list[str], most: int = _MOST_LABELS) -> None:
    """Label the rows 0, 1 and so on from the top. Of more than `most`, only some get a label."""
    rows = range(0, len(names), math.ceil(len(names) / most))
    axes.set_yticks(rows, [label(names[row], 30) for row in rows])
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0, labelsize=8)


def _faults(axes: Axes, incidents: pd.DataFrame, unit_s: int) -> None:
    """Draw a bar for each fault, in the row of its cause."""
    causes = sorted(incidents["cause"].unique())
    rows = incidents["cause"].map(causes.index)
    lengths = (incidents["end_s"] - incidents["start_s"]) / unit_s
    axes.barh(rows, lengths, 0.7, left=incidents["start_s"] / unit_s, color=GREY, alpha=0.45)
    axes.scatter(incidents["start_s"] / unit_s, rows, s=60, marker="|", color="black")
    name_rows(axes, causes)
    axes.set_title("Faults")


def _load(figure: Figure, axes: Axes, over_time: pd.DataFrame, unit_s: int) -> None:
    """Draw each node's CPU load as a row of shades, with a stripe where it misses deadlines."""
    times = over_time["time_s"].unique() / unit_s
    names = list(over_time["node"].unique())
    # These two arrays have a row for each node, and a column for each time.
    cpu = over_time["cpu_pct"].to_numpy().reshape(len(times), -1).T
    late = over_time["miss_pct"].to_numpy().reshape(len(times), -1).T
    edges = np.r_[0, times]
    rows = np.arange(len(names) + 1) - 0.5
    mesh = axes.pcolormesh(edges, rows, cpu, vmin=0, vmax=100, cmap="Blues", rasterized=True)
    # Misses are a stripe along each node's row; where rows are too thin for that, they fill it.
    half = 0.16 if len(names) <= 2 * _MOST_LABELS else 0.5
    stripes = np.ma.masked_all((2 * len(names) - 1, len(times)))
    stripes[::2] = np.ma.masked_less_equal(late, 1)
    borders = (np.arange(len(names))[:, None] + [-half, half]).ravel()
    axes.pcolormesh(edges, borders, stripes, cmap=ListedColormap([ORANGE]), rasterized=True)
    figure.colorbar(mesh, cax=axes.inset_axes((1.01, 0, 0.015, 1)), label="CPU (%)")
    name_rows(axes, names)
    axes.set_title("Node load; orange where over 1% of deadlines are missed")


def _events(axes: Axes, lanes: dict[str, tuple[pd.Series, str]], unit_s: int) -> None:
    """Draw a tick for each alarm and each action, in the lane of its kind."""
    for row, (times_s, colour) in enumerate(lanes.values()):
        axes.vlines(
            times_s / unit_s, row - 0.36, row + 0.36, colour, linewidth=0.7, rasterized=True
        )
    name_rows(axes, list(lanes))
    axes.set_title("Alarms and actions")


def _utility(axes: Axes, utility: pd.DataFrame, unit_s: int) -> None:
    edges = np.r_[0, utility["time_s"]] / unit_s
    axes.stairs(utility["utility_pct"], edges, baseline=None, color=RED, linewidth=1)
    axes.set(ylabel="%", title="Utility earned, in % of the best possible")
    axes.set_ylim(min(90, np.nan_to_num(utility["utility_pct"].min(), nan=90) - 2), 101)
