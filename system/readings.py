"""The messages that the cluster sends to its manager, which knows nothing else of it."""

import math
from typing import NamedTuple

import numpy as np

from qosdx.core.schema import Duration, Period, Share, Table, choice, written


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
    detail: str = choice("rich", ("rich", "rate", "plain"))
    """`plain` is what an operating system shows, `rate` adds inputs, and `rich` looks into jobs."""

    def as_told(self) -> "Monitoring":
        """What the manager is told of its monitors. Only rich ones state their own errors."""
        if self.detail == "rich":
            return self
        return self.model_copy(update={"noise": math.nan, "dropout": math.nan})


class TaskReadings(NamedTuple):
    """What the tasks reported in one period. What the monitors' detail leaves out is NaN."""

    input: np.ndarray  # by task, relative to the declared size; not under `plain`
    # By replica that was up on a node that was heard:
    task: np.ndarray
    node: np.ndarray
    first: np.ndarray
    cpu: np.ndarray  # of its process
    job_cpu: np.ndarray  # inside its jobs; only under `rich`
    item_cost: np.ndarray  # CPU time per item of input, relative to the declared; the same
    memory_mb: np.ndarray
    declared_mb: np.ndarray  # for its level


class LinkReading(NamedTuple):
    """The messages of one link in one period."""

    ends: tuple[int, int]
    arrived: int
    lost: int
    delay_ns: float  # their mean, from joining the queue to arriving
    message_kb: float  # their mean


class ChainReadings(NamedTuple):
    """What the chains' time stamps showed in one period, at any detail. NaN means not seen."""

    # By chain:
    ended: np.ndarray  # instances
    missed: np.ndarray  # those that were late or lost; if there are none, those that are overdue
    latency_ns: np.ndarray  # the mean of those that completed
    worst_ns: np.ndarray
    # By task. These are means too, and an aborted instance counts with its time until then.
    stage_ns: np.ndarray
    hop_ns: np.ndarray  # on the way to it
    lost_in_stage: np.ndarray
    lost_in_hop: np.ndarray
    links: tuple[LinkReading, ...]  # those that were used, and whose nodes were heard


class DepartureNotice(NamedTuple):
    """A task has left its nodes."""

    task: int
    time_ns: int


class Readings(NamedTuple):
    """One period as the monitors saw it. CPU is a share of the node; NaN means not seen."""

    time_ns: int
    heard: np.ndarray
    node_cpu: np.ndarray
    node_misses: np.ndarray  # share of the jobs of replicas that were up
    tasks: TaskReadings | None
    departures: tuple[DepartureNotice, ...] = ()
    chains: ChainReadings | None = None


class Request(NamedTuple):
    """A task asks to be admitted or, having left while it waited, asks no more."""

    task: int
    withdrawn: bool = False
