"""Turns the repository's state into alarms: one call of the planner, for one node."""

import math
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

import numpy as np

from qosdx.core.errors import InputError, defined_at
from qosdx.rms.conclusions import Assessment
from qosdx.rms.observe.caution import Caution
from qosdx.rms.observe.detectors import Detector
from qosdx.rms.repository import Repository
from qosdx.rms.settings import Management

# In order of precedence. `forecast`: only the detector's margin takes the node past the threshold.
# `degraded`: it has a task that is lowered or has extra replicas, and is due for a review.
# `slack`: it has room to raise a level.
KINDS = ("heartbeat", "misses", "overload", "forecast", "underload", "degraded", "slack")
CHAIN_KINDS = ("chain_late", "chain_forecast")
URGENT = frozenset(KINDS[:4] + CHAIN_KINDS)

_FALSE_LOSSES = 1e-5  # tolerated chance, per reading, of taking dropped readings for a crash
_WORST_DROPOUT = 0.99  # at 1, no number of missed heartbeats would be enough
_SMOOTHED = 4  # readings averaged on a random node, which halves its noise


class Alarm(NamedTuple):
    """A call for a plan for one node.

    `kind` is heartbeat, misses, overload or forecast, which are urgent; or underload, degraded or
    slack, which ask whether levels can rise again, or the load be spread better.

    An alarm about a `chain` is chain_late or chain_forecast. Its node is that of the stage that is
    furthest behind, which need not be where the fault is.
    """

    time_ns: int
    node: int
    kind: str

    @property
    def urgent(self) -> bool:
        """Whether deadlines are being missed, or are about to be."""
        return self.kind in URGENT

    @property
    def chain(self) -> int | None:
        """The index of the chain that it is about, if any."""
        return None


