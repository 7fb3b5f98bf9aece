"""The tables of one draft, which is a copy of the allocation on which changes can be tried.

Compiled code cannot use Python objects, so each kind of thing is a table of records, and records
refer to each other by their row numbers. Times are in seconds. Earnings, stakes, losses and values
are in weighted utility for each second.

A *stake* is what is lost if every deadline is missed. A hard task or chain is *intact* until it has
missed a deadline. A *graph* is a chain whose stages are triggered by their inputs, unlike a
*periodic* chain, whose stages have their own periods. A thread *spins* if it burns CPU outside its
task's jobs. A *survey* copies the repository's present state into the draft.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from qosdx.core.compiling import Index, record

NONE = 2**32 - 1  # This stands for no index.
SAFE = 1e-4  # A predicted share of hard misses below this counts as no risk.


@record
class Terms:
    """The settings and counters of the whole draft."""

    looks_ahead: bool  # The draft describes the next minute or so, and not just the next period.
    is_current: bool  # Neither the estimates nor the trust have changed since the last survey.
    width: int  # Each task has this many rows in the table of replicas.
    overhead: float  # Each further replica adds this share to its task's work.
    headroom: float  # This share of each node is taken to be unusable.
    raise_margin: float  # This further share of a node must stay free after a level is raised.
    reach: int  # One step of the search changes a task's level by at most this many levels.
    chosen: int  # This many tasks are listed in `DraftTables.chosen`.
    stale: int  # This many nodes are listed in `DraftTables.stale`.
    hard_risk: float  # This sums the predicted shares of misses of the hard work that is intact.


@record
class DraftLevel:
    """One level of a task, as it was declared."""

    cost_s: float  # One job takes this long on a core of speed 1.
    period_s: float
    # This is the time between releases in the long run. It equals the period, except for a sporadic
    # task, whose period is shorter.
    gap_s: float
    deadline_s: float
    memory_mb: float
    utility: float
    message_kb: float  # Each job of a stage sends this much to each next stage.


@record
class DraftTask:
    """A task. Its replicas are consecutive rows, starting at `Terms.width` times its index."""

    first_level: Index  # This is the row of its lowest level in `DraftTables.levels`.
    levels: int  # It has this many levels.
    first_chain: Index  # Its chains are listed from here on in `DraftTables.chains_of_tasks`.
    chains: int  # It is a stage of this many chains.
    graph: Index  # This chain releases its jobs. An independent task or a periodic stage has NONE.
    depth: int  # This many stages of that graph come before it, on the longest path.
    weight: float
    priority: float
    aborts: bool  # A job is removed at its deadline.
    cost_variance: float  # This is the relative variance of one job's cost.
    best: float  # It earns this at its top level or, as a stage, lets its chains earn this.
    penalty: float  # A hard task that misses all of its deadlines loses this too.
    first_ordered: int  # It started at this level.
    has_pause: bool  # A change of its level takes it down for a while.
    is_intact: bool  # It is hard, and has not missed a deadline so far.
    change_cost: float  # A change of its level must gain more than this.

    # The following fields are estimates.
    work: float  # Its jobs cost this multiple of the declared cost.
    spin_cpu: float  # A spinning thread takes this share of a core of speed 1.
    leak_mb: float  # It holds this much memory beyond the declared.
    work_variance: float  # This is the relative variance of the estimate of its work.
    load_variance: float  # This is the relative variance of its load over the draft's time span.

    level: int  # It has this level in the draft.
    ordered_level: int  # The manager has ordered this level so far.
    replicas: int  # It has this many replicas in the draft.
    leaving: int  # This many more replicas still take a share of its input, while they are dropped.
    down_node: Index  # Its replica on this node is down. NONE means that all are up.

    # The following fields belong to the search for levels.
    is_chosen: bool  # The present search may change its level.
    lowest: int  # A search may not put it below this level.
    highest: int  # A search may not put it above this level.
    level_before: int  # It had this level when it was chosen, and gets it back after a trial.
    level_kept: int  # It gets this level back if a search from the lowest levels gains nothing.


@record
class DraftReplica:
    """One copy of a task, on one node."""

    task: Index
    node: Index
    next_on_node: Index  # This is the next replica in the node's linked list, or NONE.
    is_first: bool  # Only a task's first replica has a spinning thread or a leak.

    # The following fields depend on the task's level. They allow for the CPU that spinning threads
    # and foreign processes take from the node.
    rank: float  # Among jobs that are released together, the one with the lowest rank runs first.
    job_s: float  # One job takes this long if no other job interrupts it.
    gap_s: float  # This is the time between its releases.
    load: float  # This is a share of the node, and 0 while the replica is down.
    load_variance: float  # This is the variance of `load`.
    # A deadline that is shorter than the period makes the replica's density exceed its load by this
    # much.
    tightness: float
    memory_mb: float
    earned: float  # It earns this if all of its jobs are on time.
    stake: float  # It loses this if none of its jobs is on time.
    # Predicted lateness is charged at this stake, and an overload at the whole `stake`. The two
    # differ only for an intact hard task.
    late_stake: float
    late_alone: float  # This share of its jobs would be late even if it had a core to itself.

    # These are the mean, the variance and the worst case of the time from a job's release to its
    # end. They are computed only where they are needed.
    response_s: float
    response_variance: float
    worst_response_s: float

    # A graph's stage loses this share of its instances by falling ever further behind. A periodic
    # stage loses this share of its jobs.
    overloaded: float
    seen_misses: float  # The monitors last showed this share of its deadlines missed.


@record
class DraftNode:
    """A node, and the sums over its replicas."""

    discipline: int  # This says how it orders its jobs, as a constant of `assumptions.py`.
    cores: int
    speed: float
    switch_s: float  # A context switch adds this time to each job.
    ranks_spin: bool  # A spinning thread does not slow the jobs that outrank its task.
    capacity_mb: float  # It has this much memory.

    # The following fields are estimates, or are asked for by the detector.
    slowness: float  # Its work takes this multiple of the declared time, apart from paging.
    foreign_cpu: float  # Processes that are not its tasks take this share of its CPU.
    cpu_margin: float  # This share of its CPU is to stay free.
    memory_margin: float  # This share of its memory is to stay free.
    is_lost: bool  # It has missed its heartbeats.

    replica: Index  # This is the head of the linked list of its replicas, or NONE.
    replicas: int  # It has this many replicas.
    stages: int  # This many of them are stages of chains.
    is_stale: bool  # Something on it has changed, so its sums and its value must be computed anew.
    left: float  # Spinning threads and foreign processes leave this share of each core.
    best: float  # Its replicas earn this at their top levels.

    # The following fields are sums over its replicas.
    load: float
    load_variance: float
    lasting_load: float  # This much of the load is of jobs that run on past their own deadlines.
    tightness: float
    memory_mb: float
    earned: float
    stake: float
    lost_alone: float  # Jobs that are late even alone lose this much.
    intact_replicas: (
        int  # This many of its replicas belong to intact hard tasks that are not stages.
    )

    predicted_loss: float  # The formulas predict this loss from misses.
    # This is the expected loss, which is the prediction corrected by the node's `Trust`.
    loss: float
    hard_risk: float  # This sums the predicted shares of misses of its intact hard replicas.
    value: float  # This is `earned` less `loss`.


@record
class DraftChain:
    """A chain. Its stages follow each other in `DraftTables.stages`."""

    first_stage: Index
    last_stage: Index
    # Its stages have periods of their own, and its deadline is on the data's age.
    is_periodic: bool
    is_let: bool  # Under logical execution time, each stage writes its output at its deadline.
    deadline_s: float
    weight: float
    best: float  # It earns this if it is on time at its top levels.
    penalty: float  # A hard chain that misses all of its deadlines loses this too.
    is_intact: bool  # It is hard, and has not missed a deadline so far.
    was_threatened: bool  # It has been late, or has been forecast to be.
    margin: float  # Its latency is forecast to grow by this share.

    latency_s: float  # This is its predicted mean latency.
    stake: float  # It loses this if no instance is on time.
    delivered: float  # This share of its instances loses no message on a link.
    on_time: float  # This share of its instances is expected to complete on time.
    predicted_loss: float  # The formulas predict this loss from lateness.
    # This is the expected loss, with its `Trust`, lost messages and stages that are down.
    loss: float
    hard_risk: float  # This is its predicted share of late instances if it is intact, and else 0.
    value: float  # This is the utility of its stages' levels, less `loss`.


@record
class DraftStage:
    """A task's part in one chain. Its outgoing edges follow each other in `DraftTables.edges`."""

    task: Index
    first_edge: Index
    outputs: int  # This many edges lead from it to other stages.

    # These are the mean, the variance and the worst case of the time from an instance's release
    # until it reaches this stage of a graph.
    mean_s: float
    variance: float
    worst_s: float

    # A periodic stage fails to write this share of its values, because its jobs miss.
    missed: float
    dropped: float  # The network loses this share of the values that a periodic stage writes.


