"""CSV and its relatives, read in chunks so that only the text columns are ever held as text."""

import csv
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from qosdx.formats.cells import (
    AmbiguousMark,
    Kind,
    clean_text,
    decimal_mark,
    kind_of,
    parse_numbers,
)
from qosdx.formats.errors import InputError
from qosdx.formats.notes import counted, quoted
from qosdx.formats.outline import Outline, find_outline
from qosdx.formats.sheet import IsText, Sheet, cell_error

_CHUNK_CELLS = 200_000


def read_delimited(lines: list[str], path: Path, is_text: IsText) -> Sheet:
    """The table in `lines`. A column is numeric unless it holds more words than numbers."""
    outline = find_outline(lines, path)
    reading = _Reading(path, lines, outline)
    asked = {column for column, name in enumerate(reading.names) if is_text(name)}
    sheet = reading.run(asked, kept=set())
    wordy = reading.wordy_columns()
    if not wordy <= sheet.texts.keys():  # words that began when the cells above them were gone
        sheet = _Reading(path, lines, outline).run(asked, kept=wordy)
    for column in sheet.texts.keys() - wordy - asked:
        del sheet.texts[column]
    reading.refuse_strays(wordy)
    return sheet


class _Reading:
    """One pass over the rows."""

    def __init__(self, path: Path, lines: list[str], outline: Outline) -> None:
        self.path, self.lines, self.outline = path, lines, outline
        self.names = outline.header or [""] * outline.width
        self.decimal: str | None = None
        self.number_counts = np.zeros(outline.width, int)
        self.word_counts = np.zeros(outline.width, int)
        self.first_words: dict[int, tuple[int, str]] = {}
        self.skipped: list[str] = []
        self.only_placeholders: set[int] = set()

    def run(self, asked: set[int], kept: set[int]) -> Sheet:
        """Parse all columns but `asked`. Keep the text of those, of `kept`, and of likely ones."""
        numbers = np.full((self.outline.stop - self.outline.start, self.outline.width), np.nan)
        texts: dict[int, list[np.ndarray]] = {}
        lines: list[int] = []
        for chunk_lines, cells in self._chunks():
            if not lines:
                likely = {c for c, cell in enumerate(cells[0]) if _may_be_text(cell)}
                texts = {column: [] for column in sorted(asked | kept | likely)}
                # Apart, since one word takes a whole group off the fast path.
                plain = [c for c in range(self.outline.width) if c not in texts]
                groups = [plain, [c for c in texts if c not in asked]]
            self._settle_decimal(cells, groups[0] + groups[1], chunk_lines)
            for group in filter(None, groups):
                parsed = self._parse(cells[:, group], group, chunk_lines)
                numbers[len(lines) : len(lines) + len(cells), group] = parsed
            for column, parts in texts.items():
                parts.append(cells[:, column].copy())
            lines += chunk_lines
        if not lines:
            raise InputError(f"{self.path} has no rows below its header. Export it again.")
        cleaned = {column: _cleaned(np.concatenate(parts)) for column, parts in texts.items()}
        self.only_placeholders = {
            column for column in likely - asked if not self.number_counts[column]
        }
        notes = self.outline.notes + self._notes()
        return Sheet(self.path, self.names, numbers[: len(lines)], cleaned, np.array(lines), notes)

    def wordy_columns(self) -> set[int]:
        """Columns of text, those that say nothing but "None" or "NA" among them."""
        wordy = np.flatnonzero(self.word_counts > self.number_counts)
        return set(wordy.tolist()) | self.only_placeholders

    def refuse_strays(self, wordy: set[int]) -> None:
        """Name the first word that stands among numbers."""
        strays = [(line, c, word) for c, (line, word) in self.first_words.items() if c not in wordy]
        if strays:
            line, column, word = min(strays)
            remedy = "Correct it, or leave the cell empty."
            if kind_of(word) is Kind.NUMBER:
                remedy = f"Write it with the file's decimal mark, {self.decimal!r}."
            problem = f"{quoted(word)} is not a number like the rest of the column. {remedy}"
            raise cell_error(self.path, f"line {line}", self.names, column, problem)

    def _settle_decimal(self, cells: np.ndarray, columns: list[int], lines: list[int]) -> None:
        try:
            self.decimal = self.decimal or decimal_mark(cells[:, columns], self.outline.separator)
        except AmbiguousMark as doubt:
            column = columns[doubt.column]
            problem = (
                f"the mark in {quoted(cells[doubt.row, column])} may set off decimals or "
                "thousands. Export the numbers without thousands separators, and with commas "
                "between the columns and a decimal point."
            )
            line = f"line {lines[doubt.row]}"
            raise cell_error(self.path, line, self.names, column, problem) from None

    def _parse(self, cells: np.ndarray, columns: list[int], lines: list[int]) -> np.ndarray:
        numbers, words = parse_numbers(cells, self.decimal or ".")
        self.number_counts[columns] += (~np.isnan(numbers)).sum(axis=0)
        self.word_counts[columns] += words.sum(axis=0)
        for at in np.flatnonzero(words.any(axis=0)):
            row = words[:, at].argmax()
            self.first_words.setdefault(columns[at], (lines[row], cells[row, at]))
        return numbers

    def _chunks(self) -> Iterator[tuple[list[int], np.ndarray]]:
        size = max(1, _CHUNK_CELLS // self.outline.width)
        lines: list[int] = []
        cells: list[str] = []
        for line, row in self._rows():
            lines.append(line)
            cells += row
            if len(lines) == size:
                yield lines, np.array(cells, object).reshape(size, -1)
                lines, cells = [], []
        if lines:
            yield lines, np.array(cells, object).reshape(len(lines), -1)

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row of data, at full width, with the number of its first line."""
        width, first_name = self.outline.width, self.names[0]
        for line, row in self._records():
            first = row[0].strip()
            if not first and not any(map(str.strip, row)):
                continue
            repeats = first == first_name and [clean_text(cell) for cell in row] == self.names
            if repeats or (first.startswith("#") and (len(row) != width or first[1:2] == " ")):
                self.skipped.append(self.lines[line - 1])
            else:
                yield line, row if len(row) == width else self._resized(row, line)

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        separator, at = self.outline.separator, self.outline.start
        while at < self.outline.stop:
            line = self.lines[at]
            if '"' in line:
                row, taken = self._quoted_record(at)
            else:
                row, taken = line.split(None if separator == " " else separator) or [""], 1
            yield at + 1, row
            at += taken

    def _quoted_record(self, at: int) -> tuple[list[str], int]:
        """The row that starts at `lines[at]`, and how many lines it takes."""
        rest = (self.lines[i].rstrip(" ") + "\n" for i in range(at, self.outline.stop))
        separator = self.outline.separator
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            return next(reader), reader.line_num
        except csv.Error:
            raise InputError(
                f"{self.path}, line {at + 1}: a quotation mark in {quoted(self.lines[at])} is not "
                'closed at the end of its cell. Close it, and double those inside a cell ("").'
            ) from None

    def _resized(self, row: list[str], line: int) -> list[str]:
        """Stray separators at the end of a row or of the header do no harm."""
        width = self.outline.width
        unnamed = self.outline.header is not None and not any(self.names[len(row) :])
        if any(map(str.strip, row[width:])) or (len(row) < width and not unnamed):
            remedy = "Complete the line or delete it; the file may have been cut short."
            if len(row) > width:
                remedy = f"Put quotes around cells that hold a {self.outline.separator!r}."
            raise InputError(
                f"{self.path}, line {line}: {quoted(self.lines[line - 1])} has "
                f"{counted(len(row), 'cell')}, but the table has {width:,}. {remedy}"
            )
        return (row + [""] * width)[:width]

    def _notes(self) -> list[str]:
        notes = ["Read commas as decimal marks."] if self.decimal == "," else []
        if self.skipped:
            count = counted(len(self.skipped), "line")
            notes.append(f"Skipped {count} of comments or headers: {quoted(self.skipped[0])}.")
        return notes


def _may_be_text(cell: str) -> bool:
    return cell.strip().lower() not in ("", "nan", "null") and kind_of(cell) is not Kind.NUMBER


def _cleaned(cells: np.ndarray) -> np.ndarray:
    codes, distinct = pd.factorize(cells)
    return np.array([clean_text(cell) for cell in distinct], object)[codes]
