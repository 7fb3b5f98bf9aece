"""The kernel's records of jobs, replicas, tasks, nodes and cores: all the state that it has.

Each record is a row of a table in `KernelTables`. Records refer to each other by their indexes in
those tables, and `NONE` stands for no row. Lists are linked through fields such as `next`.

A *replica* is one copy of a task on one node. A job's *rank* is its priority, and the lowest runs.
Utility is measured as weight x a level's utility x time, so its fields may end in `_ns`. An
*account* is a row of `KernelTables.lost_ns`, which collects the utility lost for one reason. To
*book* time is to add it to the counters, which the kernel puts off until they are needed.
"""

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

NONE = 2**32 - 1  # This index refers to no row.

# A job ends in one of these ways, which functions take as `how`. It is ABORTED at its deadline,
# DROPPED if its replica is down, CANCELLED if its task leaves, and PENDING if the run ends first.
# The code relies on this order: `how <= LATE` means that the job completed.
ON_TIME, LATE, ABORTED, DROPPED, CANCELLED, PENDING = range(6)
RAN, READ = 6, 7  # The trace also holds slices of jobs, and what periodic stages have read.

# These rules say which of the jobs of equal rank runs. They follow `qosdx.system.spec.TIES`.
BY_RELEASE, SIMSO_EDF, SIMSO_RM, SIMSO_MONO = range(4)

# The kernel returns one of these codes. All but DONE ask Python for something, and to call again.
DONE, NEEDS_ROOM, NEEDS_COSTS, NEEDS_RANK = range(4)

COST_BLOCK = 1024  # The random costs of this many consecutive jobs are drawn together.


@record
class JobRow:
    """A job that is unfinished, or a free row."""

    next: Index  # This is the next job of the same replica, or the next free row.
    visit: Index  # A stage's job belongs to this visit. An independent task's job has NONE.
    rank: int
    release_ns: int
    deadline_ns: int  # The deadline is an absolute time.
    expiry_ns: int  # The job is aborted at this time. It is NEVER if the job may complete late.
    # The job still needs this time at the node's present speed. While it runs, this is out of date,
    # and its core's `end_ns` holds the truth.
    left_ns: int
    worth: float  # The job earns this utility if it is on time.
    best: float  # It would have earned this at the top level.
    core: Index  # The job last ran on this core, or has NONE if it has not been preempted.
    turn: int  # Under SimSo's rules, this is the sequence number of the job's release.


@record
class ReplicaRow:
    """One copy of a task, on one node."""

    task: Index
    node: Index
    next_on_node: Index  # This is the next replica on the same node.
    next_of_task: Index  # This is the next replica of the same task.
    up: bool  # While the replica is not up, each job that it releases is dropped.
    rank_base: int  # A job's rank is this, plus `rank_slope` times its release time.
    rank_slope: int
    stolen: float  # Foreign processes and spinning threads keep this share of a core from its jobs.
    slowness: float  # Its jobs take this many times as long as their cost.

    # The replica's unfinished jobs form a list, and only the oldest may run.
    job: Index  # This is the oldest unfinished job, or NONE.
    newest_job: Index
    admitted: bool  # The oldest job is running, or is in the node's ready queue.
    ticket: int  # Of ready jobs with equal rank, the one with the lowest ticket runs first.
    core: Index  # The oldest job runs on this core now, or has NONE.
    last_core: Index  # The replica last ran on this core, and prefers it.

    # These fields describe the replica's next job.
    release_ns: int
    number: int  # This numbers the task's jobs from 0.
    turn: int  # Of the releases at one instant, the one with the lowest turn comes first.
    cost_block: int  # `KernelTables.factors` holds this block of the replica's random costs.
    timer_ns: int  # The timer fires at the next release, or at the expiry of `job` if sooner.

    # Only SimSo's rules for ties use these fields.
    released_ns: int  # The replica last released a job at this time.
    in_news: bool  # The replica is in its node's queue `news`.
    has_ended: bool  # One of its jobs has ended at this instant.
    news_core: Index  # This core hears of the replica's events at this instant.

    # These fields cover the time since the node's `booked_ns`.
    needed_ns: float  # The jobs that were released need this time on a core, with overheads.
    ran_ns: int  # The replica's jobs have held a core for this long.
    spin_cpu: float  # Its spinning thread takes this share of the node.

    # These meters add up until a monitor reads and resets them.
    cpu_ns: float  # This is time, multiplied by the share of the node that the process used.
    job_cpu_ns: float  # This part of `cpu_ns` was used inside jobs.
    cost_ns: float  # The jobs that were released cost this much CPU time, at speed 1.
    declared_ns: float  # They are declared to cost this much, given the size of their input.
    ended: int  # This counts the jobs that ended while the replica was up.
    missed: int  # This many of those jobs missed their deadlines.


