"""A random forest."""

import math

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from qosdx.core.compiling import expect
from qosdx.diagnosis.learners.diagnoser import Cases, Diagnoser, State, require
from qosdx.diagnosis.learners.nodes import Nodes, Ranks
from qosdx.diagnosis.learners.walk import add_votes, forks_of
from qosdx.diagnosis.reasons import condition

_FEATURES_SHOWN = 3
_PLAIN_WALK_S = 5e-6  # what one tree takes until the walk is compiled
_TREES, _TREES_IF_LARGE, _LARGE = 300, 100, 2000
_FEATURES_TRIED = 0.3  # cross-validated better than the usual square root, where many are noise
_MOST_ROWS_A_TREE = 4000


class ForestDiagnoser(Diagnoser):
    """scikit-learn's random forest of `trees`, walked by compiled code.

    By default a small table gets more trees than a large one: they are cheap, and steady it.
    """

    def __init__(self, trees: int | None = None, *, random_state: int = 0) -> None:
        self.trees = trees
        self.random_state = random_state

    def _learn(self, cases: Cases) -> State:
        ranks, (rows, features) = Ranks(cases.values), cases.values.shape
        usual = _TREES_IF_LARGE if rows > _LARGE else _TREES
        forest = RandomForestClassifier(
            usual if self.trees is None else self.trees,
            max_features=math.ceil(_FEATURES_TRIED * features),
            max_samples=min(rows, _MOST_ROWS_A_TREE),
            random_state=self.random_state,
        )
        trees = [tree.tree_ for tree in forest.fit(ranks.table, cases.codes).estimators_]
        shares = np.vstack([tree.value[:, 0] for tree in trees], dtype=np.float32)
        return {**Nodes.grown(trees, ranks)._asdict(), "shares": shares}

    def _adopt(self, state: State) -> None:
        self._nodes = Nodes.stored(state, self.n_features_in_)
        self._node_shares = np.ascontiguousarray(state["shares"], np.float32)
        require(self._node_shares.shape == (len(self._nodes.feature), len(self._causes)), "shares")
        self._forks = forks_of(self._nodes, self._node_shares)

    def _code(self, row: np.ndarray) -> int:
        return int(self._votes(self._columns.fill_one(row)[None]).argmax())

    def _shares(self, values: np.ndarray) -> np.ndarray:
        if len(values) > 1:
            expect(len(values) * len(self._nodes.roots) * _PLAIN_WALK_S)
        votes = self._votes(np.ascontiguousarray(values, float))
        return votes / votes.sum(axis=1, keepdims=True)

    def _votes(self, values: np.ndarray) -> np.ndarray:
        votes = np.zeros((len(values), len(self._causes)))
        scratch = np.empty((2, len(self._nodes.roots)), np.int64)
        add_votes(self._forks, self._nodes.roots, self._node_shares, values, votes, scratch)
        return votes

    def _explain(self, row: list[float]) -> tuple[int, np.ndarray, str]:
        paths = np.vstack(list(self._nodes.descend(np.array([row]))))
        [shares] = self._shares(np.array([row]))
        winner = int(shares.argmax())
        gains = np.diff(self._node_shares[paths, winner], axis=0)
        tests = decisive_tests(self._nodes, paths[:-1].ravel(), gains.ravel(), row, self._names)
        return winner, shares, f"{shares[winner]:.0%} of the trees' votes{tests}"


def decisive_tests(
    nodes: Nodes, passed: np.ndarray, gains: np.ndarray, row: list[float], names: list[str]
) -> str:
    """The features whose tests, at the `passed` nodes, gained most for the winning cause.

    Each is shown with the threshold of its single most gainful test.
    """
    features = nodes.feature[passed]
    totals = np.bincount(features, gains, len(row))
    tests = []
    for feature in np.argsort(-totals, kind="stable")[:_FEATURES_SHOWN]:
        if totals[feature] > 0:
            threshold = nodes.threshold[passed[np.where(features == feature, gains, 0).argmax()]]
            side = "above" if row[feature] > threshold else "up_to"
            tests.append(condition(names[feature], row[feature], **{side: threshold}))
    return f", chiefly for {' and '.join(tests)}" if tests else ""
