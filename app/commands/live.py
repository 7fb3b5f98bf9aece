"""`run --live`: the cluster in the terminal as it runs, and each incident in plain words."""

import textwrap
import time
from dataclasses import dataclass
from typing import Any

import pandas as pd
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.table import Table
from rich.text import Text

from qosdx.rms.observe.alarms import URGENT
from qosdx.scenarios import Simulation
from qosdx.terminal import note, plain

_FRAME_S = 0.1
_BAR = 24  # characters for 120%
_MOST_NODES = 16
_SETTLE, _PATIENCE = 2, 60  # monitor periods until an answer may count as working, or as not


@dataclass
class Story:
    """An urgent alarm, and what came of it."""

    alarm: Any
    outcome: str = ""

    def lines(self) -> list[str]:
        alarm = self.alarm
        seen = {
            "heartbeat": "stopped answering",
            "misses": f"missed deadlines at {alarm.seen_cpu_pct:.0f}% CPU",
            "forecast": f"is heading for overload, at {alarm.seen_cpu_pct:.0f}% CPU",
            "overload": f"is overloaded: CPU {alarm.seen_cpu_pct:.0f}%, "
            f"memory {alarm.seen_memory_pct:.0f}%",
        }[alarm.kind]
        lines = [
            f"{alarm.time_s:7.1f} s  {alarm.node} {seen}{'; ' * bool(alarm.sign)}{alarm.sign}."
        ]
        if alarm.diagnosis:
            lines.append(f"Diagnosis: {alarm.diagnosis} ({alarm.confidence:.0%}): {alarm.reason}")
        lines.append(f"Done: {alarm.actions or 'nothing'}.")
        lines.append(self.outcome or "Waiting to see whether it works...")
        return [plain(lines[0]), *(f"{'':11}{plain(line)}" for line in lines[1:])]


class Narrator:
    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation
        self._period_s = simulation.scenario.file.monitors.period_ns / 1e9
        self._delay_s = simulation.scenario.file.manager.diagnosis_delay_ns / 1e9
        self._told = self._looks = 0
        self.stories: list[Story] = []

    def follow(self, until_s: float) -> list[Story]:
        """Advance the run, and return the stories that ended meanwhile.

        It looks between every two readings, so what it tells does not depend on the frames.
        """
        simulation, ended = self._simulation, []
        while simulation.time_s < min(until_s, simulation.duration_s):
            look_s = min((self._looks + 1.5) * self._period_s, simulation.duration_s)
            simulation.run_until(min(look_s, until_s))
            if look_s > until_s:
                break
            self._looks += 1
            ended += self._look(simulation.nodes())
        return ended

    def _look(self, nodes: pd.DataFrame) -> list[Story]:
        now_s = self._simulation.time_s
        alarms = self._simulation.alarms(self._told)
        for alarm in alarms[alarms["time_s"] + self._delay_s < now_s].itertuples():
            self._told += 1
            open_here = any(s.alarm.node == alarm.node and not s.outcome for s in self.stories)
            if alarm.kind in URGENT and (alarm.actions or not open_here):
                self.stories.append(Story(alarm))
        states = {node.node: node for node in nodes.itertuples()}
        waiting = [story for story in self.stories if not story.outcome]
        for story in waiting:
            story.outcome = self._outcome(story, states[story.alarm.node], now_s)
        return [story for story in waiting if story.outcome]

    def _outcome(self, story: Story, node: Any, now_s: float) -> str:
        waited_s = now_s - now_s % self._period_s - story.alarm.time_s
        well = node.miss_pct <= 1 and max(node.demand_pct, node.memory_pct) <= 100
        if well and waited_s >= _SETTLE * self._period_s:
            verb = "It worked" if story.alarm.actions else "It passed"
            state = "is empty" if not node.levels else "meets its deadlines"
            return f"{verb}: {waited_s:.0f} s later, {node.node} {state}."
        if waited_s >= _PATIENCE * self._period_s or now_s >= self._simulation.duration_s:
            return f"Not solved after {waited_s:.0f} s: {node.miss_pct:.0f}% of its jobs are late."
        return ""


def watch(simulation: Simulation, speed: float) -> None:
    """Run to the end at `speed` simulated seconds a second. Without a terminal, only narrate."""
    console, narrator = Console(stderr=True), Narrator(simulation)
    start, frames = time.monotonic(), 0
    with Live(console=console, auto_refresh=False, redirect_stdout=False) as screen:
        while simulation.time_s < simulation.duration_s:
            frames += 1
            ended = narrator.follow(frames * _FRAME_S * speed)
            nodes = simulation.nodes()
            if console.is_terminal:
                screen.update(_frame(simulation, nodes, narrator, console), refresh=True)
            else:
                for story in ended:
                    note("\n".join(story.lines()))
            time.sleep(max(0.0, start + frames * _FRAME_S - time.monotonic()))


def _frame(
    simulation: Simulation, nodes: pd.DataFrame, narrator: Narrator, console: Console
) -> RenderableType:
    title = f"{simulation.scenario.name}, {simulation.manager}: "
    title += f"{simulation.time_s:,.0f} of {simulation.duration_s:,.0f} s"
    if len(nodes) > _MOST_NODES:
        title += f" (the {_MOST_NODES} most troubled of {len(nodes):,} nodes)"
        nodes = nodes.nlargest(_MOST_NODES, ["miss_pct", "demand_pct"]).sort_index()
    table = Table("node", "CPU demand", "memory", "late", "QoS levels", box=None, pad_edge=False)
    for node in nodes.itertuples():
        filled = min(_BAR, round(node.demand_pct / 120 * _BAR))
        load = (
            f"{'#' * filled:.<{_BAR}} {node.demand_pct:3.0f}%" if node.state == "up" else node.state
        )
        troubled = node.miss_pct > 1 or node.state == "down"
        cells = plain(node.node), load, f"{node.memory_pct:4.0f}%", f"{node.miss_pct:3.0f}%"
        texts = (Text(cell, no_wrap=True) for cell in (*cells, node.levels))
        table.add_row(*texts, style="bold yellow" if troubled else None)
    room = console.height - len(nodes) - 4
    told: list[Text] = []
    for story in reversed(narrator.stories[-room:]):
        lines = [row for line in story.lines() for row in _wrapped(line, console.width)]
        if len(told) + len(lines) > room:
            break
        told[:0] = map(Text, lines)
    return Group(Text(plain(title), style="bold"), table, Text(), *told)


def _wrapped(line: str, width: int) -> list[str]:
    return textwrap.wrap(line, width, subsequent_indent=" " * 13, max_lines=2, placeholder=" ...")
