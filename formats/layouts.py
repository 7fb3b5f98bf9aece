"""What a sheet of telemetry means: a column a server (wide), or a row a sample (long)."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from qosdx.core.errors import InputError
from qosdx.core.wording import listed, quoted
from qosdx.formats.block import Block, Clock, Label
from qosdx.formats.cells import is_missing, is_stamp, parse_numbers
from qosdx.formats.metrics import is_generic, label_columns
from qosdx.formats.sheet import Sheet
from qosdx.formats.time_column import find_times
from qosdx.formats.times import BadTime, Times, parse_times

_SERVER_COLUMN = re.compile(
    r"(?:host|server|node|instance|machine|vm|pod|container|computer|series)(?:[ _.-]?(?:name|id))?"
    r"|ip(?:[ _]?address)?|addr(?:ess)?",
    re.IGNORECASE,
)
_METRIC_COLUMN = re.compile(
    r"_*(?:metric|measure(?:ment)?|field|counter|variable|kpi)(?:[ _]?name)?|__name__",
    re.IGNORECASE,
)
_SUMMARY_COLUMN = re.compile(r"(?:grand )?total|sum|mean|average|avg", re.IGNORECASE)
# A column names series if it tells apart this many times as many samples as the time alone.
_LEAST_GAIN = 1.2


def read_layout(sheet: Sheet, date_order: str | None, notes: list[str]) -> list[Block]:
    """The series in `sheet`."""
    notes += sheet.notes
    if 2 * sum(map(is_stamp, sheet.names[:20])) > len(sheet.names[:20]):
        return _transposed(sheet, date_order)
    times, used = find_times(sheet, date_order, notes)
    if times.clock is Clock.ROWS and (np.diff(sheet.lines) > 1).any():
        notes.append("Skipped lines without values. To mark a missing sample, write NaN.")
    sheet = _loads_as_numbers(sheet, times)
    others = [column for column in sheet.columns() if column not in used]
    keys = _key_columns(sheet, others, times)
    values = [column for column in others if column not in keys and column not in sheet.texts]
    unused = [column for column in others if column not in keys and column in sheet.texts]
    if not values:
        raise _no_numbers(sheet, unused)
    if unused:
        names = listed(map(sheet.label, unused))
        example = quoted(sheet.texts[unused[0]][0])
        notes.append(f"Left out {names}, for holding text such as {example} and not numbers.")
    if keys:
        return _long(sheet, times, keys, values, notes)
    return [_wide(sheet, times, values, notes)]


def keeps_text(name: str) -> bool:
    """Whether a column of this name may hold names of servers, such as 007."""
    return _SERVER_COLUMN.fullmatch(name) is not None


def _loads_as_numbers(sheet: Sheet, times: Times) -> Sheet:
    """In a wide table, "node" or "host" may be a server's name, over its loads."""
    wide = times.clock is not Clock.ROWS and len(pd.unique(times.seconds)) == len(times.seconds)
    for column, cells in sheet.texts.items():
        if not wide or not keeps_text(sheet.names[column]):
            continue
        decimal = "," if any("," in cell for cell in cells) else "."
        loads, words = parse_numbers(cells, decimal)
        if not words.any() and not _may_name_series(loads, most_at_once=len(loads)):
            numbers = sheet.numbers.copy()
            numbers[:, column] = loads
            texts = {c: text for c, text in sheet.texts.items() if c != column}
            sheet = replace(sheet, numbers=numbers, texts=texts)
    return sheet


def _no_numbers(sheet: Sheet, text_columns: list[int]) -> InputError:
    remedy = "Export the samples as plain numbers, with one column or one row for each server."
    if not text_columns:
        return InputError(f"{sheet.path} has no column of values. {remedy}")
    cell = quoted(sheet.texts[text_columns[-1]][0])
    return sheet.error(0, text_columns[-1], f"{cell} is not a number, and no column is. {remedy}")


def _key_columns(sheet: Sheet, columns: list[int], times: Times) -> list[int]:
    """The columns that say which series a row belongs to."""
    texts = [column for column in columns if column in sheet.texts]
    servers = [c for c in texts if keeps_text(sheet.names[c])]
    keys = servers[:1] + [c for c in texts if _METRIC_COLUMN.fullmatch(sheet.names[c])]
    samples = pd.factorize(times.seconds)[0]
    for column in keys:
        samples = _refined(samples, sheet.column(column))
    numeric = [column for column in columns if column not in sheet.texts]
    for column in texts + (numeric if len(numeric) > 1 else []):
        if (samples.max() + 1) * _LEAST_GAIN > len(samples):
            break
        cells = sheet.column(column)
        if column in keys or not _may_name_series(cells, np.bincount(samples).max()):
            continue
        refined = _refined(samples, cells)
        if refined.max() + 1 >= (samples.max() + 1) * _LEAST_GAIN:
            keys.append(column)
            samples = refined
    if keys:
        return keys
    ids = [column for column in numeric if re.search(r"(?:\b|_)id$", sheet.names[column].lower())]
    return [c for c in texts + ids if _interleaves(sheet.column(c), times.seconds)][:1]


