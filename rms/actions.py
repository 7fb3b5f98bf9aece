"""What the manager can do, and which of it fits which cause."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

KINDS = (
    "lower_qos",
    "raise_qos",
    "migrate",  # a replica leaves the alarmed node
    "rebalance",  # a replica of a busy node comes to the alarmed one
    "replicate",
    "drop_replica",
    "restart",
    "evacuate",  # a replica of a silent node starts elsewhere
    "consolidate",  # a replica leaves a node that is to sleep
)
MOVES = ("migrate", "rebalance", "evacuate", "consolidate")  # they differ only in their purpose
RESTARTING = ("restart", "evacuate")  # these give the task a new process
RESTORING = frozenset({"raise_qos", "drop_replica"})  # these undo earlier actions, for any cause

# Migration cures no surge, but spreading the load first lets fewer levels fall.
COUNTERMEASURES: dict[str, tuple[str, ...]] = {
    "surge": ("replicate", "migrate", "lower_qos"),
    "global_surge": ("lower_qos", "migrate"),
    "heavy_input": ("replicate", "migrate", "lower_qos"),
    "runaway": ("restart",),
    "memory_leak": ("restart",),
    "cpu_hog": ("migrate", "lower_qos"),
    "throttle": ("migrate", "lower_qos"),
    "crash": ("evacuate",),
    "lull": ("raise_qos", "consolidate"),
    "departure": ("rebalance", "raise_qos"),
    "congested_link": ("migrate", "lower_qos"),
    "lossy_link": ("migrate",),
    "healthy": ("lower_qos", "raise_qos", "consolidate"),
}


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

    def applied_to(self, nodes: tuple[int, ...]) -> tuple[int, ...]:
        """Where the task's replicas are after this action."""
        if self.kind == "restart":
            return nodes
        if self.source < 0:
            return nodes if self.target < 0 else (*nodes, self.target)
        if self.source not in nodes:
            return nodes
        at = nodes.index(self.source)
        return nodes[:at] + ((self.target,) if self.target >= 0 else ()) + nodes[at + 1 :]


class Plan(NamedTuple):
    """A manager's answer: the actions to start now, in order. `Plan()` does nothing."""

    actions: tuple[Action, ...] = ()
    candidates: int = 0  # how many different actions it scored
    widened: bool = False  # it looked beyond the countermeasures of the diagnosed cause


class Weighed(NamedTuple):
    """What a planner looked at: moves, replicas and restarts, and changes of level."""

    actions: Mapping[Action, float]  # each one's net utility; of a loser, at most
    levels: Collection[tuple[int, int]]  # of a task and a level


class WeighedPlan(Plan):
    """A plan that also tells what it was chosen from."""

    weighed: Weighed | None = None  # A copy made by `_replace` is no longer what was weighed.


@dataclass(slots=True)
class Enactment:
    """One action on record."""

    action: Action
    start_ns: int
    alarm: int | None  # the number of the alarm that it answers, if any
    end_ns: int | None = None
    outcome: str = "under_way"  # then "done" or "failed"
