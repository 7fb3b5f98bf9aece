"""The results of the last period, as an operator would read them from a dashboard."""

from typing import NamedTuple, Self

import numpy as np

from qosdx.system.readings import Readings


class Measured(NamedTuple):
    """What the monitors last reported, with their noise and without any smoothing.

    Each field has a value for each node, task or chain. Misses are a share of the period's jobs or
    instances. Where none was missed, those that are overdue count instead. Utility is a share of
    what those that ended could have earned at the top levels.

    A value is NaN if there was nothing to count, and before the first reading. That of a node or a
    task is also NaN if the node was not heard. A chain's values are never lost.
    """

    node_cpu: np.ndarray
    node_misses: np.ndarray  # This leaves out replicas that are down, and is 0 without any jobs.
    task_misses: np.ndarray
    task_utility: np.ndarray  # A stage has none, since only its whole chain earns utility.
    chain_misses: np.ndarray
    chain_utility: np.ndarray
    chain_latency_ns: np.ndarray  # This is the mean of the instances that completed.
    chain_worst_ns: np.ndarray

    @classmethod
    def of(cls, readings: Readings | None, nodes: int, tasks: int, chains: int) -> Self:
        """Copy these from the latest readings of a cluster of this size, if there are any."""
        of_nodes, of_tasks = np.full((2, nodes), np.nan), np.full((2, tasks), np.nan)
        of_chains = np.full((4, chains), np.nan)
        if readings:
            of_nodes[:] = readings.node_cpu, readings.node_misses
        if readings and readings.tasks:
            of_tasks[:] = readings.tasks.misses, readings.tasks.utility
        if readings and (seen := readings.chains):
            counted = np.maximum(seen.ended, seen.missed)  # An overdue instance has not ended yet.
            misses = seen.missed / np.where(counted, counted, np.nan)
            of_chains[:] = misses, seen.utility, seen.latency_ns, seen.worst_ns
        return cls(*of_nodes, *of_tasks, *of_chains)
