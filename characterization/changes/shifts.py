"""Each server's lasting shifts of level, and its steady climbs and declines.

Each day gets one *level*: its mean, without the daily and weekly cycles. The change-point method
PELT then *cuts* a server's days into *stretches* of one level. Successive cuts in one direction are
a climb or a decline if a straight ramp fits them better than their steps do. Otherwise each clear
cut is a shift. A change must also show between days that are whole weeks apart, so that a weekend
is not reported.

Where bursts hide a shift in the mean, the load between the bursts, its *floor*, can still show it.
"""

import warnings
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from qosdx.characterization.samples import Floats, as_table
from qosdx.core.errors import InputError

FEWEST_DAYS = 4  # A server with fewer days of samples is not searched.
_WEEK = 7
# A level must hold for this many days, which is longer than a weekend. If the input has fewer than
# twice as many days, two are enough.
_LASTING = 3
_SHORTEST_CLIMB = 5  # A ramp takes at least this many days. A step at noon already spans two.
_FLAT = 0.15  # A day is flat if it is within this share of the shift from its stretch's level.
_STEADY = 8.0  # A ramp must rise by this many standard deviations of the days from its line.
_CONFIRMED = 0.5  # This share of a shift must show between days that are whole weeks apart.
_FLOOR = 0.02  # A day's floor is this quantile. That is half an hour, so no single dip sets it.
_CLEAR = 2.0  # A shift must be this many times the usual difference between neighbouring days.
# Floors are searched only if that usual difference exceeds this share of the least change.
_BURSTY = 0.75


class Shift(NamedTuple):
    """One change of a server's level, as a row of the table from `find_shifts`."""

    kind: str  # This is "shift", "floor", "climb" or "decline".
    start: int  # This is the first sample at the new level, or the first of the ramp.
    end: int  # A ramp ends at this sample. For a step, it equals `start`.
    before: float  # This is the old level, in the unit of the values.
    after: float  # This is the new level.


def find_shifts(values: pd.DataFrame, day: int = 288, *, least: float = 10.0) -> pd.DataFrame:
    """Find lasting changes in each server's level: steps, and steady climbs and declines.

    Daily and weekly cycles do not count. A server needs at least four days of samples, and a step
    is found only once its new level has held for long enough.

    | `kind` | Is |
    |---|---|
    | `shift` | a step between two levels that each hold for three days, or two in a short input |
    | `floor` | such a step in the load between bursts, where the bursts hide it in the mean |
    | `climb`, `decline` | a straight ramp of five days or more |

    Args:
        values: A column for each server and a row for each sample, evenly spaced. NaN marks a gap.
        day: The number of samples in a day. The default suits one sample every five minutes.
        least: The smallest change to report, in the unit of the values.

    Returns:
        A row for each change, the largest first. The columns are `server`, `kind`, `start` and
        `end`, and the levels `before` and `after`. `start` and `end` are numbers of rows, from 0,
        and are equal for a step.

    Raises:
        InputError: If `day` or `least` is not above zero, or the table has no columns, two columns
            of one name, or a column that is not numeric.

    Examples:
        >>> import pandas as pd
        >>> from qosdx.characterization import find_shifts
        >>> hourly = pd.DataFrame({"web": [20.0] * 96 + [55.0] * 96})  # Eight days.
        >>> find_shifts(hourly, day=24).round()
          server   kind  start  end  before  after
        0    web  shift     96   96    20.0   55.0
    """
    if day < 1 or not least > 0:
        raise InputError(f"day is {day}, and least is {least}. Give numbers above zero.")
    table = as_table(values)
    loads = table.to_numpy(float, na_value=np.nan).T
    rows = []
    for name, load in zip(table.columns, loads, strict=True):
        for shift in _of_server(load, day, least):
            rows.append((name, *shift))
    found = pd.DataFrame(rows, columns=["server", *Shift._fields])
    sizes = (found["after"] - found["before"]).abs().to_numpy(float)
    return found.iloc[np.argsort(-sizes, kind="stable")].reset_index(drop=True)


def _of_server(load: Floats, day: int, least: float) -> list[Shift]:
    """Return the changes of one server's mean, and those of its floor that the mean hides."""
    padding = np.full(-len(load) % day, np.nan)  # These gaps complete the last day.
    by_day = np.append(load, padding).reshape(-1, day)
    days = np.flatnonzero(2 * np.isfinite(by_day).sum(axis=1) >= day)  # These are half full.
    if len(days) < FEWEST_DAYS:
        return []
    daily_means = np.nanmean(by_day[days], axis=1)
    if np.ptp(daily_means) < least / 2:
        return []
    # NumPy would warn of each day without samples, whose mean is rightly NaN.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        means = _Means(by_day, days, least)
        found = list(means.shifts())
        is_bursty = means.noise > _BURSTY * least
        floors = list(_Floors(by_day, days, least).shifts()) if is_bursty else []
    for floor in floors:
        if not any(_is_same_step(shift, floor, day) for shift in found):
            found.append(floor)
    return found


