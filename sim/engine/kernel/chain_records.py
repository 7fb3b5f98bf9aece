"""The kernel's records of chains.

There are two kinds of chain. In a *graph*, a stage is released when its inputs have arrived. In a
*periodic* chain, each stage has a period of its own, and reads the newest value from a register.

Work is kept in *instances*. An instance of a graph is one pass through it, with a *visit* for each
stage. An instance of a periodic stage is one of its jobs, with a visit for each chain that the
task serves. The visits of one instance follow each other in their table.
"""

from qosdx.core.compiling import Index, record

NO_SAMPLE = -1  # A register holds this until its first value arrives.


@record
class ChainRow:
    """A chain. Its stages follow each other in `KernelTables.stages`, in topological order."""

    first_stage: Index
    last_stage: Index
    sinks: int  # So many of its stages have no successor.
    tally: Index  # This is its row in `KernelTables.tasks`.

    # These count from the start of the run. A periodic chain counts the periods of its last stage.
    completed: int
    on_time: int
    missed: int  # These were late, lost or stale.
    latency_ns: float  # This sums the latencies, or the largest age in each period.
    judged_ns: int  # A periodic chain has been judged for so long,
    stale_ns: int  # and its output was too old for this much of that time.

    # These hold the longest latency since the recorder, and the monitors, last took it.
    sampled_worst_ns: int
    read_worst_ns: int


@record
class StageRow:
    """A task's part in one chain. Its outgoing edges follow each other in `KernelTables.edges`."""

    task: Index
    chain: Index
    next_of_task: Index  # A periodic stage has another row for each further chain that it serves.
    first_edge: Index
    outputs: int  # So many edges lead from it,
    inputs: int  # and so many lead to it.
    lag_ns: int  # A graph's source is released this long after the earliest source.
    utility: float  # This is that of the task's present level.
    message_bits: float  # It sends so many along each edge.

    # The register of a periodic stage holds the newest value that has reached it.
    sample_ns: int  # The chain's first stage read that value at this time.
    worth: float  # This is the chain's weight, times the utilities of the levels that worked on it.
    written_by: int  # This is the number of the job that sent it.

    # These count from the start of the run, and the times are sums.
    visits: int
    stage_ns: float
    hops: int
    hop_ns: float
    lost_in_stage: int
    lost_in_hop: int
    critical: int  # So many completed instances had the stage on their critical path.


@record
class EdgeRow:
    """The way from one stage to another."""

    sender: int  # These two are rows of `KernelTables.stages`.
    receiver: int
    key: int  # This decides which of its messages a lossy link loses.
    critical: int  # So many completed instances had the edge on their critical path.


@record
class SourceRow:
    """The timer that releases the instances of one graph, or of one periodic stage."""

    task: Index  # This task's period, or its list of releases, sets the timer.
    chain: Index  # This is the graph, or NONE for a periodic stage.
    first_stage: Index
    is_let: bool  # The stage has a logical execution time.
    number: int  # These two describe the next instance.
    release_ns: int
    held: Index  # This list holds the visits that wait for a fixed time, the earliest first.


@record
class InstanceRow:
    """An instance, or a free row."""

    next: Index  # This is the next free row.
    source: Index
    chain: Index  # This is the graph, or NONE for the job of a periodic stage.
    number: int
    release_ns: int
    deadline_ns: int
    under_way: int  # This counts its visits in progress and its messages. At 0 the row is freed.
    sinks_left: int
    is_open: bool  # It is a graph's, and is neither completed nor lost.
    must_read: bool  # It is a job that will read its registers when it first runs.


@record
class VisitRow:
    """What an instance does at one stage."""

    next: Index  # This is the next visit on the same list.
    instance: Index
    stage: Index
    last_edge: Index  # The last of its inputs came by this edge. A source has NONE.
    parts: int  # It waits for so many inputs and messages, and later for so many jobs.
    is_alive: bool  # None of those has been lost.
    time_ns: int  # Its jobs were released at this time or, while it is held, it is due then.
    worth: float  # This is its level's utility. A periodic stage multiplies it by what it reads.
    sample_ns: int  # A periodic stage has read the value that was sampled at this time.


@record
class Freshness:
    """The output of one periodic chain. Its age is judged in each period of the last stage."""

    start_ns: int  # The chain is judged once all of its stages have had a release,
    end_ns: int  # and until one of them leaves.

    # These describe the present output. Until there is one, its sample counts as from `start_ns`.
    has_output: bool
    sample_ns: int
    worth: float
    shown_ns: int  # This is the newest sample that an output has shown, or else the first one.

    # A stage that was down last lost a job at this time, and this account was to blame.
    dropped_ns: int
    down_account: Index

    # These describe the period that is being judged, up to `booked_ns`. That is NEVER if none is.
    began_ns: int
    booked_ns: int
    oldest_ns: int
    stale_ns: int
    first_stale_ns: int
    stale_account: Index
    below_top: float  # Fresh outputs from lower levels have earned this much less than the best.

    # These cover the outputs since the warm-up. docs/periodic-stages.md defines them.
    max_reaction_ns: int
    max_age_ns: int
    max_reduced_age_ns: int
    outputs: int
    reduced_age_ns: float  # This is the sum over those outputs.
