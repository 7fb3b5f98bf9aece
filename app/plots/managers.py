"""The figures that set managers side by side, for one comparison or for a sweep of them."""

import math
from collections.abc import Iterable, Sequence
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from qosdx.plots.style import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PALETTE,
    PURPLE,
    RED,
    SKY,
    WIDTH_IN,
    label,
    styled,
)
from qosdx.plots.timeline import name_rows
from qosdx.rms.plan.managers import MANAGERS
from qosdx.scenarios import Comparison, Sweep
from qosdx.scenarios.experiments.paired import Interval, half_width
from qosdx.vocabulary import axis_label

_METRICS = ("utility_lost_pct", "miss_pct", "actions", "candidates_per_alarm")
# Each bundled manager has one colour and one marker in every figure.
_COLOURS = dict(zip(MANAGERS, (GREY, PURPLE, SKY, BLUE, RED, GREEN, ORANGE), strict=True))
_MARKERS = dict(zip(MANAGERS, "xv^osDP", strict=True))
_OTHER_MARKERS = "*<>hp"
_MOST_NUMBERS = 150  # A heat map with more cells than this shows no numbers in them.


def look(manager: str) -> dict[str, str]:
    """Return a bundled manager's `color` and `marker`, as keywords for matplotlib."""
    return {"color": _COLOURS[manager], "marker": _MARKERS[manager]}


def looks(managers: Iterable[str]) -> dict[str, dict[str, str]]:
    """Return each manager's `color` and `marker`. A user's managers get the free colours first."""
    names = list(dict.fromkeys(managers))
    found = {name: look(name) for name in names if name in _COLOURS}
    taken = {each["color"] for each in found.values()}
    colours = cycle(sorted(PALETTE, key=lambda colour: (colour in taken, colour == GREY)))
    markers = cycle(_OTHER_MARKERS)
    return {
        name: found.get(name) or {"color": next(colours), "marker": next(markers)} for name in names
    }


@styled
def side_by_side(comparison: Comparison) -> Figure:
    """Return a figure with a panel of bars for each main metric: the means and their intervals."""
    managers = list(comparison.means["manager"])
    colours = [each["color"] for each in looks(managers).values()]
    figure = Figure(figsize=(WIDTH_IN, 0.8 + 0.36 * len(managers)))
    panels = figure.subplots(1, len(_METRICS), sharey=True)
    for axes, metric in zip(panels, _METRICS, strict=True):
        values = comparison.runs.astype({metric: float}).groupby("manager", sort=False)[metric]
        means = values.mean()
        halves = values.apply(lambda own: half_width(own.dropna().to_numpy())).fillna(0)
        bars = axes.barh(range(len(managers)), means, 0.65, xerr=halves, color=colours)
        axes.bar_label(bars, [_rounded(mean) for mean in means], padding=2, fontsize=8)
        longest = (means + halves).fillna(0).max()
        # The axis goes beyond the longest bar, to leave room for that bar's number.
        axes.set(xlabel=axis_label(metric), xlim=(0, 1.35 * longest or 1))
    name_rows(panels[0], managers)
    return figure


def _rounded(value: float) -> str:
    if np.isnan(value):
        return ""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


@styled
def paired_differences(comparison: Comparison, baseline: str) -> Figure:
    """Return a figure of each manager's difference from a baseline in lost utility, seed by seed.

    `none` is left out if there are other managers, since its loss would dwarf their differences.
    """
    lost = comparison.runs.pivot(index="seed", columns="manager", values="utility_lost_pct")
    others = [manager for manager in comparison.means["manager"] if manager != baseline]
    others = [manager for manager in others if manager != "none"] or others
    figure = Figure(figsize=(WIDTH_IN, 0.9 + 0.36 * len(others)))
    axes = figure.subplots()
    table = comparison.differences.set_index(["metric", "baseline", "manager"]).sort_index()
    shown = [Interval.of(table.loc["utility_lost_pct", baseline, each]) for each in others]
    is_relative = all(each.unit for each in shown)
    scale = 100 / lost[baseline].mean() if is_relative else 1
    for row, (manager, interval) in enumerate(zip(others, shown, strict=True)):
        gaps = scale * (lost[manager] - lost[baseline]).dropna().to_numpy()
        axes.plot(gaps, [row + 0.22] * len(gaps), "|", color=GREY, markersize=5)
        half = np.nan_to_num(interval.high - interval.middle)
        axes.errorbar(interval.middle, row - 0.08, xerr=half, fmt="o", color=BLUE, capsize=3)
    axes.axvline(0, color="black", linewidth=0.8)
    name_rows(axes, others)
    unit = "%" if is_relative else "percentage points"
    axes.set_xlabel(f"Utility lost: difference from {label(baseline)} ({unit}); left is better")
    return figure


