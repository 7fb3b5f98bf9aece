"""The condition of each kind of alarm. This runs compiled, since it is tested in every period."""

from typing import Any, NamedTuple

from qosdx.core.compiling import Compiled, inlined

# These stand in order of precedence. At `forecast`, only the detector's margin takes the node past
# the threshold. A `degraded` node has a task that is lowered, has extra replicas or stands out, and
# is due for a review. At `slack` there is room to raise a level.
KINDS = ("heartbeat", "misses", "overload", "forecast", "underload", "degraded", "slack")
_HEARTBEAT, _MISSES, _OVERLOAD, _FORECAST, _UNDERLOAD, _DEGRADED, _SLACK = range(len(KINDS))
_NO_ALARM = -1
_OVER_FULL = 1.05  # Above this load an overload is news, even on a node that was left full.


class NodeStates(NamedTuple):
    """What is known of each node after a reading. Loads and margins are shares of the node."""

    lost: Any
    asleep: Any
    missing: Any
    cpu: Any
    memory: Any
    core_cpu: Any
    cpu_margin: Any
    memory_margin: Any
    needs_review: Any
    can_raise: Any


class Timers(NamedTuple):
    """For each node, the earliest time of its next alarm of each sort."""

    held_until_ns: Any  # This one holds for all sorts.
    next_urgent_ns: Any
    accepted_until_ns: Any  # This one holds for an overload that is no news.
    next_review_ns: Any
    next_slack_ns: Any


@Compiled
def find_kinds(
    states: NodeStates, timers: Timers, limits: tuple[float, float], now_ns: int, kinds: Any
) -> int:
    """Fill in the index in `KINDS` of each node's alarm, or -1, and return how many there are.

    `limits` are the loads above which a node is overloaded, and below which it is underloaded.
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
