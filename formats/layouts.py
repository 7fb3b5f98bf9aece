"""Turning a sheet of telemetry into blocks, according to the sheet's layout.

A *sheet* is a table of typed columns, as it stands in a file. A *block* is a set of series that
share their times, each labelled with its server and its metric. There are three layouts:

- A *wide* table has a column for each series.
- A *long* table has a row for each sample. Its *key* columns say which series the row belongs to.
- A *transposed* table has a row for each series, and a column for each time.
"""

import re
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from qosdx.core.errors import InputError
from qosdx.core.wording import listed, quoted
from qosdx.formats.block import Block, Label, TimeBase
from qosdx.formats.names import hints
from qosdx.formats.names.keys import combined, key_columns, may_be_ids, names_metrics, names_servers
from qosdx.formats.names.labels import label_names, selector_hints
from qosdx.formats.names.vocabulary import is_generic, is_measure
from qosdx.formats.notes import numbered
from qosdx.formats.sheets.cells import Kind, is_stamp, kind_of, parse_number
from qosdx.formats.sheets.sheet import Sheet
from qosdx.formats.stated import HEADER, Stated
from qosdx.formats.timing.time_column import TIME_NAME, find_times
from qosdx.formats.timing.times import BadTime, Times, parse_times

_SUMMARY_COLUMN = re.compile(r"(?:grand )?total|sum|mean|average|avg", re.IGNORECASE)
# A long table becomes a single block if it has at least this share of the samples that it would
# have with every series sampled at every time.
_NEARLY_FULL = 0.9


def read_layout(sheet: Sheet, stated: Stated, notes: list[str]) -> list[Block]:
    """Return the series in a sheet as blocks, after recognising the sheet's layout.

    Args:
        sheet: The table. Its own notes are passed on to `notes`.
        stated: What the user has stated about the columns.
        notes: The list that receives a sentence for whatever is left out or assumed.

    Raises:
        InputError: If the sheet has no values, or a time, a name or a stated column is wrong.
        Question: If the sheet can be read in several ways.
    """
    notes += sheet.notes
    first_names = sheet.names[:20]
    if not stated.time and 2 * sum(map(is_stamp, first_names)) > len(first_names):
        blocks = [_transposed(sheet, stated)]  # Most of the header consists of times.
    else:
        blocks = []
        for part in _side_by_side(sheet, stated):
            blocks += _read(part, stated, notes)
    found = hints.in_captions(sheet.captions) + selector_hints(sheet.names, stated.server)
    return hints.added(blocks, found)


def _side_by_side(sheet: Sheet, stated: Stated) -> list[Sheet]:
    """Return the separate tables of a sheet in which they stand side by side: `time,cpu,time,mem`.

    Each column of times applies to the columns that follow it. Any other sheet is returned whole.
    """
    starts = [column for column, name in enumerate(sheet.names) if name == sheet.names[0]]
    spans = list(pairwise([*starts, len(sheet.names)]))
    is_time = TIME_NAME.fullmatch(sheet.names[0])
    if stated.value or not is_time or len(spans) < 2:
        return [sheet]
    if any(stop - start < 2 for start, stop in spans):  # Each table needs a column of values.
        return [sheet]
    parts = []
    for start, stop in spans:
        if start in sheet.texts:
            lacks_time = sheet.texts[start] == ""
        else:
            lacks_time = np.isnan(sheet.numbers[:, start])
        if not lacks_time.all():
            parts.append(sheet.only(range(start, stop)).take(~lacks_time))
    return parts


