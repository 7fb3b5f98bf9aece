"""What a fault is, and one injection of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from qosdx.sim.cluster import Cluster
from qosdx.sim.effect import Effect
from qosdx.sim.engine.links import Link
from qosdx.sim.engine.node import Node
from qosdx.sim.engine.task import Task
from qosdx.sim.faults.course import Course

Effects = Mapping[Task, Effect] | Mapping[Node, Effect] | Mapping[Link, Effect]

_STEP = Course()


class Fault(Protocol):
    """A kind of fault. Subclass it, set `cause` and `strikes`, and write `effects`.

    cause            its name, and the label of the alarms that it accounts for
    strikes          what its target names: a "task", "node" or "link", or nothing for the "cluster"
    sizes            the range from which a random one's size is drawn
    size_limit       what any size must stay below
    ends_on_restart  whether it lives in its task's process, and so ends with that
    refresh_ns       how often its effects change, if they do
    countermeasures  the kinds of action to try first once it is diagnosed; by default any
    summary          what it does, in a few plain words
    size_meaning     what its size measures, in a few words; nothing if it has no size
    """

    cause: str
    strikes: str
    sizes: tuple[float, float] = (1.0, 1.0)
    size_limit: float = float("inf")
    ends_on_restart: bool = False
    refresh_ns: int | None = None
    countermeasures: tuple[str, ...] | None = None
    summary: str = ""
    size_meaning: str = "in the fault's own terms"

    def effects(self, cluster: Cluster, target: str, size: float, age_ns: int) -> Effects:
        """An `Effect` for each victim, `age_ns` after the fault began.

        Victims are values of `cluster.task_named` or `cluster.node_named`, or what
        `cluster.link_named(target)` returns.
        """


@dataclass(frozen=True, eq=False)
class Injection:
    """One occurrence of a fault."""

    fault: Fault
    target: str
    start_ns: int
    duration_ns: int
    size: float = 1.0
    course: Course = _STEP
