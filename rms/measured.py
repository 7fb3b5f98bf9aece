"""The results of the last period, as an operator would read them from a dashboard."""

from typing import NamedTuple, Self

import numpy as np

from qosdx.system.readings import Readings


class Measured(NamedTuple):
    """What the monitors last reported, with their noise and without any smoothing.

    Each field is an array by node, task or chain. A value is NaN before the first reading, and if
    there was nothing to count. A node's or a task's value is also NaN if the node was not heard. A
    chain's values are never lost. In a period without any miss, the jobs or instances that are
    overdue and unfinished count as missed.

    Attributes:
        node_cpu: The share of the node's CPU that was used.
        node_misses: The share of the node's jobs that missed their deadlines. It leaves out
            replicas that are down, and is 0 without any jobs.
        task_misses: The share of the task's jobs that missed their deadlines.
        task_utility: What the task's jobs that ended earned, as a share of what they could have
            earned at the top level. A stage has no value, since only its whole chain earns utility.
        chain_misses: The share of the chain's instances that were late or lost.
        chain_utility: What the instances that ended earned, as a share of what they could have
            earned at the top levels.
        chain_latency_ns: The mean latency of the instances that completed.
        chain_worst_ns: The longest latency of the instances that completed.
    """

    node_cpu: np.ndarray
    node_misses: np.ndarray
    task_misses: np.ndarray
    task_utility: np.ndarray
    chain_misses: np.ndarray
    chain_utility: np.ndarray
    chain_latency_ns: np.ndarray
    chain_worst_ns: np.ndarray

    @classmethod
    def of(cls, readings: Readings | None, nodes: int, tasks: int, chains: int) -> Self:
        """Return a copy of the results in the latest readings, or all NaN if there are none yet.

        `nodes`, `tasks` and `chains` are the numbers of each in the cluster.
        """
        of_nodes = np.full((2, nodes), np.nan)
        of_tasks = np.full((2, tasks), np.nan)
        of_chains = np.full((4, chains), np.nan)
        if readings:
            of_nodes[:] = readings.node_cpu, readings.node_misses
        if readings and readings.tasks:
            of_tasks[:] = readings.tasks.misses, readings.tasks.utility
        if readings and readings.chains:
            seen = readings.chains
            counted = np.maximum(seen.ended, seen.missed)  # An overdue instance has not ended yet.
            misses = seen.missed / np.where(counted, counted, np.nan)
            of_chains[:] = misses, seen.utility, seen.latency_ns, seen.worst_ns
        return cls(*of_nodes, *of_tasks, *of_chains)
