"""Samples what really happens, without noise, for the tables over time."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from qosdx.core.units import SECOND
from qosdx.sim.clock import Phase, Process
from qosdx.sim.cluster import Cluster
from qosdx.sim.engine.node import Node

_MOST_SAMPLES, _MOST_ROWS = 10_000, 2_000_000  # longer runs are sampled more coarsely


class Recorder:
    def __init__(self, cluster: Cluster, duration_ns: int, monitor_period_ns: int) -> None:
        most = min(_MOST_SAMPLES, max(1, _MOST_ROWS // len(cluster.nodes)))
        self.period_ns = monitor_period_ns * -(-duration_ns // (monitor_period_ns * most))
        self._cluster = cluster
        self._times_ns = [0]
        self._nodes = [np.zeros((len(cluster.nodes), 6))]
        self._utility = [(0.0, 0.0)]
        self._before_warmup = (0.0, 0.0)
        self.warmup_energy_j = 0.0

    def record(self, on_sample: Callable[[int], None]) -> Process:
        while True:
            yield self._cluster.clock.after(self.period_ns, Phase.MEASURE)
            self.sample()
            on_sample(self._times_ns[-1])

    def warm_up(self, until_ns: int) -> Process:
        cluster = self._cluster
        yield cluster.clock.at(until_ns, Phase.MEASURE)
        cluster.settle()
        self._before_warmup = self._utility_ns()
        self.warmup_energy_j = sum(node.energy_j for node in cluster.nodes)
        for task in cluster.tasks:
            task.tally.restart(in_progress=len(task.unfinished()))

    def sample(self) -> None:
        cluster = self._cluster
        if cluster.clock.now_ns > self._times_ns[-1]:
            cluster.settle()
            self._times_ns.append(cluster.clock.now_ns)
            self._nodes.append(np.array([_state(node) for node in cluster.nodes]))
            self._utility.append(self._utility_ns())

    def nodes_over_time(self) -> pd.DataFrame:
        """Each row describes the interval that ends at `time_s`."""
        nodes, states = self._cluster.nodes, np.array(self._nodes)
        spans_ns = np.diff(self._times_ns)[:, None]
        cpu_ns, released, missed, energy_j = np.diff(states[..., :4], axis=0).transpose(2, 0, 1)
        columns = {
            "cpu_pct": 100 * cpu_ns / spans_ns,
            "memory_pct": 100 * states[1:, :, 4],
            "miss_pct": 100 * np.minimum(1, missed / np.maximum(1, released)),
            "qos_pct": 100 * states[1:, :, 5],
            "power_w": energy_j / spans_ns * SECOND,
        }
        return pd.DataFrame(
            {
                "time_s": np.repeat(self._times_ns[1:], len(nodes)) / SECOND,
                "node": [node.spec.name for node in nodes] * len(spans_ns),
                **{name: values.ravel().round(4) for name, values in columns.items()},
            }
        )

    def latest_miss_pct(self) -> list[float]:
        """Of each node, in the last interval sampled."""
        _, released, missed = (self._nodes[-1] - self._nodes[-2:][0])[:, :3].T
        return (100 * np.minimum(1, missed / np.maximum(1, released))).tolist()

    def utility_over_time(self) -> pd.DataFrame:
        earned, best = np.diff(self._utility, axis=0).T
        share = np.divide(earned, best, out=np.full(len(best), np.nan), where=best > 0)
        times_s = np.array(self._times_ns[1:]) / SECOND
        return pd.DataFrame({"time_s": times_s, "utility_pct": (100 * share).round(4)})

    def _utility_ns(self) -> tuple[float, float]:
        earned, best = self._before_warmup
        for task in self._cluster.tasks:
            earned += task.tally.utility_ns
            best += task.tally.best_utility_ns
        return earned, best


def _state(node: Node) -> tuple[float, ...]:
    counters = node.cpu_ns, node.released, node.missed + node.dropped, node.energy_j
    return *counters, node.memory_load, _quality(node)


def _quality(node: Node) -> float:
    """The mean utility of its tasks' levels, relative to their top ones."""
    total = 0.0
    for replica in node.replicas:
        levels = replica.task.spec.levels
        total += levels[replica.task.level].utility / levels[-1].utility
    return total / len(node.replicas) if node.replicas else np.nan
