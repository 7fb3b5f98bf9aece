"""Draws each chain's latest latency as a bar of characters, against the chain's deadline.

A *chain* is a series of tasks, its *stages*, with a deadline from end to end. A *hop* is a
message's way over the network to the next stage. The bar is split among the stages and hops of the
*critical path*, which is the path that decides the latency.
"""

import math
from collections.abc import Sequence
from typing import Any

from rich.table import Table
from rich.text import Text

from qosdx.core.units import MS
from qosdx.scenarios.files.chain_tables import ChainTable
from qosdx.terminal import plain

_MOST_CHAINS = 6
# A bar has this many characters before and after the deadline's mark. With that mark, it is as wide
# as a node's bar.
_TO_DEADLINE, _BEYOND = 20, 3
_STAGES = "#="  # Successive stages take these marks in turn.
_HOP, _WAITING, _DEADLINE = "-", "~", "|"


def chain_table(chains: Sequence[ChainTable], sample: dict[str, Any]) -> Table:
    """Return a table with a bar for each chain or, of many chains, for those that miss most.

    Args:
        chains: The scenario's chains.
        sample: The details of the latest "sample" event.
    """
    table = Table(box=None, pad_edge=False)
    for header in "chain", "latency (ms), | = deadline", "misses":
        table.add_column(header, no_wrap=True)
    table.add_column("ms in each stage (and hop)")
    missed_pct = {name: _known(own["miss_pct"]) for name, own in sample["chains"].items()}
    shown = sorted(missed_pct, key=missed_pct.__getitem__, reverse=True)[:_MOST_CHAINS]
    for chain in chains:
        if chain.name not in shown:
            continue
        own, miss_pct = sample["chains"][chain.name], missed_pct[chain.name]
        all_stages = list(own["stages"].values())
        stages = [stage for stage in all_stages if stage["critical_pct"] > 50] or all_stages
        latency_ms = own["mean_latency_ms"]
        total = "none" if math.isnan(latency_ms) else _short(latency_ms)
        bar = f"{_bar(stages, latency_ms, chain)} {total:>4}"
        cells = plain(chain.name), bar, f"{miss_pct:3.0f}%", _split(stages)
        style = "bold yellow" if miss_pct > 1 else None
        table.add_row(*(Text(cell, no_wrap=True) for cell in cells), style=style)
    return table


def _bar(stages: list[dict[str, float]], latency_ms: float, chain: ChainTable) -> str:
    """Return the latency as a bar, split in proportion to the times of the stages and hops.

    In a periodic chain, the rest of the data's age is spent waiting between the stages.
    """
    deadline_ms = chain.deadline_ns / MS
    sum_ms = sum(_known(stage["hop_ms"]) + _known(stage["stage_ms"]) for stage in stages)
    scale = _known(latency_ms) / sum_ms if sum_ms else 0.0
    if chain.is_periodic:
        scale = min(1.0, scale)
    bar, so_far_ms, width = "", 0.0, _TO_DEADLINE + _BEYOND
    for number, stage in enumerate(stages):
        for column, mark in ("hop_ms", _HOP), ("stage_ms", _STAGES[number % len(_STAGES)]):
            so_far_ms += scale * _known(stage[column])
            bar = bar.ljust(min(width, round(_TO_DEADLINE * so_far_ms / deadline_ms)), mark)
    if chain.is_periodic:
        waiting = round(_TO_DEADLINE * _known(latency_ms) / deadline_ms)
        bar = bar.ljust(min(width, waiting), _WAITING)
    bar = bar.ljust(width, ".")
    return bar[:_TO_DEADLINE] + _DEADLINE + bar[_TO_DEADLINE:]


def _split(stages: list[dict[str, float]]) -> str:
    """Return the stages' times in ms, with the hops' in brackets, such as "5 (10) 25 (2.4) 2".

    A stage or a hop that no instance has reached is left out.
    """
    words = []
    for stage in stages:
        if stage["hop_ms"] > 0:
            words.append(f"({_short(stage['hop_ms'])})")
        if stage["stage_ms"] >= 0:
            words.append(_short(stage["stage_ms"]))
    return " ".join(words)


def _short(time_ms: float) -> str:
    return f"{time_ms:.0f}" if time_ms >= 10 else f"{time_ms:.2g}"


def _known(value: float) -> float:
    """Return a value, or 0 if it is NaN."""
    return 0.0 if math.isnan(value) else value
