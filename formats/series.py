"""Reading telemetry in any supported form into one table of servers, at evenly spaced times.

This is the top of the reader. It gets *blocks*, which are columns of samples that share their
times, from each file. It then keeps one metric, brings all the blocks onto one clock, and puts
their samples on a *grid* of evenly spaced times. Each stage adds *notes* that say what it did.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from qosdx.core.errors import InputError
from qosdx.core.wording import counted, listed, quoted
from qosdx.formats.block import FILE_NAME, Block, TimeBase
from qosdx.formats.folders import list_files, name_by_files
from qosdx.formats.names import hints
from qosdx.formats.names.choice import keep_one_metric
from qosdx.formats.names.vocabulary import is_unnamed, unit_in_name
from qosdx.formats.notes import duration, lookalikes
from qosdx.formats.sources import read_files
from qosdx.formats.stated import Question, Stated
from qosdx.formats.timing.daylight import in_zone, undo_daylight_saving
from qosdx.formats.timing.grid import Grid, fill_short_gaps, place

# Rows without times are taken to be this far apart. It is the step in the paper of Casolari,
# Colajanni and Tosi, and in the public traces that come without times.
_ASSUMED_STEP_S = 300.0
# Above this share of empty cells, a table may be a join of series with times of their own.
_SPARSE = 0.3
# A series looks like a counter if it rises at least `_LEAST_RISES` times, and `_RISES_A_RESET`
# times for each fall. A counter falls only when its process restarts.
_LEAST_RISES, _RISES_A_RESET = 10, 20


@dataclass(frozen=True)
class Series:
    """One metric of several servers, at evenly spaced times.

    Attributes:
        values: A float column for each server and a row for each step, indexed by the seconds since
            `start`. A missing value is NaN.
        step_s: The time between two rows, in seconds.
        start: The time of the first row. It is in UTC if the input's times have a zone, has no zone
            if they have none, and is None if the input has no dates.
        metric: The name of the metric, or None if it has none.
        notes: A sentence for each thing that was skipped, assumed, moved, averaged or filled in.
        unit: The unit of the values, such as "%", or None if the input states none.
        reading: A sentence that says what was taken as the servers, the metric and its unit.
        doubt: Text that came with the values and may name another metric than a CPU's load, such as
            "idle". It is None if there is no such text.
    """

    values: pd.DataFrame
    step_s: float
    start: pd.Timestamp | None
    metric: str | None
    notes: tuple[str, ...]
    unit: str | None = None
    reading: str = ""
    doubt: str | None = None


def read_series(
    paths: Sequence[Path],
    *,
    metric: str | None = None,
    date_order: str | None = None,
    step_s: float | None = None,
    time: str | None = None,
    server: str | None = None,
    value: str | None = None,
    encoding: str | None = None,
    timezone: str | None = None,
) -> Series:
    r"""Read one metric of several servers from files of telemetry.

    Each file is recognised by its content. It may be a table (CSV, Excel, Parquet or JSON lines),
    or an export of Prometheus, Grafana, CloudWatch, InfluxDB or sysstat. The keywords are needed
    only for what the content leaves open. A column is given by its name, or by its number from 1.

    Args:
        paths: The files or folders to read. A folder is read with its subfolders.
        metric: Which of several metrics to read: its name, a part that only its name has, or one of
            "cpu", "memory", "misses", "disk" and "network". The default is the CPU's load.
        date_order: "dmy" or "mdy", which says whether 01/02/2024 has the day or the month first.
        step_s: The seconds between the rows of files without times, 300 by default. Files with
            times are averaged to this step.
        time: The column of times.
        server: The column, or the JSON label, that names the servers. "header" makes each column a
            server.
        value: The one column of values. Without a column of servers, the file is then the server.
        encoding: The encoding of text files, such as "cp1251". By default it is detected.
        timezone: The zone of times that name none, such as "Europe/Rome". The result is then in
            UTC.

    Returns:
        The servers' values at evenly spaced times, with notes on all that was done to them.

    Raises:
        InputError: If a file is missing, damaged, too large or holds no samples; if a keyword is
            invalid; or if the input can be read in several ways. In the last case, the message
            lists the options that would settle it.

    Examples:
        >>> from pathlib import Path
        >>> from qosdx.formats.series import read_series
        >>> path = Path("cpu.csv")
        >>> _ = path.write_text("time_s,web,db\n0,10,40\n60,,44\n120,12,41\n")
        >>> series = read_series([path])
        >>> series.values["web"].to_dict()
        {0.0: 10.0, 60.0: 11.0, 120.0: 12.0}
        >>> series.notes
        ('Interpolated 1 value (16.7%) in gaps of up to 3min.',)
    """
    metrics = [metric] if metric else []
    stated = Stated(metrics, time, server, value, encoding, timezone, date_order, step_s)
    return read_metrics(paths, stated)[0]


def read_metrics(paths: Sequence[Path], stated: Stated) -> list[Series]:
    """Return a Series for each stated metric, or one for the CPU's load if no metric is stated.

    Raises:
        InputError: If the input cannot be read.
        Question: If the input can be read in several ways.
    """
    given = [Path(paths)] if isinstance(paths, str | Path) else [Path(path) for path in paths]
    if not given:
        raise InputError("No input was named. Give a file, or a folder of them.")
    source = str(given[0])  # Messages call the input by this name.
    if len(given) > 1:
        source += f" (with {len(given) - 1:,} more)"
    notes: list[str] = []
    files = list_files(given, notes)
    blocks = name_by_files(read_files(files, stated, notes), stated, notes)
    if len(stated.metrics) > 1 and not all(each.metric for b in blocks for each in b.labels):
        raise InputError(f"{source} has values without a metric's name. Give --metric only once.")
    found = [_series(blocks, each, stated, source, notes.copy()) for each in stated.metrics or [""]]
    # Two stated names may lead to the same metric, which is then returned once.
    return list({series.metric: series for series in found}.values())


def _series(
    blocks: list[Block], wanted: str, stated: Stated, source: str, notes: list[str]
) -> Series:
    """Return the Series of the `wanted` metric, or of the default metric if `wanted` is ""."""
    blocks, metric = keep_one_metric(
        blocks, wanted or None, source, notes, alone=len(stated.metrics) < 2
    )
    timed = [block for block in blocks if len(block.times)]
    if zone := stated.timezone:
        timed = [
            in_zone(block, zone) if block.clock is TimeBase.LOCAL else block for block in timed
        ]
    timed = undo_daylight_saving(_on_one_clock(timed, stated.step_s, notes), notes)
    servers = list(dict.fromkeys(str(label.server) for block in blocks for label in block.labels))
    grid = place(_without_blanks(timed, source, notes), stated.step_s, source, notes)
    if empty := set(servers) - set(grid.servers):
        notes.append(f"Left out the series without a value: {listed(sorted(empty))}.")
    notes += _empty_ends(timed, grid) + lookalikes(servers) + _counters(grid)
    fill_short_gaps(grid, notes)
    index = pd.Index(np.arange(len(grid.values)) * grid.step_s, name="time_s")
    values = pd.DataFrame(grid.values, index, grid.servers, copy=False)
    unit = _unit(blocks, source) or unit_in_name(metric or "") or None
    servers_read = f"{counted(len(grid.servers), 'server')} ({listed(grid.servers, most=2)})"
    origins = list(dict.fromkeys(block.named_by for block in blocks))
    metric_read = f"the metric {quoted(metric)}" if metric else "no named metric"
    reading = (
        f"Read {servers_read} named by {' and '.join(origins[:2])}; {metric_read}, "
        f"in {unit or 'no stated unit'}."
    )
    doubt = _doubt(blocks, grid.servers, metric)
    return Series(values, grid.step_s, _start(grid), metric, tuple(notes), unit, reading, doubt)


def _doubt(blocks: list[Block], servers: list[str], metric: str | None) -> str | None:
    """Return the first text that suggests that the values are not a CPU's load, or None."""
    found = [hint for block in blocks for hint in block.hints]
    if all(is_unnamed(label.metric or "value") for block in blocks for label in block.labels):
        if not all(block.has_sure_servers for block in blocks):
            found += hints.in_names(servers)
        # A file that gives its name to a server has been judged among the servers' names.
        found += hints.in_captions(b.path.stem for b in blocks if b.named_by != FILE_NAME)
    return hints.first_doubt(dict.fromkeys(found), metric)


