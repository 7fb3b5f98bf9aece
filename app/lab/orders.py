"""An action that a student orders: which ones are possible, what they cost, and how they end."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from qosdx.core.errors import InputError
from qosdx.lab import words
from qosdx.lab.frames import Frame
from qosdx.scenarios.files.schema import ScenarioFile
from qosdx.system.actions import ACTION_KINDS
from qosdx.system.spec import TaskSpec

LEVEL = "level"  # This one choice stands for lower_qos and raise_qos.
OFFERS = {LEVEL: "Set its level"} | {
    name: kind.offer for name, kind in ACTION_KINDS.items() if kind.offer
}


class Order(NamedTuple):
    """An action in the terms of `Simulation.act`."""

    kind: str
    task: str
    source: str | None = None
    target: str | None = None
    level: int | None = None

    def described(self) -> str:
        """Return it in the words of the tables, which `Simulation.what_if` takes."""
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
    """An order that has begun, and how it has ended."""

    order: Order
    start_s: float
    end_s: float | None = None
    trouble: str = ""  # If it was of no use, this says why.

    def is_told_by(self, action: dict[str, Any]) -> bool:
        """Tell whether this row of `Result.actions` is about it."""
        own = self.start_s, self.order.kind, self.order.task
        return own == (action["time_s"], action["action"], action["task"])

    def end(self, action: dict[str, Any], down_nodes: set[str]) -> None:
        """Take the outcome from its row of `Result.actions`."""
        self.end_s, node = action["end_s"], self.order.target or self.order.source
        needs_node = self.order.target or ACTION_KINDS[self.order.kind].restarts
        if needs_node and node in down_nodes:
            self.trouble = f"{node} crashed meanwhile"
        elif action["outcome"] == "failed":
            self.trouble = "it had no effect, as happens now and then in this scenario"


def down_nodes(frame: Frame, nodes: list[str]) -> set[str]:
    """Return the nodes that have crashed."""
    return {node for node, state in zip(nodes, frame.states, strict=True) if state == "down"}


def targets(frame: Frame, nodes: list[str], task: str) -> dict[str, str]:
    """Return the nodes that can take a replica of the task with their words, the emptiest first."""
    found = {}
    for index in frame.full_demand_pct.argsort(kind="stable"):
        node, state = nodes[index], frame.states[index]
        if state != "down" and node not in frame.places[task].nodes:
            load = f"needs {frame.full_demand_pct[index]:.0f}% at top levels"
            found[node] = f"{node} ({'asleep' if state == 'asleep' else load})"
    return found


def check(order: Order, crashed: set[str]) -> None:
    """Raises InputError if the order counts on a node that has crashed."""
    if order.target in crashed:
        raise InputError(f"{order.target} is down. Choose a node that is up.")
    if order.kind == "restart" and order.source in crashed:
        raise InputError(f"{order.source} is down, so nothing can restart there. Move the task.")


def possible_kinds(
    spec: TaskSpec, file: ScenarioFile, hosts: tuple[str, ...], is_on_crashed: bool
) -> list[str]:
    """Return those of `OFFERS` that suit a task with replicas on `hosts`."""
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
    """Return what an order costs, in words. Its task earns the share `worth` of all utility."""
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
