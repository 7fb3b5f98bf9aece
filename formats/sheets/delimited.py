"""Reading delimited text, such as CSV, into a sheet: a table whose columns are numbers or text.

outline.py first locates the table in the text. pandas then parses the plain numbers. Of the other
cells, such as "45%", each distinct one is parsed only once.
"""

import csv
import re
import warnings
from contextlib import suppress
from functools import cache
from io import BytesIO, TextIOWrapper
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from qosdx.core.errors import InputError
from qosdx.core.wording import quoted
from qosdx.formats.sheets import cells
from qosdx.formats.sheets.numeric import NO_NUMBER, read_numbers
from qosdx.formats.sheets.outline import Outline, find_outline
from qosdx.formats.sheets.rows import regular_rows
from qosdx.formats.sheets.sheet import IsText, Sheet, as_text

_SAMPLED_CELLS = 5000
# From this many columns on, pandas is faster if it does not read the file in chunks.
_WIDE = 1000
# Before version 3.1, pandas' default parser can get the last bit of a float wrong.
_IS_EXACT = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)
_EXACTLY: dict[str, Any] = {} if _IS_EXACT else {"float_precision": "round_trip"}


def read_delimited(text: str, path: Path, is_text: IsText, *, any_unit: bool = False) -> Sheet:
    """Return the table in `text`. A column is numeric unless it holds more words than numbers.

    The rows are first parsed as they stand, which is fast. If that fails, they are cleaned up by
    `regular_rows` and parsed again.

    Args:
        text: The decoded content of the file.
        path: The file's name, for messages.
        is_text: A function that says, given a column's name, whether that column must stay text.
        any_unit: Whether cells with any unit, such as "20 °C", are numbers too. Otherwise only
            percentages and sizes in bytes are.

    Raises:
        InputError: If there are no rows, a row is malformed, a word stands among numbers, or the
            decimal mark is unclear.
    """
    outline = find_outline(text, path)
    with suppress(pd.errors.ParserError, pd.errors.EmptyDataError):
        return _DelimitedText(text[outline.rows], None, outline, path).read(is_text, any_unit)
    return _DelimitedText(*regular_rows(outline, path), outline, path).read(is_text, any_unit)


