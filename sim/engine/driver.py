"""Calls the kernel, and fetches what it stops to ask for: room, random costs, a user's ranks."""

from collections.abc import Sequence

from qosdx.sim.engine.kernel.loop import advance
from qosdx.sim.engine.kernel.records import COST_BLOCK, DONE, NEEDS_COSTS, NEEDS_RANK
from qosdx.sim.engine.node import Node
from qosdx.sim.engine.tables import Tables
from qosdx.sim.engine.task import Task


class Driver:
    """`places` are the nodes, and then the lobby."""

    def __init__(self, tables: Tables, places: Sequence[Node], tasks: Sequence[Task]) -> None:
        self._tables = tables
        self._places = places
        self._tasks = tasks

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

    def _advance(self, first: int, last: int, now_ns: int, close_books: bool) -> None:
        tables = self._tables
        while (need := advance(tables.arrays, first, last, now_ns, close_books)) != DONE:
            first = tables.status.node
            if need == NEEDS_COSTS:
                self._draw_costs(tables.status.replica)
            elif need == NEEDS_RANK:
                self._ask_rank(self._places[first], tables.status.replica)
            else:
                tables.make_room()

    def _draw_costs(self, slot: int) -> None:
        row = self._tables.rows.replicas[slot]
        task, row.cost_block = self._tasks[row.task], row.number // COST_BLOCK
        factors = task.spec.cost.block(task.seed, task.spec.name, row.cost_block, COST_BLOCK)
        self._tables.arrays.factors[slot] = factors

    def _ask_rank(self, node: Node, slot: int) -> None:
        task = self._tasks[self._tables.rows.replicas[slot].task]
        self._tables.status.rank = node.schedule.rank_of_next_job(task)
        self._tables.status.has_rank = True
