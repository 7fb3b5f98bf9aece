"""A pruned CART decision tree."""

import math
from typing import NamedTuple

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from qosdx.diagnosis.folds import grouped_folds
from qosdx.diagnosis.learners.diagnoser import Cases, Diagnoser, State, require, smoothed
from qosdx.diagnosis.learners.nodes import Nodes, Ranks
from qosdx.diagnosis.reasons import condition, support

_LEAF_COSTS = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, 8, 12, 16, 32, 64])
_FOLDS, _FOLDS_IF_LARGE, _LARGE = 5, 3, 3000


class Branch(NamedTuple):
    """A node of a tree, with the labelled cases of each cause that reach it.

    A row goes to `children[1]` if its feature exceeds the threshold. `hidden` counts the tests
    that were left out below it.
    """

    cases: dict[str, int]
    feature: str = ""
    threshold: float = math.nan
    children: tuple["Branch", ...] = ()
    hidden: int = 0


class TreeDiagnoser(Diagnoser):
    """scikit-learn's CART, cut back by cost-complexity pruning.

    A leaf stays if it saves more than `leaf_cost` training errors. By default that cost is chosen
    by cross-validation over episodes.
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
        """A full tree on these rows, and how many of each cause reach each node."""
        ranks = Ranks(cases.values[rows])
        cart = DecisionTreeClassifier(criterion="entropy", random_state=self.random_state)
        tree = cart.fit(ranks.table, cases.codes[rows]).tree_
        counts = np.zeros((tree.node_count, cases.codes.max() + 1), dtype=np.int64)
        counts[:, cart.classes_] = np.rint(tree.value[:, 0] * tree.n_node_samples[:, None])
        return Nodes.grown([tree], ranks), counts

    def _best_cost(self, cases: Cases) -> float:
        folds = _FOLDS_IF_LARGE if len(cases.codes) > _LARGE else _FOLDS
        hits = np.zeros(len(_LEAF_COSTS))
        for known, unseen in grouped_folds(cases.codes, cases.episodes, folds, self.random_state):
            nodes, counts = self._grow(cases, known)
            for choice, cuts in enumerate(_worthless(nodes, counts, _LEAF_COSTS).T):
                leaves = _cut(nodes, cuts).leaves(cases.values[unseen])[:, 0]
                hits[choice] += (counts[leaves].argmax(axis=1) == cases.codes[unseen]).sum()
        # The least of equally good costs: a larger one could prune away a cause of one episode.
        return float(_LEAF_COSTS[hits.argmax()])

    def _adopt(self, state: State) -> None:
        self._nodes = nodes = Nodes.stored(state, self.n_features_in_)
        self._counts = state["counts"]
        require(self._counts.shape == (len(nodes.feature), len(self._causes)), "counts")
        self._node_shares = smoothed(self._counts)
        self._winners = self._counts.argmax(axis=1).tolist()
        # Python's own tuples and floats: a step down takes tens of nanoseconds.
        tests = zip(nodes.feature.tolist(), nodes.threshold.tolist(), strict=True)
        self._steps = [
            None if left == node else (*test, left, right)
            for node, (test, (left, right)) in enumerate(
                zip(tests, nodes.children.tolist(), strict=True)
            )
        ]

    def _code(self, row: np.ndarray) -> int:
        return self._winners[self._leaf(self._finite(row.tolist()))]

    def _leaf(self, values: list[float]) -> int:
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
        bounds: dict[int, list[float]] = {}
        node = 0
        while step := self._steps[node]:
            feature, threshold, left, right = step
            below = row[feature] <= threshold
            bounds.setdefault(feature, [-math.inf, math.inf])[below] = threshold
            node = left if below else right
        path = " and ".join(condition(self._names[f], row[f], *ends) for f, ends in bounds.items())
        winner, counts = self._winners[node], self._counts[node]
        reason = f"{path or 'no test tells causes apart'} ({support(counts[winner], counts.sum())})"
        return winner, smoothed(counts), reason

    def _outline(self, most_tests: int) -> Branch:
        """The top of the tree. It grows, test by test, where most cases are still mistaken."""
        mistaken = self._counts.sum(axis=1) - self._counts.max(axis=1)
        shown: set[int] = set()
        ends = {0}
        while len(shown) < most_tests and (inner := [n for n in sorted(ends) if self._steps[n]]):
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
    """Nodes x costs: whether a leaf would cost no more than the best subtree below the node."""
    as_leaf = (counts.sum(axis=1) - counts.max(axis=1))[:, None] + leaf_costs
    best = as_leaf.copy()
    for node, (left, right) in reversed(list(enumerate(nodes.children.tolist()))):
        if left != node:
            best[node] = np.minimum(as_leaf[node], best[left] + best[right])
    return as_leaf <= best


def _cut(nodes: Nodes, cuts: np.ndarray) -> Nodes:
    own = np.arange(len(cuts))[:, None]
    return nodes._replace(children=np.where(cuts[:, None], own, nodes.children))


def _reachable(nodes: Nodes, start: int = 0) -> np.ndarray:
    reached = np.arange(len(nodes.feature)) == start
    for node, children in enumerate(nodes.children):
        reached[children] |= reached[node]
    return np.flatnonzero(reached)
