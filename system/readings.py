"""The messages that a cluster sends to its manager, which knows nothing else of it.

In each period the monitors send one `Readings`. A node is *heard* if it is up and its reading was
not lost. The monitors' *detail* says how far they look into tasks.

A *channel* is one quantity that monitors measure. Each is declared once, as a field of `Readings`
or `TaskReadings`. Which monitors show it, its noise and its column in the tables follow from that.
"""

import math
from functools import cache
from typing import Annotated, Any, NamedTuple, Self, get_type_hints

import numpy as np

from qosdx.core.schema import Duration, Period, Share, Table, choice, written

DETAILS = ("rich", "rate", "plain")  # Monitors of one detail show all that the later ones do.


def shows(detail: str, needed: str) -> bool:
    """Return whether monitors of this `detail` show something that needs the detail `needed`."""
    return DETAILS.index(detail) <= DETAILS.index(needed)


class Monitoring(Table):
    """How well the cluster is observed."""

    period_ns: Period = written("1s")
    """Time between readings."""
    noise: Share = 0.0
    """Relative standard deviation of each reading. Counts of jobs are exact."""
    dropout: Share = 0.0
    """Probability that a node's reading, with its heartbeat, is lost."""
    delay_ns: Duration = written("0s")
    """Age of a reading when it reaches the repository."""
    detail: str = choice("rich", DETAILS)
    """`plain` is what an operating system shows, `rate` adds inputs, and `rich` looks into jobs."""

    def as_told(self) -> "Monitoring":
        """Return these settings as the manager is told them.

        Only rich monitors state their noise and their dropout. For the others both are NaN, so the
        manager has to measure them.
        """
        if self.detail == "rich":
            return self
        return self.model_copy(update={"noise": math.nan, "dropout": math.nan})


class Channel(NamedTuple):
    """The declaration of one measured quantity."""

    of: str  # There is a value for each "node", each "task", or each "replica" that was seen.
    column: str  # Tables show the channel under this name. A "_pct" column is a share times 100.
    detail: str = "plain"  # Only monitors of at least this detail show the channel.
    is_noisy: bool = True  # Counts and declared amounts are exact.
    # A channel for users is read by no bundled manager or detector. To save time, it is measured
    # only in a run in which a user's code or output can see it.
    is_for_users: bool = False

    def in_column(self, values: np.ndarray) -> np.ndarray:
        """Return the channel's values in the unit of its column."""
        return 100 * values if self.column.endswith("_pct") else values


@cache
def _unseen(size: int) -> np.ndarray:
    """Return an array of `size` NaNs. All readings share it, so nobody may change it."""
    return np.full(size, math.nan)


class TaskReadings(NamedTuple):
    """What the tasks reported in one period. A value that was not seen, or is not shown, is NaN.

    A replica is *seen* if it was up, on a node that was heard. A channel of tasks has a value for
    every task. A channel of replicas has a value for each replica that was seen, and the arrays
    `task`, `node` and `first` say which replica that is.
    """

    task: np.ndarray  # This is the index of each seen replica's task.
    node: np.ndarray  # This is the index of each seen replica's node.
    first: np.ndarray  # This is True where the replica is its task's first.
    # The CPU of the replica's whole process is a share of its node.
    cpu: Annotated[np.ndarray, Channel("replica", "cpu_pct")]
    # The replica holds this much memory, including what it has leaked.
    memory_mb: Annotated[np.ndarray, Channel("replica", "memory_mb")]
    # The size of a task's input is a multiple of the declared size.
    input: Annotated[np.ndarray, Channel("task", "input", "rate")]
    # This part of the replica's CPU was used inside its jobs.
    job_cpu: Annotated[np.ndarray, Channel("replica", "job_cpu_pct", "rich")]
    # The CPU time for each item of input is a multiple of the declared time.
    item_cost: Annotated[np.ndarray, Channel("replica", "item_cost", "rich")]
    # The replica's level declares this much memory.
    declared_mb: Annotated[np.ndarray, Channel("replica", "declared_mb", is_noisy=False)]
    # Of the jobs that ended while the replica was up, this share missed their deadlines.
    replica_misses: Annotated[np.ndarray, Channel("replica", "replica_miss_pct", is_noisy=False)]
    # Of the task's jobs that ended, this share missed their deadlines. Overdue ones may count too.
    misses: Annotated[
        np.ndarray, Channel("task", "task_miss_pct", is_noisy=False, is_for_users=True)
    ]
    # The jobs that ended earned this share of the utility that they could have at the top level.
    utility: Annotated[
        np.ndarray, Channel("task", "task_utility_pct", is_noisy=False, is_for_users=True)
    ]

    @classmethod
    def of(cls, tasks: int, **fields: np.ndarray) -> Self:
        """Return readings that have NaN in each channel that is not given.

        Args:
            tasks: The number of tasks in the cluster.
            **fields: The arrays `task`, `node` and `first`, and any channels, by their names.
        """
        for name in TASK_CHANNELS.keys() - fields.keys():
            size = tasks if TASK_CHANNELS[name].of == "task" else len(fields["task"])
            fields[name] = _unseen(size)
        return cls(**fields)

    def columns(self) -> dict[str, np.ndarray]:
        """Return each channel as a column of a table that has a row for each replica."""
        found = {}
        for name, channel in TASK_CHANNELS.items():
            values = channel.in_column(getattr(self, name))
            found[channel.column] = values[self.task] if channel.of == "task" else values
        return found


