"""The method "heuristic": fixed rules for the simulator's snapshots, as an untrained baseline.

The rules themselves are in hand_rules.py. This module gives them the interface of a diagnoser, so
that they can be scored, calibrated and stored like a method that learns.
"""

from collections.abc import Collection, Iterable
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import validate_data

from qosdx.core.errors import InputError
from qosdx.core.wording import listed
from qosdx.diagnosis.learners.columns import Columns
from qosdx.diagnosis.learners.diagnoser import Cases, Diagnoser, State, require
from qosdx.diagnosis.learners.hand_rules import HandRules, features_needed, possible_causes
from qosdx.system.causes import HEALTHY
from qosdx.system.thresholds import THRESHOLDS, Thresholds

# A model file that holds no thresholds was stored by a release that used these.
_UNSTORED_THRESHOLDS = np.array([1.7, 1.4, 1.2, 1.08, 0.9, 2.0, 5.0])


def is_simulated(features: Iterable[str]) -> bool:
    """Return whether these features include all that the fixed rules read."""
    names = set(features)
    return names.issuperset(features_needed(names))


class HeuristicDiagnoser(Diagnoser):
    """A diagnoser that applies `HandRules` to the simulator's snapshots.

    A fitted one stores its causes and thresholds. So a saved model keeps its answers when qosdx
    gains a cause or changes a threshold.
    """

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Note the names of the features and the causes that occur. No values are learned.

        Args:
            X: A table with the simulator's features as its columns.
            y: The causes that a suspect may be given. By default all are allowed.
            groups: Not used.

        Returns:
            This diagnoser, ready to answer.

        Raises:
            InputError: If `X` lacks a feature that the rules read.
        """
        validate_data(self, X, skip_check_array=True)
        names = list(getattr(self, "feature_names_in_", ()))
        if missing := [name for name in features_needed(names) if name not in names]:
            raise InputError(
                f"heuristic reads the simulator's snapshots only, and this table lacks "
                f"{listed(missing)}. Use a table from `qosdx generate`, or another --method."
            )
        labels: Collection[str] | None = None if y is None else set(y)
        classes, precedence = np.unique(possible_causes(names, labels), return_inverse=True)
        # An empty cell counts as showing no sign of a fault: 1 for a ratio, and 0 for the rest.
        ordinary = [float(name.endswith("_ratio")) for name in names]
        no_sign = Columns.of(np.array([ordinary]))
        state = {**vars(no_sign), "precedence": precedence, "thresholds": np.array(THRESHOLDS)}
        return self.restore(classes, state)

    def _learn(self, cases: Cases) -> State:
        return {}

    def _adopt(self, state: State) -> None:
        require(set(self._names).issuperset(features_needed(self._names, self._causes)), "features")
        require(self._causes[-1] == HEALTHY, "causes")
        thresholds = state.get("thresholds", _UNSTORED_THRESHOLDS)
        require(np.isfinite(thresholds), "thresholds")
        self._rules = HandRules(Thresholds(*thresholds.tolist()), self._causes)

    def _shares(self, values: np.ndarray) -> np.ndarray:
        return np.array([self._explain(row)[1] for row in values.tolist()])

    def _explain(self, row: list[float]) -> tuple[int, np.ndarray, str]:
        weights, reason = self._rules.judge(dict(zip(self._names, row, strict=True)))
        shares = np.array([weights.get(cause, 0.0) for cause in self._causes])
        if not shares.any():  # The rules name no cause that this model knows, so "healthy" wins.
            shares[-1] = 1.0
        return int(shares.argmax()), shares / shares.sum(), reason