def _read(sheet: Sheet, stated: Stated, notes: list[str]) -> list[Block]:
    """Return the blocks of a wide or a long table. A table is long if it has key columns.

    Raises:
        InputError: If no column holds numeric values.
    """  # noqa: DOC501 - `_no_numbers` returns an InputError.
    by_header = stated.server == HEADER and HEADER not in sheet.names
    server = sheet.find(stated.server, "--server") if stated.server and not by_header else None
    value = sheet.find(stated.value, "--value") if stated.value else None
    times, used = find_times(
        sheet, [c for c in sheet.columns() if c not in (server, value)], stated, notes
    )
    if times.clock is TimeBase.ROWS and (np.diff(sheet.lines) > 1).any():
        notes.append("Skipped lines without values. To mark a missing sample, write NaN.")
    moments = pd.factorize(times.seconds)[0]  # This numbers the distinct times, from 0.
    is_each_time_distinct = moments[-1] == len(moments) - 1
    if server is None and times.clock is not TimeBase.ROWS and is_each_time_distinct:
        _loads_as_numbers(sheet)
    others = [column for column in sheet.columns() if column not in used and column != value]
    keys = [] if by_header else key_columns(sheet, others, moments, times.seconds, server)
    rest = [column for column in others if column not in keys] if value is None else [value]
    values = [column for column in rest if column not in sheet.texts]
    unused = [column for column in rest if column in sheet.texts]
    if not values:
        raise _no_numbers(sheet, unused)
    if unused:
        names = listed(map(sheet.label, unused))
        example = quoted(sheet.texts[unused[0]][0])
        notes.append(f"Left out {names}, for holding text such as {example} and not numbers.")
    odd = [column for column in values if sheet.units.get(column, "") not in ("", "%", "B")]
    if odd and odd != values and not stated.metrics:
        notes.append(f"Left out {listed(map(sheet.label, odd))}, for a unit that the others lack.")
        values = [column for column in values if column not in odd]
    if keys:
        blocks = _long(sheet, times, moments, keys, values, stated)
    else:
        blocks = [_wide(sheet, times, values, stated, notes)]
    unread = [column for column in others if column in sheet.texts and column not in keys]
    unread = [column for column in unread if not names_servers(sheet.names[column])]
    return hints.added(blocks, hints.in_columns(sheet, unread))


def _loads_as_numbers(sheet: Sheet) -> None:
    """Make a column called "node" or "host" numeric if it holds loads rather than servers' names.

    In a wide table, such a heading may be the name of a server, with that server's loads below it.
    """
    for column in [column for column in sheet.texts if names_servers(sheet.names[column])]:
        text = sheet.texts[column]
        decimal = "," if any("," in cell for cell in text.categories) else "."
        parsed = [parse_number(cell, decimal) for cell in text.categories]
        loads = np.array(parsed, float)[text.codes]
        if None not in parsed and not may_be_ids(loads, most_at_once=len(loads)):
            sheet.numbers[:, column] = loads
            del sheet.texts[column]


def _no_numbers(sheet: Sheet, text_columns: list[int]) -> InputError:
    """Return the error for a sheet that has no column of numeric values."""
    remedy = "Export the samples as plain numbers, with one column or one row for each server."
    if not text_columns:
        return InputError(f"{sheet.path} has no column of values. {remedy}")
    cell = quoted(sheet.texts[text_columns[-1]][0])
    return sheet.error(0, text_columns[-1], f"{cell} is not a number, and no column is. {remedy}")


def _wide(
    sheet: Sheet, times: Times, columns: list[int], stated: Stated, notes: list[str]
) -> Block:
    """Return the block of a wide table, in which each of `columns` is one series."""
    summaries = [column for column in columns if _SUMMARY_COLUMN.fullmatch(sheet.names[column])]
    if summaries and len(columns) - len(summaries) > 1:
        notes.append(f"Left out {listed(map(sheet.label, summaries))}: a summary, not a server.")
        columns = [column for column in columns if column not in summaries]
    if stated.value and stated.server != HEADER:
        labels = [_measured(Label(None, None), sheet.names[columns[0]], alone=True)]
    elif any(sheet.names[column] for column in columns):
        labels = label_names(numbered(map(sheet.label, columns), notes), stated, sheet.path)
    elif len(columns) == 1:
        labels = [Label(None, None)]
    else:
        notes.append(f"Found no header, so the {len(columns)} columns of values are numbered.")
        labels = [Label(f"column {n}", None) for n in range(1, len(columns) + 1)]
    labels = [
        each._replace(unit=sheet.units.get(c, "")) for each, c in zip(labels, columns, strict=True)
    ]
    return Block(sheet.path, times.clock, times.seconds, labels, sheet.numbers[:, columns])


