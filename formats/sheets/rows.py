"""Checking and cleaning up the rows of a delimited file, before pandas parses them.

On its own, pandas would silently pad a short row, and would lose track of the line numbers.
"""

import csv
from io import StringIO
from pathlib import Path

from qosdx.core.errors import InputError
from qosdx.core.wording import counted, quoted
from qosdx.formats.sheets.cells import clean_text
from qosdx.formats.sheets.outline import Outline


def regular_rows(outline: Outline, path: Path) -> tuple[str, list[int]]:
    """Return the rows of data as delimited text, and the line number of each row.

    Blank lines, comments and repeated headers are dropped, and every row gets one cell for each
    column.

    Raises:
        InputError: If a row has the wrong length, or a quotation mark is not closed.
    """
    separator, names = outline.separator, outline.names
    lines = outline.text[outline.rows].split("\n")
    spaced = (line.expandtabs().strip() if separator == " " else line.rstrip(" ") for line in lines)
    dialect = {"delimiter": separator, "skipinitialspace": True, "strict": True}
    reader = csv.reader((line + "\n" for line in spaced), **dialect)  # type: ignore[arg-type]
    body, kept, skipped, at = StringIO(), [], [], 0
    writer = csv.writer(body, delimiter=separator, quoting=csv.QUOTE_ALL)
    try:
        for row in reader:
            if _is_aside(row, names):
                skipped.append(lines[at])
            elif any(map(str.strip, row)):
                writer.writerow(row if len(row) == len(names) else _resized(row, outline))
                kept.append(outline.first_line + at)
            at = reader.line_num
    except (csv.Error, InputError) as error:
        line = quoted(lines[at])
        unclosed = (
            f"a quotation mark in {line} is not closed at the end of its cell. "
            'Close it, and double those inside a cell ("").'
        )
        problem = f"{line} {error}" if isinstance(error, InputError) else unclosed
        raise InputError(f"{path}, line {outline.first_line + at}: {problem}") from None
    if skipped:
        count = counted(len(skipped), "line")
        outline.notes.append(f"Skipped {count} of comments or headers: {quoted(skipped[0])}.")
    return body.getvalue(), kept


def _is_aside(row: list[str], names: list[str]) -> bool:
    """Return whether `row` is a comment or a repetition of the header."""
    first = row[0].strip() if row else ""
    if first.startswith("#"):
        # A full row whose first cell just starts with "#" is data.
        is_full_row = len(row) == len(names) and any(row[1:])
        if not is_full_row:
            return True
    return first == names[0] and any(names) and [clean_text(cell) for cell in row] == names


def _resized(row: list[str], outline: Outline) -> list[str]:
    """Return `row` padded or trimmed to the width of the table.

    This forgives stray separators at the end of the row or of the header.

    Raises:
        InputError: If the length differs for any other reason.
    """
    names, width = outline.names, len(outline.names)
    problem = f"has {counted(len(row), 'cell')}, but the table has {width:,}."
    if any(map(str.strip, row[width:])):
        raise InputError(f"{problem} Put quotes around cells that hold a {outline.separator!r}.")
    lacks_a_named_cell = any(names[len(row) :])
    if len(row) < width and (lacks_a_named_cell or not any(names)):
        raise InputError(f"{problem} Complete the line or delete it; the file may be cut short.")
    return (row + [""] * width)[:width]