class AlarmRaiser:
    """Applies the thresholds, and keeps a node from raising alarms that nothing can answer."""

    def __init__(
        self, repository: Repository, settings: Management, detector: Callable[[], Detector]
    ) -> None:
        self._repository = repository
        self._settings = settings
        self._new_detector = detector
        nodes = len(repository.nodes)
        self._heard = self._came_back = 0  # readings so far, and those that ended a silence
        self._silent = np.zeros(nodes, bool)
        # The earliest time of each node's next alarm of each sort:
        self._next_urgent_ns = np.zeros(nodes, np.int64)
        self._next_review_ns = np.zeros(nodes, np.int64)
        self._next_slack_ns = np.zeros(nodes, np.int64)
        self._missing = np.zeros(nodes, bool)
        self._caution = Caution(repository, settings)
        self._detector = detector()

    def recalibrate(self) -> None:
        """Forget what was learned about how the load behaves."""
        self._detector = self._new_detector()
        self._caution.forget()

    def update(self) -> None:
        """Assess the nodes, and leave that in the repository. Call once after each reading."""
        repository = self._repository
        self._missing = self._missing_deadlines()
        self._caution.update(self._missing)
        lost = repository.silence >= self._heartbeats()
        repository.assessment = Assessment(lost, *repository.assessment[1:])  # for the detector
        cpu_margin, memory_margin = self._detectors_margins()
        if repository.steering:
            cpu_margin = repository.steering.cpu_margins(cpu_margin)
        cpu_margin = np.maximum(cpu_margin, self._caution.margin)
        repository.assessment = Assessment(lost, cpu_margin, memory_margin)

    def due(self) -> list[Alarm]:
        """At most one alarm for each node, the most urgent kinds first."""
        repository, settings, now_ns = self._repository, self._settings, self._repository.now_ns
        lost, cpu_margin, memory_margin = repository.assessment
        cpu, memory, full = self._cpu(), repository.memory, settings.overload
        cautious, expected_cpu = cpu + self._caution.margin, cpu + cpu_margin
        fullest = np.maximum(memory, repository.core_cpu)
        usable = full - settings.headroom
        spare_cpu = usable - expected_cpu
        live = ~lost
        may_be_urgent = self._next_urgent_ns <= now_ns
        urgent = may_be_urgent & live
        review = (self._next_review_ns <= now_ns) & live & ~repository.asleep
        slack = (self._next_slack_ns <= now_ns) & live
        conditions = {
            "heartbeat": may_be_urgent & lost,
            "misses": urgent & self._missing,
            "overload": urgent & (np.maximum(cautious, fullest) > full),
            "forecast": urgent & ((expected_cpu > full) | (memory + memory_margin > full)),
            "underload": review & (cpu < settings.underload),
            "degraded": review & repository.allocation.degraded,
            "slack": slack & repository.can_raise(spare_cpu - settings.raise_margin, usable),
        }
        alarms: dict[int, Alarm] = {}
        for kind in KINDS:
            for node in conditions[kind].nonzero()[0].tolist():
                alarms.setdefault(node, Alarm(now_ns, node, kind))
        # Nothing can be done, or need be, for an empty node in trouble.
        return [
            each for each in alarms.values() if repository.residents[each.node] or not each.urgent
        ]

    def hold(self, alarm: Alarm, until_ns: int) -> None:
        """Raise no alarm for the node while this one is being diagnosed."""
        for next_ns in self._next_urgent_ns, self._next_review_ns, self._next_slack_ns:
            next_ns[alarm.node] = max(next_ns[alarm.node], until_ns)

    def answered(self, alarm: Alarm, acted: bool) -> None:
        """Give the node time to settle. An urgent alarm that led to actions may recur at once."""
        node, settled_ns = alarm.node, alarm.time_ns + self._settings.settle_ns
        if alarm.urgent and not acted:
            self._next_urgent_ns[node] = settled_ns
        if alarm.kind != "slack" and self._next_review_ns[node] <= self._repository.now_ns:
            self._next_review_ns[node] = alarm.time_ns + self._settings.review_ns
        self._next_slack_ns[node] = settled_ns

    def _heartbeats(self) -> int:
        """How many missed readings in a row mean a crash. Unless stated, dropouts are counted."""
        dropout, silence = self._repository.monitoring.dropout, self._repository.silence
        if math.isnan(dropout):
            self._heard += int((silence == 0).sum())
            self._came_back += int((self._silent & (silence == 0)).sum())
            self._silent = silence > 0
            dropout = self._came_back / max(1, self._heard)
        needed = math.log(_FALSE_LOSSES, min(dropout, _WORST_DROPOUT)) if dropout else 0
        return max(self._settings.heartbeats, math.ceil(needed))

    def _detectors_margins(self) -> np.ndarray:
        margins = np.asarray(self._detector.margins(self._repository, self._settings), float)
        if margins.shape != (2, len(self._repository.nodes)):
            raise InputError(
                f"{defined_at(self._detector.margins)} returned the shape {margins.shape}. Return "
                "two rows, CPU and memory, such as np.zeros((2, len(repository.nodes)))."
            )
        if np.count_nonzero(np.isnan(margins)):
            raise InputError(f"{defined_at(self._detector.margins)} returned NaN. Return shares.")
        return margins

    def _cpu(self) -> np.ndarray:
        """The estimated demand. A random node's counts only if its recent mean is as high."""
        cpu, steering = self._repository.cpu, self._repository.steering
        if steering is None:
            return cpu
        recent = [sample.cpu for sample in islice(reversed(self._repository.history), _SMOOTHED)]
        return np.where(steering.random, np.minimum(cpu, np.mean(recent, axis=0)), cpu)

    def _missing_deadlines(self) -> np.ndarray:
        """The nodes that missed deadlines in the last period, and were not changed meanwhile."""
        repository, readings = self._repository, self._repository.readings
        assert readings is not None
        began_ns = readings.time_ns - repository.monitoring.period_ns
        unchanged = repository.allocation.changed_ns <= began_ns
        return unchanged & (readings.node_misses > self._settings.misses)
