"""A random forest."""

import math

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from qosdx.diagnosis.learners.diagnoser import Cases, Diagnoser, State, require
from qosdx.diagnosis.learners.nodes import Nodes, Ranks
from qosdx.diagnosis.reasons import condition

_FEATURES_SHOWN = 3
_CHUNK = 256
_TREES, _TREES_IF_LARGE, _LARGE = 300, 100, 2000
_FEATURES_TRIED = 0.3  # cross-validated better than the usual square root, where many are noise
_MOST_ROWS_A_TREE = 4000


class ForestDiagnoser(Diagnoser):
    """scikit-learn's random forest, with all its `trees` walked in step for one snapshot.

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
        self._node_shares = state["shares"]
        require(self._node_shares.shape == (len(self._nodes.feature), len(self._causes)), "shares")

    def _shares(self, values: np.ndarray) -> np.ndarray:
        chunks = (values[start : start + _CHUNK] for start in range(0, len(values), _CHUNK))
        return np.vstack([self._mean(self._nodes.leaves(chunk)) for chunk in chunks])

    def _mean(self, leaves: np.ndarray) -> np.ndarray:
        total = self._node_shares[leaves].sum(axis=1, dtype=np.float64)
        return total / total.sum(axis=1, keepdims=True)

    def _explain(self, row: list[float]) -> tuple[int, np.ndarray, str]:
        paths = np.vstack(list(self._nodes.descend(np.array([row]))))
        shares = self._mean(paths[-1:])[0]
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
