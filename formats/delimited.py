"""CSV and its relatives. pandas parses the plain numbers, and other cells are read once each."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from qosdx.core.errors import InputError
from qosdx.core.wording import quoted
from qosdx.formats import cells
from qosdx.formats.outline import Outline, find_outline
from qosdx.formats.rows import regular_rows, seem_regular
from qosdx.formats.sheet import IsText, Sheet, as_text

_SAMPLED_CELLS = 20_000
_NO_NUMBER = ["", "NaN", "nan", "null"]  # a column of nothing else is numeric
_DECIMAL = re.compile(r"[-+]?\d+[.,]\d+(?:[eE][-+]?\d+)?")
# Before 3.1, pandas' default can be wrong in the last bit.
_IS_EXACT = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)
_EXACTLY: dict[str, Any] = {} if _IS_EXACT else {"float_precision": "round_trip"}


def read_delimited(text: str, path: Path, is_text: IsText, *, any_unit: bool = False) -> Sheet:
    """The table in `text`. A column is numeric unless it holds more words than numbers.

    With `any_unit`, cells such as "20 °C" are numbers too.
    """
    outline = find_outline(text, path)
    count = outline.body.count("\n") + 1
    if seem_regular(outline, count):
        with suppress(pd.errors.ParserError):
            lines = np.arange(count) + outline.first_line
            return _Table(outline.body, lines, outline, path).read(is_text, any_unit)
    body, kept = regular_rows(outline, path, outline.notes)
    return _Table(body, np.array(kept), outline, path).read(is_text, any_unit)


class _Table:
    """Rows that should each have all their cells. Raises ParserError if they do not."""

    def __init__(self, body: str, lines: np.ndarray, outline: Outline, path: Path) -> None:
        if not body:
            raise InputError(f"{path} has no rows below its header. Export it again.")
        self._data, self._separator = body.encode(), outline.separator
        numbers = np.empty((len(lines), 0))
        self._sheet = Sheet(path, outline.names, numbers, {}, lines, list(outline.notes))

    def read(self, is_text: IsText, any_unit: bool) -> Sheet:
        sheet, sample = self._sheet, self._strings(_SAMPLED_CELLS // len(self._sheet.names) + 1)
        decimal = self._decimal_mark(sample) or "."
        if decimal == ",":
            sheet.notes.append("Read commas as decimal marks.")
        asked = {column for column, name in enumerate(sheet.names) if is_text(name)}
        # Only to spare a second pass:
        worded = {c for c, cell in enumerate(sample[0]) if cells.kind_of(cell) in _WORDED}
        frame = self._frame(asked | worded, decimal)
        textual = {c for c, dtype in enumerate(frame.dtypes) if dtype.kind not in "fiu"}
        if textual - asked - worded:  # pandas has not kept the spelling of their numbers
            frame = self._frame(textual, decimal)
        numeric = sorted(set(frame.columns) - textual)
        sheet.numbers = np.full(frame.shape, np.nan, order="F")
        sheet.numbers[:, numeric] = frame[numeric]
        sheet.texts = {c: as_text(frame[c], cells.clean_text) for c in sorted(textual)}
        parse = cache(partial(cells.parse_quantity, decimal=decimal))
        for column in sorted(textual - asked):
            if stray := _make_numeric(sheet, column, parse, any_unit):
                raise _stray_error(sheet, column, stray, decimal)
        return sheet

    def _parse(self, nrows: int | None = None, **options: Any) -> pd.DataFrame:
        options |= {"sep": self._separator, "header": None, "skipinitialspace": True}
        frame = pd.read_csv(BytesIO(self._data), nrows=nrows, keep_default_na=False, **options)
        rows = len(self._sheet.lines)
        if frame.shape != (min(rows, nrows or rows), len(self._sheet.names)):
            raise pd.errors.ParserError
        return frame

    def _strings(self, rows: int | None) -> np.ndarray:
        return self._parse(rows, dtype=object, low_memory=False).fillna("").to_numpy()

    def _frame(self, textual: set[int], decimal: str) -> pd.DataFrame:
        others = set(range(len(self._sheet.names))) - textual
        return self._parse(
            dtype=dict.fromkeys(textual, object),
            na_values=dict.fromkeys(others, _NO_NUMBER),
            decimal=decimal,
            low_memory=False,
            **_EXACTLY,
        )

    def _decimal_mark(self, sample: np.ndarray) -> str | None:
        """The mark that the unambiguous numbers have. None if all read alike under both."""
        votes, separator = cells.decimal_votes(pd.unique(sample.ravel())), self._separator
        if votes["."] or votes[","]:
            return "," if votes[","] > votes["."] else "."
        is_part = len(sample) < len(self._sheet.lines)
        if is_part and (separator != "," or b'"' in self._data):
            return self._decimal_mark(self._strings(None))
        if (doubtful := next(iter(votes), None)) is None:
            return None
        row, column = np.argwhere(sample == doubtful)[0]
        # Fixed decimals give every number a mark. Grouping leaves those below 1000 without.
        some_bare = any(cell.strip().isdecimal() and int(cell) > 0 for cell in sample[:, column])
        if "," in doubtful and separator == ";":
            return ","
        if (
            (separator == "," and some_bare)
            if "," in doubtful
            else (separator != ";" or not some_bare)
        ):
            return "."
        problem = (
            f"the mark in {quoted(doubtful)} may set off decimals or thousands. Export the numbers "
            "without thousands separators, with commas between the columns and a decimal point."
        )
        raise self._sheet.error(row, column, problem)


_WORDED = (cells.Kind.WORD, cells.Kind.STAMP)


def _make_numeric(
    sheet: Sheet, column: int, parse: Callable[[str], tuple[float | None, str]], any_unit: bool
) -> str | None:
    """If it holds numbers. Returns the first cell that is out of place, if one is."""
    text = sheet.texts[column]
    distinct = text.categories.tolist()
    parsed = [parse(cell) for cell in distinct]
    units = {cells.unit_of(suffix) for number, suffix in parsed if number and number == number}
    # One and the same cell throughout, such as 5m, is rather a setting than a measurement.
    varies = len(set(distinct) - {""}) > 1 or " " in distinct[0] or distinct[0].endswith("i")
    if not (any_unit and len(units) <= 1 and varies):
        parsed = [each if each[1] in cells.PLAIN_SUFFIXES else (None, "") for each in parsed]
    numbers = np.array([number for number, _ in parsed], float)
    is_word = np.array([number is None for number, _ in parsed])
    counts = np.bincount(text.codes, minlength=len(distinct))
    words, known = counts[is_word].sum(), counts[~np.isnan(numbers)].sum()
    first_word = distinct[is_word.argmax()] if words else None
    if words > known:
        return first_word if _DECIMAL.fullmatch(str(first_word)) else None
    if known or text[0] in _NO_NUMBER:  # and else it says nothing but "None" or "NA"
        sheet.numbers[:, column] = numbers[sheet.texts.pop(column).codes] if not words else np.nan
        sheet.units[column] = max(units, default="")
    return first_word


def _stray_error(sheet: Sheet, column: int, cell: str, decimal: str) -> InputError:
    problem = "is not a number like the rest of the column. Correct it, or leave it empty."
    if cells.kind_of(cell) is cells.Kind.NUMBER:
        problem = f"lacks the file's decimal mark, {decimal!r}. Use one throughout."
    return sheet.error((sheet.texts[column] == cell).argmax(), column, f"{quoted(cell)} {problem}")
