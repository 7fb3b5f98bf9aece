"""The messages that a cluster sends to its manager, which knows nothing else of it.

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
    """Tell whether monitors of this detail show something that takes the detail `needed`."""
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
        """Return what the manager is told of its monitors. Only rich ones state their errors."""
        if self.detail == "rich":
            return self
        return self.model_copy(update={"noise": math.nan, "dropout": math.nan})


class Channel(NamedTuple):
    """The declaration of one measured quantity."""

    of: str  # There is a value for each "node", each "task", or each "replica" that was seen.
    column: str  # The tables show it under this name. A name in "_pct" is a share times 100.
    detail: str = "plain"  # This is the least detail of the monitors that show it.
    is_noisy: bool = True  # Counts and declared amounts are exact.
    # No bundled part reads such a channel, so a run that has only those saves the time to probe it.
    is_for_users: bool = False

    def in_column(self, values: np.ndarray) -> np.ndarray:
        """Convert the channel's values to the unit of its column."""
        return 100 * values if self.column.endswith("_pct") else values


@cache
def _unseen(size: int) -> np.ndarray:
    """Return so many NaNs. All readings share them, so nobody may change them."""
    return np.full(size, math.nan)


class TaskReadings(NamedTuple):
    """What the tasks reported in one period. A value that was not seen, or is not shown, is NaN.

    A replica is seen if it was up, on a node that was heard. `task`, `node` and `first` say which
    replica each value of a replica's channel belongs to.
    """

    task: np.ndarray
    node: np.ndarray
    first: np.ndarray  # It is the first replica of its task.
    # The CPU of the replica's whole process is a share of its node.
    cpu: Annotated[np.ndarray, Channel("replica", "cpu_pct")]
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
    # They earned this share of the utility that they could have earned at the top level.
    utility: Annotated[
        np.ndarray, Channel("task", "task_utility_pct", is_noisy=False, is_for_users=True)
    ]

    @classmethod
    def of(cls, tasks: int, **fields: np.ndarray) -> Self:
        """Make the readings of this many tasks, with NaN in each channel that is not given."""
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

    ends: tuple[int, int]
    arrived: int
    lost: int
    delay_ns: float  # This is their mean time from joining the link's queue to arriving.
    message_kb: float  # This is their mean size.


class ChainReadings(NamedTuple):
    """What the chains' time stamps showed in one period, at any detail. NaN means not seen."""

    # These have a value for each chain. For a periodic one, an instance is a period of its last
    # stage, and the latency is the largest age of its output in that period.
    ended: np.ndarray  # This is the number of instances that completed or were lost.
    # This is the number that were late or lost. If it is 0, the unfinished instances that are past
    # their deadlines are counted instead, so that a chain that is stuck does not look well.
    missed: np.ndarray
    latency_ns: np.ndarray  # This is the mean latency of those that completed.
    worst_ns: np.ndarray
    utility: np.ndarray  # Those that ended earned this share of what they could have earned.
    stale: np.ndarray  # A periodic chain's output was too old for this share of the time.
    # These have a value for each task. An aborted instance counts with its time until then.
    stage_ns: np.ndarray  # This is the mean time in the stage.
    hop_ns: np.ndarray  # This is the mean time on the way to the stage, by the slowest way.
    lost_in_stage: np.ndarray
    lost_in_hop: np.ndarray
    links: tuple[LinkReading, ...]  # A link is read if it was used, and its nodes were heard.


class DepartureNotice(NamedTuple):
    """A task has left its nodes."""

    task: int
    time_ns: int


class Readings(NamedTuple):
    """One period as the monitors saw it. The values of a node that was not heard are NaN."""

    time_ns: int
    heard: np.ndarray
    # The node's processes used this share of its CPU.
    node_cpu: Annotated[np.ndarray, Channel("node", "cpu_pct")]
    # This share of the jobs of its running replicas missed their deadlines.
    node_misses: Annotated[np.ndarray, Channel("node", "miss_pct", is_noisy=False)]
    tasks: TaskReadings | None  # Tasks and chains are read only if something needs them.
    departures: tuple[DepartureNotice, ...] = ()
    chains: ChainReadings | None = None

    def columns(self) -> dict[str, np.ndarray]:
        """Return each node's channel as a column of a table that has a row for each node."""
        channels = NODE_CHANNELS.items()
        return {each.column: each.in_column(getattr(self, name)) for name, each in channels}


class Request(NamedTuple):
    """A task asks to be admitted. If it leaves while it waits, it withdraws its request."""

    task: int
    withdrawn: bool = False


def declarations(record: type) -> dict[str, Any]:
    """Return what the annotated fields of a record declare, by the fields' names."""
    hints = get_type_hints(record, include_extras=True).items()
    return {name: hint.__metadata__[0] for name, hint in hints if hasattr(hint, "__metadata__")}


NODE_CHANNELS: dict[str, Channel] = declarations(Readings)
TASK_CHANNELS: dict[str, Channel] = declarations(TaskReadings)
CHANNELS = NODE_CHANNELS | TASK_CHANNELS
