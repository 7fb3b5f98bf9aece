"""Finding the key columns of a long table.

A *long* table has one row for each sample. Its *key* columns, such as `host` and `metric`, say
which series a row belongs to. A table without key columns is wide: each column is a series.
"""

import re

import numpy as np
import pandas as pd

from qosdx.core.wording import listed, quoted
from qosdx.formats.names.labels import STATE_TAGS
from qosdx.formats.names.vocabulary import CPU_STATES, is_measure, resource_in
from qosdx.formats.sheets.sheet import Column, Sheet
from qosdx.formats.stated import Question

_SERVER_COLUMN = re.compile(
    r"(?:host|server|node|instance|machine|vm|pod|container|computer|series)(?:[ _.-]?(?:name|id))?"
    r"|ip(?:[ _]?address)?|addr(?:ess)?",
    re.IGNORECASE,
)
_METRIC_COLUMN = re.compile(
    r"_*(?:metric|measure(?:ment)?|field|counter|variable|kpi)(?:[ _]?name)?|__name__",
    re.IGNORECASE,
)
_METRIC_ID = re.compile(r"(?:item|metric|counter)[ _]?id", re.IGNORECASE)
_MOST_METRICS = 1000  # A column with more distinct cells than this holds something else.
# A column names series if it tells apart this many times as many samples as the time alone.
_LEAST_GAIN = 1.2


def names_servers(name: str) -> bool:
    """Return whether a column called `name` may hold server names, even numeric ones like 007."""
    return _SERVER_COLUMN.fullmatch(name) is not None


def names_metrics(sheet: Sheet, column: int) -> bool:
    """Return whether the column's cells say what is measured, as `cpu` or `idle` do."""
    if column not in sheet.texts:
        return False
    is_state = sheet.names[column] in STATE_TAGS and set(sheet.texts[column].unique()) <= CPU_STATES
    if is_state or _METRIC_COLUMN.fullmatch(sheet.names[column]):
        return True
    # Under any heading, a column names metrics if its cells vary and one is like "CPU usage".
    cells = sheet.texts[column].categories
    if names_servers(sheet.names[column]) or not 1 < len(cells) <= _MOST_METRICS:
        return False
    has_cpu = any(resource_in(cell) == "cpu" and is_measure(cell) for cell in cells)
    return has_cpu and len(sheet.texts[column].unique()) > 1


def key_columns(
    sheet: Sheet, columns: list[int], moments: np.ndarray, seconds: np.ndarray, server: int | None
) -> list[int]:
    """Return the columns that identify the series of each row, or none for a wide table.

    These are the server's column, the metric's column, and any others that tell apart the rows with
    the same time.

    Args:
        sheet: The table.
        columns: The candidates, which are the columns that hold neither times nor stated values.
        moments: For each row, the number of its time among the distinct times.
        seconds: The time of each row.
        server: The column that the user stated as the servers', if any.

    Raises:
        Question: If several columns could name the servers, or only metric IDs tell series apart.
    """
    texts = [column for column in columns if column in sheet.texts]
    named = [c for c in texts if names_servers(sheet.names[c])] if server is None else [server]
    keys = named[:1]
    keys += [c for c in texts if names_metrics(sheet, c) and c not in keys]
    # `samples` has a code for each row. Rows share a code if the time and the keys do not yet tell
    # them apart.
    samples = combined([sheet.column(column) for column in keys], moments)
    numeric = [column for column in columns if column not in sheet.texts]
    if _count(samples) * _LEAST_GAIN <= len(samples):
        most = np.bincount(samples).max()
        ids = []
        if len(numeric) > 1:  # A lone numeric column holds the values.
            ids = [c for c in numeric if may_be_ids(sheet.numbers[:, c], most)]
        if not named:
            _ask_if_several(
                sheet, [column for column in texts if column not in keys] or ids, samples
            )
        for column in texts + ids:
            refined = combined([sheet.column(column)], samples)
            if _count(refined) >= _count(samples) * _LEAST_GAIN:
                keys, samples = [*keys, column], refined
    ids = [column for column in numeric if re.search(r"(?:\b|_)id$", sheet.names[column].lower())]
    if not keys:  # Series that are sampled at staggered times never share a time.
        staggered = [c for c in texts + ids if _interleaves(sheet.column(c), seconds)]
        keys = staggered[:1]
    for column in columns:
        if column != server and _METRIC_ID.fullmatch(sheet.names[column]):
            _ask_about_ids(sheet, column, [key for key in keys if key != column])
    return keys


