"""Telemetry in any supported form, as one table of servers on a regular grid of times."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from qosdx.core.errors import InputError, suggest
from qosdx.core.wording import counted, listed
from qosdx.formats.block import Block, Clock
from qosdx.formats.daylight import undo_daylight_saving
from qosdx.formats.delimited import read_delimited
from qosdx.formats.folders import list_files, name_by_files
from qosdx.formats.grid import Grid, fill_short_gaps, place
from qosdx.formats.json_exports import is_json, read_json
from qosdx.formats.layouts import keeps_text, read_layout
from qosdx.formats.metrics import keep_one_metric
from qosdx.formats.notes import duration, lookalikes
from qosdx.formats.parquet import is_parquet, read_parquet
from qosdx.formats.sadf import is_sadf, read_sadf
from qosdx.formats.text import decode, read_bytes

_DATE_ORDERS = ("dmy", "mdy")
# The step of the public traces that come without times, and of the paper.
_ASSUMED_STEP_S = 300.0
# Above this share of empty cells, a table may be a join of series with times of their own.
_SPARSE = 0.3
_LEAST_COUNTER_SAMPLES = 20


@dataclass(frozen=True)
class Series:
    """Servers on a regular grid, with `notes` on all that was done to get them there.

    `values` has one float column a server and one row a step, indexed by the seconds since `start`.
    `start` is in UTC if the input has zones, has no zone if not, and is None without dates.
    """

    values: pd.DataFrame
    step_s: float
    start: pd.Timestamp | None
    metric: str | None
    notes: tuple[str, ...]


def read_series(
    paths: Sequence[Path],
    *,
    metric: str | None = None,
    date_order: str | None = None,
    step_s: float | None = None,
) -> Series:
    """Read files or folders of telemetry, recognising each by its content.

    `metric` chooses among several, by name or as "cpu" (the default), "memory" or "misses".
    `date_order` is "dmy" or "mdy". `step_s` is the time between the rows of files without times;
    files with times are averaged to it.
    """
    given = [Path(paths)] if isinstance(paths, str | Path) else [Path(path) for path in paths]
    _check_options(given, date_order, step_s)
    source = str(given[0]) + (f" (with {len(given) - 1:,} more)" if len(given) > 1 else "")
    notes: list[str] = []
    blocks = _read_files(list_files(given, notes), date_order, notes)
    blocks, metric = keep_one_metric(name_by_files(blocks, notes), metric, source, notes)
    timed = [block for block in blocks if len(block.times)]
    timed = undo_daylight_saving(_on_one_clock(timed, step_s, notes), notes)
    servers = list(dict.fromkeys(str(label.server) for block in blocks for label in block.labels))
    grid = place(_without_blanks(timed, source, notes), step_s, source, notes)
    if empty := set(servers) - set(grid.servers):
        notes.append(f"Left out the series without a value: {listed(sorted(empty))}.")
    notes += _empty_ends(timed, grid) + lookalikes(servers) + _counters(grid)
    fill_short_gaps(grid, notes)
    index = pd.Index(np.arange(len(grid.values)) * grid.step_s, name="time_s")
    values = pd.DataFrame(grid.values, index, grid.servers, copy=False)
    return Series(values, grid.step_s, _start(grid), metric, tuple(notes))


def _check_options(paths: list[Path], date_order: str | None, step_s: float | None) -> None:
    if not paths:
        raise InputError("No input was named. Give a file, or a folder of them.")
    if date_order not in (None, *_DATE_ORDERS):
        choices = suggest(str(date_order), _DATE_ORDERS)
        raise InputError(f"{date_order!r} is not an order of dates. {choices}")
    if step_s is not None and not 0 < step_s < math.inf:
        raise InputError(f"The step is {step_s:g}s. Give a --step above zero, such as 5min.")


def _read_files(files: list[Path], date_order: str | None, notes: list[str]) -> list[Block]:
    """Read each file, and give a note that holds for many of them once."""
    blocks = []
    files_by_note = defaultdict(list)
    for file in files:
        own: list[str] = []
        blocks += _read_file(file, date_order, own)
        for note in dict.fromkeys(own):
            files_by_note[note].append(file.name)
    for note, names in files_by_note.items():
        notes.append(note if len(names) == len(files) else f"{listed(names, most=2)}: {note}")
    return blocks


def _read_file(path: Path, date_order: str | None, notes: list[str]) -> list[Block]:
    data = read_bytes(path)
    if is_parquet(data):
        return read_layout(read_parquet(data, path, keeps_text), date_order, notes)
    # Each form of a large file is freed as soon as the next exists.
    text = decode(data, path)
    del data
    if is_json(text):
        return read_json(text, path, date_order, notes)
    lines = text.split("\n")
    del text
    if is_sadf(lines):
        return read_sadf(lines, path, date_order, notes)
    sheet = read_delimited(lines, path, keeps_text)
    del lines
    return read_layout(sheet, date_order, notes)


def _on_one_clock(blocks: list[Block], step_s: float | None, notes: list[str]) -> list[Block]:
    examples = {block.clock: block.path for block in reversed(blocks)}
    if examples.keys() == {Clock.UTC, Clock.LOCAL}:
        notes.append(f"{examples[Clock.LOCAL].name} names no time zone, so it is taken as UTC.")
        return [replace(block, clock=Clock.UTC) for block in blocks]
    if len(examples) > 1:
        has = {Clock.ELAPSED: "times without dates", Clock.ROWS: "no times"}
        kinds = ", but ".join(f"{path} has {has.get(c, 'dates')}" for c, path in examples.items())
        raise InputError(f"{kinds}, so they cannot be aligned. Read them separately.")
    if Clock.ROWS not in examples:
        return blocks
    if step_s is None:
        notes.append(
            f"The input has no times, so its rows are taken to be {duration(_ASSUMED_STEP_S)} "
            "apart. Set another step with --step."
        )
    return [replace(b, times=b.times * (step_s or _ASSUMED_STEP_S)) for b in blocks]


def _without_blanks(blocks: list[Block], source: str, notes: list[str]) -> list[Block]:
    """Blocks in which every row and column has a value, so that their times show their step."""
    kept, infinite = [], 0
    for block in blocks:
        if count := int(np.isinf(block.values).sum()):
            infinite += count
            block = replace(block, values=np.where(np.isinf(block.values), np.nan, block.values))
        columns = np.flatnonzero(~np.isnan(block.values).all(axis=0)).tolist()
        if not columns:
            continue
        block = block.select(columns)
        sparse = np.isnan(block.values).mean() > _SPARSE
        for part in [block.select([c]) for c in range(len(columns))] if sparse else [block]:
            rows = ~np.isnan(part.values).all(axis=1)
            kept.append(part if rows.all() else part.take(rows))
    if infinite:
        notes.append(f"Treated {counted(infinite, 'infinite value')} as missing.")
    if not kept:
        raise InputError(f"{source} has no values: every sample is empty. Export it again.")
    return kept


def _empty_ends(blocks: list[Block], grid: Grid) -> list[str]:
    span_s = max(b.times.max() for b in blocks) - min(b.times.min() for b in blocks)
    lost = int(span_s / grid.step_s + 1e-6) + 1 - len(grid.values)
    if lost < 1:
        return []
    return [f"Left out {counted(lost, 'step')} without a value at the start or the end."]


def _counters(grid: Grid) -> list[str]:
    """A total since boot is perfectly predictable, whatever the load."""
    if len(grid.values) < _LEAST_COUNTER_SAMPLES:
        return []
    rising = (grid.values[1:] > grid.values[:-1]).mean(axis=0) > 0.95
    if not rising.any():
        return []
    names = listed(grid.servers[column] for column in np.flatnonzero(rising))
    return [f"The values of {names} keep rising. If they are counters, export their rate instead."]


def _start(grid: Grid) -> pd.Timestamp | None:
    if grid.clock not in (Clock.UTC, Clock.LOCAL):
        return None
    zone = "UTC" if grid.clock is Clock.UTC else None
    return pd.Timestamp(round(grid.origin_s * 1e6), unit="us", tz=zone)
