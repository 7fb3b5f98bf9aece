"""The protocol for a kind of fault, and the record of one injection of it.

A fault's *target* is the name of the task, node or link that it is aimed at. Its *victims* are the
objects of the cluster on which it has an effect.
"""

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

    Attributes:
        cause: The fault's name, which also labels the alarms that it accounts for. If you leave it
            out, it is the name under which you pass the fault, or else that of its class.
        strikes: The kind of its target: "task", "node", "link", or "cluster", which needs none.
        sizes: The range from which the size of a random injection is drawn.
        size_limit: The value that any size must stay below.
        ends_on_restart: Whether the fault lives in its task's process, so that a restart ends it.
        refresh_ns: How often `effects` is called again, for a fault that changes with its age. With
            None, it is called again only at the steps of a ramp or a wobble.
        countermeasures: The kinds of action to try first once the fault is diagnosed, such as
            `("migrate", "lower_qos")`. None stands for all kinds.
        summary: What the fault does, in a few plain words, for the lab.
        size_meaning: What the size measures, in a few words, or "" if the fault has no size.

    Examples:
        >>> import qosdx
        >>> from qosdx.sim import Effect, Fault
        >>> class Overheating(Fault):
        ...     cause = "overheating"
        ...     strikes = "node"
        ...     sizes = (0.4, 0.6)  # The node loses this share of its speed.
        ...
        ...     def effects(self, cluster, target, size, age_ns):
        ...         return {cluster.node_named[target]: Effect(speed=1 - size)}
        >>> script = [{"cause": "overheating", "target": "left", "at": "1s"}]
        >>> scenario = qosdx.load_scenario(
        ...     "first-look",
        ...     {"duration": "3s", "faults.script": script},
        ...     plugins=[{"FAULTS": {"overheating": Overheating()}}],
        ... )
        >>> qosdx.run(scenario, manager="none").totals["miss_pct"] > 0
        True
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
        """Return the effect of the fault on each of its victims.

        Args:
            cluster: The simulated cluster, in which to look up the victims. A victim is a value of
                `cluster.task_named` or `cluster.node_named`, or what `cluster.link_named(target)`
                returns. Do not change the cluster.
            target: The name of the task, node or link that is struck, or "" for the cluster.
            size: The size of this injection, in the fault's own terms.
            age_ns: The time since the fault began.

        Returns:
            A mapping from each victim to its `Effect` at full strength. Any ramp or wobble is
            applied afterwards. Anything else, or an effect that does not suit its victim, stops the
            run with an `InputError`.
        """


@dataclass(frozen=True, eq=False)
class Injection:
    """One occurrence of a fault in a run."""

    fault: Fault
    target: str  # This names the task, node or link that is struck. It is "" for the cluster.
    start_ns: int
    duration_ns: int  # The fault ends after this time, unless a restart ends it sooner.
    size: float = 1.0  # The fault's `size_meaning` says what this measures.
    course: Course = _STEP  # This says how the fault ramps up and wobbles.
