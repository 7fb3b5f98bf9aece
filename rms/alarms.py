"""Turns the repository's state into alarms: one call of the planner, for one node."""

import math
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

import numpy as np

from qosdx.formats.units import SECOND
from qosdx.rms.characterizer import Steering
from qosdx.rms.detectors import Detector
from qosdx.rms.repository import Repository
from qosdx.rms.settings import Management

# In order of precedence. `forecast`: only the detector's margin takes the node past the threshold.
# `slack`: it has room, and a task that is lowered or has extra replicas. `degraded`: it has such a
# task and no room, and has not been looked at for a while.
KINDS = ("heartbeat", "misses", "overload", "forecast", "underload", "slack", "degraded")
URGENT = frozenset(KINDS[:4])

_DEGRADED_REVIEWS = 3  # how many more review periods such a node waits
_SLACK = 0.02  # least free CPU that is worth a look
_FALSE_LOSSES = 1e-5  # tolerated chance, per reading, of taking dropped readings for a crash
_CAUTION_STEP, _MOST_CAUTION, _CAUTION_FADES_NS = 0.03, 0.5, 3000 * SECOND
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
        self._urgent_from_ns = np.zeros(size, np.int64)
        self._calm_from_ns = np.zeros(size, np.int64)
        self._surprises = np.zeros(size, int)
        self.recalibrate()

    def recalibrate(self) -> None:
        """Forget what was learned about how the load behaves."""
        self._detector = self._new_detector()
        self._caution = np.zeros(len(self._repository.nodes))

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
        urgent = self._urgent_from_ns <= repository.now_ns
        calm = (self._calm_from_ns <= repository.now_ns) & live & ~repository.asleep
        makeshift = repository.makeshift
        long_ago_ns = repository.now_ns - _DEGRADED_REVIEWS * settings.review_ns
        raised = np.array(
            [
                urgent & repository.lost,
                urgent & live & missing,
                urgent & live & ((cpu > full) | (memory > full)),
                urgent & live & ((expected > full) | (memory + margins[1] > full)),
                calm & (cpu < settings.underload),
                calm & (expected < full - settings.headroom - _SLACK) & makeshift,
                calm & (self._calm_from_ns <= long_ago_ns) & makeshift,
            ]
        )
        found = sorted(
            (raised[:, node].argmax(), node) for node in np.flatnonzero(raised.any(axis=0))
        )
        return [
            Alarm(repository.now_ns, int(node), KINDS[kind])
            for kind, node in found
            if repository.residents[node] or KINDS[kind] not in URGENT
        ]

    def hold(self, alarm: Alarm, until_ns: int) -> None:
        """Raise no alarm for the node while this one is being diagnosed."""
        self._urgent_from_ns[alarm.node] = self._calm_from_ns[alarm.node] = until_ns

    def answered(self, alarm: Alarm, acted: bool) -> None:
        again_ns = alarm.time_ns + self._settings.review_ns
        self._calm_from_ns[alarm.node] = again_ns
        if alarm.urgent and not acted:
            self._urgent_from_ns[alarm.node] = again_ns

    def _cpu(self) -> np.ndarray:
        cpu = self._repository.cpu
        if self.steering is None:
            return cpu
        recent = [sample.cpu for sample in islice(reversed(self._repository.history), _SMOOTHED)]
        return np.where(self.steering.random, np.minimum(cpu, np.mean(recent, axis=0)), cpu)

    def _missing(self) -> np.ndarray:
        """The nodes that miss deadlines under their present allocation.

        Some do so below the threshold, as under rate-monotonic scheduling or tight deadlines.
        Each time that this repeats, the node's margin grows; it fades again slowly.
        """
        repository, settings = self._repository, self._settings
        readings, period_ns = repository.readings, repository.monitoring.period_ns
        assert readings is not None
        current = repository.changed_ns <= readings.time_ns - period_ns
        missing = current & (readings.node_misses > settings.misses)
        room = settings.overload - settings.headroom - np.maximum(repository.cpu, repository.memory)
        self._surprises = np.where(missing & (room > 0), self._surprises + 1, 0)
        wanted = np.minimum(_MOST_CAUTION, room + _CAUTION_STEP) * (self._surprises >= 2)
        self._caution = np.maximum(wanted, self._caution - period_ns / _CAUTION_FADES_NS)
        return missing
