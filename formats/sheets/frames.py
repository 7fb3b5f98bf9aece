"""Reading Parquet and JSON lines files into a sheet: a table whose columns are numbers or text.

Both are first loaded whole into a DataFrame. The readers take a function `is_text`, which says by a
column's name whether that column must stay text even if it holds digits.
"""

import json
from io import BytesIO
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pandas as pd

from qosdx.core.errors import InputError
from qosdx.formats.sheets.cells import clean_text
from qosdx.formats.sheets.numeric import read_numbers
from qosdx.formats.sheets.sheet import IsText, Sheet, as_text
from qosdx.formats.text import check_empty_cells, damaged, size_limit_bytes, too_large

_FLOAT_BYTES = 8


def is_parquet(data: bytes) -> bool:
    """Return whether `data` begins as a Parquet file does, and not as a column called PAR1."""
    return data.startswith(b"PAR1\x15")


def read_parquet(data: bytes, path: Path, is_text: IsText) -> Sheet:
    """Return the content of a Parquet file as a sheet.

    A partition folder in `path`, such as host=web, becomes a column too if `is_text` accepts its
    key.

    Raises:
        InputError: If pyarrow is missing, or if the file is damaged, empty or too large.
    """  # noqa: DOC501 - `damaged` and `too_large` return an InputError.
    try:
        import pyarrow.parquet as pq
    except ImportError:
        raise InputError(
            f"{path} is a Parquet file, which needs pyarrow: pip install 'qosdx[parquet]'."
        ) from None
    try:
        about = pq.read_metadata(BytesIO(data))
        stored = sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups))
        size = max(stored, about.num_rows * about.num_columns * _FLOAT_BYTES)
        frame = pd.read_parquet(BytesIO(data)) if size <= size_limit_bytes() else None
    except Exception as error:
        raise damaged(path, "a Parquet file", error) from None
    if frame is None:
        raise too_large(f"{path} when decompressed", size_limit_bytes())
    if any(frame.index.names) or isinstance(frame.index, pd.DatetimeIndex):
        frame = frame.reset_index(allow_duplicates=True)
    for key, _, value in (unquote(part).partition("=") for part in path.parent.parts):
        if value and is_text(key) and key not in frame:
            frame[key] = value
    return _sheet(frame, path, is_text)


def read_json_lines(text: str, path: Path, is_text: IsText) -> Sheet:
    """Return text that has one JSON record on each line as a sheet.

    Nested keys are joined with dots.

    Raises:
        InputError: If a line is not a record, the records' keys differ too much, or a word stands
            among numbers.
    """
    records, lines = [], []
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            try:
                records.append(_flattened({**json.loads(line)}))
            except (ValueError, TypeError, RecursionError):
                raise InputError(
                    f"{path}, line {number}: not a JSON record like the first. Complete the line "
                    "or delete it."
                ) from None
            lines.append(number)
    keys = set().union(*records)
    check_empty_cells(
        f"{path}, with {len(keys):,} different keys on {len(records):,} lines,",
        len(keys) * len(records) - sum(map(len, records)),
        "Give all records the same keys, such as time, host and value",
    )
    sheet = _sheet(pd.DataFrame(records).rename(columns=clean_text), path, is_text)
    sheet.lines, sheet.row_word = np.array(lines), "line"
    # JSON's types, unlike Parquet's, say little, because many programs write numbers in quotes.
    sheet.texts = {at: as_text(pd.Series(cells), clean_text) for at, cells in sheet.texts.items()}
    read_numbers(sheet, [at for at in sheet.texts if not is_text(sheet.names[at])], ".", False)
    return sheet


def _flattened(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Return a record without nesting, so that {"a": {"b": 1}} becomes {"a.b": 1}.

    A record's own values come before the nested ones.
    """
    flat = {prefix + key: value for key, value in record.items() if not isinstance(value, dict)}
    for key, value in record.items():
        if isinstance(value, dict):
            flat |= _flattened(value, f"{prefix}{key}.")
    return flat


def _sheet(frame: pd.DataFrame, path: Path, is_text: IsText) -> Sheet:
    """Return `frame` as a sheet, with its timestamps as ISO text and its rows counted from 1.

    Raises:
        InputError: If the frame is empty.
    """
    if frame.empty:
        raise InputError(f"{path} has no rows. Export it again.")
    names = [str(name) for name in frame.columns]
    lines = np.arange(len(frame)) + 1
    sheet = Sheet(path, names, np.full(frame.shape, np.nan), {}, lines, row_word="row")
    for column, (_, cells) in enumerate(frame.items()):
        kind = pd.api.types.infer_dtype(cells)
        if kind == "timedelta64" and not is_text(names[column]):
            sheet.numbers[:, column] = cells.dt.total_seconds()
        elif kind in ("floating", "integer", "decimal", "empty") and not is_text(names[column]):
            sheet.numbers[:, column] = cells.to_numpy(float, na_value=np.nan)
        else:
            sheet.texts[column] = as_text(cells.map(str, "ignore") if cells.dtype == "O" else cells)
    return sheet
