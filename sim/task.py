"""A task while it runs, and its replicas."""

from __future__ import annotations

from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from qosdx.sim.clock import NEVER
from qosdx.sim.costs import BLOCK
from qosdx.sim.effect import NO_EFFECT, Effect
from qosdx.sim.spec import Actions, TaskSpec
from qosdx.sim.tally import Tally

if TYPE_CHECKING:
    from qosdx.sim.node import Node

Job = list[Any]  # see processor.py


class Task:
    """The state that a task's replicas share. Advance their nodes to now before changing it."""

    def __init__(self, spec: TaskSpec, index: int, seed: int, actions: Actions) -> None:
        self.spec = spec
        self.index = index
        self.seed = seed
        self.level = spec.level
        self.replicas: list[Replica] = []  # empty while the task is not in the system
        self.enrolled = False  # between its arrival and its leaving
        self.left: list[Node] = []  # where it ran before it departed
        self.workload = 1.0  # the size of its input, faults aside
        self.effects: dict[object, Effect] = {}
        self.effect = NO_EFFECT
        self.on_restart: dict[object, Callable[[], None]] = {}
        self.tally = Tally()
        self.slot_ns = _shortest_gap_ns(spec)  # each release has a slot, and its cost, to itself
        self._actions = actions
        self._anchor_ns = spec.arrive_ns + spec.offset_ns
        self._input = 1.0
        self._input_area = 0.0
        self._input_since_ns = 0
        self.refresh(0)

    @property
    def share(self) -> float:
        return self._actions.share(len(self.replicas) or 1)

    def refresh(self, now_ns: int) -> None:
        """Work out the terms of the jobs released from now on."""
        self._input_area = self.input_area(now_ns)
        self._input_since_ns = now_ns
        self._input = self.workload * self.effect.input
        spec, level = self.spec, self.spec.levels[self.level]
        declared_ns = level.wcet_ns * self.share * self._input
        stake = spec.weight * level.period_ns / (len(self.replicas) or 1)
        self.terms = (
            level,
            declared_ns,
            declared_ns * self.effect.item_cost,
            stake * level.utility,
            stake * spec.levels[-1].utility,
        )

    def input_area(self, now_ns: int) -> float:
        """The size of its input, integrated over time: a counter of items received."""
        return self._input_area + self._input * (now_ns - self._input_since_ns)

    def set_level(self, level: int, now_ns: int) -> None:
        """The next release keeps its time; a new period counts from there."""
        self._anchor_ns = self.next_release_ns(now_ns)
        self.level = level

    def next_release_ns(self, now_ns: int) -> int:
        if self.spec.releases_ns is not None:
            return next(self.releases_from(now_ns), NEVER)
        behind_ns = now_ns - self._anchor_ns
        period_ns = self.spec.levels[self.level].period_ns
        return self._anchor_ns if behind_ns <= 0 else now_ns + -behind_ns % period_ns

    def releases_from(self, now_ns: int) -> Iterator[int]:
        """The remaining releases of a sporadic task."""
        times = self.spec.releases_ns or ()
        return iter(times[bisect_left(times, now_ns) :])

    def unfinished(self) -> list[Job]:
        return [job for replica in self.replicas for job in replica.unfinished()]


def _shortest_gap_ns(spec: TaskSpec) -> int:
    if spec.releases_ns is None:
        return min(level.period_ns for level in spec.levels)
    return min((b - a for a, b in pairwise(spec.releases_ns) if b > a), default=1)


class Replica:
    """One copy of a task, on one node. Each period it releases a job for its part of the input."""

    def __init__(self, task: Task, node: Node) -> None:
        self.task = task
        self.node = node
        self.holds = 0  # migrations and restarts that keep it down
        self.up = False
        self.retired = False
        self.job: Job | None = None
        self.backlog: deque[Job] = deque()  # released while `job` was unfinished
        self.dates: Iterator[int] | None = None  # the releases of a sporadic task
        self.factors = memoryview(b"")
        self.first_slot = -BLOCK
        self.spin_cpu = 0.0  # share of its node
        # Counted by the processor, until its node books them:
        self.released = self.missed = self.dropped = self.ran_ns = self.needed_ns = 0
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

    def load_factors(self, slot: int) -> int:
        """Fetch the cost factors around `slot`, and return its place among them."""
        block, place = divmod(slot, BLOCK)
        spec = self.task.spec
        if spec.cost.spread or not self.factors:
            self.factors = spec.cost.factors(self.task.seed, spec.name, block)
        self.first_slot = slot - place
        return place
