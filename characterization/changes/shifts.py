"""Each server's lasting shifts of level, and its steady climbs and declines.

A day's mean is free of the daily cycle. PELT cuts a server's days into stretches of one level, and
a ramp that fits better than its staircase is a climb. What comes every week is no news. Where
bursts drown the mean, the load between them, its floor, can still show a shift.
"""

import warnings
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from qosdx.characterization.samples import Floats, as_table
from qosdx.core.errors import InputError

FEWEST_DAYS = 4
_WEEK = 7
_LASTING = 3  # days: longer than a weekend. With fewer than twice as many, two must do
_SHORTEST_CLIMB = 5  # days; a step in the middle of a day already takes two
_FLAT = 0.15  # of a shift: how near to its level a day still is
_STEADY = 8.0  # a climb, in deviations of the days from their line
_CONFIRMED = 0.5  # of a change, in days that are whole weeks apart
_FLOOR = 0.02  # the quantile of a day: half an hour, so no single dip
_CLEAR = 2.0  # a shift, in usual differences between neighbouring days
_BURSTY = 0.75  # such a difference, as a share of the least change, from which floors count


class Shift(NamedTuple):
    """A row of `find_shifts`."""

    kind: str  # "shift", "floor", "climb" or "decline"
    start: int  # the first sample at the new level, or of the ramp
    end: int  # where a ramp ends
    before: float
    after: float


def find_shifts(values: pd.DataFrame, day: int = 288, *, least: float = 10.0) -> pd.DataFrame:
    """The changes of level by `least` or more, the largest first. A `day` has so many samples.

    The columns are `server`, `kind`, `start` and `end` (in samples), `before` and `after`.
    """
    if day < 1 or not least > 0:
        raise InputError(f"day is {day}, and least is {least}. Give numbers above zero.")
    table = as_table(values)
    rows = [
        (name, *shift)
        for name, load in zip(table.columns, table.to_numpy(float, na_value=np.nan).T, strict=True)
        for shift in _of_server(load, day, least)
    ]
    found = pd.DataFrame(rows, columns=["server", *Shift._fields])
    sizes = (found["after"] - found["before"]).abs().to_numpy(float)
    return found.iloc[np.argsort(-sizes, kind="stable")].reset_index(drop=True)


def _of_server(load: Floats, day: int, least: float) -> list[Shift]:
    by_day = np.append(load, np.full(-len(load) % day, np.nan)).reshape(-1, day)
    days = np.flatnonzero(2 * np.isfinite(by_day).sum(axis=1) >= day)
    if len(days) < FEWEST_DAYS or np.ptp(np.nanmean(by_day[days], axis=1)) < least / 2:
        return []
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of empty days
        means = _Means(by_day, days, least)
        found, is_bursty = list(means.shifts()), means.noise > _BURSTY * least
        floors = list(_Floors(by_day, days, least).shifts()) if is_bursty else []
    for floor in floors:
        near = [s for s in found if s.kind == "shift" and abs(s.start - floor.start) <= day]
        if not any((s.after > s.before) == (floor.after > floor.before) for s in near):
            found.append(floor)
    return found


class _Levels:
    """A level for each of the `days` that have half of their samples."""

    def __init__(self, by_day: Floats, days: np.ndarray, levels: Floats, least: float) -> None:
        self._load, self._day = by_day.ravel(), by_day.shape[1]
        self._days, self._levels, self._least = days, levels, least
        self._lasting = _LASTING if len(days) >= 2 * _LASTING else 2
        self.noise = float(np.median(np.abs(np.diff(levels))))

    def _edges(self) -> list[int]:
        """Where each stretch begins, and where the last one ends."""
        from ruptures import Pelt  # slow to import, and a simulation never needs it

        search = Pelt("l2", min_size=self._lasting, jump=1).fit(self._levels / self._least)
        # What a cut gains between two of the shortest stretches, if they differ by half the least:
        return [0, *search.predict(pen=self._lasting / 8)]

    def _step(self, first: int, cut: int, last: int) -> tuple[float, float] | None:
        """The levels of two stretches, if they differ clearly and not only by the weekday."""
        earlier, later = self._levels[first:cut], self._levels[cut:last]
        before, after = float(np.median(earlier)), float(np.median(later))
        if abs(after - before) < max(self._least, _CLEAR * self.noise):
            return None
        repeated = self._week_apart(first, cut, last) / (after - before)
        # With no week to compare, a level must be flatter than the crest of a weekly swell.
        near = abs(after - before) * (_FLAT if np.isnan(repeated) else 0.5)
        held = min((abs(earlier - before) < near).sum(), (abs(later - after) < near).sum())
        return None if held < self._lasting or repeated < _CONFIRMED else (before, after)

    def _around(self, cut: int) -> tuple[int, Floats]:
        """The samples of two days on each side, and the number of the first."""
        begin = int(self._days[cut - 2]) * self._day
        return begin, self._load[begin : (self._days[cut + 1] + 1) * self._day]

    def _week_apart(self, first: int, cut: int, last: int) -> float:
        """How days on its two sides differ that are whole weeks apart; NaN without such pairs."""
        # Of a short stretch alone there would be no pair, so each side has a week at least.
        earlier = slice(max(0, min(first, cut - _WEEK)), cut)
        pairs = (self._days[cut:last, None] - self._days[earlier]) % _WEEK == 0
        if not pairs.any():
            later = slice(cut, cut + _WEEK)
            pairs = (self._days[later, None] - self._days[earlier]) % _WEEK == 0
            last = later.stop
        return float(np.median((self._levels[cut:last, None] - self._levels[earlier])[pairs]))


