"""The figures of a benchmark, which set each method's scores against the utility that it loses.

The baseline in both is `blind`, the manager without a diagnosis.
"""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from qosdx.plots.diagnosis import legend_below, line_styles
from qosdx.plots.style import GREY, WIDTH_IN, label, styled
from qosdx.scenarios import Benchmark, SuiteResult
from qosdx.vocabulary import axis_label

# The axis of delays is linear up to this value and logarithmic above it, so that it can show 0.
_LINEAR_MS = 0.001
_DIFFERENCE = "Utility lost: difference from blind (%)"


@styled
def against_utility(found: Benchmark) -> Figure:
    """Return a figure of each method's lost utility against its accuracy, ranking and delay.

    The loss is drawn as the difference from `blind`, or as it is if `blind` lost nothing.
    """
    table, styles = found.table, line_styles(found.delays, first=())
    is_relative = table.loc["blind", "utility_lost_pct"] > 0
    # In this name of a column, {} stands for nothing, or for "_low" or "_high" in its interval.
    loss = "against_blind{}_pct" if is_relative else "utility_lost{}_pct"
    figure = Figure(figsize=(WIDTH_IN, 3.6))
    panels = figure.subplots(1, 3, sharey=True)
    by_accuracy, by_locating, by_delay = panels
    oracle, low, high = (table.loc["oracle", loss.format(end)] for end in ("", "_low", "_high"))
    for axes in panels:
        axes.axhline(0, color="black", linewidth=0.8, label="blind")
        axes.axhline(oracle, color=GREY, linestyle="--", label="oracle")
        if np.isfinite(low):
            axes.axhspan(low, high, color=GREY, alpha=0.12, linewidth=0)
    for name in found.delays:
        row = table.loc[name]
        style = styles[name] | {"markersize": 6, "linestyle": ""}
        lost, reach = row[loss.format("")], _reach(row, loss)
        by_accuracy.errorbar(row["macro_f1"], lost, reach, _reach(row, "macro_f1{}"), **style)
        across = _reach(row, "located_top1{}")
        by_locating.errorbar(row["located_top1"], lost, reach, across, **style)
        by_delay.errorbar(row["delay_ms"], lost, reach, **style)
    for axes, score in (by_accuracy, "macro_f1"), (by_locating, "located_top1"):
        axes.axvline(found.scores[score]["chance"], color=GREY, linestyle=":", label="chance")
        axes.set_xlabel(axis_label(score))
    by_accuracy.set_ylabel(_DIFFERENCE if is_relative else axis_label("utility_lost_pct"))
    shortest_ms = table["delay_ms"].min()
    longest_ms = max(_LINEAR_MS, table["delay_ms"].max())
    by_delay.set_xscale("symlog", linthresh=_LINEAR_MS)
    by_delay.set_xlim(shortest_ms / 10, longest_ms * 10)
    by_delay.xaxis.set_major_formatter("{x:g}")
    by_delay.set_xlabel(axis_label("delay_ms"))
    legend_below(figure, by_accuracy)
    return figure


@styled
def across_scenarios(found: SuiteResult) -> Figure:
    """Return a figure of each method's difference from `blind`, by scenario and on average."""
    tables = {name: each.table for name, each in found.scenarios.items()} | {"mean": found.table}
    names = [*found.code, "oracle"]
    styles = line_styles(names, first=())
    figure = Figure(figsize=(WIDTH_IN, 1.4 + len(tables) * (0.25 + 0.08 * len(names))))
    axes = figure.subplots()
    for at, name in enumerate(names):
        rows = [table.loc[name] for table in tables.values()]
        # The methods are spread evenly over 70% of a row's height.
        offset = 0.7 * ((at + 0.5) / len(names) - 0.5)
        heights = np.arange(len(rows)) + offset
        reach = np.hstack([_reach(row, "against_blind{}_pct") for row in rows])
        gaps = [row["against_blind_pct"] for row in rows]
        axes.errorbar(gaps, heights, xerr=reach, linestyle="", **styles[name])
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set_yticks(range(len(tables)), list(tables))
    axes.set(ylim=(len(tables) - 0.5, -0.5), xlabel=f"{_DIFFERENCE}; left is better")
    axes.set_title(label(found.title, most=90))
    legend_below(figure, axes)
    return figure


def _reach(row: pd.Series, column: str) -> np.ndarray:
    """Return how far a score's interval reaches below and above it, as `errorbar` takes that.

    Args:
        row: One method's results.
        column: The score's name, with {} where "_low" and "_high" go.
    """
    value, low, high = (row[column.format(end)] for end in ("", "_low", "_high"))
    return np.nan_to_num([[value - low], [high - value]]).clip(min=0)
