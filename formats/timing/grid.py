"""This module puts samples on one regular grid of times.

A sample moves to its nearest step and keeps its value. Interpolating between samples would smooth
them, and smoothing makes a random server look deterministic.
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

    `values[i, j]` is the value of `servers[j]` at the time `origin_s + i * step_s`, or NaN.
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
    if clock in (TimeBase.UTC, TimeBase.LOCAL):
        return f"{pd.Timestamp(seconds, unit='s'):%Y-%m-%d %H:%M:%S}"
    return f"{seconds:.10g}s"


def place(blocks: list[Block], step_s: float | None, source: str, notes: list[str]) -> Grid:
    """Put the blocks on one grid, averaging the samples of a server that fall in the same step.

    If `step_s` is None, the samples' own step is used. Every block must have at least one row, and
    every row at least one value.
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
        _accumulate(sums, counts, rows, [position[str(s)] for s, *_ in block.labels], block.values)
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

    Raises InputError if no interval can be found, or if the step `asked_s` is so much shorter than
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
        odd = (
            str(s) for step, b in stepped if not 1 / 1.5 < step / usual < 1.5 for s, *_ in b.labels
        )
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
    rounded = (round(mean, digits) for digits in range(-1, 7))
    # Choose the roundest step that drifts by less than a quarter of a step over the series, and
    # that differs from the mean by less than about 2%.
    return next((s for s in rounded if abs(s - mean) * max(count, 12) < mean / 4), mean)


def _check_span(blocks: list[Block], step_s: float, servers: int, source: str) -> None:
    """Raise InputError if the grid would be almost empty, or would exceed the size limit."""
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
    if (faster_s := block.step()) and faster_s < own_s / 1.5:
        own_s = faster_s
    turns = np.angle(np.exp(2j * np.pi * elapsed_s / own_s).mean()) / (2 * np.pi)
    # Series that are exactly half a step out of phase must all be moved in the same direction.
    phase_s = own_s * (turns if turns > -0.499 else turns + 1)
    return np.floor((elapsed_s - phase_s + own_s / 2) / step_s).clip(0).astype(np.int64)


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
        span = slice(rows[0], rows[-1] + 1) if (np.diff(rows) == 1).all() else rows
        cells = (span, slice(columns[0], columns[-1] + 1))
    if len(np.unique(rows)) == len(rows) and len(set(columns)) == len(columns):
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
    """Interpolate over short gaps in place, and report all gaps."""
    most = min(_MOST_FILLED_STEPS, int(_MOST_FILLED_S / grid.step_s))
    values = grid.values
    columns, rows = np.nonzero(np.isnan(values).T)  # The order is by server, then by time.
    starts = np.flatnonzero((np.diff(rows, prepend=-2) != 1) | (np.diff(columns, prepend=-1) != 0))
    lengths = np.diff(starts, append=len(rows))
    is_inner = (rows[starts] > 0) & (rows[starts] + lengths < len(values))
    short = np.repeat(is_inner & (lengths <= most), lengths)
    before, steps = (
        np.repeat(rows[starts] - 1, lengths)[short],
        np.repeat(lengths + 1, lengths)[short],
    )
    first, last = values[before, columns[short]], values[before + steps, columns[short]]
    values[rows[short], columns[short]] = (last - first) / steps * (rows[short] - before) + first
    filled, left = short.sum(), lengths[is_inner].sum() - short.sum()
    if filled:
        notes.append(
            f"Interpolated {counted(filled, 'value')} ({_share(filled, grid)}) in gaps of up to "
            f"{duration(most * grid.step_s)}."
        )
    if left:
        gap = (lengths * is_inner).argmax()
        steps, row, server = lengths[gap], rows[starts[gap]], grid.servers[columns[starts[gap]]]
        notes.append(
            f"Left {counted(left, 'value')} ({_share(left, grid)}) empty in long gaps; the longest "
            f"lasts {duration(steps * grid.step_s)} from {grid.when(row)} on {listed([server])}."
        )
    if partial := [grid.servers[column] for column in columns[starts[~is_inner]]]:
        notes.append(f"Left empty the times before or after the samples of {listed(partial)}.")


def _share(count: int, grid: Grid) -> str:
    """Return `count` as a percentage of the grid's cells, in words for a note."""
    percent = 100 * count / grid.values.size
    return f"{percent:.1f}%" if percent >= 0.1 else "under 0.1%"
