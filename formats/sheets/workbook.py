"""Converting each sheet of an Excel workbook to CSV text, so that the CSV reader serves both."""

import csv
import re
import warnings
from datetime import datetime, time, timedelta
from functools import cache
from io import BytesIO, StringIO
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from qosdx.core.errors import InputError
from qosdx.core.wording import counted, listed, quoted
from qosdx.formats.sheets.cells import Kind, kind_of
from qosdx.formats.text import check_empty_cells, damaged, size_limit_bytes, too_large

Rows = list[list[str]]

_LEAST_ROWS = 3  # A sheet with numbers in fewer rows than this holds notes, and no table.
# Excel counts days from 1900 or 1904, so a date up to this year may stand for only a time of day.
_LAST_YEAR_ZERO = 1904
# This matches the literal parts of a number format, which are displayed but have no other effect.
_LITERAL = re.compile(r'"[^"]*"|[\\_*].')


def is_workbook(data: bytes) -> bool:
    """Return whether `data` is the content of an .xlsx file."""
    return data.startswith(b"PK\x03\x04") and b"xl/workbook.xml" in data


def read_workbook(data: bytes, path: Path, notes: list[str]) -> dict[str, str]:
    """Return the CSV text of each visible sheet that holds a table, by the sheet's name.

    If no sheet holds a table, all visible sheets with values are returned. Line n of the text is
    row n of the sheet. What is skipped is added to `notes`.

    Raises:
        InputError: If the workbook is damaged or too large, or has no visible sheet with values.
        MemoryError: If the memory runs out. That is not reported as damage.
    """  # noqa: DOC501 - `damaged` returns an InputError.
    try:
        # openpyxl warns of styles and extensions that it drops, which do not matter here.
        with warnings.catch_warnings(action="ignore"):
            sheets = _visible_sheets(data, path, notes)
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise damaged(path, "a workbook", error) from None
    tables = {name: rows for name, rows in sheets.items() if _holds_table(rows)} or sheets
    if others := [name for name in sheets if name not in tables]:
        notes.append(f"Skipped the sheets that hold no table of numbers: {listed(others)}.")
    return {name: _as_csv(rows) for name, rows in tables.items()}


def _visible_sheets(data: bytes, path: Path, notes: list[str]) -> dict[str, Rows]:
    """Return the rows of each visible sheet that has values.

    Raises:
        InputError: If there is no such sheet, or the workbook is too large when decompressed.
    """  # noqa: DOC501 - `too_large` returns an InputError.
    from openpyxl import load_workbook

    archive = ZipFile(BytesIO(data))
    if sum(member.file_size for member in archive.infolist()) > size_limit_bytes():
        raise too_large(f"{path} when decompressed", size_limit_bytes())
    # A program that writes formulas stores nothing as their results, or 0 along with this flag.
    is_stale = b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
    placeholders = (None, 0) if is_stale else (None,)
    with_formulas = cache(lambda: load_workbook(BytesIO(data), read_only=True))
    sheets, hidden = {}, []
    for sheet in load_workbook(BytesIO(data), read_only=True, data_only=True).worksheets:
        if sheet.sheet_state != "visible":
            hidden.append(sheet.title)
            continue
        rows, doubtful = _read_cells(sheet, path, placeholders)
        if doubtful:
            _empty_formulas(with_formulas()[sheet.title], rows, doubtful, notes)
        if any(map(any, rows)):
            sheets[sheet.title] = rows
    if hidden:
        notes.append(f"Skipped the hidden sheets: {listed(hidden)}.")
    if not sheets:
        remedy = " ".join(notes) or "Export it again."
        raise InputError(f"{path} has no visible sheet with values. {remedy}")
    return sheets