def _is_same_step(shift: Shift, floor: Shift, day: int) -> bool:
    """Return whether a step of the mean is within a day of a floor's, and in its direction."""
    if shift.kind != "shift" or abs(shift.start - floor.start) > day:
        return False
    return (shift.after > shift.before) == (floor.after > floor.before)


class _Levels:
    """One server's daily levels, and the tests that the searches of means and floors share.

    In the methods, `first`, `cut` and `last` are indexes into `days`. Two neighbouring stretches
    run from `first` up to `cut`, and from `cut` up to `last`.

    Args:
        by_day: The server's samples, with a row for each day.
        days: The numbers of the days that have at least half of their samples.
        levels: The level of each of those days.
        least: The smallest change to report.

    Attributes:
        noise: The usual difference between the levels of neighbouring days.
    """

    def __init__(self, by_day: Floats, days: np.ndarray, levels: Floats, least: float) -> None:
        self._load, self._day = by_day.ravel(), by_day.shape[1]
        self._days, self._levels, self._least = days, levels, least
        self._lasting = _LASTING if len(days) >= 2 * _LASTING else 2
        self.noise = float(np.median(np.abs(np.diff(levels))))

    def _edges(self) -> list[int]:
        """Return the index in `days` at which each stretch begins, and at which the last ends."""
        from ruptures import Pelt  # It is slow to import, and a simulation never needs it.

        search = Pelt("l2", min_size=self._lasting, jump=1).fit(self._levels / self._least)
        # The penalty is what a cut gains between two of the shortest stretches, if their levels
        # differ by half of the least change.
        return [0, *search.predict(pen=self._lasting / 8)]

    def _step(self, first: int, cut: int, last: int) -> tuple[float, float] | None:
        """Return the levels before and after a cut, or None if the cut is no clear shift.

        The levels must differ clearly, each must hold for some days, and the difference must not be
        due to the days of the week alone.
        """
        earlier, later = self._levels[first:cut], self._levels[cut:last]
        before, after = float(np.median(earlier)), float(np.median(later))
        if abs(after - before) < max(self._least, _CLEAR * self.noise):
            return None
        confirmed = self._week_apart(first, cut, last) / (after - before)
        # Without days a week apart, each level must be flat. Otherwise the crest of a weekly swell
        # would pass for a level.
        near = abs(after - before) * (_FLAT if np.isnan(confirmed) else 0.5)
        days_near_before = (abs(earlier - before) < near).sum()
        days_near_after = (abs(later - after) < near).sum()
        if min(days_near_before, days_near_after) < self._lasting or confirmed < _CONFIRMED:
            return None
        return before, after

    def _around(self, cut: int) -> tuple[int, Floats]:
        """Return the samples of two days on each side of a cut, after the number of the first."""
        begin = int(self._days[cut - 2]) * self._day
        return begin, self._load[begin : (self._days[cut + 1] + 1) * self._day]

    def _week_apart(self, first: int, cut: int, last: int) -> float:
        """Return the median rise across a cut between days that are whole weeks apart.

        It is NaN if there are no such pairs of days.
        """
        # Short stretches may have no such pair. So the earlier side reaches back at least a week,
        # and the later side is extended to a week if that is not enough.
        earlier = slice(max(0, min(first, cut - _WEEK)), cut)
        pairs = (self._days[cut:last, None] - self._days[earlier]) % _WEEK == 0
        if not pairs.any():
            later = slice(cut, cut + _WEEK)
            pairs = (self._days[later, None] - self._days[earlier]) % _WEEK == 0
            last = later.stop
        rises = self._levels[cut:last, None] - self._levels[earlier]
        return float(np.median(rises[pairs]))


