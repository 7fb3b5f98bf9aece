"""The monitors of chains: each one's latency, by stage and by hop, and each link's messages."""

import math
from typing import Any

import numpy as np

from qosdx.core.compiling import copied
from qosdx.core.streams import stream
from qosdx.sim.cluster import Cluster
from qosdx.sim.probes import utility_shares
from qosdx.system.network import BITS_A_KB, Ends
from qosdx.system.readings import ChainReadings, LinkReading

_LEAST_FACTOR = 0.01  # no time is negative, however large the noise


def mean_between(before: Any, after: Any, total: str, count: str) -> np.ndarray:
    """Of what two copies of a table of counters differ by; NaN where nothing was counted."""
    counted = after[count] - before[count]
    return (after[total] - before[total]) / np.where(counted, counted, math.nan)


class ChainMonitors:
    """Times have noise, and counts are exact. A stage is seen if its first node is heard."""

    def __init__(self, cluster: Cluster, noise: float, seed: int) -> None:
        self._cluster = cluster
        self._sigma = noise
        self._seed = seed
        self._rng = stream(seed, "chain monitors")
        self._link_rngs: dict[Ends, np.random.Generator] = {}
        self._periods = 0
        self._utility = utility_shares(cluster, slice(len(cluster.tasks), None))
        state = cluster.tables.arrays
        self._chains, self._stages = state.chains.copy(), state.stages.copy()  # at the last reading
        _, firsts, kinds = np.unique(state.stages["task"], return_index=True, return_inverse=True)
        self._first_rows = firsts[kinds]  # For each stage, this is the first row of its task.

    def read(self, heard: np.ndarray) -> ChainReadings:
        """Call once a period, when the cluster is settled."""
        cluster, state = self._cluster, self._cluster.tables.arrays
        before, now = self._chains, copied(state.chains)
        missed = now["missed"] - before["missed"]
        ended = now["on_time"] - before["on_time"] + missed
        instances = state.instances
        overdue = instances[
            instances["is_open"] & (instances["deadline_ns"] <= cluster.clock.now_ns)
        ]
        missed = np.where(missed, missed, np.bincount(overdue["chain"], minlength=len(now)))
        factors = self._factors(len(now))
        self._chains, state.chains["read_worst_ns"] = now, 0
        self._periods += 1
        stage_ns, hop_ns, lost_in_stage, lost_in_hop = self._read_stages(heard)
        return ChainReadings(
            ended,
            missed,
            mean_between(before, now, "latency_ns", "completed") * factors,
            np.where(now["read_worst_ns"], now["read_worst_ns"], math.nan) * factors,
            next(self._utility),
            mean_between(before, now, "stale_ns", "judged_ns"),
            stage_ns,
            hop_ns,
            lost_in_stage,
            lost_in_hop,
            self._read_links(heard),
        )

    def _read_stages(self, heard: np.ndarray) -> np.ndarray:
        """Four rows, by task: the times in the stage and on the hop, and the losses there."""
        cluster, before = self._cluster, self._stages
        now = self._stages = copied(cluster.tables.arrays.stages)
        found = np.full((4, len(cluster.tasks)), math.nan)
        of_stages = [
            mean_between(before, now, "stage_ns", "visits") * self._stage_factors(),
            mean_between(before, now, "hop_ns", "hops") * self._stage_factors(),
            now["lost_in_stage"] - before["lost_in_stage"],
            now["lost_in_hop"] - before["lost_in_hop"],
        ]
        for row, values in zip(found, of_stages, strict=True):
            np.fmax.at(row, now["task"], values)  # A periodic stage has a value for each chain.
        for chain in cluster.chains:
            for task, hosts in zip(chain.spec.stages, chain.hosts(), strict=True):
                if not hosts or not heard[hosts[0]]:
                    found[:2, task] = math.nan  # losses show in what fails to come out of it
        return found

    def _read_links(self, heard: np.ndarray) -> tuple[LinkReading, ...]:
        links, found = self._cluster.links, []
        meters = links.arrays.links[["arrived", "lost", "delay_ns", "bits"]]
        for ends, (arrived, lost, delay_ns, bits) in zip(links, meters.tolist(), strict=False):
            factor, count = self._link_factor(ends), arrived or math.nan
            if arrived + lost and heard[ends[0]] and heard[ends[1]]:
                delay_ns, message_kb = delay_ns / count * factor, bits / count / BITS_A_KB
                found.append(LinkReading(ends, arrived, lost, delay_ns, message_kb))
        meters[:] = 0
        return tuple(found)

    def _link_factor(self, ends: Ends) -> float:
        """The same in a given period, whenever a manager has begun to use the link."""
        if ends not in self._link_rngs:
            self._link_rngs[ends] = stream(self._seed, "link monitors", *ends)
            self._link_rngs[ends].standard_normal(self._periods - 1)
        return max(_LEAST_FACTOR, self._link_rngs[ends].normal(1, self._sigma))

    def _stage_factors(self) -> np.ndarray:
        """Return the noise of each stage, which is the same in all the chains of one task."""
        return self._factors(len(self._first_rows))[self._first_rows]

    def _factors(self, count: int) -> np.ndarray:
        return np.maximum(_LEAST_FACTOR, self._rng.normal(1, self._sigma, count))
