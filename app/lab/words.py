"""The lab's plain words for faults, times and classes."""

from typing import NamedTuple


class FaultWords(NamedTuple):
    """What a fault does, and what its size means if it has one."""

    does: str
    size: str = ""


FAULTS = {
    "surge": FaultWords("a task gets more input", "times its usual input"),
    "heavy_input": FaultWords("each item costs a task more", "times the usual cost"),
    "runaway": FaultWords("a thread spins inside a task", "times the task's usual CPU"),
    "memory_leak": FaultWords("a task leaks memory", "share of the node's memory each second"),
    "cpu_hog": FaultWords("a foreign process takes CPU", "share of the node that it takes"),
    "throttle": FaultWords("a node runs slower", "share of its speed that is left"),
    "crash": FaultWords("a node stops"),
    "departure": FaultWords("a node's tasks leave"),
    "global_surge": FaultWords("all tasks get more input", "times the usual input"),
    "lull": FaultWords("all tasks get less input", "share of the usual input"),
    "congested_link": FaultWords("other traffic fills a link", "share of the link that it takes"),
    "lossy_link": FaultWords("a link loses messages", "share of the messages that it loses"),
    "healthy": FaultWords("no fault, only the usual ups and downs"),
}
MONITORS = {
    "rich": "rich: they look into jobs",
    "rate": "rate: CPU, memory and inputs",
    "plain": "plain: CPU and memory only",
}
_HOUR, _DAY = 3600, 86_400


def fault(cause: str) -> str:
    """Such as "crash: a node stops"."""
    return f"{cause}: {FAULTS[cause].does}" if cause in FAULTS else cause


def time_unit(duration_s: float) -> tuple[int, str]:
    """The seconds in the unit that suits a run, and its name."""
    for seconds, name in (_DAY, "d"), (_HOUR, "h"):
        if duration_s > 2 * seconds:
            return seconds, name
    return 1, "s"


def moment(time_s: float) -> str:
    """A time of a run, such as "15 s" or, from two hours on, "3 d 06:05"."""
    if time_s < 2 * _HOUR:
        return f"{round(time_s, 3):g} s"
    days, rest_s = divmod(round(time_s), _DAY)
    hours, minutes = divmod(rest_s // 60, 60)
    return f"{days} d {hours:02}:{minutes:02}" if rest_s else f"{days} d"
