"""Consecutive windows and the changes between them, from a live stream or a whole table."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from qosdx.characterization.analysis import (
    Characterization,
    characterize,
    check_length,
    fewest_samples,
)
from qosdx.characterization.changes.dynamics import measure
from qosdx.characterization.changes.explanation import Change, Observed, explain
from qosdx.characterization.changes.signals import make_rule
from qosdx.characterization.classes import CLASSES
from qosdx.characterization.samples import as_table, check_names
from qosdx.characterization.settings import DEFAULTS, Settings
from qosdx.core.errors import InputError

_LEAST_COVERAGE = 0.5


@dataclass(frozen=True, eq=False)
class Window:
    """One window's results. `index` counts windows from 0, and `start` samples."""

    index: int
    start: int
    characterization: Characterization
    autocorrelation: float
    variation: float
    compared: bool
    """False for a window that is short, or mostly gaps: it is no evidence of a change."""
    change: Change | None


class Stream:
    """Takes samples as they come, and characterizes every `window` of them.

    It holds one window of samples, the last window's results, and a few numbers of history.
    """

    def __init__(self, servers: Sequence[str], window: int, settings: Settings = DEFAULTS) -> None:
        check_names(servers)
        self._windows = _Windows(window, settings)
        self._servers = pd.Index(servers)
        self._buffer = np.empty((window, len(servers)))
        self._filled = 0

    def push(self, sample: ArrayLike) -> Window | None:
        """Add a value for each server, in order, NaN for a gap. Returns a completed window."""
        self._buffer[self._filled] = self._checked(sample)
        self._filled += 1
        return self.flush() if self._filled == len(self._buffer) else None

    def flush(self) -> Window | None:
        """End the current window early. With too few samples, keeps them and returns None."""
        if self._filled < fewest_samples(self._windows.settings):
            return None
        rows = pd.RangeIndex(self._windows.start, self._windows.start + self._filled)
        table = pd.DataFrame(self._buffer[: self._filled], rows, self._servers, copy=False)
        self._filled = 0
        return self._windows.add(table)

    def _checked(self, sample: ArrayLike) -> np.ndarray:
        servers = self._buffer.shape[1]
        remedy = f"Give {servers} finite numbers, one a server, with NaN for a gap."
        where = f"Sample {self._windows.start + self._filled}"
        if isinstance(sample, pd.Series) and set(sample.index) == set(self._servers):
            sample = sample[self._servers]
        try:
            row = np.asarray(sample, dtype=float)
        except (TypeError, ValueError) as error:
            raise InputError(f"{where} is not a row of numbers ({error}). {remedy}") from None
        if row.shape != (servers,):
            raise InputError(f"{where} has the shape {row.shape}. {remedy}")
        if np.count_nonzero(np.isinf(row)):
            name = self._servers[np.isinf(row).argmax()]
            raise InputError(f"{where} is infinite for {name!r}. {remedy}")
        return row


def characterize_windows(
    values: pd.DataFrame,
    window: int,
    settings: Settings = DEFAULTS,
    *,
    progress: Callable[[int, int], None] | None = None,
) -> list[Window]:
    """What a `Stream` gives for the rows of `values`, followed by a `flush`."""
    table = as_table(values)
    windows = _Windows(window, settings)
    starts = range(0, len(table) - fewest_samples(settings) + 1, window)
    found = []
    for start in starts:
        found.append(windows.add(table.iloc[start : start + window]))
        if progress:
            progress(len(found), len(starts))
    return found


def window_table(windows: Iterable[Window]) -> pd.DataFrame:
    """One row a window: its energy split, verdict, class sizes, indexes and change."""
    columns = [
        *("window", "start", "samples", "deterministic_pct", "random_pct", "not_relevant_pct"),
        *("verdict", *(f"{name}_servers" for name in CLASSES)),
        *("autocorrelation", "variation", "compared", "change"),
    ]
    rows = [
        (
            *(window.index, window.start, found.samples, *found.energy),
            *(found.verdict, *found.counts.values()),
            *(window.autocorrelation, window.variation, window.compared),
            window.change.summary if window.change else "",
        )
        for window in windows
        for found in [window.characterization]
    ]
    return pd.DataFrame(rows, columns=columns)


class _Windows:
    """Characterizes each window that it is given, and compares it with those before."""

    def __init__(self, length: int, settings: Settings) -> None:
        if not isinstance(length, int | np.integer):
            raise InputError(f"The window is {length!r}. Give a whole number of samples.")
        check_length(length, settings, "A window")
        self.settings = settings
        self.start = 0
        self._length = length
        self._index = 0
        self._rule = make_rule(settings, length)
        self._previous: Observed | None = None

    def add(self, table: pd.DataFrame) -> Window:
        found, dynamics = characterize(table, self.settings), measure(table, self.settings.lag)
        compared = len(table) == self._length and dynamics.coverage >= _LEAST_COVERAGE
        change = self._compare(Observed(found, dynamics)) if compared else None
        indexes = (dynamics.autocorrelation, dynamics.variation)
        window = Window(self._index, self.start, found, *indexes, compared, change)
        self._index += 1
        self.start += len(table)
        return window

    def _compare(self, now: Observed) -> Change | None:
        shift = self._rule.observe(now.characterization.verdict, now.dynamics)
        before, self._previous = self._previous, now
        return explain(self._index, shift, before, now) if shift and before else None
