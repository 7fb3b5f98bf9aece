"""Each chain's latency or data age over time, split by stage and hop, against its deadline."""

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
_STAGES = (BLUE, ORANGE, GREEN, PURPLE, SKY)  # in turn; red is for misses
_HOP, _WAITING = "#C8C8C8", "#EEEEEE"
_ALL_LOST: dict[str, Any] = {"color": RED, "alpha": 0.2, "linewidth": 0}
_MOST_NAMED = 6  # stages in a legend
_HIGHEST = 3  # deadlines; a backlog would flatten all the rest


@styled
def plot_chains(result: Result) -> Figure:
    """Each chain's latency by stage and hop, and its misses. Of many, those that lost most."""
    if result.chains.empty:
        raise InputError("This run has no chains. Add [[chains]] to its scenario.")
    chains = result.chains.nlargest(MOST_CHAINS, "utility_lost_pct").sort_index()
    unit_s, unit = time_unit(result.chains_over_time["time_s"].iloc[-1])
    figure = Figure(figsize=(WIDTH_IN, 0.75 + 2.0 * len(chains)))
    axes = figure.subplots(2 * len(chains), sharex=True, height_ratios=[4, 1] * len(chains))
    for chain, above, below in zip(chains.itertuples(), axes[::2], axes[1::2], strict=True):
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
    key, is_graph = [], chains["communication"] == "trigger"
    if not is_graph.all():
        key.append(axes[0].fill_between([], [], color=_WAITING, label="waiting between stages"))
    key.append(axes[0].fill_between([], [], color=_HOP, label="on the network"))
    if is_graph.any():
        key.append(axes[0].fill_between([], [], label="all instances lost", **_ALL_LOST))
    key += [
        *axes[0].plot([], [], color="black", linewidth=0.5, label="largest"),
        *axes[0].plot([], [], "--", color=RED, linewidth=1, label="deadline"),
    ]
    figure.legend(handles=key, loc="outside lower center", ncols=len(key))
    return figure


def _latency(
    axes: Axes, chain: Any, own: pd.DataFrame, stages: pd.DataFrame, edges: np.ndarray
) -> None:
    """Draw the mean latency, split among the stages of the critical path from the first upwards.

    The mean times in a graph's stages also count instances that were lost, or that end in another
    interval, so they give only the proportions. Periodic data spend the rest of their age waiting.
    """
    is_graph, mean_ms = (
        chain.communication == "trigger",
        own["mean_latency_ms"].fillna(0).to_numpy(),
    )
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