@record
class DraftEdge:
    """A connection over which one stage of a chain sends its output to another."""

    receiver: Index  # This is a row of `DraftTables.stages`.
    is_first: bool  # No earlier edge leads to that stage.


@record
class DraftLink:
    """A link that was declared on its own or has been measured. The last row is for all others."""

    key: int  # This is the lower node's index times the number of nodes, plus the higher one's.
    latency_s: float  # This is the latency, times the estimated slowness.
    s_per_kb: float  # Sending takes this long for each kilobyte, with the estimated slowness.
    loss: float  # This share of the messages is lost.


@record
class Trust:
    """How far the measured losses of a node or a chain have followed the predicted ones.

    The measured loss is modelled as `slope` times the predicted loss, plus `offset`. Both losses
    are shares of the most that the node or the chain can earn.
    """

    slope: float
    offset: float
    slope_variance: float
    offset_variance: float
    covariance: float  # This is the covariance of the slope and the offset.
    tried: float  # Predicted losses up to this one have lately been compared with measurements.
    stretch: float  # A chain's measured latency is this multiple of the predicted one.


class DraftTables(NamedTuple):
    """All tables of one draft. Records refer to each other by their indexes."""

    terms: Sequence[Terms]  # This table has one row.
    levels: Sequence[DraftLevel]
    tasks: Sequence[DraftTask]
    replicas: Sequence[DraftReplica]
    nodes: Sequence[DraftNode]
    chains: Sequence[DraftChain]
    links: Sequence[DraftLink]  # The links are sorted by their keys.
    trust: Sequence[Trust]  # The nodes' rows come first, and then the chains'.
    stages: Sequence[DraftStage]
    edges: Sequence[DraftEdge]
    # This lists the chains of the first task, then those of the second, and so on.
    chains_of_tasks: Any
    chosen: Any  # The search may change the levels of these tasks.
    stale: Any  # These nodes must be valued anew.
