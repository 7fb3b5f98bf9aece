"""What accuracy and latency are worth: each against the utility lost in the loop."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from qosdx.plots.diagnosis import legend_below, line_styles
from qosdx.plots.style import GREY, WIDTH_IN, label, styled
from qosdx.scenarios import Benchmark, SuiteResult

_LINEAR_MS = 0.001  # the axis of delays is logarithmic from here, so that it can show 0


@styled
def against_utility(found: Benchmark) -> Figure:
    """Against blind, seed by seed; or as it is, if blind lost nothing."""
    table, styles = found.table, line_styles(found.delays)
    relative = table.loc["blind", "utility_lost_pct"] > 0
    y = "against_blind{}_pct" if relative else "utility_lost{}_pct"
    figure = Figure(figsize=(WIDTH_IN, 3.6))
    by_accuracy, by_locating, by_delay = panels = figure.subplots(1, 3, sharey=True)
    oracle = table.loc["oracle"]
    for axes in panels:
        axes.axhline(0, color="black", linewidth=0.8, label="blind")
        axes.axhline(oracle[y.format("")], color=GREY, linestyle="--", label="oracle")
        if np.isfinite(oracle[y.format("_low")]):
            ends = oracle[y.format("_low")], oracle[y.format("_high")]
            axes.axhspan(*ends, color=GREY, alpha=0.12, linewidth=0)
    for name in found.delays:
        row, style = table.loc[name], styles[name] | {"markersize": 6, "linestyle": ""}
        lost, reach = row[y.format("")], _reach(row, y)
        by_accuracy.errorbar(row["macro_f1"], lost, reach, _reach(row, "macro_f1{}"), **style)
        across = _reach(row, "located_top1{}")
        by_locating.errorbar(row["located_top1"], lost, reach, across, **style)
        by_delay.errorbar(row["delay_ms"], lost, reach, **style)
    for axes, score in (by_accuracy, "macro_f1"), (by_locating, "located_top1"):
        axes.axvline(found.scores[score]["chance"], color=GREY, linestyle=":", label="chance")
    by_accuracy.set_xlabel("Macro-F1 on held-out episodes")
    by_locating.set_xlabel("Faulty part ranked first")
    by_accuracy.set_ylabel("Utility lost against blind (%)" if relative else "Utility lost (%)")
    by_delay.set_xscale("symlog", linthresh=_LINEAR_MS)
    by_delay.set_xlim(table["delay_ms"].min() / 10, max(_LINEAR_MS, table["delay_ms"].max()) * 10)
    by_delay.xaxis.set_major_formatter("{x:g}")
    by_delay.set_xlabel("Delay of a diagnosis (ms)")
    legend_below(figure, by_accuracy)
    return figure


@styled
def across_scenarios(found: SuiteResult) -> Figure:
    """Each method's loss against blind, with a row for each scenario and one for their mean."""
    tables = {name: each.table for name, each in found.scenarios.items()} | {"mean": found.table}
    names = [*found.code, "oracle"]
    styles = line_styles(names, first=())
    figure = Figure(figsize=(WIDTH_IN, 1.4 + len(tables) * (0.25 + 0.08 * len(names))))
    axes = figure.subplots()
    for at, name in enumerate(names):
        rows = [table.loc[name] for table in tables.values()]
        heights = np.arange(len(rows)) + 0.7 * ((at + 0.5) / len(names) - 0.5)
        reach = np.hstack([_reach(row, "against_blind{}_pct") for row in rows])
        gaps = [row["against_blind_pct"] for row in rows]
        axes.errorbar(gaps, heights, xerr=reach, linestyle="", **styles[name])
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set_yticks(range(len(tables)), list(tables))
    axes.set(
        ylim=(len(tables) - 0.5, -0.5), xlabel="Utility lost against blind (%); left is better"
    )
    axes.set_title(label(found.title, most=90))
    legend_below(figure, axes)
    return figure


def _reach(row: pd.Series, column: str) -> np.ndarray:
    """How far a figure's interval reaches below and above it."""
    value, low, high = (row[column.format(end)] for end in ("", "_low", "_high"))
    return np.nan_to_num([[value - low], [high - value]]).clip(min=0)
