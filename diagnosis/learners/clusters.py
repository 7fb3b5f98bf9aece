"""Clusters of records, and which of them the triangle inequality puts out of a query's reach."""

import math
import warnings
from typing import Self

import numpy as np
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.cluster.vq import kmeans2, vq

# Costs, counted in the matrix cells that a flat scan reads in the same time.
_QUERY_COST = 250_000
_SPAN_COST = 25_000
_LEAST_GAIN = 3

_SAMPLE_PER_CLUSTER = 30
_PROBES, _PROBE_K = 32, 10
_SAFETY = 1e-6  # far above the float64 rounding of any distance here, relative to its operands


class Clusters:
    """A k-means partition. `order` lists the records cluster by cluster, like beside like."""

    def __init__(self, points: np.ndarray) -> None:
        centres = _centres(points)
        used, member_of = np.unique(vq(points, centres, check_finite=False)[0], return_inverse=True)
        self._centres = centres[used]
        self.order = np.argsort(member_of, kind="stable")
        starts = np.searchsorted(member_of[self.order], np.arange(len(used) + 1))
        offsets = np.split((points - self._centres[member_of])[self.order], starts[1:-1])
        self._radii = np.sqrt([np.vecdot(o, o).max() for o in offsets]) * (1 + _SAFETY)
        self._leans = np.column_stack([self._lean(*cluster) for cluster in enumerate(offsets)])
        self._starts: list[int] = starts.tolist()
        self._gap = _SPAN_COST // points.shape[1]

    @classmethod
    def if_useful(cls, points: np.ndarray) -> Self | None:
        """The clusters, or None if trial queries show that a flat scan may be as fast."""
        if points.size < _LEAST_GAIN * _QUERY_COST or len(points) < _PROBES * _PROBE_K:
            return None
        clusters = cls(points)
        probes = points[:: len(points) // _PROBES]
        cost = np.mean([clusters._cost(points, probe) for probe in probes])
        # The probes are records, and new snapshots lie further out: insist on a clear gain.
        return clusters if _LEAST_GAIN * cost < points.size else None

    def distances(self, point: np.ndarray) -> np.ndarray:
        """From `point` to each centre."""
        gaps = self._centres - point
        return np.sqrt(np.vecdot(gaps, gaps))

    def around(self, to_centres: np.ndarray, k: int) -> tuple[int, int]:
        """The nearest cluster's span in `order`, widened to hold at least `k` records."""
        nearest = int(to_centres.argmin())
        start, stop = self._starts[nearest], self._starts[nearest + 1]
        if stop - start < k:
            return max(start - k, 0), min(stop + k, self._starts[-1])
        return start, stop

    def within(self, to_centres: np.ndarray, reach: float) -> list[list[int]]:
        """Spans of `order` that hold every record within `reach` of the query."""
        spans: list[list[int]] = []
        for cluster in self._reachable(to_centres, reach * (1 + _SAFETY)).nonzero()[0].tolist():
            start, stop = self._starts[cluster], self._starts[cluster + 1]
            # Reading through a short gap is cheaper than starting another matrix product.
            if spans and start - spans[-1][1] <= self._gap:
                spans[-1][1] = stop
            else:
                spans.append([start, stop])
        return spans

    def _reachable(self, to_centres: np.ndarray, reach: float) -> np.ndarray:
        """Which clusters pass two lower bounds on the distance from query q to their records.

        A record is c + o, with |o| <= r. The triangle inequality gives |q - c| - r. And with n
        the centre nearest to q, the squared distance is
        |q - c|^2 + (|o|^2 - 2 (n - c).o) - 2 (q - n).o >= |q - c|^2 + lean - 2 |q - n| r,
        which is tighter in many dimensions, where few records lie on the side that faces q.
        """
        nearest = to_centres.argmin()
        squared = (1 - _SAFETY) * to_centres**2 + self._leans[nearest]
        squared -= 2 * to_centres[nearest] * self._radii
        return (to_centres - self._radii <= reach) & (squared <= reach**2)

    def _lean(self, cluster: int, offsets: np.ndarray) -> np.ndarray:
        """For each centre n, the least |o|^2 - 2 (n - c).o of this cluster's records."""
        least = (
            np.vecdot(offsets, offsets) - 2 * (self._centres - self._centres[cluster]) @ offsets.T
        )
        return least.min(axis=1) - _SAFETY * self._radii[cluster] ** 2

    def _cost(self, points: np.ndarray, probe: np.ndarray) -> int:
        to_centres = self.distances(probe)
        near = points[self.order[slice(*self.around(to_centres, _PROBE_K))]]
        reach = np.sort(np.linalg.norm(near - probe, axis=1))[_PROBE_K - 1]
        spans = self.within(to_centres, reach)
        cells = sum(stop - start for start, stop in spans) * len(probe)
        return _QUERY_COST + _SPAN_COST * len(spans) + cells


def _centres(points: np.ndarray) -> np.ndarray:
    """About sqrt(n) rough centres, neighbours adjacent. They affect speed, never an answer."""
    count = math.isqrt(len(points))
    sample = np.random.default_rng(0).permutation(len(points))[: count * _SAMPLE_PER_CLUSTER]
    with warnings.catch_warnings(action="ignore"):  # about empty clusters, which are dropped
        centres, _ = kmeans2(points[sample], points[sample[:count]], iter=5, minit="matrix")
        return centres[leaves_list(linkage(centres, "ward"))]
