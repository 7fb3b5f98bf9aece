"""Correcting wall-clock times for daylight saving, with or without a stated zone.

A wall clock skips an hour in spring, and passes through an hour twice in autumn. That would leave a
gap or an overlap in evenly sampled series. Here an `hour` is the wall-clock time, in seconds, at
which such an hour starts, and `back` says that the clocks were set back, so that it repeats.

Without a zone, a change is accepted only at an hour when some zone changed its clocks, and only if
the samples show it: that hour is missing, or is there twice. Times recorded in UTC are left alone.
"""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from qosdx.core.errors import InputError
from qosdx.formats.block import Block, TimeBase

_HOUR_S = 3600
# The list has one zone for each daylight-saving rule in wide use. North America changes at the same
# wall-clock hour in all its zones.
_ZONES = (
    *("Europe/London", "Europe/Berlin", "Europe/Helsinki", "Asia/Jerusalem", "Africa/Cairo"),
    *("America/New_York", "America/Mexico_City", "America/Sao_Paulo", "America/Santiago"),
    *("Australia/Sydney", "Pacific/Auckland"),
)


def undo_daylight_saving(blocks: list[Block], notes: list[str]) -> list[Block]:
    """Return the blocks with the daylight-saving jumps removed from their wall-clock times.

    Every clock then runs evenly, as it was set at the first sample.
    """
    local = {
        i: _oldest_first(block) for i, block in enumerate(blocks) if block.clock is TimeBase.LOCAL
    }
    if not local:
        return blocks
    first = min(block.times.min() for block in local.values())
    last = max(block.times.max() for block in local.values())
    years = range(_wall(first).year, _wall(last).year + 1)
    changes = {change for year in years for change in _changes(year)}
    shifts = {i: np.zeros(len(block.times)) for i, block in local.items()}
    for hour, back in sorted(change for change in changes if first - _HOUR_S < change[0] <= last):
        times = [block.times for block in local.values()]
        if back:
            is_shown = any(_shows_repeat(own, hour) for own in times)
        else:
            is_shown = _show_skip(times, hour)
        if is_shown:
            for i, block in local.items():
                shifts[i] += _shift_s(block.times, hour, back)
            notes.append(
                f"Daylight saving: the hour from {_wall(hour):%Y-%m-%d %H:%M} "
                f"{'comes twice' if back else 'is skipped'}, so later times are moved an hour "
                f"{'on' if back else 'back'} to keep the samples evenly spaced."
            )
    local = {i: replace(block, times=block.times + shifts[i]) for i, block in local.items()}
    return [local.get(i, block) for i, block in enumerate(blocks)]


def in_zone(block: Block, zone: str) -> Block:
    """Return the block with its wall-clock times in `zone` converted to UTC.

    In an hour that occurs twice, the order of the rows decides which occurrence is meant.

    Raises:
        InputError: If a time is one that the zone's clocks skipped.
    """
    block = _oldest_first(block)
    wall = pd.to_datetime(np.floor(block.times), unit="s")
    again = np.zeros(len(wall), bool)  # This marks the rows in the second pass through an hour.
    for year in wall.year.unique():
        for hour in (hour for hour, back in _changes(year, (zone,)) if back):
            again |= _within(block.times, hour) & (_shift_s(block.times, hour, back=True) > 0)
    instants = wall.tz_localize(zone, ambiguous=~again, nonexistent="NaT")
    if instants.hasnans:
        raise InputError(
            f"{block.path}: clocks in {zone} never showed {wall[instants.isna()][0]}, so the times "
            "are not of that zone. Correct --timezone."
        )
    offsets_s = (wall - instants.tz_convert(None)).total_seconds().to_numpy()
    return replace(block, clock=TimeBase.UTC, times=block.times - offsets_s)


def _wall(seconds: float) -> pd.Timestamp:
    """Return the date and time that a wall clock shows, given as seconds since 1970."""
    return pd.Timestamp(seconds, unit="s")


def _oldest_first(block: Block) -> Block:
    """Return the block with its rows reversed if its times mostly run backwards."""
    if np.sign(np.diff(block.times)).sum() < 0:
        return block.take(slice(None, None, -1))
    return block


@cache
def _changes(year: int, zones: tuple[str, ...] = _ZONES) -> set[tuple[float, bool]]:
    """Return the clock changes of `zones` in `year`.

    Each is a pair: the wall-clock start of the hour that was skipped or repeated, and whether it
    was repeated.
    """
    hours = pd.date_range(f"{year}", f"{year + 1}", freq="h", inclusive="left")
    changes = set()
    for zone in zones:
        # In each call, pandas gives NaT for one kind of changed hour, and resolves the other kind.
        repeated = hours.tz_localize(zone, ambiguous="NaT", nonexistent="shift_forward")
        skipped = hours.tz_localize(zone, ambiguous=np.ones(len(hours)), nonexistent="NaT")
        changes |= {(hour.timestamp(), True) for hour in hours[repeated.isna()]}
        changes |= {(hour.timestamp(), False) for hour in hours[skipped.isna()]}
    return changes


def _within(times: np.ndarray, hour: float) -> np.ndarray:
    """Return a mask of the times that lie in the hour that starts at `hour`."""
    return (times >= hour) & (times < hour + _HOUR_S)


def _shows_repeat(times: np.ndarray, hour: float) -> bool:
    """Return whether the samples pass twice through the hour that starts at `hour`.

    They do if the times jump back once within it, or if it has nearly twice as many samples as the
    hours beside it.
    """
    inside = times[_within(times, hour)]
    in_hour_before = _within(times, hour - _HOUR_S).sum()
    in_hour_after = _within(times, hour + _HOUR_S).sum()
    usual = max(in_hour_before, in_hour_after)
    goes_back_once = (np.diff(times) < 0).sum() == 1
    falls_back = goes_back_once and (np.diff(inside) <= -_HOUR_S / 2).sum() == 1
    return bool(falls_back or len(inside) >= 1.75 * usual > 0)


def _show_skip(all_times: list[np.ndarray], hour: float) -> bool:
    """Return whether the samples show that the clocks skipped the hour that starts at `hour`.

    They do if no series has a sample in that hour, and one goes straight from its start to its end.
    """
    if any(_within(times, hour).any() for times in all_times):
        return False
    for times in all_times:
        before, after = np.unique(times[times < hour]), times[times >= hour]
        if len(before) < 2 or len(after) == 0:
            continue
        last_before, first_after = before[-1], after.min()
        step = np.median(np.diff(before))
        # Some exporters give all samples of the missing hour the time of its end. Those samples
        # were really taken, so the hour does not count as skipped.
        piled_up = (after == first_after).sum() > 2 * (times == last_before).sum()
        closes = abs(first_after - last_before - _HOUR_S - step) < step / 2
        if step <= _HOUR_S and closes and not piled_up:
            return True
    return False


def _shift_s(times: np.ndarray, hour: float, back: bool) -> np.ndarray:
    """Return the seconds to add to each time in order to undo the clock change at `hour`.

    `back` says whether the clocks were set back, so that the hour occurs twice.
    """
    later = times >= hour + _HOUR_S
    if not back:
        return -_HOUR_S * later
    inside = np.flatnonzero(_within(times, hour))
    turns = np.flatnonzero(np.diff(times[inside]) < 0)
    if len(turns) == 1:
        later[inside[turns[0] + 1 :]] = True
    else:  # If the rows are sorted by wall-clock time, the two passes through the hour alternate.
        later[inside[pd.Index(times[inside]).duplicated()]] = True
    return _HOUR_S * later
