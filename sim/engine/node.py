"""A node while it runs: a processor, memory, and the energy that they use."""

from qosdx.core.units import SECOND
from qosdx.sim.effect import NO_EFFECT, Effect
from qosdx.sim.engine.processor import Processor
from qosdx.sim.engine.task import Replica, Task
from qosdx.sim.spec import NodeSpec, paging_slowness

MOST_STOLEN = 0.95  # whatever else runs, jobs keep a little of the processor


class Node:
    """To change a node or its replicas: `settle`, change, `refresh`."""

    def __init__(self, spec: NodeSpec, index: int, processor: Processor) -> None:
        self.spec = spec
        self.index = index
        self.processor = processor
        self.replicas: list[Replica] = []
        self.absent: dict[Task, float] = {}  # tasks that left from here, and their share of work
        self.effects: dict[object, Effect] = {}
        self.effect = NO_EFFECT
        self.up = True
        self.asleep = False
        self.crashes = 0
        self.memory_load = 0.0
        # Counters since the start:
        self.cpu_ns = 0.0
        self.energy_j = 0.0
        self.released = self.missed = self.dropped = 0
        self._stolen = 0.0  # the share of the processor that jobs cannot have
        self._settled_ns = 0
        self.refresh()

    def settle(self, now_ns: int) -> None:
        """Run the schedule up to now, and book what happened."""
        elapsed_ns = now_ns - self._settled_ns
        self._settled_ns = now_ns
        self.processor.advance(now_ns)
        available, speed = 1 - self._stolen, self.spec.speed
        cpu_ns = self._stolen * elapsed_ns
        for replica in self.replicas:
            replica.cost_ns += replica.needed_ns * available * speed
            job_cpu_ns = Processor.take_time_run(replica) * available
            cpu_ns += job_cpu_ns
            replica.job_cpu_ns += job_cpu_ns
            replica.cpu_ns += job_cpu_ns + replica.spin_cpu * elapsed_ns
            replica.task.tally.book(replica.released)
            self.released += replica.released
            self.missed += replica.missed
            self.dropped += replica.dropped
            replica.released = replica.missed = replica.dropped = 0
        self.cpu_ns += cpu_ns
        if self.up:
            spec = self.spec
            base_w = spec.sleep_w if self.asleep else spec.idle_w
            self.energy_j += (base_w * elapsed_ns + (spec.busy_w - spec.idle_w) * cpu_ns) / SECOND

    def refresh(self) -> None:
        """Work out which replicas are up, and how fast their jobs run from now on."""
        memory_mb = 0.0
        stolen = self.effect.foreign_cpu if self.up and not self.asleep else 0.0
        for replica in self.replicas:
            replica.up = self.up and not replica.holds
            if replica.job and not replica.up:
                self.processor.discard_jobs(replica)
            spinning = replica.up and replica.first
            replica.spin_cpu = replica.task.effect.spin_cpu / self.spec.speed if spinning else 0.0
            stolen += replica.spin_cpu
            memory_mb += replica.memory_mb
        if stolen > MOST_STOLEN:
            for replica in self.replicas:
                replica.spin_cpu *= MOST_STOLEN / stolen
        self._stolen = min(stolen, MOST_STOLEN)
        self.memory_load = memory_mb / self.spec.memory_mb if self.up else 0.0
        speed = self.spec.speed * self.effect.speed * (1 - self._stolen)
        self.processor.set_slowness(paging_slowness(self.memory_load) / speed)
