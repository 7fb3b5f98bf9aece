"""The kernel's tables, which are made for a cluster and grown when they run short.

The *kernel* is the compiled loop that runs jobs. It cannot allocate memory, so all growing is done
here. A *table* is a NumPy array of one kind of record, from `kernel/records.py` or, for chains,
`kernel/chain_records.py`. In the tables of jobs and instances, the unused rows form a *free list*,
linked by their field `next`.

A *chain* is a path of tasks, its *stages*. In a *graph* each stage releases the next, and in a
*periodic* chain each stage has its own period. An *instance* is one pass through a graph, or one
job of a periodic stage. It has a *visit* for each stage of the graph, or for each chain that the
periodic stage serves.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from qosdx.core.compiling import table, view
from qosdx.sim.clock import NEVER
from qosdx.sim.engine.kernel import chain_records, records
from qosdx.sim.engine.kernel.loop import is_short_of_room
from qosdx.sim.engine.kernel.records import COST_BLOCK, NONE, KernelTables
from qosdx.sim.engine.kernel.responses import PAGE, PAGES
from qosdx.system.spec import TIES, ChainSpec, NodeSpec, TaskSpec

# Each node has three queues of replicas. `timers` orders them by their next release or deadline,
# `waiting` is the ready queue, and `news` holds those whose oldest job has just changed.
_QUEUES = 3
_FIRST_ROOM = 8  # A node's queues hold this many replicas before they first grow.


class Tables:
    """The kernel's tables for one cluster.

    A table is replaced by a larger one when it grows, so do not keep a reference to one of its
    rows.

    Args:
        nodes: The nodes as declared, followed by a dummy node on which tasks wait for admission.
        tasks: The tasks as declared.
        chains: The chains as declared.
        trace_window_ns: The start and the end of the time in which single jobs are recorded.

    Attributes:
        arrays: The tables as NumPy arrays, for compiled code and for work on whole columns.
        rows: The same memory, as views whose single rows Python reads and writes quickly.
        status: The one row of the table `status`.
        before_warmup: The table of tasks as it was when the warm-up ended, and all zero until then.
    """

    def __init__(
        self,
        nodes: Sequence[NodeSpec],
        tasks: Sequence[TaskSpec],
        chains: Sequence[ChainSpec],
        trace_window_ns: tuple[int, int] | None,
    ) -> None:
        replicas = sum(len(task.nodes) for task in tasks) + _FIRST_ROOM
        has_random_costs = any(task.cost.spread for task in tasks)
        task_table, dates_ns = _task_table(tasks, len(chains))
        # Each graph and each periodic stage is a *source* of instances. `visits` lists, for each
        # source, the number of visits in one of its instances.
        visits = [len(chain.stages) for chain in chains if not chain.is_periodic]
        visits += [len(task.chains) for task in tasks if task.chains and not task.is_triggered]
        visits_each = max(visits, default=0)
        instances = 1 + 2 * len(visits)  # This is only the first size, and the table can grow.
        self.arrays: Any = KernelTables(
            status=table(records.Status, 1),
            nodes=_node_table(nodes),
            cores=_core_table(sum(node.cores for node in nodes)),
            tasks=task_table,
            replicas=table(records.ReplicaRow, replicas),
            jobs=free_rows(records.JobRow, 0, 2 * replicas),
            chains=table(chain_records.ChainRow, len(chains)),
            stages=table(chain_records.StageRow, sum(len(chain.stages) for chain in chains)),
            edges=table(chain_records.EdgeRow, sum(len(chain.edges) for chain in chains)),
            sources=table(chain_records.SourceRow, len(visits)),
            freshness=table(chain_records.Freshness, len(chains)),
            instances=free_rows(chain_records.InstanceRow, 0, instances),
            visits=table(chain_records.VisitRow, instances * visits_each),
            queues=_queue_table(_QUEUES * len(nodes)),
            entries=table(records.QueueEntry, _QUEUES * _FIRST_ROOM * len(nodes)),
            # The bins of the histograms of response times are given out in pages.
            bins=table(records.Bin, 4 * PAGE * len(tasks)),
            trace=table(records.Traced, 0),
            pages=np.full((len(task_table), PAGES), NONE),
            # The random factors of the jobs' execution times are drawn ahead, in blocks.
            factors=np.empty((replicas, COST_BLOCK if has_random_costs else 1)),
            dates_ns=dates_ns,  # These are the release times that sporadic tasks have listed.
            lost_ns=np.zeros(1),
        )
        self.rows: KernelTables = view(self.arrays)
        self.status = self.rows.status[0]
        self.before_warmup = np.zeros_like(task_table)
        self.status.leaving = NONE
        self.status.visits_each = visits_each
        # One step of the kernel can count a job's response time, and a latency for each of its
        # chains. Each of those may need a new page of a histogram, and one more page is kept free.
        most_chains = max((len(task.chains) for task in tasks), default=0)
        self.status.bins_margin = PAGE * (2 + most_chains)
        if trace_window_ns:
            self.status.trace_start_ns, self.status.trace_end_ns = trace_window_ns
            # This bounds the rows that one step of the kernel can add to the trace.
            self.status.trace_margin = 2 + (1 + most_chains) * max(node.cores for node in nodes)
        self._rooms = [_FIRST_ROOM] * len(nodes)
        self._entries_used = len(self.arrays.entries)
        self._free_replicas = list(reversed(range(replicas)))

    def since_start(self, tally: str) -> np.ndarray:
        """Return the counter `tally` of each task and chain for the whole run, with the warm-up."""
        return self.before_warmup[tally] + self.arrays.tasks[tally]

    def make_room(self) -> None:
        """Grow whatever could overflow in the kernel's next step."""
        status = self.status
        while is_short_of_room(self.rows) or status.free_instance == NONE:
            if status.free_job == NONE:
                status.free_job = len(self.arrays.jobs)
                self._replace(jobs=doubled(self.arrays.jobs, records.JobRow))
            if status.free_instance == NONE:
                status.free_instance = len(self.arrays.instances)
                self._replace(instances=doubled(self.arrays.instances, chain_records.InstanceRow))
                # The new instances need rows for their visits. Their first contents are not read.
                visits = self.arrays.visits
                self._replace(visits=np.concatenate([visits, visits], dtype=visits.dtype))
            self._grow("bins", status.bins_used + status.bins_margin)
            self._grow("trace", status.traced + status.trace_margin)

    def take_replica(self) -> int:
        """Return the index of an unused row of `replicas`, which is in use from now on."""
        if not self._free_replicas:
            used = len(self.arrays.replicas)
            self._grow("replicas", used + 1)
            self._grow("factors", used + 1)
            self._free_replicas += reversed(range(used, len(self.arrays.replicas)))
        return self._free_replicas.pop()

    def give_back_replica(self, row: int) -> None:
        """Mark a row of `replicas` as unused."""
        self._free_replicas.append(row)

    def fit_accounts(self, accounts: int) -> None:
        """Make sure that `lost_ns` has at least this many entries.

        Each entry adds up the utility that was lost for one reason. Utility is earned over time,
        so it is counted as a task's worth times nanoseconds.
        """
        self._grow("lost_ns", accounts)

    def fit_queues(self, node: records.NodeRow, replicas: int) -> None:
        """Make sure that each of the node's queues can hold this many replicas.

        Queues that are too small move to a larger stretch at the end of the table of entries.
        """
        if replicas <= self._rooms[node.index]:
            return
        room = self._rooms[node.index] = 2 * replicas
        self._grow("entries", self._entries_used + _QUEUES * room)
        entries = self.arrays.entries
        for index in node.timers, node.waiting, node.news:
            queue, start = self.rows.queues[index], self._entries_used
            entries[start : start + queue.size] = entries[queue.start : queue.start + queue.size]
            queue.start = start
            self._entries_used += room

    def _grow(self, name: str, needed: int) -> None:
        """Replace a table that has fewer than `needed` rows by one with twice that many."""
        old = getattr(self.arrays, name)
        if needed > len(old):
            new = np.zeros((2 * needed, *old.shape[1:]), old.dtype)
            new[: len(old)] = old
            self._replace(**{name: new})

    def _replace(self, **tables: np.ndarray) -> None:
        self.arrays = self.arrays._replace(**tables)
        self.rows = self.rows._replace(**{name: view(new) for name, new in tables.items()})


