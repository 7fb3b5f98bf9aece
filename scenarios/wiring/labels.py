"""The true cause of an alarm. Only labels, scores and the control managers see it."""

from collections.abc import Collection
from functools import cache
from typing import NamedTuple, cast

from qosdx.scenarios.files.parts import HEALTHY
from qosdx.sim.effect import NO_EFFECT, Effect, combine
from qosdx.sim.engine.node import Node
from qosdx.sim.engine.task import Task
from qosdx.sim.faults.fault import Injection

_NOTABLE = 0.05  # of the node's capacity; drift alone moves a node about this much


class _Resident(NamedTuple):
    """A replica, as it would load its node without any fault."""

    effects: dict[object, Effect]  # on its task
    cpu: float
    memory_mb: float
    first: bool  # spin and leaks live in the first replica


class Truth(NamedTuple):
    """What really goes on on a node."""

    injection: Injection | None  # the fault that accounts for the alarm
    others: tuple[str, ...]  # the causes of the other live faults that touch the node
    cpu: float  # demand, as a share of the node
    memory: float

    @property
    def cause(self) -> str:
        """The label."""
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
    sources = dict.fromkeys(source for victim in victims for source in victim.effects)
    live = cast(list[Injection], list(sources))
    residents = _residents(node)
    load = cache(lambda faults: _load(node, residents, faults))
    free, actual = load(()), load(tuple(live))
    parts = {}
    for injection in live:
        without = load(tuple(other for other in live if other is not injection))
        parts[injection] = max(map(_part, free, load((injection,)), without, actual))
    crashes = [each for each in live if node.effects.get(each, NO_EFFECT).down]
    notable = [each for each in live if parts[each] >= _NOTABLE]
    main = crashes[0] if crashes else max(notable, key=parts.__getitem__, default=None)
    others = tuple(each.fault.cause for each in live if each is not main)
    return Truth(main, others, *actual)


def _part(free: float, alone: float, without: float, actual: float) -> float:
    """A fault's part in a resource, from the loads with no fault, it alone, the others, and all."""
    part = (alone - free + actual - without) / 2
    if actual < free:
        part = -part
    # Of two faults that each exceed the net departure, the larger still wins.
    return min(part, abs(actual - free) + 1e-6 * part)


def _residents(node: Node) -> list[_Resident]:
    """The node's replicas, and those that would be there but for a departure."""
    present = [(replica.task, replica.task.share, replica.first) for replica in node.replicas]
    absent = [(task, share, False) for task, share in node.absent.items() if task.enrolled]
    residents = []
    for task, share, first in (*present, *absent):
        level = task.spec.levels[task.level]
        cpu = level.cpu * task.spec.cost.mean * share * task.workload
        residents.append(_Resident(task.effects, cpu, level.memory_mb, first))
    return residents


def _load(
    node: Node, residents: list[_Resident], faults: Collection[Injection]
) -> tuple[float, float]:
    """The node's CPU demand, paging aside, and memory use if only `faults` were live."""
    work = spin = memory_mb = 0.0
    for resident in residents:
        effect = combine([resident.effects[each] for each in faults if each in resident.effects])
        if effect.away:
            continue
        work += resident.cpu * effect.input * effect.item_cost
        if resident.first:
            spin += effect.spin_cpu
            memory_mb += resident.memory_mb + effect.leak_mb
        else:
            memory_mb += resident.memory_mb
    effect = combine([node.effects[each] for each in faults if each in node.effects])
    cpu = (work / effect.speed + spin) / node.spec.speed + effect.foreign_cpu
    return cpu, memory_mb / node.spec.memory_mb
