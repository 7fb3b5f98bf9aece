"""The baseline that learns nothing: it applies rules by hand to the simulator's snapshots."""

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
    """Tell whether these features include all that the rules read."""
    names = set(features)
    return names.issuperset(features_needed(names))


class HeuristicDiagnoser(Diagnoser):
    """Diagnoses the simulator's snapshots by `HandRules`.

    A fitted one holds its causes and thresholds, so neither a new cause nor a new threshold changes
    its answers.
    """

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Note which features `X` has, and which causes occur in `y`. Values play no part."""
        validate_data(self, X, skip_check_array=True)
        names = list(getattr(self, "feature_names_in_", ()))
        if missing := [name for name in features_needed(names) if name not in names]:
            raise InputError(
                f"heuristic reads the simulator's snapshots only, and this table lacks "
                f"{listed(missing)}. Use a table from `qosdx generate`, or another --method."
            )
        labels: Collection[str] | None = None if y is None else set(y)
        classes, precedence = np.unique(possible_causes(names, labels), return_inverse=True)
        ordinary = [float(name.endswith("_ratio")) for name in names]
        no_sign = Columns.of(np.array([ordinary]))  # An empty cell counts as this.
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
        if not shares.any():  # No cause that this model knows is possible, so it is healthy.
            shares[-1] = 1.0
        return int(shares.argmax()), shares / shares.sum(), reason
