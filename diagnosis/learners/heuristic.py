"""The baseline that learns nothing: the simulator's strongest sign names the cause."""

from typing import Any, Self

import numpy as np
from sklearn.utils.validation import validate_data

from qosdx.core.errors import InputError
from qosdx.core.wording import listed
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


class HeuristicDiagnoser(Diagnoser):
    """A silent node has crashed; on any other, the largest `part_*` feature names the cause."""

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Note where the signs stand among the columns of `X`. Values and labels play no part."""
        validate_data(self, X, skip_check_array=True)
        names = list(getattr(self, "feature_names_in_", ()))
        if missing := [sign for sign in SIGNS if sign not in names]:
            raise InputError(
                f"heuristic reads the simulator's snapshots only, and this table lacks "
                f"{listed(missing)}. Use a table from `qosdx generate`, or another --method."
            )
        classes, precedence = np.unique(list(SIGNS.values()), return_inverse=True)
        no_sign = Columns.of(np.zeros((1, len(names))))  # what an empty cell counts as
        return self.restore(classes, {**vars(no_sign), "precedence": precedence})

    def _learn(self, cases: Cases) -> State:
        return {}

    def _adopt(self, state: State) -> None:
        require(self._causes == list(SIGNS.values()), "causes")
        self._signs = [self._names.index(sign) for sign in SIGNS]

    def _shares(self, values: np.ndarray) -> np.ndarray:
        strengths = values[:, self._signs].clip(min=0)
        strengths[~strengths.any(axis=1), -1] = 1  # without any sign it is healthy
        return strengths / strengths.sum(axis=1, keepdims=True)

    def _explain(self, row: list[float]) -> tuple[int, float, str]:
        shares = self._shares(np.array([row]))[0]
        winner = int(shares.argmax())
        column = self._signs[winner]
        reason = f"{self._names[column]} = {numbers(row[column])[0]} is the strongest sign"
        return winner, float(shares[winner]), reason
