"""The rules of "heuristic": what an operator would make of a snapshot without any training.

A snapshot describes either a *whole alarm* on a node, or one *suspect*: a task, a node, a link or
the cluster. A *sign* is a feature that points to a cause.

The hard case is a task that uses too much CPU. It may have more work to do, or a runaway thread may
*spin*. Work shrinks when the task's QoS level is lowered, and a spin does not. The *elasticity*
measures how far the CPU followed the level: 1 is in proportion, and 0 is not at all.
"""

import math
from collections.abc import Collection, Mapping
from typing import NamedTuple

from qosdx.diagnosis.reasons import numbers
from qosdx.system.causes import HEALTHY
from qosdx.system.thresholds import Thresholds

Features = Mapping[str, float]
Judgement = tuple[dict[str, float], str]  # the weight of each cause, and the reason

# These are the causes that the rules can name, each with the feature of a whole alarm that shows
# it. Of two equally likely causes, the earlier one wins.
_SIGNS = {
    "crash": "node_silent",
    "surge": "part_task_input",
    "heavy_input": "part_item_cost",
    "runaway": "part_spin",
    "memory_leak": "part_memory",
    "cpu_hog": "part_foreign",
    "throttle": "part_slowness",
    "global_surge": "part_cluster_up",
    "lull": "part_cluster_down",
    "departure": "part_departed",
    "congested_link": None,  # Only a link, as a suspect, shows these two.
    "lossy_link": None,
    HEALTHY: "part_none",
}
# The rules need these features in the snapshot of a suspect.
_OF_A_SUSPECT = (
    *("is_task", "is_node", "task_cpu_ratio", "task_step_elasticity", "task_steps"),
    *("task_replicas", "task_replica_ratio", "task_restart_failed", "task_extra_memory_pct"),
    *("node_silent", "node_cpu_ratio", "node_foreign_cpu_pct", "node_paging_pct"),
    *("node_departed_cpu_pct", "cluster_ratio"),
)

# These are the typical elasticities. If a task's CPU goes to work, it follows the level almost
# wholly. If a thread spins, only the part that goes to jobs does.
_OF_WORK, _OF_SPIN = 0.8, 0.15
# One reading on each side of a change of level of size 1 measures the elasticity with the first of
# these errors. Ramps and a full node add the second, which no number of readings removes.
_READING_ERROR, _LASTING_ERROR = 0.25, 0.25
# The evidence is a log-likelihood ratio for a spin, and is multiplied by _TEMPER. Evidence for a
# spin from a full node is also multiplied by _FULL_WEIGHT. Both were tuned on seeds below 1000.
_TEMPER, _FULL_WEIGHT = 1.3, 0.65
_SPIN_ODDS = 0.5  # The prior odds are 1 to 2, since a runaway is one of three look-alike faults.


def _is_suspect(features: Collection[str]) -> bool:
    """Return whether these are the features of a suspect, and not of a whole alarm."""
    return "is_task" in features


def features_needed(features: Collection[str], causes: Collection[str] = _SIGNS) -> list[str]:
    """Return the features that the rules need in order to name these causes.

    Args:
        features: The features at hand, which show whether the snapshots are of suspects.
        causes: The causes to tell apart. They matter only for snapshots of whole alarms.
    """
    if _is_suspect(features):
        return list(_OF_A_SUSPECT)
    return [sign for cause in causes if (sign := _SIGNS[cause])]


def possible_causes(features: Collection[str], labels: Collection[str] | None) -> list[str]:
    """Return the causes that the rules may name, in the order in which they win ties.

    Args:
        features: The features of the snapshots. The faults of links need those of links.
        labels: The causes in the training table, or None. If given, a suspect is only ever
            diagnosed as healthy or with one of these.
    """
    causes = [cause for cause, sign in _SIGNS.items() if sign or "is_link" in features]
    if labels is None or not _is_suspect(features):
        return causes
    return [cause for cause in causes if cause in labels or cause == HEALTHY]


