"""Columns of text that hold numbers, such as "45%" or "1,5", and perhaps "n/a" among them."""

import re
from collections.abc import Callable, Iterable
from functools import cache, partial

import numpy as np

from qosdx.core.errors import InputError
from qosdx.core.wording import listed, quoted
from qosdx.formats.sheets import cells
from qosdx.formats.sheets.sheet import Sheet

NO_NUMBER = ["", "NaN", "nan", "null"]  # a column of nothing else is numeric
_DECIMAL = re.compile(r"[-+]?\d+[.,]\d+(?:[eE][-+]?\d+)?")


def read_numbers(sheet: Sheet, columns: Iterable[int], decimal: str, any_unit: bool) -> None:
    """Make these columns numeric, unless they hold more words than numbers."""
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
    """If it holds numbers. Returns the first cell that is out of place, if one is."""
    text = sheet.texts[column]
    distinct = text.categories.tolist()
    parsed = list(map(parse, distinct))
    units = set(map(cells.unit_of, {end for number, end in parsed if number and number == number}))
    # One and the same cell throughout, such as 5m, is rather a setting than a measurement.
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
    if known or text[0] in NO_NUMBER:  # and else it says nothing but "None" or "NA"
        sheet.numbers[:, column] = numbers[sheet.texts.pop(column).codes] if not words else np.nan
        sheet.units[column] = max(units, default="")
    return first_word


def _stray_error(sheet: Sheet, column: int, cell: str, decimal: str) -> InputError:
    problem = "is not a number like the rest of the column. Correct it, or leave it empty."
    if cells.kind_of(cell) is cells.Kind.NUMBER:
        problem = f"lacks the file's decimal mark, {decimal!r}. Use one throughout."
    return sheet.error((sheet.texts[column] == cell).argmax(), column, f"{quoted(cell)} {problem}")
