"""This module converts times, however a file spells them, to seconds on a known kind of clock."""

import re
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from qosdx.core.errors import InputError
from qosdx.core.wording import quoted
from qosdx.formats.block import TimeBase
from qosdx.formats.sheets.cells import is_stamp
from qosdx.formats.sheets.sheet import Column
from qosdx.formats.stated import Question

_DAY_S = 86_400
_EPOCH = pd.Timestamp(0, tz="UTC")
# Unix times are accepted from 1990 to 2100, a range so narrow that a number's size tells its unit.
_EPOCH_RANGE_S = (631_152_000, 4_102_444_800)
_EPOCH_UNITS = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
# Spreadsheets store a date as a serial day number, and this is the number of 1 January 1970.
_SERIAL_1970 = 25_569
_COMPACT = {8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_UNITS_S = {
    "ns|nanos(?:econds)?": 1e-9,
    "[u\u00b5\u03bc]s|micros(?:econds)?": 1e-6,
    "ms|msec|millis(?:econds)?": 1e-3,
    "s|secs?|seconds?": 1.0,
    "mins?|minutes?": 60.0,
    "h|hrs?|hours?": 3600.0,
    "d|days?": float(_DAY_S),
}
# CST, IST and BST each name several zones, so they stay wall-clock times.
_ZONES = {
    **dict.fromkeys(("UTC", "GMT", "WET"), "+00:00"),
    **{"WEST": "+01:00", "CET": "+01:00", "CEST": "+02:00", "EET": "+02:00", "EEST": "+03:00"},
    **{"EST": "-05:00", "EDT": "-04:00", "MST": "-07:00", "MDT": "-06:00"},
    **{"PST": "-08:00", "PDT": "-07:00", "JST": "+09:00", "AEST": "+10:00", "AEDT": "+11:00"},
}
_ISO = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[-+]\d\d:\d\d)?")
# pandas may guess the format only of dates that match this pattern. For other dates it would invent
# a year, or swap a 13th month with the day.
_HAS_YEAR = re.compile(
    r"^\d{4}[-/.](?:0?\d|1[0-2])\b|^(?!\d{4}[-/.]).*\d{4}|^\d+[-/ ][a-z]+[-/ ]\d\d\b(?!:)", re.I
)
_ZONE_NAME = re.compile(r"\s+(?![AP]M\b)([A-Z]{3,4})\b(?=(?: \d{4})?$)")
_AFTER_OFFSET = re.compile(r"\s*(?:GMT|UTC)?([-+]\d\d:?\d\d)(?: [A-Z]{3,4}| \(.*\))?$")
_OFFSET = re.compile(r"\d:\d\d.*(?:Z|[-+]\d\d(?::?\d\d)?)(?: \d{4})?$|T\d+(?:Z|[-+]\d+)$")
_YEAR_LAST = re.compile(r"(\d{1,2})([-/.])(\d{1,2})\2(\d{4}|\d\d)(?!\d),?(.*)")
_TIME_OF_DAY = re.compile(r"(\d{1,5}):(\d\d)(?::(\d\d(?:[.,]\d+)?))?(?: ?([ap])m)?", re.IGNORECASE)


class BadTime(Exception):
    """The time at position `row` cannot be read. The reader adds where that is in its file."""

    def __init__(self, row: int, problem: str, answers: Sequence[tuple[str, str]] = ()) -> None:
        self.row, self.problem, self.answers = int(row), problem, answers

    def at(self, placed: InputError) -> InputError:
        """Return the error `placed`, which names the place, as a Question if there are answers."""
        return Question(str(placed), self.answers) if self.answers else placed


class Times(NamedTuple):
    """Parsed times in seconds, with their kind of clock and a note on how they were read."""

    seconds: np.ndarray
    clock: TimeBase
    note: str | None = None


def parse_times(cells: Column, name: str, date_order: str | None) -> Times:
    """Parse a column of times, which are either numbers or text.

    `name` is the column's name, which may state the unit. Raises BadTime for the first row that is
    found to be unreadable or ambiguous.
    """
    if isinstance(cells, np.ndarray):
        return _from_numbers(cells, name)
    codes, distinct = pd.factorize(cells)
    try:
        times = _from_text(distinct.tolist(), date_order)
    except BadTime as bad:
        bad.row = int(np.argmax(codes == bad.row))
        raise
    seconds = times.seconds[codes]
    if times.clock is TimeBase.ELAPSED:
        return _over_midnight(seconds)
    return Times(seconds, times.clock, times.note)


