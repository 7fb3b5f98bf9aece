"""Tells each urgent alarm in plain words, from a run's feed of events alone.

A *story* is one urgent alarm with the manager's answer to it. It stays open until the alarm's node
or chain is out of trouble, or until the narrator stops waiting. Its *outcome* then says what ended
the trouble. The live view and the lab both show these stories.
"""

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
from qosdx.vocabulary import actions_in_words

_SETTLE = 2  # An answer can count as working only after this many monitor periods.
_PATIENCE = 60  # After this many monitor periods of trouble, a story ends as not solved.
_FEW_MISSES_PCT = 1  # A node or a chain that misses more of its deadlines is in trouble.
INDENT = " " * 11  # This is as wide as the time at the start of a story.


@dataclass
class Story:
    """An urgent alarm with its answer, and what came of it.

    Attributes:
        alarm: The alarm's row of `Result.alarms`.
        is_located: Whether the diagnosis is that of the alarm's likeliest suspect, and not of the
            alarm as a whole.
        outcome: The sentence that says how the story ended. It is empty while the story is open.
        is_in_trouble: Whether the node or the chain was in trouble at the latest sample.
        later_action_s: The time of the first further action on its nodes during the trouble, if
            there was one. That action may deserve the credit for the end of the trouble.
        has_fault_ended: Whether the alarm's fault ended by itself during the trouble.
        actions_standing: The number of the alarm's own actions that have not failed.
    """

    alarm: dict[str, Any]
    is_located: bool = False
    outcome: str = ""
    is_in_trouble: bool = True
    later_action_s: float | None = None
    has_fault_ended: bool = False
    actions_standing: int = 0

    def lines(self) -> list[str]:
        """Return a line each on what was seen, any diagnosis, what was done, and the outcome."""
        alarm = self.alarm
        more = [
            f"Done: {actions_in_words(alarm['actions']) or 'nothing'}.",
            self.outcome or "Waiting to see whether it works...",
        ]
        if alarm["diagnosis"]:
            verdict = f"{alarm['diagnosis']} ({alarm['confidence']:.0%} sure)"
            if alarm["suspect"] and self.is_located:
                verdict += f" on {alarm['suspect']}"
            more.insert(0, f"Diagnosis: {verdict}: {in_plain_words(alarm['reason'])}")
        first = f"{alarm['time_s']:7.1f} s  {seen_at(alarm)}."
        return [plain(first), *(INDENT + plain(line) for line in more)]


def seen_at(alarm: dict[str, Any]) -> str:
    """Return what raised an alarm, followed by the most unusual reading if the alarm names one."""
    return f"{headline(alarm)}; {alarm['sign']}" if alarm["sign"] else headline(alarm)


def headline(alarm: dict[str, Any]) -> str:
    """Return what raised an alarm, such as "n1 stopped answering"."""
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
    """Return the node or the chain that an alarm is about, such as "n1" or "the chain watch"."""
    return f"the chain {alarm['chain']}" if alarm["chain"] else str(alarm["node"])