class _DelimitedText:
    """A parser for the rows of a table, which are given as the text `body`.

    `lines` holds the line number of each row. If it is None, the text has not been cleaned up: each
    line must then be a complete row of data, or pandas' ParserError is raised.
    """

    def __init__(self, body: str, lines: list[int] | None, outline: Outline, path: Path) -> None:
        if not body:
            raise InputError(f"{path} has no rows below its header. Export it again.")
        self._data, self._separator, self._is_raw = body.encode(), outline.separator, lines is None
        breaks, separators = _count(self._data, "\n"), _count(self._data, self._separator)
        # pandas silently accepts a quotation mark in the middle of a cell, so look for one here.
        inner = rf'[^"\s{self._separator}]'
        has_stray = '"' in body and re.search(rf'"(?<={inner}"){inner}', body)
        if self._is_raw and (has_stray or separators != (breaks + 1) * (len(outline.names) - 1)):
            raise pd.errors.ParserError
        numbers = np.array(lines) if lines else np.arange(breaks + 1) + outline.first_line
        self._sheet = Sheet(path, outline.names, np.empty(0), {}, numbers, list(outline.notes))
        self._sheet.captions = outline.captions

    def read(self, is_text: IsText, any_unit: bool) -> Sheet:
        """Return the parsed rows as a sheet, with each column typed as text or as numbers.

        Raises:
            ParserError: If the text has not been cleaned up, and may hold lines that are not data.
        """
        sheet = self._sheet
        sample = self._strings(_SAMPLED_CELLS // len(sheet.names) + 1)
        decimal = self._decimal_mark(sample) or "."
        if decimal == ",":
            sheet.notes.append("Read commas as decimal marks.")
        asked = {column for column, name in enumerate(sheet.names) if is_text(name)}
        # pandas reads text fastest as categories, but it keeps their spelling only if at least one
        # of them is a word.
        worded = {column for column, cell in enumerate(sample[0]) if _is_word(cell)}
        shares = {column for column, some in enumerate(sample.T) if "%" in "".join(some)}
        kinds = dict.fromkeys(asked | shares, "object") | dict.fromkeys(worded, "category")
        frame = self._frame(kinds, decimal)
        textual = [column for column, kind in enumerate(frame.dtypes) if kind.kind not in "fiu"]
        if len(textual) > len(kinds):
            frame = self._frame(dict.fromkeys(textual, "object") | kinds, decimal)
        clean = cache(cells.clean_text)
        sheet.texts = {column: as_text(frame[column], clean) for column in textual}
        frame[textual] = np.nan
        sheet.numbers = frame.to_numpy(float, True)
        # The frame is freed now, because it takes as much memory as the numbers.
        del frame
        if self._is_raw and self._may_have_asides():
            raise pd.errors.ParserError
        dated = {column for column in textual if all(map(cells.is_stamp, sample[:, column]))}
        read_numbers(sheet, {*textual} - asked - dated, decimal, any_unit)
        return sheet

    def _may_have_asides(self) -> bool:
        """Return whether a row's first cell suggests a blank row, a comment or a second header."""
        first, name = self._sheet.column(0), self._sheet.names[0]
        if isinstance(first, np.ndarray):
            return bool(np.isnan(first).any())
        distinct = first.unique().tolist()
        return any(cell == "" or cell.startswith("#") or cell == name for cell in distinct)

    def _strings(self, rows: int | None) -> np.ndarray:
        """Return the first `rows` rows, or all rows if it is None, as an array of strings.

        This avoids pandas, because a wide table has too many columns to make a DataFrame only for a
        few rows.

        Raises:
            ParserError: If a row is not valid CSV, or does not have one cell for each column.
        """
        lines = TextIOWrapper(BytesIO(self._data), "utf-8", newline="")
        reader = csv.reader(lines, delimiter=self._separator, skipinitialspace=True)
        with suppress(csv.Error):
            sample = np.array([*islice(reader, rows)], object)
            if sample.shape[1:] == (len(self._sheet.names),):
                return sample
        raise pd.errors.ParserError

    def _frame(self, kinds: dict[int, str], decimal: str) -> pd.DataFrame:
        """Return all rows, parsed by pandas. `kinds` gives the dtype of the columns that are text.

        Raises:
            ParserError: If the result does not have the expected rows and columns.
        """
        shape = len(self._sheet.lines), len(self._sheet.names)
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                BytesIO(self._data),
                sep=self._separator,
                header=None,
                skipinitialspace=True,
                dtype=kinds,
                keep_default_na=False,
                na_values=dict.fromkeys({*range(shape[1])} - {*kinds}, NO_NUMBER),
                decimal=decimal,
                low_memory=shape[1] < _WIDE,
                **_EXACTLY,
            )
        if frame.shape != shape:
            raise pd.errors.ParserError
        return frame

    def _decimal_mark(self, sample: np.ndarray) -> str | None:
        """Return the decimal mark, "." or ",", that most of the unambiguous numbers use.

        The result is None if every number reads the same with either mark. If there are only
        ambiguous numbers, such as 1,234, the separator and the rest of the column decide.

        Raises:
            InputError: If the separator and the column do not settle it either.
        """
        votes, separator = cells.decimal_votes(pd.unique(sample.ravel())), self._separator
        if votes["."] or votes[","]:
            return "," if votes[","] > votes["."] else "."
        is_part = len(sample) < len(self._sheet.lines)
        if is_part and (separator != "," or b'"' in self._data):
            return self._decimal_mark(self._strings(None))
        doubtful = next(iter(votes), None)
        if doubtful is None:
            return None
        row, column = np.argwhere(sample == doubtful)[0]
        # A fixed number of decimals puts a mark in every number, whereas a thousands separator is
        # absent from the numbers below 1000.
        whole_numbers = (int(cell) for cell in sample[:, column] if cell.strip().isdecimal())
        some_bare = any(number > 0 for number in whole_numbers)
        if "," in doubtful:
            if separator == ";":
                return ","
            if separator == "," and some_bare:
                return "."  # The comma sets off thousands.
        elif separator != ";" or not some_bare:
            return "."
        problem = (
            f"the mark in {quoted(doubtful)} may set off decimals or thousands. Export the numbers "
            "without thousands separators, with commas between the columns and a decimal point."
        )
        raise self._sheet.error(row, column, problem)


def _count(data: bytes, character: str) -> int:
    """Return how often `character` occurs in `data`.

    This is twice as fast as `bytes.count`. It works on pieces that fit the processor's cache.
    """
    as_array = np.frombuffer(data, np.uint8)
    pieces = np.array_split(as_array, len(data) // 2**16 + 1)
    return int(sum(np.count_nonzero(piece == ord(character)) for piece in pieces))


def _is_word(cell: str) -> bool:
    """Return whether `cell` is a word or a timestamp, other than "true" and "false"."""
    is_text = cells.kind_of(cell) in (cells.Kind.WORD, cells.Kind.STAMP)
    return is_text and cell.strip().lower() not in ("true", "false")
