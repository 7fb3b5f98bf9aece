"""The base class of our diagnosers: scikit-learn's interface, and a fast path for one snapshot.

A snapshot is one row of features, and a *case* is a labelled snapshot in the training set. Inside a
diagnoser each cause is a number, its *code*, and code 0 is the most frequent cause. Ties go to the
lower code, so no answer depends on how the causes are named. A cause's *share* is its probability
before calibration, such as its part of the votes.
"""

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

State = dict[str, np.ndarray]  # all that a diagnoser has learned, as a model file stores it
_FLOATS: dict[str, Any] = {"dtype": np.float64, "ensure_all_finite": False}


class Cases(NamedTuple):
    """The training rows, in an order that does not depend on the order in the user's table.

    Attributes:
        values: The unscaled features of each row. All are finite.
        codes: Each row's cause, as a code. Code 0 is the most frequent cause.
        episodes: The run that each row comes from.
    """

    values: np.ndarray
    codes: np.ndarray
    episodes: np.ndarray


class Diagnoser(ClassifierMixin, BaseEstimator, ABC):
    """A scikit-learn classifier that learns plain arrays, and answers from those alone.

    A model file stores these arrays, so a loaded model cannot answer differently from the saved
    one. A subclass implements `_learn`, `_adopt`, `_shares` and `_explain`.

    Attributes:
        classes_: The causes, sorted by name. `fit` sets this.
        state_: The learned arrays, by name. `fit` sets this.
    """

    @abstractmethod
    def _learn(self, cases: Cases) -> State:
        """Return the arrays that hold all that the method learns from these cases."""

    @abstractmethod
    def _adopt(self, state: State) -> None:
        """Get ready to answer from `state`, or raise ValueError if its arrays are inconsistent."""

    @abstractmethod
    def _shares(self, values: np.ndarray) -> np.ndarray:
        """Return the share of each cause, by code, for each finite row. The first largest wins."""

    @abstractmethod
    def _explain(self, row: list[float]) -> tuple[int, np.ndarray, str]:
        """Return the winning code, the shares by code, and the reason, for one finite row."""

    def _code(self, row: np.ndarray) -> int:
        """Return the winning code for one row, which may hold NaN. A subclass may do it faster."""
        values = np.array([self._finite(row.tolist())])
        return int(self._shares(values)[0].argmax())

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Learn from labelled snapshots.

        Args:
            X: The unscaled features, as a table or an array with one row for each snapshot. NaN
                counts as the feature's median, and an infinity as a value just outside its range.
            y: Each row's cause.
            groups: Each row's episode, which is the run that it comes from. By default each row is
                an episode of its own.

        Returns:
            This diagnoser, fitted.

        Raises:
            ValueError: If `X` is empty or not numeric, the lengths differ, `y` holds no class
                labels, or a parameter of the diagnoser is out of range.
        """
        values, causes = validate_data(self, X, y, **_FLOATS)
        with _many_causes_allowed():
            check_classification_targets(causes)
        check_consistent_length(values, groups)
        episodes = np.arange(len(values)) if groups is None else np.asarray(groups).astype(str)
        classes, labels = np.unique(causes, return_inverse=True)
        columns = Columns.of(values)
        values = columns.fill(values)
        # A feature that varies only by rounding error is made constant, so none learns from noise.
        values = np.where(varies(values.min(axis=0), values.max(axis=0)), values, columns.median)
        # Learners break ties between features by position, so they get them in order of name.
        features = np.argsort(getattr(self, "feature_names_in_", range(values.shape[1])))
        values = values[:, features]
        rows, precedence = _canonical_order(values, labels)
        code_of_label = np.argsort(precedence)
        cases = Cases(values[rows], code_of_label[labels[rows]], episodes[rows])
        with _many_causes_allowed():
            learned = _in_given_order(self._learn(cases), features)
        return self.restore(classes, {**vars(columns), "precedence": precedence, **learned})

    def restore(self, classes: np.ndarray, state: State) -> Self:
        """Take over what another diagnoser has learned, as when a model is loaded.

        Args:
            classes: The `classes_` of the fitted diagnoser.
            state: Its `state_`.

        Returns:
            This diagnoser, ready to answer.

        Raises:
            ValueError: If the arrays are inconsistent.
        """
        self.classes_, self.state_ = classes, state
        self._columns = Columns(state["median"], state["below"], state["above"])
        self._causes = classes[state["precedence"]].tolist()  # the cause of each code
        self._by_name = np.argsort(state["precedence"])  # the code of each of `classes_`
        self.n_features_in_ = len(self._columns.median)
        unnamed = (f"x{feature}" for feature in range(self.n_features_in_))
        self._names = list(getattr(self, "feature_names_in_", unnamed))
        self._adopt(state)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return the cause of each row.

        Args:
            X: Unscaled rows, with the same columns as in training.

        Returns:
            An array with one of `classes_` for each row.

        Raises:
            ValueError: If the diagnoser is not fitted, or the columns differ from those of
                training.
        """
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each cause's probability for each row, without calibration.

        Args:
            X: Unscaled rows, with the same columns as in training.

        Returns:
            An array with a row for each row of `X`, and a column for each of `classes_`.

        Raises:
            ValueError: If the diagnoser is not fitted, or the columns differ from those of
                training.
        """
        check_is_fitted(self)
        shares = self._shares(self._columns.fill(validate_data(self, X, reset=False, **_FLOATS)))
        # A tie goes to the lowest code. That winner's share is raised to the next float, or
        # `argmax` would pick another cause once the columns are sorted by name.
        best = shares.max(axis=1)
        tied = np.flatnonzero((shares == best[:, None]).sum(axis=1) > 1)
        shares[tied, shares[tied].argmax(axis=1)] = np.nextafter(best[tied], 1)
        return shares[:, self._by_name]

    def predict_one(self, row: Any) -> Any:
        """Return the cause of one row. This is much faster than `predict` on a single row.

        Args:
            row: The unscaled values in the order of training. If the training columns had names, it
                may also be a mapping by name.

        Returns:
            One of `classes_`.

        Raises:
            InputError: If the row lacks a feature, or has the wrong length.
            sklearn.exceptions.NotFittedError: If the diagnoser is not fitted.
        """
        code = self._code(self._checked(row))
        return self._causes[code]

    def diagnose_one(self, row: Any) -> Diagnosis:
        """Diagnose one row, with a confidence and a reason.

        Args:
            row: The unscaled values in the order of training. If the training columns had names, it
                may also be a mapping by name.

        Returns:
            The cause, its uncalibrated probability as the confidence, and the reason.

        Raises:
            InputError: If the row lacks a feature, or has the wrong length.
            sklearn.exceptions.NotFittedError: If the diagnoser is not fitted.
        """
        return self._diagnosis_and_shares(row)[0]

    def _shares_one(self, row: Any) -> np.ndarray:
        """Return the shares of one unscaled row, in the order of `classes_`."""
        [shares] = self._shares(np.array([self._finite(self._checked(row).tolist())]))
        return self._by_names(shares, int(shares.argmax()))

    def _by_names(self, shares: np.ndarray, winner: int) -> np.ndarray:
        """Return one row's shares in the order of `classes_`, with the winner ahead in any tie."""
        ahead = shares.copy()
        ahead[winner] = np.nextafter(shares.max(), 1)
        return ahead[self._by_name]

    def _diagnosis_and_shares(self, row: Any) -> tuple[Diagnosis, np.ndarray]:
        """Return one row's diagnosis, and its shares in the order of `classes_`."""
        given = self._checked(row).tolist()
        used = self._finite(given)
        code, shares, reason = self._explain(used)
        if used is not given:  # The reason names each value that was replaced.
            for name, old, new in zip(self._names, given, used, strict=True):
                if old != new:
                    shown = "empty" if old != old else old  # Only NaN differs from itself.
                    reason += f"; {name} is {shown}, taken as {numbers(new)[0]}"
        diagnosis = Diagnosis(self._causes[code], float(shares[code]), reason)
        return diagnosis, self._by_names(shares, code)

    def _checked(self, row: Any) -> np.ndarray:
        """Return a row as a flat array.

        Raises:
            InputError: If the row does not have one value for each feature.
        """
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
        """Return the same list if its values are finite, or else a new one with stand-ins."""
        # One call of `hypot` finds any NaN or infinity, several times faster than NumPy on one row.
        return row if hypot(*row) <= LARGEST else self._columns.fill(np.array(row)).tolist()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def as_row(row: Any, names: Any) -> np.ndarray:
    """Return one snapshot as a flat array of floats.

    Args:
        row: A sequence of values, or a dict or Series.
        names: The features by which a dict or Series is read, or None to read it by position.

    Raises:
        InputError: If a dict or Series lacks one of the names.
    """
    if names is not None and hasattr(row, "keys"):
        if missing := [name for name in names if name not in row]:
            raise InputError(f"The row lacks {', '.join(missing)}. Add it, as NaN if unmeasured.")
        row = [row[name] for name in names]
    return np.asarray(row, dtype=np.float64).ravel()


