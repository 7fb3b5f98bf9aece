"""Everything that is found in one set of telemetry, and the sentences that say it."""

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
_OF_CPU_PCT = Limit.of(DEFAULTS.idle_below)


@dataclass(frozen=True, eq=False)
class Survey:
    series: Series
    limit: Limit | None  # of an idle server
    whole: Characterization
    baseline: pd.Series
    window_samples: int
    windows: list[Window]
    hierarchy: Hierarchy | None
    group_changes: dict[str, list[Change]]
    notes: list[str]

    @property
    def changes(self) -> list[Change]:
        return [window.change for window in self.windows if window.change]

    @property
    def agreement_pct(self) -> float:
        """How many of the classified servers have the class that the per-server analysis gives."""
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
        """By group: its own analysis, and its class among the groups."""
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
        return time_of(self.series, window * self.window_samples)

    @property
    def change_lines(self) -> list[str]:
        """The system's changes, then each group's."""
        scopes = {f"Group {name}, window": found for name, found in self.group_changes.items()}
        return [
            f"{scope} {change.window} ({self.window_start(change.window)}): {change.summary}"
            for scope, changes in {"Window": self.changes, **scopes}.items()
            for change in changes
        ]

    @property
    def input_sentence(self) -> str:
        series = self.series
        metric = f" of {series.metric}" if series.metric else ""
        start = f", from {self.window_start(0)}" if series.start is not None else ""
        return (
            f"{counted(len(self.baseline), 'server')}, {self.whole.samples:,} samples{metric}, "
            f"one every {_duration(series.step_s)}{start}."
        )

    @property
    def system_sentence(self) -> str:
        whole, energy = self.whole, self.whole.energy
        if whole.verdict == "flat":
            return "Nothing varies: every server is constant."
        counts = ", ".join(f"{count:,} {name}" for name, count in whole.counts.items())
        return (
            f"The system is {whole.verdict}: {energy.deterministic:.1f}% of its energy is "
            f"deterministic and {energy.random:.1f}% random, in "
            f"{counted(whole.relevant_dimensions, 'relevant dimension')}. Servers: {counts}."
        )

    def idle_sentences(self, most: int = 50) -> list[str]:
        return describe_idleness(self.servers, self.limit, self.series, most)

    @property
    def changes_sentence(self) -> str:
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
    """A date, or the time since the first sample."""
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
    """Classes over the whole series, and changes between windows, by default of a day."""
    values = series.values
    notes: list[str] = []
    length = _window_samples(series, settings, window_s, notes)
    whole = characterize(values, settings)
    hierarchy = characterize_groups(values, groups, settings) if groups else None

    def windows_of(table: pd.DataFrame) -> list[Window]:
        return characterize_windows(table, length, settings, progress=progress) if length else []

    windows = windows_of(values)
    group_changes = {
        name: [window.change for window in windows_of(values[found.servers.index]) if window.change]
        for name, found in (hierarchy.groups if hierarchy else {}).items()
    }
    notes += _gap_notes(whole, windows, length)
    baseline = classify_each(values, settings)
    return Survey(series, limit, whole, baseline, length, windows, hierarchy, group_changes, notes)


def _window_samples(
    series: Series, settings: Settings, window_s: float | None, notes: list[str]
) -> int:
    """Samples in a window; 0 if none was asked for and a day holds too few."""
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
    if empty := [str(w.index) for w in skipped if w.characterization.samples == length]:
        notes.append(f"Windows that are mostly gaps, and not tested for a change: {some(empty)}.")
    if skipped and skipped[-1].characterization.samples < length:
        notes.append(f"The last window, {skipped[-1].index}, is short and not tested for a change.")
    return notes


def _duration(seconds: float) -> str:
    return format_duration(round(seconds * SECOND))