def _unit(blocks: list[Block], source: str) -> str:
    """Return the unit that was written in the cells, or "" if there was none.

    Raises:
        Question: If the units differ, because columns in different units cannot be one metric of
            several servers.
    """
    examples = {each.unit: str(each.server) for b in blocks for each in b.labels if each.unit}
    if len(examples) > 1:
        clauses = [f"{quoted(name)} is in {unit}" for unit, name in examples.items()]
        units = ", but ".join(clauses)
        answers = [("value", name) for name in examples.values()]
        raise Question(f"{source}: {units}, so they are metrics, and not servers.", answers)
    return next(iter(examples), "")


def _on_one_clock(blocks: list[Block], step_s: float | None, notes: list[str]) -> list[Block]:
    """Return the blocks with their times in seconds on a common clock.

    Wall-clock times beside UTC times are taken as UTC, and row numbers are multiplied by the step.

    Raises:
        InputError: If the blocks have any other mix of clocks.
    """
    examples = {block.clock: block.path for block in reversed(blocks)}
    if examples.keys() == {TimeBase.UTC, TimeBase.LOCAL}:
        notes.append(f"{examples[TimeBase.LOCAL].name} names no --timezone, so it is taken as UTC.")
        return [replace(block, clock=TimeBase.UTC) for block in blocks]
    if len(examples) > 1:
        has = {TimeBase.ELAPSED: "times without dates", TimeBase.ROWS: "no times"}
        clauses = []
        for clock, path in examples.items():
            clauses.append(f"{path} has {has.get(clock, 'dates')}")
        kinds = ", but ".join(clauses)
        raise InputError(f"{kinds}, so they cannot be aligned. Read them separately.")
    if TimeBase.ROWS not in examples:
        return blocks
    if step_s is None:
        notes.append(
            f"The input has no times, so its rows are taken to be {duration(_ASSUMED_STEP_S)} "
            "apart. Set another step with --step."
        )
    return [replace(b, times=b.times * (step_s or _ASSUMED_STEP_S)) for b in blocks]


