"""The figures of the paper on characterization, for any table of servers.

Principal component analysis splits the servers' variance, or *energy*, into *dimensions*. The
strongest of those are *relevant*. A relevant dimension is *correlated* if its autocorrelation is
high, and then its energy counts as deterministic. Otherwise it counts as random.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from qosdx.characterization import Characterization
from qosdx.plots.style import BLUE, GREEN, GREY, ORANGE, WIDTH_IN, label, styled

_PALE = "#C8C8C8"
_CLASSES = {"deterministic": (BLUE, "o"), "random": (ORANGE, "^"), "negligible": (GREY, "s")}
_ENERGIES = (
    ("deterministic_pct", "deterministic", BLUE),
    ("random_pct", "random", ORANGE),
    ("not_relevant_pct", "remaining", _PALE),
)
_MOST_MARKS = 60  # With more points than this, a line has no markers, and bars become areas.
_TIME_UNITS = (("days", 86_400), ("hours", 3_600), ("minutes", 60))


def unit_for(span_s: float) -> tuple[str, int]:
    """Return the largest unit of time that fits three times into a span, and its seconds."""
    for unit, unit_s in _TIME_UNITS:
        if span_s >= 3 * unit_s:
            return unit, unit_s
    return "seconds", 1


@styled
def server_map(servers: pd.DataFrame, idle_below: float | None, metric: str) -> Figure:
    """Return a map of the servers by their mean load and its standard deviation.

    The idle servers gather at the bottom left.

    Args:
        servers: A row for each server, with its `class`, `idle`, `mean` and `std`.
        idle_below: The limit on an idle server's mean, or None.
        metric: The name of the load, for the axes.
    """
    figure = Figure(figsize=(WIDTH_IN, 3.4))
    axes = figure.subplots()
    kinds = servers["class"].mask(servers["idle"].astype(bool), "idle")
    for kind, (colour, marker) in {**_CLASSES, "idle": (GREEN, "D")}.items():
        chosen = servers[kinds == kind]
        if len(chosen):
            name = f"{'negligible and idle' if kind == 'idle' else kind} ({len(chosen):,})"
            _dots(axes, chosen["mean"], chosen["std"], colour, marker, name)
    if idle_below is not None and servers["mean"].min() < idle_below < servers["mean"].max():
        axes.axvline(idle_below, color=GREY, ls=":", label="idle limit")
    axes.set(xlabel=f"Mean of {label(metric)}", ylabel=f"Standard deviation of {label(metric)}")
    _span(axes, 0)
    _legend(figure, axes)
    return figure


@styled
def energy_by_dimension(found: Characterization) -> Figure:
    """Return the paper's figures 1 and 3: the cumulative energy, and each relevant dimension's."""
    figure = Figure(figsize=(WIDTH_IN, 3.0))
    left, right = figure.subplots(1, 2)
    table = found.dimensions
    marker = "." if len(table) <= _MOST_MARKS else ""
    left.plot(table.index, table["cumulative_pct"], color="black", marker=marker)
    left.axhline(found.settings.energy_pct, color=GREY, ls=":")
    left.axvline(found.relevant_dimensions, color=GREY, ls=":")
    left.set(xlabel="Dimensions", ylabel="Cumulative energy (%)", ylim=(0, 103))
    for kind, colour, hatch in (("correlated", BLUE, ""), ("low-correlated", ORANGE, "//")):
        chosen = table[table["class"] == kind]
        if len(chosen):
            hatch = hatch if found.relevant_dimensions <= 20 else ""
            right.bar(chosen.index, chosen["energy_pct"], color=colour, hatch=hatch, label=kind)
    scale = "linear" if found.relevant_dimensions <= _MOST_MARKS else "log"
    right.set(xlabel="Relevant dimension", ylabel="Energy (%)", yscale=scale)
    right.legend(loc="upper right")
    _whole_numbers(left, right)
    return figure


@styled
def fidelity(found: Characterization) -> Figure:
    """Return the paper's figure 2: how well the first dimensions rebuild a server's load.

    Each class has a line for its median server, in a band from its 10th to its 90th percentile.
    """
    figure = Figure(figsize=(WIDTH_IN, 3.0))
    axes = figure.subplots()
    curves = found.fidelity.iloc[:, : max(20, found.relevant_dimensions + 5)].dropna()
    for kind, (colour, marker) in _CLASSES.items():
        chosen = curves[found.servers["class"][curves.index] == kind]
        if len(chosen):
            low, middle, high = np.quantile(chosen, [0.1, 0.5, 0.9], axis=0)
            axes.fill_between(curves.columns, low, high, color=colour, alpha=0.15, lw=0)
            axes.plot(curves.columns, middle, color=colour, marker=marker, ms=4, label=kind)
    if found.relevant_dimensions in curves.columns:
        axes.axvline(found.relevant_dimensions, color=GREY, ls=":", label="relevant dimensions")
    axes.set(xlabel="Dimensions used", ylabel="Correlation with the original", ylim=(0, 1.03))
    _whole_numbers(axes)
    _legend(figure, axes)
    return figure


@styled
def global_index(found: Characterization, step_s: float, metric: str) -> Figure:
    """Return the paper's figure 4: the mean load of all servers, and its autocorrelation.

    Args:
        found: The analysis of the servers.
        step_s: The time between two samples.
        metric: The name of the load, for the axis.
    """
    figure = Figure(figsize=(WIDTH_IN, 2.8))
    left, right = figure.subplots(1, 2, width_ratios=(3, 2))
    unit, seconds = unit_for(found.samples * step_s)
    times = np.arange(found.samples) * step_s / seconds
    left.plot(times, found.global_index.to_numpy(), lw=0.7)
    left.set(xlabel=f"Time ({unit})", ylabel=f"Mean of {label(metric)}")
    function = found.global_autocorrelation
    right.axhline(0, color=_PALE, lw=0.8)
    right.plot(times[: len(function)], function.to_numpy(), lw=1.0)
    right.set(xlabel=f"Lag ({unit})", ylabel="Autocorrelation", ylim=(-1, 1.03))
    return figure


@styled
def energy_by_window(windows: pd.DataFrame, xlabel: str = "Window") -> Figure:
    """Return the paper's figure 5: how each window's energy is split, and where it changed.

    Args:
        windows: The table of `window_table`.
        xlabel: What a window is called, such as "Day".
    """
    figure = Figure(figsize=(WIDTH_IN, 2.8))
    axes = figure.subplots()
    below = np.zeros(len(windows))
    for column, name, colour in _ENERGIES:
        share = windows[column].to_numpy(dtype=float)
        style: dict[str, Any] = {"color": colour, "label": name}
        if len(windows) <= _MOST_MARKS:
            axes.bar(windows["window"], share, bottom=below, **style)
        else:
            axes.fill_between(windows["window"], below, below + share, step="mid", lw=0, **style)
        below = below + share
    # The marks stand in a row above the bars, which end at 100.
    skipped = windows["window"][~windows["compared"]] if "compared" in windows else []
    if len(skipped):
        axes.plot(skipped, [105] * len(skipped), "x", color=GREY, label="too few samples to test")
    changed = _changed(windows)
    if len(changed):
        axes.plot(changed, [105] * len(changed), "v", color="black", label="change signalled")
    axes.set(xlabel=xlabel, ylabel="Energy (%)", ylim=(0, 110))
    _whole_numbers(axes)
    _legend(figure, axes)
    return figure


@styled
def indexes_by_window(windows: pd.DataFrame, metric: str, xlabel: str = "Window") -> Figure:
    """Return a figure of the two measures that the robust rule watches for a change.

    Args:
        windows: The table of `window_table`.
        metric: The name of the load, for the axis.
        xlabel: What a window is called, such as "Day".
    """
    figure = Figure(figsize=(WIDTH_IN, 2.6))
    left, right = figure.subplots(1, 2)
    marker = "." if len(windows) <= _MOST_MARKS else ""
    for axes, index in ((left, "variation"), (right, "autocorrelation")):
        axes.plot(windows["window"], windows[index].where(windows["compared"]), marker=marker)
        for window in _changed(windows):
            axes.axvline(window, color="black", ls=":", lw=1)
    left.set(xlabel=xlabel, ylabel=f"Mean step of {label(metric, 20)}")
    _span(left, 0)
    _span(right, 0, 1)
    left.set_title("Sample-to-sample variation")
    right.set(xlabel=xlabel, ylabel="Autocorrelation", title="Energy-weighted autocorrelation")
    _whole_numbers(left, right)
    return figure


@styled
def classes_around_change(sides: Mapping[str, Characterization], metric: str) -> Figure:
    """Return the paper's figure 6: the servers of each class, before and after a change.

    Args:
        sides: The analysis of the window on each side of the change, by its panel's title.
        metric: The name of the load, for the axis.
    """
    figure = Figure(figsize=(WIDTH_IN, 2.9))
    panels = figure.subplots(1, len(sides), sharey=True, squeeze=False)[0]
    for axes, (title, found) in zip(panels, sides.items(), strict=True):
        servers, start, middles = found.servers, 0.0, []
        gap = max(1.0, len(servers) / 2.5)
        for kind, (colour, marker) in _CLASSES.items():
            stds = np.sort(servers["std"][servers["class"] == kind])[::-1]
            _dots(axes, start + np.arange(len(stds)), stds, colour, marker, kind)
            middles.append(start + (len(stds) - 1) / 2)
            start += len(stds) + gap
        names = [f"{count:,}\n{kind}" for kind, count in found.counts.items()]
        axes.set_xticks(middles, names)
        axes.set(title=title, xlim=(-gap / 2, start - gap / 2))
    panels[0].set(ylabel=f"Standard deviation of {label(metric, 20)}")
    _span(panels[0], 0)
    return figure


@styled
def cost(timings: pd.DataFrame) -> Figure:
    """Return the paper's figure 7 from `measure_cost`: CPU time against the number of servers."""
    figure = Figure(figsize=(WIDTH_IN, 3.0))
    kinds = timings["autocorrelation"].unique()
    panels = figure.subplots(1, len(kinds), sharey=True, squeeze=False)[0]
    for axes, kind in zip(panels, kinds, strict=True):
        rows = timings[timings["autocorrelation"] == kind]
        axes.loglog(rows["servers"], rows["pca_ms"], "o-", label="PCA")
        axes.loglog(rows["servers"], rows["truncated_pca_ms"], "*-", label="truncated PCA")
        axes.loglog(rows["servers"], rows["filtered_ms"], "s--", label="each server, filtered")
        axes.loglog(rows["servers"], rows["per_server_ms"], "^:", label="unfiltered")
        axes.set(title=f"Autocorrelation {kind}", xlabel="Servers")
    panels[0].set(ylabel="CPU time (ms)")
    _legend(figure, panels[0])
    return figure


def _dots(axes: Axes, x: pd.Series, y: pd.Series, colour: str, marker: str, name: str) -> None:
    """Draw a mark for each server. Many marks are small and rasterized, to keep the file light."""
    many = len(x) > 500
    size = 6 if many else 22
    axes.scatter(x, y, size, colour, marker=marker, alpha=0.8, lw=0, label=name, rasterized=many)


def _span(axes: Axes, *values: float) -> None:
    """Stretch the vertical axis over `values`, so that a small difference looks small."""
    axes.update_datalim([(0, value) for value in values], updatex=False)
    axes.autoscale_view()


def _changed(windows: pd.DataFrame) -> pd.Series:
    """Return the numbers of the windows in which a change was signalled."""
    return windows["window"][windows["change"].fillna("") != ""]


def _legend(figure: Figure, axes: Axes) -> None:
    handles, names = axes.get_legend_handles_labels()
    if handles:
        figure.legend(handles, names, loc="outside upper right", ncols=len(handles))


def _whole_numbers(*panels: Axes) -> None:
    """Put the ticks of each panel's horizontal axis at whole numbers."""
    for axes in panels:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
