"""Calls the kernel, and fetches what it stops to ask for: room, random costs, a user's ranks."""

import math
from collections.abc import Callable, Sequence

from qosdx.sim.engine.kernel.chains.turns import advance_chains
from qosdx.sim.engine.kernel.loop import advance
from qosdx.sim.engine.kernel.records import COST_BLOCK, DONE, NEEDS_COSTS, NEEDS_RANK, NONE
from qosdx.sim.engine.links import Links
from qosdx.sim.engine.node import Node
from qosdx.sim.engine.tables import Tables
from qosdx.sim.engine.task import Task

# Before the tables grow, this is told how many jobs, instances or messages are unfinished, and
# which of the three they are. It raises an error to stop a run that would fill the memory.
BacklogCheck = Callable[[int, str], None]
_VISITS_A_UNIT = 8  # An instance's memory grows with its stages, so each 8 of them count as one.


class Driver:
    """`places` are the nodes, and then the lobby."""

    def __init__(
        self,
        tables: Tables,
        places: Sequence[Node],
        tasks: Sequence[Task],
        links: Links,
        check_backlog: BacklogCheck,
    ) -> None:
        self._tables = tables
        self._places = places
        self._tasks = tasks
        self._links = links
        self._check_backlog = check_backlog
        self._has_chains = bool(len(tables.arrays.chains))
        self._chains_ns = 0  # how far those have run

    def settle_all(self, now_ns: int) -> None:
        """Run every schedule up to now, and book what happened."""
        self._advance(0, len(self._places) - 1, now_ns, close_books=True)

    def settle(self, node: Node, now_ns: int) -> None:
        """The same for one node."""
        if node.row.booked_ns < now_ns:
            self._advance(node.row.index, node.row.index, now_ns, close_books=True)

    def advance(self, node: Node, now_ns: int) -> None:
        """Run the node's schedule up to now. That is enough before a change to its later jobs."""
        if node.row.now_ns < now_ns:
            self._advance(node.row.index, node.row.index, now_ns, close_books=False)

    def advance_chains(self, now_ns: int) -> None:
        """Run the links up to now, and the nodes that have stages up to their last events."""
        if self._has_chains and self._chains_ns < now_ns:
            self._chains_ns = now_ns
            while (need := advance_chains(self._tables.arrays, self._links.arrays, now_ns)) != DONE:
                self._fetch(need)

    def _advance(self, first: int, last: int, now_ns: int, close_books: bool) -> None:
        tables = self._tables
        self.advance_chains(now_ns)
        while (need := advance(tables.arrays, first, last, now_ns, close_books)) != DONE:
            first = tables.status.node
            self._fetch(need)

    def _fetch(self, need: int) -> None:
        status = self._tables.status
        if need == NEEDS_COSTS:
            self._draw_costs(status.replica)
        elif need == NEEDS_RANK:
            self._ask_rank(self._places[status.node], status.replica)
        else:
            self._report_backlog()
            self._tables.make_room()
            self._links.make_room()

    def _report_backlog(self) -> None:
        tables = self._tables
        if tables.status.free_job == NONE:
            self._check_backlog(len(tables.arrays.jobs), "jobs")
        if tables.status.free_instance == NONE:
            weight = math.ceil(tables.status.visits_each / _VISITS_A_UNIT)
            what = "instances of chains"
            if weight > 1:
                what += f", each counted {weight} times for its many stages,"
            self._check_backlog(len(tables.arrays.instances) * weight, what)
        self._check_backlog(self._links.messages_under_way, "messages")

    def _draw_costs(self, slot: int) -> None:
        row = self._tables.rows.replicas[slot]
        task, row.cost_block = self._tasks[row.task], row.number // COST_BLOCK
        factors = task.spec.cost.block(task.seed, task.spec.name, row.cost_block, COST_BLOCK)
        self._tables.arrays.factors[slot] = factors

    def _ask_rank(self, node: Node, slot: int) -> None:
        task = self._tasks[self._tables.rows.replicas[slot].task]
        self._tables.status.rank = node.schedule.rank_of_next_job(task)
        self._tables.status.has_rank = True
