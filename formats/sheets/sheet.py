"""The sheet: a table as it stands in one file, before anyone decides what its columns mean."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from qosdx.core.errors import InputError, suggest
from qosdx.core.wording import quoted

# An `IsText` function says, given a column's name, whether it stays text even if it holds digits.
IsText = Callable[[str], bool]
Column: TypeAlias = pd.Categorical | np.ndarray


@dataclass
class Sheet:
    """The columns of one table, each of which is either text or numbers.

    Column `i` is `texts[i]` if that entry exists, and otherwise `numbers[:, i]`.

    Attributes:
        path: The file.
        names: The name of each column, or "" if the file gives none.
        numbers: An array of rows by columns. A missing value, and every cell of text, is NaN.
        texts: The cells of each column of text, by the column's index.
        lines: The position of each row in the file, counted from 1.
        notes: Sentences for the user on what was skipped or assumed in reading the table.
        units: The unit that was written in a column's cells, by the column's index.
        row_word: What messages call a row's position: "line" or "row".
        captions: The titles above the table, and its row of units.
    """

    path: Path
    names: list[str]
    numbers: np.ndarray
    texts: dict[int, pd.Categorical]
    lines: np.ndarray
    notes: list[str] = field(default_factory=list)
    units: dict[int, str] = field(default_factory=dict)
    row_word: str = "line"
    captions: list[str] = field(default_factory=list)

    def label(self, column: int) -> str:
        """Return the column's name, or a label such as "column 3" if it has none."""
        return self.names[column] or f"column {column + 1}"

    def column(self, column: int) -> Column:
        """Return the cells of a column: a Categorical for text, or else an array of floats."""
        return self.texts[column] if column in self.texts else self.numbers[:, column]

    def columns(self) -> list[int]:
        """Return the column indices, without the nameless, empty columns of stray separators."""
        return [
            column
            for column, name in enumerate(self.names)
            if name or column in self.texts or not np.isnan(self.numbers[:, column]).all()
        ]

    def find(self, wanted: str, flag: str) -> int:
        """Return the index of the column that the user calls `wanted` in the option `flag`.

        `wanted` is a name in any letter case, or a position counted from 1.

        Raises:
            InputError: If there is no such column.
        """
        labels = [self.label(column) for column in range(len(self.names))]
        folded = [label.casefold() for label in labels]
        numbers = [str(column + 1) for column in range(len(labels))]
        for names, name in (labels, wanted), (folded, wanted.casefold()), (numbers, wanted):
            if name in names:
                return names.index(name)
        choices = suggest(wanted, map(self.label, self.columns()))
        raise InputError(f"{self.path} has no column {quoted(wanted)} for {flag}. {choices}")

    def take(self, rows: np.ndarray) -> Sheet:
        """Return a copy of the sheet that has only the given rows."""
        texts = {column: cells[rows] for column, cells in self.texts.items()}
        return replace(self, numbers=self.numbers[rows], texts=texts, lines=self.lines[rows])

    def only(self, columns: Sequence[int]) -> Sheet:
        """Return a copy of the sheet that has only the given columns."""
        texts = {at: self.texts[c] for at, c in enumerate(columns) if c in self.texts}
        units = {at: self.units.get(column, "") for at, column in enumerate(columns)}
        names, numbers = [self.names[column] for column in columns], self.numbers[:, columns]
        return replace(self, names=names, numbers=numbers, texts=texts, units=units)

    def error(self, row: int, column: int, problem: str) -> InputError:
        """Return an error that reports `problem` along with the file, the row and the column."""
        name = quoted(self.names[column]) if self.names[column] else column + 1
        place = f"{self.row_word} {self.lines[row]}, column {name}"
        return InputError(f"{self.path}, {place}: {problem}")


def as_text(cells: pd.Series, spell: Callable[..., str] = str) -> pd.Categorical:
    """Return `cells` as a column of text, using `spell` to write each distinct value.

    The categories are in the order in which they first appear. A missing cell becomes "".
    """
    codes, distinct = pd.factorize(cells)
    # A missing cell has the code -1, which picks the "" at the end. Values that are spelled alike
    # are merged.
    spelled = [*map(spell, distinct.tolist()), ""]
    merged, texts = pd.factorize(np.array(spelled, object))
    return pd.Categorical.from_codes(merged[codes], pd.Index(texts, object), validate=False)
