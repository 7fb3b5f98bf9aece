"""A node while it runs: its cores, its memory, and the energy that they use.

The node turns its faults and its replicas' memory into the speed at which each replica's jobs run.
CPU is *stolen* when foreign processes or the tasks' spinning threads take it from the jobs.
"""

from qosdx.sim.effect import NO_EFFECT, Effect
from qosdx.sim.engine.schedule import Schedule
from qosdx.sim.engine.task import Replica, Task
from qosdx.sim.paging import paging_slowness
from qosdx.system.spec import NodeSpec

MOST_STOLEN = 0.95  # At most this share of each core is stolen, so jobs always make progress.


class Node:
    """A node while it runs. To change it or its replicas, settle it, change it, and `refresh`.

    Attributes:
        row: The node's row in the kernel, which holds its counters since the start of the run.
        replicas: The replicas on the node, whether up or down.
        absent: The tasks that have departed from here, each with its replica's share of its work.
        effects: The effect of each fault on the node.
        effect: Those effects combined.
        up: Whether the node runs. It is False while the node has crashed.
        crashes: The number of times that the node has crashed.
    """

    def __init__(self, spec: NodeSpec, index: int, schedule: Schedule) -> None:
        self.spec = spec
        self.index = index
        self.schedule = schedule
        self.row = schedule.row
        self.replicas = schedule.replicas
        self.absent: dict[Task, float] = {}
        self.effects: dict[object, Effect] = {}
        self.effect = NO_EFFECT
        self.up = True
        self.asleep = False
        self.crashes = 0
        self.row.ranks_spin = spec.ranks_spin and not self.row.asks_ranks
        self.refresh()

    @property
    def memory_load(self) -> float:
        """The share of the node's memory that is in use. Above 1, the node pages."""
        return self.row.memory_load

    def refresh(self) -> None:
        """Work out which replicas are up, and how fast their jobs run from now on."""
        spec, row = self.spec, self.row
        memory_mb = 0.0
        stolen = self.effect.foreign_cpu if self.up and not self.asleep else 0.0
        for replica in self.replicas:
            own, effect = replica.row, replica.task.effect
            up = self.up and not replica.holds
            spin_cpu = self._spin_cpu(replica) if up and effect.spin_cpu else 0.0
            own.up = up
            own.spin_cpu = spin_cpu
            stolen += spin_cpu
            memory_mb += replica.memory_mb
            if not up:
                self.schedule.discard_jobs(replica)
        if stolen > MOST_STOLEN:
            for replica in self.replicas:
                replica.row.spin_cpu *= MOST_STOLEN / stolen
        row.up = self.up
        row.base_w = spec.sleep_w if self.asleep else spec.idle_w
        row.stolen = min(stolen, MOST_STOLEN)
        row.memory_load = memory_mb / spec.memory_mb if self.up else 0.0
        paging = paging_slowness(row.memory_load)
        speed = spec.speed * self.effect.speed
        for replica in self.replicas:
            replica.row.stolen = taken = row.stolen - self._spin_behind(replica)
            self.schedule.set_slowness(replica, paging / (speed * (1 - taken)))

    def _spin_behind(self, replica: Replica) -> float:
        """Return the share of the node that goes to spinning threads which the replica outranks."""
        if not (self.row.ranks_spin and self.row.stolen):
            return 0.0
        rows = (other.row for other in self.replicas)
        return sum(other.spin_cpu for other in rows if other.rank_base > replica.row.rank_base)

    def _spin_cpu(self, replica: Replica) -> float:
        """Return the share of the node that the replica burns outside its jobs."""
        task = replica.task
        if not replica.first:
            return 0.0
        job_cpu = task.row.work_ns * task.spec.cost.mean / task.row.period_ns
        return self.spec.spin_within_a_core(task.effect.spin_cpu, job_cpu) / self.spec.capacity
