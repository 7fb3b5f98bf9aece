"""Finding the column of a table that holds the times of the samples.

A column may be the time because it holds *stamps* (dates or times of day, as text), because it
holds *epochs* (Unix times), because of its name, or because it rises evenly. The columns that could
be the time are *rivals*. If they disagree, the user is asked.
"""

import re

import numpy as np
import pandas as pd

from qosdx.core.errors import InputError
from qosdx.core.wording import listed, quoted
from qosdx.formats.block import TimeBase
from qosdx.formats.names.vocabulary import is_measure, resource_in
from qosdx.formats.sheets.cells import is_stamp
from qosdx.formats.sheets.sheet import Column, Sheet
from qosdx.formats.stated import Question, Stated
from qosdx.formats.timing.times import BadTime, Times, epoch_unit, parse_times, unit_in

_UNIT = r"(?:[ _]*[(\[].*[)\]]|[ _](?:[mun]?s|sec|min|h|utc))?"
TIME_NAME = re.compile(
    r"[_@#]?(?:time(?:[ _]?stamp)?|date(?:[ _/]?time)?|epoch|elapsed|unix(?:[ _]?time)?|zeit|datum)"
    + _UNIT,
    re.IGNORECASE,
)
# These short names could also name a server, so such a column's values must be in order too.
_SHORT_NAME = re.compile(rf"(?:ts?|seconds?|minutes?|hours?|days?){_UNIT}", re.IGNORECASE)
# A column with one of these names, or with none, may only number the rows.
_COUNTER_NAME = re.compile(r"|#|n|id?|no\.?|index|row|sample|step|tick|unnamed: 0", re.IGNORECASE)
_TIME_WORD = re.compile(
    r"(?<![a-z])(?:time(?:stamp)?|date|epoch|ts|clock)(?![a-z])|[a-z](?-i:Time)", re.I
)
_SAMPLED_ROWS = 20
_HOUR_S = 3600
# A column needs this many evenly rising values to be the time, since fewer may be a server's load.
_LEAST_EVEN_ROWS = 8
# The Unix times in a file are taken to differ by less than this share of their size, which allows a
# span of over two years.
_NARROW = 0.05
_MIDNIGHT = re.compile(r"[ T]0?0:00(?::00)?$")  # Some programs write it after every date.


def find_times(
    sheet: Sheet, columns: list[int], stated: Stated, notes: list[str]
) -> tuple[Times, set[int]]:
    """Find the time of each row. If no column holds times, the rows are numbered instead.

    Args:
        sheet: The table.
        columns: The candidates, which are the columns that the user has not stated another use for.
        stated: What the user has stated about the times.
        notes: The list that receives a sentence for whatever is left out or assumed.

    Returns:
        The times, and the columns that hold times or row numbers, and so hold no data.

    Raises:
        InputError: If the table is empty, the stated column is missing, or a time cannot be read.
        Question: If several columns could be the time, or the order of day and month is unclear.
    """
    if not sheet.columns():
        raise InputError(f"{sheet.path} has no values: every sample is empty. Export it again.")
    ends = {columns[0], columns[-1]} if len(columns) > 1 else set()
    counters = {c for c in ends if _COUNTER_NAME.fullmatch(sheet.names[c]) and _counts(sheet, c)}
    others = [column for column in columns if column not in counters] or columns
    stamps = [c for c in others if c in sheet.texts and _holds_stamps(sheet.texts[c])]
    dated = stamps + [c for c in others if _holds_epochs(sheet, c, first=c == others[0])]
    named = [column for column in others if _is_named_time(sheet, column)]
    # The best candidates have both the name and the content of a time.
    rivals = [column for column in named if column in dated] or stamps or named or dated
    if stated.time:
        rivals = [sheet.find(stated.time, "--time")]
    elif not rivals and others and len(sheet.columns()) > 1 and _rises_evenly(sheet, others[0]):
        rivals = others[:1] if len(others) > 1 or stated.value else []
        notes += [f"Took {quoted(sheet.label(c))} for the time: it rises evenly." for c in rivals]
    if numbering := counters - set(rivals):
        notes.append(f"Left out {quoted(sheet.label(min(numbering)))}, which numbers the rows.")
    if rivals:
        times, used = _only_reading(sheet, rivals, stamps, stated)
        notes += [times.note] if times.note else []
        if spare := sorted({*dated, *named} - set(used)):
            names = listed(map(sheet.label, spare))
            notes.append(
                f"Took the time from {quoted(sheet.label(used[0]))}, and left out {names}."
            )
        return times, {*counters, *dated, *named, *used}
    if columns and _numbers_samples(sheet, columns[0]):
        numbers = sheet.numbers[:, columns[0]]
        return Times(numbers - numbers.min(), TimeBase.ROWS), {*counters, columns[0]}
    return Times(np.arange(len(sheet.lines), dtype=float), TimeBase.ROWS), counters


