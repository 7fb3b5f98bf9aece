"""The figures of the paper on diagnosis, drawn from our own measurements.

The paper calls a labelled snapshot a *record*. It made its large training sets by copying records,
so each time is measured twice here: on *copied* records, and on *fresh* ones.
"""

import matplotlib as mpl
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from qosdx.diagnosis.paper.experiments import KS, WRONG_LABELS_PCT
from qosdx.plots.diagnosis import legend_below, line_styles, log_axis
from qosdx.plots.style import BLUE, ORANGE, WIDTH_IN, styled

_KINDS = {"copied": "Copied records, as in the paper", "fresh": "Fresh records"}
_KIND_STYLES = {"copied": ("s--", ORANGE), "fresh": ("o-", BLUE)}


def _shade(k: float) -> tuple[float, float, float, float]:
    """Return the colour of a kNN with `k` neighbours, which is a darker blue for a larger `k`."""
    place = KS.index(int(k))
    darkness = 0.35 + 0.65 * place / (len(KS) - 1)
    return mpl.colormaps["Blues"](darkness)


@styled
def accuracy_by_size(accuracy: pd.DataFrame) -> Figure:
    """Return a figure of accuracy against training size, with true labels and some wrong ones."""
    figure = Figure(figsize=(WIDTH_IN, 3.6))
    styles = line_styles([]) | {
        f"knn, k={k}": {"color": _shade(k), "marker": ".", "label": f"knn, k={k}"} for k in KS
    }
    titles = {"accuracy": "True labels", "with_wrong_labels": f"{WRONG_LABELS_PCT}% wrong labels"}
    panels = figure.subplots(1, 2, sharey=True)
    for axes, (column, title) in zip(panels, titles.items(), strict=True):
        for name, points in accuracy.groupby("method", sort=False):
            axes.plot(points.groupby("records")[column].mean(), **styles[name])
        axes.set(title=title, xlabel="Training records")
        axes.grid(axis="y", alpha=0.3)
    panels[0].set_ylabel("Accuracy on held-out snapshots")
    legend_below(figure, panels[0])
    return figure


@styled
def knn_time(prediction: pd.DataFrame) -> Figure:
    """Return the paper's figure 1: the time of one kNN prediction, for each k."""
    figure = Figure(figsize=(WIDTH_IN, 3.6))
    panels = figure.subplots(1, 2, sharey=True)
    for axes, (kind, title) in zip(panels, _KINDS.items(), strict=True):
        for (search, k), points in prediction[prediction["kind"] == kind].groupby(["search", "k"]):
            dashes, name = ("-", f"k={k:g}") if search == "scan" else ("--", None)
            axes.plot(points["records"], points["time_ms"], dashes, color=_shade(k), label=name)
        axes.set_title(title)
        _by_records(axes)
    panels[0].plot([], [], "k-", label="full scan")
    panels[0].plot([], [], "k--", label="our index")
    panels[0].set_ylabel("Time for one snapshot (ms)")
    legend_below(figure, panels[0])
    return figure


@styled
def rule_time(prediction: pd.DataFrame, discovery: pd.DataFrame) -> Figure:
    """Return the paper's figures 2 and 3, the time to find rules, with their number and speed."""
    figure = Figure(figsize=(WIDTH_IN, 3.0))
    table = prediction[prediction["search"] == "rules"].merge(discovery)
    titles = {
        "seconds": "Time to discover the rules (s)",
        "rules": "Rules discovered",
        "time_ms": "Time for one snapshot (ms)",
    }
    for axes, (column, title) in zip(figure.subplots(1, 3), titles.items(), strict=True):
        for kind, points in table.groupby("kind"):
            marks, colour = _KIND_STYLES[kind]
            axes.plot(points["records"], points[column], marks, c=colour, ms=3, label=_KINDS[kind])
        axes.set_ylabel(title)
        _by_records(axes, logarithmic=table[column].min() > 0)
    legend_below(figure, axes)
    return figure


def _by_records(axes: Axes, *, logarithmic: bool = True) -> None:
    """Give a panel a logarithmic axis of training records, and by default a logarithmic y axis."""
    axes.set_xlabel("Training records")
    axes.grid(axis="y", alpha=0.3)
    log_axis(axes, "x")
    if logarithmic:
        log_axis(axes, "y")