class Narrator:
    """Follows a run's events, and makes a story of each urgent alarm.

    What it tells depends on the events alone, and not on how often it is asked.

    Args:
        simulation: The run to follow, which must not have begun.

    Attributes:
        events_read: The number of events that it has taken in.
        stories: All stories so far, open or ended, the oldest first.
        sample: The details of the latest "sample" event.
    """

    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation
        self._period_s = simulation.scenario.file.monitors.period_ns / SECOND
        self._locates = simulation.scenario.file.manager.locates
        self._stages = {chain.name: chain.tasks for chain in simulation.scenario.file.chains}
        self._hosts = {task: set(at.nodes) for task, at in simulation.state().tasks.items()}
        # This counts each alarm's actions, until the alarm's story begins.
        self._begun: Counter[float] = Counter()
        self.events_read = 0
        self._open: list[Story] = []
        self.stories: list[Story] = []
        self.sample: dict[str, Any] = {}

    def update(self) -> list[Story]:
        """Take in the run's new events.

        Returns:
            The stories that those events have ended.
        """
        events = self._simulation.events(self.events_read)
        return [story for event in events for story in self.take(event)]

    def take(self, event: Event) -> list[Story]:
        """Take in the next event, for a caller that reads the run's events itself.

        Returns:
            The stories that the event has ended.
        """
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
        """Open a story for an urgent alarm, unless it repeats an open one and led to no action."""
        repeated = any(subject(story.alarm) == subject(alarm) for story in self._open)
        actions = self._begun.pop(alarm["alarm"], 0)
        if alarm["kind"] in URGENT and (actions or not repeated):
            self.stories.append(Story(alarm, self._locates, actions_standing=actions))
            self._open.append(self.stories[-1])

    def _note_action(self, action: dict[str, Any]) -> None:
        """Record that an action has begun, and which open stories it may get the credit for.

        An alarm's own actions begin before its story does. So for an open story, every action is a
        later one.
        """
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
        """Update a task's nodes after an action, and take a failed action's credit away."""
        hosts = self._hosts.get(action["task"], set())
        if action["outcome"] == "failed":
            hosts.discard(action["target"])
            for story in self._open:
                if story.alarm["alarm"] == action["alarm"]:
                    story.actions_standing -= 1
        elif ACTION_KINDS[action["action"]].leaves_source:
            hosts.discard(action["source"])

    def _note_fault_end(self, fault: dict[str, Any]) -> None:
        """Record whether the fault of a story in trouble has ended by itself."""
        for story in self._open:
            if story.is_in_trouble and story.alarm["incident"] == fault["incident"]:
                story.has_fault_ended = fault["ended_by"] == "time"

    def _nodes_of(self, alarm: dict[str, Any]) -> set[str]:
        """Return the alarm's node, or all nodes of its chain."""
        if not alarm["chain"]:
            return {alarm["node"]}
        return set().union(*(self._hosts[stage] for stage in self._stages[alarm["chain"]]))

    def _outcome(self, story: Story, sample: Event) -> str:
        """Return how a story ends at this sample, or nothing if it stays open.

        This also updates the story's `is_in_trouble`.
        """
        alarm = story.alarm
        waited_s = sample.time_s - alarm["time_s"]
        if alarm["chain"]:
            miss_pct = sample.details["chains"][alarm["chain"]]["miss_pct"]
            memory_fits = True
            if_bad, if_good = "instances miss", "meets its deadline"
        else:
            node = sample.details["nodes"][alarm["node"]]
            miss_pct = node["miss_pct"]
            memory_fits = node["memory_pct"] <= 100
            if_bad = "jobs are late"
            if_good = "is empty" if math.isnan(node["qos_pct"]) else "meets its deadlines"
        periods = round(waited_s / self._period_s, 6)
        story.is_in_trouble = not (miss_pct <= _FEW_MISSES_PCT and memory_fits)
        if not story.is_in_trouble and periods >= _SETTLE:
            state = f"{subject(alarm)} {if_good}"
            return f"{_credit(story)}: {waited_s:g} s later, {state}."
        if periods >= _PATIENCE or sample.time_s >= self._simulation.duration_s:
            state = f"{miss_pct:.0f}% of its {if_bad}"
            if math.isnan(miss_pct):
                state = "no instance has ended"
            return f"Not solved after {waited_s:g} s: {state}."
        return ""


def _credit(story: Story) -> str:
    """Return the words that say what ended a story's trouble."""
    if story.has_fault_ended:
        return "It lasted until the fault ended by itself"
    if story.later_action_s is not None:
        return f"It took more actions, from {story.later_action_s:.1f} s on"
    if story.actions_standing:
        return "It worked"
    return "The actions failed, but it passed" if story.alarm["actions"] else "It passed"
