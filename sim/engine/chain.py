"""A chain while it runs, and the set-up of the kernel's rows for all chains.

In a *graph*, each stage releases the next, and an *instance* is one pass through all stages. In a
*periodic* chain, each stage has a period of its own, and reads the newest value from a register.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from qosdx.core.streams import derive_seed
from qosdx.sim.clock import NEVER
from qosdx.sim.engine.kernel.chain_records import NO_SAMPLE
from qosdx.sim.engine.kernel.records import NONE
from qosdx.sim.engine.tables import Tables
from qosdx.sim.engine.task import LOBBY, Task
from qosdx.system.graphs import sinks, sources
from qosdx.system.network import Ends, links_along
from qosdx.system.spec import ChainSpec


class Chain:
    """A chain while it runs.

    Attributes:
        stages: The chain's tasks, in topological order.
        row: The chain's row in the kernel. It and the stages' rows count from the start of the run.
        tally: A row in the kernel's table of tasks, which counts the chain's instances as if they
            were jobs. Like a task's tally, it restarts after the warm-up.
        freshness: The row that tracks the age of the output, if the chain is periodic.
    """

    def __init__(self, spec: ChainSpec, index: int, tasks: Sequence[Task], tables: Tables) -> None:
        self.spec = spec
        self.index = index
        self.stages = [tasks[task] for task in spec.stages]
        self.row = row = tables.rows.chains[index]
        self.freshness = tables.rows.freshness[index]
        self._tables = tables
        row.first_stage = tables.rows.chains[index - 1].last_stage + 1 if index else 0
        row.last_stage = row.first_stage + len(self.stages) - 1
        row.sinks = len(sinks(len(self.stages), spec.edges))
        row.tally = len(tasks) + index

        self.tally = tally = tables.rows.tasks[row.tally]
        tops = [task.spec.levels[-1] for task in self.stages]
        tally.deadline_ns = spec.deadline_ns
        # A graph earns for each instance, and a periodic chain for each nanosecond.
        tally.worth = spec.weight * (1 if spec.is_periodic else tops[0].period_ns)
        # The kernel multiplies in this order too, so rounding cannot make the top levels lose any.
        tally.best = math.prod([top.utility for top in tops], start=tally.worth)

    @property
    def leader(self) -> Task:
        """The source of a graph whose release begins each instance."""
        places = sources(len(self.stages), self.spec.edges)
        first = min(places, key=lambda place: self.spec.lags_ns[place])
        return self.stages[first]

    def unfinished(self) -> Any:
        """Return the rows of a graph's instances that are neither completed nor lost."""
        rows = self._tables.arrays.instances
        return rows[rows["is_open"] & (rows["chain"] == self.index)]

    def hosts(self) -> list[list[int]]:
        """Return for each stage the nodes of its replicas, without any that wait for admission."""
        return [[r.node for r in task.replicas if r.node != LOBBY] for task in self.stages]

    def links(self) -> list[Ends]:
        """Return the links that the chain's messages cross now."""
        return links_along(self.hosts(), self.spec.edges)


def make_chains(
    specs: Sequence[ChainSpec], tasks: Sequence[Task], seed: int, tables: Tables
) -> list[Chain]:
    """Return the chains, after filling in the kernel's rows and telling each task of its stages.

    Args:
        specs: The chains as declared.
        tasks: All tasks of the cluster.
        seed: The seed of the run, which decides the messages that a lossy link loses.
        tables: The kernel's tables.
    """
    chains = [Chain(spec, index, tasks, tables) for index, spec in enumerate(specs)]
    timers = iter(tables.rows.sources)
    edges = 0  # This many rows of edges are filled in so far.
    # For each periodic task, this has a pair for each chain that it serves: the next task in that
    # chain, and the task's own row of `stages`.
    served: dict[Task, list[tuple[int, int]]] = {}
    for chain in chains:
        _fill_stages(chain, edges, seed, tables)
        edges += len(chain.spec.edges)
        if not chain.spec.is_periodic:
            _fill_source(next(timers), chain.leader, chain.index, chain.row.first_stage)
            continue
        _fill_freshness(chain)
        next_tasks = (*chain.spec.stages[1:], NONE)
        for place, task in enumerate(chain.stages):
            served.setdefault(task, []).append((next_tasks[place], chain.row.first_stage + place))
    for task, pairs in served.items():
        # Sorting puts rows with the same next task side by side, so that they can share a message.
        stages = [stage for _, stage in sorted(pairs)]
        _fill_source(next(timers), task, NONE, stages[0])
        for stage, following in pairwise(stages):
            tables.rows.stages[stage].next_of_task = following
    return chains


def _fill_stages(chain: Chain, first_edge: int, seed: int, tables: Tables) -> None:
    """Fill in the rows of a chain's stages and edges."""
    first = chain.row.first_stage
    rows = [tables.rows.stages[first + place] for place in range(len(chain.stages))]
    for stage, task, lag_ns in zip(rows, chain.stages, chain.spec.lags_ns, strict=True):
        stage.task, stage.chain, stage.lag_ns = task.index, chain.index, lag_ns
        stage.next_of_task = NONE
        stage.sample_ns = NO_SAMPLE
        stage.worth = chain.tally.worth
        stage.written_by = -1
        task.stages.append(stage)
        task.refresh(0)
    for at, (sender, receiver) in enumerate(chain.spec.edges, first_edge):
        names = [chain.stages[sender].spec.name]
        if rows[sender].outputs or chain.spec.is_periodic:  # Each receiver has losses of its own.
            names.append(chain.stages[receiver].spec.name)
        edge = tables.rows.edges[at]
        edge.sender, edge.receiver = first + sender, first + receiver
        edge.key = derive_seed(seed, "losses", *names) % 2**32
        rows[sender].first_edge = at - rows[sender].outputs
        rows[sender].outputs += 1
        rows[receiver].inputs += 1
        chain.stages[sender].receivers.add(chain.stages[receiver])


def _fill_source(row: Any, task: Task, chain: int, first_stage: int) -> None:
    """Fill in the timer of a graph, or of a periodic stage if `chain` is NONE."""
    row.task = task.index
    row.chain = chain
    row.first_stage = first_stage
    row.held = NONE
    row.is_let = task.spec.communication == "let"
    row.number, row.release_ns = task.next_job(0)


def _fill_freshness(chain: Chain) -> None:
    """Fill in when a periodic chain is judged, and what it earns before its first output."""
    row, specs = chain.freshness, [task.spec for task in chain.stages]
    row.start_ns = row.sample_ns = max(spec.arrive_ns + spec.offset_ns for spec in specs)
    row.end_ns = min(spec.leave_ns or NEVER for spec in specs)
    utilities = [spec.levels[spec.level].utility for spec in specs]
    row.worth = math.prod(utilities, start=chain.tally.worth)
    row.shown_ns = row.dropped_ns = NO_SAMPLE
    row.booked_ns = NEVER
