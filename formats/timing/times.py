"""Converting times, however a file spells them, to seconds on a known kind of clock.

A time with a zone is an instant in UTC. A date without a zone is a *wall-clock* time, which
daylight saving may shift. A time without a date is *elapsed* time, since an unknown start.
"""

import re
import warnings
from collections.abc import Iterable, Sequence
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
# These are the formats of dates without separators, by their number of digits.
_COMPACT = {8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
# This maps a pattern for each unit of time to the seconds in that unit.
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
_HOURS_FROM_UTC = re.compile(r"\s*(?:GMT|UTC)([-+])(\d\d?)$")  # as in "GMT+2"
_OFFSET = re.compile(r"\d:\d\d.*(?:Z|[-+]\d\d(?::?\d\d)?)(?: \d{4})?$|T\d+(?:Z|[-+]\d+)$")
# The groups are the first number, the separator, the second number, the year, and the rest.
_YEAR_LAST = re.compile(r"(\d{1,2})([-/.])(\d{1,2})\2(\d{4}|\d\d)(?!\d),?(.*)")
_TIME_OF_DAY = re.compile(r"(\d{1,5}):(\d\d)(?::(\d\d(?:[.,]\d+)?))?(?: ?([ap])m)?", re.IGNORECASE)


class BadTime(Exception):
    """The error for a time that cannot be read. The reader that catches it adds the file's place.

    Attributes:
        row: The position of the time among those that were parsed.
        problem: What is wrong, and the remedy.
        answers: For an ambiguous time, the keywords and values that would settle it.
    """

    def __init__(self, row: int, problem: str, answers: Sequence[tuple[str, str]] = ()) -> None:
        self.row, self.problem, self.answers = int(row), problem, answers

    def at(self, placed: InputError) -> InputError:
        """Return the error to show the user: `placed`, or a Question with its text and the answers.

        Args:
            placed: An error that states the problem together with its place in the file.
        """
        return Question(str(placed), self.answers) if self.answers else placed


class Times(NamedTuple):
    """A column of parsed times.

    Attributes:
        seconds: The time of each row. For a file without times, it is the row's number.
        clock: The kind of clock that the times are measured on.
        note: A sentence on how the times were read, if anything had to be assumed.
    """

    seconds: np.ndarray
    clock: TimeBase
    note: str | None = None


def parse_times(cells: Column, name: str, date_order: str | None) -> Times:
    """Return a column of times, which are either numbers or text, as seconds.

    Args:
        cells: The times as the file spells them.
        name: The column's name, which may state the unit, as "time_ms" does.
        date_order: "dmy" or "mdy", or None to infer the order of day and month.

    Raises:
        BadTime: For the first row that is found to be unreadable or ambiguous.
    """
    if isinstance(cells, np.ndarray):
        return _from_numbers(cells, name)
    codes, distinct = pd.factorize(cells)
    try:
        times = _from_text(distinct.tolist(), date_order)
    except BadTime as bad:
        bad.row = int(np.argmax(codes == bad.row))  # Only the distinct texts were parsed.
        raise
    seconds = times.seconds[codes]
    if times.clock is TimeBase.ELAPSED:
        return _over_midnight(seconds)
    return Times(seconds, times.clock, times.note)


def unit_in(name: str) -> float | None:
    """Return the seconds in the unit that ends a name such as "time_ms" or "Elapsed (min)".

    The result is None if the name does not end in a unit of time.
    """
    words = re.findall(r"[^\W\d_]+", name.lower())
    if not words:
        return None
    for pattern, unit_s in _UNITS_S.items():
        if re.fullmatch(pattern, words[-1]):
            return unit_s
    return None


def epoch_unit(number: float) -> str | None:
    """Return the unit in which `number` is a plausible Unix time, or None if there is none."""
    low, high = _EPOCH_RANGE_S
    return next(
        (unit for unit, per_s in _EPOCH_UNITS.items() if low <= number / per_s < high), None
    )


def _from_numbers(numbers: np.ndarray, name: str) -> Times:
    """Return numbers read as compact dates, Unix times, a spreadsheet's days or elapsed times.

    Raises:
        BadTime: If a time is missing, or does not fit the others.
    """
    if not np.isfinite(numbers).all():
        raise BadTime(int(np.isfinite(numbers).argmin()), _unreadable(""))
    unit_s = unit_in(name)
    compact = _compact_dates(numbers)
    if compact is not None and unit_s is None:
        return Times(compact, TimeBase.LOCAL, "Read the times as dates without separators.")
    unit = epoch_unit(float(np.median(numbers)))
    # Elapsed times can be as large as Unix times. They are told apart by having a named unit, and
    # by more than doubling from the first to the last.
    if unit and not (unit_s and numbers.min() < numbers.max() / 2):
        return _from_epoch(numbers, unit, name)
    if unit_s is None and _are_serial_dates(numbers, name):
        seconds = np.round((numbers - _SERIAL_1970) * _DAY_S)
        return Times(seconds, TimeBase.LOCAL, "Read the times as a spreadsheet's day numbers.")
    note = None if unit_s else "The times name no unit, so they are read as seconds."
    return Times(numbers * (unit_s or 1), TimeBase.ELAPSED, note)


def _from_epoch(numbers: np.ndarray, unit: str, name: str) -> Times:
    """Return Unix times in `unit` as seconds.

    Raises:
        BadTime: If a time lies outside the years 1990 to 2100.
    """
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
    if len(digits) not in _COMPACT or not "1990" <= digits[:4] < "2100":
        return None
    if (numbers % 1).any():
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
    """Return dates and times of day as seconds.

    Raises:
        BadTime: If a text is no valid time, or only some of the times have a zone.
    """
    # ISO 8601, which is the most common spelling, needs none of this preparation.
    if not all(map(_ISO.fullmatch, texts)):
        for row, text in enumerate(texts):
            if not is_stamp(text):
                raise BadTime(row, _unreadable(text))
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
    """Return the seconds since 1970 of `texts`, which are in the pandas format `spelling`.

    A time is NaN if pandas cannot read it, or if its year is not from 1900 to 2199.
    """
    with warnings.catch_warnings(action="ignore"):
        stamps = pd.to_datetime(texts, format=spelling, errors="coerce", utc=True)
    plausible = stamps.where((stamps.year >= 1900) & (stamps.year < 2200))
    return np.array((plausible - _EPOCH) / pd.Timedelta(seconds=1), float)


def _tidied(text: str) -> str:
    """Return a time as pandas can read it, with its zone as an offset and standard punctuation."""
    if ":" not in text:
        return text
    text = _AFTER_OFFSET.sub(r"\1", text)
    text = _HOURS_FROM_UTC.sub(lambda zone: f"{zone[1]}{zone[2]:0>2}:00", text)
    text = _ZONE_NAME.sub(lambda name: _ZONES.get(name[1], ""), text)
    text = re.sub(r"(/\d{4}):", r"\1 ", text)  # Web servers' logs put a colon after the year.
    return re.sub(r"(:\d\d),(?=\d)", r"\1.", text)


def _year_first(texts: list[str], order: str | None) -> tuple[list[str], str | None]:
    """Rewrite dates such as 31/01/2024 with the year first.

    One order of day and month is applied to all dates, whereas pandas would choose one for each.

    Returns:
        The texts, and a note on the order. The note is None if no date had its year last.

    Raises:
        BadTime: If the order is ambiguous, or a date does not fit it.
    """
    dates = {row: match for row, text in enumerate(texts) if (match := _YEAR_LAST.fullmatch(text))}
    if not dates:
        return texts, None
    order = order or _evident_order(dates.values())
    spelled = list(texts)
    for row, date in dates.items():
        first, separator, second, year, rest = date.groups()
        # Points need no question, because no country writes them with the month first.
        if order is None and int(first) != int(second) and separator != ".":
            answers = [("date_order", "dmy"), ("date_order", "mdy")]
            raise BadTime(row, f"{quoted(date[0])} may have the day or the month first.", answers)
        day, month = (second, first) if order == "mdy" else (first, second)
        if int(month) > 12:
            problem = f"{quoted(date[0])} has no month {month}, if dates are in the order {order}."
            raise BadTime(row, f"{problem} Correct the date, or --date-order.")
        if len(year) != 4:
            year = ("20" if year < "70" else "19") + year
        spelled[row] = f"{year}-{month:0>2}-{day:0>2}{rest}"
    return spelled, f"Read dates with the {'month' if order == 'mdy' else 'day'} first."


def _evident_order(dates: Iterable[re.Match[str]]) -> str | None:
    """Return the order of day and month that the first number above 12 shows, or None."""
    for date in dates:
        if int(date[1]) > 12:
            return "dmy"
        if int(date[3]) > 12:
            return "mdy"
    return None


def _time_of_day_s(text: str) -> float:
    """Return the seconds since midnight of a time such as "14:05:30" or "2:05 pm"."""
    hours, minutes, seconds, half = _TIME_OF_DAY.findall(text)[0]
    hour = int(hours)
    if half:  # This is the "a" of am, or the "p" of pm.
        hour = hour % 12 + (12 if half.lower() == "p" else 0)
    second = float(seconds.replace(",", ".") or 0)
    return 3600 * hour + 60 * int(minutes) + second


def _over_midnight(seconds: np.ndarray) -> Times:
    """Return times of day that have no dates as elapsed times that run on across midnight.

    A jump of over half a day between two rows is taken to have crossed midnight.
    """
    if seconds.max() < _DAY_S:
        days = np.cumsum(np.round(-np.diff(seconds, prepend=seconds[0]) / _DAY_S))
        seconds = seconds + days * _DAY_S
    return Times(
        seconds, TimeBase.ELAPSED, "The times have no dates; read as hours:minutes:seconds."
    )
