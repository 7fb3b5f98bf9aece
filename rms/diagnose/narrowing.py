"""The paper's use of a diagnosis: the likeliest cause says which kinds of action to try first."""

from qosdx.rms.observe.alarms import Alarm
from qosdx.rms.repository import Repository
from qosdx.system.actions import ACTION_KINDS

_RESTORING = frozenset(name for name, kind in ACTION_KINDS.items() if kind.restores)


class Narrowing:
    """Narrows the search for a plan, but widens it now and then while a node's trouble lasts.

    A wrong diagnosis can therefore delay a cure, but not prevent it.
    """

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._patience_ns = repository.settings.widen_after_ns
        self._last_alarm_ns: dict[int, int] = {}  # Both of these have a time for each node.
        self._narrow_since_ns: dict[int, int] = {}

    def first_kinds(self, alarm: Alarm, cause: str) -> frozenset[str] | None:
        """Note a diagnosed alarm. Return the kinds to try first, or None for a wide search."""
        now_ns, node = alarm.time_ns, alarm.node
        last_ns = self._last_alarm_ns.get(node)
        self._last_alarm_ns[node] = now_ns
        recent = last_ns is not None and now_ns - last_ns < self._patience_ns
        if not recent and not self._repository.allocation.degraded[node]:
            self._narrow_since_ns[node] = now_ns  # The last trouble is over, so this one is new.
        if now_ns - self._narrow_since_ns.setdefault(node, now_ns) >= self._patience_ns:
            self._narrow_since_ns[node] = now_ns
            return None
        fitting = self._repository.beliefs.countermeasures.get(cause)
        return None if fitting is None else _RESTORING.union(fitting)
