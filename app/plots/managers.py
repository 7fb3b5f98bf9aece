"""Managers side by side: one comparison, or a sweep of them."""

from collections.abc import Iterable, Sequence
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from qosdx.plots.style import BLUE, GREY, PALETTE, WIDTH_IN, label, styled
from qosdx.plots.timeline import name_rows
from qosdx.rms.plan.managers import MANAGERS
from qosdx.scenarios import Comparison, Sweep
from qosdx.scenarios.experiments.paired import Interval, half_width

AXIS_LABELS = {
    "utility_lost_pct": "Utility lost (%)",
    "miss_pct": "Deadlines missed (%)",
    "actions": "Actions per run",
    "candidates_per_alarm": "Candidates per alarm",
}
_COLOURS = dict(zip(MANAGERS, (PALETTE[i] for i in (6, 4, 5, 0, 3, 2, 1)), strict=True))
_MARKERS = dict(zip(MANAGERS, "xv^osDP", strict=True))
_OTHER_MARKERS = "*<>hp"
_MOST_NUMBERS = 150


def look(manager: str) -> dict[str, str]:
    """A manager has one colour and marker in every figure."""
    return {"color": _COLOURS[manager], "marker": _MARKERS[manager]}


def looks(managers: Iterable[str]) -> dict[str, dict[str, str]]:
    """The look of each. Those that are not bundled take the colours that the others leave."""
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
    managers = list(comparison.means["manager"])
    figure = Figure(figsize=(WIDTH_IN, 0.8 + 0.36 * len(managers)))
    panels = figure.subplots(1, len(AXIS_LABELS), sharey=True)
    for axes, (metric, title) in zip(panels, AXIS_LABELS.items(), strict=True):
        values = comparison.runs.astype({metric: float}).groupby("manager", sort=False)[metric]
        means, halves = values.mean(), values.apply(lambda v: half_width(v.dropna().to_numpy()))
        colours = [each["color"] for each in looks(managers).values()]
        bars = axes.barh(range(len(managers)), means, 0.65, xerr=halves.fillna(0), color=colours)
        texts = ["" if np.isnan(v) else f"{v:,.0f}" if v >= 100 else f"{v:.3g}" for v in means]
        axes.bar_label(bars, texts, padding=2, fontsize=8)
        axes.set(xlabel=title, xlim=(0, 1.35 * (means + halves.fillna(0)).fillna(0).max() or 1))
    name_rows(panels[0], managers)
    return figure


@styled
def paired_differences(comparison: Comparison, baseline: str) -> Figure:
    """Seed by seed, for the managers close enough to the baseline that a plot helps."""
    lost = comparison.runs.pivot(index="seed", columns="manager", values="utility_lost_pct")
    others = [m for m in comparison.means["manager"] if m != baseline]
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
    unit = "% of its mean" if is_relative else "percentage points"
    axes.set_xlabel(f"Utility lost against {label(baseline)} ({unit}; left is better)")
    return figure


@styled
def lines(sweep: Sweep) -> Figure:
    """Lost utility and misses against the one varied key."""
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
    for axes, metric in zip(panels, AXIS_LABELS, strict=False):
        axes.set(xlabel=label(key, 48), ylabel=AXIS_LABELS[metric])
        if not numeric:
            axes.set_xticks(range(len(values)), [label(value, 14) for value in values])
    figure.legend(loc="outside lower center", ncols=min(len(styles), 4))
    return figure


@styled
def heat_maps(
    table: pd.DataFrame, keys: Sequence[str], value: str, title: str, *, signed: bool = False
) -> Figure:
    """`value` over the first two keys, a panel for each manager; further keys are averaged."""
    rows = keys[1] if len(keys) > 1 else "manager"
    groups = list(table.groupby("manager", sort=False)) if len(keys) > 1 else [("", table)]
    across = min(len(groups), 3 if table[keys[0]].nunique() <= 5 else 1)
    down = -(-len(groups) // across)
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
            ylabel=label(rows, 40) * (len(keys) > 1),
        )
    figure.colorbar(image, ax=figure.axes, label=title, aspect=12 * down)
    return figure


def _annotate(axes: Axes, grid: pd.DataFrame, top: float) -> None:
    axes.set_xticks(range(grid.shape[1]), [label(value, 12) for value in grid.columns])
    name_rows(axes, [str(value) for value in grid.index])
    for (row, column), value in np.ndenumerate(grid if grid.size <= _MOST_NUMBERS else [[]]):
        if np.isfinite(value):
            colour = "white" if abs(value) > 0.6 * top else "black"
            axes.text(column, row, f"{value:.3g}", ha="center", va="center", size=8, color=colour)