def _long(
    sheet: Sheet,
    times: Times,
    moments: np.ndarray,
    keys: list[int],
    values: list[int],
    stated: Stated,
) -> list[Block]:
    """Return the blocks of a long table, which has a row for each sample.

    Args:
        sheet: The table.
        times: The time of each row.
        moments: For each row, the number of its time among the distinct times.
        keys: The columns that together identify each row's series.
        values: The columns that hold the samples.
        stated: What the user has stated about the columns.
    """
    key_cells = [sheet.column(column) for column in keys]
    series = pd.factorize(combined(key_cells, np.zeros_like(moments)))[0]
    # The series are numbered in order of appearance, so the running maximum rises at the first row
    # of each series. `firsts` holds those rows.
    firsts = np.flatnonzero(np.diff(np.maximum.accumulate(series), prepend=-1))
    # The `measuring` keys name the metric, and the `naming` keys name the server.
    measuring = [c for c in keys if names_metrics(sheet, c) and sheet.label(c) != stated.server]
    measuring += [c for c in keys[1:] if c not in measuring and _holds_measures(sheet, firsts, c)]
    naming = [column for column in keys if column not in measuring]
    servers, metrics = _names(sheet, firsts, naming), _names(sheet, firsts, measuring)
    # If the rows name the metrics, numbers beside the value column are bookkeeping, as in InfluxDB.
    if measuring:
        values = [column for column in values if is_generic(sheet.names[column])] or values
    key = sheet.label(keys[0])
    # Grafana calls its only key column "Series" or "metric", whether it holds servers or metrics.
    is_certain = stated.server or (
        len(keys) == 1 and names_servers(key) and key.lower() != "series"
    )
    if len(values) == 1 and not (naming and measuring) and not is_certain:
        labels = label_names(servers if naming else metrics, stated, sheet.path, place=key)
    else:
        labels = [Label(s or None, m or None) for s, m in zip(servers, metrics, strict=True)]
    column_labels = []  # Each series gets one label for each column of values.
    for label in labels:
        for column in values:
            measured = _measured(label, sheet.names[column], alone=len(values) == 1)
            column_labels.append(measured._replace(unit=sheet.units.get(column, "")))
    named_by = "the column " + " and ".join(quoted(sheet.label(c)) for c in naming or measuring)
    # A column that tells series apart, and is not known to name servers, may name metrics.
    unsure = [c for c in naming if not names_servers(sheet.names[c])]
    if stated.server or keys[0] in sheet.texts:  # The first key is then trusted to name servers.
        unsure = [c for c in unsure if c != keys[0]]
    whole = Block(
        sheet.path,
        times.clock,
        times.seconds,
        column_labels,
        sheet.numbers[:, values],
        named_by,
        has_sure_servers=names_servers(key) and key.lower() != "series",
        hints=(*hints.in_columns(sheet, unsure), *selector_hints(servers + metrics, None)),
    )
    return _by_series(whole, moments, series)


def _holds_measures(sheet: Sheet, rows: np.ndarray, column: int) -> bool:
    """Return whether all the column's cells in `rows` are names of metrics."""
    return column in sheet.texts and all(map(is_measure, sheet.texts[column][rows].unique()))