def unit_in(name: str) -> float | None:
    """Return the seconds in the unit that ends a name such as "time_ms" or "Elapsed (min)".

    The result is None if the name does not end in a unit of time.
    """
    last = re.findall(r"[^\W\d_]+", name.lower())[-1:]
    return next((s for unit, s in _UNITS_S.items() if last and re.fullmatch(unit, last[0])), None)


def epoch_unit(number: float) -> str | None:
    """Return the unit in which `number` is a plausible Unix time, or None if there is none."""
    low, high = _EPOCH_RANGE_S
    return next(
        (unit for unit, per_s in _EPOCH_UNITS.items() if low <= number / per_s < high), None
    )


def _from_numbers(numbers: np.ndarray, name: str) -> Times:
    """Read numbers as compact dates, Unix times, a spreadsheet's day numbers or elapsed times."""
    if not np.isfinite(numbers).all():
        raise BadTime(int(np.isfinite(numbers).argmin()), _unreadable(""))
    unit_s = unit_in(name)
    if (compact := _compact_dates(numbers)) is not None and unit_s is None:
        return Times(compact, TimeBase.LOCAL, "Read the times as dates without separators.")
    unit = epoch_unit(float(np.median(numbers)))
    if unit and not (unit_s and numbers.min() < numbers.max() / 2):
        return _from_epoch(numbers, unit, name)
    if unit_s is None and _are_serial_dates(numbers, name):
        seconds = np.round((numbers - _SERIAL_1970) * _DAY_S)
        return Times(seconds, TimeBase.LOCAL, "Read the times as a spreadsheet's day numbers.")
    note = None if unit_s else "The times name no unit, so they are read as seconds."
    return Times(numbers * (unit_s or 1), TimeBase.ELAPSED, note)


def _from_epoch(numbers: np.ndarray, unit: str, name: str) -> Times:
    """Convert Unix times in `unit` to seconds. Raises BadTime for one outside 1990 to 2100."""
    seconds = numbers / _EPOCH_UNITS[unit]
    outside = (seconds < _EPOCH_RANGE_S[0]) | (seconds >= _EPOCH_RANGE_S[1])
    if outside.any():
        raise BadTime(
            int(outside.argmax()),
            f"{numbers[outside][0]:.15g} is not a Unix time in {unit} like the others. "
            "Correct it; or, if these are elapsed times, name their unit, as in 'time_us'.",
        )
    note = None
    if unit_in(name) not in (None, 1 / _EPOCH_UNITS[unit]):
        note = f"Read {quoted(name)} as Unix times in {unit}: only that unit gives plausible dates."
    return Times(seconds, TimeBase.UTC, note)


def _compact_dates(numbers: np.ndarray) -> np.ndarray | None:
    """Return the seconds since 1970 of dates written like 202403042200, or None for others."""
    digits = f"{numbers[0]:.0f}"
    if len(digits) not in _COMPACT or not "1990" <= digits[:4] < "2100" or (numbers % 1).any():
        return None
    seconds = _seconds(numbers.astype(np.int64).astype(str), _COMPACT[len(digits)])
    return None if np.isnan(seconds).any() else seconds


def _are_serial_dates(numbers: np.ndarray, name: str) -> bool:
    """Return whether `numbers` are a spreadsheet's serial dates, which count days since 1900."""
    # Round numbers of this size are as likely to be seconds since boot.
    if np.array_equal(numbers, numbers.round(3)) and not re.search("dat[eu]", name.lower()):
        return False
    seconds = (np.unique(numbers) - _SERIAL_1970) * _DAY_S
    recent = _EPOCH_RANGE_S[0] <= seconds[0] and seconds[-1] < _EPOCH_RANGE_S[1]
    return bool(recent and len(seconds) > 1 and np.median(np.diff(seconds)) <= _DAY_S)


def _from_text(texts: list[str], date_order: str | None) -> Times:
    """Parse dates and times of day. Raises BadTime for a bad one, or if only some have a zone."""
    # ISO 8601, which is the most common spelling, needs none of this preparation.
    if not all(map(_ISO.fullmatch, texts)):
        if (
            row := next((at for at, text in enumerate(texts) if not is_stamp(text)), None)
        ) is not None:
            raise BadTime(row, _unreadable(texts[row]))
        if all(map(_TIME_OF_DAY.fullmatch, texts)):
            return Times(np.array([_time_of_day_s(text) for text in texts]), TimeBase.ELAPSED)
        spelled, note = _year_first([_tidied(text) for text in texts], date_order)
    else:
        spelled, note = texts, None
    seconds = _seconds(spelled, "ISO8601")
    others = [row for row in np.flatnonzero(np.isnan(seconds)) if _HAS_YEAR.search(spelled[row])]
    if others:
        seconds[others] = _seconds([spelled[row] for row in others], "mixed")
    if np.isnan(seconds).any():
        row = int(np.isnan(seconds).argmax())
        raise BadTime(row, _unreadable(texts[row]))
    zoned = [_OFFSET.search(text) is not None for text in spelled]
    if len(set(zoned)) > 1:
        row = zoned.index(not zoned[0])
        pair = f"{quoted(texts[0])} and {quoted(texts[row])}"
        raise BadTime(row, f"of {pair}, only one has a time zone. Give all times one, or none.")
    return Times(seconds, TimeBase.UTC if zoned[0] else TimeBase.LOCAL, note)


