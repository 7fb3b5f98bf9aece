"""Keeps an urgent alarm that leads to nothing from being raised again in every period."""

from collections.abc import Hashable, Sequence

from qosdx.system.actions import Action

# The pause grows to only four times `manager.settle`, so that new trouble is soon seen.
_MOST_DOUBLINGS = 2


class Backoff:
    """The rule for how long an urgent alarm must pause before it may repeat.

    Args:
        settle_ns: The pause after an alarm that led to no action.
        fits_levels: Whether the manager fits the QoS levels in every period. Such a manager needs
            alarms only for its other actions. So a change of level does not count as an action, and
            the pause doubles while the alarm goes on leading to nothing else.
    """

    def __init__(self, settle_ns: int, fits_levels: bool) -> None:
        self._settle_ns = settle_ns
        self._fits_levels = fits_levels
        # For each node or chain, this holds the end of its last pause, and how often that pause had
        # been doubled.
        self._last: dict[Hashable, tuple[int, int]] = {}

    def pause_ns(self, subject: Hashable, time_ns: int, actions: Sequence[Action]) -> int:
        """Record the answer to an alarm, and work out the alarm's pause.

        Args:
            subject: The index of the node or the chain that the alarm is about.
            time_ns: The time of the alarm.
            actions: The actions that were started in answer to it.

        Returns:
            The time from the alarm until it may repeat.
        """
        if not self._fits_levels:
            return 0 if actions else self._settle_ns
        if not all(action.traits.sets_level for action in actions):
            self._last.pop(subject, None)
            return 0
        ended_ns, doublings = self._last.get(subject, (None, 0))
        goes_on = ended_ns is not None and time_ns <= ended_ns + self._settle_ns
        doublings = min(doublings + 1, _MOST_DOUBLINGS) if goes_on else 0
        pause_ns = self._settle_ns << doublings
        self._last[subject] = time_ns + pause_ns, doublings
        return pause_ns
