"""The actions that a manager can take.

Each kind of action is declared once, in `ACTION_KINDS`. The checks of a plan, the enactor's
records, the keys of a scenario and the lab's menu all follow from that table.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple


@dataclass(frozen=True)
class ActionKind:
    """What a kind of action needs, and what it changes."""

    operation: str  # The simulator's actuators carry it out with their method of this name.
    needs: tuple[str, ...]  # An `Action` of this kind must set these fields.
    leaves_source: bool = False  # The replica on the source node is gone afterwards.
    restarts: bool = False  # The replica gets a new process, which ends the faults in the old one.
    admits: bool = False  # The task is one that waits for admission.
    sleeps: bool = False  # The source node is asleep afterwards.
    restores: bool = False  # It undoes an earlier action, so it suits every cause.
    is_countermeasure: bool = True  # A cause may list it among the actions to try first.
    offer: str = ""  # The lab offers it in these words, or not at all if there are none.

    @cached_property
    def acts_on_task(self) -> bool:
        """Whether it is about a task. If not, it is about its source node."""
        return "task" in self.needs

    @cached_property
    def sets_level(self) -> bool:
        """Whether it changes the task's QoS level, on all of the task's nodes."""
        return "level" in self.needs

    @cached_property
    def has_target(self) -> bool:
        """Whether the task has a replica on the target node afterwards."""
        return "target" in self.needs

    @cached_property
    def is_move(self) -> bool:
        """Whether a replica goes from the source node to the target node."""
        return self.leaves_source and self.has_target

    @cached_property
    def changes_hosts(self) -> bool:
        """Whether the task's replicas are on other nodes afterwards."""
        return self.leaves_source or self.has_target


_LEVEL, _TARGET = ("task", "level"), ("task", "target")

ACTION_KINDS = {
    "lower_qos": ActionKind("set_level", _LEVEL),
    "raise_qos": ActionKind("set_level", _LEVEL, restores=True),
    # A replica leaves the node of the alarm.
    "migrate": ActionKind("move", _TARGET, leaves_source=True, offer="Move it to another node"),
    # A replica of a busy node comes to the node of the alarm.
    "rebalance": ActionKind("move", _TARGET, leaves_source=True),
    "replicate": ActionKind("replicate", _TARGET, offer="Share its work with a replica"),
    "drop_replica": ActionKind(
        "drop", ("task",), leaves_source=True, restores=True, offer="Drop this replica"
    ),
    "restart": ActionKind("restart", ("task",), restarts=True, offer="Restart it"),
    # A replica of a silent node starts anew elsewhere.
    "evacuate": ActionKind("move", _TARGET, leaves_source=True, restarts=True),
    # A replica leaves a node that is to sleep.
    "consolidate": ActionKind("move", _TARGET, leaves_source=True),
    "admit": ActionKind("admit", _TARGET, admits=True, is_countermeasure=False),
    "sleep": ActionKind("sleep", ("source",), sleeps=True, is_countermeasure=False),
}

COUNTERMEASURE_KINDS = tuple(name for name, kind in ACTION_KINDS.items() if kind.is_countermeasure)


class Action(NamedTuple):
    """One step of a plan. Tasks, nodes and levels are indexes from 0, and -1 where none applies.

    kind                                        needs
    lower_qos, raise_qos                        task, level
    migrate, rebalance, evacuate, consolidate   task, target, and a source unless it is the first
    replicate, admit (a waiting task)           task, target
    drop_replica, restart                       task, and a source unless it is the first
    sleep                                       source, an empty node

    An action that lacks one of these, or cannot be carried out, raises InputError when enacted.
    """

    kind: str
    task: int = -1
    source: int = -1
    target: int = -1
    level: int = -1

    @property
    def traits(self) -> ActionKind:
        """The declaration of this kind of action."""
        return ACTION_KINDS[self.kind]

    def applied_to(self, nodes: tuple[int, ...]) -> tuple[int, ...]:
        """Return the nodes of the task's replicas after this action, given those before it."""
        if not ACTION_KINDS[self.kind].changes_hosts:
            return nodes
        added = (self.target,) if self.target >= 0 else ()
        if self.source < 0:
            return nodes + added
        if self.source not in nodes:
            return nodes
        at = nodes.index(self.source)
        return nodes[:at] + added + nodes[at + 1 :]


def describe(action: Action, tasks: Sequence[str], nodes: Sequence[str]) -> str:
    """Put an action into words, such as "migrate video from n1 to n2". Levels count from 1."""
    if not action.traits.acts_on_task:
        return f"{action.kind} {nodes[action.source]}"
    words = [action.kind, tasks[action.task]]
    if action.source >= 0:
        words.append(f"from {nodes[action.source]}")
    if action.traits.has_target:
        words.append(f"to {nodes[action.target]}")
    if action.traits.sets_level:
        words.append(f"to level {action.level + 1}")
    return " ".join(words)
