"""All that `qosdx characterize` finds, across one or more metrics such as CPU and memory.

Each metric gets a *survey*: its servers' classes, and the changes of dynamics between its windows.
The overview adds which servers are idle on all metrics, the *shifts* (lasting changes of one
server's level), and the absurd samples that were set aside first.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from qosdx.characterization.changes.explanation import some
from qosdx.characterization.changes.shifts import FEWEST_DAYS, find_shifts
from qosdx.characterization.glitches import set_aside
from qosdx.characterization.idleness import full_scale, limit_for
from qosdx.characterization.settings import Settings
from qosdx.characterization.survey import Survey, survey, time_of
from qosdx.core.wording import counted
from qosdx.formats.series import Series

_LEAST_SHIFT = 0.1  # By default a shift is at least this share of the full scale, or 10 points.
_MOST_GLITCHES = 3  # A note names at most this many absurd samples.
SHIFT_COLUMNS = ["server", "metric", "kind", "time", "until", "before", "after"]


@dataclass(frozen=True, eq=False)
class Overview:
    """The findings for all metrics of one input.

    Attributes:
        surveys: The survey of each metric.
        shifts: A row for each shift, the largest first. It has the `SHIFT_COLUMNS`, the seconds
            since the first sample as `time_s` and `until_s`, and `size`, in multiples of the least
            shift that counts.
        set_aside: A row for each absurd sample, with its `server`, `metric`, `time` and `value`.
        notes: Sentences on what was assumed, or done about gaps and absurd samples.
    """

    surveys: list[Survey]
    shifts: pd.DataFrame
    set_aside: pd.DataFrame
    notes: list[str]

    @cached_property
    def servers(self) -> pd.DataFrame:
        """A row for each server, with `idle`, and each metric's class and loads.

        A server is idle if it appears in every metric, and is idle by each. `idle` is None unless
        `judges` is True.
        """
        tables = {metric_of(each.series): each.servers for each in self.surveys}
        columns = ["class", "mean", "recent", "p95"]
        parts = [each[columns].add_prefix(f"{name}: ") for name, each in tables.items()]
        table = pd.concat(parts, axis=1)
        verdicts = [each["idle"].reindex(table.index, fill_value=False) for each in tables.values()]
        is_idle = pd.concat(verdicts, axis=1).all(axis=1) if self.judges else None
        table.insert(0, "idle", is_idle)
        return table

    @property
    def judges(self) -> bool:
        """Whether idleness can be judged: each metric has a limit, and one is a main load.

        A main load, such as the CPU's, is one on which an idle server must also be negligible.
        """
        limits = [each.limit for each in self.surveys]
        return all(limits) and any(limit and limit.must_be_negligible for limit in limits)

    @property
    def idle(self) -> list[str] | None:
        """The names of the servers that are idle on every metric, or None if that is unjudged."""
        return list(self.servers.index[self.servers["idle"]]) if self.judges else None

    def idle_sentence(self, most: int = 50) -> str:
        """Return a sentence on the servers that are idle on every metric, naming up to `most`."""
        if self.idle is None:
            unjudged = [metric_of(each.series) for each in self.surveys if not each.limit]
            if not unjudged:
                return "No server is called idle: that takes a CPU's load among the metrics."
            return (
                f"No server is called idle, since {some(unjudged)} cannot be judged without a "
                f"limit. Give one, as in --idle-below '{unjudged[0]}=LIMIT'."
            )
        if not self.idle:
            return "No server is idle on every metric."
        count = f"{len(self.idle):,} of {len(self.servers):,}"
        return f"Idle on every metric, {count}: {some(self.idle, most)}."

    @property
    def shifts_sentence(self) -> str:
        """A sentence that counts the shifts, or says why none was looked for."""
        if max(len(each.windows) for each in self.surveys) < FEWEST_DAYS:
            return (
                f"Shifts of a server's level were not looked for: that takes {FEWEST_DAYS} windows."
            )
        if self.shifts.empty:
            return "No server's level has shifted, or climbs."
        servers = counted(self.shifts["server"].nunique(), "server")
        return f"{counted(len(self.shifts), 'lasting change')} of level, on {servers}."

    def shift_lines(self, most: int) -> list[str]:
        """Return a sentence on each of the `most` largest shifts, and one that counts the rest."""
        lines = [_in_words(shift) for shift in self.shifts.head(most).to_dict("records")]
        more = len(self.shifts) - most
        if more > 0:
            lines.append(f"And {more:,} more, in --json and --out.")
        return lines


def metric_of(series: Series) -> str:
    """Return the name of a series' metric, or "load" if the input names none."""
    return series.metric or "load"


