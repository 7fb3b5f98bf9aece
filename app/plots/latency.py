"""The time to diagnose one snapshot, against training size."""

import pandas as pd
from matplotlib.figure import Figure

from qosdx.plots.diagnosis import legend_below, line_styles, log_axis
from qosdx.plots.style import WIDTH_IN, styled

_PANELS = {"p50_ms": "Median", "p99_ms": "99th percentile", "max_ms": "Maximum"}


@styled
def latency_by_size(times: pd.DataFrame, *, explained: bool = False) -> Figure:
    """What `measure_latency` returns: for the cause alone, or `explained` with its reason."""
    figure = Figure(figsize=(WIDTH_IN, 3.4))
    panels = figure.subplots(1, len(_PANELS), sharey=True)
    styles = line_styles(times["method"])
    for axes, (column, title) in zip(panels, _PANELS.items(), strict=True):
        for name, points in times.groupby("method", sort=False):
            time_ms = points[f"explained_{column}" if explained else column]
            axes.plot(points["records"], time_ms, **styles[name])
        axes.set(title=title, xlabel="Training records")
        axes.grid(axis="y", alpha=0.3)
        log_axis(axes, "x")
    log_axis(panels[0], "y")
    panels[0].set_ylabel("Time for one snapshot (ms)")
    legend_below(figure, panels[0])
    return figure
