"""What became of each task's jobs. The kernel keeps the counts in the task's row."""

from collections.abc import Sequence

import numpy as np

from qosdx.sim.clock import NEVER
from qosdx.sim.engine.kernel.responses import find_percentiles
from qosdx.sim.engine.tables import Tables
from qosdx.sim.engine.task import Task

_COUNTS = ["completed", "late", "aborted", "cancelled", "preemptions", "core_migrations"]


def restart_tallies(tables: Tables, tasks: Sequence[Task]) -> None:
    """Forget the past. Jobs still in progress will be counted, so they count as released."""
    rows = tables.arrays.tasks
    rows["released"] = [len(task.unfinished()) for task in tasks]
    rows[[*_COUNTS, "utility_ns", "best_utility_ns"]] = 0
    rows["first_miss_ns"] = NEVER
    tables.arrays.bins[:] = 0


def responses_ns(tables: Tables, percentiles: Sequence[int]) -> np.ndarray:
    """By task and rising percentile, a response at most 1% above it. Exact at 100; NaN if none."""
    found_ns = np.full((len(tables.arrays.tasks), len(percentiles)), np.nan)
    find_percentiles(tables.arrays, np.array(percentiles), found_ns)
    return found_ns
