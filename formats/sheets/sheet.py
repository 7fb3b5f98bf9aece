"""A table as it stands in one file, before anyone decides what its columns mean."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from qosdx.core.errors import InputError, suggest
from qosdx.core.wording import quoted

# Says, by its name, whether a column stays text even if it holds digits.
IsText = Callable[[str], bool]
Column: TypeAlias = pd.Categorical | np.ndarray


@dataclass
class Sheet:
    """Column `i` is `texts[i]` if there is one, and else `numbers[:, i]`."""

    path: Path
    names: list[str]  # "" where the file gives none
    numbers: np.ndarray
    texts: dict[int, pd.Categorical]
    lines: np.ndarray
    notes: list[str] = field(default_factory=list)
    units: dict[int, str] = field(default_factory=dict)  # that the cells had
    row_word: str = "line"
    captions: list[str] = field(default_factory=list)  # titles, and a row of units

    def label(self, column: int) -> str:
        """The column's name, or its position if it has none."""
        return self.names[column] or f"column {column + 1}"

    def column(self, column: int) -> Column:
        return self.texts[column] if column in self.texts else self.numbers[:, column]

    def columns(self) -> list[int]:
        """All but the nameless, empty ones that stray separators leave."""
        return [
            column
            for column, name in enumerate(self.names)
            if name or column in self.texts or not np.isnan(self.numbers[:, column]).all()
        ]

    def find(self, wanted: str, flag: str) -> int:
        """The column with this name, in any letter case, or with this number from 1."""
        labels = [self.label(column) for column in range(len(self.names))]
        folded = [label.casefold() for label in labels]
        numbers = [str(column + 1) for column in range(len(labels))]
        for names, name in (labels, wanted), (folded, wanted.casefold()), (numbers, wanted):
            if name in names:
                return names.index(name)
        choices = suggest(wanted, map(self.label, self.columns()))
        raise InputError(f"{self.path} has no column {quoted(wanted)} for {flag}. {choices}")

    def take(self, rows: np.ndarray) -> Sheet:
        """The same sheet with only these rows."""
        texts = {column: cells[rows] for column, cells in self.texts.items()}
        return replace(self, numbers=self.numbers[rows], texts=texts, lines=self.lines[rows])

    def only(self, columns: Sequence[int]) -> Sheet:
        """The same sheet with only these columns."""
        texts = {at: self.texts[c] for at, c in enumerate(columns) if c in self.texts}
        units = {at: self.units.get(column, "") for at, column in enumerate(columns)}
        names, numbers = [self.names[column] for column in columns], self.numbers[:, columns]
        return replace(self, names=names, numbers=numbers, texts=texts, units=units)

    def error(self, row: int, column: int, problem: str) -> InputError:
        """An error that names the file, the row and the column."""
        name = quoted(self.names[column]) if self.names[column] else column + 1
        place = f"{self.row_word} {self.lines[row]}, column {name}"
        return InputError(f"{self.path}, {place}: {problem}")


def as_text(cells: pd.Series, spell: Callable[..., str] = str) -> pd.Categorical:
    """With its distinct cells in the order in which they first appear. A missing one is ""."""
    codes, distinct = pd.factorize(cells)
    merged, texts = pd.factorize(np.array([*map(spell, distinct.tolist()), ""], object))
    return pd.Categorical.from_codes(merged[codes], pd.Index(texts, object), validate=False)