def _interleaves(cells: np.ndarray, seconds: np.ndarray) -> bool:
    """Whether `cells` name series that are each sampled evenly, but never at the same instant."""
    codes = pd.factorize(cells)[0]
    order = np.lexsort((seconds, codes))
    own = np.diff(seconds[order])[np.diff(codes[order]) == 0]
    if 2 * len(own) <= len(cells):
        return False
    step = np.median(own)
    even = np.mean(np.abs(own - step) < step / 10) > 0.8
    return bool(even and step > 1.5 * np.ptp(seconds) / len(seconds))


def _may_name_series(cells: np.ndarray, most_at_once: int) -> bool:
    if cells.dtype == object:
        return True
    whole = np.isfinite(cells).all() and not (cells % 1).any()
    return bool(whole) and len(np.unique(cells)) <= min(1.5 * most_at_once, len(cells) / 2)


def _refined(groups: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Number the pairs of group and cell from 0, in the order in which they first appear."""
    codes, distinct = pd.factorize(cells)
    return pd.factorize(groups * len(distinct) + codes)[0]


def _wide(sheet: Sheet, times: Times, columns: list[int], notes: list[str]) -> Block:
    summaries = [column for column in columns if _SUMMARY_COLUMN.fullmatch(sheet.names[column])]
    if summaries and len(columns) - len(summaries) > 1:
        notes.append(f"Left out {listed(map(sheet.label, summaries))}: a summary, not a server.")
        columns = [column for column in columns if column not in summaries]
    if any(sheet.names[column] for column in columns):
        labels = label_columns(_numbered([sheet.label(column) for column in columns], notes))
    elif len(columns) == 1:
        labels = [Label(None, None)]
    else:
        notes.append(f"Found no header, so the {len(columns)} columns of values are numbered.")
        labels = [Label(f"column {n}", None) for n in range(1, len(columns) + 1)]
    return Block(
        sheet.path, times.clock, times.seconds, labels, sheet.numbers.take(columns, axis=1)
    )


def _numbered(names: list[str], notes: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    numbered = []
    for name in names:
        seen[name] += 1
        numbered.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    if repeated := [name for name, count in seen.items() if count > 1]:
        notes.append(f"Numbered the series that share a name: {listed(repeated)}.")
    return numbered


def _long(
    sheet: Sheet, times: Times, keys: list[int], values: list[int], notes: list[str]
) -> list[Block]:
    series = np.zeros(len(sheet.lines), int)
    for column in keys:
        series = _refined(series, sheet.column(column))
    groups = np.split(np.argsort(series, kind="stable"), np.cumsum(np.bincount(series))[:-1])
    naming = [c for c in keys if not _METRIC_COLUMN.fullmatch(sheet.names[c])]
    measuring = [column for column in keys if column not in naming]
    servers = [_name(sheet, rows[0], naming) for rows in groups]
    metrics = [_name(sheet, rows[0], measuring) for rows in groups]
    if measuring:  # the rows name the metrics, so other numbers are bookkeeping, as in InfluxDB
        values = [column for column in values if is_generic(sheet.names[column])] or values
    if len(values) == 1 and not (naming and measuring):
        # Grafana calls its one key "Series" or "metric", whichever of the two it holds.
        labels = label_columns(servers if naming else metrics)
    else:
        labels = [Label(s or None, m or None) for s, m in zip(servers, metrics, strict=True)]
    notes.append(f"Read one series for each {' and '.join(quoted(sheet.label(c)) for c in keys)}.")
    numbers = sheet.numbers[:, values]
    unnumbered = times.clock is Clock.ROWS and times.seconds.max() == len(times.seconds) - 1
    blocks = []
    for rows, label in zip(groups, labels, strict=True):
        named = [_measured(label, sheet.names[c] or "value", len(values) == 1) for c in values]
        block = Block(sheet.path, times.clock, times.seconds[rows], named, numbers[rows])
        if unnumbered:
            block = replace(block, times=np.arange(len(rows), dtype=float))
        blocks.append(block)
    return blocks


def _name(sheet: Sheet, row: int, columns: list[int]) -> str:
    cells = [sheet.column(column)[row] for column in columns]
    parts = [cell if isinstance(cell, str) else f"{cell:.0f}" for cell in cells]
    if columns and not any(parts):
        raise sheet.error(row, columns[0], "the name is missing. Fill it in, or delete the row.")
    return "/".join(filter(None, parts))


def _measured(label: Label, column_name: str, alone: bool) -> Label:
    if alone and (label.metric or is_generic(column_name)):
        return label
    return Label(label.server, f"{label.metric} {column_name}" if label.metric else column_name)


def _transposed(sheet: Sheet, date_order: str | None) -> list[Block]:
    """A row a server, and a column a time."""
    columns = [column for column, name in enumerate(sheet.names) if is_stamp(name)]
    naming = [c for c in sheet.columns() if c not in columns][:1]
    try:
        times = parse_times(np.array([sheet.names[c] for c in columns], object), "", date_order)
    except BadTime as bad:
        raise InputError(f"{sheet.path}, header: {bad.problem}") from None
    for column in sheet.texts.keys() & set(columns):
        if not all(map(is_missing, sheet.texts[column])):
            raise _no_numbers(sheet, [column])
    names = [_name(sheet, row, naming) or f"row {row + 1}" for row in range(len(sheet.lines))]
    values = sheet.numbers[:, columns].T
    return [Block(sheet.path, times.clock, times.seconds, label_columns(names), values)]
