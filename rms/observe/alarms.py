"""Turns the repository's state into alarms: one call of the planner, for one node."""

import math
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

import numpy as np

from qosdx.rms.observe.characterizer import Steering
from qosdx.rms.observe.detectors import Detector
from qosdx.rms.repository import Repository
from qosdx.rms.settings import Management

# In order of precedence. `forecast`: only the detector's margin takes the node past the threshold.
# `degraded`: it has a task that is lowered or has extra replicas, and is due for a review.
# `slack`: it has room to raise a level.
KINDS = ("heartbeat", "misses", "overload", "forecast", "underload", "degraded", "slack")
URGENT = frozenset(KINDS[:4])

_FALSE_LOSSES = 1e-5  # tolerated chance, per reading, of taking dropped readings for a crash
_CAUTION_STEP, _MOST_CAUTION = 0.03, 0.5
_CAUTION_LASTS = 10  # readings, at first
_SMOOTHED = 4  # readings averaged on a random node


class Alarm(NamedTuple):
    time_ns: int
    node: int
    kind: str

    @property
    def urgent(self) -> bool:
        return self.kind in URGENT


class Watch:
    """Applies the thresholds, and keeps a node from raising alarms that nothing can answer."""

    def __init__(
        self, repository: Repository, settings: Management, detector: Callable[[], Detector]
    ) -> None:
        self._repository, self._settings = repository, settings
        self._new_detector = detector
        self.steering: Steering | None = None
        dropout = min(repository.monitoring.dropout, 0.99)
        needed = math.ceil(math.log(_FALSE_LOSSES, dropout)) if dropout else 0
        self._heartbeats = max(settings.heartbeats, needed)
        size = len(repository.nodes)
        self._next_ns = np.zeros((3, size), np.int64)  # earliest urgent, review and slack alarm
        self._surprises = np.zeros(size, int)
        self.recalibrate()

    def recalibrate(self) -> None:
        """Forget what was learned about how the load behaves."""
        self._detector = self._new_detector()
        self._caution = np.zeros(len(self._repository.nodes))
        self._lasts = np.full(len(self._caution), _CAUTION_LASTS)

    def alarms(self) -> list[Alarm]:
        repository, settings = self._repository, self._settings
        cpu, memory, full = self._cpu(), repository.memory, settings.overload
        missing = self._missing()
        repository.lost = repository.silence >= self._heartbeats
        margins = self._detector.margins(repository, settings)
        if self.steering:
            margins[0] = self.steering.cpu_margins(margins[0])
        repository.cpu_margin = np.maximum(margins[0], self._caution)
        repository.memory_margin = margins[1]

        expected = cpu + repository.cpu_margin
        live = ~repository.lost
        urgent, review, slack = self._next_ns <= repository.now_ns
        review &= live & ~repository.asleep
        raised = np.array(
            [
                urgent & repository.lost,
                urgent & live & missing,
                urgent & live & ((cpu + self._caution > full) | (memory > full)),
                urgent & live & ((expected > full) | (memory + margins[1] > full)),
                review & (cpu < settings.underload),
                review & repository.makeshift,
                slack & live & repository.can_raise(full - settings.headroom - expected),
            ]
        )
        nodes = np.flatnonzero(raised.any(axis=0))
        found = sorted(zip(raised[:, nodes].argmax(axis=0).tolist(), nodes.tolist(), strict=True))
        return [
            Alarm(repository.now_ns, node, KINDS[kind])
            for kind, node in found
            if repository.residents[node] or KINDS[kind] not in URGENT
        ]

    def hold(self, alarm: Alarm, until_ns: int) -> None:
        """Raise no alarm for the node while this one is being diagnosed."""
        self._next_ns[:, alarm.node] = np.maximum(self._next_ns[:, alarm.node], until_ns)

    def answered(self, alarm: Alarm, acted: bool) -> None:
        settled_ns = alarm.time_ns + self._settings.settle_ns
        if alarm.urgent and not acted:
            self._next_ns[0, alarm.node] = settled_ns
        if alarm.kind != "slack" and self._next_ns[1, alarm.node] <= self._repository.now_ns:
            self._next_ns[1, alarm.node] = alarm.time_ns + self._settings.review_ns
        self._next_ns[2, alarm.node] = settled_ns

    def _cpu(self) -> np.ndarray:
        cpu = self._repository.cpu
        if self.steering is None:
            return cpu
        recent = [sample.cpu for sample in islice(reversed(self._repository.history), _SMOOTHED)]
        return np.where(self.steering.random, np.minimum(cpu, np.mean(recent, axis=0)), cpu)

    def _missing(self) -> np.ndarray:
        """The nodes that miss deadlines under their present allocation.

        Some do so below the threshold, as under rate-monotonic scheduling or tight deadlines.
        Then the node gets a margin, which fades; the more often it is needed, the more slowly.
        """
        repository, settings = self._repository, self._settings
        readings, period_ns = repository.readings, repository.monitoring.period_ns
        assert readings is not None
        current = repository.changed_ns <= readings.time_ns - period_ns
        missing = current & (readings.node_misses > settings.misses)
        if not missing.any() and not self._caution.any():
            self._surprises.fill(0)
            return missing
        room = settings.overload - settings.headroom - np.maximum(repository.cpu, repository.memory)
        surprising = missing & (room > 0)
        for node in np.flatnonzero(surprising).tolist():
            surprising[node] = not any(
                repository.is_hopeless(task, node, len(repository.hosts[task]))
                for task in repository.residents[node]
            )
        self._surprises = np.where(surprising, self._surprises + 1, 0)
        repeated = self._surprises >= 2
        self._lasts = np.where(self._caution > 0, self._lasts * (1 + repeated), _CAUTION_LASTS)
        self._lasts = np.minimum(self._lasts, 100 * _CAUTION_LASTS)
        wanted = np.minimum(_MOST_CAUTION, room + _CAUTION_STEP) * repeated
        self._caution = np.maximum(wanted, self._caution * (1 - 1 / self._lasts))
        self._caution[self._caution < 0.005] = 0
        return missing
