"""What a diagnosis changes: which kinds of action the planner tries first, and for how long."""

from collections.abc import Mapping

from qosdx.rms.actions import RESTORING
from qosdx.rms.observe.alarms import Alarm
from qosdx.rms.repository import Repository
from qosdx.rms.settings import Management


class Narrowing:
    """Widens the search now and then while trouble lasts: a wrong diagnosis only delays a cure."""

    def __init__(
        self,
        repository: Repository,
        settings: Management,
        countermeasures: Mapping[str, tuple[str, ...]],
    ) -> None:
        self._repository = repository
        self._patience_ns = settings.widen_after_ns
        self._countermeasures = countermeasures
        self._last_alarm_ns: dict[int, int] = {}  # by node
        self._narrow_since_ns: dict[int, int] = {}

    def first_kinds(self, alarm: Alarm, cause: str) -> frozenset[str] | None:
        """Note a diagnosed alarm. Returns the kinds to try first, or None for a wide search."""
        now_ns, node = alarm.time_ns, alarm.node
        last_ns = self._last_alarm_ns.get(node)
        self._last_alarm_ns[node] = now_ns
        recent = last_ns is not None and now_ns - last_ns < self._patience_ns
        if not recent and not self._repository.allocation.degraded[node]:
            self._narrow_since_ns[node] = now_ns  # the last trouble is over, so this one is new
        if now_ns - self._narrow_since_ns.setdefault(node, now_ns) >= self._patience_ns:
            self._narrow_since_ns[node] = now_ns
            return None
        fitting = self._countermeasures.get(cause)
        return None if fitting is None else RESTORING.union(fitting)
