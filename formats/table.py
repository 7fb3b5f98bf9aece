"""Reading a table with one record in each row, such as labelled snapshots, into a DataFrame.

Unlike telemetry, such a table is returned as it stands. No column is taken for a time or a server.
"""

import re
import warnings
from collections import Counter
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from qosdx.core.errors import InputError
from qosdx.core.wording import listed, quoted
from qosdx.formats.notes import lookalikes
from qosdx.formats.sheets.delimited import read_delimited
from qosdx.formats.sheets.frames import is_parquet, read_json_lines, read_parquet
from qosdx.formats.sheets.sheet import IsText, Sheet
from qosdx.formats.sheets.workbook import is_workbook, read_workbook
from qosdx.formats.sources.responses import is_json, is_json_lines
from qosdx.formats.text import decode, read_bytes

# This matches a number with a currency sign or a unit, such as "$12" or "250 ms".
_QUANTITY = re.compile(r"[$\u20ac\u00a3] ?[-\d.,]+|-?\d[\d.,]* ?[^\d\s_]{1,6}")


def read_table(path: Path, *, text_columns: Collection[str] = ()) -> pd.DataFrame:
    r"""Read a table that has a header, and one record in each row.

    The file may be delimited text such as CSV, JSON lines, Parquet, or an Excel workbook of one
    sheet, and may be compressed. It is recognised by its content. Whatever is skipped or looks
    doubtful is reported as a warning.

    Args:
        path: The file to read.
        text_columns: Columns that stay text even if they hold digits, such as an id "007". They are
            found in any letter case, and get the spelling that is given here.

    Returns:
        The table, indexed by the file's line numbers, or for Parquet by rows from 1. A column is
        float64, unless it holds more words than numbers, in which case it is text.

    Raises:
        InputError: If the file is missing, damaged or too large; if it has no header, no rows,
            several sheets or a repeated column name; or if a row has the wrong length, or a word
            stands in a numeric column.

    Examples:
        >>> from pathlib import Path
        >>> from qosdx.formats.table import read_table
        >>> path = Path("snapshots.csv")
        >>> _ = path.write_text("cpu_pct,cause,episode\n97.5,cpu_hog,007\n")
        >>> read_table(path, text_columns=["episode"])
           cpu_pct    cause episode
        2     97.5  cpu_hog     007
    """
    spellings = {name.casefold(): name for name in text_columns}
    notes: list[str] = []
    sheet = read_sheet(Path(path), lambda name: name.casefold() in spellings, notes)
    if not any(sheet.names):
        raise InputError(
            f"{path}, line {sheet.lines[0]}: the table has no header. "
            "Add a first line that names the columns."
        )
    notes, columns = notes + sheet.notes, sheet.columns()
    # A nameless first column is a row index. As a feature, it would give away the order of the
    # rows.
    if not sheet.names[columns[0]]:
        notes.append(f"Left out {sheet.label(columns.pop(0))}, a row index without a name.")
    names = [spellings.get(sheet.label(c).casefold(), sheet.label(c)) for c in columns]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{path} has several columns called {listed(repeated)}. Rename them.")
    notes += _units_in_cells(sheet, spellings)
    notes += [note for cells in sheet.texts.values() for note in lookalikes(cells.categories)]
    for note in notes:
        warnings.warn(f"{path}: {note}", stacklevel=2)
    cells = {
        name: np.asarray(sheet.column(column)) for name, column in zip(names, columns, strict=True)
    }
    return pd.DataFrame(cells, index=sheet.lines)


def _units_in_cells(sheet: Sheet, meant_as_text: Collection[str]) -> list[str]:
    """Return a note for each column that was read as text because its cells have a unit."""
    return [
        f"Column {quoted(sheet.label(column))} is text, since cells such as {quoted(cells[0])} "
        "have a unit. To make it numeric, move the unit to the header."
        for column, cells in sheet.texts.items()
        if sheet.names[column].casefold() not in meant_as_text and _QUANTITY.fullmatch(cells[0])
    ]


def read_sheet(path: Path, is_text: IsText, notes: list[str]) -> Sheet:
    """Return the one table in a file, choosing the reader by the file's content.

    Args:
        path: The file to read.
        is_text: A function that says, given a column's name, whether that column must stay text.
        notes: The list that receives the notes on the file's encoding and its skipped sheets.

    Raises:
        InputError: If the file cannot be read, is one JSON document, or has several sheets.
    """
    data = read_bytes(path)
    if is_parquet(data):
        return read_parquet(data, path, is_text)
    if is_workbook(data):
        sheets = read_workbook(data, path, notes)
        if len(sheets) > 1:
            raise InputError(
                f"{path} has several sheets: {listed(sheets)}. Save the one you mean as CSV."
            )
        [text] = sheets.values()
    else:
        text = decode(data, path, notes=notes)
    if is_json_lines(text):
        return read_json_lines(text, path, is_text)
    if is_json(text):
        raise InputError(f"{path} is JSON, not a table. Give CSV, Parquet, or a record a line.")
    return read_delimited(text, path, is_text)
