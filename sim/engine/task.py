"""A task while it runs, and its replicas."""

from __future__ import annotations

from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain, count, islice, repeat
from typing import Any

from qosdx.sim.clock import NEVER
from qosdx.sim.effect import NO_EFFECT, Effect
from qosdx.sim.engine.tally import Tally
from qosdx.sim.spec import Actions, TaskSpec

Job = list[Any]  # see processor.py
LOBBY = -1


class Task:
    """The state that a task's replicas share. Advance their nodes to now before changing it."""

    def __init__(self, spec: TaskSpec, index: int, seed: int, actions: Actions) -> None:
        self.spec = spec
        self.index = index
        self.seed = seed
        self.level = spec.level
        self.replicas: list[Replica] = []  # empty while the task is not in the system
        self.enrolled = False  # between its arrival and its leaving
        self.left: list[int] = []  # the nodes where it ran before it departed
        self.workload = 1.0  # the size of its input, faults aside
        self.effects: dict[object, Effect] = {}
        self.effect = NO_EFFECT
        self.on_restart: dict[object, Callable[[], None]] = {}
        self.tally = Tally()
        self._actions = actions
        self._anchor_ns = spec.arrive_ns + spec.offset_ns
        self._anchor_job = 0  # the number of the job released then
        self._input = 1.0
        self._input_area = 0.0
        self._input_since_ns = 0
        self.refresh(0)

    def refresh(self, now_ns: int) -> None:
        """Work out the terms of the jobs released from now on."""
        spec, replicas = self.spec, len(self.replicas) or 1
        level = spec.levels[self.level]
        stake = spec.weight * level.period_ns / replicas
        self.share = self._actions.share(replicas)
        self._timing = level, level.deadline_ns, spec.abort_on_miss
        self._booking = self.tally, stake * level.utility, stake * spec.levels[-1].utility
        self._cost_ns = level.wcet_ns * self.share
        self.set_workload(self.workload, now_ns)

    def set_workload(self, size: float, now_ns: int) -> None:
        self._input_area += self._input * (now_ns - self._input_since_ns)
        self._input_since_ns = now_ns
        self.workload = size
        self._input = size * self.effect.input
        declared_ns = self._cost_ns * self._input
        self.terms = (
            *self._timing,
            declared_ns,
            declared_ns * self.effect.item_cost,
            *self._booking,
        )

    def input_area(self, now_ns: int) -> float:
        """The size of its input, integrated over time: a counter of items received."""
        return self._input_area + self._input * (now_ns - self._input_since_ns)

    def set_level(self, level: int, now_ns: int) -> None:
        """The next release keeps its time; a new period counts from there."""
        self._anchor_job, self._anchor_ns = self._next_job(now_ns)
        self.level = level
        for replica in self.replicas:
            replica.releases = self.releases_from(now_ns)
            next(replica.releases)  # its timer is set already

    def releases_from(self, now_ns: int) -> Iterator[int]:
        number, release_ns = self._next_job(now_ns)
        if self.spec.releases_ns is None:
            return count(release_ns, self.spec.levels[self.level].period_ns)
        return chain(islice(self.spec.releases_ns, number, None), repeat(NEVER))

    def factors_from(self, now_ns: int) -> Iterator[float]:
        return self.spec.cost.factors(self.seed, self.spec.name, self._next_job(now_ns)[0])

    def _next_job(self, now_ns: int) -> tuple[int, int]:
        """The number of the first job not yet released and, if it is periodic, its time."""
        if self.spec.releases_ns is not None:
            return bisect_left(self.spec.releases_ns, now_ns), NEVER
        period_ns = self.spec.levels[self.level].period_ns
        periods = max(0, -((self._anchor_ns - now_ns) // period_ns))
        return self._anchor_job + periods, self._anchor_ns + periods * period_ns

    def new_process(self) -> None:
        """Ends the faults that lived in the old one."""
        for end_fault in list(self.on_restart.values()):
            end_fault()

    def unfinished(self) -> list[Job]:
        return [job for replica in self.replicas for job in replica.unfinished()]


class Replica:
    """One copy of a task, on one node. Each period it releases a job for its part of the input."""

    def __init__(self, task: Task, node: int) -> None:
        self.task = task
        self.node = node  # an index; LOBBY while it waits for admission
        self.holds = 0  # migrations and restarts that keep it down
        self.up = False
        self.retired = False
        self.job: Job | None = None
        self.backlog: deque[Job] = deque()  # released while `job` was unfinished
        self.releases: Iterator[int] = iter(())
        self.factors: Iterator[float] = iter(())  # on the cost of each job
        self.spin_cpu = 0.0  # share of its node
        # Counted by the processor, until its node books them:
        self.released = self.missed = self.dropped = self.needed_ns = self.unrun_ns = 0
        # Meters, until a monitor reads them:
        self.cpu_ns = 0.0  # of its whole process
        self.job_cpu_ns = 0.0  # of its jobs
        self.cost_ns = 0.0  # CPU time that the jobs released cost, at speed 1
        self.declared_ns = 0.0  # and what they should cost, given their input

    @property
    def first(self) -> bool:
        return bool(self.task.replicas) and self.task.replicas[0] is self

    @property
    def memory_mb(self) -> float:
        task = self.task
        return task.spec.levels[task.level].memory_mb + (task.effect.leak_mb if self.first else 0)

    def unfinished(self) -> list[Job]:
        return [self.job, *self.backlog] if self.job else []
