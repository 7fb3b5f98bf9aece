"""The share of schedulable task sets, against their load."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.figure import Figure

from qosdx.plots.diagnosis import legend_below, line_styles
from qosdx.plots.style import WIDTH_IN, label, styled

_LOAD = "taskset.cpu_load"


@styled
def acceptance(shares: pd.DataFrame, keys: Sequence[str]) -> Figure:
    """What `check_many` returns. Along the load, or else the first key; a line for the others."""
    along = _LOAD if _LOAD in keys else keys[0]
    others = [key for key in keys if key != along]
    names = pd.Series(
        ", ".join(f"{key.rpartition('.')[2]} {row[key]}" for key in others)
        for row in shares.to_dict("records")
    )
    figure = Figure(figsize=(WIDTH_IN, 4))
    axes, styles = figure.subplots(), line_styles(names, first=())
    is_numeric = pd.api.types.is_numeric_dtype(shares[along])
    for name, points in shares.groupby(names, sort=False):
        line = points.sort_values(along) if is_numeric else points
        x = line[along] if is_numeric else line[along].map(label)
        styles[name]["label"] = label(name, 60)
        axes.plot(x, line["schedulable_pct"], **styles[name])
        colour = styles[name]["color"]
        axes.fill_between(x, line["low_pct"], line["high_pct"], color=colour, alpha=0.15, lw=0)
    axes.set_xlabel("Utilisation, as a share of all cores" if along == _LOAD else label(along))
    axes.set(ylabel="Task sets proven schedulable (%)", ylim=(-2, 102))
    axes.grid(axis="y", alpha=0.3)
    if others:
        legend_below(figure, axes)
    return figure
