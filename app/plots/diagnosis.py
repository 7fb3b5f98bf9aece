"""Figures of an evaluation: scores, confusion matrices and curves."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from qosdx.diagnosis import METHODS, Evaluation
from qosdx.diagnosis.evaluation.curves import Curve
from qosdx.plots.style import BLUE, GREY, ORANGE, PALETTE, WIDTH_IN, label, styled

_MARKERS = "osD^vP*X"
_MOST_WRITTEN = 16  # causes up to which each cell shows its number
_MOST_NAMED = 60
_MEASURES = {"accuracy": "Accuracy", "macro_f1": "Macro-F1"}
_AXES = {
    "training_snapshots": "Training snapshots",
    "k": "Neighbours that vote, k",
    "noise_pct": "Monitor noise (%)",
    "added_noise_pct": "Noise added to the features (%)",
    "fault_age_s": "Time since the fault began (s)",
}


def line_styles(names: Iterable[str], first: Iterable[str] = METHODS) -> dict[str, dict[str, Any]]:
    """A colour and a marker for each method. Ours keep theirs from figure to figure."""
    order = list(dict.fromkeys([*first, *names]))
    return {
        name: {
            "color": PALETTE[place % len(PALETTE)],
            "marker": _MARKERS[(place + place // len(PALETTE)) % len(_MARKERS)],
            "markersize": 4,
            "label": label(name),
        }
        for place, name in enumerate(order)
    }


def log_axis(axes: Axes, which: str) -> None:
    """Make the "x" or "y" axis logarithmic, with plain numbers on it."""
    axes.set(**{f"{which}scale": "log"})
    axis = getattr(axes, f"{which}axis")
    low, high = axis.get_view_interval()
    sparse = FuncFormatter(lambda value, _: _short(value) if f"{value:e}"[0] in "25" else "")
    axis.set_major_formatter(FuncFormatter(lambda value, _: _short(value)))
    axis.set_minor_formatter(sparse if high < 100 * low else NullFormatter())


def _short(value: float) -> str:
    return f"{value / 1000:g}k" if value >= 1000 else f"{value:g}"


def legend_below(figure: Figure, axes: Axes) -> None:
    """One legend for all panels, from the lines of `axes`."""
    handles, names = axes.get_legend_handles_labels()
    columns = 3 if max(map(len, names), default=0) > 14 else 4 if len(names) > 6 else 6
    figure.legend(handles, names, loc="outside lower center", ncols=columns)


@styled
def scores(evaluation: Evaluation) -> Figure:
    """Each method's accuracy and macro-F1, with their 95% intervals."""
    summary = evaluation.summary
    figure = Figure(figsize=(WIDTH_IN, 1.1 + 0.3 * len(summary)))
    places = np.arange(len(summary))
    for axes, (measure, title) in zip(
        figure.subplots(1, 2, sharey=True), _MEASURES.items(), strict=True
    ):
        axes.hlines(places, summary[f"{measure}_low"], summary[f"{measure}_high"], color=BLUE)
        axes.plot(summary[measure], places, "o", color=BLUE, clip_on=False)
        axes.axvline(evaluation.chance.get(measure, math.nan), color=GREY, linestyle=":")
        axes.set(xlabel=title, xlim=(0, 1), ylim=(len(summary) - 0.5, -0.5))
        axes.set_yticks(places, [label(name) for name in summary["method"]])
        axes.grid(axis="x", alpha=0.3)
    return figure


@styled
def confusion_matrices(evaluation: Evaluation) -> Figure:
    """For each method, how the snapshots of each true cause were diagnosed, in percent."""
    causes = sorted({c for result in evaluation.methods.values() for c in result.confusion})
    columns = min(len(evaluation.methods), 2 if len(causes) <= _MOST_WRITTEN else 1)
    rows = math.ceil(len(evaluation.methods) / columns)
    side_in = min((WIDTH_IN - 1.6) / columns, 1.5 + 0.3 * len(causes))
    figure = Figure(figsize=(WIDTH_IN, rows * side_in + 1.2), layout="compressed")
    panels = figure.subplots(rows, columns, squeeze=False).ravel()
    for place, (name, result) in enumerate(evaluation.methods.items()):
        axes = panels[place]
        image = _matrix(axes, result.confusion.reindex(index=causes, columns=causes, fill_value=0))
        axes.set_title(f"{label(name, 26)}: macro-F1 {result.macro_f1:.2f}")
        first, last = place % columns == 0, place + columns >= len(evaluation.methods)
        axes.tick_params(labelleft=first, labelbottom=last, length=0, labelsize=7)
        axes.set(ylabel="True cause" if first else "", xlabel="Diagnosed as" if last else "")
    for axes in panels[len(evaluation.methods) :]:
        axes.remove()
    title = "Share of the true cause's snapshots (%)"
    figure.colorbar(image, ax=figure.axes, label=title, shrink=0.8 / rows, aspect=25)
    return figure


