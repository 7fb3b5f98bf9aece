"""Faults inside a task's process, which follow it when it moves and end when it restarts."""

from qosdx.core.units import SECOND
from qosdx.sim.cluster import Cluster
from qosdx.sim.effect import Effect
from qosdx.sim.faults.fault import Effects, Fault


class Runaway(Fault):
    """A thread spins, using `size` times the task's usual CPU."""

    cause, strikes, sizes = "runaway", "task", (2.0, 5.0)
    summary, size_meaning = "a thread spins inside a task", "times the task's usual CPU"
    countermeasures = ("restart",)
    ends_on_restart = True

    def effects(self, cluster: Cluster, target: str, size: float, age_ns: int) -> Effects:
        """Return a spinning thread in the task, sized by the CPU of the task's top level."""
        task = cluster.task_named[target]
        return {task: Effect(spin_cpu=size * task.spec.levels[-1].cpu)}


class MemoryLeak(Fault):
    """Each second the task leaks the share `size` of the memory of the node it started on."""

    cause, strikes, sizes = "memory_leak", "task", (0.004, 0.012)
    summary, size_meaning = "a task leaks memory", "share of the node's memory each second"
    countermeasures = ("restart",)
    ends_on_restart = True
    refresh_ns = SECOND

    def effects(self, cluster: Cluster, target: str, size: float, age_ns: int) -> Effects:
        """Return the memory that the task has leaked since the fault began."""
        task = cluster.task_named[target]
        memory_mb = cluster.nodes[task.spec.nodes[0]].spec.memory_mb
        return {task: Effect(leak_mb=size * memory_mb * age_ns / SECOND)}
