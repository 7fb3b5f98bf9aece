"""An exact search for the training records nearest to one row, which takes microseconds.

It has two steps. A fast *screen* in float32, with a proven margin for its rounding, rules out
nearly all records. The few *candidates* that pass are then measured in float64.
"""

import numpy as np

from qosdx.diagnosis.learners.screen import LEAF, OUT_OF_ROOM, SCRATCH_ROWS, TOO_FAR, Leaves, screen

TIE = 1e-12  # Squared distances within this relative gap differ only by rounding, and so are tied.
# The screen first has room for this many candidates beyond k. If it finds more, it starts again
# with room for every record.
_ROOM_FOR_TIES = 64


class NeighbourIndex:
    """An index that finds the nearest records by Euclidean distance on scaled features.

    The distance is that of equation 1 in Beck and Marx Gomez.

    Args:
        records: The unscaled training rows, which must be finite.
        scale: The factor by which each feature is multiplied.
    """

    def __init__(self, records: np.ndarray, scale: np.ndarray) -> None:
        self._records, self._scale = np.ascontiguousarray(records), scale
        self._leaves = Leaves.of(records, scale)
        self._width = max(LEAF, *self._leaves.low.shape)

    def nearest(self, row: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the `k` records nearest to a finite, unscaled row, and any that tie with the last.

        Returns:
            The records' positions and their squared distances, the nearest first.
        """
        row = np.ascontiguousarray(row, float)
        return self.measure(self.candidates(row, k), row, k)

    def measure(self, found: np.ndarray, row: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the result of `nearest`, given the records that `candidates` has `found`."""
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
        """Return the positions of the records that may be among the `k` nearest, despite rounding.

        Args:
            row: The finite, unscaled values, as a contiguous float64 array.
            k: The number of neighbours wanted.

        Raises:
            ValueError: If the row and the records differ in length, as in a damaged model file.
        """
        if row.shape != self._leaves.origin.shape:
            raise ValueError("its records are inconsistent")
        for room in k + _ROOM_FOR_TIES, len(self._records):
            scratch = np.empty((SCRATCH_ROWS, max(self._width, room)), np.float32)
            found = np.empty(room, np.int64)
            count = screen(self._leaves, row, k, scratch, found)
            if count != OUT_OF_ROOM:
                break
        if count == TOO_FAR:  # The row would overflow float32, so every record must be measured.
            return np.arange(len(self._records))
        return found[:count]
