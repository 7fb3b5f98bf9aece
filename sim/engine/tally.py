"""What became of each task's jobs. The kernel keeps the counts in the task's row."""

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
    """Forget the past. Jobs still in progress will be counted, so they count as released."""
    rows = tables.arrays.tasks
    tables.before_warmup = rows.copy()
    rows["released"] = [len(task.unfinished()) for task in tasks] + [
        len(chain.unfinished()) for chain in chains
    ]
    rows[[*_COUNTS, "utility_ns", "best_utility_ns"]] = 0
    rows["first_miss_ns"] = NEVER
    tables.arrays.freshness[_AGES] = 0
    tables.arrays.bins[:] = 0
    tables.arrays.lost_ns[:] = 0


def responses_ns(tables: Tables, percentiles: Sequence[int]) -> np.ndarray:
    """By row of the tasks and rising percentile, a response at most 1% above it; NaN if none.

    It is exact at 100.
    """
    found_ns = np.full((len(tables.arrays.tasks), len(percentiles)), np.nan)
    find_percentiles(tables.arrays, np.array(percentiles), found_ns)
    return found_ns
