"""The last raw readings of a task and its node, as features for a diagnoser that finds its own."""

import re
from collections import deque
from collections.abc import Iterable

import numpy as np

from qosdx.rms.repository import Repository

LONGEST = 60  # readings: the length of a training episode
_OF_NODE = ("node_cpu_pct", "node_miss_pct", "node_memory_mb")
_OF_TASK = ("task_cpu_pct", "task_declared_cpu_pct", "task_memory_mb", "task_declared_mb")
_BY_DETAIL = {
    "plain": _OF_TASK,
    "rate": (*_OF_TASK, "task_input"),
    "rich": (*_OF_TASK, "task_input", "task_job_cpu_pct", "task_item_cost"),
}
_NAME = re.compile(r"raw([1-9]\d?)_\w+")


def history_features(detail: str, length: int) -> tuple[str, ...]:
    """Such as raw1_node_cpu_pct, where 1 is the latest reading."""
    channels = (*_OF_NODE, *_BY_DETAIL[detail])
    return tuple(f"raw{back}_{name}" for back in range(1, length + 1) for name in channels)


def length_needed(features: Iterable[str]) -> int:
    """How many readings back these features reach."""
    reach = (int(found[1]) for found in map(_NAME.fullmatch, features) if found)
    return min(LONGEST, max(reach, default=0))


class History:
    """A task's readings are those of its first replica. NaN is what was not seen."""

    def __init__(self, repository: Repository, length: int) -> None:
        self._repository = repository
        self._length = length
        self._task_channels = len(_BY_DETAIL[repository.monitoring.detail])
        # The latest first. Each has a row for each node, and one for each task.
        self._past: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=length)

    def update(self) -> None:
        """Call after each reading."""
        repository, readings = self._repository, self._repository.readings
        if not self._length or readings is None or readings.tasks is None:
            return
        seen = readings.tasks
        memory_mb = np.bincount(seen.node, seen.memory_mb, len(readings.heard))
        memory_mb = np.where(readings.heard, memory_mb, np.nan)
        nodes = np.column_stack([100 * readings.node_cpu, 100 * readings.node_misses, memory_mb])
        capacities = repository.declared_nodes.capacity
        channels = (
            100 * seen.cpu,
            100 * repository.allocation.declared_cpu[seen.task] / capacities[seen.node],
            seen.memory_mb,
            seen.declared_mb,
            seen.input[seen.task],
            100 * seen.job_cpu,
            seen.item_cost,
        )
        tasks = np.full((len(repository.tasks), self._task_channels), np.nan)
        tasks[seen.task[seen.first]] = np.column_stack(channels[: self._task_channels])[seen.first]
        self._past.appendleft((nodes, tasks))

    def take(self, node: int, task: int | None) -> tuple[float, ...]:
        """The values of `history_features`."""
        if not self._length:
            return ()
        table = np.full((self._length, len(_OF_NODE) + self._task_channels), np.nan)
        for row, (nodes, tasks) in zip(table, self._past, strict=False):
            row[: len(_OF_NODE)] = nodes[node]
            if task is not None:
                row[len(_OF_NODE) :] = tasks[task]
        return tuple(table.ravel().tolist())