def _matrix(axes: Axes, counts: pd.DataFrame) -> Any:
    pct = 100 * counts.to_numpy() / np.maximum(counts.to_numpy().sum(axis=1, keepdims=True), 1)
    image = axes.imshow(pct, cmap="Blues", vmin=0, vmax=100, interpolation="none")
    ticks = range(0, len(counts), math.ceil(len(counts) / _MOST_NAMED))
    names = [label(counts.index[tick], 26) for tick in ticks]
    slant = 45 if len(counts) <= _MOST_WRITTEN else 90
    axes.set_xticks(ticks, names, rotation=slant, ha="right", rotation_mode="anchor")
    axes.set_yticks(ticks, names)
    if len(counts) <= _MOST_WRITTEN:
        for row, column in np.argwhere(pct >= 0.5):
            colour = "white" if pct[row, column] > 55 else "black"
            text = f"{pct[row, column]:.0f}"
            axes.text(column, row, text, ha="center", va="center", color=colour, size=6.5)
    return image


@styled
def reliability(evaluation: Evaluation) -> Figure:
    """For each method, the accuracy of its answers against its confidence in them."""
    errors = evaluation.summary.set_index("method")["calibration_error"]
    columns = 3 if len(errors) in (5, 6, 9) else 4
    rows = math.ceil(len(errors) / columns)
    figure = Figure(figsize=(WIDTH_IN, rows * (WIDTH_IN / columns + 0.3)), layout="compressed")
    for place, (name, bins) in enumerate(evaluation.reliability.items()):
        axes = figure.add_subplot(rows, columns, place + 1, aspect=1)
        axes.axline((0, 0), (1, 1), color=GREY, linewidth=0.8)
        areas = 4 + 200 * bins["snapshots"] / bins["snapshots"].sum()
        axes.scatter(bins["confidence"], bins["accuracy"], areas, color=BLUE, clip_on=False)
        axes.set(title=f"{label(name, 22)}\nerror {errors[name]:.3f}", xlim=(0, 1), ylim=(0, 1))
        axes.set(xlabel="Confidence", ylabel="" if place % columns else "Accuracy")
        axes.set(xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
    return figure


@styled
def curve(measured: Curve) -> Figure:
    """Accuracy and macro-F1 along a curve, with 95% intervals as bands."""
    figure = Figure(figsize=(WIDTH_IN, 3.2))
    styles = line_styles(measured.points["method"])
    for axes, (measure, title) in zip(
        figure.subplots(1, 2, sharey=True), _MEASURES.items(), strict=True
    ):
        for name, points in measured.points.groupby("method", sort=False):
            x, low, high = (points[c] for c in (measured.x, f"{measure}_low", f"{measure}_high"))
            axes.plot(x, points[measure], **styles[name])
            axes.fill_between(x, low, high, color=styles[name]["color"], alpha=0.1, linewidth=0)
        axes.set(xlabel=_AXES[measured.x], ylabel=title)
        axes.grid(axis="y", alpha=0.3)
        if measured.x in ("training_snapshots", "k"):
            log_axis(axes, "x")
    axes.set_ylim(top=min(axes.get_ylim()[1], 1.01))
    legend_below(figure, axes)
    return figure


@styled
def unknown_rates(rates: pd.DataFrame) -> Figure:
    """For each cause that was left out of training, how often it was flagged as unknown."""
    figure = Figure(figsize=(WIDTH_IN, 1.3 + 0.22 * len(rates)))
    axes = figure.subplots()
    places = np.arange(len(rates))
    axes.barh(places, rates["flagged_pct"], color=BLUE, label="the cause left out")
    false = rates["false_flag_pct"]
    axes.plot(false, places, "D", color=ORANGE, mec=GREY, label="the known causes")
    axes.set_yticks(places, [label(cause) for cause in rates["cause"]])
    axes.set(xlabel='Snapshots answered with "unknown" (%)', xlim=(0, 100))
    axes.set_ylim(len(rates) - 0.5, -0.5)
    legend_below(figure, axes)
    return figure
