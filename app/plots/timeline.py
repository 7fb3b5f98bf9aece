"""A run over time: faults, node load, alarms and actions, and the utility earned."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from qosdx.plots.style import BLUE, GREY, ORANGE, RED, WIDTH_IN, label, styled
from qosdx.scenarios import Result

_MOST_LABELS = 24
_UNITS = ((3 * 86_400, 86_400, "days"), (3 * 3_600, 3_600, "hours"), (0, 1, "s"))


@styled
def plot_timeline(result: Result) -> Figure:
    """Faults, node load, alarms and actions, and the utility earned, over time."""
    end_s = float(result.utility_over_time["time_s"].iloc[-1])
    unit_s, unit = time_unit(end_s)
    alarms, actions = result.alarms, result.actions
    lanes = {
        **{f"{kind} alarm": (rows["time_s"], ORANGE) for kind, rows in alarms.groupby("kind")},
        **{str(kind): (rows["time_s"], BLUE) for kind, rows in actions.groupby("action")},
    }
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
    """The seconds in the unit that suits a run of this length, and its name."""
    return next((size, name) for least, size, name in _UNITS if end_s >= least)


def name_rows(axes: Axes, names: list[str], most: int = _MOST_LABELS) -> None:
    """Label rows 0, 1, ... from the top, leaving some out where there are many."""
    rows = range(0, len(names), -(-len(names) // most))
    axes.set_yticks(rows, [label(names[row], 30) for row in rows])
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0, labelsize=8)


def _faults(axes: Axes, incidents: pd.DataFrame, unit_s: int) -> None:
    causes = sorted(incidents["cause"].unique())
    rows = incidents["cause"].map(causes.index)
    lengths = (incidents["end_s"] - incidents["start_s"]) / unit_s
    axes.barh(rows, lengths, 0.7, left=incidents["start_s"] / unit_s, color=GREY, alpha=0.45)
    axes.scatter(incidents["start_s"] / unit_s, rows, s=60, marker="|", color="black")
    name_rows(axes, causes)
    axes.set_title("Faults")


def _load(figure: Figure, axes: Axes, over_time: pd.DataFrame, unit_s: int) -> None:
    times, names = over_time["time_s"].unique() / unit_s, list(over_time["node"].unique())
    cpu, late = (over_time[c].to_numpy().reshape(len(times), -1).T for c in ("cpu_pct", "miss_pct"))
    edges, rows = np.r_[0, times], np.arange(len(names) + 1) - 0.5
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
    for row, (times_s, colour) in enumerate(lanes.values()):
        axes.vlines(
            times_s / unit_s, row - 0.36, row + 0.36, colour, linewidth=0.7, rasterized=True
        )
    name_rows(axes, list(lanes))
    axes.set_title("Alarms and actions")


def _utility(axes: Axes, utility: pd.DataFrame, unit_s: int) -> None:
    edges = np.r_[0, utility["time_s"]] / unit_s
    axes.stairs(utility["utility_pct"], edges, baseline=None, color=RED, linewidth=1)
    axes.set(ylabel="% of the best", title="Utility earned")
    axes.set_ylim(min(90, np.nan_to_num(utility["utility_pct"].min(), nan=90) - 2), 101)
