"""Tells each urgent alarm in plain words, from a run's feed of events alone."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

from qosdx.core.units import SECOND
from qosdx.glossary import in_plain_words
from qosdx.rms.observe.alarms import URGENT
from qosdx.scenarios import Event, Simulation
from qosdx.system.actions import ACTION_KINDS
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
    # The next three say what else may deserve the credit if the trouble ends.
    is_in_trouble: bool = True  # It was so at the latest sample.
    later_action_s: float | None = None  # More was done for it then, while it was in trouble.
    has_fault_ended: bool = False  # Its fault ran out by itself, while it was in trouble.
    actions_standing: int = 0  # So many of the alarm's own actions have not failed.

    def lines(self) -> list[str]:
        """What was seen, the diagnosis if there is one, what was done, and whether it worked."""
        alarm = self.alarm
        more = [
            f"Done: {alarm['actions'] or 'nothing'}.",
            self.outcome or "Waiting to see whether it works...",
        ]
        if alarm["diagnosis"]:
            verdict = f"{alarm['diagnosis']} ({alarm['confidence']:.0%})"
            if alarm["suspect"] and self.is_located:
                verdict += f" on {alarm['suspect']}"
            more.insert(0, f"Diagnosis: {verdict}: {in_plain_words(alarm['reason'])}")
        first = f"{alarm['time_s']:7.1f} s  {seen_at(alarm)}."
        return [plain(first), *(INDENT + plain(line) for line in more)]


def seen_at(alarm: dict[str, Any]) -> str:
    """Return what raised an alarm, and its strongest sign if it has one."""
    return f"{headline(alarm)}; {alarm['sign']}" if alarm["sign"] else headline(alarm)


def headline(alarm: dict[str, Any]) -> str:
    """What raised an alarm, such as "n1 stopped answering"."""
    cpu, memory = alarm["seen_cpu_pct"], alarm["seen_memory_pct"]
    seen = {
        "heartbeat": "stopped answering",
        "misses": f"missed deadlines at an estimated {cpu:.0f}% CPU",
        "forecast": f"is heading for overload, at an estimated {cpu:.0f}% CPU",
        "overload": f"is overloaded: an estimated CPU of {cpu:.0f}%, and memory of {memory:.0f}%",
        "underload": f"has little to do, at an estimated {cpu:.0f}% CPU",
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
    """What it tells depends on the events alone, and not on how often it is asked.

    Make it before the run begins.
    """

    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation
        self._period_s = simulation.scenario.file.monitors.period_ns / SECOND
        self._locates = simulation.scenario.file.manager.locates
        self._stages = {chain.name: chain.tasks for chain in simulation.scenario.file.chains}
        self._hosts = {task: set(at.nodes) for task, at in simulation.state().tasks.items()}
        self._begun: Counter[float] = Counter()  # The answer to each alarm has so many actions.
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
        elif event.kind == "action":
            self._note_action(event.details)
        elif event.kind == "action_end":
            self._note_action_end(event.details)
        elif event.kind == "fault_end":
            self._note_fault_end(event.details)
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
        actions = self._begun.pop(alarm["alarm"], 0)
        if alarm["kind"] in URGENT and (actions or not repeated):
            self.stories.append(Story(alarm, self._locates, actions_standing=actions))
            self._open.append(self.stories[-1])

    def _note_action(self, action: dict[str, Any]) -> None:
        """An alarm's own actions begin before its story does, so these are all later ones."""
        if not math.isnan(action["alarm"]):
            self._begun[action["alarm"]] += 1
        hosts = self._hosts.get(action["task"], set())
        if not ACTION_KINDS[action["action"]].restores:
            for story in self._open:
                is_news = story.is_in_trouble and story.later_action_s is None
                if is_news and hosts & self._nodes_of(story.alarm):
                    story.later_action_s = action["time_s"]
        if action["target"]:
            hosts.add(action["target"])

    def _note_action_end(self, action: dict[str, Any]) -> None:
        hosts = self._hosts.get(action["task"], set())
        if action["outcome"] == "failed":
            hosts.discard(action["target"])
            for story in self._open:
                if story.alarm["alarm"] == action["alarm"]:
                    story.actions_standing -= 1
        elif ACTION_KINDS[action["action"]].leaves_source:
            hosts.discard(action["source"])

    def _note_fault_end(self, fault: dict[str, Any]) -> None:
        for story in self._open:
            if story.is_in_trouble and story.alarm["incident"] == fault["incident"]:
                story.has_fault_ended = fault["ended_by"] == "time"

    def _nodes_of(self, alarm: dict[str, Any]) -> set[str]:
        """Return the alarm's node, or all nodes of its chain."""
        if not alarm["chain"]:
            return {alarm["node"]}
        return set().union(*(self._hosts[stage] for stage in self._stages[alarm["chain"]]))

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
        story.is_in_trouble = not (miss_pct <= _FEW_MISSES_PCT and fits)
        if not story.is_in_trouble and periods >= _SETTLE:
            return f"{_credit(story)}: {waited_s:g} s later, {subject(alarm)} {state}."
        if periods >= _PATIENCE or sample.time_s >= self._simulation.duration_s:
            how = (
                "no instance has ended"
                if math.isnan(miss_pct)
                else f"{miss_pct:.0f}% of its {misses}"
            )
            return f"Not solved after {waited_s:g} s: {how}."
        return ""


def _credit(story: Story) -> str:
    """Return to what the end of a story's trouble is owed."""
    if story.has_fault_ended:
        return "It lasted until the fault ended by itself"
    if story.later_action_s is not None:
        return f"It took more actions, from {story.later_action_s:.1f} s on"
    if story.actions_standing:
        return "It worked"
    return "The actions failed, but it passed" if story.alarm["actions"] else "It passed"
