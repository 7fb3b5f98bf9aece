"""A chain while it runs."""

import math
from collections.abc import Sequence
from typing import Any

from qosdx.core.streams import derive_seed
from qosdx.sim.engine.tables import Tables
from qosdx.sim.engine.task import LOBBY, Task
from qosdx.system.network import Ends, links_along
from qosdx.system.spec import ChainSpec


class Chain:
    """Its `row` and its stages' rows count since the start, and its `tally` like a task's row."""

    def __init__(
        self, spec: ChainSpec, index: int, tasks: Sequence[Task], seed: int, tables: Tables
    ) -> None:
        self.spec = spec
        self.index = index
        self.stages = [tasks[task] for task in spec.stages]
        self.row = row = tables.rows.chains[index]
        self._tables = tables
        row.first_stage = tables.rows.chains[index - 1].last_stage + 1 if index else 0
        row.last_stage = row.first_stage + len(self.stages) - 1
        row.tally = len(tasks) + index
        row.number, row.release_ns = self.stages[0].next_job(0)
        for at, task in enumerate(self.stages, row.first_stage):
            task.stage = tables.rows.stages[at]
            task.stage.task = task.index
            task.stage.key = derive_seed(seed, "losses", task.spec.name) % 2**32
            task.refresh(0)

        self.tally = tally = tables.rows.tasks[row.tally]
        tops = [task.spec.levels[-1] for task in self.stages]
        tally.deadline_ns = spec.deadline_ns
        tally.worth = spec.weight * tops[0].period_ns
        # In the kernel's order, so that an instance at the top levels earns exactly this.
        tally.best = math.prod([top.utility for top in tops], start=tally.worth)

    def unfinished(self) -> Any:
        """The rows of its instances that are neither completed nor lost."""
        rows = self._tables.arrays.instances
        return rows[rows["is_open"] & (rows["chain"] == self.index)]

    def hosts(self) -> list[list[int]]:
        """For each stage, the nodes of its replicas."""
        return [[r.node for r in task.replicas if r.node != LOBBY] for task in self.stages]

    def links(self) -> list[Ends]:
        """Those that its messages cross now."""
        return links_along(self.hosts())
