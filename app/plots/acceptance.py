"""The figure of the share of random task sets that are schedulable, against their load."""

from collections.abc import Mapping, Sequence

import pandas as pd
from matplotlib.figure import Figure

from qosdx.plots.diagnosis import legend_below, line_styles
from qosdx.plots.style import WIDTH_IN, label, styled

_LOAD = "taskset.cpu_load"


@styled
def acceptance(shares: pd.DataFrame, keys: Sequence[str]) -> Figure:
    """Return a figure of the share of schedulable task sets, with 95% intervals as bands.

    The horizontal axis is the load if that was varied, and otherwise the first key. Each
    combination of the other keys' values gets a line.

    Args:
        shares: The table of `check_many`.
        keys: The scenario keys that were varied.
    """
    along = _LOAD if _LOAD in keys else keys[0]
    others = [key for key in keys if key != along]
    names = pd.Series(_line_name(row, others) for row in shares.to_dict("records"))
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


def _line_name(row: Mapping[str, object], keys: Sequence[str]) -> str:
    """Return a row's settings for a legend, each under its key's last word: "scheduler rm"."""
    words = []
    for key in keys:
        last_word = key.rpartition(".")[2]
        words.append(f"{last_word} {row[key]}")
    return ", ".join(words)
