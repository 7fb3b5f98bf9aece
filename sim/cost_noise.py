"""Slow noise in the costs of a node's jobs, which all of its tasks share.

Real processes have such noise, because they share caches, the memory bus and the clock's rate.
"""

import math
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from qosdx.core.streams import stream
from qosdx.sim.cluster import Cluster
from qosdx.sim.engine.node import Node
from qosdx.system.clock import Phase, Process

_STEPS = 6  # In this many steps the noise loses its memory, so each keeps 85% of the last value.


def cost_noise_tick_ns(time_ns: int) -> int:
    """Return how often a noise changes, given the time in which it loses its memory."""
    return max(1, time_ns // _STEPS)


def start_cost_noise(cluster: Cluster, seed: int) -> None:
    """Start the noise of each node that declares any."""

    def time_ns(node: Node) -> int:
        return node.spec.cost_noise_time_ns

    noisy = sorted((node for node in cluster.nodes if node.spec.cost_noise), key=time_ns)
    for shared_ns, nodes in groupby(noisy, time_ns):
        rng = stream(seed, "cost noise", shared_ns)
        cluster.clock.process(_vary(cluster, list(nodes), shared_ns, rng))


def _vary(
    cluster: Cluster, nodes: Sequence[Node], time_ns: int, rng: np.random.Generator
) -> Process:
    """Give each node an Ornstein-Uhlenbeck process in the logarithm, whose factor has mean 1."""
    tick_ns = cost_noise_tick_ns(time_ns)
    keep = math.exp(-tick_ns / time_ns)
    sigma = np.array([node.spec.cost_noise for node in nodes])
    state = rng.standard_normal(len(nodes))
    while True:
        cluster.set_cost_noise(nodes, np.exp(sigma * state - sigma**2 / 2).tolist())
        yield cluster.clock.after(tick_ns, Phase.WORKLOAD)
        state = keep * state + math.sqrt(1 - keep**2) * rng.standard_normal(len(nodes))
