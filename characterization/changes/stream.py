"""Consecutive windows and the changes between them, from a live stream or a whole table.

A *window* is a fixed number of consecutive samples. Each is characterized on its own, and is then
compared with the windows before it, to find changes in the system's dynamics.
"""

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

# A window is compared with others only if some server reported at this share of its samples.
_LEAST_COVERAGE = 0.5


@dataclass(frozen=True, eq=False)
class Window:
    """The results for one window of consecutive samples.

    Attributes:
        index: The window's number, from 0.
        start: The number of its first sample, from 0.
        characterization: The classes of the servers, from this window's samples alone.
        autocorrelation: The mean of the servers' autocorrelations, weighted by their variances. It
            is NaN if nothing varies.
        variation: The servers' mean absolute change from one sample to the next, in the unit of the
            values.
        compared: Whether the window was tested for a change. One that is short, or more than half
            empty, is not.
        change: The change of dynamics that begins with this window, or None.
    """

    index: int
    start: int
    characterization: Characterization
    autocorrelation: float
    variation: float
    compared: bool
    change: Change | None


class Stream:
    """A characterization of live data, which takes samples one by one and reports each window.

    It holds one window of samples and a bounded history, so it can run for ever. Its results equal
    those of `characterize_windows` on the whole table.

    Args:
        servers: The names of the servers, in the order of each sample's values.
        window: The number of samples in a window.
        settings: The thresholds, and the rule for signalling changes.

    Raises:
        InputError: If there are no servers, two have one name, or `window` is not a whole number of
            at least `settings.lag + 2`.

    Examples:
        >>> from qosdx.characterization import Stream, inject_change, planted_fleet
        >>> values, _ = planted_fleet(4, 3, 3, samples=5 * 288)
        >>> changed, _ = inject_change(values, start=4 * 288, mean=40)
        >>> stream = Stream(changed.columns, window=288)
        >>> for sample in changed.to_numpy():
        ...     window = stream.push(sample)
        ...     if window and window.change:
        ...         print(window.index, window.change.index)
        4 variation
    """

    def __init__(self, servers: Sequence[str], window: int, settings: Settings = DEFAULTS) -> None:
        check_names(servers)
        self._windows = _Windows(window, settings)
        self._servers = pd.Index(servers)
        self._buffer = np.empty((window, len(servers)))
        self._filled = 0

    def push(self, sample: ArrayLike) -> Window | None:
        """Add one sample of all servers.

        Args:
            sample: A value for each server, in the order of `servers`, with NaN for a gap. A pandas
                Series that is indexed by the servers' names may have any order.

        Returns:
            The results of the window that this sample completes, or None if it completes none.

        Raises:
            InputError: If the sample is not one number for each server, or has an infinite value.
        """
        self._buffer[self._filled] = self._checked(sample)
        self._filled += 1
        return self.flush() if self._filled == len(self._buffer) else None

    def flush(self) -> Window | None:
        """End the current window early, as at the end of the data.

        Returns:
            The results of that window. A short window gets classes, but is not tested for a change.
            With fewer than `settings.lag + 2` samples the result is None, and the samples stay in
            the window.
        """
        if self._filled < fewest_samples(self._windows.settings):
            return None
        rows = pd.RangeIndex(self._windows.start, self._windows.start + self._filled)
        table = pd.DataFrame(self._buffer[: self._filled], rows, self._servers, copy=False)
        self._filled = 0
        return self._windows.add(table)

    def _checked(self, sample: ArrayLike) -> np.ndarray:
        """Return a sample as an array of floats, in the order of the servers.

        Raises:
            InputError: If the sample is not one number for each server, or has an infinite value.
        """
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
    """Characterize each consecutive window of a table, and signal changes of dynamics.

    A change in the mean load alone is no change of dynamics. Use `find_shifts` for those.

    Args:
        values: A column for each server and a row for each sample, evenly spaced. NaN marks a gap.
        window: The number of samples in a window. A window that is shorter than the load's cycle
            can signal the cycle itself.
        settings: The thresholds, and the rule for signalling changes.
        progress: Called after each window, with the number of windows done and their total.

    Returns:
        The results of each window. The last may be short, and is left out if it has fewer than
        `settings.lag + 2` samples.

    Raises:
        InputError: If `window` is not a whole number of at least `settings.lag + 2`, or the table
            has no columns, two columns of one name, a column that is not numeric, or an infinite
            value.

    Examples:
        >>> from qosdx.characterization import characterize_windows, inject_change, planted_fleet
        >>> values, _ = planted_fleet(4, 3, 3, samples=5 * 288)
        >>> changed, carriers = inject_change(values, start=4 * 288, mean=40)
        >>> windows = characterize_windows(changed, 288)
        >>> [window.index for window in windows if window.change]
        [4]
        >>> sorted(windows[4].change.servers) == carriers
        True
    """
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
    """Return the results of some windows as a table, with a row for each.

    Args:
        windows: The results from `characterize_windows`, or from a `Stream`.

    Returns:
        A table whose columns `window`, `start` and `samples` give each window's number, first
        sample and length. `deterministic_pct`, `random_pct` and `not_relevant_pct` split its
        energy, and `verdict` classifies the system. `deterministic_servers`, `random_servers` and
        `negligible_servers` count the classes. `autocorrelation` and `variation` are the indexes of
        its dynamics. `compared` says whether it was tested for a change, and `change` describes the
        change in words, or is "".

    Examples:
        >>> from qosdx.characterization import characterize_windows, planted_fleet, window_table
        >>> values, _ = planted_fleet(4, 3, 3, samples=600)
        >>> window_table(characterize_windows(values, 288))[["start", "samples", "compared"]]
           start  samples  compared
        0      0      288      True
        1    288      288      True
        2    576       24     False
    """
    columns = [
        *("window", "start", "samples", "deterministic_pct", "random_pct", "not_relevant_pct"),
        *("verdict", *(f"{name}_servers" for name in CLASSES)),
        *("autocorrelation", "variation", "compared", "change"),
    ]
    rows = []
    for window in windows:
        found = window.characterization
        extent = (window.index, window.start, found.samples)
        classes = (found.verdict, *found.counts.values())
        dynamics = (window.autocorrelation, window.variation, window.compared)
        change = window.change.summary if window.change else ""
        rows.append((*extent, *found.energy, *classes, *dynamics, change))
    return pd.DataFrame(rows, columns=columns)


class _Windows:
    """The sequence of windows so far, each of which is compared with those before it."""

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
        """Return the results of the next window, given its samples."""
        found = characterize(table, self.settings)
        dynamics = measure(table, self.settings.lag)
        compared = len(table) == self._length and dynamics.coverage >= _LEAST_COVERAGE
        change = self._compare(Observed(found, dynamics)) if compared else None
        indexes = (dynamics.autocorrelation, dynamics.variation)
        window = Window(self._index, self.start, found, *indexes, compared, change)
        self._index += 1
        self.start += len(table)
        return window

    def _compare(self, now: Observed) -> Change | None:
        """Return the change that the rule signals for this window, with its reasons, or None."""
        shift = self._rule.observe(now.characterization.verdict, now.dynamics)
        before, self._previous = self._previous, now
        return explain(self._index, shift, before, now) if shift and before else None
