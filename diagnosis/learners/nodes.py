"""Decision trees as plain arrays, grown by scikit-learn and walked without it."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from qosdx.diagnosis.learners.columns import midpoint
from qosdx.diagnosis.learners.diagnoser import State, require


class Ranks:
    """Each value's rank within its feature, to grow trees on.

    scikit-learn's trees round to float32, which cannot tell 2^30 from 2^30 + 1, and never split
    values closer than 1e-7. Ranks survive both, and allow the same splits.
    """

    def __init__(self, values: np.ndarray) -> None:
        found = [np.unique(column, return_inverse=True) for column in values.T]
        self.table = np.array([ranks for _, ranks in found], dtype=np.float32).T
        self._levels = np.concatenate([*(levels for levels, _ in found), [0]])
        self._starts = np.cumsum([0, *(len(levels) for levels, _ in found)])

    def threshold(self, feature: np.ndarray, rank: np.ndarray) -> np.ndarray:
        """Thresholds on ranks, as float64 thresholds in the features' own units."""
        below = self._starts[feature] + rank.astype(np.intp)
        return midpoint(self._levels[below], self._levels[below + 1])


class Nodes(NamedTuple):
    """One tree or many. A row goes to `children[node, 1]` if its feature exceeds the threshold.

    A leaf is its own child, so that a walk can take all trees down in step.
    """

    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    children: np.ndarray

    @classmethod
    def grown(cls, trees: Sequence[Any], ranks: Ranks) -> Self:
        """From the `tree_` of scikit-learn estimators that were fitted on `ranks.table`."""
        sizes = [tree.node_count for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])
        children = np.vstack([np.c_[tree.children_left, tree.children_right] for tree in trees])
        leaf = children[:, 0] < 0
        children += np.repeat(roots, sizes)[:, None]
        children[leaf] = np.flatnonzero(leaf)[:, None]
        feature = np.where(leaf, 0, np.concatenate([tree.feature for tree in trees]))
        rank = np.where(leaf, 0, np.concatenate([tree.threshold for tree in trees]))
        return cls(roots, feature, np.where(leaf, 0, ranks.threshold(feature, rank)), children)

    @classmethod
    def stored(cls, state: State, features: int) -> Self:
        """From a model's state, checked so that every walk ends, and stays in the arrays."""
        kinds = np.int64, np.int64, np.float64, np.int64
        nodes = cls._make(map(np.ascontiguousarray, map(state.__getitem__, cls._fields), kinds))
        require([each.ndim for each in nodes] == [1, 1, 1, 2], "nodes")
        require(len(nodes.feature) == len(nodes.threshold), "nodes")
        require((nodes.roots >= 0) & (nodes.roots < len(nodes.feature)), "nodes")
        own = np.arange(len(nodes.feature))[:, None]
        require(nodes.children.shape == (len(nodes.threshold), 2), "nodes")
        deeper = ((nodes.children > own) & (nodes.children < len(own))).all(axis=1)
        require(deeper | (nodes.children == own).all(axis=1), "nodes")
        require((nodes.feature >= 0) & (nodes.feature < features), "nodes")
        return nodes

    def descend(self, values: np.ndarray) -> Iterator[np.ndarray]:
        """Level by level, the node (rows x trees) that each row has reached in each tree."""
        node = np.tile(self.roots, (len(values), 1))
        row_starts = np.arange(len(values))[:, None] * values.shape[1]
        cells, children = values.ravel(), self.children.ravel()
        while True:
            yield node
            above = cells.take(row_starts + self.feature.take(node)) > self.threshold.take(node)
            node, last = children.take(2 * node + above), node
            if node.tobytes() == last.tobytes():  # several times as fast as comparing values
                return

    def leaves(self, values: np.ndarray) -> np.ndarray:
        """The leaf (rows x trees) in which each row ends."""
        for node in self.descend(values):
            deepest = node
        return deepest