def _node_table(nodes: Sequence[NodeSpec]) -> Any:
    made = table(records.NodeRow, len(nodes))
    made["index"] = np.arange(len(nodes))
    made["cores"] = [node.cores for node in nodes]
    made["first_core"] = np.cumsum(made["cores"]) - made["cores"]
    made["replica"] = made["link"] = NONE
    for offset, queue in enumerate(("timers", "waiting", "news")):
        made[queue] = _QUEUES * made["index"] + offset
    made["ties"] = [TIES.index(node.ties) for node in nodes]
    made["switch_ns"] = [node.context_switch_ns for node in nodes]
    made["core_migration_ns"] = [node.core_migration_ns for node in nodes]
    made["speed"] = [node.speed for node in nodes]
    made["cost_noise"] = 1.0
    made["load_w"] = [node.busy_w - node.idle_w for node in nodes]
    return made


def _core_table(cores: int) -> Any:
    made = table(records.CoreRow, cores)
    made["replica"] = made["slice"] = NONE
    made["end_ns"] = NEVER
    return made


def _queue_table(queues: int) -> Any:
    made = table(records.Queue, queues)
    made["start"] = _FIRST_ROOM * np.arange(queues)
    return made


def _task_table(tasks: Sequence[TaskSpec], chains: int) -> tuple[Any, Any]:
    """Return the table of tasks and chains, and the release times of all sporadic tasks."""
    made = table(records.TaskRow, len(tasks) + chains)
    made["replica"] = made["dates"] = NONE
    of_tasks = made[: len(tasks)]
    of_tasks["aborts"] = [task.abort_on_miss for task in tasks]
    of_tasks["is_random"] = [bool(task.cost.spread) for task in tasks]
    of_tasks["factor"] = [task.cost.largest for task in tasks]
    made["workload"] = made["input"] = 1.0
    made["first_miss_ns"] = NEVER
    dates_ns: list[int] = []
    for index, task in enumerate(tasks):
        if task.releases_ns is not None:
            made["dates"][index] = len(dates_ns)
            dates_ns += (*task.releases_ns, NEVER)
    return made, np.array(dates_ns, np.int64)


def doubled(rows: Any, kind: Any) -> Any:
    """Return a table of twice the length, whose new rows of type `kind` form a free list."""
    return np.concatenate([rows, free_rows(kind, len(rows), 2 * len(rows))], dtype=rows.dtype)


def free_rows(kind: Any, start: int, stop: int) -> Any:
    """Return the rows from `start` up to `stop` of a table of `kind`, each linked to the next."""
    made = table(kind, stop - start)
    made["next"] = np.arange(start + 1, stop + 1)
    made["next"][-1] = NONE
    return made