class HandRules(NamedTuple):
    """The rules for each kind of snapshot: a task, a node, a link, the cluster, or a whole alarm.

    Attributes:
        limits: The values from which a feature counts as a sign of a fault.
        causes: The causes that the model may name.
    """

    limits: Thresholds
    causes: list[str]

    def judge(self, seen: Features) -> Judgement:
        """Return the weight of each cause that could explain the features, and the reason."""
        if not _is_suspect(seen):
            return self._whole_alarm(seen)
        if seen["is_task"]:
            return self._task(seen)
        if seen.get("is_link"):
            return self._link(seen)
        return self._node(seen) if seen["is_node"] else self._cluster(seen)

    def _whole_alarm(self, seen: Features) -> Judgement:
        """Return the value of each cause's sign as its weight. Without a sign, all is healthy."""
        signs = {cause: sign for cause in self.causes if (sign := _SIGNS[cause])}
        weights = {cause: max(0.0, seen[sign]) for cause, sign in signs.items()}
        strongest = max(weights, key=weights.__getitem__) if any(weights.values()) else HEALTHY
        return weights, f"{_shown(seen, signs[strongest])} is the strongest sign"

    def _task(self, seen: Features) -> Judgement:
        """Return a task's causes: from its memory if its CPU is ordinary, and else from its CPU."""
        if seen["task_cpu_ratio"] < self.limits.task_ordinary:
            leaks = seen["task_extra_memory_pct"] > 0
            return _sure("memory_leak" if leaks else HEALTHY, seen, "task_extra_memory_pct")
        # Monitors that show more than a task's CPU settle the question.
        if seen.get("task_spin_cpu_pct", 0) > self.limits.notable_pct:
            return _sure("runaway", seen, "task_spin_cpu_pct")
        if seen.get("task_input", 1) > self.limits.task_ordinary:
            return _sure("surge", seen, "task_input")
        if "task_spin_cpu_pct" in seen:
            return _sure("heavy_input", seen, "task_item_cost")
        spin, because = _chance_of_spin(seen)
        if "task_input" in seen:  # The input is ordinary, so this is no surge.
            return {"runaway": 2 * spin, "heavy_input": 1 - spin}, because
        return {"runaway": spin, "surge": (1 - spin) / 2, "heavy_input": (1 - spin) / 2}, because

    def _node(self, seen: Features) -> Judgement:
        if seen["node_silent"]:
            return _sure("crash", seen, "node_silent")
        if seen["node_foreign_cpu_pct"] > self.limits.notable_pct:
            return _sure("cpu_hog", seen, "node_foreign_cpu_pct")
        if seen["node_departed_cpu_pct"] > 0:
            return _sure("departure", seen, "node_departed_cpu_pct")
        # A node that pages is slow too, without being throttled.
        is_slow = seen["node_cpu_ratio"] > self.limits.node_slow and not seen["node_paging_pct"]
        return _sure("throttle" if is_slow else HEALTHY, seen, "node_cpu_ratio")

    def _link(self, seen: Features) -> Judgement:
        loses_many = seen.get("link_loss_pct", 0) > self.limits.notable_pct
        if loses_many or seen.get("chain_lost_pct", 0) > 0:
            return _sure("lossy_link", seen, "link_loss_pct")
        is_slow = seen.get("link_delay_ratio", 1) > self.limits.link_slow
        return _sure("congested_link" if is_slow else HEALTHY, seen, "link_delay_ratio")

    def _cluster(self, seen: Features) -> Judgement:
        if seen["cluster_ratio"] > self.limits.cluster_up:
            return _sure("global_surge", seen, "cluster_ratio")
        is_low = seen["cluster_ratio"] < self.limits.cluster_down
        return _sure("lull" if is_low else HEALTHY, seen, "cluster_ratio")


def _chance_of_spin(seen: Features) -> tuple[float, str]:
    """Return the probability that a thread of the task spins, and the reason.

    A spin is ruled out if a restart has failed to help, or if the task's other replicas use as much
    CPU. It is certain if they use less. Otherwise the probability comes from the evidence
    of how far the task's CPU has followed its level.
    """
    if seen["task_restart_failed"]:
        return 0.0, _shown(seen, "task_restart_failed")
    if seen["task_replica_ratio"] < 1:
        return 1.0, _shown(seen, "task_replica_ratio")
    if "task_evidence" not in seen:
        return _by_elasticity(seen)
    if seen["task_replicas_agree"]:
        return 0.0, _shown(seen, "task_replicas_agree")
    # On a full node work seems to ignore its level too, so evidence for a spin counts less there.
    when_full = seen["task_full_evidence"]
    evidence = seen["task_evidence"] + when_full * (_FULL_WEIGHT if when_full > 0 else 1.0)
    reason = f"{_shown(seen, 'task_evidence')} and {_shown(seen, 'task_full_evidence')}"
    return _logistic(math.log(_SPIN_ODDS) + _TEMPER * evidence), reason


def _by_elasticity(seen: Features) -> tuple[float, str]:
    """Return the probability of a spin and the reason, for a table without `task_evidence`.

    Tables from the first releases lack that feature, so the elasticity is used in its place.
    """
    if seen["task_replicas"] > 1:
        return 0.0, _shown(seen, "task_replica_ratio")
    log_odds = math.log(_SPIN_ODDS)
    if seen["task_steps"] <= 0:
        return _logistic(log_odds), _shown(seen, "task_cpu_ratio") + ", and nothing tells why yet"
    error = math.hypot(_READING_ERROR / seen["task_steps"], _LASTING_ERROR)
    elasticity = seen["task_step_elasticity"]
    # This is the log-likelihood ratio of two normal distributions with the same spread.
    log_odds += (_OF_WORK - _OF_SPIN) * ((_OF_WORK + _OF_SPIN) / 2 - elasticity) / error / error
    return _logistic(log_odds), _shown(seen, "task_step_elasticity")


def _sure(cause: str, seen: Features, feature: str) -> Judgement:
    """Return a judgement that gives one cause all the weight, with one feature as the reason."""
    return {cause: 1.0}, _shown(seen, feature)


def _shown(seen: Features, feature: str) -> str:
    """Return a feature and its value as text, such as "task_input = 2.5"."""
    return f"{feature} = {numbers(seen.get(feature, math.nan))[0]}"


def _logistic(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2  # Unlike the usual form, this one cannot overflow.
