"""CSV and its relatives, read in chunks so that only the text columns are ever held as text."""

import re
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from qosdx.core.errors import InputError
from qosdx.core.wording import counted, quoted
from qosdx.formats.cells import (
    AmbiguousMark,
    Kind,
    clean_text,
    decimal_mark,
    kind_of,
)
from qosdx.formats.chunks import Chunk, Chunks
from qosdx.formats.outline import Outline, find_outline
from qosdx.formats.sheet import IsText, Sheet, cell_error

_DECIMAL = re.compile(r"\s*[-+]?\d+[.,]\d+(?:[eE][-+]?\d+)?\s*")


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
        self.path, self.outline = path, outline
        self.chunks = Chunks(path, lines, outline)
        self.names = self.chunks.names
        self.decimal: str | None = None
        self.number_counts = np.zeros(outline.width, int)
        self.word_counts = np.zeros(outline.width, int)
        self.first_words: dict[int, tuple[int, str]] = {}
        self.only_placeholders: set[int] = set()

    def run(self, asked: set[int], kept: set[int]) -> Sheet:
        """Parse all columns but `asked`. Keep the text of those, of `kept`, and of likely ones."""
        chunks = iter(self.chunks)
        if (first := next(chunks, None)) is None:
            raise InputError(f"{self.path} has no rows below its header. Export it again.")
        columns = list(range(self.outline.width))
        likely = {c for c, cell in enumerate(first.cells(columns)[0]) if _may_be_text(cell)} - asked
        textual = sorted(asked | kept | likely)
        # Apart, since one word takes a whole group off the fast path.
        groups = [sorted(set(columns) - set(textual)), sorted(set(textual) - asked)]
        numbers = np.full((self.outline.stop - self.outline.start, len(columns)), np.nan)
        texts, lines, done = [], [], 0
        for chunk in chain([first], chunks):
            if self.decimal is None and any(groups):
                self.decimal = self._decimal_mark(chunk, groups[0] + groups[1])
            for group in filter(None, groups):
                numbers[done : done + len(chunk.lines), group] = self._parse(chunk, group)
            texts.append(_cleaned(chunk.cells(textual)) if textual else np.empty((0, 0)))
            lines.append(np.array(chunk.lines))
            done += len(chunk.lines)
        self.only_placeholders = {column for column in likely if not self.number_counts[column]}
        by_column = dict(zip(textual, np.concatenate(texts).T, strict=True))
        notes = self.outline.notes + self._notes()
        return Sheet(self.path, self.names, numbers[:done], by_column, np.concatenate(lines), notes)

    def wordy_columns(self) -> set[int]:
        """Columns of text, those that say nothing but "None" or "NA" among them."""
        wordy = np.flatnonzero(self.word_counts > self.number_counts)
        return set(wordy.tolist()) | self.only_placeholders

    def refuse_strays(self, wordy: set[int]) -> None:
        """Name the first word among numbers, or the first number with the other decimal mark."""
        strays = [
            (line, column, word)
            for column, (line, word) in self.first_words.items()
            if column not in wordy or _DECIMAL.fullmatch(word)
        ]
        if strays:
            line, column, word = min(strays)
            problem = "is not a number like the rest of the column. Correct it, or leave it empty."
            if kind_of(word) is Kind.NUMBER:
                problem = f"lacks the file's decimal mark, {self.decimal!r}. Use one throughout."
            place = f"line {line}"
            raise cell_error(self.path, place, self.names, column, f"{quoted(word)} {problem}")

    def _decimal_mark(self, chunk: Chunk, columns: list[int]) -> str | None:
        cells = chunk.cells(columns)
        try:
            return decimal_mark(cells, self.outline.separator)
        except AmbiguousMark as doubt:
            problem = (
                f"the mark in {quoted(cells[doubt.row, doubt.column])} may set off decimals or "
                "thousands. Export the numbers without thousands separators, and with commas "
                "between the columns and a decimal point."
            )
            line = f"line {chunk.lines[doubt.row]}"
            raise cell_error(self.path, line, self.names, columns[doubt.column], problem) from None

    def _parse(self, chunk: Chunk, columns: list[int]) -> np.ndarray:
        numbers, words = chunk.numbers(columns, self.decimal or ".")
        self.number_counts[columns] += (~np.isnan(numbers)).sum(axis=0)
        self.word_counts[columns] += words.sum(axis=0)
        new = [
            at for at in np.flatnonzero(words.any(axis=0)) if columns[at] not in self.first_words
        ]
        if new:
            for at, cells in zip(new, chunk.cells([columns[at] for at in new]).T, strict=True):
                row = int(words[:, at].argmax())
                self.first_words[columns[at]] = (chunk.lines[row], cells[row])
        return numbers

    def _notes(self) -> list[str]:
        notes = ["Read commas as decimal marks."] if self.decimal == "," else []
        if skipped := self.chunks.skipped:
            count = counted(len(skipped), "line")
            notes.append(f"Skipped {count} of comments or headers: {quoted(skipped[0])}.")
        return notes


def _may_be_text(cell: str) -> bool:
    return cell.strip().lower() not in ("", "nan", "null") and kind_of(cell) is not Kind.NUMBER


def _cleaned(cells: np.ndarray) -> np.ndarray:
    codes, distinct = pd.factorize(cells.ravel())
    return np.array([clean_text(cell) for cell in distinct], object)[codes].reshape(cells.shape)
