"""Parquet files, through the optional pyarrow."""

from pathlib import Path

import numpy as np
import pandas as pd

from qosdx.core.errors import InputError
from qosdx.formats.sheet import IsText, Sheet
from qosdx.formats.text import size_limit_bytes, too_large

_FLOAT_BYTES = 8


def is_parquet(data: bytes) -> bool:
    """Whether `data` begins as a Parquet file does, and not as a column called PAR1."""
    return data.startswith(b"PAR1\x15")


def read_parquet(data: bytes, path: Path, is_text: IsText) -> Sheet:
    """The table in `data`, with its times as ISO text and its rows counted from 1."""
    frame = _frame(data, path)
    if frame.empty:
        raise InputError(f"{path} has no rows. Export it again.")
    if any(frame.index.names) or isinstance(frame.index, pd.DatetimeIndex):
        frame = frame.reset_index(allow_duplicates=True)
    names = [str(name) for name in frame.columns]
    numeric = {
        column
        for column, dtype in enumerate(frame.dtypes)
        if dtype.kind in "fium" and not is_text(names[column])
    }
    numbers = np.full(frame.shape, np.nan)
    texts = {}
    for column, (_, cells) in enumerate(frame.items()):
        if column not in numeric:
            texts[column] = _as_text(cells)
        elif cells.dtype.kind == "m":
            numbers[:, column] = cells.dt.total_seconds()
        else:
            numbers[:, column] = cells.to_numpy(float, na_value=np.nan)
    return Sheet(path, names, numbers, texts, np.arange(len(frame)) + 1, row_word="row")


def _frame(data: bytes, path: Path) -> pd.DataFrame:
    try:
        import pyarrow as pa
        import pyarrow.parquet as pq
    except ImportError:
        raise InputError(
            f"{path} is a Parquet file, which needs pyarrow: pip install 'qosdx[parquet]'."
        ) from None
    limit = size_limit_bytes()
    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        about = file.metadata
        stored = sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups))
        if max(stored, about.num_rows * about.num_columns * _FLOAT_BYTES) > limit:
            raise too_large(f"{path} when decompressed", limit)
        table = file.read()
        for column, field in enumerate(table.schema):
            if pa.types.is_decimal(field.type):
                table = table.set_column(column, field.name, table[column].cast(pa.float64()))
        return table.to_pandas()
    except (pa.ArrowException, OSError) as error:
        raise InputError(
            f"{path} is a Parquet file, but damaged or cut short ({error}). Export it again."
        ) from None


def _as_text(cells: pd.Series) -> np.ndarray:
    codes, distinct = pd.factorize(cells.map(str, "ignore") if cells.dtype == object else cells)
    # A missing value has the code -1.
    return np.array([*map(str, distinct), ""], object)[codes]
