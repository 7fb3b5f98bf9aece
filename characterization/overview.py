"""One view across metrics: who is idle on all of them, and whose level has changed."""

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

_LEAST_SHIFT = 0.1  # of the full scale: ten points of percent
_MOST_GLITCHES = 3  # in a note
SHIFT_COLUMNS = ["server", "metric", "kind", "time", "until", "before", "after"]


@dataclass(frozen=True, eq=False)
class Overview:
    """`shifts` has the largest first. Their `size` is in multiples of the least that counts."""

    surveys: list[Survey]
    shifts: pd.DataFrame
    set_aside: pd.DataFrame
    notes: list[str]

    @cached_property
    def servers(self) -> pd.DataFrame:
        """A server is idle if every metric has it, and calls it so. None if one cannot tell."""
        tables = {metric_of(each.series): each.servers for each in self.surveys}
        columns = ["class", "mean", "recent", "p95"]
        table = pd.concat(
            [t[columns].add_prefix(f"{name}: ") for name, t in tables.items()], axis=1
        )
        verdicts = [each["idle"].reindex(table.index, fill_value=False) for each in tables.values()]
        table.insert(0, "idle", pd.concat(verdicts, axis=1).all(axis=1) if self.judges else None)
        return table

    @property
    def judges(self) -> bool:
        limits = [each.limit for each in self.surveys]
        return all(limits) and any(limit and limit.must_be_negligible for limit in limits)

    @property
    def idle(self) -> list[str] | None:
        return list(self.servers.index[self.servers["idle"]]) if self.judges else None

    def idle_sentence(self, most: int = 50) -> str:
        """Of all the metrics together."""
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
        if max(len(each.windows) for each in self.surveys) < FEWEST_DAYS:
            return (
                f"Shifts of a server's level were not looked for: that takes {FEWEST_DAYS} windows."
            )
        if self.shifts.empty:
            return "No server's level has shifted, or climbs."
        servers = counted(self.shifts["server"].nunique(), "server")
        return f"{counted(len(self.shifts), 'lasting change')} of level, on {servers}."

    def shift_lines(self, most: int) -> list[str]:
        """The largest, each in a sentence."""
        lines = [_in_words(shift) for shift in self.shifts.head(most).to_dict("records")]
        more = len(self.shifts) - most
        return lines + [f"And {more:,} more, in --json and --out."] * (more > 0)


def metric_of(series: Series) -> str:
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
    """`idle_below` is by metric; its key None is for all the others."""
    surveys, shifts, absurd, notes = [], [], [], []
    for read in metrics:
        values, glitches = set_aside(read.values)
        series = replace(read, values=values)
        stated = idle_below.get(series.metric, idle_below.get(None))
        limit, assumed = limit_for(series, stated, alone=len(metrics) == 1)
        found = survey(series, settings, limit, window_s=window_s, groups=groups, progress=progress)
        surveys.append(found)
        shifts += _shifts(found, least_shift)
        absurd.append(_timed(glitches, series))
        notes.append([*series.notes, *_glitch_notes(absurd[-1]), *assumed, *found.notes])
    table = pd.DataFrame(shifts, columns=[*SHIFT_COLUMNS, "time_s", "until_s", "size"])
    table = table.sort_values("size", ascending=False, kind="stable", ignore_index=True)
    return Overview(surveys, table, pd.concat(absurd, ignore_index=True), _merged(notes, metrics))


def _merged(notes: list[list[str]], metrics: Sequence[Series]) -> list[str]:
    """A note that does not hold for all metrics names its own."""
    shared = set(notes[0]).intersection(*notes)
    pairs = ((note, each) for own, each in zip(notes, metrics, strict=True) for note in own)
    return list(dict.fromkeys(n if n in shared else f"{metric_of(s)}: {n}" for n, s in pairs))


def _shifts(found: Survey, least: float | None) -> list[dict[str, object]]:
    series = found.series
    # In a unit without a known scale, the busiest server stands for it.
    scale, highest = full_scale(series), found.servers["p95"].abs().max()
    least = least or _LEAST_SHIFT * (highest if scale is None or highest > 2 * scale else scale)
    if not found.window_samples or not least > 0:
        return []
    return [
        {
            **{"server": each.server, "metric": series.metric, "kind": each.kind},
            "time": _iso(series, each.start),
            "until": _iso(series, each.end) if each.end > each.start else None,
            **{"before": each.before, "after": each.after},
            **{"time_s": each.start * series.step_s, "until_s": each.end * series.step_s},
            "size": abs(each.after - each.before) / least,
        }
        for each in find_shifts(series.values, found.window_samples, least=least).itertuples()
    ]


def _iso(series: Series, sample: int) -> str:
    """A date and time, or else the duration since the first sample."""
    elapsed = pd.Timedelta(seconds=sample * series.step_s)
    return (elapsed if series.start is None else series.start + elapsed).isoformat()


def _in_words(shift: dict) -> str:
    def when(iso: str) -> str:
        return f"+{pd.Timedelta(iso)}" if iso.startswith("P") else iso[:16].replace("T", " ")

    whose = f"{shift['server']}'s {shift['metric'] or 'load'}"
    levels = f"from {_level(shift['before'])} to {_level(shift['after'])}"
    if shift["kind"] in ("climb", "decline"):
        span = f"between {when(shift['time'])} and {when(shift['until'])}"
        return f"{whose} {shift['kind']}s steadily {levels}, {span}."
    verb = "rises" if shift["after"] > shift["before"] else "falls"
    between = " between its bursts" if shift["kind"] == "floor" else ""
    return f"{whose}{between} {verb} {levels} at {when(shift['time'])}."


def _level(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{round(value, 9) + 0:.3g}"


def _timed(glitches: pd.DataFrame, series: Series) -> pd.DataFrame:
    times = [time_of(series, sample) for sample in glitches["sample"]]
    return glitches.assign(metric=series.metric, time=times)[["server", "metric", "time", "value"]]


def _glitch_notes(glitches: pd.DataFrame) -> list[str]:
    named = [f"{each.value:.10g} on {each.server} at {each.time}" for each in glitches.itertuples()]
    what = f"Set aside {counted(len(named), 'absurd sample')}, far beyond all others"
    return [f"{what}: {some(named, _MOST_GLITCHES)}."] if named else []
