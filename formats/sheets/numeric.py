"""Converting columns that were read as text, but hold numbers such as "45%" or "1,5", and "n/a".

A *stray* cell is a word in a column of numbers. It is reported as an error, since it is probably a
mistake in the file.
"""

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
    """Make the given text columns numeric in place, except those with more words than numbers.

    Args:
        sheet: The table to change.
        columns: The columns of text to try.
        decimal: The file's decimal mark, "." or ",".
        any_unit: Whether cells with any unit, such as "20 °C", are numbers too. Otherwise only
            percentages and sizes in bytes are.

    Raises:
        InputError: If a word stands among numbers, or a number has the wrong decimal mark.
    """  # noqa: DOC501 - `_stray_error` returns an InputError.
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
    """Make the column numeric if it holds numbers.

    Returns:
        The column's first stray cell, or None if it has none.
    """
    text = sheet.texts[column]
    distinct = text.categories.tolist()
    parsed = list(map(parse, distinct))
    # A zero or a NaN says nothing about the unit. Only NaN differs from itself.
    suffixes = {suffix for number, suffix in parsed if number and number == number}
    units = set(map(cells.unit_of, suffixes))
    # A column that repeats one cell throughout, such as 5m, is a setting rather than a measurement.
    varies = len(set(distinct) - {""}) > 1 or units == {"B"}
    if not (any_unit and len(units) <= 1 and varies):
        parsed = [each if each[1] in cells.PLAIN_SUFFIXES else (None, "") for each in parsed]
    numbers = np.array([number for number, _ in parsed], float)
    is_word = np.array([number is None for number, _ in parsed])
    counts = np.bincount(text.codes, minlength=len(distinct))
    words, known = counts[is_word].sum(), counts[~np.isnan(numbers)].sum()
    first_word = distinct[is_word.argmax()] if words else None
    # A column of mostly words stays text, unless they are numbers with the wrong decimal mark.
    if words > known:
        return first_word if _DECIMAL.fullmatch(str(first_word)) else None
    # A column that holds only cells such as "None" or "NA" fails this test and stays text.
    if known or text[0] in NO_NUMBER:
        if words:  # The caller reports the stray cell, for which it needs the text.
            sheet.numbers[:, column] = np.nan
        else:
            sheet.numbers[:, column] = numbers[sheet.texts.pop(column).codes]
        sheet.units[column] = max(units, default="")
    return first_word


def _stray_error(sheet: Sheet, column: int, cell: str, decimal: str) -> InputError:
    """Return the error for a `cell` that is not a number like the others in its column."""
    problem = "is not a number like the rest of the column. Correct it, or leave it empty."
    if cells.kind_of(cell) is cells.Kind.NUMBER:
        problem = f"lacks the file's decimal mark, {decimal!r}. Use one throughout."
    row = (sheet.texts[column] == cell).argmax()
    return sheet.error(row, column, f"{quoted(cell)} {problem}")