@record
class TaskRow:
    """The cost, deadline and utility of a task's next jobs, and the tally of its past ones.

    After the tasks comes such a row for each chain, whose instances count as its jobs.
    """

    replica: Index  # This is the task's first replica, or NONE if the task is not in the system.
    period_ns: int
    deadline_ns: int  # The deadline counts from a job's release.
    aborts: bool  # A job that is unfinished at its deadline is aborted.
    dates: Index  # A sporadic task's releases begin here in `dates_ns`. A periodic one has NONE.
    is_random: bool  # Each job has its own factor on its cost, from `KernelTables.factors`.
    factor: float  # Unless costs are random, each job's cost is multiplied by this.
    worth: float  # Each job earns this utility if it is on time.
    best: float  # A job on time would earn this at the top level.
    quality: float  # This is the present level's utility over the top level's.
    memory_mb: float  # The present level declares this much memory for each replica.
    leak_mb: float  # The first replica holds this much more.

    unit_cost_ns: float  # One replica's job costs this much at the declared size of input.
    workload: float  # This is the size of the input without faults, where 1 is the declared size.
    input_factor: float  # Faults multiply the size of the input by this.
    item_cost: float  # Faults multiply the cost of each item of input by this.
    input: float  # This is the true size of the input: `workload` times `input_factor`.
    declared_ns: float  # A job is declared to cost this much: `unit_cost_ns` times `input`.
    work_ns: float  # A job costs this much before any noise: `declared_ns` times `item_cost`.
    input_area: float  # This is the integral of `input` over time, up to `input_since_ns`.
    input_since_ns: int
    read_area: float  # That integral had this value at the last reading.

    # The tally counts jobs, and restarts at the end of the warm-up.
    released: int
    completed: int
    late: int  # These jobs completed after their deadlines.
    aborted: int  # These were removed at their deadlines, or dropped while their replica was down.
    cancelled: int  # These ended because the task left before their deadlines.
    preemptions: int
    core_migrations: int
    utility_ns: float  # This sums weight x utility x period over the jobs that were on time.
    best_utility_ns: float  # This is the sum if every ended job had been on time at the top level.
    first_miss_ns: int  # This is NEVER until a job misses its deadline.

    # Utility that is not earned is added to one of these rows of `KernelTables.lost_ns`.
    level_account: Index  # The job was on time, but below the top level.
    miss_account: Index  # The job was late or aborted.
    down_account: Index  # The job's replica was down, on a node that was up.


@record
class NodeRow:
    """A group of cores with one scheduler."""

    index: Index
    first_core: Index  # The node's cores follow each other in `KernelTables.cores`, from here.
    cores: int
    replica: Index  # This is the first in the list of the node's replicas.
    timers: Index  # This queue holds the node's replicas, by their `timer_ns`.
    waiting: Index  # This is the ready queue: the replicas whose oldest job waits for a core.
    # Under SimSo's rules, this queue holds the replicas whose oldest job has changed at this
    # instant.
    news: Index
    link: Index  # This is the first in the list of the node's links to nodes with a lower index.
    has_stages: bool  # A stage of a chain runs here, so the chains' own loop drives the node.
    has_implicit_stages: bool  # A stage here reads its registers when its job first gets a core.
    ranks_spin: bool  # A spinning thread stops while a job runs that outranks its task.
    ties: int  # This is the rule for jobs of equal rank, such as BY_RELEASE.
    asks_ranks: bool  # The node has a user's scheduler, so Python must rank each job.
    switch_ns: int  # A job needs this much more time whenever it starts or resumes.
    core_migration_ns: int  # It needs this much on top if it resumes on another core.

    now_ns: int  # The node has been simulated up to this time.
    stirred: bool  # A job has come or gone since the cores were last given out.
    stamps: int  # This is the last sequence number given out, for first come, first served.

    up: bool
    speed: float  # This is the declared speed. Faults act through each replica's `slowness`.
    cost_noise: float  # The cost of each job that is released here is multiplied by this.
    down_account: Index  # While the node is down, its jobs' utility is lost to this account.
    stolen: float  # Foreign processes and spinning threads take this share of each core.
    base_w: float  # The node draws this power when it is not busy.
    load_w: float  # It draws this much more when it is fully busy.
    memory_load: float  # This share of the node's memory is in use.

    # These count from the start of the run. CPU time and energy are counted up to `booked_ns`.
    booked_ns: int
    cpu_ns: float  # This is time, multiplied by the share of the node that was busy.
    energy_j: float
    released: int
    missed: int  # These jobs were late or aborted, while their replica was up.
    dropped: int  # These jobs were lost because their replica was down.
    # These hold the counters as they were at the last reading.
    read_cpu_ns: float
    read_tried: int  # This counts the jobs that were released and not dropped.
    read_missed: int


