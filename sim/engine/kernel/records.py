"""All that the kernel knows. Records refer to each other by their indexes in the tables."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from qosdx.core.compiling import Index, record
from qosdx.sim.engine.kernel.chain_records import (
    ChainRow,
    EdgeRow,
    Freshness,
    InstanceRow,
    SourceRow,
    StageRow,
    VisitRow,
)

NONE = 2**32 - 1  # for an index

# How a job ends. Aborted: at its deadline. Dropped: its replica was down. Cancelled: its task left.
ON_TIME, LATE, ABORTED, DROPPED, CANCELLED, PENDING = range(6)
RAN, READ = 6, 7  # The trace also holds slices of jobs, and what periodic stages have read.

# Which of the jobs of equal rank runs, in the order of `qosdx.system.spec.TIES`:
BY_RELEASE, SIMSO_EDF, SIMSO_RM, SIMSO_MONO = range(4)

# What the kernel returns. All but DONE ask Python for something, and then to call again.
DONE, NEEDS_ROOM, NEEDS_COSTS, NEEDS_RANK = range(4)

COST_BLOCK = 1024  # jobs whose random costs are drawn together


@record
class JobRow:
    """A job that is unfinished, or a free row."""

    next: Index  # of its replica, or the next free row
    visit: Index  # A stage's job belongs to this visit. That of an independent task has NONE.
    rank: int
    release_ns: int
    deadline_ns: int
    expiry_ns: int  # when it is aborted
    left_ns: int  # at the node's present speed; while it runs, its core knows better
    worth: float  # if it is on time
    best: float  # and had it been at the top level
    core: Index  # where it last ran
    turn: int  # see `ReplicaRow`


@record
class ReplicaRow:
    """One copy of a task, on one node."""

    task: Index
    node: Index
    next_on_node: Index
    next_of_task: Index
    up: bool
    rank_base: int  # a job's rank is this, plus `rank_slope` times its release
    rank_slope: int
    stolen: float  # Its jobs cannot have this share of a core,
    slowness: float  # and they take this long for each unit of work.

    # Its unfinished jobs, of which only the oldest may run:
    job: Index
    newest_job: Index
    admitted: bool  # whether that one is running or waiting to
    ticket: int  # its place among waiting jobs of equal rank
    core: Index  # where it runs now
    last_core: Index

    # Its next job:
    release_ns: int
    number: int
    turn: int  # of the releases at one instant, the lowest comes first
    cost_block: int  # the one that `KernelTables.factors` holds
    timer_ns: int  # that release, or the expiry of `job` if that is sooner

    # For SimSo's rules:
    released_ns: int  # the last time
    in_news: bool
    has_ended: bool  # a job, at this instant
    news_core: Index

    # Since its node's books were last closed:
    needed_ns: float
    ran_ns: int
    spin_cpu: float  # as a share of the node

    # Meters, until a monitor reads them:
    cpu_ns: float  # of its whole process, counted like the node's
    job_cpu_ns: float
    cost_ns: float  # CPU time that the jobs released cost, at speed 1
    declared_ns: float  # and what they should cost, given their input
    ended: int  # This counts the jobs that ended while the replica was up.
    missed: int  # So many of them missed their deadlines.


@record
class TaskRow:
    """The terms of a task's next jobs, and the tally of its past ones.

    After the tasks comes such a row for each chain, whose instances count as its jobs.
    """

    replica: Index  # its first
    period_ns: int
    deadline_ns: int
    aborts: bool
    dates: Index  # where its releases begin in `KernelTables.dates_ns`; NONE if it is periodic
    is_random: bool
    factor: float  # on the cost of each job, unless that is random
    worth: float
    best: float
    quality: float  # its level's utility, relative to the top one's
    memory_mb: float
    leak_mb: float

    unit_cost_ns: float  # of one replica's job, at the declared input
    workload: float  # the size of its input, faults aside
    input_factor: float
    item_cost: float
    input: float
    declared_ns: float  # a job's cost, given that input
    work_ns: float  # and given its cost per item too
    input_area: float  # the input integrated over time, until `input_since_ns`
    input_since_ns: int
    read_area: float  # the same at the last reading

    released: int
    completed: int
    late: int  # completed after the deadline
    aborted: int  # removed at the deadline, or because the task was down
    cancelled: int  # the task left before the deadline
    preemptions: int
    core_migrations: int
    utility_ns: float  # weight x utility x period, of the jobs on time
    best_utility_ns: float  # the same with every finished job on time at the top level
    first_miss_ns: int

    # Utility that is not earned is added to one of these rows of `KernelTables.lost_ns`.
    level_account: Index  # The job was on time, but below the top level.
    miss_account: Index
    down_account: Index  # The job's replica was down, on a node that was up.


@record
class NodeRow:
    """A group of cores with one scheduler."""

    index: Index
    first_core: Index
    cores: int
    replica: Index  # its first
    timers: Index  # a queue of its replicas, by `timer_ns`
    waiting: Index  # a queue of the jobs that could run, and have no core
    news: Index  # for SimSo's rules: the replicas whose oldest job has changed at this instant
    link: Index  # the first of its links to nodes with a lower index
    has_stages: bool
    has_implicit_stages: bool
    ranks_spin: bool  # A spinning thread stops while a job runs that outranks its task.
    ties: int
    asks_ranks: bool  # of a user's scheduler
    switch_ns: int
    core_migration_ns: int

    now_ns: int
    stirred: bool  # a job has come or gone since cores were last given out
    stamps: int  # a counter, for whatever goes by first come, first served

    up: bool
    speed: float
    cost_noise: float  # The cost of each job that is released here is multiplied by this.
    down_account: Index  # While the node is down, its jobs' utility is lost to this account.
    stolen: float  # Foreign processes and spinning threads take this share of each core.
    base_w: float
    load_w: float  # on top, when fully busy
    memory_load: float

    # Counters since the start, up to `booked_ns`:
    booked_ns: int
    cpu_ns: float  # time multiplied by the share of the node that was busy
    energy_j: float
    released: int
    missed: int
    dropped: int
    # And at the last reading:
    read_cpu_ns: float
    read_tried: int
    read_missed: int


@record
class CoreRow:
    """One core of a node."""

    replica: Index  # whose job runs here
    first: int  # these three order that job, as in an `QueueEntry`
    second: int
    third: int
    started_ns: int
    booked_ns: int
    end_ns: int
    slice: Index  # its last row in the trace

    # For SimSo's rules:
    step: int
    stamp: int
    event: int
    owed: int
    loaded_ns: int


@record
class QueueEntry:
    """A place in a queue, which is ordered by the first three fields."""

    first: int
    second: int
    third: int
    replica: Index


@record
class Queue:
    """A stretch of `KernelTables.entries`."""

    start: Index
    size: int


@record
class Bin:
    """Response times that are within 1% of each other."""

    count: int
    longest_ns: int


@record
class Traced:
    """A slice of a job, its end, or what it has read in one chain."""

    kind: int
    node: Index
    core: Index
    task: Index
    instance: int  # its number in its chain; -1 for an independent task
    release_ns: int
    start_ns: int  # of a slice; for an end, the job's deadline
    end_ns: int
    # A read has these, with its own time as `end_ns` and that of its sample as `start_ns`.
    chain: Index
    written_by: int


@record
class Status:
    """What belongs to the whole cluster."""

    free_job: Index
    free_instance: Index
    visits_each: int  # Each instance has so many rows in the table of visits.
    leaving: Index  # This list holds the visits whose jobs have just completed.
    bins_used: int
    bins_margin: int  # One step can take at most so many more bins.
    traced: int
    trace_margin: int  # the most rows that one step can add
    trace_start_ns: int
    trace_end_ns: int
    node: Index  # where the kernel has stopped, to ask for something
    replica: Index  # and for whom
    has_rank: bool
    rank: int  # the answer


class KernelTables(NamedTuple):
    """The tables. The lobby, where tasks wait for admission, is the last node."""

    status: Sequence[Status]  # one row
    nodes: Sequence[NodeRow]
    cores: Sequence[CoreRow]
    tasks: Sequence[TaskRow]
    replicas: Sequence[ReplicaRow]
    jobs: Sequence[JobRow]
    chains: Sequence[ChainRow]
    stages: Sequence[StageRow]
    edges: Sequence[EdgeRow]
    sources: Sequence[SourceRow]
    freshness: Sequence[Freshness]  # Each chain has a row, which only a periodic one uses.
    instances: Sequence[InstanceRow]
    visits: Sequence[VisitRow]
    queues: Sequence[Queue]
    entries: Sequence[QueueEntry]
    bins: Sequence[Bin]
    trace: Sequence[Traced]
    pages: Any  # by task and page: where that page begins in `bins`
    factors: Any  # by replica and job of a block: the factor on its cost
    dates_ns: Sequence[int]  # the releases of each sporadic task in turn, each ended by NEVER
    lost_ns: Any  # The utility that was lost is split among these accounts.
