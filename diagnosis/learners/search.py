"""Exact nearest neighbours of one row, in microseconds.

A float32 matrix product screens the records, with a proven margin for its rounding, and the few
that pass are measured directly in float64. Where the records form clusters, the triangle
inequality rules most of them out first.
"""

import math

import numpy as np

from qosdx.diagnosis.learners.clusters import Clusters

TIE = 1e-12  # squared distances this close, relatively, differ by rounding alone
_FLOAT32_REACH = 1e30  # the squared length up to which a query cannot overflow the screen
_FOLD = 16
_FOLD_FROM = 2048


class Index:
    """Euclidean distance (equation 1) between records whose features are multiplied by `scale`."""

    def __init__(self, records: np.ndarray, scale: np.ndarray) -> None:
        self._records, self._scale = np.ascontiguousarray(records), scale
        # No distance depends on the origin, and the median keeps the screen's rounding small.
        self._origin = np.median(records, axis=0)
        points = (records - self._origin) * scale
        self._clusters = Clusters.if_useful(points)
        self._order = np.arange(len(points)) if self._clusters is None else self._clusters.order
        # With a 1 appended, query @ screen is |x|^2 - 2 q.x: the squared distance less |q|^2.
        screen = np.vstack([-2 * points.T, np.vecdot(points, points)])
        self._screen = _aligned_float32(screen[:, self._order])
        self._rounding = (len(screen) + 4) * 2.0**-24

    @property
    def prunes(self) -> bool:
        """Whether the records form clusters that spare a flat scan."""
        return self._clusters is not None

    def nearest(self, row: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """The `k` nearest records and any tied with the last, and their squared distances."""
        return self.measure(self.candidates(row, k), row, k)

    def measure(self, found: np.ndarray, row: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """`nearest`, among the records that `candidates` found."""
        gaps = self._records.take(found, axis=0)
        gaps -= row
        gaps *= self._scale
        squared = np.vecdot(gaps, gaps)
        order = squared.argsort(kind="stable")
        if len(order) > k:
            order = order[squared[order] <= squared[order[k - 1]] * (1 + TIE)]
        return found[order], squared[order]

    def candidates(self, row: np.ndarray, k: int) -> np.ndarray:
        """The records that rounding allows to be among the `k` nearest, in ascending order."""
        point = (row - self._origin) * self._scale
        length = float(point.dot(point))
        if length > _FLOAT32_REACH or k >= len(self._records):
            return np.arange(len(self._records))
        query = np.empty(len(self._screen), dtype=np.float32)
        query[:-1], query[-1] = point, 1
        if self._clusters is None:
            scores = query.dot(self._screen)
            return (scores <= self._cutoff(scores, k, length)).nonzero()[0]
        return self._pruned(self._clusters, point, query, k, length)

    def _pruned(
        self, clusters: Clusters, point: np.ndarray, query: np.ndarray, k: int, length: float
    ) -> np.ndarray:
        to_centres = clusters.distances(point)
        start, stop = clusters.around(to_centres, k)
        cutoff = self._cutoff(query @ self._screen[:, start:stop], k, length)
        spans = clusters.within(to_centres, math.sqrt(max(cutoff + length, 0)))
        scores = np.concatenate([query @ self._screen[:, start:stop] for start, stop in spans])
        passed = (scores <= self._cutoff(scores, k, length)).nonzero()[0]
        ends = np.cumsum([stop - start for start, stop in spans])
        shifts = np.array([stop for _, stop in spans]) - ends
        return np.sort(self._order[passed + shifts[ends.searchsorted(passed, side="right")]])

    def _cutoff(self, scores: np.ndarray, k: int, length: float) -> float:
        """A score that none of the `k` nearest can exceed, nor their true value.

        A score errs by at most r (|x| + |q|)^2 <= r (8 |q|^2 + 2 d^2) at distance d, where r is
        `_rounding`. The margin covers that twice, once for the k-th score and once for a rival's.
        """
        if len(scores) >= max(_FOLD_FROM, 8 * _FOLD * k):
            # The k-th least of some groups' minima bounds the k-th least score, and is cheaper.
            least = np.minimum.reduce(scores[: len(scores) // _FOLD * _FOLD].reshape(_FOLD, -1))
        else:
            least = scores.copy()
        least.partition(k - 1)
        kth = float(least[k - 1])
        return kth + self._rounding * (18 * length + 6 * abs(kth + length)) + 1e-30


def _aligned_float32(matrix: np.ndarray) -> np.ndarray:
    """A copy that starts on a cache line, which makes the product about a tenth faster."""
    spare = np.empty(matrix.size + 16, dtype=np.float32)
    start = -spare.ctypes.data % 64 // spare.itemsize
    aligned = spare[start : start + matrix.size].reshape(matrix.shape)
    aligned[:] = matrix
    return aligned
