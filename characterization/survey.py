"""Everything that is found in one metric of a set of servers, and the sentences that say it.

A *survey* classifies the servers over the whole input, both by PCA and by the *baseline*, which
looks at each server alone. It also cuts the input into consecutive *windows*, and looks for changes
of dynamics between them. The command `qosdx characterize` and its report read surveys.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

import pandas as pd

from qosdx.characterization.analysis import (
    Characterization,
    characterize,
    classify_each,
    fewest_samples,
)
from qosdx.characterization.changes.explanation import Change, some
from qosdx.characterization.changes.stream import Window, characterize_windows
from qosdx.characterization.classes import UNKNOWN
from qosdx.characterization.groups import Hierarchy, characterize_groups
from qosdx.characterization.idleness import Limit, describe_idleness, with_idleness
from qosdx.characterization.settings import DEFAULTS, Settings
from qosdx.core.errors import InputError
from qosdx.core.units import SECOND, format_duration
from qosdx.core.wording import counted
from qosdx.formats.series import Series

_DAY_S = 86_400.0
_OF_CPU_PCT = Limit.of(DEFAULTS.idle_below)  # This is the limit for a CPU's load in percent.


@dataclass(frozen=True, eq=False)
class Survey:
    """The findings for one metric.

    Attributes:
        series: The values that were surveyed, with their times and unit.
        limit: The limits that an idle server stays below, or None if idleness is not judged.
        whole: The characterization of the whole input.
        baseline: Each server's class when it is analysed alone, without PCA.
        window_samples: The number of samples in a window, or 0 if there are no windows.
        windows: The results of each window.
        hierarchy: The characterization of the groups, if there are any.
        group_changes: The changes of dynamics within each group, by its name.
        notes: Sentences on gaps and on the windows, for the user.
    """

    series: Series
    limit: Limit | None
    whole: Characterization
    baseline: pd.Series
    window_samples: int
    windows: list[Window]
    hierarchy: Hierarchy | None
    group_changes: dict[str, list[Change]]
    notes: list[str]

    @property
    def changes(self) -> list[Change]:
        """The changes in the whole system's dynamics, in the order of time."""
        return [window.change for window in self.windows if window.change]

    @property
    def agreement_pct(self) -> float:
        """The percentage of the classified servers whose class equals the baseline's."""
        same = self.whole.servers["class"] == self.baseline
        return 100 * float(same[self.baseline != UNKNOWN].mean())

    @cached_property
    def servers(self) -> pd.DataFrame:
        """The servers' table, with the baseline's class and each server's group."""
        table = with_idleness(self.whole.servers, self.series, self.limit)
        table.insert(1, "per_server_class", self.baseline)
        if self.hierarchy:
            groups = self.hierarchy.groups.items()
            within = pd.concat(
                found.servers[["class"]].assign(group=name) for name, found in groups
            )
            table.insert(0, "group", within["group"])
            table.insert(2, "class_in_group", within["class"])
        return table

    @property
    def groups(self) -> pd.DataFrame:
        """A row for each group, with its own verdict and energy, and its class among the groups."""
        assert self.hierarchy is not None
        above = self.hierarchy.system.servers
        rows = [
            {
                "group": name,
                "servers": len(found.servers),
                "verdict": found.verdict,
                **{f"{kind}_pct": share for kind, share in found.energy._asdict().items()},
                "mean": above["mean"][name],
                "class_among_groups": above["class"][name],
                "changes": len(self.group_changes[name]),
            }
            for name, found in self.hierarchy.groups.items()
        ]
        return pd.DataFrame(rows)

    def window_start(self, window: int) -> str:
        """Return the time at which a window begins, as text. Windows count from 0."""
        return time_of(self.series, window * self.window_samples)

    @property
    def change_lines(self) -> list[str]:
        """A line on each change of dynamics: first the system's, and then each group's."""
        scopes = {"Window": self.changes}
        for name, changes in self.group_changes.items():
            scopes[f"Group {name}, window"] = changes
        lines = []
        for scope, changes in scopes.items():
            for change in changes:
                start = self.window_start(change.window)
                lines.append(f"{scope} {change.window} ({start}): {change.summary}")
        return lines

    @property
    def input_sentence(self) -> str:
        """A sentence on the size, the metric and the times of the input."""
        series = self.series
        metric = f" of {series.metric}" if series.metric else ""
        start = f", from {self.window_start(0)}" if series.start is not None else ""
        servers = counted(len(self.baseline), "server")
        samples = f"{self.whole.samples:,} samples{metric}"
        return f"{servers}, {samples}, one every {_duration(series.step_s)}{start}."

    @property
    def system_sentence(self) -> str:
        """A sentence with the system's verdict, its split of energy and its classes' sizes."""
        whole, energy = self.whole, self.whole.energy
        if whole.verdict == "flat":
            return "Nothing varies: every server is constant."
        sizes = [f"{count:,} {name}" for name, count in whole.counts.items()]
        counts = ", ".join(sizes)
        return (
            f"The system is {whole.verdict}: {energy.deterministic:.1f}% of its energy is "
            f"deterministic and {energy.random:.1f}% random, in "
            f"{counted(whole.relevant_dimensions, 'relevant dimension')}. Servers: {counts}."
        )

    def idle_sentences(self, most: int = 50) -> list[str]:
        """Return sentences on the servers that are or look idle, each naming up to `most`."""
        return describe_idleness(self.servers, self.limit, self.series, most)

    @property
    def changes_sentence(self) -> str:
        """A sentence that counts the changes of dynamics, or says why none was looked for."""
        compared = sum(window.compared for window in self.windows)
        length = _duration(self.window_samples * self.series.step_s)
        if compared < 2:
            return (
                "Changes of dynamics were not looked for: that takes two full windows"
                + (f" of {length}" if self.windows else "")
                + ". Choose their length with --window."
            )
        found = counted(len(self.changes), "change") if self.changes else "No change"
        return f"{found} of the system's dynamics in {compared:,} windows of {length}."


