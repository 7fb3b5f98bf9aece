"""The changes that Python makes to a node's schedule, between two calls of the kernel.

Replicas come and go, lose their jobs, or change their speed. Each such change has to keep the
kernel's queues and linked lists in order, and this module does that.
"""

from qosdx.sim.clock import NEVER
from qosdx.sim.engine.kernel import jobs, queues
from qosdx.sim.engine.kernel.meters import reset_meters
from qosdx.sim.engine.kernel.records import BY_RELEASE, CANCELLED, DROPPED, NONE
from qosdx.sim.engine.ranks import RankLabels
from qosdx.sim.engine.tables import Tables
from qosdx.sim.engine.task import Replica, Task
from qosdx.sim.schedulers import SCHEDULERS, Scheduler


class Schedule:
    """The replicas and the jobs of one node, in the kernel's tables.

    The node must have been advanced to now before any method is called.

    Args:
        tables: The kernel's tables.
        index: The node's index.
        scheduler: The node's scheduler. The kernel computes a bundled scheduler's ranks itself, and
            stops to ask for those of any other.
    """

    def __init__(self, tables: Tables, index: int, scheduler: Scheduler) -> None:
        self.row = tables.rows.nodes[index]
        self.replicas: list[Replica] = []
        self._tables = tables
        self._scheduler = scheduler
        self._labels = RankLabels(self._ranks_in_use, self._relabel)
        self.row.asks_ranks = scheduler not in SCHEDULERS.values()

    def attach(self, replica: Replica) -> None:
        """Add a replica to the node, which releases its jobs from now on."""
        node, task = self.row, replica.task
        self.replicas.append(replica)
        self._tables.fit_queues(node, len(self.replicas))
        row = replica.row
        row.node = node.index
        row.last_core = node.first_core
        row.number, row.release_ns = task.next_job(node.now_ns)
        if task.stages:  # The chains' own loop releases its jobs.
            row.release_ns = NEVER
        row.released_ns = -1
        # Simultaneous releases come in the order of the tasks. Under SimSo's rules later jobs get
        # sequence numbers instead, and a replica's first release must come before all of those.
        row.turn = task.index if node.ties == BY_RELEASE else task.index - NEVER
        self.set_ranks(replica)
        jobs.start_timer(self._tables.rows, node, replica.slot)
        self._link()

    def detach(self, replica: Replica, cancel: bool) -> None:
        """Take a replica off the node. It loses its unfinished jobs.

        Its meters are reset, because what they hold describes this node.

        Args:
            replica: The replica that leaves.
            cancel: Whether its jobs are cancelled, and count as misses only if they are overdue.
        """
        self.discard_jobs(replica, cancel=cancel)
        queues.remove(self._tables.rows, self.row.timers, replica.slot)
        queues.remove_in_order(self._tables.rows, self.row.news, replica.slot)
        replica.row.in_news = False
        reset_meters(replica.row)
        self.replicas.remove(replica)
        self._link()

    def set_ranks(self, replica: Replica) -> None:
        """Tell the kernel how to rank the replica's jobs at its task's present level.

        A bundled scheduler's rank is a linear function of the release time, so two calls of the
        scheduler give its base and its slope.
        """
        if not self.row.asks_ranks:
            spec, row = replica.task.spec, replica.row
            level = spec.levels[replica.task.level]
            base = self._scheduler(spec, level, 0)
            row.rank_base = int(base)
            row.rank_slope = int(self._scheduler(spec, level, 1) - base)

    def rank_of_next_job(self, task: Task) -> int:
        """Return the integer label of the rank that a user's scheduler gives the task's job now."""
        rank = self._scheduler(task.spec, task.spec.levels[task.level], self.row.now_ns)
        return self._labels.of(rank)

    def discard_jobs(self, replica: Replica, *, cancel: bool = False) -> None:
        """End all of the replica's unfinished jobs, as misses.

        Args:
            replica: The replica whose jobs end.
            cancel: Whether jobs whose deadline is still ahead count as cancelled, and not as
                misses.
        """
        tables = self._tables
        while replica.row.job != NONE:
            tables.make_room()
            is_due = tables.rows.jobs[replica.row.job].deadline_ns <= self.row.now_ns
            how = CANCELLED if cancel and not is_due else DROPPED
            jobs.end_job(tables.rows, self.row, replica.slot, how)

    def set_slowness(self, replica: Replica, slowness: float) -> None:
        """Set how many times as long as its cost the replica's work takes from now on.

        The time that its unfinished jobs still need is rescaled. Work already done stays done.
        """
        row, now_ns = replica.row, self.row.now_ns
        if slowness == row.slowness:
            return

        def rescaled(left_ns: int) -> int:
            return round(min(left_ns * slowness / row.slowness, jobs.LONGEST_JOB_NS)) or 1

        for job in replica.unfinished():
            job.left_ns = rescaled(job.left_ns)
        if row.core != NONE:
            core = self._tables.rows.cores[row.core]
            core.end_ns = now_ns + rescaled(core.end_ns - now_ns)
        row.slowness = slowness

    def _ranks_in_use(self) -> set[int]:
        return {job.rank for replica in self.replicas for job in replica.unfinished()}

    def _relabel(self, new: dict[int, int]) -> None:
        """Replace the jobs' ranks by new ones in the same order, which keeps the heap valid."""
        rows = self._tables.rows
        for replica in self.replicas:
            for job in replica.unfinished():
                job.rank = new[job.rank]
            if replica.row.core != NONE:
                core = rows.cores[replica.row.core]
                core.first = new[core.first]
        for place in range(queues.size(rows, self.row.waiting)):
            entry = queues.entry_at(rows, self.row.waiting, place)
            entry.first = new[entry.first]

    def _link(self) -> None:
        """Rebuild the kernel's linked list of the node's replicas, and its flags for stages."""
        following = NONE
        for replica in reversed(self.replicas):
            replica.row.next_on_node = following
            following = replica.slot
        self.row.replica = following
        kinds = {replica.task.spec.communication for replica in self.replicas}
        self.row.has_stages = any(kinds)
        self.row.has_implicit_stages = "implicit" in kinds
