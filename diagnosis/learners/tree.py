"""The method "tree": a CART decision tree with cost-complexity pruning.

scikit-learn grows the full tree. Pruning then turns a subtree into a leaf unless each of its extra
leaves saves enough training errors. That number of errors is the *leaf cost*.
"""

import math
from typing import NamedTuple

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from qosdx.diagnosis.folds import grouped_folds
from qosdx.diagnosis.learners.diagnoser import Cases, Diagnoser, State, require, smoothed
from qosdx.diagnosis.learners.nodes import Nodes, Ranks
from qosdx.diagnosis.reasons import condition, support

# Cross-validation chooses among these leaf costs.
_LEAF_COSTS = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, 8, 12, 16, 32, 64])
_FOLDS, _FOLDS_IF_LARGE = 5, 3
_LARGE = 3000  # A table with more rows than this gets the smaller number of folds.


class Branch(NamedTuple):
    """A node of a tree, with the part of the tree below it that is to be drawn.

    Attributes:
        cases: The number of training rows of each cause that reach the node.
        feature: The name of the feature that it tests, or "" if it is drawn as a leaf.
        threshold: The value with which the feature is compared.
        children: Its two children, or none. A row goes to the second if its feature exceeds the
            threshold.
        hidden: The number of tests at and below this node that are left out of the drawing.
    """

    cases: dict[str, int]
    feature: str = ""
    threshold: float = math.nan
    children: tuple["Branch", ...] = ()
    hidden: int = 0


