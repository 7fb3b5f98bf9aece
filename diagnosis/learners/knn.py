"""The paper's k-nearest-neighbour analysis."""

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

_FEATURES_SHOWN = 3
_WEIGHING_TREES, _WEIGHING_ROWS = 60, 2000


class KnnDiagnoser(Diagnoser):
    """The `k` nearest labelled cases vote, by Euclidean distance on min-max scaled features.

    Cases tied for the last place share its vote. A tied vote goes to the cause whose voters are
    nearer in sum, then to the more frequent cause. With `weighted`, each feature counts by how
    well it tells causes apart; the paper weighs all alike.
    """

    def __init__(self, k: int = 9, *, weighted: bool = False, random_state: int | None = 0) -> None:
        self.k = k
        self.weighted = weighted
        self.random_state = random_state

    def _with_k(self, k: int) -> Self:
        """This fitted diagnoser with another k. The two share their index."""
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
            if votes.count(most := max(votes)) == 1:
                return votes.index(most)
        return self._vote(*self._index.measure(found, values, k))[0]

    def _shares(self, values: np.ndarray) -> np.ndarray:
        shares = np.empty((len(values), len(self._causes)))
        for row, share in zip(values, shares, strict=True):
            winner, votes = self._vote(*self._index.nearest(row, self._k))
            share[:] = votes
            if votes.count(votes[winner]) > 1 or winner != share.argmax():
                share[winner] = share.max() * (1 + TIE)
        return shares / self._k

    def _vote(self, found: np.ndarray, squared: np.ndarray) -> tuple[int, list[float]]:
        """The winning cause, and each cause's votes."""
        codes, weights = self._codes[found], None
        if len(found) > self._k:
            last = squared >= squared[-1] * (1 - 2 * TIE)
            weights = np.where(last, (self._k - (~last).sum()) / last.sum(), 1)
        votes = np.bincount(codes, weights, len(self._causes)).tolist()
        most = max(votes) * (1 - TIE)
        leaders = [code for code, count in enumerate(votes) if count >= most]
        if len(leaders) == 1:
            return leaders[0], votes
        sums = np.bincount(codes, np.sqrt(squared) * (1 if weights is None else weights))[leaders]
        return leaders[(sums <= sums.min() * (1 + TIE)).argmax()], votes

    def _explain(self, row: list[float]) -> tuple[int, np.ndarray, str]:
        values = np.array(row)
        found, squared = self._index.nearest(values, self._k)
        winner, votes = self._vote(found, squared)
        reason = self._reason(values, found, winner, votes[winner])
        return winner, np.array(votes) / self._k, reason

    def _neighbours(self, row: np.ndarray) -> list[tuple[str, float]]:
        """The cause and the distance of each voter, the nearest first."""
        found, squared = self._index.nearest(self._columns.fill_one(row), self._k)
        causes = [self._causes[code] for code in self._codes[found]]
        return list(zip(causes, np.sqrt(squared).tolist(), strict=True))

    def _second_opinion(self, row: list[float], cause: str) -> tuple[float, str]:
        """The nearest cases' share of votes for another classifier's `cause`, and those cases."""
        values, code = np.array(row), self._causes.index(cause)
        found, squared = self._index.nearest(values, self._k)
        votes = self._vote(found, squared)[1][code]
        return votes / self._k, self._reason(values, found, code, votes)

    def _reason(self, row: np.ndarray, found: np.ndarray, code: int, votes: float) -> str:
        closest = found[(self._codes[found] == code).argmax()]
        case, episode = self.state_["records"][closest], self.state_["episodes"][closest]
        # What the two share that is unusual: far from the median, and near each other.
        telling = np.abs(row - self._columns.median) - np.abs(row - case)
        telling = np.where(self._varies, telling * self.state_["scale"], -np.inf)
        likeness = ", ".join(
            "{} = {} (here {})".format(self._names[f], *numbers(case[f], row[f]))
            for f in np.argsort(-telling, kind="stable")[:_FEATURES_SHOWN]
        )
        origin = f"episode {episode}" if isinstance(episode, str) else f"training row {episode}"
        return (
            f"{votes:.3g} of the {self._k} nearest labelled cases are {self._causes[code]}; the "
            f"closest {self._causes[self._codes[closest]]} ({origin}) had {likeness}"
        )


def _weights(cases: Cases, seed: int | None) -> np.ndarray:
    """Each feature's weight, at most 1, from its importance in a small random forest."""
    forest = RandomForestClassifier(
        _WEIGHING_TREES,
        class_weight="balanced",  # or the features that show a rare cause would count for nothing
        max_samples=min(len(cases.codes), _WEIGHING_ROWS),
        random_state=seed,
    )
    importance = forest.fit(Ranks(cases.values).table, cases.codes).feature_importances_
    return importance / importance.max() if importance.any() else np.ones_like(importance)
