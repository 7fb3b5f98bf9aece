"""The actions that a manager can take, such as lowering a task's quality or moving it.

A task runs as one or more *replicas*, each on its own node. An action's *source* is the node that
the replica is on, and its *target* is the node that gets a replica.

Each kind of action is declared once, in `ACTION_KINDS`. The checks of a plan, the enactor's
records, the keys of a scenario and the lab's menu all follow from that table.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple


@dataclass(frozen=True)
class ActionKind:
    """The declaration of one kind of action: which fields it needs, and what it changes."""

    operation: str  # The simulator's actuators carry out the action with their method of this name.
    needs: tuple[str, ...]  # An `Action` of this kind must set these fields.
    leaves_source: bool = False  # The replica on the source node is gone afterwards.
    restarts: bool = False  # The replica gets a new process, which ends the faults in the old one.
    admits: bool = False  # The task is one that waits for admission.
    sleeps: bool = False  # The source node is asleep afterwards.
    restores: bool = False  # The action undoes an earlier one, so it suits every cause.
    is_countermeasure: bool = True  # A cause may list this kind among those to try first.
    offer: str = ""  # The lab's menu shows the action in these words. Without any, it is left out.

    @cached_property
    def acts_on_task(self) -> bool:
        """Whether the action is about a task. If not, it is about its source node."""
        return "task" in self.needs

    @cached_property
    def sets_level(self) -> bool:
        """Whether the action changes the task's QoS level, on all of the task's nodes."""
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
        """Whether the action changes the set of nodes on which the task has replicas."""
        return self.leaves_source or self.has_target


# Most kinds of action need one of these two sets of fields.
_LEVEL = ("task", "level")
_TARGET = ("task", "target")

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
    """One step of a manager's plan.

    Tasks, nodes and levels are indexes from 0. A field that does not apply is -1.

    | `kind` | Needs | What it does |
    |---|---|---|
    | `lower_qos`, `raise_qos` | `task`, `level` | Sets the QoS level of all the task's replicas. |
    | `migrate`, `rebalance`, `consolidate` | `task`, `target` | Moves a replica. |
    | `evacuate` | `task`, `target` | Starts a replica of a silent node anew on the target. |
    | `replicate` | `task`, `target` | Adds a replica, which takes a share of the work. |
    | `admit` | `task`, `target` | Places a task that waits for admission. |
    | `drop_replica` | `task` | Removes a replica. |
    | `restart` | `task` | Gives a replica a new process. |
    | `sleep` | `source` | Puts an empty node to sleep. |

    An action is checked when it is enacted, not when it is made. If it lacks a field that it needs,
    or cannot be carried out, the run stops with an `InputError`.

    Attributes:
        kind: One of the kinds in the table.
        task: The task to act on.
        source: The node of the replica to move, drop or restart. With -1, the task's first replica
            is taken. For `sleep`, it is the node to put to sleep.
        target: The node that gets a replica of the task.
        level: The new QoS level. Level 0 is the lowest quality.

    Examples:
        >>> from qosdx.rms import Action
        >>> move = Action("migrate", task=3, source=0, target=2)
        >>> move.applied_to((0, 1))
        (2, 1)
        >>> Action("lower_qos", task=3, level=0)
        Action(kind='lower_qos', task=3, source=-1, target=-1, level=0)
    """

    kind: str
    task: int = -1
    source: int = -1
    target: int = -1
    level: int = -1

    @property
    def traits(self) -> ActionKind:
        """The declaration of this action's kind: which fields it needs, and what it changes."""
        return ACTION_KINDS[self.kind]

    def applied_to(self, nodes: tuple[int, ...]) -> tuple[int, ...]:
        """Return the nodes of the task's replicas after this action.

        Args:
            nodes: The nodes of the task's replicas before the action, the first replica's first.

        Returns:
            The nodes afterwards. The target takes the place of the source, or comes last if the
            action names no source. If the source is not among `nodes`, they stay as they are.

        Raises:
            KeyError: If the action's kind is unknown.
        """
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
    """Return an action in words, such as "migrate video from n1 to n2".

    Args:
        action: The action. The words count its level from 1, as scenario files do.
        tasks: The names of the tasks, by index.
        nodes: The names of the nodes, by index.
    """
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
