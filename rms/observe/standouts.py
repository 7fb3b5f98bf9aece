"""The tasks that use far more than they declared, and how their CPU has answered the manager."""

from collections import deque
from itertools import groupby, pairwise
from math import log, sqrt
from statistics import fmean
from typing import NamedTuple

import numpy as np

from qosdx.rms.repository import Repository
from qosdx.system.thresholds import THRESHOLDS

_KEPT = 60  # Readings that are older than this say more about a fault's wobble than about levels.
_AROUND_A_STEP = 3  # A step is judged by this many readings a side. More would take in a ramp.
_LEAST_CPU = 1e-6  # A reading of zero has no logarithm.


class _Point(NamedTuple):
    """The logarithms of one reading of a first replica's CPU."""

    setting: float  # The manager has set the task to declare this much CPU.
    declared: float  # This is the mean of that setting over the period.
    cpu: float
    demand: float


class Standout:
    """The readings of one task since it began to stand out."""

    def __init__(self, since_ns: int) -> None:
        self.since_ns = since_ns
        self.restart_failed = False
        self.points: deque[_Point] = deque(maxlen=_KEPT)

    def steps(self) -> tuple[float, float]:
        """Return the elasticity at its changes of level or replicas, and their total size.

        Elasticity is the relative change of CPU over that of declared CPU: 1 for work, and near 0
        for a thread that spins. Without a step both figures are 0.
        """
        spells = [list(spell) for _, spell in groupby(self.points, lambda point: point.setting)]
        moved = followed = 0.0
        for earlier, later in pairwise(spells):
            before, after = earlier[-_AROUND_A_STEP:], later[:_AROUND_A_STEP]
            step = fmean([p.declared for p in after]) - fmean([p.declared for p in before])
            change = fmean([p.cpu for p in after]) - fmean([p.cpu for p in before])
            weight = 2 / (1 / len(before) + 1 / len(after))  # This is the counts' harmonic mean.
            moved += weight * step * step
            followed += weight * step * change
        return (followed / moved, sqrt(moved)) if moved else (0.0, 0.0)

    def range(self) -> tuple[float, float]:
        """Return its demand's elasticity from the lowest setting to the highest, and that span."""
        settings = [point.setting for point in self.points]
        if not settings or max(settings) == min(settings):
            return 0.0, 0.0
        high, low = max(settings), min(settings)
        at_high = fmean([point.demand for point in self.points if point.setting == high])
        at_low = fmean([point.demand for point in self.points if point.setting == low])
        return (at_high - at_low) / (high - low), high - low

    def trend(self, readings: int) -> float:
        """Return how far the logarithm of its CPU over the declared has lately moved."""
        if not self.points:
            return 0.0
        then, now = self.points[-min(readings + 1, len(self.points))], self.points[-1]
        return (now.demand - now.declared) - (then.demand - then.declared)


class Standouts(dict[int, Standout]):
    """The tasks that stand out now, by their CPU or by holding more memory than they declared."""

    def __init__(self, repository: Repository) -> None:
        super().__init__()
        self._repository = repository

    def ratios(self) -> np.ndarray:
        """Return each first replica's CPU over what its level and the cluster's load predict."""
        estimates, declared = self._repository.estimates, self._repository.allocation.declared_cpu
        used = estimates.work + estimates.spin_cpu / np.maximum(declared, _LEAST_CPU)
        return used / max(estimates.cluster_input.item(), _LEAST_CPU)

    def refresh(self) -> None:
        """Take in the latest reading. A task that is down, or being changed, stays as it was."""
        repository, usage = self._repository, self._repository.usage
        assert usage is not None
        for task in [task for task in self if not repository.hosts[task]]:
            del self[task]
        limits = np.full(len(repository.tasks), THRESHOLDS.task_unusual)
        limits[list(self)] = THRESHOLDS.task_ordinary
        unusual = (self.ratios() > limits) | (repository.estimates.leak_mb > 0)
        watched = usage.first & (unusual | (limits < THRESHOLDS.task_unusual))[usage.task]
        for replica in np.flatnonzero(watched).tolist():
            task = usage.task.item(replica)
            if not unusual[task]:
                del self[task]
                continue
            standout = self.setdefault(task, Standout(repository.now_ns))
            restarted_ns = repository.allocation.restarted_ns.get(task, -1)
            standout.restart_failed = restarted_ns >= standout.since_ns
            setting = repository.allocation.declared_cpu.item(task)
            amounts = setting, usage.declared[replica], usage.cpu[replica], usage.demand[replica]
            standout.points.append(_Point(*(log(max(each, _LEAST_CPU)) for each in amounts)))
