"""Samples the cluster's true state at regular times, for a run's tables over time.

Unlike the monitors' readings, samples have no noise, and the manager never sees them. They hold
running totals, so the value for an interval is the difference between two samples.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from qosdx.core.compiling import copied
from qosdx.sim.cluster import Cluster
from qosdx.sim.engine.kernel.meters import sample
from qosdx.sim.engine.tally import restart_tallies
from qosdx.system.clock import Phase, Process

# A run that would exceed this many samples, or this many rows in a table, is sampled less often.
_MOST_SAMPLES, _MOST_ROWS = 10_000, 2_000_000


class NodeMeters(NamedTuple):
    """The columns of `Sample.nodes`.

    Attributes:
        cpu_ns: The CPU time that the node has used since the start of the run.
        released: The jobs that it has released since the start.
        missed: The jobs that have missed their deadlines or were dropped since the start.
        energy_j: The energy that it has used since the start.
        memory: The memory in use now, as a share of the node's.
        quality: The mean utility of its tasks' present levels, each relative to the task's top
            level. It is NaN on an empty node.
    """

    cpu_ns: float
    released: float
    missed: float
    energy_j: float
    memory: float
    quality: float


class Sample(NamedTuple):
    """The cluster's true state at one instant.

    Attributes:
        time_ns: When the sample was taken.
        nodes: A row of `NodeMeters` for each node.
        utility_ns: The utility earned since the start, in weighted utility times nanoseconds.
        best_utility_ns: What the same jobs would have earned on time at their top levels.
        chains: A copy of the kernel's row for each chain, whose counters run from the start.
        stages: A copy of the kernel's row for each stage of each chain.
    """

    time_ns: int
    nodes: np.ndarray
    utility_ns: float
    best_utility_ns: float
    chains: np.ndarray
    stages: np.ndarray


class ChainCounters(NamedTuple):
    """Copies of the kernel's rows for all chains, stages and edges, counted from the start."""

    chains: np.ndarray
    stages: np.ndarray
    edges: np.ndarray


class Recorder:
    """Takes the samples of one run, and restarts its totals at the end of the warm-up.

    Args:
        cluster: The cluster to sample.
        notify: Is called after each sample with "sample" and the sample's index in `samples`.

    Attributes:
        samples: The samples so far. The first is at time 0.
        warmup_energy_j: The energy that all nodes used during the warm-up.
        chains_at_warmup: The chains' counters at the end of the warm-up.
    """

    def __init__(self, cluster: Cluster, notify: Callable[[str, int], None]) -> None:
        self._cluster = cluster
        self._notify = notify
        # The end of the warm-up resets the tasks' utility. The samples count from the start, so
        # they add the earned and the best utility of the warm-up, which are kept here.
        self._before_warmup = [0.0, 0.0]
        self.warmup_energy_j = 0.0
        meters = np.zeros((len(cluster.nodes), len(NodeMeters._fields)))
        self.samples = [Sample(0, meters, 0, 0, *self._chain_rows())]
        self.chains_at_warmup = self._counters()

    def record(self, duration_ns: int, monitor_period_ns: int) -> Process:
        """Take a sample every monitor period, or every few periods in a very large run.

        Yields:
            The clock's events to wait for, since this is a simulation process.
        """
        rows = max(len(self._cluster.nodes), len(self._cluster.tables.arrays.stages))
        most = min(_MOST_SAMPLES, max(1, _MOST_ROWS // rows))
        periods = -(-duration_ns // (monitor_period_ns * most))  # This division rounds up.
        while True:
            yield self._cluster.clock.after(periods * monitor_period_ns, Phase.MEASURE)
            self.sample()

    def warm_up(self, until_ns: int) -> Process:
        """Restart the run's totals at `until_ns`. The samples go on counting from the start.

        Yields:
            The clock's event to wait for, since this is a simulation process.
        """
        cluster = self._cluster
        yield cluster.clock.at(until_ns, Phase.MEASURE)
        cluster.settle()
        _, *self._before_warmup = self._measure()
        self.warmup_energy_j = sum(node.row.energy_j for node in cluster.nodes)
        self.chains_at_warmup = self._counters()
        restart_tallies(cluster.tables, cluster.tasks, cluster.chains)

    def sample(self) -> None:
        """Take a sample now, unless this instant has one already."""
        cluster = self._cluster
        if cluster.clock.now_ns > self.samples[-1].time_ns:
            cluster.settle()
            self.samples.append(Sample(cluster.clock.now_ns, *self._measure(), *self._chain_rows()))
            if cluster.chains:
                # The worst latency is a maximum and not a sum, so each interval starts it afresh.
                cluster.tables.arrays.chains["sampled_worst_ns"] = 0
            self._notify("sample", len(self.samples) - 1)

    def _measure(self) -> tuple[np.ndarray, float, float]:
        """Return the present `nodes`, `utility_ns` and `best_utility_ns` of a `Sample`."""
        nodes = np.empty(self.samples[0].nodes.shape)
        return nodes, *sample(self._cluster.tables.arrays, nodes, *self._before_warmup)

    def _counters(self) -> ChainCounters:
        return ChainCounters(*self._chain_rows(), self._cluster.tables.arrays.edges.copy())

    def _chain_rows(self) -> tuple[np.ndarray, np.ndarray]:
        """Return copies of the kernel's rows for the chains and for their stages."""
        chains, stages = self._cluster.tables.arrays.chains, self._cluster.tables.arrays.stages
        return (copied(chains), copied(stages)) if len(chains) else (chains, stages)