def _without_blanks(blocks: list[Block], source: str, notes: list[str]) -> list[Block]:
    """Return the blocks without their empty rows and columns, so that their times show their step.

    Infinite values count as missing. A sparse block is split into one block for each column,
    because its series may each have times of their own.

    Raises:
        InputError: If no value is left.
    """
    kept, infinite = [], 0
    for block in blocks:
        if count := int(np.isinf(block.values).sum()):
            infinite += count
            block = replace(block, values=np.where(np.isinf(block.values), np.nan, block.values))
        columns = np.flatnonzero(~np.isnan(block.values).all(axis=0)).tolist()
        if not columns:
            continue
        block = block.select(columns)
        parts = [block]
        if np.isnan(block.values).mean() > _SPARSE:
            parts = [block.select([column]) for column in range(len(columns))]
        for part in parts:
            rows = ~np.isnan(part.values).all(axis=1)
            kept.append(part if rows.all() else part.take(rows))
    if infinite:
        notes.append(f"Treated {counted(infinite, 'infinite value')} as missing.")
    if not kept:
        raise InputError(f"{source} has no values: every sample is empty. Export it again.")
    return kept


def _empty_ends(blocks: list[Block], grid: Grid) -> list[str]:
    """Return a note if steps without a value were dropped from the start or end of the grid."""
    first_s = min(block.times.min() for block in blocks)
    last_s = max(block.times.max() for block in blocks)
    span_s = last_s - first_s
    lost = int(span_s / grid.step_s + 1e-6) + 1 - len(grid.values)
    if lost < 1:
        return []
    return [f"Left out {counted(lost, 'step')} without a value at the start or the end."]


def _counters(grid: Grid) -> list[str]:
    """Return a note if some series keep rising, as cumulative counters do.

    A total since boot is perfectly predictable whatever the load, so it would mislead an analysis.
    """
    later, earlier = grid.values[1:], grid.values[:-1]
    rises, falls = (later > earlier).sum(axis=0), (later < earlier).sum(axis=0)
    rising = rises >= np.maximum(_LEAST_RISES, _RISES_A_RESET * falls)
    if not rising.any():
        return []
    names = listed(grid.servers[column] for column in np.flatnonzero(rising))
    return [f"The values of {names} keep rising. If they are counters, export their rate instead."]


def _start(grid: Grid) -> pd.Timestamp | None:
    """Return the date and time of the grid's first row, or None if the input has no dates."""
    if grid.clock not in (TimeBase.UTC, TimeBase.LOCAL):
        return None
    zone = "UTC" if grid.clock is TimeBase.UTC else None
    return pd.Timestamp(round(grid.origin_s * 1e6), unit="us", tz=zone)
