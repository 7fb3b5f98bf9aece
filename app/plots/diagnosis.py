"""The figures of an evaluation of diagnosers: scores, confusion matrices and curves.

Other figures borrow the helpers here for line styles, logarithmic axes and legends.
"""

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
from qosdx.vocabulary import axis_label

_MARKERS = "osD^vP*X"
_MOST_WRITTEN = 16  # With up to this many causes, each cell of a matrix shows its number.
_MOST_NAMED = 60  # An axis of a matrix names at most this many causes.
_MEASURES = ("accuracy", "macro_f1")


def line_styles(names: Iterable[str], first: Iterable[str] = METHODS) -> dict[str, dict[str, Any]]:
    """Return matplotlib's keywords for the line of each name: a colour, a marker and a label.

    Args:
        names: The names of the lines.
        first: Names that take the first styles, whether or not they are drawn. By default these are
            the bundled methods, which so keep their styles from figure to figure.
    """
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
    # An axis that spans under two powers of ten also labels its ticks at 2 and 5 times a power.
    sparse = FuncFormatter(lambda value, _: _short(value) if f"{value:e}"[0] in "25" else "")
    axis.set_major_formatter(FuncFormatter(lambda value, _: _short(value)))
    axis.set_minor_formatter(sparse if high < 100 * low else NullFormatter())


def _short(value: float) -> str:
    return f"{value / 1000:g}k" if value >= 1000 else f"{value:g}"


def legend_below(figure: Figure, axes: Axes) -> None:
    """Add one legend below all panels of a figure, from the lines of `axes`."""
    handles, names = axes.get_legend_handles_labels()
    if max(map(len, names), default=0) > 14:
        columns = 3
    elif len(names) > 6:
        columns = 4
    else:
        columns = 6
    figure.legend(handles, names, loc="outside lower center", ncols=columns)


@styled
def scores(evaluation: Evaluation) -> Figure:
    """Return a figure of each method's accuracy and macro-F1, with their 95% intervals."""
    summary = evaluation.summary
    figure = Figure(figsize=(WIDTH_IN, 1.1 + 0.3 * len(summary)))
    places = np.arange(len(summary))
    for axes, measure in zip(figure.subplots(1, 2, sharey=True), _MEASURES, strict=True):
        axes.hlines(places, summary[f"{measure}_low"], summary[f"{measure}_high"], color=BLUE)
        axes.plot(summary[measure], places, "o", color=BLUE, clip_on=False)
        axes.axvline(evaluation.chance.get(measure, math.nan), color=GREY, linestyle=":")
        axes.set(xlabel=axis_label(measure), xlim=(0, 1), ylim=(len(summary) - 0.5, -0.5))
        axes.set_yticks(places, [label(name) for name in summary["method"]])
        axes.grid(axis="x", alpha=0.3)
    return figure


@styled
def confusion_matrices(evaluation: Evaluation) -> Figure:
    """Return a matrix for each method, of how the snapshots of each true cause were diagnosed."""
    causes = sorted(set().union(*(result.confusion for result in evaluation.methods.values())))
    columns = min(len(evaluation.methods), 2 if len(causes) <= _MOST_WRITTEN else 1)
    rows = math.ceil(len(evaluation.methods) / columns)
    side_in = min((WIDTH_IN - 1.6) / columns, 1.5 + 0.3 * len(causes))
    figure = Figure(figsize=(WIDTH_IN, rows * side_in + 1.2), layout="compressed")
    panels = figure.subplots(rows, columns, squeeze=False).ravel()
    for place, (name, result) in enumerate(evaluation.methods.items()):
        axes = panels[place]
        image = _matrix(axes, result.confusion.reindex(index=causes, columns=causes, fill_value=0))
        axes.set_title(f"{label(name, 26)}: macro-F1 {result.macro_f1:.2f}")
        # Only the panels at the left and at the bottom name the causes.
        is_left = place % columns == 0
        is_bottom = place + columns >= len(evaluation.methods)
        axes.tick_params(labelleft=is_left, labelbottom=is_bottom, length=0, labelsize=7)
        axes.set_ylabel("True cause" if is_left else "")
        axes.set_xlabel("Diagnosed as" if is_bottom else "")
    for axes in panels[len(evaluation.methods) :]:
        axes.remove()
    title = "Share of the true cause's snapshots (%)"
    figure.colorbar(image, ax=figure.axes, label=title, shrink=0.8 / rows, aspect=25)
    return figure


def _matrix(axes: Axes, counts: pd.DataFrame) -> Any:
    """Return the image of one confusion matrix, which is drawn in percent of each row."""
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
    """Return a panel for each method, with the accuracy of its answers against its confidence."""
    errors = evaluation.summary.set_index("method")["calibration_error"]
    columns = 3 if len(errors) in (5, 6, 9) else 4
    rows = math.ceil(len(errors) / columns)
    figure = Figure(figsize=(WIDTH_IN, rows * (WIDTH_IN / columns + 0.3)), layout="compressed")
    for place, (name, bins) in enumerate(evaluation.reliability.items()):
        axes = figure.add_subplot(rows, columns, place + 1, aspect=1)
        axes.axline((0, 0), (1, 1), color=GREY, linewidth=0.8)
        areas = 4 + 200 * bins["snapshots"] / bins["snapshots"].sum()
        axes.scatter(bins["confidence"], bins["accuracy"], areas, color=BLUE, clip_on=False)
        axes.set_title(f"{label(name, 22)}\ncalibration error {errors[name]:.3f}")
        axes.set(xlim=(0, 1), ylim=(0, 1))
        axes.set(xlabel="Confidence", ylabel="" if place % columns else "Accuracy")
        axes.set(xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
    return figure


@styled
def curve(measured: Curve) -> Figure:
    """Return a figure of accuracy and macro-F1 along a curve, with 95% intervals as bands."""
    figure = Figure(figsize=(WIDTH_IN, 3.2))
    styles = line_styles(measured.points["method"])
    for axes, measure in zip(figure.subplots(1, 2, sharey=True), _MEASURES, strict=True):
        for name, points in measured.points.groupby("method", sort=False):
            x = points[measured.x]
            low, high = points[f"{measure}_low"], points[f"{measure}_high"]
            axes.plot(x, points[measure], **styles[name])
            axes.fill_between(x, low, high, color=styles[name]["color"], alpha=0.1, linewidth=0)
        axes.set(xlabel=axis_label(measured.x), ylabel=axis_label(measure))
        axes.grid(axis="y", alpha=0.3)
        if measured.x in ("training_snapshots", "k"):
            log_axis(axes, "x")
    axes.set_ylim(top=min(axes.get_ylim()[1], 1.01))
    legend_below(figure, axes)
    return figure


@styled
def unknown_rates(rates: pd.DataFrame) -> Figure:
    """Return a figure of how often each cause was called "unknown" when training left it out."""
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
