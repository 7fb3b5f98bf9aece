"""What an operating system shows of a task: its process's CPU, set against the declared CPU."""

from typing import NamedTuple

import numpy as np

from qosdx.rms.allocation import Allocation
from qosdx.system.readings import Readings

_MOSTLY_AFTER = 0.25  # a reading counts if its task last changed this early in the period
_SATURATED = 0.85  # a full node can read this low by noise
_MOST_MISSES = 0.9  # past this share, misses no longer say how large the overload is


class Usage(NamedTuple):
    """One period, for each replica that ran through it unchanged. CPU is of a core of speed 1."""

    task: np.ndarray
    node: np.ndarray
    first: np.ndarray
    declared: np.ndarray
    cpu: np.ndarray  # what it got
    demand: np.ndarray  # what it would have used, had its node had room
    squeezed: np.ndarray  # whether those two differ


class UsageMeter:
    """Turns each period's readings into a `Usage`."""

    def __init__(self, allocation: Allocation, capacities: np.ndarray, period_ns: int) -> None:
        self._allocation = allocation
        self._capacities = capacities
        self._period_ns = period_ns
        self._declared_before: np.ndarray | None = None

    def read(self, readings: Readings) -> Usage:
        seen, allocation = readings.tasks, self._allocation
        assert seen is not None
        began_ns = readings.time_ns - self._period_ns
        as_before = np.maximum(0, allocation.task_changed_ns - began_ns) / self._period_ns
        now = allocation.declared_cpu.copy()
        before = now if self._declared_before is None else self._declared_before
        declared, self._declared_before = now + as_before * (before - now), now

        steady = as_before <= _MOSTLY_AFTER
        steady[list(allocation.busy)] = False
        counts = steady[seen.task]
        task, node = seen.task[counts], seen.node[counts]
        cpu = seen.cpu[counts] * self._capacities[node]
        hidden = _overload(readings)[node]
        return Usage(task, node, seen.first[counts], declared[task], cpu, cpu * hidden, hidden > 1)


def _overload(readings: Readings) -> np.ndarray:
    """Each node's demand over what it delivered. A full node hides the rest, and misses show it.

    At a demand of U, EDF with aborts meets about 1 / U^2 of its deadlines.
    """
    assert readings.tasks is not None
    in_tasks = np.bincount(readings.tasks.node, readings.tasks.cpu, len(readings.heard))
    full = np.fmax(readings.node_cpu, in_tasks) > _SATURATED
    misses = np.where(full, np.fmin(readings.node_misses, _MOST_MISSES), 0.0)
    return (1 - misses) ** -0.5
