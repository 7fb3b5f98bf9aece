"""The method "rules": an ordered list of rules, each of which tests one feature.

Beck and Marx Gomez call this method a decision tree. discovery.py finds the rules, and this module
applies and explains them.
"""

import numpy as np

from qosdx.diagnosis.learners.diagnoser import Cases, Diagnoser, State, require, smoothed
from qosdx.diagnosis.learners.discovery import discover
from qosdx.diagnosis.reasons import condition, support


class RuleDiagnoser(Diagnoser):
    """An ordered list of rules on one feature each, as a scikit-learn classifier.

    Each rule covers the largest group of remaining training rows that share a cause and lie above
    or below a threshold. Discovery ends when one cause is left, or when no such group exists.

    The first rule that a snapshot meets decides. A snapshot that meets none gets the most frequent
    cause among the training rows that no rule covers. The constructor takes no parameters.

    Examples:
        >>> import pandas as pd
        >>> from qosdx.diagnosis import RuleDiagnoser
        >>> table = pd.DataFrame({"cpu_pct": [20, 30, 90, 95, 99]})
        >>> rules = RuleDiagnoser().fit(table, ["ok", "ok", "hog", "hog", "hog"])
        >>> rules.diagnose_one({"cpu_pct": 97}).reason
        'rule 1 of 1 is the first to apply: cpu_pct = 97 > 60 (3 of 3 such labelled cases)'
    """

    @property
    def n_rules_(self) -> int:
        """The number of rules that `fit` discovered, not counting the fallback."""
        return len(self._feature)

    def _learn(self, cases: Cases) -> State:
        rules, rest = discover(cases.values, cases.codes)
        # Each rule has a row that counts its training rows by cause. The last is the fallback's.
        counts = np.zeros((len(rules) + 1, cases.codes.max() + 1), dtype=np.int64)
        for number, rule in enumerate(rules):
            counts[number, rule.cause] = rule.size
        counts[-1] = np.bincount(cases.codes[rest], minlength=counts.shape[1])
        return {
            "feature": np.array([rule.feature for rule in rules], dtype=np.int64),
            "threshold": np.array([rule.threshold for rule in rules], dtype=np.float64),
            "exceeds": np.array([rule.exceeds for rule in rules], dtype=bool),
            "counts": counts,
        }

    def _adopt(self, state: State) -> None:
        self._feature, self._threshold = state["feature"], state["threshold"]
        self._exceeds, self._counts = state["exceeds"], state["counts"]
        require(self._counts.shape == (len(self._feature) + 1, len(self._causes)), "counts")
        self._winners = self._counts.argmax(axis=1).tolist()

    def _first_met(self, row: np.ndarray) -> int:
        """Return the number of the first rule that a row meets, or `n_rules_` if it meets none."""
        is_met = (row.take(self._feature) > self._threshold) == self._exceeds
        met = is_met.tobytes().find(1)  # This is the position of the first True, or -1.
        return met if met >= 0 else len(self._feature)

    def _code(self, row: np.ndarray) -> int:
        return self._winners[self._first_met(np.array(self._finite(row.tolist())))]

    def _shares(self, values: np.ndarray) -> np.ndarray:
        return smoothed(self._counts[[self._first_met(row) for row in values]])

    def _explain(self, row: list[float]) -> tuple[int, np.ndarray, str]:
        rule = self._first_met(np.array(row))
        winner, counts = self._winners[rule], self._counts[rule]
        if rule == self.n_rules_:
            met = "no rule applies"
        else:
            feature, side = self._feature[rule], "above" if self._exceeds[rule] else "up_to"
            test = condition(self._names[feature], row[feature], **{side: self._threshold[rule]})
            met = f"rule {rule + 1} of {self.n_rules_} is the first to apply: {test}"
        reason = f"{met} ({support(counts[winner], counts.sum())})"
        return winner, smoothed(counts), reason
