"""Why the dynamics changed: the four events of section 5, their duals, and the servers behind it.

A *signal* says that an index of the dynamics has moved between two windows. An *event* is one of
four ways in which a system becomes more random, and its *dual* is the opposite change.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from qosdx.characterization.analysis import Characterization
from qosdx.characterization.changes.dynamics import Dynamics, like_with_like
from qosdx.characterization.changes.signals import IndicatorMove
from qosdx.characterization.samples import Floats

# A class has changed in size when it gains or loses this share, and at least one server.
_LEAST_COUNT_SHARE = 0.1
_LEAST_STD_RATIO = 1.25  # Servers vary more or less when their deviation moves by this factor.
_ACCOUNTED = 0.9  # The servers that are named account for this share of a move.
_INDEX_NAMES = {
    "variation": "Sample-to-sample variation",
    "autocorrelation": "Energy-weighted autocorrelation",
}


class Observed(NamedTuple):
    """All that is known of one window: its classes, and the indexes of its dynamics."""

    characterization: Characterization
    dynamics: Dynamics


@dataclass(frozen=True)
class ChangeEvent:
    """One of the paper's four events, which make a system more random, or its dual, the reverse.

    | `number` | The event | Its dual |
    |---|---|---|
    | 1 | more random servers | fewer |
    | 2 | random servers vary more | less |
    | 3 | fewer deterministic servers | more |
    | 4 | deterministic servers vary less | more |

    Attributes:
        number: The event's number in the paper, from 1 to 4.
        dual: Whether the opposite of the event happened.
        before: The value in the earlier window. It is a number of servers for the events 1 and 3,
            and the root mean square of their standard deviations for 2 and 4.
        after: That value in the changed window.
        servers: For the events 1 and 3, the servers that joined the class if it grew, or left it if
            it shrank. For 2 and 4, the fewest servers that account for 90% of the change.
    """

    number: int
    dual: bool
    before: float
    after: float
    servers: tuple[str, ...]

    @property
    def summary(self) -> str:
        """The event in words, such as "more random servers (13 to 20)"."""
        kind = "random" if self.number <= 2 else "deterministic"
        rose = self.after > self.before
        if self.number in (1, 3):
            return f"{'more' if rose else 'fewer'} {kind} servers ({self.before} to {self.after})"
        return (
            f"{kind} servers vary {'more' if rose else 'less'} "
            f"(standard deviation {self.before:.3g} to {self.after:.3g})"
        )


@dataclass(frozen=True)
class Change:
    """A signal that the system's dynamics have changed, with its explanation.

    Attributes:
        window: The number of the first changed window, from 0.
        index: What has moved: "variation" or "autocorrelation" under the robust rule, and "verdict"
            under the paper's.
        before: The usual level of that index in the earlier windows, or the earlier verdict.
        after: Its value in the changed window, or the new verdict.
        events: The paper's events that have happened since the last window that was compared.
        servers: The fewest servers that account for 90% of the move, the largest part first.
    """

    window: int
    index: str
    before: float | str
    after: float | str
    events: tuple[ChangeEvent, ...]
    servers: tuple[str, ...]

    @property
    def summary(self) -> str:
        """The change in words: what moved, the events, and the servers that it is mostly due to."""
        if isinstance(self.before, str) or isinstance(self.after, str):
            text = f"The system went from {self.before} to {self.after}"
        else:
            way = "rose" if self.after > self.before else "fell"
            name = _INDEX_NAMES[self.index]
            text = f"{name} {way} from {self.before:.3g} to {self.after:.3g}"
        if self.events:
            text += ": " + "; ".join(event.summary for event in self.events)
        return f"{text}. Mostly due to {some(self.servers)}." if self.servers else f"{text}."


def explain(window: int, shift: IndicatorMove, before: Observed, after: Observed) -> Change:
    """Return a signal with its events and servers, found by comparing two windows.

    Args:
        window: The number of the window that raised the signal.
        shift: The move of the index that raised it.
        before: The last window before it that was compared.
        after: The window that raised it.
    """
    old, new = before.characterization.servers, after.characterization.servers
    parts = _parts(shift, *like_with_like(before.dynamics, after.dynamics))
    servers = _accounting(new.index, parts)
    both = old["std"].notna() & new["std"].notna()
    old, new = old[both], new[both]
    events = [*_events(old, new, "random", 1), *_events(old, new, "deterministic", 3)]
    return Change(window, shift.index, shift.before, shift.after, tuple(events), servers)


def _events(old: pd.DataFrame, new: pd.DataFrame, kind: str, number: int) -> Iterator[ChangeEvent]:
    """Yield the events of one class: of its size (`number`), and of its variation (the next).

    Args:
        old: The table of servers in the earlier window.
        new: The table of the same servers in the changed window.
        kind: The class, "random" or "deterministic".
        number: The number of the event that concerns the size of this class.
    """
    was, now = old["class"] == kind, new["class"] == kind
    rising_is_dual = kind == "deterministic"
    before, after = int(was.sum()), int(now.sum())
    if abs(after - before) >= max(1, _LEAST_COUNT_SHARE * before):
        moved = now & ~was if after > before else was & ~now
        dual = (after > before) == rising_is_dual
        yield ChangeEvent(number, dual, before, after, tuple(new.index[moved]))

    # Each server is compared with itself: those now in the class for a rise, and those that were in
    # it for a fall. A comparison of the old members with the new ones would mistake servers that
    # change their class for a change in variation.
    for members, sign in ((now, 1), (was, -1)):
        old_std, new_std = old["std"][members], new["std"][members]
        old_rms, new_rms = _rms(old_std), _rms(new_std)
        low, high = (old_rms, new_rms) if sign > 0 else (new_rms, old_rms)
        if high > _LEAST_STD_RATIO * low:
            parts = sign * ((new_std / high) ** 2 - (old_std / high) ** 2)
            servers = _accounting(parts.index, parts.to_numpy())
            dual = (sign > 0) == rising_is_dual
            yield ChangeEvent(number + 1, dual, old_rms, new_rms, servers)


def _parts(shift: IndicatorMove, old: Dynamics, new: Dynamics) -> Floats:
    """Return each server's part in a move, positive if it pushes in the move's direction.

    A move of the verdict is traced like one of the autocorrelation.
    """
    if shift.index == "variation":
        parts = np.nan_to_num(new.steps - old.steps)
        return parts if new.variation > old.variation else -parts
    # A server pulls on the index with its variance times its distance from the old index. The
    # changes in these pulls add up to the move, and a server that did not change has no part.
    largest = max(old.stds.max(), new.stds.max()) or 1.0
    old_pull, new_pull = (
        (side.stds / largest) ** 2 * (side.autocorrelations - old.autocorrelation)
        for side in (old, new)
    )
    return np.sign(new.autocorrelation - old.autocorrelation) * (new_pull - old_pull)


def _accounting(names: pd.Index, parts: Floats) -> tuple[str, ...]:
    """Return the fewest names that account for most of the positive parts, the largest first."""
    positive_count = int((parts > 0).sum())
    order = np.argsort(-parts, kind="stable")[:positive_count]
    descending = parts[order]
    held_before = descending.cumsum() - descending
    is_needed = held_before < _ACCOUNTED * descending.sum()
    return tuple(names[order[is_needed]])


def _rms(values: pd.Series) -> float:
    """Return the root mean square of some values, or 0 if there are none."""
    if not len(values):
        return 0.0
    length = np.hypot.reduce(values.to_numpy())
    return float(length / np.sqrt(len(values)))


def some(names: Sequence[str], most: int = 5) -> str:
    """Return the first `most` names as text, and a count of the rest: "a, b and 3 more"."""
    listed = ", ".join(map(str, names[:most]))
    if len(names) <= most:
        return listed
    return f"{listed} and {len(names) - most:,} more"
