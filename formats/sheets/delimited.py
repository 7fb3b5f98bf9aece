"""CSV and its relatives. pandas parses the plain numbers, and other cells are read once each."""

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
_WIDE = 1000  # columns; from here on, pandas is faster without its chunks
# Before 3.1, pandas' default can be wrong in the last bit.
_IS_EXACT = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)
_EXACTLY: dict[str, Any] = {} if _IS_EXACT else {"float_precision": "round_trip"}


def read_delimited(text: str, path: Path, is_text: IsText, *, any_unit: bool = False) -> Sheet:
    """The table in `text`. A column is numeric unless it holds more words than numbers.

    With `any_unit`, cells such as "20 °C" are numbers too.
    """
    outline = find_outline(text, path)
    with suppress(pd.errors.ParserError, pd.errors.EmptyDataError):
        return _DelimitedText(text[outline.rows], None, outline, path).read(is_text, any_unit)
    return _DelimitedText(*regular_rows(outline, path), outline, path).read(is_text, any_unit)


class _DelimitedText:
    """Without their `lines`, each line must be a complete row of data, or ParserError is raised."""

    def __init__(self, body: str, lines: list[int] | None, outline: Outline, path: Path) -> None:
        if not body:
            raise InputError(f"{path} has no rows below its header. Export it again.")
        self._data, self._separator, self._is_raw = body.encode(), outline.separator, lines is None
        breaks, separators = _count(self._data, "\n"), _count(self._data, self._separator)
        inner = rf'[^"\s{self._separator}]'  # pandas takes no offence at a quotation mark in a cell
        has_stray = '"' in body and re.search(rf'"(?<={inner}"){inner}', body)
        if self._is_raw and (has_stray or separators != (breaks + 1) * (len(outline.names) - 1)):
            raise pd.errors.ParserError
        numbers = np.array(lines) if lines else np.arange(breaks + 1) + outline.first_line
        self._sheet = Sheet(path, outline.names, np.empty(0), {}, numbers, list(outline.notes))
        self._sheet.captions = outline.captions

    def read(self, is_text: IsText, any_unit: bool) -> Sheet:
        sheet = self._sheet
        sample = self._strings(_SAMPLED_CELLS // len(sheet.names) + 1)
        decimal = self._decimal_mark(sample) or "."
        if decimal == ",":
            sheet.notes.append("Read commas as decimal marks.")
        asked = {column for column, name in enumerate(sheet.names) if is_text(name)}
        # Categories are the fastest, but keep their spelling only if one of them is a word.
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
        del frame  # as large as the numbers
        if self._is_raw and self._may_have_asides():
            raise pd.errors.ParserError
        dated = {column for column in textual if all(map(cells.is_stamp, sample[:, column]))}
        read_numbers(sheet, {*textual} - asked - dated, decimal, any_unit)
        return sheet

    def _may_have_asides(self) -> bool:
        """Whether a row starts as a blank one does, or a comment, or the header."""
        first, name = self._sheet.column(0), self._sheet.names[0]
        if isinstance(first, np.ndarray):
            return bool(np.isnan(first).any())
        return any(cell[:1] in ("", "#") or cell == name for cell in first.unique().tolist())

    def _strings(self, rows: int | None) -> np.ndarray:
        """The first rows. A wide table has too many columns to make a frame only for these."""
        lines = TextIOWrapper(BytesIO(self._data), "utf-8", newline="")
        reader = csv.reader(lines, delimiter=self._separator, skipinitialspace=True)
        with suppress(csv.Error):
            sample = np.array([*islice(reader, rows)], object)
            if sample.shape[1:] == (len(self._sheet.names),):
                return sample
        raise pd.errors.ParserError

    def _frame(self, kinds: dict[int, str], decimal: str) -> pd.DataFrame:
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


def _count(data: bytes, character: str) -> int:
    """Twice as fast as `bytes.count`, in pieces that fit the processor's cache."""
    pieces = np.array_split(np.frombuffer(data, np.uint8), len(data) // 2**16 + 1)
    return int(sum(np.count_nonzero(piece == ord(character)) for piece in pieces))


def _is_word(cell: str) -> bool:
    is_text = cells.kind_of(cell) in (cells.Kind.WORD, cells.Kind.STAMP)
    return is_text and cell.strip().lower() not in ("true", "false")
