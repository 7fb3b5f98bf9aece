"""The tables of one draft. Times are in seconds, and values in weighted utility for each second."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from qosdx.core.compiling import Index, record

NONE = 2**32 - 1  # This stands for no index.
SAFE = 1e-4  # A predicted share of hard misses below this is none.


@record
class Terms:
    """What belongs to the whole draft."""

    looks_ahead: bool  # It describes the next minute or so. If not, it describes the next period.
    is_current: bool  # Neither the estimates nor the trust have changed since the last survey.
    width: int  # Each task has so many rows in the table of replicas.
    overhead: float  # Each further replica adds this share to its task's work.
    headroom: float  # This share of each node is taken to be unusable.
    raise_margin: float
    reach: int  # One step changes a task's level by at most this many.
    chosen: int  # So many tasks are listed in `DraftTables.chosen`.
    stale: int  # So many nodes are listed in `DraftTables.stale`.
    hard_risk: float  # This sums the predicted shares of misses of the hard work that is intact.


@record
class DraftLevel:
    """One level of a task, as it was declared."""

    cost_s: float
    period_s: float
    gap_s: float  # Releases are this far apart for long. Only a sporadic task's period is shorter.
    deadline_s: float
    memory_mb: float
    utility: float
    message_kb: float


@record
class DraftTask:
    """A task. Its replicas are the rows from `Terms.width` times its index."""

    first_level: Index  # This is the row of its lowest level.
    levels: int
    first_chain: Index  # Its chains are listed from here on in `DraftTables.chains_of_tasks`.
    chains: int
    graph: Index  # This chain releases its jobs. An independent task or a periodic stage has NONE.
    depth: int  # So many stages of that graph come before it, on the longest way.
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

    # These are estimated.
    work: float
    spin_cpu: float
    leak_mb: float
    work_variance: float  # This is the relative variance of the estimate.
    load_variance: float  # Its load varies by so much, relatively, in the time that is described.

    level: int
    ordered_level: int  # The manager has ordered this level so far.
    replicas: int
    leaving: int  # So many more replicas still take a share of its input, while they are dropped.
    down_node: Index  # Its replica on this node is down.

    # These belong to the search for levels.
    is_chosen: bool
    lowest: int
    highest: int
    level_before: int
    level_kept: int


@record
class DraftReplica:
    """One copy of a task, on one node."""

    task: Index
    node: Index
    next_on_node: Index
    is_first: bool  # Spinning threads and leaks live in the first replica.

    # These follow from its task's level, on what spinning threads and foreign processes leave.
    rank: float  # Of jobs that are released together, that of the lowest rank runs first.
    job_s: float
    gap_s: float
    load: float  # This is a share of the node, and 0 while the replica is down.
    load_variance: float
    tightness: float  # Its deadline, being shorter than its period, adds this to its load.
    memory_mb: float
    earned: float  # It earns this if all of its jobs are on time,
    stake: float  # and loses this if none is.
    late_stake: float  # Predicted lateness counts with this stake, and an overload with the whole.
    late_alone: float  # This share of its jobs would be late even if it had a core to itself.

    # These describe the time from a job's release to its end, where that is needed.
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

    discipline: int
    cores: int
    speed: float
    switch_s: float
    ranks_spin: bool  # A spinning thread does not slow the jobs that outrank its task.
    capacity_mb: float

    # These are estimated, or asked for by the detector.
    slowness: float
    foreign_cpu: float
    cpu_margin: float
    memory_margin: float
    is_lost: bool

    replica: Index  # This is the first of its replicas.
    replicas: int
    stages: int  # So many of them are stages of chains.
    is_stale: bool
    left: float  # Spinning threads and foreign processes leave this share of each core.
    best: float  # Its replicas earn this at their top levels.

    load: float
    load_variance: float
    lasting_load: float  # This much of the load is of jobs that run on past their own deadlines.
    tightness: float
    memory_mb: float
    earned: float
    stake: float
    lost_alone: float  # Jobs that are late even alone lose this much.
    intact_replicas: int

    predicted_loss: float  # The model predicts this loss from misses,
    loss: float  # and with the node's `Trust` it is expected to be this.
    hard_risk: float
    value: float


@record
class DraftChain:
    """A chain. Its stages follow each other in `DraftTables.stages`."""

    first_stage: Index
    last_stage: Index
    is_periodic: bool
    is_let: bool
    deadline_s: float
    weight: float
    best: float
    penalty: float
    is_intact: bool  # It is hard, and has not missed a deadline so far.
    was_threatened: bool  # It has been late, or has been forecast to be.
    margin: float  # Its latency is forecast to grow by this share.

    latency_s: float  # The model predicts this mean.
    stake: float  # It loses this if no instance is on time.
    delivered: float  # Links lose no message of this share of its instances.
    on_time: float
    predicted_loss: float
    loss: float
    hard_risk: float
    value: float


@record
class DraftStage:
    """A task's part in one chain. Its outgoing edges follow each other in `DraftTables.edges`."""

    task: Index
    first_edge: Index
    outputs: int

    # These describe the time from an instance's release until it reaches this stage of a graph.
    mean_s: float
    variance: float
    worst_s: float

    # A periodic stage fails to write these shares of its values: by misses, and on the network.
    missed: float
    dropped: float


@record
class DraftEdge:
    """The way from one stage to another."""

    receiver: Index  # This is a row of `DraftTables.stages`.
    is_first: bool  # No earlier edge leads to that stage.


@record
class DraftLink:
    """A link that differs from the usual one. The last row is the usual one."""

    key: int  # This is the lower node's index times the number of nodes, plus the higher one's.
    latency_s: float
    s_per_kb: float
    loss: float


@record
class Trust:
    """How far the measured losses of a node or a chain have followed the predicted ones."""

    slope: float
    offset: float
    slope_variance: float
    offset_variance: float
    covariance: float
    tried: float  # Predictions up to this one have lately been put to the test.
    stretch: float  # A chain's measured latency is this multiple of the predicted one.


class DraftTables(NamedTuple):
    """All tables of one draft. Records refer to each other by their indexes."""

    terms: Sequence[Terms]  # It has one row.
    levels: Sequence[DraftLevel]
    tasks: Sequence[DraftTask]
    replicas: Sequence[DraftReplica]
    nodes: Sequence[DraftNode]
    chains: Sequence[DraftChain]
    links: Sequence[DraftLink]  # They are sorted by their keys.
    trust: Sequence[Trust]  # The nodes' rows come first, and then the chains'.
    stages: Sequence[DraftStage]
    edges: Sequence[DraftEdge]
    chains_of_tasks: Any
    chosen: Any  # The search may change the levels of these tasks.
    stale: Any  # These nodes must be valued anew.
