"""The true cause of an alarm, and of each suspect. Only labels, scores and controls see it."""

from collections.abc import Collection, Iterable, Mapping
from math import inf
from typing import NamedTuple, cast

from qosdx.rms.beliefs import CLUSTER, Target
from qosdx.sim.cluster import Cluster, Victim
from qosdx.sim.effect import NO_EFFECT, Effect, combine
from qosdx.sim.engine.node import Node
from qosdx.sim.engine.task import Task
from qosdx.sim.faults.fault import Injection
from qosdx.system.causes import HEALTHY
from qosdx.system.network import link_name, named_ends

_NOTABLE = 0.05  # of a core; drift alone moves a node of one core about this much


class _Resident(NamedTuple):
    """A replica, as it would load its node without any fault."""

    task: Task
    cpu: float
    memory_mb: float
    first: bool  # spin and leaks live in the first replica


class Truth(NamedTuple):
    """What really goes on on a node."""

    injection: Injection | None  # the fault that accounts for the alarm
    cpu: float  # demand, as a share of the node
    memory: float
    parts: Mapping[Injection, float]  # each live fault that touches the node, and its part

    @property
    def cause(self) -> str:
        """The label."""
        return cause_of(self.injection)


def truth(node: Node) -> Truth:
    """The live fault that accounts for most of the node's departure from its fault-free load.

    A fault's part is the mean of its effect alone and its effect on top of the others. It counts
    in the direction of the net departure, and for no more than that.
    """
    live = faults_on(victims_on(node))
    residents = residents_of(node)
    others = {each: tuple(other for other in live if other is not each) for each in live}
    needed = {(), tuple(live), *others.values(), *((each,) for each in live)}
    load = {faults: load_under(node, residents, faults) for faults in needed}
    free, actual = load[()], load[tuple(live)]
    parts = {each: max(map(_part, free, load[each,], load[others[each]], actual)) for each in live}
    crashes = [each for each in live if node.effects.get(each, NO_EFFECT).down]
    notable = [each for each in live if parts[each] >= _NOTABLE / node.spec.cores]
    main = crashes[0] if crashes else max(notable, key=parts.__getitem__, default=None)
    return Truth(main, *actual, parts | dict.fromkeys(crashes, inf))


def victims_on(node: Node) -> list[Victim]:
    """Return all that a fault can strike to affect a node: itself, and its tasks, even if away."""
    return [node, *(replica.task for replica in node.replicas), *node.absent]


def faults_on(victims: Iterable[Victim]) -> list[Injection]:
    """Return the faults that have an effect on any of these victims."""
    sources = dict.fromkeys(source for victim in victims for source in victim.effects)
    return cast(list[Injection], list(sources))


def fault_on(
    target: Target, cluster: Cluster, live: Iterable[Injection], at_alarm: Truth
) -> Injection | None:
    """A suspect's label: the live fault that strikes it. Of several, the largest at the alarm."""
    place = target.kind, target_name(target, cluster) if target != CLUSTER else ""
    on_it = [each for each in live if (each.fault.strikes, each.target) == place]
    return max(on_it, key=lambda each: at_alarm.parts.get(each, -inf), default=None)


def target_name(target: Target, cluster: Cluster) -> str:
    """What the tables call a suspect."""
    if target == CLUSTER:
        return "cluster"
    if target.kind == "link":
        return link_name(target.which, cluster.node_names)
    among = cluster.tasks if target.kind == "task" else cluster.nodes
    return among[target.which].spec.name


def target_of(injection: Injection, cluster: Cluster) -> Target:
    """Return what a fault strikes."""
    kind, name = injection.fault.strikes, injection.target
    if kind == "cluster":
        return CLUSTER
    if kind == "link":
        return Target(kind, named_ends(name, cluster.node_names))
    return Target(kind, (cluster.task_named if kind == "task" else cluster.node_named)[name].index)


def cause_of(injection: Injection | None) -> str:
    """What the tables call a fault, or the lack of one."""
    return injection.fault.cause if injection else HEALTHY


def _part(free: float, alone: float, without: float, actual: float) -> float:
    """A fault's part in a resource, from the loads with no fault, it alone, the others, and all."""
    part = (alone - free + actual - without) / 2
    if actual < free:
        part = -part
    # Of two faults that each exceed the net departure, the larger still wins.
    return min(part, abs(actual - free) + 1e-6 * part)


def residents_of(node: Node) -> list[_Resident]:
    """The node's replicas, and those that would be there but for a departure."""
    present = [(replica.task, replica.task.share, replica.first) for replica in node.replicas]
    absent = [(task, share, False) for task, share in node.absent.items() if task.enrolled]
    residents = []
    for task, share, first in (*present, *absent):
        level = task.spec.levels[task.level]
        cpu = level.cpu * task.spec.cost.mean * share * task.workload
        residents.append(_Resident(task, cpu, level.memory_mb, first))
    return residents


def load_under(
    node: Node, residents: list[_Resident], faults: Collection[Injection]
) -> tuple[float, float]:
    """The node's CPU demand, paging aside, and memory use if only `faults` were live."""
    work = spin = memory_mb = 0.0
    for resident in residents:
        effect = effect_of(faults, resident.task.effects)
        if effect.away:
            continue
        job_cpu = resident.cpu * effect.input * effect.item_cost
        work += job_cpu
        if resident.first:
            spin += effect.spin_cpu and node.spec.spin_within_a_core(effect.spin_cpu, job_cpu)
            memory_mb += resident.memory_mb + effect.leak_mb
        else:
            memory_mb += resident.memory_mb
    effect = effect_of(faults, node.effects)
    cpu = (work / effect.speed + spin) / node.spec.capacity + effect.foreign_cpu
    return cpu, memory_mb / node.spec.memory_mb


def effect_of(faults: Collection[Injection], effects: dict[object, Effect]) -> Effect:
    """What those of the faults do that are among the effects."""
    if not (faults and effects):
        return NO_EFFECT
    return combine([effects[each] for each in faults if each in effects])