@styled
def lines(sweep: Sweep) -> Figure:
    """Return a figure of the lost utility and the deadline misses, against a sweep's only key."""
    [key], means = sweep.keys, sweep.means
    values = list(means[key].unique())
    numeric = means[key].dtype.kind in "iuf"
    figure = Figure(figsize=(WIDTH_IN, 3.2))
    panels = figure.subplots(1, 2)
    styles = looks(means["manager"])
    for manager, rows in means.groupby("manager", sort=False):
        style = styles[manager]
        rows = rows.sort_values(key) if numeric else rows
        x = rows[key] if numeric else rows[key].map(values.index)
        panels[0].plot(x, rows["utility_lost_pct"], label=label(manager), markersize=4, **style)
        interval = rows["utility_lost_low_pct"], rows["utility_lost_high_pct"]
        panels[0].fill_between(x, *interval, color=style["color"], alpha=0.12, linewidth=0)
        panels[1].plot(x, rows["miss_pct"], markersize=4, **style)
    for axes, metric in zip(panels, ("utility_lost_pct", "miss_pct"), strict=True):
        axes.set(xlabel=label(key, 48), ylabel=axis_label(metric))
        if not numeric:
            axes.set_xticks(range(len(values)), [label(value, 14) for value in values])
    figure.legend(loc="outside lower center", ncols=min(len(styles), 4))
    return figure


@styled
def heat_maps(
    table: pd.DataFrame, keys: Sequence[str], value: str, title: str, *, signed: bool = False
) -> Figure:
    """Return heat maps of one column over a sweep's first two keys, with a panel for each manager.

    Further keys are averaged. With one key there is one panel, which has a row for each manager.

    Args:
        table: The results, with a column for each key and a column `manager`.
        keys: The scenario keys that were varied.
        value: The column to draw.
        title: The label of the colour bar.
        signed: Whether the values may be negative, so that the colours diverge from zero.
    """
    rows = keys[1] if len(keys) > 1 else "manager"
    groups = list(table.groupby("manager", sort=False)) if len(keys) > 1 else [("", table)]
    across = min(len(groups), 3 if table[keys[0]].nunique() <= 5 else 1)
    down = math.ceil(len(groups) / across)
    height = down * (0.9 + min(3.0, 0.3 * table[rows].nunique()))
    figure = Figure(figsize=(WIDTH_IN, max(1.8, height)))
    top = float(table[value].abs().max()) or 1.0
    scale = {"vmin": -top, "cmap": "PuOr_r"} if signed else {"vmin": 0, "cmap": "Blues"}
    for number, (manager, own) in enumerate(groups, 1):
        grid = own.pivot_table(value, rows, keys[0], sort=False, dropna=False)
        axes = figure.add_subplot(down, across, number)
        image = axes.imshow(grid, vmax=top, aspect="auto", **scale)  # type: ignore[arg-type]
        _annotate(axes, grid, top)
        axes.set(
            title=label(manager),
            xlabel=label(keys[0], 40),
            ylabel=label(rows, 40) if len(keys) > 1 else "",
        )
    figure.colorbar(image, ax=figure.axes, label=title, aspect=12 * down)
    return figure


def _annotate(axes: Axes, grid: pd.DataFrame, top: float) -> None:
    """Label a heat map's rows and columns, and write its numbers. `top` has the darkest colour."""
    axes.set_xticks(range(grid.shape[1]), [label(value, 12) for value in grid.columns])
    name_rows(axes, [str(value) for value in grid.index])
    if grid.size > _MOST_NUMBERS:
        return
    for (row, column), value in np.ndenumerate(grid):
        if np.isfinite(value):
            colour = "white" if abs(value) > 0.6 * top else "black"
            axes.text(column, row, f"{value:.3g}", ha="center", va="center", size=8, color=colour)
