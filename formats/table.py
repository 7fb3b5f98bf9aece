"""A table of snapshots: one row a record, numbers as numbers and text as text."""

import io
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import pandas as pd

from qosdx.formats.files import unescape_cell
from qosdx.formats.text import read_text


def read_table(path: Path, *, text_columns: Collection[str] = ()) -> pd.DataFrame:
    """Numeric columns as float64, the others as text, indexed by the file's line numbers."""
    table = pd.read_csv(io.StringIO(read_text(path)), dtype=str, keep_default_na=False)
    table = table.map(unescape_cell).rename(columns=unescape_cell)
    for name in table.columns.difference(list(text_columns)):
        with suppress(ValueError):
            table[name] = [float(cell or "nan") for cell in table[name]]
    return table.set_axis(table.index + 2)
