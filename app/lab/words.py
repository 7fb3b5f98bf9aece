"""The lab's plain words for faults, times and classes."""

from qosdx.sim.faults import FAULTS
from qosdx.system.causes import HEALTHY

MONITORS = {
    "rich": "rich: they look into jobs",
    "rate": "rate: CPU, memory and inputs",
    "plain": "plain: CPU and memory only",
}
_HOUR, _DAY = 3600, 86_400


def fault(cause: str) -> str:
    """Return a cause with what it does, such as "crash: a node stops"."""
    if cause == HEALTHY:
        return f"{cause}: no fault, only the usual ups and downs"
    summary = FAULTS[cause].summary if cause in FAULTS else ""
    return f"{cause}: {summary}" if summary else cause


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
