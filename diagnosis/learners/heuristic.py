"""The baseline that learns nothing: rules by hand for the simulator's snapshots and suspects."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import validate_data

from qosdx.core.errors import InputError
from qosdx.core.wording import listed
from qosdx.diagnosis.learners import suspect_rules
from qosdx.diagnosis.learners.columns import Columns
from qosdx.diagnosis.learners.diagnoser import Cases, Diagnoser, State, require
from qosdx.diagnosis.reasons import numbers

# Each sign in the simulator's snapshots, and the cause that shows it. The first of equals wins.
SIGNS = {
    "node_silent": "crash",
    "part_task_input": "surge",
    "part_item_cost": "heavy_input",
    "part_spin": "runaway",
    "part_memory": "memory_leak",
    "part_foreign": "cpu_hog",
    "part_slowness": "throttle",
    "part_cluster_up": "global_surge",
    "part_cluster_down": "lull",
    "part_departed": "departure",
    "part_none": "healthy",
}


def is_simulated(features: Iterable[str]) -> bool:
    """Whether these features include all that the rules for alarms, or for suspects, read."""
    names = set(features)
    return names.issuperset(SIGNS) or names.issuperset(suspect_rules.FEATURES)


class HeuristicDiagnoser(Diagnoser):
    """A silent node has crashed; on any other, the largest `part_*` feature names the cause.

    Suspects have no such features, and are judged by `suspect_rules`.
    """

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Note where the signs stand among the columns of `X`. Values play no part.

        Of `y` it only notes which causes exist, so as to accuse no suspect of another.
        """
        validate_data(self, X, skip_check_array=True)
        names = list(getattr(self, "feature_names_in_", ()))
        if not is_simulated(names):
            needed = suspect_rules.FEATURES if "is_task" in names else SIGNS
            missing = [name for name in needed if name not in names]
            raise InputError(
                f"heuristic reads the simulator's snapshots only, and this table lacks "
                f"{listed(missing)}. Use a table from `qosdx generate`, or another --method."
            )
        causes = list(SIGNS.values())
        if "is_link" in names and not SIGNS.keys() <= set(names):
            causes[-1:-1] = suspect_rules.LINK_CAUSES  # before healthy, which stays the last
        if y is not None and not SIGNS.keys() <= set(names):
            possible = {*y, "healthy"}
            causes = [cause for cause in causes if cause in possible]
        classes, precedence = np.unique(causes, return_inverse=True)
        ordinary = [float(name.endswith("_ratio")) for name in names]
        no_sign = Columns.of(np.array([ordinary]))  # what an empty cell counts as
        return self.restore(classes, {**vars(no_sign), "precedence": precedence})

    def _learn(self, cases: Cases) -> State:
        return {}

    def _adopt(self, state: State) -> None:
        require(is_simulated(self._names), "features")
        self._of_suspects = not SIGNS.keys() <= set(self._names)
        require(
            self._causes[-1] == "healthy"
            if self._of_suspects
            else self._causes == list(SIGNS.values()),
            "causes",
        )
        self._signs = [] if self._of_suspects else [self._names.index(sign) for sign in SIGNS]

    def _shares(self, values: np.ndarray) -> np.ndarray:
        if self._of_suspects:
            return np.array([self._judge(row)[1] for row in values.tolist()])
        strengths = values[:, self._signs].clip(min=0)
        strengths[~strengths.any(axis=1), -1] = 1  # without any sign it is healthy
        return strengths / strengths.sum(axis=1, keepdims=True)

    def _explain(self, row: list[float]) -> tuple[int, np.ndarray, str]:
        if self._of_suspects:
            return self._judge(row)
        shares = self._shares(np.array([row]))[0]
        winner = int(shares.argmax())
        column = self._signs[winner]
        reason = f"{self._names[column]} = {numbers(row[column])[0]} is the strongest sign"
        return winner, shares, reason

    def _judge(self, row: list[float]) -> tuple[int, np.ndarray, str]:
        weights, reason = suspect_rules.judge(dict(zip(self._names, row, strict=True)))
        shares = np.array([weights.get(cause, 0.0) for cause in self._causes])
        shares[-1] += not shares.any()  # without a possible cause it is healthy
        return int(shares.argmax()), shares / shares.sum(), reason
