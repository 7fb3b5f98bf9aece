"""What an operator would make of one suspect, without any labelled case."""

import math
from collections.abc import Mapping

from qosdx.diagnosis.reasons import numbers

Verdict = tuple[dict[str, float], str]  # the weight of each cause, and why

FEATURES = (
    *("is_task", "is_node", "task_cpu_ratio", "task_step_elasticity", "task_steps"),
    *("task_replicas", "task_replica_ratio", "task_restart_failed", "task_extra_memory_pct"),
    *("node_silent", "node_cpu_ratio", "node_foreign_cpu_pct", "node_paging_pct"),
    *("node_departed_cpu_pct", "cluster_ratio"),
)
LINK_CAUSES = ("congested_link", "lossy_link")  # of a table that has `is_link`

# Each limit lies between what noise and drift reach, and the mildest bundled fault.
_TASK_HIGH, _NODE_SLOW, _CLUSTER_UP, _CLUSTER_DOWN = 1.4, 1.2, 1.08, 0.9
_LINK_SLOW = 2.0
_NOTABLE_PCT = 5.0  # of a node, or of a link's messages

# How far a task's CPU follows its level: wholly if it is work, and if a thread spins only the part
# that is jobs. One reading on each side of a step of 1 measures that to _READING_ERROR, and ramps
# and a full node add an error that no number of readings removes.
_OF_WORK, _OF_SPIN = 0.8, 0.15
_READING_ERROR, _LASTING_ERROR = 0.25, 0.25
_SPIN_ODDS = 0.5  # before any sign: one of the three faults that look alike


def judge(row: Mapping[str, float]) -> Verdict:
    """By the kind of suspect."""
    if row["is_task"]:
        return _task(row)
    if row.get("is_link"):
        return _link(row)
    return _node(row) if row["is_node"] else _cluster(row)


def _task(row: Mapping[str, float]) -> Verdict:
    if row["task_cpu_ratio"] < _TASK_HIGH:
        leaks = row["task_extra_memory_pct"] > 0
        return _sure("memory_leak" if leaks else "healthy", row, "task_extra_memory_pct")
    # Monitors that show more than CPU settle it.
    if row.get("task_spin_cpu_pct", 0) > _NOTABLE_PCT:
        return _sure("runaway", row, "task_spin_cpu_pct")
    if row.get("task_input", 1) > _TASK_HIGH:
        return _sure("surge", row, "task_input")
    if "task_spin_cpu_pct" in row:
        return _sure("heavy_input", row, "task_item_cost")
    spin, because = _chance_of_spin(row)
    if "task_input" in row:  # which is ordinary, so this is no surge
        return {"runaway": 2 * spin, "heavy_input": 1 - spin}, because
    return {"runaway": spin, "surge": (1 - spin) / 2, "heavy_input": (1 - spin) / 2}, because


def _chance_of_spin(row: Mapping[str, float]) -> tuple[float, str]:
    """Did a restart fail? Do its other replicas share the excess? Did its CPU follow its level?"""
    if row["task_restart_failed"]:
        return 0.0, _shown(row, "task_restart_failed")
    if row["task_replicas"] > 1:
        return float(row["task_replica_ratio"] < 1), _shown(row, "task_replica_ratio")
    log_odds = math.log(_SPIN_ODDS)
    if row["task_steps"] <= 0:
        return _logistic(log_odds), _shown(row, "task_cpu_ratio") + ", and nothing tells why yet"
    error = math.hypot(_READING_ERROR / row["task_steps"], _LASTING_ERROR)
    elasticity = row["task_step_elasticity"]
    # The likelihood ratio of two normal distributions with one spread:
    log_odds += (_OF_WORK - _OF_SPIN) * ((_OF_WORK + _OF_SPIN) / 2 - elasticity) / error / error
    return _logistic(log_odds), _shown(row, "task_step_elasticity")


def _node(row: Mapping[str, float]) -> Verdict:
    if row["node_silent"]:
        return _sure("crash", row, "node_silent")
    if row["node_foreign_cpu_pct"] > _NOTABLE_PCT:
        return _sure("cpu_hog", row, "node_foreign_cpu_pct")
    if row["node_departed_cpu_pct"] > 0:
        return _sure("departure", row, "node_departed_cpu_pct")
    slow = row["node_cpu_ratio"] > _NODE_SLOW and not row["node_paging_pct"]  # that slows it too
    return _sure("throttle" if slow else "healthy", row, "node_cpu_ratio")


def _link(row: Mapping[str, float]) -> Verdict:
    if row.get("chain_lost_pct", 0) > 0 or row.get("link_loss_pct", 0) > _NOTABLE_PCT:
        return _sure("lossy_link", row, "link_loss_pct")
    is_slow = row.get("link_delay_ratio", 1) > _LINK_SLOW
    return _sure("congested_link" if is_slow else "healthy", row, "link_delay_ratio")


def _cluster(row: Mapping[str, float]) -> Verdict:
    if row["cluster_ratio"] > _CLUSTER_UP:
        return _sure("global_surge", row, "cluster_ratio")
    return _sure(
        "lull" if row["cluster_ratio"] < _CLUSTER_DOWN else "healthy", row, "cluster_ratio"
    )


def _sure(cause: str, row: Mapping[str, float], feature: str) -> Verdict:
    return {cause: 1.0}, _shown(row, feature)


def _shown(row: Mapping[str, float], feature: str) -> str:
    return f"{feature} = {numbers(row.get(feature, math.nan))[0]}"


def _logistic(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2  # in this form it cannot overflow
