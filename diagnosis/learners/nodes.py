"""Decision trees as plain arrays, for the methods "tree" and "forest".

scikit-learn grows the trees, on the ranks of the values. The arrays hold thresholds in the
features' own units, and can be stored and walked without scikit-learn.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from qosdx.diagnosis.learners.columns import midpoint
from qosdx.diagnosis.learners.diagnoser import State, require


class Ranks:
    """Each training value's rank within its feature, for growing trees on.

    scikit-learn's trees round to float32, which cannot tell 2^30 from 2^30 + 1, and they never
    split values that are closer than 1e-7. Ranks avoid both problems, and allow the same splits.

    Attributes:
        table: The ranks, from 0, in the shape of the training values. Equal values share a rank.
    """

    def __init__(self, values: np.ndarray) -> None:
        found = [np.unique(column, return_inverse=True) for column in values.T]
        self.table = np.array([ranks for _, ranks in found], dtype=np.float32).T
        # `_levels` holds the sorted distinct values of one feature after another, and `_starts` the
        # position at which each feature's values begin.
        self._levels = np.concatenate([*(levels for levels, _ in found), [0]])
        self._starts = np.cumsum([0, *(len(levels) for levels, _ in found)])

    def threshold(self, feature: np.ndarray, rank: np.ndarray) -> np.ndarray:
        """Return thresholds on ranks as float64 thresholds in the features' own units.

        Args:
            feature: The feature that each test reads.
            rank: Each test's threshold, which lies between two ranks of that feature.
        """
        below = self._starts[feature] + rank.astype(np.intp)
        return midpoint(self._levels[below], self._levels[below + 1])


class Nodes(NamedTuple):
    """The nodes of one decision tree, or of many trees one after another.

    A leaf has itself as both children. So a walk can step down all trees at once, and those that
    have reached a leaf just stay there.

    Attributes:
        roots: The first node of each tree.
        feature: The feature that each node tests.
        threshold: The value with which each node compares its feature.
        children: Each node's two children. A row goes to the second if its feature exceeds the
            threshold, and else to the first.
    """

    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    children: np.ndarray

    @classmethod
    def grown(cls, trees: Sequence[Any], ranks: Ranks) -> Self:
        """Return the nodes of trees that scikit-learn has grown.

        Args:
            trees: The `tree_` of each fitted estimator.
            ranks: The ranks on whose `table` the estimators were fitted.
        """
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
        """Return the nodes in a model's state, checked so that every walk ends within the arrays.

        Args:
            state: The model's arrays, by name.
            features: The number of features that the model reads.

        Raises:
            ValueError: If the arrays are inconsistent.
        """
        kinds = np.int64, np.int64, np.float64, np.int64
        arrays = [state[name] for name in cls._fields]
        nodes = cls._make(map(np.ascontiguousarray, arrays, kinds))
        require([each.ndim for each in nodes] == [1, 1, 1, 2], "nodes")
        require(len(nodes.feature) == len(nodes.threshold), "nodes")
        require((nodes.roots >= 0) & (nodes.roots < len(nodes.feature)), "nodes")
        own = np.arange(len(nodes.feature))[:, None]
        require(nodes.children.shape == (len(nodes.threshold), 2), "nodes")
        # Children must come after their parent, or a walk could go round in a circle.
        deeper = ((nodes.children > own) & (nodes.children < len(own))).all(axis=1)
        require(deeper | (nodes.children == own).all(axis=1), "nodes")
        require((nodes.feature >= 0) & (nodes.feature < features), "nodes")
        return nodes

    def descend(self, values: np.ndarray) -> Iterator[np.ndarray]:
        """Walk rows down all the trees, one level at a time.

        Yields:
            For each level from the roots on, the node that each row has reached in each tree, as an
            array of rows by trees.
        """
        node = np.tile(self.roots, (len(values), 1))
        row_starts = np.arange(len(values))[:, None] * values.shape[1]
        cells, children = values.ravel(), self.children.ravel()
        while True:
            yield node
            above = cells.take(row_starts + self.feature.take(node)) > self.threshold.take(node)
            node, last = children.take(2 * node + above), node
            # Comparing the bytes is several times as fast as comparing the values.
            if node.tobytes() == last.tobytes():
                return

    def leaves(self, values: np.ndarray) -> np.ndarray:
        """Return the leaf in which each row ends in each tree, as an array of rows by trees."""
        for node in self.descend(values):
            deepest = node
        return deepest
