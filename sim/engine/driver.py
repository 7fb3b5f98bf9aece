"""The driver, which calls the kernel and supplies what the kernel stops to ask for.

The kernel cannot allocate memory or call Python. So it returns when it needs larger tables, a block
of random costs, or a rank from a user's scheduler. The driver provides that, and calls it again.

To *advance* a node is to run its jobs up to a time. To *settle* it is also to add the CPU time and
the energy that it used to its counters.
"""

import math
from collections.abc import Callable, Sequence

from qosdx.sim.engine.kernel.chains.turns import advance_chains
from qosdx.sim.engine.kernel.loop import advance
from qosdx.sim.engine.kernel.records import COST_BLOCK, DONE, NEEDS_COSTS, NEEDS_RANK, NONE
from qosdx.sim.engine.links import Links
from qosdx.sim.engine.node import Node
from qosdx.sim.engine.tables import Tables
from qosdx.sim.engine.task import Task

# Before the tables grow, such a function is told how many jobs, instances or messages are
# unfinished, and which of the three. It raises an error to stop a run that would fill the memory.
BacklogCheck = Callable[[int, str], None]
# An instance's memory grows with its stages, so the backlog counts it once for each 8 stages.
_VISITS_A_UNIT = 8


class Driver:
    """The caller of the kernel for one cluster.

    Args:
        tables: The kernel's tables.
        places: The nodes, followed by the lobby in which tasks wait for admission.
        tasks: All tasks, by index.
        links: The links, with the kernel's tables of messages.
        check_backlog: Called before the tables grow. It may raise an error to stop the run.
    """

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
        self._chains_ns = 0  # The chains have been run up to this time.

    def settle_all(self, now_ns: int) -> None:
        """Run every node's jobs up to now, and bring its counters of CPU and energy up to date."""
        self._advance(0, len(self._places) - 1, now_ns, close_books=True)

    def settle(self, node: Node, now_ns: int) -> None:
        """Run one node's jobs up to now, and bring its counters of CPU and energy up to date."""
        if node.row.booked_ns < now_ns:
            self._advance(node.row.index, node.row.index, now_ns, close_books=True)

    def advance(self, node: Node, now_ns: int) -> None:
        """Run one node's jobs up to now, which is enough before a change to its later jobs."""
        if node.row.now_ns < now_ns:
            self._advance(node.row.index, node.row.index, now_ns, close_books=False)

    def advance_chains(self, now_ns: int) -> None:
        """Run the links up to now, and the nodes that have stages up to their last events."""
        if self._has_chains and self._chains_ns < now_ns:
            self._chains_ns = now_ns
            while (need := advance_chains(self._tables.arrays, self._links.arrays, now_ns)) != DONE:
                self._fetch(need)

    def _advance(self, first: int, last: int, now_ns: int, close_books: bool) -> None:
        """Run the chains, and then the nodes from index `first` to `last` inclusive, up to now."""
        tables = self._tables
        self.advance_chains(now_ns)
        while (need := advance(tables.arrays, first, last, now_ns, close_books)) != DONE:
            first = tables.status.node  # The next call resumes at the node that stopped.
            self._fetch(need)

    def _fetch(self, need: int) -> None:
        """Provide what the kernel has asked for with its return code `need`."""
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
        """Pass the amount of unfinished work to the check, which may stop the run."""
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
        """Draw the block of random cost factors that holds the next job of the replica `slot`."""
        row = self._tables.rows.replicas[slot]
        task = self._tasks[row.task]
        row.cost_block = row.number // COST_BLOCK
        factors = task.spec.cost.block(task.seed, task.spec.name, row.cost_block, COST_BLOCK)
        self._tables.arrays.factors[slot] = factors

    def _ask_rank(self, node: Node, slot: int) -> None:
        """Get the rank of a replica's next job from a user's scheduler, for the kernel to use."""
        task = self._tasks[self._tables.rows.replicas[slot].task]
        self._tables.status.rank = node.schedule.rank_of_next_job(task)
        self._tables.status.has_rank = True
