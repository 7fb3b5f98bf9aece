"""The rows of a delimited file, a chunk at a time, each with its line number."""

import csv
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise, repeat
from pathlib import Path

import numpy as np

from qosdx.core.errors import InputError
from qosdx.core.wording import counted, quoted
from qosdx.formats.cells import clean_text, parse_numbers
from qosdx.formats.outline import Outline

_CHUNK_CELLS = 200_000


@dataclass(frozen=True)
class SplitChunk:
    """Any rows, cut into cells."""

    lines: Sequence[int]
    table: np.ndarray

    def cells(self, columns: list[int]) -> np.ndarray:
        """These columns as an array of str."""
        return self.table[:, columns]

    def numbers(self, columns: list[int], decimal: str) -> tuple[np.ndarray, np.ndarray]:
        """These columns as `parse_numbers` reads them."""
        return parse_numbers(self.cells(columns), decimal)


@dataclass(frozen=True)
class PlainChunk:
    """Complete rows without quotes, which NumPy can read without a Python string for each cell."""

    lines: Sequence[int]
    rows: list[str]
    separator: str

    def cells(self, columns: list[int]) -> np.ndarray:
        """These columns as an array of str."""
        return self._load(self.rows, columns, object)

    def numbers(self, columns: list[int], decimal: str) -> tuple[np.ndarray, np.ndarray]:
        """These columns as `parse_numbers` reads them."""
        if decimal == ".":
            with suppress(ValueError):
                numbers = self._load(self._with_nans(), columns, float)
                return numbers, np.zeros(numbers.shape, bool)
        return parse_numbers(self.cells(columns), decimal)

    def _with_nans(self) -> list[str]:
        """The rows with "nan" in each empty cell, which NumPy would refuse."""
        data = ("\n".join(self.rows) + "\n").encode()
        codes = np.frombuffer(data, np.uint8)
        ends = (codes == ord(self.separator)) | (codes == ord("\n"))
        empty = (np.flatnonzero(ends[:-1] & ends[1:]) + 1).tolist()
        if not empty:
            return self.rows
        pieces = (data[start:stop] for start, stop in pairwise([0, *empty, len(data) - 1]))
        return b"nan".join(pieces).decode().split("\n")

    def _load(self, rows: list[str], columns: list[int], dtype: type) -> np.ndarray:
        return np.loadtxt(rows, dtype, None, self.separator, usecols=columns, ndmin=2)


Chunk = SplitChunk | PlainChunk


class Chunks:
    """The rows in an outline. `skipped` collects the comments and repeated headers among them."""

    def __init__(self, path: Path, lines: list[str], outline: Outline) -> None:
        self.path, self.lines, self.outline = path, lines, outline
        self.names = outline.header or [""] * outline.width
        self.skipped: list[str] = []

    def __iter__(self) -> Iterator[Chunk]:
        at = self.outline.start
        while at < self.outline.stop:
            stop = min(self.outline.stop, at + max(1, _CHUNK_CELLS // self.outline.width))
            rows = self.lines[at:stop]
            if self._are_plain(rows):
                yield PlainChunk(range(at + 1, stop + 1), rows, self.outline.separator)
                at = stop
                continue
            lines, cells = [], []
            while at < stop:
                row, taken = self._record(at)
                if self._is_data(row, at):
                    lines.append(at + 1)
                    cells += row if len(row) == self.outline.width else self._resized(row, at)
                at += taken
            if lines:
                yield SplitChunk(lines, np.array(cells, object).reshape(len(lines), -1))

    def _are_plain(self, rows: list[str]) -> bool:
        """Whether each line is surely one complete row of data."""
        separator = self.outline.separator
        if separator == " " or any(map(str.__contains__, rows, repeat('"'))):
            return False
        if set(map(str.count, rows, repeat(separator))) != {self.outline.width - 1}:
            return False
        starts = {row.partition(separator)[0] for row in rows}
        return all(
            start.strip()[:1] not in ("", "#") and start.strip() != self.names[0]
            for start in starts
        )

    def _is_data(self, row: list[str], at: int) -> bool:
        first = row[0].strip()
        if not first and not any(map(str.strip, row)):
            return False
        repeats = first == self.names[0] and [clean_text(cell) for cell in row] == self.names
        comments = first.startswith("#") and (len(row) != self.outline.width or not any(row[1:]))
        if repeats or comments:
            self.skipped.append(self.lines[at])
        return not (repeats or comments)

    def _record(self, at: int) -> tuple[list[str], int]:
        """The row that starts at `lines[at]`, and how many lines it takes."""
        separator = self.outline.separator
        if '"' not in self.lines[at]:
            return self.lines[at].split(None if separator == " " else separator) or [""], 1
        rest = (self.lines[i].rstrip(" ") + "\n" for i in range(at, self.outline.stop))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            return next(reader), reader.line_num
        except csv.Error:
            raise InputError(
                f"{self.path}, line {at + 1}: a quotation mark in {quoted(self.lines[at])} is not "
                'closed at the end of its cell. Close it, and double those inside a cell ("").'
            ) from None

    def _resized(self, row: list[str], at: int) -> list[str]:
        """Stray separators at the end of a row or of the header do no harm."""
        width = self.outline.width
        unnamed = self.outline.header is not None and not any(self.names[len(row) :])
        if any(map(str.strip, row[width:])) or (len(row) < width and not unnamed):
            remedy = "Complete the line or delete it; the file may have been cut short."
            if len(row) > width:
                remedy = f"Put quotes around cells that hold a {self.outline.separator!r}."
            raise InputError(
                f"{self.path}, line {at + 1}: {quoted(self.lines[at])} has "
                f"{counted(len(row), 'cell')}, but the table has {width:,}. {remedy}"
            )
        return (row + [""] * width)[:width]
