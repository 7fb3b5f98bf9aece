"""Monitors: all that the manager ever learns about load, with noise, gaps and delay."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from qosdx.formats.schema import Duration, Period, Share, Table, written
from qosdx.sim.clock import Phase, Process
from qosdx.sim.cluster import Cluster
from qosdx.sim.processor import DEADLINE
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


@dataclass(frozen=True, slots=True)
class Readings:
    """One period as the monitors saw it. CPU is a share of the node; NaN means not seen."""

    time_ns: int
    # By node:
    heard: np.ndarray
    node_cpu: np.ndarray
    node_memory: np.ndarray  # share of the node's
    node_misses: np.ndarray  # share of the jobs of replicas that were up
    # By task:
    input: np.ndarray  # relative to the declared size
    # By replica that was up on a node that was heard:
    task: np.ndarray
    node: np.ndarray
    first: np.ndarray
    cpu: np.ndarray  # of its process
    job_cpu: np.ndarray  # inside its jobs
    item_cost: np.ndarray  # CPU time per item of input, relative to the declared one
    extra_memory_mb: np.ndarray  # beyond what its level declares
    memory_mb: np.ndarray


class Monitors:
    def __init__(self, cluster: Cluster, settings: Monitoring, seed: int) -> None:
        self._cluster = cluster
        self._settings = settings
        self._noise = stream(seed, "monitor noise")
        self._dropouts = stream(seed, "monitor dropouts")
        self._node_counters = np.zeros((len(cluster.nodes), 4))
        self._input_area = np.zeros(len(cluster.tasks))

    def report_to(self, receive: Callable[[Readings], None]) -> Process:
        clock = self._cluster.clock
        while True:
            yield clock.after(self._settings.period_ns, Phase.MEASURE)
            readings = self._read()
            arrival = clock.after(self._settings.delay_ns, Phase.DECIDE)
            arrival.callbacks.append(lambda _, readings=readings: receive(readings))  # type: ignore[misc]

    def _read(self) -> Readings:
        cluster, period_ns = self._cluster, self._settings.period_ns
        now_ns = cluster.clock.now_ns
        cluster.settle()
        nodes, tasks = cluster.nodes, cluster.tasks
        heard = np.array([node.up for node in nodes])
        heard &= self._dropouts.random(len(nodes)) >= self._settings.dropout
        node_noise = np.where(heard, self._factors(2, len(nodes)), np.nan)

        counters = np.array([(n.cpu_ns, n.released, n.dropped, n.missed) for n in nodes])
        cpu_ns, released, dropped, missed = (counters - self._node_counters).T
        self._node_counters = counters
        rows, overdue = self._read_replicas(heard.tolist(), now_ns)
        misses = np.minimum(1, np.maximum(missed, overdue) / np.maximum(1, released - dropped))

        # The noise has one shape whatever the placement, so that every manager meets the same.
        noise = self._factors(len(tasks), cluster.actions.max_replicas, 5)
        task, rank, node = rows[:, :3].T.astype(int)
        cpu, job_cpu, item_cost, memory_mb = (rows[:, 3:7] * noise[task, rank, :4]).T
        area = np.array([each.input_area(now_ns) for each in tasks])
        size = np.full(len(tasks), np.nan)
        size[task] = ((area - self._input_area) / period_ns * noise[:, 0, 4])[task]
        self._input_area = area
        return Readings(
            time_ns=now_ns,
            heard=heard,
            node_cpu=cpu_ns / period_ns * node_noise[0],
            node_memory=np.array([each.memory_load for each in nodes]) * node_noise[1],
            node_misses=np.where(heard, misses, np.nan),
            input=size,
            task=task,
            node=node,
            first=rank == 0,
            cpu=cpu / period_ns,
            job_cpu=job_cpu / period_ns,
            item_cost=item_cost,
            extra_memory_mb=memory_mb - rows[:, 7],
            memory_mb=memory_mb,
        )

    def _read_replicas(self, heard: list[bool], now_ns: int) -> tuple[np.ndarray, list[int]]:
        """Each visible replica's meters, which are reset; and each node's overdue jobs."""
        rows: list[float] = []
        overdue = [0] * len(heard)
        for task in self._cluster.tasks:
            declared_mb = task.spec.levels[task.level].memory_mb
            for rank, replica in enumerate(task.replicas):
                node = replica.node.index
                if replica.up and heard[node]:
                    # Cost per item can be timed only if some items were processed.
                    timed = replica.job_cpu_ns and replica.declared_ns
                    item_cost = replica.cost_ns / replica.declared_ns if timed else math.nan
                    rows += (task.index, rank, node, replica.cpu_ns, replica.job_cpu_ns, item_cost)
                    rows += (replica.memory_mb, declared_mb)
                    if replica.job and replica.job[DEADLINE] <= now_ns:
                        overdue[node] += 1
                replica.cpu_ns = replica.job_cpu_ns = replica.cost_ns = replica.declared_ns = 0.0
        return np.array(rows).reshape(-1, 8), overdue

    def _factors(self, *shape: int) -> np.ndarray:
        if not self._settings.noise:
            return np.ones(shape)
        return np.maximum(0.01, self._noise.normal(1, self._settings.noise, shape))
