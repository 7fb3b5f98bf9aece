"""The true cause of an alarm. Only labels, scores and the control managers see it."""

from collections.abc import Collection
from functools import cache
from typing import NamedTuple, cast

from qosdx.sim.effect import Effect, combine
from qosdx.sim.engine.node import Node
from qosdx.sim.engine.task import Task
from qosdx.sim.faults.fault import Injection

HEALTHY = "healthy"
_NOTABLE = 0.05  # of the node's capacity


Share = tuple[dict[object, Effect], float, float, bool]  # effects, work, memory, first replica


class Truth(NamedTuple):
    injection: Injection | None  # the fault that accounts for the alarm
    others: tuple[str, ...]  # the causes of the other live faults that touch the node
    cpu: float  # demand, as a share of the node
    memory: float

    @property
    def cause(self) -> str:
        return self.injection.fault.cause if self.injection else HEALTHY


def truth(node: Node) -> Truth:
    """The live fault that accounts for most of the node's departure from its fault-free load.

    A fault's part is the mean of its effect alone and its effect on top of the others. It counts
    in the direction of the net departure, and for no more than that.
    """
    victims: tuple[Node | Task, ...] = (
        node,
        *(replica.task for replica in node.replicas),
        *node.absent,
    )
    live = cast(list[Injection], list({source: None for v in victims for source in v.effects}))
    shares = _shares(node)
    load = cache(lambda faults: _load(node, shares, faults))
    free, actual = load(()), load(tuple(live))
    parts = {}
    for injection in live:
        without = load(tuple(other for other in live if other is not injection))
        parts[injection] = max(map(_part, free, load((injection,)), without, actual))
    crashes = [injection for injection in live if getattr(node.effects.get(injection), "down", 0)]
    notable = [injection for injection in live if parts[injection] >= _NOTABLE]
    main = crashes[0] if crashes else max(notable, key=parts.__getitem__, default=None)
    return Truth(main, tuple(i.fault.cause for i in live if i is not main), *actual)


def _part(free: float, alone: float, without: float, actual: float) -> float:
    part = (alone - free + actual - without) / 2
    part = part if actual >= free else -part
    # Of two faults that each exceed the net departure, the larger still wins.
    return min(part, abs(actual - free) + 1e-6 * part)


def _shares(node: Node) -> list[Share]:
    """The node's replicas, and those that would be there but for a departure."""
    present = [(replica.task, replica.task.share, replica.first) for replica in node.replicas]
    absent = [(task, share, False) for task, share in node.absent.items() if task.enrolled]
    shares = []
    for task, share, first in (*present, *absent):
        level = task.spec.levels[task.level]
        work = level.cpu * task.spec.cost.mean * share * task.workload
        shares.append((task.effects, work, level.memory_mb, first))
    return shares


def _load(node: Node, shares: list[Share], faults: Collection[Injection]) -> tuple[float, float]:
    """The node's CPU demand, paging aside, and memory use if only `faults` were live."""
    work = spin = memory_mb = 0.0
    for effects, usual_work, usual_mb, first in shares:
        effect = combine([effects[fault] for fault in faults if fault in effects])
        if not effect.away:
            work += usual_work * effect.input * effect.item_cost
            spin += effect.spin_cpu * first
            memory_mb += usual_mb + effect.leak_mb * first
    effect = combine([node.effects[fault] for fault in faults if fault in node.effects])
    cpu = (work / effect.speed + spin) / node.spec.speed + effect.foreign_cpu
    return cpu, memory_mb / node.spec.memory_mb