def time_of(series: Series, sample: int) -> str:
    """Return a sample's time as text: a date, or else the time since the first sample."""
    seconds = sample * series.step_s
    if series.start is None:
        days, rest = divmod(seconds, _DAY_S)
        return f"+{days:.0f}d {timedelta(seconds=rest)}".removesuffix(" 0:00:00")
    return (series.start + pd.Timedelta(seconds=seconds)).isoformat(" ", "seconds")


def survey(
    series: Series,
    settings: Settings = DEFAULTS,
    limit: Limit | None = _OF_CPU_PCT,
    *,
    window_s: float | None = None,
    groups: Mapping[str, Sequence[str]] | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Survey:
    """Return the classes of a metric's servers, and the changes of dynamics between its windows.

    Args:
        series: The values, with their times and unit.
        settings: The thresholds and the variant of the method.
        limit: The limits that an idle server stays below, or None to judge no idleness.
        window_s: The length of a window. The default is a day, or no windows if a day holds too few
            samples.
        groups: For each group's name, the names or patterns of its servers.
        progress: Called with the number of windows done, and their total, in each pass over them.

    Raises:
        InputError: If there are too few samples, `window_s` is too short, or a group is wrong.
    """
    values = series.values
    notes: list[str] = []
    length = _window_samples(series, settings, window_s, notes)
    whole = characterize(values, settings)
    hierarchy = characterize_groups(values, groups, settings) if groups else None

    def windows_of(table: pd.DataFrame) -> list[Window]:
        return characterize_windows(table, length, settings, progress=progress) if length else []

    windows = windows_of(values)
    group_changes: dict[str, list[Change]] = {}
    if hierarchy:
        for name, group in hierarchy.groups.items():
            own_windows = windows_of(values[group.servers.index])
            group_changes[name] = [window.change for window in own_windows if window.change]
    notes += _gap_notes(whole, windows, length)
    baseline = classify_each(values, settings)
    return Survey(series, limit, whole, baseline, length, windows, hierarchy, group_changes, notes)


def _window_samples(
    series: Series, settings: Settings, window_s: float | None, notes: list[str]
) -> int:
    """Return the number of samples in a window, and add to `notes` if it had to be rounded.

    It is 0 if no window was asked for, and a day holds too few samples.

    Raises:
        InputError: If the window that was asked for holds too few samples.
    """
    exact = (_DAY_S if window_s is None else window_s) / series.step_s
    length, fewest = round(exact), fewest_samples(settings)
    if length < fewest and window_s is not None:
        shortest = _duration(fewest * series.step_s)
        raise InputError(
            f"A window of {_duration(window_s)} is too short for samples every "
            f"{_duration(series.step_s)}. Give --window {shortest} or more."
        )
    if length < fewest:
        return 0
    if not math.isclose(length, exact):
        notes.append(f"A window is {length} whole samples, or {_duration(length * series.step_s)}.")
    return length


def _gap_notes(whole: Characterization, windows: list[Window], length: int) -> list[str]:
    """Return notes on the servers and windows that have gaps. A full window has `length` rows."""
    servers, notes = whole.servers, []
    unknown = servers["class"] == UNKNOWN
    if unknown.any():
        notes.append(f"Too few samples for a class: {some(list(servers.index[unknown]))}.")
    counts = servers["samples"][~unknown]
    if counts.min() < whole.samples:
        notes.append(
            "Gaps are not filled: each server is judged on the samples that it has. "
            f"{counts.idxmin()} has the fewest, {counts.min():,} of {whole.samples:,}."
        )
    skipped = [window for window in windows if not window.compared] if len(windows) > 1 else []
    empty = [str(window.index) for window in skipped if window.characterization.samples == length]
    if empty:
        notes.append(f"Windows that are mostly gaps, and not tested for a change: {some(empty)}.")
    if skipped and skipped[-1].characterization.samples < length:
        notes.append(f"The last window, {skipped[-1].index}, is short and not tested for a change.")
    return notes


def _duration(seconds: float) -> str:
    return format_duration(round(seconds * SECOND))
