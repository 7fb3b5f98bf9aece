"""The figure of the time to diagnose one snapshot, against the size of the training set."""

import pandas as pd
from matplotlib.figure import Figure

from qosdx.plots.diagnosis import legend_below, line_styles, log_axis
from qosdx.plots.style import WIDTH_IN, styled
from qosdx.vocabulary import axis_label

_PANELS = {"p50_ms": "Median", "p99_ms": "99th percentile", "max_ms": "Maximum"}


@styled
def latency_by_size(times: pd.DataFrame, *, explained: bool = False) -> Figure:
    """Return a figure of each method's median, 99th percentile and maximum of latency.

    Args:
        times: The table of `measure_latency`.
        explained: Whether to draw the times that include a confidence and a reason.
    """
    figure = Figure(figsize=(WIDTH_IN, 3.4))
    panels = figure.subplots(1, len(_PANELS), sharey=True)
    styles = line_styles(times["method"])
    for axes, (column, title) in zip(panels, _PANELS.items(), strict=True):
        for name, points in times.groupby("method", sort=False):
            time_ms = points[f"explained_{column}" if explained else column]
            axes.plot(points["records"], time_ms, **styles[name])
        axes.set(title=title, xlabel=axis_label("records"))
        axes.grid(axis="y", alpha=0.3)
        log_axis(axes, "x")
    log_axis(panels[0], "y")
    panels[0].set_ylabel("Time for one snapshot (ms)")
    legend_below(figure, panels[0])
    return figure
