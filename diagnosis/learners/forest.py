"""The method "forest": a random forest that explains its vote.

scikit-learn grows the trees. They are then kept as plain arrays and walked by compiled code, so
that a model can be stored without a pickle, and one snapshot is diagnosed quickly.
"""

import math

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from qosdx.core.compiling import expect
from qosdx.diagnosis.learners.diagnoser import Cases, Diagnoser, State, require
from qosdx.diagnosis.learners.nodes import Nodes, Ranks
from qosdx.diagnosis.learners.walk import add_votes, forks_of
from qosdx.diagnosis.reasons import condition

_FEATURES_SHOWN = 3  # A reason names at most this many features.
_PLAIN_WALK_S = 5e-6  # One row takes this long to walk down one tree, in plain Python.
_TREES, _TREES_IF_LARGE = 300, 100
_LARGE = 2000  # A table with more rows than this gets the smaller number of trees.
# Each split tries this share of the features. Where many features are noise, it did better in
# cross-validation than the usual square root of their number.
_FEATURES_TRIED = 0.3
_MOST_ROWS_A_TREE = 4000


class ForestDiagnoser(Diagnoser):
    """A random forest, as a scikit-learn classifier.

    Each split tries 30% of the features, and each tree draws at most 4,000 training rows. A reason
    names up to three features whose tests gained most for the winning cause.

    Args:
        trees: The number of trees. By default it is 300, or 100 for over 2,000 training rows. On a
            small table more trees are cheap, and make the answers steadier.
        random_state: The seed of the random choices of rows and features.

    Examples:
        >>> from qosdx.diagnosis import ForestDiagnoser
        >>> cpu_pct = [[20], [25], [30], [90], [95], [99]]
        >>> forest = ForestDiagnoser(trees=10).fit(cpu_pct, ["ok"] * 3 + ["hog"] * 3)
        >>> forest.predict([[22], [97]]).tolist()
        ['ok', 'hog']
    """

    def __init__(self, trees: int | None = None, *, random_state: int = 0) -> None:
        self.trees = trees
        self.random_state = random_state

    def _learn(self, cases: Cases) -> State:
        ranks = Ranks(cases.values)
        rows, features = cases.values.shape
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
        """Return the trees' summed votes for each row and each cause."""
        votes = np.zeros((len(values), len(self._causes)))
        scratch = np.empty((2, len(self._nodes.roots)), np.int64)
        add_votes(self._forks, self._nodes.roots, self._node_shares, values, votes, scratch)
        return votes

    def _explain(self, row: list[float]) -> tuple[int, np.ndarray, str]:
        paths = np.vstack(list(self._nodes.descend(np.array([row]))))
        [shares] = self._shares(np.array([row]))
        winner = int(shares.argmax())
        # A test's gain is how much the winner's share grows from its node to the next on the path.
        gains = np.diff(self._node_shares[paths, winner], axis=0)
        tests = decisive_tests(self._nodes, paths[:-1].ravel(), gains.ravel(), row, self._names)
        return winner, shares, f"{shares[winner]:.0%} of the trees' votes{tests}"


def decisive_tests(
    nodes: Nodes, passed: np.ndarray, gains: np.ndarray, row: list[float], names: list[str]
) -> str:
    """Return the end of a reason, which names the features that gained most for the winning cause.

    Each feature is shown with the threshold of its one test that gained most.

    Args:
        nodes: The trees of the forest.
        passed: The nodes that the row passed, in all the trees.
        gains: For each of those nodes, how much its test raised the winning cause's share.
        row: The values of the snapshot.
        names: The names of the features.

    Returns:
        Text such as ", chiefly for cpu_pct = 97 > 85", or "" if no feature gained anything.
    """
    features = nodes.feature[passed]
    totals = np.bincount(features, gains, len(row))
    tests = []
    for feature in np.argsort(-totals, kind="stable")[:_FEATURES_SHOWN]:
        if totals[feature] > 0:
            best_test = np.where(features == feature, gains, 0).argmax()
            threshold = nodes.threshold[passed[best_test]]
            side = "above" if row[feature] > threshold else "up_to"
            tests.append(condition(names[feature], row[feature], **{side: threshold}))
    return f", chiefly for {' and '.join(tests)}" if tests else ""
