"""Draws each chain's latency or data age over time, against its deadline.

A *chain* is a graph of tasks, its *stages*, and a *hop* is a message's way over the network between
two of them. If each stage triggers the next, the chain has a *latency* from end to end. If the
stages run periodically, it has a *data age* instead, and its data are *stale* while that age is
above the deadline.
"""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from qosdx.core.errors import InputError
from qosdx.plots.style import BLUE, GREEN, ORANGE, PURPLE, RED, SKY, WIDTH_IN, label, styled
from qosdx.plots.timeline import time_unit
from qosdx.scenarios import Result

MOST_CHAINS = 8
_STAGES = (BLUE, ORANGE, GREEN, PURPLE, SKY)  # Stages take these in turn. Red is kept for misses.
_HOP, _WAITING = "#C8C8C8", "#EEEEEE"
_ALL_LOST: dict[str, Any] = {"color": RED, "alpha": 0.2, "linewidth": 0}
_MOST_NAMED = 6  # A legend names at most this many stages.
_HIGHEST = 3  # An axis ends by this multiple of the deadline, or a backlog would flatten the rest.


@styled
def plot_chains(result: Result) -> Figure:
    """Draw each chain's latency over time, split by stage and hop, with its deadline misses below.

    A chain of periodic stages shows its data age instead, and the share of time in which its data
    were stale. Of more than eight chains, those that lost most utility are drawn.

    Args:
        result: A run of a scenario that has chains.

    Returns:
        A matplotlib figure. Its `savefig` writes it to a file.

    Raises:
        InputError: If the run has no chains.

    Examples:
        >>> import qosdx
        >>> settings = {"duration": "2s", "faults.script": []}
        >>> scenario = qosdx.load_scenario("fault-lossy-link", settings)
        >>> figure = qosdx.plot_chains(qosdx.run(scenario))
        >>> figure.axes[0].get_ylabel()
        'Latency (ms)'
    """
    if result.chains.empty:
        raise InputError("This run has no chains. Add [[chains]] to its scenario.")
    chains = result.chains.nlargest(MOST_CHAINS, "utility_lost_pct").sort_index()
    unit_s, unit = time_unit(result.chains_over_time["time_s"].iloc[-1])
    figure = Figure(figsize=(WIDTH_IN, 0.75 + 2.0 * len(chains)))
    axes = figure.subplots(2 * len(chains), sharex=True, height_ratios=[4, 1] * len(chains))
    # Each chain has a tall panel for its latency, and a low one for its misses.
    for chain, (above, below) in zip(chains.itertuples(), axes.reshape(-1, 2), strict=True):
        own = result.chains_over_time[result.chains_over_time["chain"] == chain.chain]
        stages = result.stages_over_time[result.stages_over_time["chain"] == chain.chain]
        edges = np.r_[0, own["time_s"]] / unit_s
        _latency(above, chain, own, stages, edges)
        below.stairs(own["miss_pct"].fillna(0), edges, fill=True, color=RED, rasterized=True)
        below.set(ylim=(0, 100), yticks=(0, 100), xlim=(0, edges[-1]))
        below.set_ylabel(
            "Missed\n(%)" if chain.communication == "trigger" else "Stale\n(%)", fontsize=8
        )
    axes[-1].set_xlabel(f"Time ({unit})")
    # The legend's entries are empty drawings in the styles that the panels use.
    key = []
    is_graph = chains["communication"] == "trigger"
    if not is_graph.all():
        key.append(axes[0].fill_between([], [], color=_WAITING, label="waiting between stages"))
    key.append(axes[0].fill_between([], [], color=_HOP, label="on the network"))
    if is_graph.any():
        key.append(axes[0].fill_between([], [], label="all instances lost", **_ALL_LOST))
    key += [
        *axes[0].plot([], [], color="black", linewidth=0.5, label="worst"),
        *axes[0].plot([], [], "--", color=RED, linewidth=1, label="deadline"),
    ]
    figure.legend(handles=key, loc="outside lower center", ncols=len(key))
    return figure


def _latency(
    axes: Axes, chain: Any, own: pd.DataFrame, stages: pd.DataFrame, edges: np.ndarray
) -> None:
    """Draw a chain's mean latency, split among the stages of its critical path, the first lowest.

    The mean times in a graph's stages also count instances that were lost, or that end in another
    interval, so they give only the proportions. Periodic data spend the rest of their age waiting.

    Args:
        axes: The panel to draw in.
        chain: The chain's row of `Result.chains`.
        own: Its rows of `Result.chains_over_time`.
        stages: Its rows of `Result.stages_over_time`.
        edges: The ends of the intervals of time, in the unit of the axis.
    """
    is_graph = chain.communication == "trigger"
    mean_ms = own["mean_latency_ms"].fillna(0).to_numpy()
    parts_ms = stages[["hop_ms", "stage_ms"]].mul(stages["critical_pct"] / 100, axis=0).fillna(0)
    sums_ms = parts_ms.sum(axis=1).groupby(stages["time_s"]).sum().to_numpy()
    scale = mean_ms / np.where(sums_ms > 0, sums_ms, np.inf)
    if not is_graph:
        scale = np.minimum(1, scale)
        axes.stairs(mean_ms, edges, fill=True, color=_WAITING, rasterized=True)
    top, named = np.zeros(len(own)), []
    by_stage = list(parts_ms.groupby(stages["stage"], sort=False))
    critical = [(name, stage) for name, stage in by_stage if stage["stage_ms"].any()]
    for number, (name, stage) in enumerate(critical or by_stage):
        for column, colour in ("hop_ms", _HOP), ("stage_ms", _STAGES[number % len(_STAGES)]):
            bottom, top = top, top + scale * stage[column].to_numpy()
            band = axes.stairs(
                top, edges, baseline=bottom, fill=True, color=colour, rasterized=True
            )
        named.append((band, label(name, 20)))
    worst_ms = own["worst_latency_ms"]
    axes.stairs(worst_ms, edges, baseline=None, color="black", linewidth=0.4, rasterized=True)
    axes.axhline(chain.deadline_ms, color=RED, linestyle="--", linewidth=1)
    reach_ms = max(chain.deadline_ms, top.max(), worst_ms.fillna(0).max())
    axes.set(ylim=(0, 1.08 * min(reach_ms, _HIGHEST * chain.deadline_ms)))
    axes.set_ylabel("Latency (ms)" if is_graph else "Data age (ms)")
    all_lost = (own["mean_latency_ms"].isna() & (own["miss_pct"] > 0)).to_numpy()
    if all_lost.any():
        axes.stairs(all_lost * axes.get_ylim()[1], edges, fill=True, **_ALL_LOST)
    missed_pct = 100 * chain.deadline_misses / max(1, chain.released)
    hard = ", hard" if chain.hard else ""
    outcome = f"{missed_pct:.1f}% of its instances late or lost"
    if not is_graph:
        outcome = f"stale for {np.nan_to_num(chain.stale_pct):.1f}% of the time"
    axes.set_title(f"{label(chain.chain)}{hard}: {outcome}")
    bands, names = zip(*reversed(named[:_MOST_NAMED]), strict=True)
    axes.legend(bands, names, loc="lower left", bbox_to_anchor=(1, 0), fontsize=8)