def _unreadable(text: str) -> str:
    """Return the message for a time that is missing or cannot be read."""
    what = f"{quoted(text)} is not a valid time" if text else "the time is missing"
    if re.match(r"(?:\d\d?[-/.]\d\d?\.?|[A-Z][a-z]{2} +\d\d?) +\d\d?:", text):
        what += ": its date has no year"
    return f"{what}. Write it like 2024-01-31 14:05:00, or delete the row."


def _seconds(texts: Any, spelling: str) -> np.ndarray:
    """Parse `texts` in the pandas format `spelling`, and return the seconds since 1970.

    A time is NaN if pandas cannot read it, or if its year is not from 1900 to 2199.
    """
    with warnings.catch_warnings(action="ignore"):
        stamps = pd.to_datetime(texts, format=spelling, errors="coerce", utc=True)
    plausible = stamps.where((stamps.year >= 1900) & (stamps.year < 2200))
    return np.array((plausible - _EPOCH) / pd.Timedelta(seconds=1), float)


def _tidied(text: str) -> str:
    """Rewrite a time for pandas, with its zone as an offset and with standard punctuation."""
    if ":" not in text:
        return text
    text = _AFTER_OFFSET.sub(r"\1", text)
    text = re.sub(r"\s*(?:GMT|UTC)([-+])(\d\d?)$", lambda z: f"{z[1]}{z[2]:0>2}:00", text)
    text = _ZONE_NAME.sub(lambda name: _ZONES.get(name[1], ""), text)
    text = re.sub(r"(/\d{4}):", r"\1 ", text)  # Web servers' logs put a colon after the year.
    return re.sub(r"(:\d\d),(?=\d)", r"\1.", text)


def _year_first(texts: list[str], order: str | None) -> tuple[list[str], str | None]:
    """Rewrite dates such as 31/01/2024 with the year first, and return them with a note.

    One order of day and month is applied to all dates, whereas pandas would choose one for each.
    Raises BadTime if the order is ambiguous, or if a date does not fit it.
    """
    dates = {row: match for row, text in enumerate(texts) if (match := _YEAR_LAST.fullmatch(text))}
    if not dates:
        return texts, None
    evident = (
        "dmy" if int(d[1]) > 12 else "mdy" for d in dates.values() if max(int(d[1]), int(d[3])) > 12
    )
    order, spelled = order or next(evident, None), list(texts)
    for row, date in dates.items():
        # No country writes the month first and separates with points.
        if order is None and int(date[1]) != int(date[3]) and date[2] != ".":
            answers = [("date_order", "dmy"), ("date_order", "mdy")]
            raise BadTime(row, f"{quoted(date[0])} may have the day or the month first.", answers)
        day, month = (date[3], date[1]) if order == "mdy" else (date[1], date[3])
        if int(month) > 12:
            problem = f"{quoted(date[0])} has no month {month}, if dates are in the order {order}."
            raise BadTime(row, f"{problem} Correct the date, or --date-order.")
        century = "" if len(date[4]) == 4 else "20" if date[4] < "70" else "19"
        spelled[row] = f"{century}{date[4]}-{month:0>2}-{day:0>2}{date[5]}"
    return spelled, f"Read dates with the {'month' if order == 'mdy' else 'day'} first."


def _time_of_day_s(text: str) -> float:
    """Return the seconds since midnight of a time such as "14:05:30" or "2:05 pm"."""
    hours, minutes, seconds, half = _TIME_OF_DAY.findall(text)[0]
    hour = int(hours) % 12 + 12 * (half.lower() == "p") if half else int(hours)
    return 3600 * hour + 60 * int(minutes) + float(seconds.replace(",", ".") or 0)


def _over_midnight(seconds: np.ndarray) -> Times:
    """Make times of day that have no dates continue across midnight.

    A jump of over half a day between two rows is taken to have crossed midnight.
    """
    if seconds.max() < _DAY_S:
        days = np.cumsum(np.round(-np.diff(seconds, prepend=seconds[0]) / _DAY_S))
        seconds = seconds + days * _DAY_S
    return Times(
        seconds, TimeBase.ELAPSED, "The times have no dates; read as hours:minutes:seconds."
    )
