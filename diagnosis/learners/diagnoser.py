"""What all our diagnosers share: the scikit-learn contract, and the path for one snapshot."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from math import hypot
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from qosdx.core.errors import InputError
from qosdx.diagnosis.learners.columns import LARGEST, Columns, varies
from qosdx.diagnosis.reasons import Diagnosis, numbers

State = dict[str, np.ndarray]
_FLOATS: dict[str, Any] = {"dtype": np.float64, "ensure_all_finite": False}


class Cases(NamedTuple):
    """Finite training records in a canonical order. Cause 0 is the most frequent."""

    values: np.ndarray
    codes: np.ndarray
    episodes: np.ndarray


class Diagnoser(ClassifierMixin, BaseEstimator, ABC):
    """A classifier that learns plain arrays, `state_`, and answers from those alone.

    A stored model is that state, so it cannot answer differently after loading.
    """

    @abstractmethod
    def _learn(self, cases: Cases) -> State:
        """The arrays that hold all that the method learns."""

    @abstractmethod
    def _adopt(self, state: State) -> None:
        """Get ready to answer from `state`. Raises ValueError if it is not consistent."""

    @abstractmethod
    def _shares(self, values: np.ndarray) -> np.ndarray:
        """For each row, each cause's probability. The first of the largest wins."""

    @abstractmethod
    def _explain(self, row: list[float]) -> tuple[int, np.ndarray, str]:
        """One row's cause code, each cause's probability, and the reason."""

    def _code(self, row: np.ndarray) -> int:
        """The cause code of one row, which may have gaps, as fast as the method can."""
        return int(self._shares(np.array([self._finite(row.tolist())]))[0].argmax())

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Learn from unscaled rows `X` and causes `y`. `groups` names each row's episode."""
        values, causes = validate_data(self, X, y, **_FLOATS)
        with _many_causes_allowed():
            check_classification_targets(causes)
        check_consistent_length(values, groups)
        episodes = np.arange(len(values)) if groups is None else np.asarray(groups).astype(str)
        classes, labels = np.unique(causes, return_inverse=True)
        columns = Columns.of(values)
        values = columns.fill(values)
        # Rounding noise in a constant feature is nothing to learn from.
        values = np.where(varies(values.min(axis=0), values.max(axis=0)), values, columns.median)
        # Learners break ties between features by position, so they get them in order of name.
        features = np.argsort(getattr(self, "feature_names_in_", range(values.shape[1])))
        values = values[:, features]
        rows, precedence = _canonical_order(values, labels)
        cases = Cases(values[rows], np.argsort(precedence)[labels[rows]], episodes[rows])
        with _many_causes_allowed():
            learned = _in_given_order(self._learn(cases), features)
        return self.restore(classes, {**vars(columns), "precedence": precedence, **learned})

    def restore(self, classes: np.ndarray, state: State) -> Self:
        """Become the fitted diagnoser that had these `classes_` and this `state_`."""
        self.classes_, self.state_ = classes, state
        self._columns = Columns(state["median"], state["below"], state["above"])
        self._causes = classes[state["precedence"]].tolist()
        self._by_name = np.argsort(state["precedence"])
        self.n_features_in_ = len(self._columns.median)
        unnamed = (f"x{feature}" for feature in range(self.n_features_in_))
        self._names = list(getattr(self, "feature_names_in_", unnamed))
        self._adopt(state)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The cause of each row."""
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]

    def predict_proba(self, X: Any) -> np.ndarray:
        """For each row, the probability of each of `classes_`."""
        check_is_fitted(self)
        shares = self._shares(self._columns.fill(validate_data(self, X, reset=False, **_FLOATS)))
        # The winner of a tie must stay ahead, by the last bit, once the causes are sorted by name.
        best = shares.max(axis=1)
        tied = np.flatnonzero((shares == best[:, None]).sum(axis=1) > 1)
        shares[tied, shares[tied].argmax(axis=1)] = np.nextafter(best[tied], 1)
        return shares[:, self._by_name]

    def predict_one(self, row: Any) -> Any:
        """The cause of one unscaled row: values in training order, or a mapping by name."""
        code = self._code(self._checked(row))
        return self._causes[code]

    def diagnose_one(self, row: Any) -> Diagnosis:
        """Like `predict_one`, with a confidence and a reason."""
        return self._diagnosis_and_shares(row)[0]

    def _shares_one(self, row: Any) -> np.ndarray:
        """`predict_proba` for one unscaled row."""
        [shares] = self._shares(np.array([self._finite(self._checked(row).tolist())]))
        return self._by_names(shares, int(shares.argmax()))

    def _by_names(self, shares: np.ndarray, winner: int) -> np.ndarray:
        """One row's shares in the order of `classes_`. The winner of a tie stays ahead."""
        ahead = shares.copy()
        ahead[winner] = np.nextafter(shares.max(), 1)
        return ahead[self._by_name]

    def _diagnosis_and_shares(self, row: Any) -> tuple[Diagnosis, np.ndarray]:
        given = self._checked(row).tolist()
        used = self._finite(given)
        code, shares, reason = self._explain(used)
        if used is not given:
            reason += "".join(
                f"; {name} is {'empty' if old != old else old}, taken as {numbers(new)[0]}"
                for name, old, new in zip(self._names, given, used, strict=True)
                if old != new
            )
        diagnosis = Diagnosis(self._causes[code], float(shares[code]), reason)
        return diagnosis, self._by_names(shares, code)

    def _checked(self, row: Any) -> np.ndarray:
        if not hasattr(self, "state_"):
            check_is_fitted(self, "state_")
        if type(row) is not np.ndarray or row.ndim != 1:
            row = as_row(row, getattr(self, "feature_names_in_", None))
        if len(row) != self.n_features_in_:
            raise InputError(
                f"The row has {len(row)} values, but the model has {self.n_features_in_} "
                f"features. Give them in this order: {', '.join(self._names)}."
            )
        return row

    def _finite(self, row: list[float]) -> list[float]:
        # One call finds any NaN or infinity, several times faster than NumPy can on one row.
        return row if hypot(*row) <= LARGEST else self._columns.fill(np.array(row)).tolist()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def as_row(row: Any, names: Any) -> np.ndarray:
    """A sequence as floats. A dict or Series is read by name, where the features have `names`."""
    if names is not None and hasattr(row, "keys"):
        if missing := [name for name in names if name not in row]:
            raise InputError(f"The row lacks {', '.join(missing)}. Add it, as NaN if unmeasured.")
        row = [row[name] for name in names]
    return np.asarray(row, dtype=np.float64).ravel()


