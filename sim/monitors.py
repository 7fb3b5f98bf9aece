"""Monitors: all that the manager ever learns about load, with noise, gaps and delay."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from qosdx.core.schema import Duration, Period, Share, Table, written
from qosdx.sim.clock import Phase, Process
from qosdx.sim.cluster import Cluster
from qosdx.sim.streams import stream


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


class TaskReadings(NamedTuple):
    input: np.ndarray  # by task, relative to the declared size
    # By replica that was up on a node that was heard:
    task: np.ndarray
    node: np.ndarray
    first: np.ndarray
    cpu: np.ndarray  # of its process
    job_cpu: np.ndarray  # inside its jobs
    item_cost: np.ndarray  # CPU time per item of input, relative to the declared one
    memory_mb: np.ndarray
    declared_mb: np.ndarray  # for its level


class Readings(NamedTuple):
    """One period as the monitors saw it. CPU is a share of the node; NaN means not seen."""

    time_ns: int
    heard: np.ndarray
    node_cpu: np.ndarray
    node_misses: np.ndarray  # share of the jobs of replicas that were up
    tasks: TaskReadings | None


class Monitors:
    """Reads the nodes, and with `of_tasks` each task too, which only a manager needs."""

    def __init__(self, cluster: Cluster, settings: Monitoring, seed: int, of_tasks: bool) -> None:
        self._cluster = cluster
        self._settings = settings
        self._of_tasks = of_tasks
        self._node_noise = stream(seed, "node monitors")
        self._task_noise = stream(seed, "task monitors")
        self._dropouts = stream(seed, "monitor dropouts")
        self._counters = [(0.0, 0, 0)] * len(cluster.nodes)
        self._input_areas = [0.0] * len(cluster.tasks)

    def report_to(self, receive: Callable[[Readings], None]) -> Process:
        clock = self._cluster.clock
        while True:
            yield clock.after(self._settings.period_ns, Phase.MEASURE)
            arrival = clock.after(self._settings.delay_ns, Phase.DECIDE)
            arrival.callbacks.append(partial(_deliver, receive, self._read()))

    def _read(self) -> Readings:
        cluster, settings = self._cluster, self._settings
        cluster.settle()
        nodes, now_ns = cluster.nodes, cluster.clock.now_ns
        heard = [node.up for node in nodes]
        if settings.dropout:
            heard = (heard & (self._dropouts.random(len(nodes)) >= settings.dropout)).tolist()
        rows = []
        for node, seen in zip(nodes, heard, strict=True):
            cpu_ns, tried, missed = self._counters[node.index]
            self._counters[node.index] = node.cpu_ns, node.released - node.dropped, node.missed
            if seen:
                late = node.missed - missed or node.processor.overdue()
                misses = min(1.0, late / max(1, node.released - node.dropped - tried))
                rows.append(((node.cpu_ns - cpu_ns) / settings.period_ns, misses))
            else:
                rows.append((math.nan, math.nan))
        cpu, miss_shares = np.array(rows).T
        cpu *= self._factors(self._node_noise, len(nodes))
        tasks = self._read_tasks(heard, now_ns) if self._of_tasks else None
        return Readings(now_ns, np.array(heard), cpu, miss_shares, tasks)

    def _read_tasks(self, heard: list[bool], now_ns: int) -> TaskReadings:
        """Reads each visible replica's meters, and resets them."""
        tasks, period_ns = self._cluster.tasks, self._settings.period_ns
        places: list[int] = []
        rows: list[float] = []
        sizes = [math.nan] * len(tasks)
        for task in tasks:
            index, area = task.index, task.input_area(now_ns)
            declared_mb, leak_mb = task.spec.levels[task.level].memory_mb, task.effect.leak_mb
            for rank, replica in enumerate(task.replicas):
                node, job_cpu_ns = replica.node.index, replica.job_cpu_ns
                if replica.up and heard[node]:
                    # Cost per item can be timed only if some items were processed.
                    timed = job_cpu_ns and replica.declared_ns
                    item_cost = replica.cost_ns / replica.declared_ns if timed else math.nan
                    places += index, rank, node
                    rows += replica.cpu_ns / period_ns, job_cpu_ns / period_ns, item_cost
                    rows += declared_mb + leak_mb * (rank == 0), declared_mb
                    sizes[index] = (area - self._input_areas[index]) / period_ns
                replica.cpu_ns = replica.job_cpu_ns = replica.cost_ns = replica.declared_ns = 0.0
            self._input_areas[index] = area
        of_task, ranks, on_node = np.array(places, int).reshape(-1, 3).T
        values = np.array(rows).reshape(-1, 5).T
        # The noise has one shape whatever the placement, so that every manager meets the same.
        noise = self._factors(self._task_noise, 5, len(tasks), self._cluster.actions.max_replicas)
        values[:4] *= noise[:4, of_task, ranks]
        return TaskReadings(noise[4, :, 0] * sizes, of_task, on_node, ranks == 0, *values)

    def _factors(self, rng: np.random.Generator, *shape: int) -> np.ndarray:
        if not self._settings.noise:
            return np.ones(shape)
        return np.maximum(0.01, rng.normal(1, self._settings.noise, shape))


def _deliver(receive: Callable[[Readings], None], readings: Readings, _: object) -> None:
    receive(readings)
