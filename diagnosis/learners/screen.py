"""Which records may be among a row's nearest: a kd-tree's leaves, scanned in float32.

It runs compiled. The inner loops go across records, so that the processor does many at a time.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from qosdx.core.compiling import Compiled, inlined

LEAF = 64  # records: few enough for tight boxes, and enough to fill the vector registers
_GROUP = 4  # features that are added at once; they are padded to a multiple, with zeros
_RUN = 64  # leaves, a power of two: long enough for the processor to fetch ahead
OUT_OF_ROOM, TOO_FAR = -1, -2
SCRATCH_ROWS = 4
_QUERY, _TO_BOX, _TO_RECORD, _TO_FOUND = range(SCRATCH_ROWS)

_ROUNDING = 2.0**-24  # of float32, relative
_SPLIT = 1e-4  # any is safe; this keeps both margins far below the gaps between neighbours
_FARTHEST = 1e30  # the squared length up to which a query cannot overflow float32
_UNDERFLOW = 1e-18  # a distance whose square float32 may lose


class Leaves(NamedTuple):
    """Scaled records, near ones together, and the box around each leaf."""

    origin: np.ndarray
    scale: np.ndarray
    order: np.ndarray  # the record at each place
    points: np.ndarray  # by leaf, feature and place in the leaf
    low: np.ndarray  # by feature and leaf
    high: np.ndarray

    @classmethod
    def of(cls, records: np.ndarray, scale: np.ndarray) -> Self:
        # No distance depends on the origin, and the median keeps the rounding small.
        origin = np.median(records, axis=0).astype(float)
        scale = np.full(len(origin), scale, float)
        scaled = ((records - origin) * scale).astype(np.float32)
        order = _kd_order(scaled, np.arange(len(scaled)))
        whole = np.pad(order, (0, -len(order) % LEAF), "edge")
        padded = np.pad(scaled[whole], [(0, 0), (0, -len(origin) % _GROUP)])
        points = _aligned(padded.reshape(-1, LEAF, padded.shape[1]).transpose(0, 2, 1))
        low, high = points.min(axis=2).T.copy(), points.max(axis=2).T.copy()
        return cls(origin, scale, order, points, low, high)


def _aligned(array: np.ndarray) -> np.ndarray:
    """A copy that starts on a cache line of 64 bytes, so that no vector straddles two."""
    spare = np.empty(array.size + 64, array.dtype)
    start = -spare.ctypes.data % 64 // spare.itemsize
    aligned = spare[start : start + array.size].reshape(array.shape)
    aligned[:] = array
    return aligned


def _kd_order(points: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Split again and again, along the feature that varies most. A left part has 2^n leaves."""
    if len(among) <= LEAF:
        return among
    feature = points[among].var(axis=0).argmax()
    half = LEAF << (((len(among) - 1) // LEAF).bit_length() - 1)
    among = among[points[among, feature].argpartition(half)]
    return np.concatenate([_kd_order(points, among[:half]), _kd_order(points, among[half:])])


@Compiled
def screen(leaves: Leaves, row: Any, k: int, scratch: Any, found: Any) -> int:
    """Fill `found` with the records that rounding allows to be among the `k` nearest.

    Returns how many, or why it cannot. A row of `scratch` holds any one of: a query, a value for
    each leaf, for each place in a leaf, or for each place in `found`.
    """
    length = _take_query(leaves, row, scratch)
    if not length <= _FARTHEST:
        return TOO_FAR
    nearest, boxes = _measure_boxes(leaves, scratch), leaves.low.shape[1]
    count, cutoff = 0, math.inf
    stretch, margin = _margins(length, len(row))
    for turn in range(2 * boxes):
        # The nearest, its sibling, and ever larger subtrees; far ones as they are stored.
        leaf = turn ^ (nearest if turn < _RUN else nearest - nearest % _RUN)
        if leaf >= boxes or scratch[_TO_BOX, leaf] > cutoff:
            continue
        if not _measure_leaf(leaves, leaf, scratch, cutoff):
            continue
        for place in range(min(LEAF, len(leaves.order) - leaf * LEAF)):
            if scratch[_TO_RECORD, place] <= cutoff:
                if count == len(found):
                    return OUT_OF_ROOM
                _insert(scratch, found, count, place, leaves.order[leaf * LEAF + place])
                count += 1
                if count >= k:
                    cutoff = scratch[_TO_FOUND, k - 1] * stretch + margin
                    while scratch[_TO_FOUND, count - 1] > cutoff:
                        count -= 1
    return count


@inlined
def _take_query(leaves: Leaves, row: Any, scratch: Any) -> float:
    """Scale the row, and return its squared length."""
    length = 0.0
    for feature in range(len(leaves.origin), leaves.low.shape[0]):
        scratch[_QUERY, feature] = 0.0
    for feature in range(len(leaves.origin)):
        value = (row[feature] - leaves.origin[feature]) * leaves.scale[feature]
        length += value * value
        scratch[_QUERY, feature] = value if length <= _FARTHEST else 0.0
    return length


@inlined
def _measure_boxes(leaves: Leaves, scratch: Any) -> int:
    """The squared distance to each box, a bound on its records'. Returns the nearest box."""
    features, boxes = leaves.low.shape
    for leaf in range(boxes):
        scratch[_TO_BOX, leaf] = 0.0
    for feature in range(features):
        value = scratch[_QUERY, feature]
        for leaf in range(boxes):
            gap = value - min(max(value, leaves.low[feature, leaf]), leaves.high[feature, leaf])
            scratch[_TO_BOX, leaf] += gap * gap
    nearest = 0
    for leaf in range(boxes):
        if scratch[_TO_BOX, leaf] < scratch[_TO_BOX, nearest]:
            nearest = leaf
    return nearest


@inlined
def _measure_leaf(leaves: Leaves, leaf: int, scratch: Any, cutoff: float) -> int:
    """The squared distance to each of its records. Returns how many are within the cutoff."""
    points = leaves.points
    _, features, places = points.shape  # a constant LEAF would be unrolled, not vectorised
    for place in range(places):
        scratch[_TO_RECORD, place] = 0.0
    for group in range(features // _GROUP):
        first = _GROUP * group
        a, b = scratch[_QUERY, first], scratch[_QUERY, first + 1]
        c, d = scratch[_QUERY, first + 2], scratch[_QUERY, first + 3]
        for place in range(places):
            to_a, to_b = a - points[leaf, first, place], b - points[leaf, first + 1, place]
            to_c, to_d = c - points[leaf, first + 2, place], d - points[leaf, first + 3, place]
            scratch[_TO_RECORD, place] += (to_a * to_a + to_b * to_b) + (to_c * to_c + to_d * to_d)
    within = 0
    for place in range(places):
        within += scratch[_TO_RECORD, place] <= cutoff
    return within


@inlined
def _insert(scratch: Any, found: Any, count: int, place: int, record: int) -> None:
    """Keep what was found in order of distance."""
    squared, at = scratch[_TO_RECORD, place], count
    while at and scratch[_TO_FOUND, at - 1] > squared:
        scratch[_TO_FOUND, at], found[at] = scratch[_TO_FOUND, at - 1], found[at - 1]
        at -= 1
    scratch[_TO_FOUND, at], found[at] = squared, record


@inlined
def _margins(length: float, features: int) -> tuple[float, float]:
    """The k-th squared distance, times the first and plus the second, bounds the truly nearest.

    A distance d from a query q errs by at most r (2 |q| + (features + 4) d), where r is
    `_ROUNDING`. Twice that, for the k-th and for a rival, and doubled, makes d into s d + m.
    And (s d + m)^2 is at most (1 + e) (s d)^2 + (1 + 1 / e) m^2, for any e above zero.
    """
    s = 1 + 4 * (features + 4) * _ROUNDING
    m = 8 * _ROUNDING * math.sqrt(length) + _UNDERFLOW
    return (1 + _SPLIT) * s * s, (1 + 1 / _SPLIT) * m * m