class LinkReading(NamedTuple):
    """The messages that crossed one link in one period."""

    ends: tuple[int, int]  # These are the indexes of the link's two nodes, the lower first.
    arrived: int  # This many messages arrived.
    lost: int  # This many messages were lost.
    delay_ns: float  # This is the mean time from joining the link's queue to arriving.
    message_kb: float  # This is the mean size of the messages that arrived.


class ChainReadings(NamedTuple):
    """What the chains' time stamps showed in one period, at any detail. NaN means not seen.

    An *instance* is one pass through a chain. In a periodic chain, each period of the last stage
    counts as an instance, and its latency is the largest age of the chain's output in that period.
    """

    # The first six arrays have a value for each chain.
    ended: np.ndarray  # This is the number of instances that completed or were lost.
    # This is the number of instances that were late or lost. If there are none, the unfinished
    # instances past their deadlines count instead, so that a stuck chain does not look healthy.
    missed: np.ndarray
    latency_ns: np.ndarray  # This is the mean latency of the instances that completed.
    worst_ns: np.ndarray  # This is the longest of those latencies.
    utility: np.ndarray  # The instances that ended earned this share of their best utility.
    stale: np.ndarray  # A periodic chain's output was too old for this share of the time.

    # The next four have a value for each task. An aborted instance counts up to its abort.
    stage_ns: np.ndarray  # This is the mean time in the stage.
    hop_ns: np.ndarray  # This is the mean travel time of the stage's input that arrived last.
    lost_in_stage: np.ndarray  # This many instances were lost in the stage.
    lost_in_hop: np.ndarray  # This many instances were lost on the way to the stage.
    links: tuple[LinkReading, ...]  # A link is read if it was used, and its nodes were heard.


class DepartureNotice(NamedTuple):
    """The news that a task has left its nodes."""

    task: int  # This is the task's index.
    time_ns: int  # The task left at this time, which may be some periods before the notice comes.


class Readings(NamedTuple):
    """One period as the monitors saw it. The values of a node that was not heard are NaN."""

    time_ns: int  # The readings were taken at this time. They may reach the manager later.
    heard: np.ndarray  # This is True for each node that is up and whose reading was not lost.
    # The node's processes used this share of its CPU.
    node_cpu: Annotated[np.ndarray, Channel("node", "cpu_pct")]
    # Of the jobs of the node's running replicas, this share missed their deadlines.
    node_misses: Annotated[np.ndarray, Channel("node", "miss_pct", is_noisy=False)]
    tasks: TaskReadings | None  # Tasks and chains are read only if something needs them.
    # These tasks have left, and were not reported before.
    departures: tuple[DepartureNotice, ...] = ()
    # This is None if there are no chains, or they are not read.
    chains: ChainReadings | None = None

    def columns(self) -> dict[str, np.ndarray]:
        """Return each node's channel as a column of a table that has a row for each node."""
        channels = NODE_CHANNELS.items()
        return {each.column: each.in_column(getattr(self, name)) for name, each in channels}


class Request(NamedTuple):
    """A task's request to be admitted, or its withdrawal if the task leaves while it waits."""

    task: int  # This is the task's index.
    withdrawn: bool = False  # The task has left, and no longer asks for a place.


def declarations(record: type) -> dict[str, Any]:
    """Return the declarations in a record's `Annotated` fields, by the fields' names."""
    hints = get_type_hints(record, include_extras=True).items()
    return {name: hint.__metadata__[0] for name, hint in hints if hasattr(hint, "__metadata__")}


NODE_CHANNELS: dict[str, Channel] = declarations(Readings)
TASK_CHANNELS: dict[str, Channel] = declarations(TaskReadings)
CHANNELS = NODE_CHANNELS | TASK_CHANNELS