def _only_reading(
    sheet: Sheet, rivals: list[int], stamps: list[int], stated: Stated
) -> tuple[Times, list[int]]:
    """Return the times in the first of the `rivals` that varies, and the columns that they use.

    Another rival that keeps step with it, in any zone, gives the same times, and is no obstacle.

    Raises:
        InputError: If the first rival cannot be read.
        Question: If a rival tells a different time.
    """
    found: list[tuple[Times, list[int]]] = []
    for column in rivals:
        used, cells = _with_time_of_day(sheet, column, stamps)
        try:
            name = sheet.units.get(used[0]) or sheet.names[used[0]]
            found.append((parse_times(cells, name, stated.date_order), used))
        except BadTime as bad:
            if not found:
                raise bad.at(sheet.error(bad.row, used[0], bad.problem)) from None
    first, *others = [each for each in found if np.ptp(each[0].seconds)] or found
    differing = [each for each in others if not _keep_step(first[0].seconds, each[0].seconds)]
    if differing:
        names = [sheet.label(used[0]) for _, used in (first, *differing)]
        problem = f"{sheet.path}: each of {listed(names)} could be the time of the samples."
        raise Question(problem, [("time", name) for name in names])
    return first


def _keep_step(seconds: np.ndarray, others: np.ndarray) -> bool:
    """Return whether two columns of times advance together, whatever their constant offset.

    They may drift by less than the shortest step, which rounding can hide, and by the hour of a
    daylight-saving change.
    """
    lag, steps = others - seconds, np.diff(np.unique(seconds))
    drift = (lag - lag[0] + _HOUR_S / 2) % _HOUR_S - _HOUR_S / 2
    shortest_step = steps.min(initial=np.inf)
    return bool(np.ptp(lag) < 1.5 * _HOUR_S and np.abs(drift).max() < shortest_step)


def _is_named_time(sheet: Sheet, column: int) -> bool:
    """Return whether the column's name marks it as the time. A short name needs ordered values."""
    if _SHORT_NAME.fullmatch(sheet.names[column]):
        steps = _steps(sheet, column)
        if len(steps):
            return bool(max((steps >= 0).mean(), (steps <= 0).mean()) > 0.8)
    return TIME_NAME.fullmatch(sheet.names[column]) is not None


def _numbers_samples(sheet: Sheet, column: int) -> bool:
    """Return whether the column counts samples from 0 or 1, once for each of several servers."""
    distinct = np.unique(sheet.numbers[:, column])
    counts = distinct[0] in (0, 1) and 1 < len(distinct) < len(sheet.lines)
    named = sheet.names[column].lower() in ("sample", "step", "tick")
    return bool(named and counts and (np.diff(distinct) == 1).all())


def _holds_stamps(cells: Column) -> bool:
    """Return whether at least half of the first cells look like dates or times of day."""
    sample = cells[:_SAMPLED_ROWS]
    return 2 * sum(map(is_stamp, sample)) >= len(sample)


