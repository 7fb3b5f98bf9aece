"""The condition under which a node raises each kind of alarm.

`AlarmRaiser` collects the nodes' states and calls `find_kinds`. A *margin* is a share of a node
that the detector asks to keep free. A *review* is a periodic alarm that is not urgent. This code
runs compiled, because it tests every node in every period.
"""

from typing import Any, NamedTuple

from qosdx.core.compiling import Compiled, inlined

# The kinds stand in order of precedence. At `forecast`, only the detector's margin takes the node
# past the threshold. A `degraded` node is due for a review, and has a task that is lowered, has
# extra replicas, or may need a restart. At `slack` there is room to raise a level.
KINDS = ("heartbeat", "misses", "overload", "forecast", "underload", "degraded", "slack")
_HEARTBEAT, _MISSES, _OVERLOAD, _FORECAST, _UNDERLOAD, _DEGRADED, _SLACK = range(len(KINDS))
_NO_ALARM = -1
# Above this load, a node raises an alarm even if the planner has chosen to leave it full.
_OVER_FULL = 1.05


class NodeStates(NamedTuple):
    """The state of the nodes after a reading, as arrays. Loads and margins are shares of a node."""

    lost: Any  # The node has missed its heartbeats.
    asleep: Any
    missing: Any  # The node missed too many deadlines in the last period.
    cpu: Any
    memory: Any
    core_cpu: Any  # The node's largest replica needs this share of one core, if there are several.
    cpu_margin: Any
    memory_margin: Any
    needs_review: Any  # The node has a task that a review could improve.
    can_raise: Any  # One of the node's tasks has room for its next level.


class Timers(NamedTuple):
    """For each node, the earliest time of its next alarm of each sort."""

    held_until_ns: Any  # The node raises no alarm at all until then.
    next_urgent_ns: Any
    accepted_until_ns: Any  # Until then, only a load above `_OVER_FULL` raises an `overload`.
    next_review_ns: Any  # This timer is for `underload` and `degraded`.
    next_slack_ns: Any


@Compiled
def find_kinds(
    states: NodeStates, timers: Timers, limits: tuple[float, float], now_ns: int, kinds: Any
) -> int:
    """Find the kind of alarm that each node raises.

    Args:
        states: The state of each node.
        timers: The earliest times of each node's next alarms.
        limits: The load above which a node is overloaded, and the load below which it is
            underloaded.
        now_ns: The present time.
        kinds: The array that receives each node's index in `KINDS`, or -1 for no alarm.

    Returns:
        The number of nodes that raise an alarm.
    """
    count = 0
    for node in range(len(kinds)):
        kinds[node] = _NO_ALARM
        if timers.held_until_ns[node] <= now_ns:
            kinds[node] = _kind(states, timers, limits, now_ns, node)
        count += kinds[node] != _NO_ALARM
    return count


@inlined
def _kind(
    states: NodeStates, timers: Timers, limits: tuple[float, float], now_ns: int, node: int
) -> int:
    """Return the index in `KINDS` of the first condition that the node meets, or `_NO_ALARM`."""
    overload, underload = limits
    may_be_urgent = timers.next_urgent_ns[node] <= now_ns
    if states.lost[node]:
        return _HEARTBEAT if may_be_urgent else _NO_ALARM
    cpu, memory = states.cpu[node], states.memory[node]
    fullest = max(cpu, memory, states.core_cpu[node])
    if may_be_urgent and states.missing[node]:
        return _MISSES
    is_news = timers.accepted_until_ns[node] <= now_ns or fullest > _OVER_FULL
    if may_be_urgent and is_news and fullest > overload:
        return _OVERLOAD
    with_margins = max(cpu + states.cpu_margin[node], memory + states.memory_margin[node])
    if may_be_urgent and fullest <= overload < with_margins:
        return _FORECAST
    if timers.next_review_ns[node] <= now_ns and not states.asleep[node]:
        if cpu < underload:
            return _UNDERLOAD
        if states.needs_review[node]:
            return _DEGRADED
    return _SLACK if timers.next_slack_ns[node] <= now_ns and states.can_raise[node] else _NO_ALARM
