"""This module turns a sheet of telemetry into blocks, according to the sheet's layout.

A *wide* table has a column for each series, a *long* table has a row for each sample, and a
*transposed* table has a column for each time.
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
    """Recognise the layout of `sheet`, and return its series as blocks."""
    notes += sheet.notes
    if not stated.time and 2 * sum(map(is_stamp, sheet.names[:20])) > len(sheet.names[:20]):
        blocks = [_transposed(sheet, stated)]
    else:
        blocks = [b for part in _side_by_side(sheet, stated) for b in _read(part, stated, notes)]
    found = hints.in_captions(sheet.captions) + selector_hints(sheet.names, stated.server)
    return hints.added(blocks, found)


def _side_by_side(sheet: Sheet, stated: Stated) -> list[Sheet]:
    """Split a sheet whose tables stand side by side, such as `time,cpu,time,memory`.

    Each column of times applies to the columns that follow it. Any other sheet is returned whole.
    """
    starts = [column for column, name in enumerate(sheet.names) if name == sheet.names[0]]
    spans = list(pairwise([*starts, len(sheet.names)]))
    is_time = TIME_NAME.fullmatch(sheet.names[0])
    if stated.value or not is_time or len(spans) < 2 or min(b - a for a, b in spans) < 2:
        return [sheet]
    is_blank = {
        c: sheet.texts[c] == "" if c in sheet.texts else np.isnan(sheet.numbers[:, c])
        for c in starts
    }
    return [
        sheet.only(range(*span)).take(~is_blank[span[0]])
        for span in spans
        if not is_blank[span[0]].all()
    ]


def _read(sheet: Sheet, stated: Stated, notes: list[str]) -> list[Block]:
    """Read a wide or a long table. A table is long if key columns name each row's series."""
    by_header = stated.server == HEADER and HEADER not in sheet.names
    server = sheet.find(stated.server, "--server") if stated.server and not by_header else None
    value = sheet.find(stated.value, "--value") if stated.value else None
    times, used = find_times(
        sheet, [c for c in sheet.columns() if c not in (server, value)], stated, notes
    )
    if times.clock is TimeBase.ROWS and (np.diff(sheet.lines) > 1).any():
        notes.append("Skipped lines without values. To mark a missing sample, write NaN.")
    moments = pd.factorize(times.seconds)[0]
    if server is None and times.clock is not TimeBase.ROWS and moments[-1] == len(moments) - 1:
        _loads_as_numbers(sheet)
    others = [column for column in sheet.columns() if column not in used and column != value]
    keys = [] if by_header else key_columns(sheet, others, moments, times.seconds, server)
    rest = [column for column in others if column not in keys] if value is None else [value]
    values, unused = ([c for c in rest if (c in sheet.texts) == is_text] for is_text in (0, 1))
    if not values:
        raise _no_numbers(sheet, unused)
    if unused:
        names, example = listed(map(sheet.label, unused)), quoted(sheet.texts[unused[0]][0])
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
    """Return the blocks of a long table, in which the `keys` columns identify each row's series.

    `values` are the columns that hold the samples, and `moments` numbers the distinct times.
    """
    series = pd.factorize(combined([sheet.column(c) for c in keys], np.zeros_like(moments)))[0]
    # `firsts` holds the first row of each series.
    firsts = np.flatnonzero(np.diff(np.maximum.accumulate(series), prepend=-1))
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
    labels = [
        _measured(label, sheet.names[c], len(values) == 1)._replace(unit=sheet.units.get(c, ""))
        for label in labels
        for c in values
    ]
    named_by = "the column " + " and ".join(quoted(sheet.label(c)) for c in naming or measuring)
    # A column that tells series apart, and is not known to name servers, may name metrics.
    unsure = [c for c in naming if not names_servers(sheet.names[c])]
    unsure = [c for c in unsure if c != keys[0] or not (stated.server or c in sheet.texts)]
    whole = Block(
        sheet.path,
        times.clock,
        times.seconds,
        labels,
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
    """Rearrange the rows of a long table so that each series has its own columns.

    `whole` has a row for each sample, and its labels list one series after the other. `moments` and
    `series` number the time and the series of each row. The result is a single block if the series
    share nearly all their times, and otherwise a block for each series.
    """
    count, width = series.max() + 1, whole.values.shape[1]
    cells, size = moments * count + series, (moments.max() + 1) * count
    if size * _NEARLY_FULL <= len(cells) and np.bincount(cells).max() == 1:
        values, times = np.full((size, width), np.nan), np.empty(size // count)
        values[cells], times[moments] = whole.values, whole.times
        return [replace(whole, times=times, values=values.reshape(len(times), -1))]
    groups = np.split(np.argsort(series, kind="stable"), np.cumsum(np.bincount(series))[:-1])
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

    Raises InputError if all those cells of a row are empty.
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
    """Return the block of a table that has a row for each server and a column for each time."""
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
