"""Finding the column of a sheet that tells the time."""

import re

import numpy as np

from qosdx.core.errors import InputError
from qosdx.core.wording import listed, quoted
from qosdx.formats.block import Clock
from qosdx.formats.cells import is_stamp
from qosdx.formats.sheet import Sheet
from qosdx.formats.times import BadTime, Times, epoch_unit, parse_times, unit_in

_UNIT = r"(?:[ _]*[(\[].*[)\]]|[ _](?:[mun]?s|sec|min|h|utc))?"
_TIME_NAME = re.compile(
    r"[_@#]?(?:time(?:[ _]?stamp)?|date(?:[ _/]?time)?|epoch|elapsed|unix(?:[ _]?time)?|zeit|datum)"
    + _UNIT,
    re.IGNORECASE,
)
# These could as well name a server, so their values must be in order too.
_SHORT_NAME = re.compile(rf"(?:ts?|seconds?|minutes?|hours?|days?){_UNIT}", re.IGNORECASE)
_COUNTER_NAME = re.compile(r"|#|n|id?|no\.?|index|row|sample|step|tick|unnamed: 0", re.IGNORECASE)
_TIME_WORD = re.compile(
    r"(?<![a-z])(?:time(?:stamp)?|date|epoch|ts)(?![a-z])|[a-z](?-i:Time)", re.I
)
_SAMPLED_ROWS = 20
# Fewer evenly rising values than this may well be a server's load.
_LEAST_EVEN_ROWS = 8


def find_times(sheet: Sheet, date_order: str | None, notes: list[str]) -> tuple[Times, set[int]]:
    """The time of each row, and the columns that hold times or row numbers rather than data."""
    columns = sheet.columns()
    if not columns:
        raise InputError(f"{sheet.path} has no values: every sample is empty. Export it again.")
    ends = {columns[0], columns[-1]} if len(columns) > 1 else set()
    counters = {c for c in ends if _COUNTER_NAME.fullmatch(sheet.names[c]) and _counts(sheet, c)}
    if counters:
        notes.append(f"Left out {quoted(sheet.label(min(counters)))}, which numbers the rows.")
    others = [column for column in columns if column not in counters] or columns
    stamps = [c for c in others if c in sheet.texts and _holds_stamps(sheet.texts[c])]
    if candidates := _candidates(sheet, others, stamps, notes):
        times = _parsed(sheet, candidates, stamps, date_order, notes)
        return times, {*counters, *candidates}
    if _numbers_samples(sheet, columns[0]):
        numbers = sheet.numbers[:, columns[0]]
        return Times(numbers - numbers.min(), Clock.ROWS), {*counters, columns[0]}
    return Times(np.arange(len(sheet.lines), dtype=float), Clock.ROWS), counters


def _candidates(sheet: Sheet, columns: list[int], stamps: list[int], notes: list[str]) -> list[int]:
    """The columns that hold times, the likeliest first."""
    named = [c for c in columns if _is_named_time(sheet, c)]
    epochs = [c for c in columns if _holds_epochs(sheet, c, first=c == columns[0])]
    if found := [c for c in named if c in stamps + epochs] + stamps + named + epochs:
        return list(dict.fromkeys(found))
    if len(columns) > 1 and _rises_evenly(sheet, columns[0]):
        notes.append(f"Took {quoted(sheet.label(columns[0]))} for the time, since it rises evenly.")
        return columns[:1]
    return []


def _parsed(
    sheet: Sheet, candidates: list[int], stamps: list[int], date_order: str | None, notes: list[str]
) -> Times:
    used, cells = _with_time_of_day(sheet, candidates[0], stamps)
    column = used[0]
    try:
        times = parse_times(cells, sheet.names[column], date_order)
    except BadTime as bad:
        raise sheet.error(bad.row, column, bad.problem) from None
    notes += [times.note] if times.note else []
    if spare := sorted(set(candidates) - set(used)):
        names = listed(map(sheet.label, spare))
        notes.append(f"Took the time from {quoted(sheet.label(column))}, and left out {names}.")
    return times


def _is_named_time(sheet: Sheet, column: int) -> bool:
    if _SHORT_NAME.fullmatch(sheet.names[column]) and len(steps := _steps(sheet, column)):
        return bool(max((steps >= 0).mean(), (steps <= 0).mean()) > 0.8)
    return _TIME_NAME.fullmatch(sheet.names[column]) is not None


def _numbers_samples(sheet: Sheet, column: int) -> bool:
    """Whether the column counts samples from 0 or 1, once for each of several servers."""
    distinct = np.unique(sheet.numbers[:, column])
    counts = distinct[0] in (0, 1) and 1 < len(distinct) < len(sheet.lines)
    named = sheet.names[column].lower() in ("sample", "step", "tick")
    return bool(named and counts and (np.diff(distinct) == 1).all())


def _holds_stamps(cells: np.ndarray) -> bool:
    sample = cells[:_SAMPLED_ROWS]
    return 2 * sum(map(is_stamp, sample)) >= len(sample)


def _holds_epochs(sheet: Sheet, column: int, first: bool) -> bool:
    """Bytes of memory are as large as Unix times, so the name or the order must agree."""
    name = sheet.names[column]
    named = _TIME_WORD.search(name) or _TIME_NAME.fullmatch(name)
    if column in sheet.texts or not (first or named):
        return False
    numbers = sheet.numbers[:, column]
    if epoch_unit(numbers[0]) is None:
        return False
    steps = np.diff(np.unique(numbers[np.isfinite(numbers)]))
    even = len(steps) > 1 and np.mean(np.abs(steps / np.median(steps) - 1) < 0.1) > 0.8
    return bool(named or (even and len(sheet.names) > 1))


def _steps(sheet: Sheet, column: int) -> np.ndarray:
    numbers = sheet.numbers[:, column]
    return np.diff(numbers) if np.isfinite(numbers).all() else np.array([])


def _counts(sheet: Sheet, column: int) -> bool:
    steps = _steps(sheet, column)
    if any(sheet.names) and not sheet.names[column] and column == 0:
        # pandas' index, which keeps its holes when rows were filtered out
        return len(steps) > 0 and bool(np.median(steps) == 1)
    return len(steps) > 1 and bool((steps == 1).all())


def _rises_evenly(sheet: Sheet, column: int) -> bool:
    steps = _steps(sheet, column)
    enough = len(steps) + 1 >= (3 if unit_in(sheet.names[column]) else _LEAST_EVEN_ROWS)
    if not enough or steps.min() <= 0:
        return False
    return bool(np.mean(np.isclose(steps, np.median(steps), rtol=0.01)) > 0.9)


def _with_time_of_day(sheet: Sheet, column: int, stamps: list[int]) -> tuple[list[int], np.ndarray]:
    """Join a column of dates and a column of times of day."""
    dates = [c for c in stamps if not any(":" in cell for cell in sheet.texts[c][:_SAMPLED_ROWS])]
    hours = [c for c in stamps if re.match(r"\d+:", sheet.texts[c][0])]
    if dates and hours and column in dates + hours:
        return [dates[0], hours[0]], sheet.texts[dates[0]] + " " + sheet.texts[hours[0]]
    if column in dates + hours:
        column = next((c for c in stamps if c not in dates + hours), column)
    return [column], sheet.column(column)
