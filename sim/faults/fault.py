"""What a fault is, and one injection of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from qosdx.sim.cluster import Cluster
from qosdx.sim.effect import Effect
from qosdx.sim.engine.node import Node
from qosdx.sim.engine.task import Task

Effects = Mapping[Task, Effect] | Mapping[Node, Effect]


class Fault(Protocol):
    """A kind of fault. Subclass it for the defaults."""

    cause: str
    strikes: str  # what its target names: a "task", a "node", or nothing for the "cluster"
    sizes: tuple[float, float] = (1.0, 1.0)  # the range from which a size is drawn
    size_limit: float = float("inf")  # a size must stay below it
    ends_on_restart: bool = False
    refresh_ns: int | None = None  # how often its effects change, if they do

    def effects(self, cluster: Cluster, target: str, size: float, age_ns: int) -> Effects:
        """What it does to which tasks or nodes, `age_ns` after it began."""


@dataclass(frozen=True, eq=False)
class Injection:
    """One occurrence of a fault."""

    fault: Fault
    target: str
    start_ns: int
    duration_ns: int
    size: float = 1.0