@record
class CoreRow:
    """One core of a node."""

    replica: Index  # This replica's job runs here. A free core has NONE.
    first: int  # `first`, `second` and `third` are the running job's key, as in a `QueueEntry`.
    second: int
    third: int
    started_ns: int  # The job took the core at this time.
    booked_ns: int  # Its running time has been added to its replica up to this time.
    end_ns: int  # It completes at this time, unless it is preempted. A free core has NEVER.
    slice: Index  # This is the core's last row in the trace.

    # Only SimSo's rules for ties use these fields. The module `simso` explains them.
    step: int  # The core takes this step next.
    stamp: int  # Of the cores that have a step to take, the lowest stamp goes first.
    event: int  # The core has looked through this many of the instant's events.
    owed: int  # The core has yet to make this many scheduling decisions.
    loaded_ns: int  # The core last loaded its job at this time.


@record
class QueueEntry:
    """A replica's entry in a queue. Its *key* is `(first, second, third)`, and the least leads.

    In the ready queue the key is the job's rank, the replica's ticket and the task's index. In the
    queue of timers it is the time and the replica's turn.
    """

    first: int
    second: int
    third: int
    replica: Index


@record
class Queue:
    """One queue, whose `size` entries lie in `KernelTables.entries` from the row `start` on."""

    start: Index
    size: int


@record
class Bin:
    """One bin of a histogram, for response times that are within 1% of each other."""

    count: int
    longest_ns: int  # This is the longest response time that has fallen in the bin.


@record
class Traced:
    """One row of the trace: a slice in which a job ran, a job's end, or a register's read."""

    kind: int  # This is RAN, READ, or the way in which the job ended.
    node: Index
    core: Index  # The cores of a node count from 0.
    task: Index
    instance: int  # This is the number of a stage's instance. An independent task has -1.
    release_ns: int
    start_ns: int  # A slice began at this time. For a job's end, this holds its deadline.
    end_ns: int
    # Only a read has these two. Its `end_ns` is when it read, and `start_ns` is its sample's time.
    chain: Index
    written_by: int


@record
class Status:
    """The state that belongs to the whole cluster, and the kernel's requests to Python."""

    free_job: Index  # This is the first free row of `jobs`, or NONE if that table is full.
    free_instance: Index  # This is the first free row of `instances`, or NONE.
    visits_each: int  # Each instance has this many rows in the table of visits.
    leaving: Index  # This list holds the visits whose jobs have just completed.
    bins_used: int  # This many rows of `bins` are given out.
    bins_margin: int  # One step of the kernel can take at most this many more bins.
    traced: int  # This many rows of `trace` are filled.
    trace_margin: int  # One step can add at most this many rows to the trace.
    trace_start_ns: int  # The trace covers this window. Both ends are 0 if there is no trace.
    trace_end_ns: int
    node: Index  # The kernel has stopped at this node, to ask Python for something.
    replica: Index  # It needs the costs or the rank for this replica's next job.
    has_rank: bool  # Python has answered a request for a rank.
    rank: int  # This is the answer.


class KernelTables(NamedTuple):
    """All tables of the kernel, which its functions take as `state`.

    The last node is the lobby, which is never up. Tasks wait there for admission.
    """

    status: Sequence[Status]  # This table has one row.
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
    pages: Any  # By task and page of its histogram, this says where the page begins in `bins`.
    factors: Any  # By replica and job of a block, this holds the random factor on the job's cost.
    dates_ns: Sequence[int]  # This lists each sporadic task's releases in turn, ended by NEVER.
    lost_ns: Any  # The utility that was lost is split among these accounts.
