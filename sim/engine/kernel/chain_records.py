"""The kernel's records of chains.

There are two kinds of chain. In a *graph*, a stage is released when its inputs have arrived. In a
*periodic* chain, each stage has a period of its own, and reads the newest value from a *register*.
Such a value stems from one *sample*, which is a read by the chain's first stage.

Work is kept in *instances*. An instance of a graph is one pass through it, with a *visit* for each
stage. An instance of a periodic stage is one of its jobs, with a visit for each chain that the task
serves. The visits of one instance follow each other in their table.
"""

from qosdx.core.compiling import Index, record

NO_SAMPLE = -1  # A register holds this until its first value arrives.


@record
class ChainRow:
    """A chain. Its stages follow each other in `KernelTables.stages`, in topological order."""

    first_stage: Index
    last_stage: Index
    sinks: int  # This many of the chain's stages have no successor.
    tally: Index  # This row of `KernelTables.tasks` counts the chain's instances as jobs.

    # These count instances from the start of the run. For a periodic chain, they count the periods
    # of its last stage.
    completed: int
    on_time: int
    missed: int  # These instances were late, lost or stale.
    latency_ns: float  # This sums the latencies, or the largest age in each period.
    judged_ns: int  # The age of a periodic chain's output has been judged for this long.
    stale_ns: int  # The output was older than the deadline for this much of that time.

    # Each of these holds the longest latency since its reader last reset it.
    sampled_worst_ns: int  # The recorder of results reads this one.
    read_worst_ns: int  # The monitors read this one.


@record
class StageRow:
    """A task's part in one chain. Its outgoing edges follow each other in `KernelTables.edges`."""

    task: Index
    chain: Index
    next_of_task: Index  # A periodic stage has another row for each further chain that it serves.
    first_edge: Index
    outputs: int  # This many edges lead from the stage.
    inputs: int  # This many edges lead to the stage.
    lag_ns: int  # A graph's source is released this long after the earliest source.
    utility: float  # This is the utility of the task's present level.
    message_bits: float  # The stage sends this many bits along each edge.

    # The register of a periodic stage holds the newest value that has reached it.
    sample_ns: int  # The chain's first stage took the sample behind that value at this time.
    # This is the chain's weight, times the utilities of the levels that made the value.
    worth: float
    written_by: int  # This is the number of the job that sent the value.

    # These count from the start of the run.
    visits: int  # This many visits have completed or were aborted here.
    stage_ns: float  # This sums the times that those visits spent in the stage.
    hops: int  # The stage's input has arrived this many times.
    hop_ns: float  # This sums the times that those inputs spent on their way.
    lost_in_stage: int  # This many visits failed in the stage.
    lost_in_hop: int  # This many inputs were lost on the way to the stage, or came too late.
    critical: int  # This many completed instances had the stage on their critical path.


@record
class EdgeRow:
    """An edge of a chain, along which one stage sends its output to another."""

    sender: int  # These two are rows of `KernelTables.stages`.
    receiver: int
    key: int  # This random key decides which of the edge's messages a lossy link loses.
    critical: int  # This many completed instances had the edge on their critical path.


@record
class SourceRow:
    """The timer that releases the instances of one graph, or of one periodic stage."""

    task: Index  # This task's period, or its list of releases, sets the timer.
    chain: Index  # This is the graph, or NONE for a periodic stage.
    first_stage: Index  # This is the graph's first row of `stages`, or the periodic task's first.
    is_let: bool  # The stage has a logical execution time: it writes at its deadline.
    number: int  # This is the number of the next instance.
    release_ns: int  # The next instance is released at this time.
    held: Index  # This list holds the visits that wait for a fixed time, the earliest first.


@record
class InstanceRow:
    """One pass through a graph, one job of a periodic stage, or a free row."""

    next: Index  # This is the next free row.
    source: Index  # This timer released the instance.
    chain: Index  # This is the graph, or NONE for the job of a periodic stage.
    number: int  # This numbers the source's instances from 0.
    release_ns: int
    deadline_ns: int  # The deadline is an absolute time.
    under_way: int  # This counts its visits in progress and its messages. At 0 the row is freed.
    sinks_left: int  # This many of the graph's last stages have yet to complete.
    is_open: bool  # The instance belongs to a graph, and is neither completed nor lost.
    must_read: bool  # The instance is a periodic job that has yet to read its registers.


@record
class VisitRow:
    """What an instance does at one stage."""

    next: Index  # This is the next visit on the same list.
    instance: Index
    stage: Index
    last_edge: Index  # The last of the visit's inputs came by this edge. A source has NONE.
    parts: int  # The visit waits for this many inputs and messages, and later for this many jobs.
    is_alive: bool  # None of those inputs, messages and jobs has been lost.
    time_ns: int  # Its jobs were released at this time. While the visit is held, it is due then.
    worth: float  # This is its level's utility. A periodic stage multiplies it by its register's.
    sample_ns: int  # A periodic stage has read the value that was sampled at this time.


@record
class Freshness:
    """The output of one periodic chain. Its age is judged in each period of the last stage."""

    start_ns: int  # The chain is judged from this time, when all its stages have had a release.
    end_ns: int  # It is judged until this time, when the first of its stages leaves.

    # These describe the present output. Until there is one, its sample counts as from `start_ns`.
    has_output: bool
    sample_ns: int  # The sample behind the output was taken at this time.
    worth: float  # While the output is fresh, the chain earns this much each nanosecond.
    # This is the time of the newest sample that an output has shown, or else of the first sample.
    shown_ns: int

    # A stage that was down last lost a job at this time, and this account was to blame.
    dropped_ns: int
    down_account: Index

    # These describe the period that is being judged, from `began_ns` up to `booked_ns`. While no
    # period is being judged, `booked_ns` is NEVER.
    began_ns: int
    booked_ns: int
    oldest_ns: int  # This is the largest age that the output has had.
    stale_ns: int  # The output has been older than the deadline for this long.
    first_stale_ns: int  # The output first went stale at this time, or has NEVER.
    stale_account: Index  # The utility of the stale time is lost to this account.
    below_top: float  # Fresh outputs from lower levels have earned this much less than the best.

    # These cover the outputs since the warm-up. See docs/guides/periodic-stages.md for the terms.
    max_reaction_ns: int  # This is the longest time from an event to an output that shows it.
    max_age_ns: int  # This is the longest time from a sample until its last output is replaced.
    max_reduced_age_ns: int  # This is the longest time from a sample to its last output.
    outputs: int
    reduced_age_ns: float  # This sums the ages that the outputs had when they were written.