def _ask_about_ids(sheet: Sheet, column: int, keys: list[int]) -> None:
    """Check that a column of metric IDs, such as Zabbix's `itemid`, adds nothing to the `keys`.

    Raises:
        Question: If only those IDs tell some series apart, since they may be different metrics.
    """
    series = combined([sheet.column(key) for key in keys], np.zeros(len(sheet.lines), int))
    if _count(combined([sheet.column(column)], series)) > _count(series):
        name = sheet.label(column)
        raise Question(
            f"{sheet.path}: {quoted(name)} numbers the series, and they may be different metrics. "
            "Export them with the names of their servers and metrics, unless each is one server.",
            [("server", name)],
        )


def _ask_if_several(sheet: Sheet, columns: list[int], samples: np.ndarray) -> None:
    """Check that the columns that could name the servers agree on how to group the rows.

    Raises:
        Question: If several columns each tell all rows apart, but group them differently.
    """
    most = np.bincount(samples).max()
    ways = {}  # This maps each way to group the rows to a column that groups them so.
    for column in columns:
        cells = sheet.column(column)
        tells_rows_apart = _count(combined([cells], samples)) == len(samples)
        if tells_rows_apart and len(pd.unique(cells)) <= 1.5 * most:
            ways[pd.factorize(cells)[0].tobytes()] = sheet.label(column)
    if len(ways) > 1:
        problem = f"{sheet.path}: each of {listed(ways.values())} could name the servers."
        raise Question(problem, [("server", name) for name in ways.values()])


def combined(columns: list[Column], groups: np.ndarray) -> np.ndarray:
    """Return a code for each row that identifies its combination of group and cells in `columns`.

    The codes are kept small enough to index an array.
    """
    for cells in columns:
        codes = cells.codes if isinstance(cells, pd.Categorical) else pd.factorize(cells)[0] + 1
        groups = groups * (int(codes.max()) + 1) + codes
        if groups.max() > 2 * len(groups):
            groups = pd.factorize(groups)[0]
    return groups


def _count(groups: np.ndarray) -> int:
    """Return the number of distinct codes in `groups`."""
    return int(np.count_nonzero(np.bincount(groups)))


def may_be_ids(numbers: np.ndarray, most_at_once: int) -> bool:
    """Return whether `numbers` could be the IDs of series rather than measurements.

    IDs are whole numbers that repeat, and there are hardly more distinct ones than `most_at_once`,
    the largest number of rows that share a time.
    """
    if not np.isfinite(numbers).all() or (numbers % 1).any():
        return False
    most_distinct = min(1.5 * most_at_once, len(numbers) / 2)
    return len(np.unique(numbers)) <= most_distinct


def _interleaves(cells: Column, seconds: np.ndarray) -> bool:
    """Return whether `cells` name series that are each sampled evenly, but at staggered times."""
    codes = pd.factorize(cells)[0]
    order = np.lexsort((seconds, codes))
    own = np.diff(seconds[order])[np.diff(codes[order]) == 0]  # the intervals within each series
    if 2 * len(own) <= len(cells):
        return False
    step = np.median(own)
    even = np.mean(np.abs(own - step) < step / 10) > 0.8
    return bool(even and step > 1.5 * np.ptp(seconds) / len(seconds))
