"""A node while it runs: its cores, its memory, and the energy that they use."""

from qosdx.sim.effect import NO_EFFECT, Effect
from qosdx.sim.engine.schedule import Schedule
from qosdx.sim.engine.task import Replica, Task
from qosdx.sim.paging import paging_slowness
from qosdx.system.spec import NodeSpec

MOST_STOLEN = 0.95  # whatever else runs, jobs keep a little of each core


class Node:
    """To change a node or its replicas: settle it, change it, and `refresh`.

    Its `row` holds its counters since the start.
    """

    def __init__(self, spec: NodeSpec, index: int, schedule: Schedule) -> None:
        self.spec = spec
        self.index = index
        self.schedule = schedule
        self.row = schedule.row
        self.replicas = schedule.replicas
        self.absent: dict[Task, float] = {}  # tasks that left from here, and their share of work
        self.effects: dict[object, Effect] = {}
        self.effect = NO_EFFECT
        self.up = True
        self.asleep = False
        self.crashes = 0
        self.row.ranks_spin = spec.ranks_spin and not self.row.asks_ranks
        self.refresh()

    @property
    def memory_load(self) -> float:
        """The share of its memory that is in use."""
        return self.row.memory_load

    def refresh(self) -> None:
        """Work out which replicas are up, and how fast their jobs run from now on."""
        spec, row = self.spec, self.row
        memory_mb = 0.0
        stolen = self.effect.foreign_cpu if self.up and not self.asleep else 0.0
        for replica in self.replicas:
            own, effect = replica.row, replica.task.effect
            own.up = up = self.up and not replica.holds
            own.spin_cpu = spin_cpu = self._spin_cpu(replica) if up and effect.spin_cpu else 0.0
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
        paging, speed = paging_slowness(row.memory_load), spec.speed * self.effect.speed
        for replica in self.replicas:
            replica.row.stolen = taken = row.stolen - self._spin_behind(replica)
            self.schedule.set_slowness(replica, paging / (speed * (1 - taken)))

    def _spin_behind(self, replica: Replica) -> float:
        """Return the share of the spinning threads that have to wait for the replica's jobs."""
        if not (self.row.ranks_spin and self.row.stolen):
            return 0.0
        rows = (other.row for other in self.replicas)
        return sum(other.spin_cpu for other in rows if other.rank_base > replica.row.rank_base)

    def _spin_cpu(self, replica: Replica) -> float:
        """The share of the node that the replica burns outside its jobs."""
        task = replica.task
        if not replica.first:
            return 0.0
        job_cpu = task.row.work_ns * task.spec.cost.mean / task.row.period_ns
        return self.spec.spin_within_a_core(task.effect.spin_cpu, job_cpu) / self.spec.capacity
