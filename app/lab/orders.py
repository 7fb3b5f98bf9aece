"""The actions that a student can take: which are possible, what they cost, and how they end.

An order is an action that the student has chosen, such as moving a task. A deed is an order that
has begun in a run. Tasks and nodes go by their names here, and levels count from 1.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

from qosdx.core.errors import InputError
from qosdx.lab import words
from qosdx.lab.frames import Frame
from qosdx.scenarios.files.schema import ScenarioFile
from qosdx.system.actions import ACTION_KINDS
from qosdx.system.spec import TaskSpec

LEVEL = "level"  # The menu of actions has this one entry for both lower_qos and raise_qos.
# These are the labels of that menu, by the kind of action.
OFFERS = {LEVEL: "Set its level"} | {
    name: kind.offer for name, kind in ACTION_KINDS.items() if kind.offer
}


class Order(NamedTuple):
    """An action that the student has chosen, in the terms of `Simulation.act`.

    Attributes:
        kind: The kind of action, such as "migrate".
        task: The task to act on.
        source: The node of the replica to move, drop or restart, or None for other actions.
        target: The node that gets a replica, or None if no node does.
        level: The new level, from 1, or None unless the action changes the level.
    """

    kind: str
    task: str
    source: str | None = None
    target: str | None = None
    level: int | None = None

    def described(self) -> str:
        """Return the order as a run's tables word it, such as "lower_qos video to level 1".

        `Simulation.what_if` takes actions in this form. `str(order)` gives the lab's plainer words.
        """
        parts = [self.kind, self.task]
        if self.source:
            parts.append(f"from {self.source}")
        if self.target:
            parts.append(f"to {self.target}")
        if self.level:
            parts.append(f"to level {self.level}")
        return " ".join(parts)

    def __str__(self) -> str:
        if self.kind == "restart":
            return f"restart {self.task}"
        return words.actions(self.described())


@dataclass
class Deed:
    """An order that has begun, and how it has ended.

    Attributes:
        order: What the student chose.
        start_s: The simulated time at which the action began.
        end_s: The time at which it ended, or None while it is under way.
        trouble: The reason why the action was of no use, or "" if there is none.
    """

    order: Order
    start_s: float
    end_s: float | None = None
    trouble: str = ""

    def is_told_by(self, action: dict[str, Any]) -> bool:
        """Return whether `action`, a row of `Result.actions`, is the record of this deed."""
        own = self.start_s, self.order.kind, self.order.task
        return own == (action["time_s"], action["action"], action["task"])

    def end(self, action: dict[str, Any], down_nodes: set[str]) -> None:
        """Record when the deed ended, and whether it was of use.

        Args:
            action: The deed's row of `Result.actions`.
            down_nodes: The nodes that are down after a crash, now that the action has ended.
        """
        self.end_s = action["end_s"]
        node = self.order.target or self.order.source
        needs_node = self.order.target or ACTION_KINDS[self.order.kind].restarts
        if needs_node and node in down_nodes:
            self.trouble = f"{node} crashed meanwhile"
        elif action["outcome"] == "failed":
            self.trouble = "it had no effect, as happens now and then in this scenario"


def down_nodes(frame: Frame, nodes: list[str]) -> set[str]:
    """Return those of the run's `nodes` that are down after a crash, in this frame."""
    return {node for node, state in zip(nodes, frame.states, strict=True) if state == "down"}


def targets(frame: Frame, nodes: list[str], task: str) -> dict[str, str]:
    """Return the nodes that can take a replica of the task, as the options of a menu.

    Args:
        frame: The state of the cluster.
        nodes: The names of all nodes, in the frame's order.
        task: The task that would get the replica.

    Returns:
        Each node's label, by the node's name. The node with the least demand at top levels
        comes first.
    """
    found = {}
    for index in frame.full_demand_pct.argsort(kind="stable"):
        node, state = nodes[index], frame.states[index]
        if state != "down" and node not in frame.places[task].nodes:
            load = f"needs {frame.full_demand_pct[index]:.0f}% at top levels"
            found[node] = f"{node} ({'asleep' if state == 'asleep' else load})"
    return found


def check(order: Order, crashed: set[str]) -> None:
    """Check that an order does not depend on one of the `crashed` nodes.

    Raises:
        InputError: If the order's target is down, or it restarts a task on a node that is down.
    """
    if order.target in crashed:
        raise InputError(f"{order.target} is down. Choose a node that is up.")
    if order.kind == "restart" and order.source in crashed:
        raise InputError(f"{order.source} is down, so nothing can restart there. Move the task.")


def possible_kinds(
    spec: TaskSpec, file: ScenarioFile, hosts: tuple[str, ...], is_on_crashed: bool
) -> list[str]:
    """Return the keys of `OFFERS` that are possible for a task.

    Args:
        spec: The task's declaration.
        file: The scenario, which limits the number of replicas unless the task does.
        hosts: The nodes that have a replica of the task.
        is_on_crashed: Whether the replica to act on is on a node that has crashed.
    """
    can_move = bool(hosts) and not spec.pinned
    suits = {
        LEVEL: len(spec.levels) > 1 and not is_on_crashed,
        "migrate": can_move,
        "replicate": can_move and len(hosts) < (spec.max_replicas or file.actions.max_replicas),
        "drop_replica": can_move and len(hosts) > 1,
        "restart": bool(hosts) and not is_on_crashed,
    }
    return [kind for kind in OFFERS if suits.get(kind, True)]


def price(order: Order, spec: TaskSpec, file: ScenarioFile, worth: float) -> str:
    """Return a sentence or two that tell the student what an order costs.

    Args:
        order: The order, which need not have begun.
        spec: The declaration of the order's task.
        file: The scenario, which says how long each action takes.
        worth: The share of all utility that is lost while the task is down.
    """
    costs, traits = file.actions, ACTION_KINDS[order.kind]
    if order.level:
        level, top = spec.levels[order.level - 1], spec.levels[-1]
        return (
            f"At level {order.level} it needs {level.cpu:.0%} of a core, and earns "
            f"{level.utility / top.utility:.0%} of its worth."
        )
    what, down_ns = "It is down", costs.restart_ns
    if traits.is_move and not traits.restarts:
        down_ns = costs.move_ns(spec.levels[-1].memory_mb)
    elif not traits.restarts:
        what, down_ns = "That replica's share of the input is lost", costs.migration_ns
    lost_pct = 100 * worth * min(1.0, down_ns / file.duration_ns)
    return (
        f"{what} for {words.span(down_ns)}. That costs up to {lost_pct:.2g}% of the run's utility."
    )
