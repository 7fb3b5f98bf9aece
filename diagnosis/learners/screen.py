"""The first step of the kNN search: a float32 scan that rules out nearly all training records.

The records are sorted into the *leaves* of a kd-tree, so that each leaf holds records that lie near
each other. A leaf's *box* is the smallest one around its records. The scan skips a leaf whose box
is further from the *query*, the row to diagnose, than the k-th nearest record so far.

numba compiles this code, so it follows the rules in core/compiling.py. The inner loops run across
records, so that the processor handles many at a time with vector instructions.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from qosdx.core.compiling import Compiled, inlined

# A leaf has this many records: few enough for a tight box, and enough to fill the vector registers.
LEAF = 64
_GROUP = 4  # This many features are added at once. Zeros pad the features to a multiple of it.
# Far leaves are visited in runs of this many, as they are stored. A run is long enough for the
# processor to fetch ahead, and must be a power of two.
_RUN = 64
OUT_OF_ROOM, TOO_FAR = -1, -2  # `screen` returns one of these if it fails.
SCRATCH_ROWS = 4
# The rows of the scratch array hold the scaled query, and its squared distances to each box, to
# each record of the present leaf, and to each record found so far.
_QUERY, _TO_BOX, _TO_RECORD, _TO_FOUND = range(SCRATCH_ROWS)

_ROUNDING = 2.0**-24  # the relative rounding error of float32
# This is the e in `_margins`. Any positive value is safe, and this one keeps both margins far below
# the gaps between neighbours.
_SPLIT = 1e-4
_FARTHEST = 1e30  # Up to this squared length, a query cannot overflow float32.
_UNDERFLOW = 1e-18  # The square of a distance this small may be lost in float32.


class Leaves(NamedTuple):
    """The scaled records in float32, grouped into the leaves of a kd-tree.

    Attributes:
        origin: The value that is subtracted from each feature before scaling.
        scale: The factor by which each feature is multiplied.
        order: The position in the training set of each record, leaf after leaf.
        points: The scaled values, by leaf, feature and place in the leaf.
        low: The lower bounds of the boxes, by feature and leaf.
        high: The upper bounds of the boxes, by feature and leaf.
    """

    origin: np.ndarray
    scale: np.ndarray
    order: np.ndarray
    points: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, records: np.ndarray, scale: np.ndarray) -> Self:
        """Return the leaves for these unscaled records, with `scale` as each feature's factor."""
        # No distance depends on the origin, and the median keeps the rounding small.
        origin = np.median(records, axis=0).astype(float)
        scale = np.full(len(origin), scale, float)
        scaled = ((records - origin) * scale).astype(np.float32)
        order = _kd_order(scaled, np.arange(len(scaled)))
        # The last leaf is filled up with copies of its last record, which leave its box as it is.
        whole = np.pad(order, (0, -len(order) % LEAF), "edge")
        zero_features = -len(origin) % _GROUP
        padded = np.pad(scaled[whole], [(0, 0), (0, zero_features)])
        points = _aligned(padded.reshape(-1, LEAF, padded.shape[1]).transpose(0, 2, 1))
        low, high = points.min(axis=2).T.copy(), points.max(axis=2).T.copy()
        return cls(origin, scale, order, points, low, high)


def _aligned(array: np.ndarray) -> np.ndarray:
    """Return a copy that starts on a cache line of 64 bytes, so that no vector straddles two."""
    spare = np.empty(array.size + 64, array.dtype)
    start = -spare.ctypes.data % 64 // spare.itemsize
    aligned = spare[start : start + array.size].reshape(array.shape)
    aligned[:] = array
    return aligned


