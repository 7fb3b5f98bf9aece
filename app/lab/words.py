"""The lab's plain words for monitors, schedulers, faults, actions, alarms and times."""

from typing import Any

from qosdx.core.units import MS
from qosdx.live.narrator import subject
from qosdx.sim.faults.fault import Fault
from qosdx.system.causes import HEALTHY
from qosdx.vocabulary import actions_in_words

MONITORS = {
    "rich": "rich: they look into jobs",
    "rate": "rate: CPU, memory and inputs",
    "plain": "plain: CPU and memory only",
}
SCHEDULERS = {
    "edf": "edf: earliest deadline first",
    "rm": "rm: shortest period first",
    "dm": "dm: shortest deadline first",
    "fp": "fp: highest priority first",
    "fifo": "fifo: oldest job first",
}
_VERBS = {
    "lower_qos": "lower",
    "raise_qos": "raise",
    "migrate": "move",
    "rebalance": "move",
    "consolidate": "move",
    "evacuate": "rescue",
    "replicate": "add a replica of",
    "drop_replica": "drop a replica of",
    "sleep": "switch off",
}
# The words for alarms give no figures. An alarm has only the manager's estimate of the load, which
# would contradict the true load on the nodes' cards.
_ALARMS = {
    "heartbeat": "stopped answering",
    "misses": "missed deadlines",
    "forecast": "is heading for overload",
    "overload": "is overloaded",
    "underload": "has little to do",
    "degraded": "has a lowered or replicated task to review",
    "slack": "has room for a higher level",
    "chain_late": "has results that are late, lost or stale",
    "chain_forecast": "is about to miss its deadline",
}
_HOUR, _DAY = 3600, 86_400


def cause(name: str) -> str:
    """Return a cause as words, such as "heavy input"."""
    return "no fault" if name == HEALTHY else name.replace("_", " ").replace("cpu ", "CPU ")


def fault(name: str, kinds: dict[str, Fault]) -> str:
    """Return a cause with what it does, such as "crash: a node stops".

    Args:
        name: The cause's name.
        kinds: The kinds of fault by their causes, each with the `summary` to show.
    """
    if name == HEALTHY:
        return f"{cause(name)}: only the usual ups and downs"
    summary = getattr(kinds.get(name), "summary", "")
    return f"{cause(name)}: {summary}" if summary else cause(name)


def actions(described: str) -> str:
    """Return actions in the lab's words, such as "lower video to level 1", or "nothing".

    Args:
        described: The actions as a run's tables give them, such as "lower_qos video to level 1",
            with "; " between two.
    """
    return actions_in_words(described, _VERBS) or "nothing"


def alarm(raised: dict[str, Any]) -> str:
    """Return what raised an alarm, such as "left missed deadlines", from its row of the table."""
    return f"{subject(raised)} {_ALARMS[raised['kind']]}"


def span(time_ns: float) -> str:
    """Return a length of time, such as "40 ms" or "3 s"."""
    time_ms = time_ns / MS
    return f"{time_ms:.4g} ms" if time_ms < 1000 else f"{time_ms / 1000:.4g} s"


def ordinal(number: int) -> str:
    """Return a rank from 1 to 20 as an ordinal, such as "2nd"."""
    return str(number) + {1: "st", 2: "nd", 3: "rd"}.get(number, "th")


def time_unit(duration_s: float) -> tuple[int, str]:
    """Return the unit for the time axis of a run of this length.

    Returns:
        The number of seconds in the unit, and its symbol, which is "s", "h" or "d".
    """
    for seconds, name in (_DAY, "d"), (_HOUR, "h"):
        if duration_s > 2 * seconds:
            return seconds, name
    return 1, "s"


def moment(time_s: float) -> str:
    """Return a time of a run, such as "15 s" or, from two hours on, "3 d 06:05"."""
    if time_s < 2 * _HOUR:
        return f"{round(time_s, 3):g} s"
    days, rest_s = divmod(round(time_s), _DAY)
    if not rest_s:
        return f"{days} d"
    hours, minutes = divmod(rest_s // 60, 60)
    return f"{days} d {hours:02}:{minutes:02}"
