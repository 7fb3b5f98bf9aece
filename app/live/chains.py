"""Each chain's latest latency as a bar against its deadline, split along its critical path."""

import math
from collections.abc import Sequence
from typing import Any

from rich.table import Table
from rich.text import Text

from qosdx.core.units import MS
from qosdx.scenarios.files.chain_tables import ChainTable
from qosdx.terminal import plain

_MOST_CHAINS = 6
_TO_DEADLINE, _BEYOND = 20, 3  # characters; with the deadline's own, as wide as a node's bar
_STAGES, _HOP, _WAITING, _DEADLINE = "#=", "-", "~", "|"  # The stages take turns in their marks.


def chain_table(chains: Sequence[ChainTable], sample: dict[str, Any]) -> Table:
    """Of a "sample" event's details. Where there are many chains, those that miss most."""
    table = Table(box=None, pad_edge=False)
    for header in "chain", "latency, | is due", "late":
        table.add_column(header, no_wrap=True)
    table.add_column("ms by stage (and hop)")
    missed = {name: _known(own["miss_pct"]) for name, own in sample["chains"].items()}
    shown = sorted(missed, key=missed.__getitem__, reverse=True)[:_MOST_CHAINS]
    for chain in (each for each in chains if each.name in shown):
        stages = list(sample["chains"][chain.name]["stages"].values())
        stages = [stage for stage in stages if stage["critical_pct"] > 50] or stages
        latency_ms = sample["chains"][chain.name]["mean_latency_ms"]
        total = "none" if math.isnan(latency_ms) else _short(latency_ms)
        bar = f"{_bar(stages, latency_ms, chain)} {total:>4}"
        cells = plain(chain.name), bar, f"{missed[chain.name]:3.0f}%", _split(stages)
        style = "bold yellow" if missed[chain.name] > 1 else None
        table.add_row(*(Text(cell, no_wrap=True) for cell in cells), style=style)
    return table


def _bar(stages: list[dict[str, float]], latency_ms: float, chain: ChainTable) -> str:
    """Return the latency, split in proportion to the stages' times. Periodic data also wait."""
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
    """Such as "5 (10) 25 (2.4) 2". What no instance has reached is left out."""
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
    return 0.0 if math.isnan(value) else value
