"""Tells each urgent alarm in plain words, from a run's feed of events alone."""

import math
from dataclasses import dataclass
from typing import Any

from qosdx.core.units import SECOND
from qosdx.glossary import in_plain_words
from qosdx.rms.observe.alarms import URGENT
from qosdx.scenarios import Event, Simulation
from qosdx.terminal import plain

_SETTLE, _PATIENCE = 2, 60  # monitor periods until an answer may count as working, or as not
_FEW_MISSES_PCT = 1
INDENT = " " * 11  # the width of a story's time


@dataclass
class Story:
    """An urgent alarm with its answer, and what came of it."""

    alarm: dict[str, Any]
    is_located: bool = False  # If so, the diagnosis is that of the alarm's likeliest suspect.
    outcome: str = ""

    def lines(self) -> list[str]:
        """What was seen, the diagnosis if there is one, what was done, and whether it worked."""
        alarm = self.alarm
        seen = headline(alarm)
        if alarm["sign"] and not alarm["chain"]:
            seen += f"; {alarm['sign']}"
        more = [
            f"Done: {alarm['actions'] or 'nothing'}.",
            self.outcome or "Waiting to see whether it works...",
        ]
        if alarm["diagnosis"]:
            verdict = f"{alarm['diagnosis']} ({alarm['confidence']:.0%})"
            if alarm["suspect"] and self.is_located:
                verdict += f" on {alarm['suspect']}"
            more.insert(0, f"Diagnosis: {verdict}: {in_plain_words(alarm['reason'])}")
        first = f"{alarm['time_s']:7.1f} s  {seen}."
        return [plain(first), *(INDENT + plain(line) for line in more)]


def headline(alarm: dict[str, Any]) -> str:
    """What raised an alarm, such as "n1 stopped answering"."""
    cpu, memory = alarm["seen_cpu_pct"], alarm["seen_memory_pct"]
    seen = {
        "heartbeat": "stopped answering",
        "misses": f"missed deadlines at {cpu:.0f}% CPU",
        "forecast": f"is heading for overload, at {cpu:.0f}% CPU",
        "overload": f"is overloaded: CPU {cpu:.0f}%, memory {memory:.0f}%",
        "underload": f"has little to do, at {cpu:.0f}% CPU",
        "degraded": "has a lowered or replicated task to review",
        "slack": "has room for a higher level",
        "chain_late": "has results that are late, lost or stale",
        "chain_forecast": "is about to miss its deadline",
    }[alarm["kind"]]
    return f"{subject(alarm)} {seen}"


def subject(alarm: dict[str, Any]) -> str:
    """The node or the chain that an alarm is about."""
    return f"the chain {alarm['chain']}" if alarm["chain"] else str(alarm["node"])


class Narrator:
    """What it tells depends on the events alone, and not on how often it is asked."""

    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation
        self._period_s = simulation.scenario.file.monitors.period_ns / SECOND
        self._locates = simulation.scenario.file.manager.locates
        self.events_read = 0
        self._open: list[Story] = []
        self.stories: list[Story] = []
        self.sample: dict[str, Any] = {}  # the details of the latest

    def update(self) -> list[Story]:
        """Take in the new events, and return the stories that they have ended."""
        events = self._simulation.events(self.events_read)
        return [story for event in events for story in self.take(event)]

    def take(self, event: Event) -> list[Story]:
        """The same for the next event, if the caller has it already."""
        self.events_read += 1
        if event.kind == "answer":
            self._begin(event.details)
        if event.kind != "sample":
            return []
        self.sample = event.details
        for story in self._open:
            story.outcome = self._outcome(story, event)
        ended = [story for story in self._open if story.outcome]
        self._open = [story for story in self._open if not story.outcome]
        return ended

    def _begin(self, alarm: dict[str, Any]) -> None:
        """An alarm that repeats an open story, and leads to nothing, is not told again."""
        repeated = any(subject(story.alarm) == subject(alarm) for story in self._open)
        if alarm["kind"] in URGENT and (alarm["actions"] or not repeated):
            self.stories.append(Story(alarm, self._locates))
            self._open.append(self.stories[-1])

    def _outcome(self, story: Story, sample: Event) -> str:
        alarm, waited_s = story.alarm, sample.time_s - story.alarm["time_s"]
        if alarm["chain"]:
            miss_pct, misses = (
                sample.details["chains"][alarm["chain"]]["miss_pct"],
                "instances miss",
            )
            fits, state = True, "meets its deadline"
        else:
            node = sample.details["nodes"][alarm["node"]]
            miss_pct, misses, fits = node["miss_pct"], "jobs are late", node["memory_pct"] <= 100
            state = "is empty" if math.isnan(node["qos_pct"]) else "meets its deadlines"
        periods = round(waited_s / self._period_s, 6)
        if miss_pct <= _FEW_MISSES_PCT and fits and periods >= _SETTLE:
            verb = "It worked" if alarm["actions"] else "It passed"
            return f"{verb}: {waited_s:g} s later, {subject(alarm)} {state}."
        if periods >= _PATIENCE or sample.time_s >= self._simulation.duration_s:
            how = (
                "no instance has ended"
                if math.isnan(miss_pct)
                else f"{miss_pct:.0f}% of its {misses}"
            )
            return f"Not solved after {waited_s:g} s: {how}."
        return ""
