"""Turns the repository's state into alarms: one call of the planner, for one node."""

import math
from collections.abc import Callable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from qosdx.core.errors import InputError, defined_at
from qosdx.rms.conclusions import Assessment
from qosdx.rms.observe.backoff import Backoff
from qosdx.rms.observe.conditions import KINDS, NodeStates, Timers, find_kinds
from qosdx.rms.observe.detectors import Detector
from qosdx.rms.observe.news import SuspectNews
from qosdx.rms.repository import Repository
from qosdx.rms.settings import Management
from qosdx.system.actions import Action

CHAIN_KINDS = ("chain_late", "chain_forecast")
URGENT = frozenset(KINDS[:4] + CHAIN_KINDS)

_FALSE_LOSSES = 1e-5  # tolerated chance, per reading, of taking dropped readings for a crash
_WORST_DROPOUT = 0.99  # at 1, no number of missed heartbeats would be enough
_ACCEPTED_REVIEWS = 4  # An overload that the planner has accepted is no news for so many reviews.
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
    """Applies the thresholds, and keeps a node from raising alarms that nothing can answer.

    A manager that `fits_levels` in every period needs no alarm for that alone.
    """

    def __init__(
        self,
        repository: Repository,
        settings: Management,
        detector: Callable[[], Detector],
        fits_levels: bool = False,
    ) -> None:
        self._fits_levels = fits_levels
        self._backoff = Backoff(settings.settle_ns, fits_levels)
        self._repository = repository
        self._settings = settings
        self._new_detector = detector
        nodes = len(repository.nodes)
        self._heard = self._came_back = 0  # readings so far, and those that ended a silence
        self._silent = np.zeros(nodes, bool)
        self._timers = Timers(*np.zeros((len(Timers._fields), nodes), np.int64))
        self._kinds, self._no_node = np.zeros(nodes, np.int64), np.zeros(nodes, bool)
        self._news = SuspectNews(repository)
        self._missing = np.zeros(nodes, bool)
        self._detector = detector()

    def recalibrate(self) -> None:
        """Forget what was learned about how the load behaves."""
        self._detector = self._new_detector()

    def update(self) -> None:
        """Assess the nodes, and leave that in the repository. Call once after each reading."""
        repository = self._repository
        self._missing = repository.missing_deadlines()
        lost = repository.silence >= self._heartbeats()
        repository.assessment = Assessment(lost, *repository.assessment[1:])  # for the detector
        cpu_margin, memory_margin = self._detectors_margins()
        if repository.steering:
            cpu_margin = repository.steering.cpu_margins(cpu_margin)
        repository.assessment = Assessment(lost, cpu_margin, memory_margin)

    def due(self) -> list[Alarm]:
        """Return at most one alarm for each node, the most urgent kinds first."""
        repository, settings, now_ns = self._repository, self._settings, self._repository.now_ns
        lost, cpu_margin, memory_margin = repository.assessment
        cpu, needs_review = self._cpu(), repository.allocation.degraded.copy()
        # A drop that takes time pays only if a level can then rise.
        if self._fits_levels and repository.actions.migration_ns:
            needs_review = repository.allocation.lowered.copy()
        for task in repository.standing_out:
            if repository.beliefs.spin_chance[task] or repository.estimates.leak_mb[task]:
                needs_review[repository.hosts[task][0]] = True
        for node in self._news.stirred_nodes():
            self._timers.next_review_ns[node] = 0
        can_raise = self._no_node
        if not self._fits_levels:
            usable = settings.overload - settings.headroom
            spare_cpu = usable - cpu - cpu_margin - settings.raise_margin
            can_raise = repository.can_raise(spare_cpu, usable)
        signs = NodeStates(
            lost=lost,
            asleep=repository.asleep,
            missing=self._missing,
            cpu=cpu,
            memory=repository.memory,
            core_cpu=repository.core_cpu,
            cpu_margin=cpu_margin,
            memory_margin=memory_margin,
            needs_review=needs_review,
            can_raise=can_raise,
        )
        limits = float(settings.overload), float(settings.underload)
        if not find_kinds(signs, self._timers, limits, now_ns, self._kinds):
            return []
        due = sorted((kind, node) for node, kind in enumerate(self._kinds.tolist()) if kind >= 0)
        alarms = [Alarm(now_ns, node, KINDS[kind]) for kind, node in due]
        # Nothing can be done, or need be, for an empty node in trouble.
        return [each for each in alarms if repository.residents[each.node] or not each.urgent]

    def hold(self, alarm: Alarm, until_ns: int) -> None:
        """Raise no alarm for the node while this one is being diagnosed."""
        self._timers.held_until_ns[alarm.node] = until_ns

    def answered(self, alarm: Alarm, actions: Sequence[Action]) -> None:
        """Give the node time to settle. An urgent alarm that led to actions may recur at once."""
        node, settings, timers = alarm.node, self._settings, self._timers
        settled_ns = alarm.time_ns + settings.settle_ns
        if alarm.urgent:
            pause_ns = self._backoff.pause_ns(node, alarm.time_ns, actions)
            timers.next_urgent_ns[node] = alarm.time_ns + pause_ns
        if alarm.kind == "overload" and self._fits_levels:
            # The planner may well leave a node this full. Then only misses or more load are news.
            timers.accepted_until_ns[node] = alarm.time_ns + _ACCEPTED_REVIEWS * settings.review_ns
        if alarm.kind != "slack" and timers.next_review_ns[node] <= self._repository.now_ns:
            timers.next_review_ns[node] = alarm.time_ns + settings.review_ns
        timers.next_slack_ns[node] = settled_ns

    def _heartbeats(self) -> int:
        """How many missed readings in a row mean a crash. Unless stated, dropouts are counted."""
        dropout, silence = self._repository.monitoring.dropout, self._repository.silence
        if math.isnan(dropout):
            self._heard += len(silence) - int(np.count_nonzero(silence))
            self._came_back += int(np.count_nonzero(self._silent > silence))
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
