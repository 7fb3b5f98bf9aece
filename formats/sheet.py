"""A table as it stands in one file, before anyone decides what its columns mean."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from qosdx.core.errors import InputError
from qosdx.core.wording import quoted

# Says, by its name, whether a column stays text even if it holds digits.
IsText = Callable[[str], bool]


@dataclass(frozen=True)
class Sheet:
    """Column `i` is `texts[i]` if there is one, and else `numbers[:, i]`."""

    path: Path
    names: list[str]  # "" where the file gives none
    numbers: np.ndarray
    texts: dict[int, np.ndarray]
    lines: np.ndarray
    notes: list[str] = field(default_factory=list)
    row_word: str = "line"

    def label(self, column: int) -> str:
        """The column's name, or its position if it has none."""
        return self.names[column] or f"column {column + 1}"

    def column(self, column: int) -> np.ndarray:
        """An array of str or of float."""
        return self.texts[column] if column in self.texts else self.numbers[:, column]

    def columns(self) -> list[int]:
        """All but the nameless, empty ones that stray separators leave."""
        return [
            column
            for column, name in enumerate(self.names)
            if name or column in self.texts or not np.isnan(self.numbers[:, column]).all()
        ]

    def take(self, rows: np.ndarray) -> Sheet:
        """The same sheet with only these rows."""
        texts = {column: cells[rows] for column, cells in self.texts.items()}
        return replace(self, numbers=self.numbers[rows], texts=texts, lines=self.lines[rows])

    def error(self, row: int, column: int, problem: str) -> InputError:
        """An error that names one cell."""
        return cell_error(
            self.path, f"{self.row_word} {self.lines[row]}", self.names, column, problem
        )


def cell_error(path: Path, row: str, names: list[str], column: int, problem: str) -> InputError:
    """An error that names the file, the row and the column."""
    name = quoted(names[column]) if names[column] else column + 1
    return InputError(f"{path}, {row}, column {name}: {problem}")