class _Means(_Levels):
    """Without the daily cycle, which would bias a day with gaps, and without the weekly one."""

    def __init__(self, by_day: Floats, days: np.ndarray, least: float) -> None:
        usual = np.nanmedian(by_day[days] - np.nanmean(by_day[days], axis=1)[:, None], axis=0)
        by_day = by_day - np.nan_to_num(usual - np.nanmean(usual))
        by_day -= _weekly_cycle(np.nanmean(by_day, axis=1))[:, None]
        super().__init__(by_day, days, np.nanmean(by_day[days], axis=1), least)

    def shifts(self) -> Iterator[Shift]:
        edges = self._edges()
        medians = [np.median(self._levels[a:b]) for a, b in pairwise(edges)]
        for _, run in groupby(range(1, len(medians)), lambda at: medians[at] > medians[at - 1]):
            cuts = list(run)
            if ramp := self._ramp(edges[cuts[0] - 1 : cuts[-1] + 2]):
                yield ramp
                continue
            for cut in cuts:
                if levels := self._step(*edges[cut - 1 : cut + 2]):
                    at = self._moment(edges[cut], *levels)
                    yield Shift("shift", at, at, *levels)

    def _moment(self, cut: int, before: float, after: float) -> int:
        """Up to it the load is nearer to the old level, and from there on to the new one."""
        begin, load = self._around(cut)
        towards = np.clip((load - before) / (after - before) - 0.5, -1, 1)
        return begin + len(load) - 1 - int(np.nancumsum(towards[::-1]).argmax())

    def _ramp(self, edges: list[int]) -> Shift | None:
        """Level, then a straight line, then level again: if that fits better than these steps."""
        days, levels = self._days[edges[0] : edges[-1]], self._levels[edges[0] : edges[-1]]
        of_steps = sum(self._levels[a:b].var() * (b - a) for a, b in pairwise(edges))
        starts = np.arange(edges[1] - edges[0])
        best, least_error = None, of_steps / (2 if len(edges) == 3 else 1)  # as it has more freedom
        for end in range(edges[-2] - edges[0], len(days)):
            shapes = np.clip((days - days[starts, None]) / (days[end] - days[starts, None]), 0, 1)
            centred = shapes - shapes.mean(axis=1)[:, None]
            rises = centred @ levels / (centred**2).sum(axis=1)
            errors = ((levels - levels.mean() - rises[:, None] * centred) ** 2).sum(axis=1)
            if errors[start := int(errors.argmin())] < least_error:
                before = levels.mean() - rises[start] * shapes[start].mean()
                best, least_error = (start, end, before, rises[start]), errors[start]
        if best is None:
            return None
        start, end, before, rise = best
        middle = edges[0] + (start + end + 1) // 2
        if days[end] - days[start] < _SHORTEST_CLIMB:
            return None
        if abs(rise) < max(self._least, _STEADY * np.sqrt(least_error / len(days))):
            return None
        if not self._week_apart(edges[0], middle, edges[-1]) / rise >= _CONFIRMED / 2:
            return None
        first, last = (int((days[at] + 0.5) * self._day) for at in (start, end))  # a mean's noon
        return Shift("climb" if rise > 0 else "decline", first, last, before, before + rise)


class _Floors(_Levels):
    """The lowest load within a few days, so that a burst of some days does not lift it."""

    def __init__(self, by_day: Floats, days: np.ndarray, least: float) -> None:
        from scipy.ndimage import grey_opening

        lows = np.nanquantile(by_day[days], _FLOOR, axis=1)
        super().__init__(by_day, days, grey_opening(lows, 2 * _LASTING - 1), least)

    def shifts(self) -> Iterator[Shift]:
        edges = self._edges()
        for first, cut, last in zip(edges, edges[1:], edges[2:], strict=False):
            if levels := self._step(first, cut, last):
                begin, load = self._around(cut)
                is_low = np.flatnonzero(load < np.mean(levels))
                if len(is_low):
                    at = begin + int(is_low[-1] + 1 if levels[1] > levels[0] else is_low[0])
                    yield Shift("floor", at, at, *levels)


def _weekly_cycle(levels: Floats) -> Floats:
    """By day, from each weekday's usual step. Of only two weeks, what both of them show."""
    if len(levels) < 2 * _WEEK:
        return np.zeros(len(levels))
    steps = np.diff(levels, prepend=np.nan)
    steps -= np.nanmedian(steps)  # a trend is no part of it
    by_weekday = [own[np.isfinite(own)] for own in (steps[day::_WEEK] for day in range(_WEEK))]
    usual = np.array([np.median([*own, 0, 0][: max(3, len(own))]) for own in by_weekday])
    if len(by_weekday[0]) < 2:
        usual[0] = -usual[1:].sum()  # a week ends where it began
    cycle = np.cumsum(usual - usual.mean())
    return np.resize(cycle - cycle.mean(), len(levels))
