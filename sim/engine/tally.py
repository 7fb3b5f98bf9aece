"""The tallies of what became of each task's jobs, and the percentiles of their response times.

The kernel keeps a task's *tally*, such as its numbers of completed and late jobs, in the task's
row. A chain has such a row too, in which its instances count as jobs.
"""

from collections.abc import Sequence

import numpy as np

from qosdx.sim.clock import NEVER
from qosdx.sim.engine.chain import Chain
from qosdx.sim.engine.kernel.responses import find_percentiles
from qosdx.sim.engine.tables import Tables
from qosdx.sim.engine.task import Task

_COUNTS = ["completed", "late", "aborted", "cancelled", "preemptions", "core_migrations"]
_AGES = ["max_reaction_ns", "max_age_ns", "max_reduced_age_ns", "outputs", "reduced_age_ns"]


def restart_tallies(tables: Tables, tasks: Sequence[Task], chains: Sequence[Chain]) -> None:
    """Reset the tallies, the histograms and the lost utility, at the end of the warm-up.

    Jobs that are still in progress will be counted when they end, so they count as released.
    """
    rows = tables.arrays.tasks
    tables.before_warmup = rows.copy()
    unfinished_jobs = [len(task.unfinished()) for task in tasks]
    unfinished_instances = [len(chain.unfinished()) for chain in chains]
    rows["released"] = unfinished_jobs + unfinished_instances
    rows[[*_COUNTS, "utility_ns", "best_utility_ns"]] = 0
    rows["first_miss_ns"] = NEVER
    tables.arrays.freshness[_AGES] = 0
    tables.arrays.bins[:] = 0
    tables.arrays.lost_ns[:] = 0


def responses_ns(tables: Tables, percentiles: Sequence[int]) -> np.ndarray:
    """Return percentiles of the response times of each task, and of each chain's latencies.

    Args:
        tables: The kernel's tables.
        percentiles: The percentiles to find, from 0 to 100, in rising order.

    Returns:
        An array with a row for each task and then each chain, and a column for each percentile. A
        value is at most 1% above the true percentile, and exact at 100. It is NaN if nothing has
        completed.
    """
    found_ns = np.full((len(tables.arrays.tasks), len(percentiles)), np.nan)
    find_percentiles(tables.arrays, np.array(percentiles), found_ns)
    return found_ns
