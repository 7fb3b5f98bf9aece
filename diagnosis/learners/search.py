"""Exact nearest neighbours of one row, in microseconds.

A screen in float32, with a proven margin for its rounding, rules out nearly all records. The few
that pass are measured in float64.
"""

import numpy as np

from qosdx.diagnosis.learners.screen import LEAF, OUT_OF_ROOM, SCRATCH_ROWS, TOO_FAR, Leaves, screen

TIE = 1e-12  # squared distances this close, relatively, differ by rounding alone
_ROOM_FOR_TIES = 64  # with more than these, the screen starts again with room for every record


class NeighbourIndex:
    """Euclidean distance (equation 1) between records whose features are multiplied by `scale`."""

    def __init__(self, records: np.ndarray, scale: np.ndarray) -> None:
        self._records, self._scale = np.ascontiguousarray(records), scale
        self._leaves = Leaves.of(records, scale)
        self._width = max(LEAF, *self._leaves.low.shape)

    def nearest(self, row: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """The `k` nearest records and any tied with the last, and their squared distances."""
        row = np.ascontiguousarray(row, float)
        return self.measure(self.candidates(row, k), row, k)

    def measure(self, found: np.ndarray, row: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """`nearest`, among the records that `candidates` found."""
        found = np.sort(found)
        gaps = self._records.take(found, axis=0)
        gaps -= row
        gaps *= self._scale
        squared = np.vecdot(gaps, gaps)
        order = squared.argsort(kind="stable")
        if len(order) > k:
            order = order[squared[order] <= squared[order[k - 1]] * (1 + TIE)]
        return found[order], squared[order]

    def candidates(self, row: np.ndarray, k: int) -> np.ndarray:
        """The records that rounding allows to be among the `k` nearest. `row` is contiguous."""
        if row.shape != self._leaves.origin.shape:
            raise ValueError("its records are inconsistent")
        for room in k + _ROOM_FOR_TIES, len(self._records):
            scratch = np.empty((SCRATCH_ROWS, max(self._width, room)), np.float32)
            found = np.empty(room, np.int64)
            if (count := screen(self._leaves, row, k, scratch, found)) != OUT_OF_ROOM:
                break
        return np.arange(len(self._records)) if count == TOO_FAR else found[:count]
