"""Keeps an urgent alarm that leads to nothing from being raised again in every period."""

from collections.abc import Hashable, Sequence

from qosdx.system.actions import Action

_MOST_DOUBLINGS = 2  # The pause grows to four times `settle`, so that a new trouble is soon seen.


class Backoff:
    """An alarm that led to no action may repeat only after `settle_ns`.

    A manager that `fits_levels` in every period needs alarms only for its other actions. For it the
    pause doubles while the alarm goes on leading to none of those.
    """

    def __init__(self, settle_ns: int, fits_levels: bool) -> None:
        self._settle_ns = settle_ns
        self._fits_levels = fits_levels
        # Each subject's last pause has ended at this time, and had been doubled so often.
        self._last: dict[Hashable, tuple[int, int]] = {}

    def pause_ns(self, subject: Hashable, time_ns: int, actions: Sequence[Action]) -> int:
        """Take note of the answer to an alarm about a node or a chain, and return its pause."""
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
