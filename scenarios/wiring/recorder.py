"""Samples what really happens, without noise, for the tables over time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from qosdx.core.compiling import copied
from qosdx.sim.cluster import Cluster
from qosdx.sim.engine.kernel.meters import sample
from qosdx.sim.engine.tally import restart_tallies
from qosdx.system.clock import Phase, Process

_MOST_SAMPLES, _MOST_ROWS = 10_000, 2_000_000  # longer runs are sampled more coarsely


class NodeMeters(NamedTuple):
    """The columns of `Sample.nodes`. The first four count from the start of the run."""

    cpu_ns: float
    released: float
    missed: float
    energy_j: float
    memory: float  # as a share of the node's
    quality: float  # the mean utility of its tasks' levels, relative to their top ones


class Sample(NamedTuple):
    """The cluster at one instant."""

    time_ns: int
    nodes: np.ndarray  # a row of `NodeMeters` for each node
    utility_ns: float  # earned since the start
    best_utility_ns: float  # and what could have been
    chains: np.ndarray  # copies of the kernel's rows, whose counters run from the start
    stages: np.ndarray


class ChainCounters(NamedTuple):
    """Copies of the kernel's rows of chains, whose counters run from the start."""

    chains: np.ndarray
    stages: np.ndarray
    edges: np.ndarray


class Recorder:
    """Tells `notify` of each "sample", with its number in `samples`."""

    def __init__(self, cluster: Cluster, notify: Callable[[str, int], None]) -> None:
        self._cluster = cluster
        self._notify = notify
        self._before_warmup = [0.0, 0.0]  # the utility earned, and the best
        self.warmup_energy_j = 0.0
        meters = np.zeros((len(cluster.nodes), len(NodeMeters._fields)))
        self.samples = [Sample(0, meters, 0, 0, *self._chain_rows())]
        self.chains_at_warmup = self._counters()

    def record(self, duration_ns: int, monitor_period_ns: int) -> Process:
        """Sample each monitor period, or a multiple of it that keeps the tables in bounds."""
        rows = max(len(self._cluster.nodes), len(self._cluster.tables.arrays.stages))
        most = min(_MOST_SAMPLES, max(1, _MOST_ROWS // rows))
        periods = -(-duration_ns // (monitor_period_ns * most))  # rounded up
        while True:
            yield self._cluster.clock.after(periods * monitor_period_ns, Phase.MEASURE)
            self.sample()

    def warm_up(self, until_ns: int) -> Process:
        """Start the totals afresh at `until_ns`. The samples go on unbroken."""
        cluster = self._cluster
        yield cluster.clock.at(until_ns, Phase.MEASURE)
        cluster.settle()
        _, *self._before_warmup = self._measure()
        self.warmup_energy_j = sum(node.row.energy_j for node in cluster.nodes)
        self.chains_at_warmup = self._counters()
        restart_tallies(cluster.tables, cluster.tasks, cluster.chains)

    def sample(self) -> None:
        """Take a sample now, unless there is one."""
        cluster = self._cluster
        if cluster.clock.now_ns > self.samples[-1].time_ns:
            cluster.settle()
            self.samples.append(Sample(cluster.clock.now_ns, *self._measure(), *self._chain_rows()))
            if cluster.chains:
                cluster.tables.arrays.chains["sampled_worst_ns"] = 0
            self._notify("sample", len(self.samples) - 1)

    def _measure(self) -> tuple[np.ndarray, float, float]:
        """The fields of a `Sample` from `nodes` to `best_utility_ns`."""
        nodes = np.empty(self.samples[0].nodes.shape)
        return nodes, *sample(self._cluster.tables.arrays, nodes, *self._before_warmup)

    def _counters(self) -> ChainCounters:
        return ChainCounters(*self._chain_rows(), self._cluster.tables.arrays.edges.copy())

    def _chain_rows(self) -> tuple[np.ndarray, np.ndarray]:
        chains, stages = self._cluster.tables.arrays.chains, self._cluster.tables.arrays.stages
        return (copied(chains), copied(stages)) if len(chains) else (chains, stages)
