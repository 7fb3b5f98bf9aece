"""Putting samples on one regular grid.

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

_MOST_FILLED_STEPS = 3
_MOST_FILLED_S = 3600
# A grid with more steps than this for each time that has a sample comes from a wrong time.
_MOST_STEPS_A_SAMPLE = 1000
_FLOAT_BYTES = 8


@dataclass(frozen=True)
class Grid:
    """`values[i, j]` is `servers[j]` at `origin_s + i * step_s`."""

    values: np.ndarray
    servers: list[str]
    origin_s: float
    step_s: float
    clock: TimeBase

    def when(self, row: int) -> str:
        """The time of a row, for messages."""
        return _when(self.origin_s + row * self.step_s, self.clock)


def _when(seconds: float, clock: TimeBase) -> str:
    if clock in (TimeBase.UTC, TimeBase.LOCAL):
        return f"{pd.Timestamp(seconds, unit='s'):%Y-%m-%d %H:%M:%S}"
    return f"{seconds:.10g}s"


def place(blocks: list[Block], step_s: float | None, source: str, notes: list[str]) -> Grid:
    """Average each server's samples by step. Every block needs a row, and every row a value."""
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
    """The step of the median server."""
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
    """With jitter the median is a little off, and the error would add up along the grid."""
    distances = np.concatenate([np.diff(np.unique(block.times)) for block in blocks])
    if np.mean(np.abs(distances - usual_s) < 1e-6) > 0.5:
        return float(f"{usual_s:.6f}") or float(usual_s)
    near = distances[np.abs(distances - usual_s) < usual_s / 2]
    mean, count = float(near.mean()), len(near) / len(blocks)
    rounded = (round(mean, digits) for digits in range(-1, 7))
    # The roundest step that drifts by under a quarter of a step, and differs by under 2%.
    return next((s for s in rounded if abs(s - mean) * max(count, 12) < mean / 4), mean)


def _check_span(blocks: list[Block], step_s: float, servers: int, source: str) -> None:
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
    """Each sample's row. Removing the series' phase first keeps jitter from crossing a border."""
    elapsed_s = block.times - origin_s
    if (faster_s := block.step()) and faster_s < own_s / 1.5:
        own_s = faster_s
    turns = np.angle(np.exp(2j * np.pi * elapsed_s / own_s).mean()) / (2 * np.pi)
    # Exactly half a step out of phase, every series must go the same way.
    phase_s = own_s * (turns if turns > -0.499 else turns + 1)
    return np.floor((elapsed_s - phase_s + own_s / 2) / step_s).clip(0).astype(np.int64)


def _accumulate(
    sums: np.ndarray, counts: np.ndarray, rows: np.ndarray, columns: list[int], values: np.ndarray
) -> None:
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
    columns, rows = np.nonzero(np.isnan(values).T)  # by server, and then by time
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
    percent = 100 * count / grid.values.size
    return f"{percent:.1f}%" if percent >= 0.1 else "under 0.1%"