@contextmanager
def _many_causes_allowed() -> Iterator[None]:
    """Silence scikit-learn's warning that many classes in few rows look like a regression.

    A forest would repeat that warning for each of its trees.
    """
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")
        yield


def _canonical_order(values: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return an order of the rows and an order of the causes that depend only on the values.

    Learners break ties by position. With these orders, what they learn depends neither on the order
    of the user's rows nor on the names of the causes.

    Returns:
        The positions of the rows in their new order, and the *precedence*: the labels from the most
        to the least frequent. Equally frequent labels are ordered by their rows' values.
    """
    # Each row is viewed as one string of bytes, so that a single sort ranks whole rows.
    big_endian = np.ascontiguousarray(values, dtype=">f8")
    as_bytes = big_endian.view(f"V{8 * values.shape[1]}").ravel()
    rank = np.unique(as_bytes, return_inverse=True)[1]
    sort_keys = []
    for label in range(labels.max() + 1):
        members = np.sort(rank[labels == label]).tolist()
        sort_keys.append((-len(members), members))
    precedence = np.array(sorted(range(len(sort_keys)), key=sort_keys.__getitem__))
    codes = np.argsort(precedence)[labels]
    return np.lexsort((codes, rank)), precedence


def _in_given_order(learned: State, features: np.ndarray) -> State:
    """Return the learned arrays, converted back to the user's order of columns.

    Args:
        learned: The arrays that were learned from the columns sorted by name.
        features: For each of the sorted columns, its position in the user's table.
    """
    state = dict(learned)
    if "feature" in state:
        state["feature"] = features[state["feature"]]
    for by_feature in state.keys() & {"records", "scale"}:
        state[by_feature] = state[by_feature].take(np.argsort(features), axis=-1)
    return state


def smoothed(counts: np.ndarray) -> np.ndarray:
    """Return probabilities from counts by cause, after adding one case spread over all causes.

    Without the added case, a leaf or a rule with a single training row would claim certainty.
    """
    return (counts + 1 / counts.shape[-1]) / (counts.sum(axis=-1, keepdims=True) + 1)


def require(holds: Any, what: str) -> None:
    """Refuse a stored state that fitting cannot have produced.

    Args:
        holds: A condition, or an array of conditions that must all be true.
        what: What the message calls the arrays that were checked.

    Raises:
        ValueError: If a condition is false.
    """
    if not np.all(holds):
        raise ValueError(f"its {what} are inconsistent")
