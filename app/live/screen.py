"""Draws the live view frame by frame: the nodes, the chains, and the latest stories of alarms."""

import textwrap
import time
from typing import Any

import pandas as pd
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.table import Table
from rich.text import Text

from qosdx.live.chains import chain_table
from qosdx.live.narrator import INDENT, Narrator
from qosdx.scenarios import Simulation
from qosdx.terminal import note, plain

_FRAME_S = 0.1  # This is the real time between two frames.
_BAR = 24  # A node's bar has this many characters, which stand for a CPU demand of 120%.
_MOST_NODES = 16


def watch(simulation: Simulation, speed: float) -> None:
    """Run a simulation to its end, and show it on standard error.

    If that is not a terminal, each story is printed as it ends, and nothing is drawn.

    Args:
        simulation: The run, which must not have begun.
        speed: The simulated seconds to show in each real second.
    """
    console, narrator = Console(stderr=True), Narrator(simulation)
    start, frames = time.monotonic(), 0
    with Live(console=console, auto_refresh=False, redirect_stdout=False) as screen:
        while simulation.time_s < simulation.duration_s:
            frames += 1
            simulation.run_until(frames * _FRAME_S * speed)
            if simulation.time_s == simulation.duration_s:
                simulation.finish()  # This takes the last sample, which ends the open stories.
            ended = narrator.update()
            if console.is_terminal:
                screen.update(
                    _frame(simulation, simulation.nodes(), narrator, console), refresh=True
                )
            else:
                for story in ended:
                    note("\n".join(story.lines()))
            time.sleep(max(0.0, start + frames * _FRAME_S - time.monotonic()))


def _frame(
    simulation: Simulation, nodes: pd.DataFrame, narrator: Narrator, console: Console
) -> RenderableType:
    """Return one screen: a title, the nodes, any chains, and the latest stories that fit."""
    title = f"{simulation.scenario.title}, manager {simulation.manager}: "
    title += f"{simulation.time_s:,.0f} of {simulation.duration_s:,.0f} s"
    if len(nodes) > _MOST_NODES:
        title += f" (the {_MOST_NODES} most troubled of {len(nodes):,} nodes)"
        nodes = nodes.nlargest(_MOST_NODES, ["miss_pct", "demand_pct"]).sort_index()
    table = Table("node", "CPU demand", "memory", "misses", "QoS levels", box=None, pad_edge=False)
    for node in nodes.itertuples():
        memory, misses = f"{node.memory_pct:4.0f}%", f"{node.miss_pct:3.0f}%"
        cells = plain(node.node), _load(node), memory, misses, node.levels
        is_troubled = node.miss_pct > 1 or node.state == "down"
        style = "bold yellow" if is_troubled else None
        table.add_row(*(Text(cell, no_wrap=True) for cell in cells), style=style)
    parts: list[RenderableType] = [Text(plain(title), style="bold"), table, Text()]
    room = console.height - len(nodes) - 4
    if "chains" in narrator.sample:
        chains = chain_table(simulation.scenario.file.chains, narrator.sample)
        parts += chains, Text()
        room -= chains.row_count + 2
    told: list[Text] = []
    for story in reversed(narrator.stories[-room:]):
        lines = [row for line in story.lines() for row in _wrapped(line, console.width)]
        if len(told) + len(lines) > room:
            break
        told[:0] = map(Text, lines)
    return Group(*parts, *told)


def _load(node: Any) -> str:
    """Return a node's CPU demand as a bar and a percentage, or its state if it is not up."""
    if node.state != "up":
        return str(node.state)
    filled = min(_BAR, round(node.demand_pct / 120 * _BAR))
    bar = ("#" * filled).ljust(_BAR, ".")
    return f"{bar} {node.demand_pct:3.0f}%"


def _wrapped(line: str, width: int) -> list[str]:
    """Return a line of a story as at most two rows of the screen."""
    return textwrap.wrap(
        line, width, subsequent_indent=INDENT + "  ", max_lines=2, placeholder=" ..."
    )
