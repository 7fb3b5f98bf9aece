"""Why the dynamics changed: the four events of section 5, their duals, and the servers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from qosdx.characterization.analysis import Characterization
from qosdx.characterization.changes.dynamics import Dynamics, like_with_like
from qosdx.characterization.changes.signals import IndicatorMove
from qosdx.characterization.samples import Floats

_LEAST_COUNT_SHARE = 0.1  # a class has grown when it gains a tenth, and at least one server
_LEAST_STD_RATIO = 1.25
_ACCOUNTED = 0.9
_INDEX_NAMES = {
    "variation": "Sample-to-sample variation",
    "autocorrelation": "Energy-weighted autocorrelation",
}


class Observed(NamedTuple):
    characterization: Characterization
    dynamics: Dynamics


@dataclass(frozen=True)
class ChangeEvent:
    """One of the paper's events, which make a system more random, or its dual, the reverse.

    1: more random servers. 2: random servers vary more. 3: fewer deterministic servers.
    4: deterministic servers vary less. `before` and `after` are counts, or standard deviations.
    """

    number: int
    dual: bool
    before: float
    after: float
    servers: tuple[str, ...]

    @property
    def summary(self) -> str:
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
    """A signal: in `window`, `index` went from `before` to `after`."""

    window: int
    index: str
    before: float | str
    after: float | str
    events: tuple[ChangeEvent, ...]
    servers: tuple[str, ...]
    """The fewest servers that account for 90% of the move, the largest part first."""

    @property
    def summary(self) -> str:
        if isinstance(self.before, str) or isinstance(self.after, str):
            text = f"The system went from {self.before} to {self.after}"
        else:
            way = "rose" if self.after > self.before else "fell"
            text = f"{_INDEX_NAMES[self.index]} {way} from {self.before:.3g} to {self.after:.3g}"
        if self.events:
            text += ": " + "; ".join(event.summary for event in self.events)
        return f"{text}. Mostly due to {some(self.servers)}." if self.servers else f"{text}."


def explain(window: int, shift: IndicatorMove, before: Observed, after: Observed) -> Change:
    """Compare the window that raised a signal with the last one before it."""
    old, new = before.characterization.servers, after.characterization.servers
    parts = _parts(shift, *like_with_like(before.dynamics, after.dynamics))
    servers = _accounting(new.index, parts)
    both = old["std"].notna() & new["std"].notna()
    old, new = old[both], new[both]
    events = [*_events(old, new, "random", 1), *_events(old, new, "deterministic", 3)]
    return Change(window, shift.index, shift.before, shift.after, tuple(events), servers)


def _events(old: pd.DataFrame, new: pd.DataFrame, kind: str, number: int) -> Iterator[ChangeEvent]:
    """What happened to one class: to its size (event `number`), and to its variation (the next)."""
    was, now = old["class"] == kind, new["class"] == kind
    rising_is_dual = kind == "deterministic"
    before, after = int(was.sum()), int(now.sum())
    if abs(after - before) >= max(1, _LEAST_COUNT_SHARE * before):
        moved = now & ~was if after > before else was & ~now
        dual = (after > before) == rising_is_dual
        yield ChangeEvent(number, dual, before, after, tuple(new.index[moved]))

    # Each server is compared with itself: those now in the class for a rise, those that were in it
    # for a fall. Comparing the class's two memberships would mistake a move for a change of size.
    for members, sign in ((now, 1), (was, -1)):
        old_std, new_std = old["std"][members], new["std"][members]
        low, high = (_rms(old_std), _rms(new_std))[::sign]
        if high > _LEAST_STD_RATIO * low:
            parts = sign * ((new_std / high) ** 2 - (old_std / high) ** 2)
            servers = _accounting(parts.index, parts.to_numpy())
            dual = (sign > 0) == rising_is_dual
            yield ChangeEvent(number + 1, dual, _rms(old_std), _rms(new_std), servers)


def _parts(shift: IndicatorMove, old: Dynamics, new: Dynamics) -> Floats:
    """Each server's part in the move, positive where it pushes the same way."""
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
    order = np.argsort(-parts, kind="stable")[: int((parts > 0).sum())]
    held = parts[order].cumsum()
    return tuple(names[order[held - parts[order] < _ACCOUNTED * parts[order].sum()]])


def _rms(values: pd.Series) -> float:
    return float(np.hypot.reduce(values.to_numpy()) / np.sqrt(len(values))) if len(values) else 0.0


def some(names: Sequence[str], most: int = 5) -> str:
    """The first names, and how many more there are."""
    listed = ", ".join(map(str, names[:most]))
    return listed if len(names) <= most else f"{listed} and {len(names) - most:,} more"
