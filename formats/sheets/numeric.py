"""This module converts text columns that hold numbers, such as "45%", "1,5" and perhaps "n/a"."""

import re
from collections.abc import Callable, Iterable
from functools import cache, partial

import numpy as np

from qosdx.core.errors import InputError
from qosdx.core.wording import listed, quoted
from qosdx.formats.sheets import cells
from qosdx.formats.sheets.sheet import Sheet

# A column that holds nothing but these markers of a missing value is numeric.
NO_NUMBER = ["", "NaN", "nan", "null"]
_DECIMAL = re.compile(r"[-+]?\d+[.,]\d+(?:[eE][-+]?\d+)?")


def read_numbers(sheet: Sheet, columns: Iterable[int], decimal: str, any_unit: bool) -> None:
    """Make the given text columns numeric, except those that hold more words than numbers.

    The sheet is changed in place. Raises InputError for a stray word among numbers, or for a number
    with the wrong decimal mark.
    """
    parse = cache(partial(cells.parse_quantity, decimal=decimal))
    errors: list[str] = []
    for column in sorted(columns):
        text = sheet.texts[column]
        if stray := _make_numeric(sheet, column, parse, any_unit):
            raise _stray_error(sheet, column, stray, decimal)
        if column not in sheet.texts and "#" in "".join(text.categories.tolist()):
            errors += filter(cells.is_error, text.categories)
    if errors:
        sheet.notes.append(f"Treated the spreadsheet's errors as missing values: {listed(errors)}.")


def _make_numeric(
    sheet: Sheet, column: int, parse: Callable[[str], tuple[float | None, str]], any_unit: bool
) -> str | None:
    """Make the column numeric if it holds numbers, and return its first stray cell, if any."""
    text = sheet.texts[column]
    distinct = text.categories.tolist()
    parsed = list(map(parse, distinct))
    units = set(map(cells.unit_of, {end for number, end in parsed if number and number == number}))
    # A column that repeats one cell throughout, such as 5m, is a setting rather than a measurement.
    varies = len(set(distinct) - {""}) > 1 or units == {"B"}
    if not (any_unit and len(units) <= 1 and varies):
        parsed = [each if each[1] in cells.PLAIN_SUFFIXES else (None, "") for each in parsed]
    numbers = np.array([number for number, _ in parsed], float)
    is_word = np.array([number is None for number, _ in parsed])
    counts = np.bincount(text.codes, minlength=len(distinct))
    words, known = counts[is_word].sum(), counts[~np.isnan(numbers)].sum()
    first_word = distinct[is_word.argmax()] if words else None
    if words > known:
        return first_word if _DECIMAL.fullmatch(str(first_word)) else None
    # A column that holds only cells such as "None" or "NA" fails this test and stays text.
    if known or text[0] in NO_NUMBER:
        sheet.numbers[:, column] = numbers[sheet.texts.pop(column).codes] if not words else np.nan
        sheet.units[column] = max(units, default="")
    return first_word


def _stray_error(sheet: Sheet, column: int, cell: str, decimal: str) -> InputError:
    """Return the error for a `cell` that is not a number like the others in its column."""
    problem = "is not a number like the rest of the column. Correct it, or leave it empty."
    if cells.kind_of(cell) is cells.Kind.NUMBER:
        problem = f"lacks the file's decimal mark, {decimal!r}. Use one throughout."
    return sheet.error((sheet.texts[column] == cell).argmax(), column, f"{quoted(cell)} {problem}")