class _Means(_Levels):
    """The search in a server's daily means.

    The daily cycle is removed first, since it would bias the mean of a day with gaps. The weekly
    cycle is removed too.
    """

    def __init__(self, by_day: Floats, days: np.ndarray, least: float) -> None:
        daily_means = np.nanmean(by_day[days], axis=1)
        daily_cycle = np.nanmedian(by_day[days] - daily_means[:, None], axis=0)
        by_day = by_day - np.nan_to_num(daily_cycle - np.nanmean(daily_cycle))
        by_day -= _weekly_cycle(np.nanmean(by_day, axis=1))[:, None]
        super().__init__(by_day, days, np.nanmean(by_day[days], axis=1), least)

    def shifts(self) -> Iterator[Shift]:
        """Yield the climbs, declines and shifts of the mean, in the order of time."""
        edges = self._edges()
        medians = [np.median(self._levels[a:b]) for a, b in pairwise(edges)]

        def rises_at(edge: int) -> bool:
            return bool(medians[edge] > medians[edge - 1])

        # Successive cuts in one direction may together be one ramp.
        for _, run in groupby(range(1, len(medians)), rises_at):
            inner_edges = list(run)
            first_edge, last_edge = inner_edges[0] - 1, inner_edges[-1] + 1
            ramp = self._ramp(edges[first_edge : last_edge + 1])
            if ramp:
                yield ramp
                continue
            for edge in inner_edges:
                first, cut, last = edges[edge - 1 : edge + 2]
                levels = self._step(first, cut, last)
                if levels:
                    at = self._moment(cut, *levels)
                    yield Shift("shift", at, at, *levels)

    def _moment(self, cut: int, before: float, after: float) -> int:
        """Return the sample near a cut at which the load changes from `before` to `after`.

        Up to that sample the load is mostly nearer to the old level, and from it on to the new one.
        """
        begin, load = self._around(cut)
        # A sample's vote is positive if it is nearer to the new level. Clipping tames outliers.
        votes = np.clip((load - before) / (after - before) - 0.5, -1, 1)
        # The new level begins where the votes from there to the end have their largest sum.
        place_from_end = int(np.nancumsum(votes[::-1]).argmax())
        return begin + len(load) - 1 - place_from_end

    def _ramp(self, edges: list[int]) -> Shift | None:
        """Return the climb or decline that fits some stretches better than their steps, or None.

        A ramp is level, then a straight line, and then level again. The line starts in the first
        stretch and ends in the last, and each such pair of days is tried by least squares.

        Args:
            edges: The index in `days` at which each stretch begins, and at which the last ends.
        """
        span = slice(edges[0], edges[-1])
        days, levels = self._days[span], self._levels[span]
        stretches = [self._levels[a:b] for a, b in pairwise(edges)]
        error_of_steps = sum(stretch.var() * len(stretch) for stretch in stretches)
        # A ramp has more freedom than a single step, so it must halve that step's squared error.
        least_error = error_of_steps / (2 if len(edges) == 3 else 1)
        best = None
        starts = np.arange(edges[1] - edges[0])
        start_days = days[starts, None]
        for end in range(edges[-2] - edges[0], len(days)):
            # Each row of `shapes` is a ramp from 0 to 1, with one of the possible starts.
            shapes = np.clip((days - start_days) / (days[end] - start_days), 0, 1)
            centred = shapes - shapes.mean(axis=1)[:, None]
            rises = centred @ levels / (centred**2).sum(axis=1)
            residuals = levels - levels.mean() - rises[:, None] * centred
            errors = (residuals**2).sum(axis=1)
            start = int(errors.argmin())
            if errors[start] < least_error:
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
        # A day's mean stands for the middle of that day.
        first = int((days[start] + 0.5) * self._day)
        last = int((days[end] + 0.5) * self._day)
        return Shift("climb" if rise > 0 else "decline", first, last, before, before + rise)


class _Floors(_Levels):
    """The search in a server's floor, which is its load between bursts.

    A day's floor is a low quantile of its samples. A morphological opening then flattens short
    peaks among the floors, so that a burst of a few days does not look like a level.
    """

    def __init__(self, by_day: Floats, days: np.ndarray, least: float) -> None:
        from scipy.ndimage import grey_opening

        lows = np.nanquantile(by_day[days], _FLOOR, axis=1)
        super().__init__(by_day, days, grey_opening(lows, 2 * _LASTING - 1), least)

    def shifts(self) -> Iterator[Shift]:
        """Yield the shifts of the floor, in the order of time."""
        edges = self._edges()
        for first, cut, last in zip(edges, edges[1:], edges[2:], strict=False):
            levels = self._step(first, cut, last)
            if not levels:
                continue
            before, after = levels
            begin, load = self._around(cut)
            low_samples = np.flatnonzero(load < np.mean(levels))
            if len(low_samples):
                # A floor rises after the last low sample, and falls at the first.
                offset = low_samples[-1] + 1 if after > before else low_samples[0]
                at = begin + int(offset)
                yield Shift("floor", at, at, before, after)


def _weekly_cycle(levels: Floats) -> Floats:
    """Return the weekly cycle's part in each day's level, or zeros with less than two weeks.

    The cycle is the sum of each weekday's usual step from the day before. That step is a median, so
    a single shift is not mistaken for a part of the cycle.
    """
    if len(levels) < 2 * _WEEK:
        return np.zeros(len(levels))
    steps = np.diff(levels, prepend=np.nan)
    steps -= np.nanmedian(steps)  # A trend is no part of the cycle.
    by_weekday = []
    for weekday in range(_WEEK):
        own = steps[weekday::_WEEK]
        by_weekday.append(own[np.isfinite(own)])
    usual = np.array([_usual_step(own) for own in by_weekday])
    # The first day has no step, so its weekday may have too few. A week ends where it began, so
    # that weekday's step follows from the others.
    if len(by_weekday[0]) < 2:
        usual[0] = -usual[1:].sum()
    cycle = np.cumsum(usual - usual.mean())
    return np.resize(cycle - cycle.mean(), len(levels))


def _usual_step(steps: Floats) -> float:
    """Return the median of one weekday's steps, with zeros added if there are fewer than three.

    So of only two weeks, just as much of a step counts as both of them show.
    """
    padded = [*steps, 0, 0][: max(3, len(steps))]
    return float(np.median(padded))