class TreeDiagnoser(Diagnoser):
    """A pruned decision tree (CART, by entropy), as a scikit-learn classifier.

    A reason lists the tests on the path to the snapshot's leaf.

    Args:
        leaf_cost: Pruning keeps a leaf only if it saves more than this many training errors. By
            default the cost is chosen by cross-validation over episodes.
        random_state: The seed of the folds, and of the choice among equally good splits.

    Examples:
        >>> import pandas as pd
        >>> from qosdx.diagnosis import TreeDiagnoser
        >>> table = pd.DataFrame({"cpu_pct": [20, 30, 90, 99]})
        >>> tree = TreeDiagnoser(leaf_cost=0).fit(table, ["ok", "ok", "hog", "hog"])
        >>> tree.diagnose_one({"cpu_pct": 95}).reason
        'cpu_pct = 95 > 60 (2 of 2 such labelled cases)'
    """

    def __init__(self, leaf_cost: float | None = None, *, random_state: int = 0) -> None:
        self.leaf_cost = leaf_cost
        self.random_state = random_state

    def _learn(self, cases: Cases) -> State:
        cost = self._best_cost(cases) if self.leaf_cost is None else self.leaf_cost
        nodes, counts = self._grow(cases, np.arange(len(cases.codes)))
        nodes = _cut(nodes, _worthless(nodes, counts, np.array([cost]))[:, 0])
        kept = _reachable(nodes)
        children = np.searchsorted(kept, nodes.children[kept])
        nodes = Nodes(nodes.roots, nodes.feature[kept], nodes.threshold[kept], children)
        return {**nodes._asdict(), "counts": counts[kept]}

    def _grow(self, cases: Cases, rows: np.ndarray) -> tuple[Nodes, np.ndarray]:
        """Return an unpruned tree for these rows, and the rows of each cause at each node."""
        ranks = Ranks(cases.values[rows])
        cart = DecisionTreeClassifier(criterion="entropy", random_state=self.random_state)
        tree = cart.fit(ranks.table, cases.codes[rows]).tree_
        counts = np.zeros((tree.node_count, cases.codes.max() + 1), dtype=np.int64)
        shares = tree.value[:, 0]
        counts[:, cart.classes_] = np.rint(shares * tree.n_node_samples[:, None])
        return Nodes.grown([tree], ranks), counts

    def _best_cost(self, cases: Cases) -> float:
        """Return the leaf cost that gets most held-out rows right in cross-validation."""
        folds = _FOLDS_IF_LARGE if len(cases.codes) > _LARGE else _FOLDS
        hits = np.zeros(len(_LEAF_COSTS))
        for known, unseen in grouped_folds(cases.codes, cases.episodes, folds, self.random_state):
            nodes, counts = self._grow(cases, known)
            for choice, cuts in enumerate(_worthless(nodes, counts, _LEAF_COSTS).T):
                leaves = _cut(nodes, cuts).leaves(cases.values[unseen])[:, 0]
                hits[choice] += (counts[leaves].argmax(axis=1) == cases.codes[unseen]).sum()
        # Of equally good costs the least wins. A larger one could prune away a cause that occurs in
        # only one episode, which cross-validation cannot reward.
        return float(_LEAF_COSTS[hits.argmax()])

    def _adopt(self, state: State) -> None:
        self._nodes = nodes = Nodes.stored(state, self.n_features_in_)
        self._counts = state["counts"]
        require(self._counts.shape == (len(nodes.feature), len(self._causes)), "counts")
        self._node_shares = smoothed(self._counts)
        self._winners = self._counts.argmax(axis=1).tolist()
        # One row is walked over Python's own tuples and floats, where a step takes only tens of
        # nanoseconds. A node's entry is (feature, threshold, left, right), or None for a leaf.
        self._steps: list[tuple[int, float, int, int] | None] = []
        features, thresholds = nodes.feature.tolist(), nodes.threshold.tolist()
        for node, (left, right) in enumerate(nodes.children.tolist()):
            step = features[node], thresholds[node], left, right
            self._steps.append(None if left == node else step)

    def _code(self, row: np.ndarray) -> int:
        return self._winners[self._leaf(self._finite(row.tolist()))]

    def _leaf(self, values: list[float]) -> int:
        """Return the leaf in which one finite row ends."""
        steps, node = self._steps, 0
        while step := steps[node]:
            feature, threshold, left, right = step
            node = left if values[feature] <= threshold else right
        return node

    def _shares(self, values: np.ndarray) -> np.ndarray:
        if len(values) == 1:  # For one row, NumPy's walk takes ten times as long as Python's.
            return self._node_shares[[self._leaf(values[0].tolist())]]
        return self._node_shares[self._nodes.leaves(values)[:, 0]]

    def _explain(self, row: list[float]) -> tuple[int, np.ndarray, str]:
        # Several tests of one feature are merged into its lower and its upper bound.
        bounds: dict[int, list[float]] = {}
        node = 0
        while step := self._steps[node]:
            feature, threshold, left, right = step
            ends = bounds.setdefault(feature, [-math.inf, math.inf])
            if row[feature] <= threshold:
                ends[1] = threshold
                node = left
            else:
                ends[0] = threshold
                node = right
        tests = []
        for feature, (above, up_to) in bounds.items():
            tests.append(condition(self._names[feature], row[feature], above, up_to))
        path = " and ".join(tests)
        winner, counts = self._winners[node], self._counts[node]
        reason = f"{path or 'no test tells causes apart'} ({support(counts[winner], counts.sum())})"
        return winner, smoothed(counts), reason

    def _outline(self, most_tests: int) -> Branch:
        """Return the top of the tree, with at most `most_tests` inner nodes.

        Starting from the root, it always opens the node that would misclassify most training rows
        if it were a leaf.
        """
        mistaken = self._counts.sum(axis=1) - self._counts.max(axis=1)
        shown: set[int] = set()
        ends = {0}
        while len(shown) < most_tests:
            inner = [node for node in sorted(ends) if self._steps[node]]
            if not inner:
                break
            opened = max(inner, key=mistaken.item)
            shown.add(opened)
            ends = (ends - {opened}) | set(self._nodes.children[opened].tolist())

        def branch(node: int) -> Branch:
            cases = dict(zip(self._causes, self._counts[node].tolist(), strict=True))
            if node not in shown:
                return Branch(cases, hidden=len(_reachable(self._nodes, node)) // 2)
            feature, threshold = self._nodes.feature[node], self._nodes.threshold.item(node)
            children = tuple(map(branch, self._nodes.children[node].tolist()))
            return Branch(cases, self._names[feature], threshold, children)

        return branch(0)


def _worthless(nodes: Nodes, counts: np.ndarray, leaf_costs: np.ndarray) -> np.ndarray:
    """Return whether each node (row) should become a leaf at each leaf cost (column).

    It should if a leaf's errors and cost are no more than those of the best subtree at that node.
    """
    as_leaf = (counts.sum(axis=1) - counts.max(axis=1))[:, None] + leaf_costs
    best = as_leaf.copy()
    for node, (left, right) in reversed(list(enumerate(nodes.children.tolist()))):
        if left != node:
            best[node] = np.minimum(as_leaf[node], best[left] + best[right])
    return as_leaf <= best


def _cut(nodes: Nodes, cuts: np.ndarray) -> Nodes:
    """Return the tree with a leaf at each node where `cuts` is true. No node is removed."""
    own = np.arange(len(cuts))[:, None]
    return nodes._replace(children=np.where(cuts[:, None], own, nodes.children))


def _reachable(nodes: Nodes, start: int = 0) -> np.ndarray:
    """Return the nodes of the subtree at `start`, in ascending order."""
    reached = np.arange(len(nodes.feature)) == start
    for node, children in enumerate(nodes.children):
        reached[children] |= reached[node]
    return np.flatnonzero(reached)
