"""The methods "knn" and "weighted-knn": a vote among the k nearest training rows.

This is the k-nearest-neighbour analysis of Beck and Marx Gomez. A *case* is a labelled training
row, and a *code* is a cause's number, which is lower for a more frequent cause.
"""

from copy import copy
from numbers import Integral
from typing import Self

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from qosdx.core.errors import InputError
from qosdx.diagnosis.learners.columns import min_max_scale
from qosdx.diagnosis.learners.diagnoser import Cases, Diagnoser, State, require
from qosdx.diagnosis.learners.nodes import Ranks
from qosdx.diagnosis.learners.search import TIE, NeighbourIndex
from qosdx.diagnosis.reasons import numbers

_FEATURES_SHOWN = 3  # A reason compares this many features with those of the closest case.
# The forest that weighs the features has this many trees, and each draws at most this many rows.
_WEIGHING_TREES, _WEIGHING_ROWS = 60, 2000


class KnnDiagnoser(Diagnoser):
    """A vote among the `k` nearest training rows, as a scikit-learn classifier.

    The distance is Euclidean, on min-max scaled features. Rows that tie for the last place share
    its vote. A tied vote goes to the cause whose voters are nearer in sum, and then to the more
    frequent cause. A reason gives the votes, and the closest row of the winning cause.

    Args:
        k: The number of rows that vote, from 1. If there are fewer rows, all of them vote.
        weighted: Whether to multiply each feature by its importance in a small random forest. That
            helps where many features are noise. Beck and Marx Gomez weigh all alike.
        random_state: The seed of that forest. It plays no part without `weighted`.

    Examples:
        >>> from qosdx.diagnosis import KnnDiagnoser
        >>> cpu_pct = [[20], [25], [30], [90], [99]]
        >>> knn = KnnDiagnoser(k=3).fit(cpu_pct, ["ok", "ok", "ok", "hog", "hog"])
        >>> cause, confidence, reason = knn.diagnose_one([95])
        >>> cause, round(confidence, 2)
        ('hog', 0.67)
    """

    def __init__(self, k: int = 9, *, weighted: bool = False, random_state: int | None = 0) -> None:
        self.k = k
        self.weighted = weighted
        self.random_state = random_state

    def _with_k(self, k: int) -> Self:
        """Return a copy of this fitted diagnoser with another k. The two share their index."""
        return copy(self).set_params(k=k)

    def _learn(self, cases: Cases) -> State:
        scale = min_max_scale(cases.values)
        if self.weighted:
            scale = scale * _weights(cases, self.random_state)
        return {
            "records": cases.values,
            "codes": cases.codes,
            "episodes": cases.episodes,
            "scale": scale,
        }

    def _adopt(self, state: State) -> None:
        if not isinstance(self.k, Integral) or self.k < 1:
            raise InputError(f"k is {self.k!r}. Use a whole number from 1.")
        self._codes: np.ndarray = state["codes"]
        require(state["records"].shape == (len(state["episodes"]), self.n_features_in_), "records")
        require(len(self._codes) == len(state["records"]), "records")
        require(np.isin(self._codes, range(len(self._causes))), "causes")
        self._index: NeighbourIndex = NeighbourIndex(state["records"], state["scale"])
        self._varies: np.ndarray = state["scale"] > 0

    @property
    def _k(self) -> int:
        """The number of votes, which is `k` unless there are fewer cases."""
        return int(min(self.k, len(self._codes)))

    def _code(self, row: np.ndarray) -> int:
        values, k = self._columns.fill_one(row), self._k
        found = self._index.candidates(values, k)
        if len(found) == k:
            # These are the k nearest, and a clear majority among them needs no distances.
            voters = self._codes[found].tolist()
            if 2 * voters.count(voters[0]) > k:
                return voters[0]
            votes = np.bincount(voters).tolist()
            most = max(votes)
            if votes.count(most) == 1:
                return votes.index(most)
        return self._vote(*self._index.measure(found, values, k))[0]

    def _shares(self, values: np.ndarray) -> np.ndarray:
        shares = np.empty((len(values), len(self._causes)))
        for row, share in zip(values, shares, strict=True):
            winner, votes = self._vote(*self._index.nearest(row, self._k))
            share[:] = votes
            # The winner of a tie is put just ahead, so that `argmax` of the shares finds it.
            if votes.count(votes[winner]) > 1 or winner != share.argmax():
                share[winner] = share.max() * (1 + TIE)
        return shares / self._k

    def _vote(self, found: np.ndarray, squared: np.ndarray) -> tuple[int, list[float]]:
        """Return the code of the winning cause, and each cause's votes.

        Args:
            found: The k nearest cases and any that tie with the last, the nearest first.
            squared: Their squared distances.
        """
        codes, weights = self._codes[found], None
        if len(found) > self._k:
            # The cases that tie for the last place share the votes that the nearer ones leave.
            is_last = squared >= squared[-1] * (1 - 2 * TIE)
            votes_left = self._k - (~is_last).sum()
            weights = np.where(is_last, votes_left / is_last.sum(), 1)
        votes = np.bincount(codes, weights, len(self._causes)).tolist()
        most = max(votes) * (1 - TIE)
        leaders = [code for code, count in enumerate(votes) if count >= most]
        if len(leaders) == 1:
            return leaders[0], votes
        # A tied vote goes to the least sum of distances, and then to the lowest code.
        distances = np.sqrt(squared) * (1 if weights is None else weights)
        sums = np.bincount(codes, distances)[leaders]
        is_nearest = sums <= sums.min() * (1 + TIE)
        return leaders[is_nearest.argmax()], votes

    def _explain(self, row: list[float]) -> tuple[int, np.ndarray, str]:
        values = np.array(row)
        found, squared = self._index.nearest(values, self._k)
        winner, votes = self._vote(found, squared)
        reason = self._reason(values, found, winner, votes[winner])
        return winner, np.array(votes) / self._k, reason

    def _neighbours(self, row: np.ndarray) -> list[tuple[str, float]]:
        """Return the cause and the distance of each case that votes, the nearest first."""
        found, squared = self._index.nearest(self._columns.fill_one(row), self._k)
        causes = [self._causes[code] for code in self._codes[found]]
        return list(zip(causes, np.sqrt(squared).tolist(), strict=True))

    def _second_opinion(self, row: list[float], cause: str) -> tuple[float, str]:
        """Return the share of the votes for a cause that another classifier named, and a reason."""
        values, code = np.array(row), self._causes.index(cause)
        found, squared = self._index.nearest(values, self._k)
        votes = self._vote(found, squared)[1][code]
        return votes / self._k, self._reason(values, found, code, votes)

    def _reason(self, row: np.ndarray, found: np.ndarray, code: int, votes: float) -> str:
        """Return the text that gives a cause's votes, and compares the row with its closest voter.

        If no voter has that cause, the row is compared with the closest voter of any cause.
        """
        closest = found[(self._codes[found] == code).argmax()]
        case, episode = self.state_["records"][closest], self.state_["episodes"][closest]
        # The features shown are those in which the row is far from the median but near the case.
        telling = np.abs(row - self._columns.median) - np.abs(row - case)
        telling = np.where(self._varies, telling * self.state_["scale"], -np.inf)
        likeness = ", ".join(
            "{} = {} (here {})".format(self._names[f], *numbers(case[f], row[f]))
            for f in np.argsort(-telling, kind="stable")[:_FEATURES_SHOWN]
        )
        cause = self._causes[code]
        closest_cause = self._causes[self._codes[closest]]
        origin = f"episode {episode}" if isinstance(episode, str) else f"training row {episode}"
        return (
            f"{votes:.3g} of the {self._k} nearest labelled cases are {cause}; the "
            f"closest {closest_cause} ({origin}) had {likeness}"
        )


def _weights(cases: Cases, seed: int | None) -> np.ndarray:
    """Return each feature's weight, at most 1, from its importance in a small random forest."""
    forest = RandomForestClassifier(
        _WEIGHING_TREES,
        # Without balancing, the features that show a rare cause would count for nothing.
        class_weight="balanced",
        max_samples=min(len(cases.codes), _WEIGHING_ROWS),
        random_state=seed,
    )
    importance = forest.fit(Ranks(cases.values).table, cases.codes).feature_importances_
    return importance / importance.max() if importance.any() else np.ones_like(importance)