def overview(
    metrics: Sequence[Series],
    settings: Settings,
    *,
    idle_below: Mapping[str | None, float],
    least_shift: float | None = None,
    window_s: float | None = None,
    groups: Mapping[str, Sequence[str]] | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Overview:
    """Return the findings for some metrics, after setting their absurd samples aside.

    Args:
        metrics: The values of each metric.
        settings: The thresholds and the variant of the method.
        idle_below: The limits on an idle server's mean that the user gave, by metric. The key None
            stands for all metrics that have no limit of their own.
        least_shift: The smallest shift to report. The default is a tenth of each metric's scale.
        window_s: The length of a window, which also serves as the "day" of the search for shifts.
            The default is a day.
        groups: For each group's name, the names or patterns of its servers.
        progress: Called with the number of windows done, and their total, in each pass over them.

    Raises:
        InputError: If a metric has too few samples, the window is too short, or a group is wrong.
    """
    surveys, shifts, absurd, notes = [], [], [], []
    for read in metrics:
        values, glitches = set_aside(read.values)
        series = replace(read, values=values)
        stated = idle_below.get(series.metric, idle_below.get(None))
        limit, assumed = limit_for(series, stated, alone=len(metrics) == 1)
        found = survey(series, settings, limit, window_s=window_s, groups=groups, progress=progress)
        surveys.append(found)
        shifts += _shifts(found, least_shift)
        timed = _timed(glitches, series)
        absurd.append(timed)
        notes.append([*series.notes, *_glitch_notes(timed), *assumed, *found.notes])
    table = pd.DataFrame(shifts, columns=[*SHIFT_COLUMNS, "time_s", "until_s", "size"])
    table = table.sort_values("size", ascending=False, kind="stable", ignore_index=True)
    return Overview(surveys, table, pd.concat(absurd, ignore_index=True), _merged(notes, metrics))


def _merged(notes: list[list[str]], metrics: Sequence[Series]) -> list[str]:
    """Return all metrics' notes, each once. One that does not hold for all names its metric."""
    shared = set(notes[0]).intersection(*notes)
    merged = []
    for own_notes, series in zip(notes, metrics, strict=True):
        for note in own_notes:
            merged.append(note if note in shared else f"{metric_of(series)}: {note}")
    return list(dict.fromkeys(merged))


def _shifts(found: Survey, least: float | None) -> list[dict[str, object]]:
    """Return one metric's rows of `Overview.shifts`. `least` is the user's least shift, if any."""
    series = found.series
    scale = full_scale(series)
    # If the scale is unknown or far exceeded, the busiest server's 95th percentile stands for it.
    highest = found.servers["p95"].abs().max()
    reference = highest if scale is None or highest > 2 * scale else scale
    least = least or _LEAST_SHIFT * reference
    if not found.window_samples or not least > 0:
        return []
    return [
        {
            "server": each.server,
            "metric": series.metric,
            "kind": each.kind,
            "time": _iso(series, each.start),
            "until": _iso(series, each.end) if each.end > each.start else None,
            "before": each.before,
            "after": each.after,
            "time_s": each.start * series.step_s,
            "until_s": each.end * series.step_s,
            "size": abs(each.after - each.before) / least,
        }
        for each in find_shifts(series.values, found.window_samples, least=least).itertuples()
    ]


def _iso(series: Series, sample: int) -> str:
    """Return a sample's time in ISO 8601: a date and time, or the duration since the first."""
    elapsed = pd.Timedelta(seconds=sample * series.step_s)
    return (elapsed if series.start is None else series.start + elapsed).isoformat()


def _in_words(shift: dict) -> str:
    """Return a row of `Overview.shifts` as a sentence."""

    def when(iso: str) -> str:
        if iso.startswith("P"):  # An ISO 8601 duration begins with P.
            return f"+{pd.Timedelta(iso)}"
        return iso[:16].replace("T", " ")  # This keeps the date, the hour and the minute.

    whose = f"{shift['server']}'s {shift['metric'] or 'load'}"
    levels = f"from {_level(shift['before'])} to {_level(shift['after'])}"
    if shift["kind"] in ("climb", "decline"):
        span = f"between {when(shift['time'])} and {when(shift['until'])}"
        return f"{whose} {shift['kind']}s steadily {levels}, {span}."
    verb = "rises" if shift["after"] > shift["before"] else "falls"
    between = " between its bursts" if shift["kind"] == "floor" else ""
    moment = when(shift["time"])
    return f"{whose}{between} {verb} {levels} at {moment}."


def _level(value: float) -> str:
    """Return a load as text: a whole number from 100 on, and otherwise three digits."""
    if abs(value) >= 100:
        return f"{value:,.0f}"
    # Rounding hides errors of floating point around zero, and adding 0 turns -0.0 into 0.0.
    return f"{round(value, 9) + 0:.3g}"


def _timed(glitches: pd.DataFrame, series: Series) -> pd.DataFrame:
    """Return the table of absurd samples, with their metric, and times for their row numbers."""
    times = [time_of(series, sample) for sample in glitches["sample"]]
    return glitches.assign(metric=series.metric, time=times)[["server", "metric", "time", "value"]]


def _glitch_notes(glitches: pd.DataFrame) -> list[str]:
    rows = glitches.itertuples()
    named = [f"{row.value:.10g} on {row.server} at {row.time}" for row in rows]
    what = f"Set aside {counted(len(named), 'absurd sample')}, far beyond all others"
    return [f"{what}: {some(named, _MOST_GLITCHES)}."] if named else []