@contextmanager
def _many_causes_allowed() -> Iterator[None]:
    """scikit-learn takes many causes in few rows for a regression, and says so once a tree."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")
        yield


def _canonical_order(values: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An order of the rows, and one of the causes, that depend on the data alone.

    Learners break ties by position, so this frees them all from row order and from label names.
    """
    as_bytes = np.ascontiguousarray(values, dtype=">f8").view(f"V{8 * values.shape[1]}").ravel()
    rank = np.unique(as_bytes, return_inverse=True)[1]
    members = [np.sort(rank[labels == label]).tolist() for label in range(labels.max() + 1)]
    precedence = np.array(sorted(range(len(members)), key=lambda c: (-len(members[c]), members[c])))
    return np.lexsort((np.argsort(precedence)[labels], rank)), precedence


def _in_given_order(learned: State, features: np.ndarray) -> State:
    """What was learned from the columns `features`, for rows in the user's order of columns."""
    state = dict(learned)
    if "feature" in state:
        state["feature"] = features[state["feature"]]
    for by_feature in state.keys() & {"records", "scale"}:
        state[by_feature] = state[by_feature].take(np.argsort(features), axis=-1)
    return state


def smoothed(counts: np.ndarray) -> np.ndarray:
    """Probabilities from counts, plus one case spread evenly: one record proves little."""
    return (counts + 1 / counts.shape[-1]) / (counts.sum(axis=-1, keepdims=True) + 1)


def require(holds: Any, what: str) -> None:
    """Refuse a stored state that fitting cannot have produced."""
    if not np.all(holds):
        raise ValueError(f"its {what} are inconsistent")
