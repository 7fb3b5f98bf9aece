"""Narrows the search for a plan to the kinds of action that suit the likeliest cause.

This is how the diagnosis paper (Beck and Marx Gómez) uses a diagnosis. The result reaches
`Manager.plan` as its argument `first`. The bundled planner heeds it only with `manager.narrow`.
"""

from qosdx.rms.observe.alarms import Alarm
from qosdx.rms.repository import Repository
from qosdx.system.actions import ACTION_KINDS

# These kinds of action undo earlier ones, so they are allowed whatever the cause is.
_RESTORING = frozenset(name for name, kind in ACTION_KINDS.items() if kind.restores)


class Narrowing:
    """The rule that narrows each search, but widens it now and then while a node's trouble lasts.

    A wrong diagnosis can therefore delay a cure, but not prevent it.
    """

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._patience_ns = repository.settings.widen_after_ns
        # Each node last had a diagnosed alarm at this time.
        self._last_alarm_ns: dict[int, int] = {}
        # Each node's searches have been narrow since then.
        self._narrow_since_ns: dict[int, int] = {}

    def first_kinds(self, alarm: Alarm, cause: str) -> frozenset[str] | None:
        """Record a diagnosed alarm, and return the kinds of action to try first.

        Returns:
            The cause's countermeasures, and the kinds that undo earlier actions. None asks for a
            search of all kinds: either the cause has no declared countermeasures, or the node's
            searches have been narrow for `manager.widen_after`.
        """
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
