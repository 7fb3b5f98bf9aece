"""Putting the samples of all servers on one *grid* of evenly spaced times.

The samples come in *blocks*, which are sets of series that share their times. The grid's *step* is
the time between two of its rows. A sample moves to its nearest step and keeps its value.
Interpolating between samples would smooth them, and smoothing makes a random server look
deterministic. Only short gaps are interpolated.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from qosdx.core.errors import InputError
from qosdx.core.wording import counted, listed
from qosdx.formats.block import Block, TimeBase
from qosdx.formats.notes import duration
from qosdx.formats.text import size_limit_bytes, too_large

# A gap is filled by interpolation only if it is within both of these limits.
_MOST_FILLED_STEPS = 3
_MOST_FILLED_S = 3600
# If a grid has more than this many steps for each time that has a sample, some time must be wrong.
_MOST_STEPS_A_SAMPLE = 1000
_FLOAT_BYTES = 8


@dataclass(frozen=True)
class Grid:
    """The samples of several servers at evenly spaced times.

    Attributes:
        values: `values[i, j]` is the value of `servers[j]` at the time `origin_s + i * step_s`, or
            NaN.
        servers: The name of each column.
        origin_s: The time of the first row.
        step_s: The time between two rows.
        clock: The kind of clock that the times are measured on.
    """

    values: np.ndarray
    servers: list[str]
    origin_s: float
    step_s: float
    clock: TimeBase

    def when(self, row: int) -> str:
        """Return the time of a row as text for a message."""
        return _when(self.origin_s + row * self.step_s, self.clock)


def _when(seconds: float, clock: TimeBase) -> str:
    """Return a time as text for a message: a date if the clock has dates, and else seconds."""
    if clock in (TimeBase.UTC, TimeBase.LOCAL):
        return f"{pd.Timestamp(seconds, unit='s'):%Y-%m-%d %H:%M:%S}"
    return f"{seconds:.10g}s"


def place(blocks: list[Block], step_s: float | None, source: str, notes: list[str]) -> Grid:
    """Return the blocks on one grid, averaging the samples of a server that fall in the same step.

    Args:
        blocks: Series of one metric, on one clock. Every block must have at least one row, and
            every row at least one value.
        step_s: The step of the grid, or None for the samples' own interval.
        source: What messages call the input.
        notes: The list that receives a sentence for whatever is moved or averaged.

    Raises:
        InputError: If there is no interval between samples, `step_s` is much shorter than that
            interval, or the grid would be almost empty or too large.
    """
    own_s = _common_step(blocks, step_s, source, notes)
    step_s = step_s or own_s
    servers = list(dict.fromkeys(str(label.server) for b in blocks for label in b.labels))
    origin_s = float(min(block.times.min() for block in blocks))
    _check_span(blocks, step_s, len(servers), source)
    slots = [_slots(block, origin_s, min(own_s, step_s), step_s) for block in blocks]
    shape = (max(rows.max() for rows in slots) + 1, len(servers))
    sums, counts = np.zeros(shape), np.zeros(shape, np.int32)
    position = {server: column for column, server in enumerate(servers)}
    for block, rows in zip(blocks, slots, strict=True):
        columns = [position[str(label.server)] for label in block.labels]
        _accumulate(sums, counts, rows, columns, block.values)
    with np.errstate(invalid="ignore"):
        grid = Grid(np.divide(sums, counts, out=sums), servers, origin_s, step_s, blocks[0].clock)

    if step_s > 1.5 * own_s:
        notes.append(f"Averaged samples {duration(own_s)} apart into steps of {duration(step_s)}.")
    else:
        notes += _moved(blocks, slots, grid) + _repeated(counts, grid)
    return grid


def _common_step(
    blocks: list[Block], asked_s: float | None, source: str, notes: list[str]
) -> float:
    """Return the sampling interval of the median server, in seconds.

    Raises:
        InputError: If no interval can be found, or if the step `asked_s` is so much shorter than
            every server's that it would invent data.
    """
    stepped = [(step, block) for block in blocks if (step := block.step())]
    if not stepped:
        if asked_s and len({block.times[0] for block in blocks}) > 1:
            return asked_s
        raise InputError(f"{source} has only one time for each series. Export a range of time.")
    steps = np.sort([step for step, block in stepped for _ in block.labels])
    if asked_s and asked_s < steps[0] / 1.5:
        raise InputError(
            f"{source} has a sample every {duration(steps[0])}, so a step of {duration(asked_s)} "
            "would invent data. Choose a longer --step, or leave it out."
        )
    usual = steps[len(steps) // 2]
    alike = [block for step, block in stepped if usual / 1.5 < step < usual * 1.5]
    step_s = _refined_step(usual, alike)
    if len(alike) < len(stepped):
        odd = []
        for step, block in stepped:
            if not 1 / 1.5 < step / usual < 1.5:
                odd += [str(label.server) for label in block.labels]
        notes.append(f"Most servers have a sample every {duration(step_s)}, but not {listed(odd)}.")
    return step_s


def _refined_step(usual_s: float, blocks: list[Block]) -> float:
    """Return a more exact estimate of the step than the median interval `usual_s`.

    With jitter the median is a little off, and the error would add up along the grid.
    """
    distances = np.concatenate([np.diff(np.unique(block.times)) for block in blocks])
    if np.mean(np.abs(distances - usual_s) < 1e-6) > 0.5:
        return float(f"{usual_s:.6f}") or float(usual_s)
    near = distances[np.abs(distances - usual_s) < usual_s / 2]
    mean, count = float(near.mean()), len(near) / len(blocks)
    # Choose the roundest step that drifts by less than a quarter of a step over the series, and
    # that differs from the mean by less than about 2%.
    for digits in range(-1, 7):
        rounded = round(mean, digits)
        if abs(rounded - mean) * max(count, 12) < mean / 4:
            return rounded
    return mean


def _check_span(blocks: list[Block], step_s: float, servers: int, source: str) -> None:
    """Check that the time from the first sample to the last makes a sensible grid.

    Raises:
        InputError: If the grid would be almost empty, or would exceed the size limit.
    """  # noqa: DOC501 - `too_large` returns an InputError.
    times = np.unique(np.concatenate([block.times for block in blocks]))
    steps, limit = (times[-1] - times[0]) / step_s + 1, size_limit_bytes()
    if steps > _MOST_STEPS_A_SAMPLE * len(times):
        at, clock = np.diff(times).argmax(), blocks[0].clock
        raise InputError(
            f"{source} has a sample every {duration(step_s)}, but none between "
            f"{_when(times[at], clock)} and {_when(times[at + 1], clock)}. "
            "Correct the time if it is wrong, or read the two periods separately."
        )
    if steps * servers * _FLOAT_BYTES > limit:
        what = f"{source}, as {steps:,.0f} steps of {counted(servers, 'server')},"
        raise too_large(what, limit, "Choose a longer --step")


def _slots(block: Block, origin_s: float, own_s: float, step_s: float) -> np.ndarray:
    """Return the row of the grid for each sample of `block`.

    The series' phase, which is its mean offset from the grid, is removed first. That keeps jitter
    from pushing a sample across the border between two steps.
    """
    elapsed_s = block.times - origin_s
    block_step_s = block.step()
    if block_step_s and block_step_s < own_s / 1.5:  # This block is sampled faster than most.
        own_s = block_step_s
    # An offset wraps around at each step, so the offsets are averaged as angles on a circle.
    on_circle = np.exp(2j * np.pi * elapsed_s / own_s)
    turns = np.angle(on_circle.mean()) / (2 * np.pi)
    # Series that are exactly half a step out of phase must all be moved in the same direction.
    phase_s = own_s * (turns if turns > -0.499 else turns + 1)
    positions = (elapsed_s - phase_s + own_s / 2) / step_s
    return np.floor(positions).clip(0).astype(np.int64)


def _accumulate(
    sums: np.ndarray, counts: np.ndarray, rows: np.ndarray, columns: list[int], values: np.ndarray
) -> None:
    """Add `values` to `sums`, and count them in `counts`, at the given rows and columns.

    NaNs are skipped.
    """
    present = ~np.isnan(values)
    cells: Any = (rows[:, None], np.array(columns))
    if columns == list(range(columns[0], columns[0] + len(columns))):
        # Slices are several times as fast, since they make no copies.
        is_consecutive = (np.diff(rows) == 1).all()
        span = slice(rows[0], rows[-1] + 1) if is_consecutive else rows
        cells = (span, slice(columns[0], columns[-1] + 1))
    # Indexing with += counts a repeated cell only once, so repeats need the slower `np.add.at`.
    are_rows_distinct = len(np.unique(rows)) == len(rows)
    if are_rows_distinct and len(set(columns)) == len(columns):
        sums[cells] += np.where(present, values, 0)
        counts[cells] += present
    else:
        np.add.at(sums, cells, np.where(present, values, 0))
        np.add.at(counts, cells, present)


def _moved(blocks: list[Block], slots: list[np.ndarray], grid: Grid) -> list[str]:
    """Return a note on how far samples were moved, unless the distance is negligible."""
    farthest_s = max(
        np.abs(block.times - grid.origin_s - rows * grid.step_s).max()
        for block, rows in zip(blocks, slots, strict=True)
    )
    if farthest_s < grid.step_s / 1000:
        return []
    return [
        f"Moved samples by up to {duration(float(f'{farthest_s:.3g}'))} to put them on one grid "
        f"with a step of {duration(grid.step_s)}."
    ]


def _repeated(counts: np.ndarray, grid: Grid) -> list[str]:
    """Return a note if several samples of one server fell in the same step and were averaged."""
    shared = counts > 1
    if not shared.any():
        return []
    row, column = np.unravel_index(shared.argmax(), shared.shape)
    return [
        f"Averaged {counted(counts[shared].sum(), 'sample')} that share a step with another of "
        f"their server's, first at {grid.when(int(row))} on {listed([grid.servers[column]])}."
    ]


def fill_short_gaps(grid: Grid, notes: list[str]) -> None:
    """Fill each short gap of the grid in place, by linear interpolation, and note all gaps.

    A gap is short if it has at most 3 steps, and lasts at most an hour. Longer gaps stay NaN, as do
    the times before a server's first sample and after its last.
    """
    most = min(_MOST_FILLED_STEPS, int(_MOST_FILLED_S / grid.step_s))
    values = grid.values
    columns, rows = np.nonzero(np.isnan(values).T)  # The order is by server, then by time.
    # A gap is a run of empty cells of one server. `starts`, `lengths` and `is_inner` have an entry
    # for each gap, and `rows`, `columns` and `short` have one for each empty cell.
    skips_a_row = np.diff(rows, prepend=-2) != 1
    is_new_server = np.diff(columns, prepend=-1) != 0
    starts = np.flatnonzero(skips_a_row | is_new_server)
    lengths = np.diff(starts, append=len(rows))
    is_inner = (rows[starts] > 0) & (rows[starts] + lengths < len(values))
    short = np.repeat(is_inner & (lengths <= most), lengths)

    # Each cell to fill lies between the samples in the rows `before` and `before + steps`.
    short_rows, short_columns = rows[short], columns[short]
    before = np.repeat(rows[starts] - 1, lengths)[short]
    steps = np.repeat(lengths + 1, lengths)[short]
    first = values[before, short_columns]
    last = values[before + steps, short_columns]
    values[short_rows, short_columns] = (last - first) / steps * (short_rows - before) + first
    filled, left = short.sum(), lengths[is_inner].sum() - short.sum()
    if filled:
        notes.append(
            f"Interpolated {counted(filled, 'value')} ({_share(filled, grid)}) in gaps of up to "
            f"{duration(most * grid.step_s)}."
        )
    if left:
        gap = (lengths * is_inner).argmax()
        row = rows[starts[gap]]
        server = grid.servers[columns[starts[gap]]]
        amount = f"{counted(left, 'value')} ({_share(left, grid)})"
        longest = duration(lengths[gap] * grid.step_s)
        notes.append(
            f"Left {amount} empty in long gaps; the longest "
            f"lasts {longest} from {grid.when(row)} on {listed([server])}."
        )
    if partial := [grid.servers[column] for column in columns[starts[~is_inner]]]:
        notes.append(f"Left empty the times before or after the samples of {listed(partial)}.")


def _share(count: int, grid: Grid) -> str:
    """Return `count` as a percentage of the grid's cells, in words for a note."""
    percent = 100 * count / grid.values.size
    return f"{percent:.1f}%" if percent >= 0.1 else "under 0.1%"
