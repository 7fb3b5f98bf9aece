"""Keeps the last raw readings of each task and node, as further features for a diagnoser.

With `--history N`, each row of features ends with the last N readings of a node and of one of its
tasks. A learner can then find patterns that the hand-made features miss.
"""

import re
from collections import deque
from collections.abc import Iterable

import numpy as np

from qosdx.rms.repository import Repository
from qosdx.system.readings import TASK_CHANNELS, shows

# No history is longer than this, which is the number of readings in a training episode.
LONGEST = 60
# These lists are fixed, so that a new channel changes no table and no model that is trained on one.
_OF_NODE = ("cpu_pct", "miss_pct", "memory_mb")
_OF_TASK = (
    *("cpu_pct", "declared_cpu_pct", "memory_mb", "declared_mb"),
    *("input", "job_cpu_pct", "item_cost"),
)
_NAME = re.compile(r"raw([1-9]\d?)_\w+")


def _task_columns(detail: str) -> list[str]:
    """Return the names in `_OF_TASK` that monitors of this detail show."""
    hidden = {each.column for each in TASK_CHANNELS.values() if not shows(detail, each.detail)}
    return [column for column in _OF_TASK if column not in hidden]


def history_features(detail: str, length: int) -> tuple[str, ...]:
    """Return the names of the features that hold the last `length` raw readings.

    In a name such as `raw1_node_cpu_pct`, 1 stands for the latest reading. `detail` is the
    monitors' detail, which decides which of a task's readings there are.
    """
    names = [f"node_{column}" for column in _OF_NODE]
    names += [f"task_{column}" for column in _task_columns(detail)]
    features = []
    for back in range(1, length + 1):
        features += [f"raw{back}_{name}" for name in names]
    return tuple(features)


def length_needed(features: Iterable[str]) -> int:
    """Return how many readings back these features reach."""
    reach = (int(found[1]) for found in map(_NAME.fullmatch, features) if found)
    return min(LONGEST, max(reach, default=0))


class History:
    """The last `length` readings of each node and of each task's first replica, NaN if not seen."""

    def __init__(self, repository: Repository, length: int) -> None:
        self._repository = repository
        self._length = length
        self._task_columns = _task_columns(repository.monitoring.detail)
        # The latest reading stands first. Each is a pair of tables, one by node and one by task.
        self._past: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=length)

    def update(self) -> None:
        """Take in the repository's latest reading. Call this once after each reading."""
        repository, readings = self._repository, self._repository.readings
        if not self._length or readings is None or readings.tasks is None:
            return
        seen = readings.tasks
        memory_mb = np.bincount(seen.node, seen.memory_mb, len(readings.heard))
        memory_mb = np.where(readings.heard, memory_mb, np.nan)
        of_nodes = readings.columns() | {"memory_mb": memory_mb}
        nodes = np.column_stack([of_nodes[column] for column in _OF_NODE])
        declared_pct = 100 * repository.allocation.declared_cpu[seen.task]
        capacities = repository.declared_nodes.capacity[seen.node]
        of_replicas = seen.columns() | {"declared_cpu_pct": declared_pct / capacities}
        replicas = np.column_stack([of_replicas[column] for column in self._task_columns])
        tasks = np.full((len(repository.tasks), len(self._task_columns)), np.nan)
        tasks[seen.task[seen.first]] = replicas[seen.first]
        self._past.appendleft((nodes, tasks))

    def take(self, node: int, task: int | None) -> tuple[float, ...]:
        """Return the values of `history_features`, for a node and one of its tasks, if any."""
        if not self._length:
            return ()
        table = np.full((self._length, len(_OF_NODE) + len(self._task_columns)), np.nan)
        for row, (nodes, tasks) in zip(table, self._past, strict=False):
            row[: len(_OF_NODE)] = nodes[node]
            if task is not None:
                row[len(_OF_NODE) :] = tasks[task]
        return tuple(table.ravel().tolist())