def _read_cells(sheet: Any, path: Path, placeholders: tuple[Any, ...]) -> tuple[Rows, set[str]]:
    """Return the text of the cells, and the addresses of those whose value is in `placeholders`.

    Such a cell may hold a formula whose result was never calculated.
    """
    from openpyxl.cell.read_only import EMPTY_CELL

    sheet.reset_dimensions()  # Some programs declare a wrong size, or the whole sheet.
    rows: Rows = []
    doubtful, width, filled = set(), 0, 0
    for number, row in enumerate(sheet.iter_rows(), 1):
        stored = [cell for cell in row if cell is not EMPTY_CELL]
        doubtful |= {c.coordinate for c in stored if c.data_type == "n" and c.value in placeholders}
        if cells := [cell for cell in stored if cell.value is not None]:
            width, filled = max(width, cells[-1].column), filled + len(cells)
            check_empty_cells(
                f"{path}, sheet {quoted(sheet.title)}, up to the cell {cells[-1].coordinate},",
                number * width - filled,
                "Delete the stray cells outside the table",
            )
            rows += [[]] * (number - 1 - len(rows))
            rows.append([_as_text(cell) for cell in row[: cells[-1].column]])
    return rows, doubtful


def _empty_formulas(sheet: Any, rows: Rows, doubtful: set[str], notes: list[str]) -> None:
    """Empty those of the `doubtful` cells that hold a formula, since it was never calculated."""
    sheet.reset_dimensions()
    formulas = [
        cell
        for row in sheet.iter_rows()
        for cell in row
        if cell.data_type == "f" and cell.coordinate in doubtful
    ]
    for cell in formulas:
        if cell.row <= len(rows) and cell.column <= len(rows[cell.row - 1]):
            rows[cell.row - 1][cell.column - 1] = ""
    if formulas:
        notes.append(
            f"The sheet {quoted(sheet.title)} has {counted(len(formulas), 'formula')} without a "
            f"stored result, the first in {formulas[0].coordinate}. To have them read, open the "
            "workbook in Excel and save it."
        )


def _as_text(cell: Any) -> str:
    """Return the cell as Excel would write it to CSV, but with all digits and with ISO dates."""
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, timedelta):
        hours, rest = divmod(value, timedelta(hours=1))
        return f"{hours}:{(datetime.min + rest).time().isoformat().removeprefix('00:')}"
    if isinstance(value, datetime):
        shown = _LITERAL.sub("", cell.number_format).lower()
        if value.year <= _LAST_YEAR_ZERO and "y" not in shown and "d" not in shown:
            return str(value.time())
        is_only_a_date = value.time() == time() and "h" not in shown
        return str(value.date() if is_only_a_date else value)
    if type(value) in (int, float):
        return _number_as_text(value, cell.number_format)
    return str(value)


def _number_as_text(value: float, number_format: str) -> str:
    """Return `value` as text, with the percent sign or the leading zeros of its number format."""
    if "%" in _LITERAL.sub("", number_format):
        return f"{100 * value:.15g}%"  # Excel keeps 15 digits, and the rest is rounding.
    text = str(value).removesuffix(".0")
    if "%" in number_format:
        return f"{text}%"
    return text.zfill(len(number_format)) if set(number_format) == {"0"} else text


def _holds_table(rows: Rows) -> bool:
    """Return whether the rows have enough numbers to be a table rather than notes."""
    counts = (sum(kind_of(cell) is Kind.NUMBER for cell in row) for row in rows)
    first_counts = list(islice(filter(None, counts), _LEAST_ROWS))  # of the rows that have numbers
    # A table with a row for each server can be short, but then its rows are long.
    is_wide = any(count >= _LEAST_ROWS for count in first_counts)
    return len(first_counts) == _LEAST_ROWS or is_wide


def _as_csv(rows: Rows) -> str:
    """Return the rows as CSV text, with each padded to the width of the longest."""
    text, width = StringIO(), max(map(len, rows))
    writer = csv.writer(text, lineterminator="\n")
    for row in rows:
        writer.writerow(row + [""] * (width - len(row)))
    return text.getvalue()
