"""Turns the repository's state into alarms. An *alarm* is one call of the manager, for one node.

An *urgent* alarm means that deadlines are being missed, or soon will be. A *review* is an alarm
that is not urgent, and lets the manager raise levels or spread the load. A *margin* is a share of a
node that the detector asks to keep free. `conditions.py` has the condition of each kind of alarm.
"""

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

# This is the tolerated chance, at each reading, of mistaking dropped readings for a crash.
_FALSE_LOSSES = 1e-5
# The chance of a dropped reading is capped here. At 1, no number of missed heartbeats would prove a
# crash.
_WORST_DROPOUT = 0.99
# An overload that the planner has accepted raises no alarm for this many review periods.
_ACCEPTED_REVIEWS = 4
# The load of a random node is averaged over this many readings, which halves its noise.
_SMOOTHED = 4


class Alarm(NamedTuple):
    """A request to the manager to make a plan for one node.

    The kinds of alarm are:

    | `kind` | Urgent | Raised when |
    |---|---|---|
    | `heartbeat` | yes | the node has missed its heartbeats, and counts as crashed |
    | `misses` | yes | the node missed more than the share `manager.misses` of its deadlines |
    | `overload` | yes | the node's CPU or memory load is above `manager.overload` |
    | `forecast` | yes | the load is above that only once the detector's margin is added |
    | `chain_late` | yes | a chain missed more than the share `manager.misses` of its instances |
    | `chain_forecast` | yes | a chain's latency is forecast to pass its deadline |
    | `underload` | no | the node is due for a review, and its CPU is below `manager.underload` |
    | `degraded` | no | the node is due for a review, and has a lowered or suspect task |
    | `slack` | no | there is room to raise a level |

    A node with a task that has extra replicas can be `degraded` too.

    Attributes:
        time_ns: The simulated time at which the alarm was raised, in nanoseconds.
        node: The index of the node. For a chain's alarm, it is the node of the stage that is
            furthest behind, which need not be where the fault is.
        kind: One of the kinds in the table.

    Examples:
        >>> from qosdx.rms import Alarm
        >>> alarm = Alarm(time_ns=16 * 10**9, node=0, kind="overload")
        >>> alarm.urgent, alarm.chain
        (True, None)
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
        """The index of the chain that the alarm is about, or None for a node's own alarm."""
        return None


class AlarmRaiser:
    """The part that raises the nodes' alarms, and holds back those that no action could answer.

    Args:
        repository: The state to watch. The raiser writes its `assessment`.
        settings: The thresholds, and the times between alarms.
        detector: A function that makes a new detector.
        fits_levels: Whether the manager fits the QoS levels in every period. Such a manager needs
            no alarm just to change a level.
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
        # These count the nodes' readings so far, and those that ended a silence.
        self._heard = self._came_back = 0
        self._silent = np.zeros(nodes, bool)
        self._timers = Timers(*np.zeros((len(Timers._fields), nodes), np.int64))
        self._kinds, self._no_node = np.zeros(nodes, np.int64), np.zeros(nodes, bool)
        self._news = SuspectNews(repository)
        self._missing = np.zeros(nodes, bool)
        self._detector = detector()

    def recalibrate(self) -> None:
        """Replace the detector with a new one, which has learned nothing about the load."""
        self._detector = self._new_detector()

    def update(self) -> None:
        """Write to the repository which nodes are lost, and each node's margins.

        Call this once after each reading.

        Raises:
            InputError: If the detector returns an array of the wrong shape, or NaN.
        """
        repository = self._repository
        self._missing = repository.missing_deadlines()
        lost = repository.silence >= self._heartbeats()
        # The lost nodes are published first, because the detector may read them.
        repository.assessment = Assessment(lost, *repository.assessment[1:])
        cpu_margin, memory_margin = self._detectors_margins()
        if repository.steering:
            cpu_margin = repository.steering.cpu_margins(cpu_margin)
        repository.assessment = Assessment(lost, cpu_margin, memory_margin)

    def due(self) -> list[Alarm]:
        """Return at most one alarm for each node, the most urgent kinds first."""
        repository, settings, now_ns = self._repository, self._settings, self._repository.now_ns
        lost, cpu_margin, memory_margin = repository.assessment
        cpu, needs_review = self._cpu(), repository.allocation.degraded.copy()
        # An extra replica alone needs no review if dropping it takes time, because the drop then
        # pays only where a lowered task can rise.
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
        kinds = self._kinds.tolist()
        due = sorted((kind, node) for node, kind in enumerate(kinds) if kind >= 0)
        alarms = [Alarm(now_ns, node, KINDS[kind]) for kind, node in due]
        # An empty node raises no urgent alarm, since it has no task to rescue.
        return [each for each in alarms if repository.residents[each.node] or not each.urgent]

    def hold(self, alarm: Alarm, until_ns: int) -> None:
        """Hold back the node's further alarms until `until_ns`, while this one is diagnosed."""
        self._timers.held_until_ns[alarm.node] = until_ns

    def answered(self, alarm: Alarm, actions: Sequence[Action]) -> None:
        """Set the earliest times of the node's next alarms, given the answer to this one.

        The node gets time to settle, but an urgent alarm that led to actions may recur at once.
        """
        node, settings, timers = alarm.node, self._settings, self._timers
        settled_ns = alarm.time_ns + settings.settle_ns
        if alarm.urgent:
            pause_ns = self._backoff.pause_ns(node, alarm.time_ns, actions)
            timers.next_urgent_ns[node] = alarm.time_ns + pause_ns
        if alarm.kind == "overload" and self._fits_levels:
            # The planner may choose to leave a node this full. For a while, only misses or a still
            # higher load then raise another urgent alarm.
            timers.accepted_until_ns[node] = alarm.time_ns + _ACCEPTED_REVIEWS * settings.review_ns
        if alarm.kind != "slack" and timers.next_review_ns[node] <= self._repository.now_ns:
            timers.next_review_ns[node] = alarm.time_ns + settings.review_ns
        timers.next_slack_ns[node] = settled_ns

    def _heartbeats(self) -> int:
        """Return the number of missed readings in a row that means a crash.

        The more readings the monitors drop, the more are needed. If the monitors do not state their
        dropout, this method estimates it from the silences that end, so call it once a reading.
        """
        dropout, silence = self._repository.monitoring.dropout, self._repository.silence
        if math.isnan(dropout):
            self._heard += len(silence) - int(np.count_nonzero(silence))
            self._came_back += int(np.count_nonzero(self._silent > silence))
            self._silent = silence > 0
            dropout = self._came_back / max(1, self._heard)
        needed = math.log(_FALSE_LOSSES, min(dropout, _WORST_DROPOUT)) if dropout else 0
        return max(self._settings.heartbeats, math.ceil(needed))

    def _detectors_margins(self) -> np.ndarray:
        """Return the detector's two rows of margins.

        Raises:
            InputError: If they have the wrong shape, or hold a NaN.
        """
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
        """Return the CPU demand of each node that is compared with the thresholds.

        If the characterization has classed a node's load as random, the demand is capped at its
        recent mean, so that one high reading raises no alarm.
        """
        cpu, steering = self._repository.cpu, self._repository.steering
        if steering is None:
            return cpu
        recent = [sample.cpu for sample in islice(reversed(self._repository.history), _SMOOTHED)]
        return np.where(steering.random, np.minimum(cpu, np.mean(recent, axis=0)), cpu)