def _holds_epochs(sheet: Sheet, column: int, first: bool) -> bool:
    """Return whether the column holds Unix times. `first` says whether it is the first candidate.

    Counts of bytes of memory are as large as Unix times, so the column's name or the order of its
    values must agree too.
    """
    name, numbers = sheet.names[column], sheet.numbers[:, column]
    if column in sheet.texts or epoch_unit(numbers[0]) is None:
        return False
    if _TIME_WORD.search(name) or TIME_NAME.fullmatch(name):
        return True
    if len(sheet.names) == 1:
        return False
    numbers = numbers[np.isfinite(numbers)]
    steps = np.diff(np.unique(numbers))
    is_even = False
    if len(steps) > 1:  # The steps are even if over 80% of them are within 10% of their median.
        deviations = np.abs(steps / np.median(steps) - 1)
        is_even = bool(np.mean(deviations < 0.1) > 0.8)
    if first and is_even:
        return True
    if resource_in(name) or is_measure(name) or np.ptp(numbers) > _NARROW * numbers[0]:
        return False
    # Times that jitter still run in one direction, except at the rows where another server begins.
    changes = np.sign(np.diff(numbers))
    runs_one_way = abs(changes.sum()) > 0.8 * np.count_nonzero(changes)
    return bool(is_even or (runs_one_way and len(steps) + 1 >= _LEAST_EVEN_ROWS))


def _steps(sheet: Sheet, column: int) -> np.ndarray:
    """Return the differences between successive rows, or an empty array if a value is missing."""
    numbers = sheet.numbers[:, column]
    return np.diff(numbers) if np.isfinite(numbers).all() else np.array([])


def _counts(sheet: Sheet, column: int) -> bool:
    """Return whether the column numbers the rows, rising by one from each row to the next."""
    steps = _steps(sheet, column)
    if any(sheet.names) and not sheet.names[column] and column == 0:
        # A nameless first column may be pandas' index, which has gaps where rows were filtered out.
        return len(steps) > 0 and bool(np.median(steps) == 1)
    return len(steps) > 1 and bool((steps == 1).all())


def _rises_evenly(sheet: Sheet, column: int) -> bool:
    """Return whether the column is long enough and always rises, mostly by the same amount."""
    steps = _steps(sheet, column)
    enough = len(steps) + 1 >= (3 if unit_in(sheet.names[column]) else _LEAST_EVEN_ROWS)
    if not enough or steps.min() <= 0:
        return False
    return bool(np.mean(np.isclose(steps, np.median(steps), rtol=0.01)) > 0.9)


def _with_time_of_day(sheet: Sheet, column: int, stamps: list[int]) -> tuple[list[int], Column]:
    """Return the columns that make up the time in `column`, and their cells.

    A column of dates is joined with a column of times of day. If only one of the two exists, a
    column of full timestamps is preferred to it.
    """
    hours = [c for c in stamps if re.match(r"\d+:", sheet.texts[c][0])]
    dates = [c for c in stamps if _holds_dates(sheet.texts[c], beside_hours=bool(hours))]
    if dates and hours and column in dates + hours:
        days = sheet.texts[dates[0]].map(lambda cell: _MIDNIGHT.sub("", cell), na_action=None)
        joined = np.asarray(days, object) + " " + np.asarray(sheet.texts[hours[0]])
        return [dates[0], hours[0]], pd.Categorical(joined)
    if column in dates + hours:
        column = next((c for c in stamps if c not in dates + hours), column)
    return [column], sheet.column(column)


def _holds_dates(cells: pd.Categorical, beside_hours: bool) -> bool:
    """Return whether the cells hold only dates, without times of day.

    Beside a column of times of day (`beside_hours`), a date may be written as its midnight.
    """
    if beside_hours:
        return not any(":" in _MIDNIGHT.sub("", cell) for cell in cells.categories)
    return not any(":" in cell for cell in cells[:_SAMPLED_ROWS])