def _by_series(whole: Block, moments: np.ndarray, series: np.ndarray) -> list[Block]:
    """Return the samples of a long table as blocks, in which each series has its own columns.

    The result is a single block if the series share nearly all their times, and otherwise a block
    for each series.

    Args:
        whole: A block with a row for each sample. Its labels list one series after the other.
        moments: For each row, the number of its time.
        series: For each row, the number of its series.
    """
    count, width = series.max() + 1, whole.values.shape[1]
    cells, size = moments * count + series, (moments.max() + 1) * count
    if size * _NEARLY_FULL <= len(cells) and np.bincount(cells).max() == 1:
        values, times = np.full((size, width), np.nan), np.empty(size // count)
        values[cells], times[moments] = whole.values, whole.times
        return [replace(whole, times=times, values=values.reshape(len(times), -1))]
    ends = np.cumsum(np.bincount(series))
    groups = np.split(np.argsort(series, kind="stable"), ends[:-1])  # the rows of each series
    blocks = [
        replace(whole.take(rows), labels=whole.labels[at * width : (at + 1) * width])
        for at, rows in enumerate(groups)
    ]
    # If the times are just the file's row numbers, each series counts its own rows from 0.
    if whole.clock is TimeBase.ROWS and whole.times.max() == len(series) - 1:
        return [replace(each, times=np.arange(len(each.times), dtype=float)) for each in blocks]
    return blocks


def _names(sheet: Sheet, rows: np.ndarray, columns: list[int]) -> list[str]:
    """Return a name for each of `rows`, made by joining its cells in `columns` with "/".

    Raises:
        InputError: If all those cells of a row are empty.
    """
    cells = [np.asarray(sheet.column(column)[rows]).tolist() for column in columns]
    spelled = [[c if isinstance(c, str) else f"{c:.15g}" for c in own] for own in cells]
    names = ["/".join(filter(None, parts)) for parts in zip(*spelled, strict=True)]
    if "" in names:
        problem = "the name is missing. Fill it in, or delete the row."
        raise sheet.error(rows[names.index("")], columns[0], problem)
    return names or [""] * len(rows)


def _measured(label: Label, column_name: str, alone: bool) -> Label:
    """Return `label` with the name of its column of values added to the metric.

    If that column is the only one (`alone`), its name is left out when it is generic or when the
    label already has a metric.
    """
    name = column_name or "value"
    if alone and (label.metric or is_generic(name)):
        return label
    return Label(label.server, f"{label.metric} {name}" if label.metric else name)


def _transposed(sheet: Sheet, stated: Stated) -> Block:
    """Return the block of a table that has a row for each server and a column for each time.

    Raises:
        InputError: If a time in the header cannot be read, or a column of samples holds text.
    """  # noqa: DOC501 - `_no_numbers` returns an InputError.
    columns = [column for column, name in enumerate(sheet.names) if is_stamp(name)]
    naming = [c for c in sheet.columns() if c not in columns][:1]
    naming = [sheet.find(stated.server, "--server")] if stated.server else naming
    try:
        times = parse_times(
            pd.Categorical([sheet.names[c] for c in columns]), "", stated.date_order
        )
    except BadTime as bad:
        raise bad.at(InputError(f"{sheet.path}, header: {bad.problem}")) from None
    for column in sheet.texts.keys() & set(columns):
        if set(map(kind_of, sheet.texts[column].categories)) != {Kind.MISSING}:
            raise _no_numbers(sheet, [column])
    rows = np.arange(len(sheet.lines))
    names = _names(sheet, rows, naming) if naming else [f"row {row + 1}" for row in rows]
    key = sheet.label(naming[0]) if naming else HEADER
    labels, values = label_names(names, stated, sheet.path, key), sheet.numbers[:, columns].T
    unread = [column for column in sheet.texts if column not in (*columns, *naming)]
    varying = [column for column in unread if len(set(sheet.texts[column])) > 1]
    if len(set(names)) < len(names) and varying:  # A server has a row for each of its metrics.
        measuring = [column for column in varying if names_metrics(sheet, column)] or varying
        labels = list(map(Label, names, _names(sheet, rows, measuring)))
        unread = [column for column in unread if column not in measuring]
    block = Block(sheet.path, times.clock, times.seconds, labels, values, "the rows")
    return hints.added([block], hints.in_columns(sheet, unread))[0]
