"""What the manager can do, and which of it fits which cause."""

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
    "healthy": ("lower_qos", "raise_qos", "consolidate"),
}


class Action(NamedTuple):
    """One step. Tasks, nodes and levels are indexes, and -1 where they do not apply.

    `kind` is one of `KINDS`, or "admit" for a waiting task, or "sleep" for an emptied node.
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
        moved = (self.target if node == self.source else node for node in nodes)
        return tuple(node for node in moved if node >= 0)


class Plan(NamedTuple):
    """A manager's answer to one alarm."""

    actions: tuple[Action, ...] = ()
    candidates: int = 0  # how many different actions it scored
    widened: bool = False  # it looked beyond the countermeasures of the diagnosed cause
