"""A task while it runs, and its replicas.

A *replica* is one copy of a task on one node, and the replicas share the task's work. Both classes
wrap a row of the kernel's tables, and keep it up to date with levels, faults and replicas.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable

from qosdx.sim.clock import NEVER
from qosdx.sim.effect import NO_EFFECT, Effect
from qosdx.sim.engine.kernel import records
from qosdx.sim.engine.kernel.chain_records import StageRow
from qosdx.sim.engine.kernel.meters import set_input
from qosdx.sim.engine.kernel.records import NONE
from qosdx.sim.engine.tables import Tables
from qosdx.system.network import BITS_A_KB
from qosdx.system.spec import ActionCosts, TaskSpec

LOBBY = -1  # This is the index of the node on which tasks wait for admission. It is never up.


class Task:
    """The state that a task's replicas share. Advance their nodes to now before changing it.

    Attributes:
        row: The task's row in the kernel: the cost, deadline and utility of its next jobs, and the
            tally of its past ones.
        stages: The task's row of stages in each chain that it serves.
        receivers: The tasks to which it sends its output, as a stage.
        level: The index of its present QoS level.
        replicas: Its replicas. The list is empty while the task is not in the system.
        share: The part of the task's work that each replica does.
        enrolled: Whether now is between the task's declared arrival and its declared leaving.
        left: The nodes on which the task ran, while it has departed.
        effects: The effect of each fault on the task.
        effect: Those effects combined.
        on_restart: For each fault that lives in the task's process, the function that ends it.
    """

    def __init__(
        self, spec: TaskSpec, index: int, seed: int, actions: ActionCosts, tables: Tables
    ) -> None:
        self.spec = spec
        self.index = index
        self.seed = seed
        self.row = tables.rows.tasks[index]
        self.stages: list[StageRow] = []
        self.receivers: set[Task] = set()
        self.level = spec.level
        self.replicas: list[Replica] = []
        self.enrolled = False
        self.left: list[int] = []
        self.effects: dict[object, Effect] = {}
        self.effect = NO_EFFECT
        self.on_restart: dict[object, Callable[[], None]] = {}
        self._actions = actions
        # Periodic releases count from an anchor: the time and the number of one job.
        self._anchor_ns = spec.arrive_ns + spec.offset_ns
        self._anchor_job = 0
        self.refresh(0)

    @property
    def workload(self) -> float:
        """The size of the task's input without any faults, as a multiple of the declared size."""
        return self.row.workload

    def refresh(self, now_ns: int) -> None:
        """Work out the cost, deadline and utility of the jobs that are released from now on."""
        spec, row = self.spec, self.row
        replicas = len(self.replicas) or 1
        level, top = spec.levels[self.level], spec.levels[-1]
        stake = spec.weight * level.period_ns / replicas  # One job earns this at a utility of 1.
        self.share = self._actions.share(replicas)
        row.period_ns = level.period_ns
        row.deadline_ns = level.deadline_ns
        row.worth = stake * level.utility
        row.best = stake * top.utility
        for stage in self.stages:
            row.worth = row.best = 0.0  # A stage's jobs earn nothing, since its chains do.
            stage.utility = level.utility
            stage.message_bits = level.message_kb * BITS_A_KB
        row.quality = level.utility / top.utility
        row.memory_mb = level.memory_mb
        row.leak_mb = self.effect.leak_mb
        row.unit_cost_ns = level.wcet_ns * self.share
        self.set_work(self.effect, now_ns)
        # The kernel finds the task's replicas through a linked list.
        following = NONE
        for replica in reversed(self.replicas):
            replica.row.next_of_task = following
            following = replica.slot
        row.replica = following

    def set_work(self, effect: Effect, now_ns: int) -> None:
        """Take on an effect, whose factors on input and cost apply to the jobs from now on."""
        self.effect, row = effect, self.row
        row.input_factor, row.item_cost = effect.input, effect.item_cost
        set_input(row, row.workload, now_ns)

    def set_level(self, level: int, now_ns: int) -> None:
        """Set the QoS level. The next release keeps its time, and a new period counts from it."""
        self._anchor_job, self._anchor_ns = self.next_job(now_ns)
        self.level = level

    def next_job(self, now_ns: int) -> tuple[int, int]:
        """Return the number and the time of the first release at or after `now_ns`.

        The time is `NEVER` if a sporadic task has no release left.
        """
        if self.spec.releases_ns is not None:
            number = bisect_left(self.spec.releases_ns, now_ns)
            if number == len(self.spec.releases_ns):
                return number, NEVER
            return number, self.spec.releases_ns[number]
        period_ns = self.spec.levels[self.level].period_ns
        # This is the time since the anchor in periods, rounded up.
        periods = max(0, -((self._anchor_ns - now_ns) // period_ns))
        return self._anchor_job + periods, self._anchor_ns + periods * period_ns

    def new_process(self) -> None:
        """End the faults that lived in the task's old process, after a restart or an arrival."""
        for end_fault in list(self.on_restart.values()):
            end_fault()

    def unfinished(self) -> list[records.JobRow]:
        """Return the rows of the unfinished jobs of all the task's replicas."""
        return [job for replica in self.replicas for job in replica.unfinished()]


class Replica:
    """One copy of a task, on one node. Each period it releases a job for its part of the input.

    Attributes:
        node: The index of its node, or `LOBBY` while it waits for admission.
        holds: The number of reasons, such as moves and restarts, that keep it down.
        retired: Whether it has been removed for good.
        slot: The index of its row in the kernel, which is reused once it is retired.
    """

    def __init__(self, task: Task, node: int, tables: Tables) -> None:
        self.task = task
        self.node = node
        self.holds = 0
        self.retired = False
        self.slot = tables.take_replica()
        self._tables = tables
        row = self.row
        row.task = task.index
        row.job = row.core = NONE
        row.cost_block = -1

    @property
    def row(self) -> records.ReplicaRow:
        """The replica's row in the kernel. Do not keep it, since a growing table is replaced."""
        return self._tables.rows.replicas[self.slot]

    @property
    def first(self) -> bool:
        """Whether this is its task's first replica, in which leaks and spinning threads live."""
        return bool(self.task.replicas) and self.task.replicas[0] is self

    @property
    def memory_mb(self) -> float:
        """The memory that the replica holds, including what it has leaked."""
        task = self.task
        leak_mb = task.effect.leak_mb if task.effect.leak_mb and self.first else 0
        return task.spec.levels[task.level].memory_mb + leak_mb

    def unfinished(self) -> list[records.JobRow]:
        """Return the rows of the replica's unfinished jobs, the oldest first."""
        jobs, index = [], self.row.job
        while index != NONE:
            jobs.append(self._tables.rows.jobs[index])
            index = jobs[-1].next
        return jobs

    def retire(self) -> None:
        """Remove the replica from its task, and free its row. Detach it from its node first."""
        self.retired = True
        self.task.replicas.remove(self)
        self._tables.give_back_replica(self.slot)
