"""Works out the true cause of an alarm, and of each of its suspects.

A *label* is the right answer to a diagnosis: the fault that is really to blame, or "healthy". A
*suspect* is a task, a node, a link or the cluster that the manager examines at an alarm. A fault is
*live* from its start to its end. Labels are computed from the simulator's true state, so they reach
only the tables, the scores, and the control managers `oracle` and `wrong`.
"""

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

# A fault becomes a label only if it changes the load by this share of a core. The drift of the
# inputs alone moves a node of one core about as much.
_NOTABLE = 0.05


class _Resident(NamedTuple):
    """A replica, with the load that it would put on its node without any fault.

    Attributes:
        task: The task to which the replica belongs.
        cpu: Its demand, as a share of a core of speed 1.
        memory_mb: The memory that its task's level declares.
        first: Whether it is the task's first replica, which hosts spinning threads and leaks.
    """

    task: Task
    cpu: float
    memory_mb: float
    first: bool


class Truth(NamedTuple):
    """The true state of a node, without the monitors' noise.

    Attributes:
        injection: The fault that accounts for an alarm now, or None if no fault does.
        cpu: The demand for CPU as a share of the node, which can exceed 1.
        memory: The memory in use as a share of the node's, which can exceed 1.
        parts: How much of the trouble each live fault on the node explains. A crash has infinity.
    """

    injection: Injection | None
    cpu: float
    memory: float
    parts: Mapping[Injection, float]

    @property
    def cause(self) -> str:
        """The name of the fault that accounts for the alarm, or "healthy"."""
        return cause_of(self.injection)


def truth(node: Node) -> Truth:
    """Return a node's true load, and the fault that explains most of its deviation.

    The deviation is the difference from the load that the node would have without faults. A fault's
    part in it is the mean of two effects: the one that the fault has alone, and the one that it
    adds to the other faults. A crash takes precedence over all other faults.
    """
    live = faults_on(victims_on(node))
    residents = residents_of(node)
    others = {}
    for fault in live:
        others[fault] = tuple(other for other in live if other is not fault)
    # The load is computed once for each distinct set of faults.
    needed = {(), tuple(live), *others.values(), *((each,) for each in live)}
    load = {faults: load_under(node, residents, faults) for faults in needed}
    free, actual = load[()], load[tuple(live)]
    parts = {}
    for fault in live:
        alone, without = load[(fault,)], load[others[fault]]
        cpu_part, memory_part = map(_part, free, alone, without, actual)
        parts[fault] = max(cpu_part, memory_part)
    crashes = [each for each in live if node.effects.get(each, NO_EFFECT).down]
    notable = [each for each in live if parts[each] >= _NOTABLE / node.spec.cores]
    main = crashes[0] if crashes else max(notable, key=parts.__getitem__, default=None)
    return Truth(main, *actual, parts | dict.fromkeys(crashes, inf))


def victims_on(node: Node) -> list[Victim]:
    """Return all that a fault can strike to affect a node: itself, and its tasks even if away."""
    return [node, *(replica.task for replica in node.replicas), *node.absent]


def faults_on(victims: Iterable[Victim]) -> list[Injection]:
    """Return the faults that have an effect on any of these victims."""
    sources = dict.fromkeys(source for victim in victims for source in victim.effects)
    return cast(list[Injection], list(sources))


def fault_on(
    target: Target, cluster: Cluster, live: Iterable[Injection], at_alarm: Truth
) -> Injection | None:
    """Return a suspect's label: the live fault that strikes it, or None if it is healthy.

    Args:
        target: The suspect.
        cluster: The cluster, which gives the suspect's name.
        live: The faults that have begun and not yet ended.
        at_alarm: The truth at the alarm. Of several faults on the suspect, the one with the largest
            part in it is returned.
    """
    name = target_name(target, cluster) if target != CLUSTER else ""
    place = target.kind, name
    on_it = [each for each in live if (each.fault.strikes, each.target) == place]
    return max(on_it, key=lambda each: at_alarm.parts.get(each, -inf), default=None)


def target_name(target: Target, cluster: Cluster) -> str:
    """Return the name of a task, a node or a link as the tables give it, or "cluster"."""
    if target == CLUSTER:
        return "cluster"
    if target.kind == "link":
        return link_name(target.which, cluster.node_names)
    among = cluster.tasks if target.kind == "task" else cluster.nodes
    return among[target.which].spec.name


def target_of(injection: Injection, cluster: Cluster) -> Target:
    """Return the task, the node, the link or the cluster that a fault strikes."""
    kind, name = injection.fault.strikes, injection.target
    if kind == "cluster":
        return CLUSTER
    if kind == "link":
        return Target(kind, named_ends(name, cluster.node_names))
    if kind == "task":
        return Target(kind, cluster.task_named[name].index)
    return Target(kind, cluster.node_named[name].index)


def cause_of(injection: Injection | None) -> str:
    """Return the name of a fault's cause, such as "surge", or "healthy" for None."""
    return injection.fault.cause if injection else HEALTHY


def _part(free: float, alone: float, without: float, actual: float) -> float:
    """Return a fault's part in the deviation of one resource, which is CPU or memory.

    The part is positive in the direction of the net deviation, and is capped at about its size.

    Args:
        free: The load without any fault.
        alone: The load with this fault only.
        without: The load with all live faults but this one.
        actual: The load with all live faults.
    """
    part = (alone - free + actual - without) / 2
    if actual < free:
        part = -part
    # The small term breaks the tie between two faults that both reach the cap, in favour of the
    # larger one.
    return min(part, abs(actual - free) + 1e-6 * part)


def residents_of(node: Node) -> list[_Resident]:
    """Return the node's replicas, and those that a `departure` fault has taken from it."""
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
    """Return the load that a node would have if only some faults were live.

    Args:
        node: The node, whose speed and memory the load is measured against.
        residents: The replicas to count, from `residents_of`.
        faults: The faults that are taken to be live.

    Returns:
        The demand for CPU and the memory in use, both as shares of the node. The slowdown from
        paging is left out.
    """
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
    """Return the combined effect of some faults on one task, node or link.

    Args:
        faults: The faults to count. One that does not touch this victim adds nothing.
        effects: The victim's present effects, by the fault that causes each.
    """
    if not (faults and effects):
        return NO_EFFECT
    return combine([effects[each] for each in faults if each in effects])