def _kd_order(points: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Return the positions `among` in the order of a kd-tree's leaves.

    Each split is along the feature that varies most. Its left part gets a power of two of full
    leaves, so that the leaves of any subtree have numbers that differ only in their low bits.
    """
    if len(among) <= LEAF:
        return among
    feature = points[among].var(axis=0).argmax()
    half = LEAF << (((len(among) - 1) // LEAF).bit_length() - 1)
    among = among[points[among, feature].argpartition(half)]
    return np.concatenate([_kd_order(points, among[:half]), _kd_order(points, among[half:])])


@Compiled
def screen(leaves: Leaves, row: Any, k: int, scratch: Any, found: Any) -> int:
    """Fill `found` with the records that may be among the `k` nearest, despite rounding.

    Args:
        leaves: The training records.
        row: The finite, unscaled query.
        k: The number of neighbours wanted.
        scratch: Working space of `SCRATCH_ROWS` rows of float32. A row must have room for the
            padded features, for the leaves, for one leaf's records, and for all of `found`.
        found: The array that receives the records' positions in the training set.

    Returns:
        The number of records found. It is `OUT_OF_ROOM` if `found` is too short, or `TOO_FAR` if
        the query would overflow float32.
    """
    length = _take_query(leaves, row, scratch)
    if not length <= _FARTHEST:
        return TOO_FAR
    nearest, boxes = _measure_boxes(leaves, scratch), leaves.low.shape[1]
    count, cutoff = 0, math.inf
    stretch, margin = _margins(length, len(row))
    for turn in range(2 * boxes):
        # The XOR visits the nearest leaf first, then its sibling, and then ever larger subtrees
        # around it, so the cutoff shrinks early. Far leaves are visited in runs, as they are
        # stored.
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
    """Return the squared length of the scaled row, after writing that row into the scratch."""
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
    """Return the nearest box, after writing the squared distance to each box into the scratch.

    No record is nearer to the query than its box is.
    """
    features, boxes = leaves.low.shape
    for leaf in range(boxes):
        scratch[_TO_BOX, leaf] = 0.0
    for feature in range(features):
        value = scratch[_QUERY, feature]
        for leaf in range(boxes):
            low, high = leaves.low[feature, leaf], leaves.high[feature, leaf]
            gap = value - min(max(value, low), high)
            scratch[_TO_BOX, leaf] += gap * gap
    nearest = 0
    for leaf in range(boxes):
        if scratch[_TO_BOX, leaf] < scratch[_TO_BOX, nearest]:
            nearest = leaf
    return nearest


@inlined
def _measure_leaf(leaves: Leaves, leaf: int, scratch: Any, cutoff: float) -> int:
    """Write the query's squared distance to each record of a leaf into the scratch array.

    Returns:
        The number of those distances that are within the cutoff.
    """
    points = leaves.points
    # The length comes from the array. The compiler would unroll a loop up to the constant LEAF, and
    # not vectorise it.
    _, features, places = points.shape
    for place in range(places):
        scratch[_TO_RECORD, place] = 0.0
    for group in range(features // _GROUP):
        first = _GROUP * group
        a, b = scratch[_QUERY, first], scratch[_QUERY, first + 1]
        c, d = scratch[_QUERY, first + 2], scratch[_QUERY, first + 3]
        for place in range(places):
            to_a = a - points[leaf, first, place]
            to_b = b - points[leaf, first + 1, place]
            to_c = c - points[leaf, first + 2, place]
            to_d = d - points[leaf, first + 3, place]
            squares = (to_a * to_a + to_b * to_b) + (to_c * to_c + to_d * to_d)
            scratch[_TO_RECORD, place] += squares
    within = 0
    for place in range(places):
        within += scratch[_TO_RECORD, place] <= cutoff
    return within


@inlined
def _insert(scratch: Any, found: Any, count: int, place: int, record: int) -> None:
    """Insert a record among the `count` found so far, keeping them in order of distance."""
    squared, at = scratch[_TO_RECORD, place], count
    while at and scratch[_TO_FOUND, at - 1] > squared:
        scratch[_TO_FOUND, at] = scratch[_TO_FOUND, at - 1]
        found[at] = found[at - 1]
        at -= 1
    scratch[_TO_FOUND, at], found[at] = squared, record


@inlined
def _margins(length: float, features: int) -> tuple[float, float]:
    """Return the factor and the addend that turn the k-th squared distance into a safe cutoff.

    No record that is truly among the k nearest lies beyond that cutoff in float32. The proof is:

    1. A distance d from a query q errs by at most r (2 |q| + (features + 4) d), where r is
       `_ROUNDING`.
    2. Both the k-th record and a rival can err, and the sum of their errors is doubled for safety.
       That widens d to s d + m.
    3. (s d + m)^2 is at most (1 + e) (s d)^2 + (1 + 1 / e) m^2, for any e above zero.

    Args:
        length: The squared length of the scaled query.
        features: The number of features.
    """
    s = 1 + 4 * (features + 4) * _ROUNDING
    m = 8 * _ROUNDING * math.sqrt(length) + _UNDERFLOW
    return (1 + _SPLIT) * s * s, (1 + 1 / _SPLIT) * m * m
