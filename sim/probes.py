"""Probes, which give the true values of the monitors' channels that the kernel does not meter.

A *channel* is one measured quantity, and is declared in `qosdx.system.readings`. Its probe is a
generator that yields an array in each period: by node, by task, or by task and replica, as the
channel declares. The monitors add the noise, and leave out what they cannot see.
"""

from collections.abc import Callable, Iterator

import numpy as np

from qosdx.sim.cluster import Cluster
from qosdx.sim.engine.kernel.meters import count_overdue

Probe = Callable[[Cluster], Iterator[np.ndarray]]


def miss_shares(cluster: Cluster) -> Iterator[np.ndarray]:
    """Yield for each task the share of the period's ended jobs that missed their deadlines.

    If none did, overdue jobs count instead. Otherwise a task that is starved would show no miss.
    """
    tasks, total = len(cluster.tasks), cluster.tables.since_start
    missed_before = ended_before = np.zeros(tasks)
    overdue = np.empty(tasks)
    while True:
        aborted = total("aborted")[:tasks]
        missed = total("late")[:tasks] + aborted
        ended = total("completed")[:tasks] + aborted
        count_overdue(cluster.tables.arrays, overdue)
        counted = np.where(missed > missed_before, missed - missed_before, overdue)
        yield _share(counted, np.maximum(counted, ended - ended_before))
        missed_before, ended_before = missed, ended


def utility_shares(cluster: Cluster, rows: slice) -> Iterator[np.ndarray]:
    """Yield the utility that each period's jobs earned, as a share of the best possible.

    Args:
        cluster: The cluster to watch.
        rows: The rows to read in the kernel's table of tasks, which has the chains after the tasks.

    Yields:
        A share for each row, or NaN where there was nothing to earn.
    """
    total = cluster.tables.since_start
    earned_before = best_before = np.zeros(len(cluster.tables.arrays.tasks))[rows]
    while True:
        earned, best = total("utility_ns")[rows], total("best_utility_ns")[rows]
        yield np.minimum(1.0, _share(earned - earned_before, best - best_before))
        earned_before, best_before = earned, best


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """Return `part` over `whole`, with NaN where `whole` is 0."""
    return part / np.where(whole, whole, np.nan)


PROBES: dict[str, Probe] = {
    "misses": miss_shares,
    "utility": lambda cluster: utility_shares(cluster, slice(len(cluster.tasks))),
}
