"""A task while it runs, and its replicas."""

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

LOBBY = -1


class Task:
    """The state that a task's replicas share. Advance their nodes to now before changing it.

    Its `row` holds the terms of its next jobs, and the tally of its past ones.
    """

    def __init__(
        self, spec: TaskSpec, index: int, seed: int, actions: ActionCosts, tables: Tables
    ) -> None:
        self.spec = spec
        self.index = index
        self.seed = seed
        self.row = tables.rows.tasks[index]
        self.stages: list[StageRow] = []  # It has a row in each chain that it serves.
        self.receivers: set[Task] = set()  # As a stage, it sends its output to these tasks.
        self.level = spec.level
        self.replicas: list[Replica] = []  # empty while the task is not in the system
        self.enrolled = False  # between its arrival and its leaving
        self.left: list[int] = []  # the nodes where it ran before it departed
        self.effects: dict[object, Effect] = {}
        self.effect = NO_EFFECT
        self.on_restart: dict[object, Callable[[], None]] = {}
        self._actions = actions
        self._anchor_ns = spec.arrive_ns + spec.offset_ns
        self._anchor_job = 0  # the number of the job released then
        self.refresh(0)

    @property
    def workload(self) -> float:
        """The size of its input, faults aside."""
        return self.row.workload

    def refresh(self, now_ns: int) -> None:
        """Work out the terms of the jobs released from now on."""
        spec, row, replicas = self.spec, self.row, len(self.replicas) or 1
        level, top = spec.levels[self.level], spec.levels[-1]
        stake = spec.weight * level.period_ns / replicas
        self.share = self._actions.share(replicas)
        row.period_ns = level.period_ns
        row.deadline_ns = level.deadline_ns
        row.worth = stake * level.utility
        row.best = stake * top.utility
        for stage in self.stages:
            row.worth = row.best = 0.0  # Only its chains earn anything.
            stage.utility = level.utility
            stage.message_bits = level.message_kb * BITS_A_KB
        row.quality = level.utility / top.utility
        row.memory_mb = level.memory_mb
        row.leak_mb = self.effect.leak_mb
        row.unit_cost_ns = level.wcet_ns * self.share
        self.set_work(self.effect, now_ns)
        following = NONE
        for replica in reversed(self.replicas):
            replica.row.next_of_task = following
            following = replica.slot
        row.replica = following

    def set_work(self, effect: Effect, now_ns: int) -> None:
        """Take on an effect's factors on the input and on its cost, for jobs from now on."""
        self.effect, row = effect, self.row
        row.input_factor, row.item_cost = effect.input, effect.item_cost
        set_input(row, row.workload, now_ns)

    def set_level(self, level: int, now_ns: int) -> None:
        """The next release keeps its time; a new period counts from there."""
        self._anchor_job, self._anchor_ns = self.next_job(now_ns)
        self.level = level

    def next_job(self, now_ns: int) -> tuple[int, int]:
        """The number and the time of the first job that is not yet released."""
        if self.spec.releases_ns is not None:
            number = bisect_left(self.spec.releases_ns, now_ns)
            later_ns = self.spec.releases_ns[number : number + 1]
            return number, later_ns[0] if later_ns else NEVER
        period_ns = self.spec.levels[self.level].period_ns
        periods = max(0, -((self._anchor_ns - now_ns) // period_ns))
        return self._anchor_job + periods, self._anchor_ns + periods * period_ns

    def new_process(self) -> None:
        """Ends the faults that lived in the old one."""
        for end_fault in list(self.on_restart.values()):
            end_fault()

    def unfinished(self) -> list[records.JobRow]:
        return [job for replica in self.replicas for job in replica.unfinished()]


class Replica:
    """One copy of a task, on one node. Each period it releases a job for its part of the input."""

    def __init__(self, task: Task, node: int, tables: Tables) -> None:
        self.task = task
        self.node = node  # an index; LOBBY while it waits for admission
        self.holds = 0  # migrations and restarts that keep it down
        self.retired = False
        self.slot = tables.take_replica()  # its row, until it is retired
        self._tables = tables
        row = self.row
        row.task = task.index
        row.job = row.core = NONE
        row.cost_block = -1

    @property
    def row(self) -> records.ReplicaRow:
        return self._tables.rows.replicas[self.slot]

    @property
    def first(self) -> bool:
        return bool(self.task.replicas) and self.task.replicas[0] is self

    @property
    def memory_mb(self) -> float:
        task = self.task
        leak_mb = task.effect.leak_mb if task.effect.leak_mb and self.first else 0
        return task.spec.levels[task.level].memory_mb + leak_mb

    def unfinished(self) -> list[records.JobRow]:
        """Its jobs, the oldest first."""
        jobs, index = [], self.row.job
        while index != NONE:
            jobs.append(self._tables.rows.jobs[index])
            index = jobs[-1].next
        return jobs

    def retire(self) -> None:
        """Call once it is on no node."""
        self.retired = True
        self.task.replicas.remove(self)
        self._tables.give_back_replica(self.slot)
