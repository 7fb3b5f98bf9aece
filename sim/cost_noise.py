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

# The noise takes this many steps in its correlation time, so each keeps 85% of the last value.
_STEPS = 6


def cost_noise_tick_ns(time_ns: int) -> int:
    """Return the time between two changes of a noise whose correlation time is `time_ns`."""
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
    """Vary the cost factor of each node for ever.

    The factor's logarithm is an Ornstein-Uhlenbeck process with the correlation time `time_ns`. It
    is shifted so that the factor has mean 1.

    Yields:
        The wait until the next change.
    """
    tick_ns = cost_noise_tick_ns(time_ns)
    keep = math.exp(-tick_ns / time_ns)
    sigma = np.array([node.spec.cost_noise for node in nodes])
    state = rng.standard_normal(len(nodes))
    while True:
        cluster.set_cost_noise(nodes, np.exp(sigma * state - sigma**2 / 2).tolist())
        yield cluster.clock.after(tick_ns, Phase.WORKLOAD)
        shock = rng.standard_normal(len(nodes))
        state = keep * state + math.sqrt(1 - keep**2) * shock
