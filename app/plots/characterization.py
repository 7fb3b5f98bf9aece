"""The figures of the characterization paper, for any table of servers."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from qosdx.plots.style import BLUE, ORANGE, WIDTH_IN, styled

_PALE = "#C8C8C8"


@styled
def energy_by_window(windows: pd.DataFrame) -> Figure:
    """The paper's figure 5: each window's energy split, with the change signals marked."""
    figure = Figure(figsize=(WIDTH_IN, 2.8))
    axes = figure.subplots()
    below = np.zeros(len(windows))
    for column, colour in (("deterministic", BLUE), ("random", ORANGE), ("not_relevant", _PALE)):
        share = windows[f"{column}_pct"].to_numpy(dtype=float)
        width = 0.8 if len(windows) <= 60 else 1.0
        name = column.replace("_", " ")
        axes.bar(windows["window"], share, width, bottom=below, color=colour, label=name)
        below += share
    changed = _changed(windows)
    if len(changed):
        axes.plot(changed, [105] * len(changed), "v", color="black", label="change signal")
    axes.set(xlabel="Window", ylabel="Energy (%)", ylim=(0, 110))
    _whole_numbers(axes)
    figure.legend(loc="outside upper left", ncols=4)
    return figure


def _changed(windows: pd.DataFrame) -> pd.Series:
    return windows["window"][windows["change"].fillna("") != ""]


def _whole_numbers(axes: Axes) -> None:
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
