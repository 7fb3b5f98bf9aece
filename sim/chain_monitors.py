"""The monitors of chains, which measure latencies by stage and by hop, and each link's messages.

An *instance* is one pass through a chain, and a *hop* is the passage of a message from one stage to
the next. The kernel's counters of chains and stages run from the start of the run, so a reading is
the difference between their present values and a copy from the last reading.
"""

import math
from typing import Any

import numpy as np

from qosdx.core.compiling import copied
from qosdx.core.streams import stream
from qosdx.sim.cluster import Cluster
from qosdx.sim.probes import utility_shares
from qosdx.system.network import BITS_A_KB, Ends
from qosdx.system.readings import ChainReadings, LinkReading

_LEAST_FACTOR = 0.01  # The noise factor is cut here, so that no measured time is negative.


def mean_between(before: Any, after: Any, total: str, count: str) -> np.ndarray:
    """Return for each row the mean of what was counted between two copies of a table.

    Args:
        before: The earlier copy of a table of counters.
        after: The later copy.
        total: The column that sums the values.
        count: The column that counts them. Where it has not grown, the mean is NaN.
    """
    counted = after[count] - before[count]
    return (after[total] - before[total]) / np.where(counted, counted, math.nan)


class ChainMonitors:
    """The monitors of all chains and links.

    Times have noise, and counts are exact. A stage's times are seen only if the node of its first
    replica is heard.

    Args:
        cluster: The cluster to watch.
        noise: The relative standard deviation of each measured time.
        seed: The seed of the run.
    """

    def __init__(self, cluster: Cluster, noise: float, seed: int) -> None:
        self._cluster = cluster
        self._sigma = noise
        self._seed = seed
        self._rng = stream(seed, "chain monitors")
        self._link_rngs: dict[Ends, np.random.Generator] = {}
        self._periods = 0
        self._utility = utility_shares(cluster, slice(len(cluster.tasks), None))
        state = cluster.tables.arrays
        # These two copies hold the counters as they were at the last reading.
        self._chains, self._stages = state.chains.copy(), state.stages.copy()
        # A task that serves several chains has a row in each. This maps each row to its first.
        _, firsts, kinds = np.unique(state.stages["task"], return_index=True, return_inverse=True)
        self._first_rows = firsts[kinds]

    def read(self, heard: np.ndarray) -> ChainReadings:
        """Return the readings of the past period. Call this once a period, after `settle`.

        Args:
            heard: For each node, whether its reading arrives in this period.
        """
        cluster, state = self._cluster, self._cluster.tables.arrays
        before, now = self._chains, copied(state.chains)
        missed = now["missed"] - before["missed"]
        ended = now["on_time"] - before["on_time"] + missed
        # If nothing missed, overdue instances count, so that a stuck chain does not look healthy.
        instances = state.instances
        overdue = instances[
            instances["is_open"] & (instances["deadline_ns"] <= cluster.clock.now_ns)
        ]
        missed = np.where(missed, missed, np.bincount(overdue["chain"], minlength=len(now)))
        factors = self._factors(len(now))
        self._chains = now
        state.chains["read_worst_ns"] = 0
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
        """Return four rows by task: time in the stage, time on the hop, and the losses in each."""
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
                    # Only the times are hidden. A silent stage's losses show in its missing output.
                    found[:2, task] = math.nan
        return found

    def _read_links(self, heard: np.ndarray) -> tuple[LinkReading, ...]:
        """Return a reading of each link that was used and heard, and reset all links' meters."""
        links, found = self._cluster.links, []
        meters = links.arrays.links[["arrived", "lost", "delay_ns", "bits"]]
        for ends, (arrived, lost, delay_ns, bits) in zip(links, meters.tolist(), strict=False):
            factor = self._link_factor(ends)
            count = arrived or math.nan
            if arrived + lost and heard[ends[0]] and heard[ends[1]]:
                mean_delay_ns = delay_ns / count * factor
                message_kb = bits / count / BITS_A_KB
                found.append(LinkReading(ends, arrived, lost, mean_delay_ns, message_kb))
        meters[:] = 0
        return tuple(found)

    def _link_factor(self, ends: Ends) -> float:
        """Return the noise factor on a link's delay in this period.

        A new link skips the draws of the periods before it was made. So its noise in a given period
        does not depend on when a manager began to use it.
        """
        if ends not in self._link_rngs:
            self._link_rngs[ends] = stream(self._seed, "link monitors", *ends)
            self._link_rngs[ends].standard_normal(self._periods - 1)
        return max(_LEAST_FACTOR, self._link_rngs[ends].normal(1, self._sigma))

    def _stage_factors(self) -> np.ndarray:
        """Return the noise of each stage, which is the same in all the chains of one task."""
        return self._factors(len(self._first_rows))[self._first_rows]

    def _factors(self, count: int) -> np.ndarray:
        """Return `count` new noise factors, whose mean is 1."""
        return np.maximum(_LEAST_FACTOR, self._rng.normal(1, self._sigma, count))
