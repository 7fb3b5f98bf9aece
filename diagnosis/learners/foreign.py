"""An adapter that lets a user's own scikit-learn classifier act as a diagnoser.

The adapter fills missing values, finds the form of data that the classifier accepts, passes it the
episodes if it needs groups, and gives its answers a reason. A failure in the user's code is
reported as bad input.
"""

import importlib
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import BaseEstimator, clone, is_regressor
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from qosdx.core.errors import InputError, suggest
from qosdx.diagnosis.learners.knn import KnnDiagnoser
from qosdx.diagnosis.reasons import Diagnosis


class _Form(NamedTuple):
    """The form in which a classifier takes its data.

    Attributes:
        named_columns: Whether it needs a DataFrame, as a ColumnTransformer may, and not an array.
        numbered_labels: Whether it needs labels 0, 1, ..., as XGBoost does, and not their names.
    """

    named_columns: bool
    numbered_labels: bool


# No classifier declares which form it needs, so it gets the first of these that it can learn from.
_FORMS = (_Form(False, False), _Form(True, False), _Form(False, True), _Form(True, True))


class ForeignDiagnoser:
    """A user's classifier, with the interface of our own diagnosers.

    The classifier gets finite, unscaled values. A kNN on the same training rows supplies the reason
    for each answer: the nearest labelled cases. If the classifier has no `predict_proba`, its
    answer gets the probability 1, and the confidence is the share of those cases that agree.

    Args:
        classifier: An object with `fit` and `predict`. It is copied, and stays as it is.
        seed: The seed for each `random_state` in it that is None.

    Raises:
        InputError: If the classifier lacks `fit` or `predict`.
    """

    def __init__(self, classifier: Any, seed: int) -> None:
        self._name = type(classifier).__name__
        # A stacking classifier has `predict` only once it is fitted, but its class has it.
        predicts = hasattr(classifier, "predict") or hasattr(type(classifier), "predict")
        if not (hasattr(classifier, "fit") and predicts):
            raise InputError(
                f"{self._name} lacks fit or predict. Name a scikit-learn classifier, such as "
                "sklearn.naive_bayes:GaussianNB, or a class with rank(series, start)."
            )
        self._unfitted = seeded(classifier, seed)

    def fit(self, X: Any, y: np.ndarray, groups: Any = None) -> Self:
        """Train the classifier on the first form of the data that it accepts.

        Args:
            X: The unscaled features, with one row for each snapshot.
            y: Each row's cause.
            groups: Each row's episode. By default each row is an episode of its own.

        Returns:
            This diagnoser, fitted.

        Raises:
            ValueError: If the classifier fails on every form. Callers get it as an InputError.
        """
        self._cases = KnnDiagnoser().fit(X, y, groups)
        self.classes_ = self._cases.classes_
        values = self._cases._columns.fill(np.asarray(X))
        episodes = np.arange(len(y)) if groups is None else groups
        # A regressor gets no numbered labels. It would learn them as amounts without complaint, and
        # fail only later, in its answers.
        regressor = isinstance(self._unfitted, BaseEstimator) and is_regressor(self._unfitted)
        failures: list[Exception] = []
        with blamed(f"{self._name} failed to learn"):
            for self._form in _FORMS[:2] if regressor else _FORMS:
                try:
                    self._learn(values, y, episodes)
                    return self
                except Exception as error:
                    failures.append(error)
            # The first failure may only be about the form, and the last about what is really wrong.
            # So the message gives both if they differ.
            if str(failures[0]) != str(failures[-1]):
                first, last = _message(failures[0]), _message(failures[-1])
                text = f"{first}; with named columns and numbered labels: {last}"
                raise ValueError(text) from failures[0]
            raise failures[0]

    def _learn(self, values: np.ndarray, causes: np.ndarray, episodes: np.ndarray) -> None:
        """Fit a fresh copy of the classifier in the present form.

        Its warnings are shown only if the fit works, so that a wrong form leaves no noise behind.
        """
        self.classifier = clone(self._unfitted, safe=False)
        labels = self.classes_.searchsorted(causes) if self._form.numbered_labels else causes
        self._cause_of = dict(zip(map(str, labels.tolist()), causes.tolist(), strict=True))
        key = _keyword_for_groups(self.classifier)
        routed = key is None and _splits_by_group(self.classifier)
        with (
            warnings.catch_warnings(record=True) as caught,
            # Metadata routing carries the groups to a splitter at any depth.
            config_context(enable_metadata_routing=routed or None),
        ):
            grouping = {key or "groups": episodes} if key or routed else {}
            self.classifier.fit(self._table(values), labels, **grouping)
        for each in caught:
            warnings.warn_explicit(each.message, each.category, each.filename, each.lineno)

    def predict(self, X: Any) -> np.ndarray:
        """Return the cause of each unscaled row.

        Raises:
            InputError: If the classifier fails, or answers with a label that it was not given.
        """
        return self._predict(self._table(self._cases._columns.fill(np.asarray(X))))

    def predict_one(self, row: Any) -> str:
        """Return the cause of one unscaled row, given in training order or as a mapping by name.

        Raises:
            InputError: If the row does not fit the features, or the classifier fails.
        """
        return str(self._predict(self._table(np.array([self._row(row)])))[0])

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the probability of each of `classes_` for each unscaled row.

        Raises:
            InputError: If the classifier fails, or gives a probability that is negative or not
                finite.
        """
        return self._shares(self._table(self._cases._columns.fill(np.asarray(X))))

    def diagnose_one(self, row: Any) -> Diagnosis:
        """Return the cause of one unscaled row, with a confidence and the nearest cases as reason.

        Raises:
            InputError: If the row does not fit the features, or the classifier fails.
        """
        return self._diagnosis_and_shares(row)[0]

    def _shares_one(self, row: Any) -> np.ndarray:
        return self._shares(self._table(np.array([self._row(row)])))[0]

    def _diagnosis_and_shares(self, row: Any) -> tuple[Diagnosis, np.ndarray]:
        values = self._row(row)
        table = self._table(np.array([values]))
        cause = str(self._predict(table)[0])
        confidence, cases = self._cases._second_opinion(values, cause)
        shares = (self.classes_ == cause).astype(float)
        if hasattr(self.classifier, "predict_proba"):
            shares = self._shares(table)[0]
            confidence = float(shares[self.classes_.searchsorted(cause)])
        return Diagnosis(cause, confidence, f"{self._name} says so; {cases}"), shares

    def _shares(self, table: Any) -> np.ndarray:
        """Return the probability of each of `classes_` for each row of a result of `_table`.

        Raises:
            ValueError: If a probability is negative or not finite. `blamed` turns this, like any
                failure of the classifier, into an InputError.
        """
        if not hasattr(self.classifier, "predict_proba"):
            return (self._predict(table)[:, None] == self.classes_).astype(float)
        with blamed(f"{self._name} failed to give probabilities"):
            labels = getattr(self.classifier, "classes_", None)
            causes = self.classes_ if labels is None else [self._cause_of[str(c)] for c in labels]
            shares = np.zeros((len(table), len(self.classes_)))
            shares[:, self.classes_.searchsorted(causes)] = self.classifier.predict_proba(table)
            if not (np.isfinite(shares) & (shares >= 0)).all():
                raise ValueError("some are negative, or no numbers")
        return shares

    def _row(self, row: Any) -> list[float]:
        """Return one row, checked and with finite values only."""
        return self._cases._finite(self._cases._checked(row).tolist())

    def _table(self, values: np.ndarray) -> Any:
        """Return finite rows in the form that the classifier takes."""
        if self._form.named_columns:
            return pd.DataFrame(values, columns=self._cases._names)
        return values

    def _predict(self, table: Any) -> np.ndarray:
        """Return the classifier's answers, translated from its labels into the names of causes.

        Raises:
            InputError: If the classifier fails, or answers with a label that it was not given.
        """
        with blamed(f"{self._name} failed to predict"):
            labels = np.asarray(self.classifier.predict(table), dtype=str).reshape(len(table))
        if strange := set(labels.tolist()) - self._cause_of.keys():
            raise InputError(
                f"{self._name} answered {min(strange)!r}, which is no cause in the table. "
                "Use a classifier that returns the labels it was given."
            )
        return np.array([self._cause_of[label] for label in labels.tolist()])


def _message(error: Exception) -> str:
    """Return an error's text without a final full stop, so that it fits into a sentence."""
    return str(error).strip().rstrip(".")


def seeded(classifier: Any, seed: int, unset: int | None = None) -> Any:
    """Return an unfitted copy of a classifier, with a seed wherever it has none.

    That includes nested estimators, splitters, and the candidates of a parameter search.

    Args:
        classifier: Any estimator.
        seed: The value to give each `random_state` that is not set.
        unset: The value of `random_state` that counts as not set.
    """
    copy = clone(classifier, safe=False)
    for part in _parts(copy):
        if hasattr(part, "get_params"):
            if part.get_params(deep=False).get("random_state", "none") == unset:
                part.set_params(random_state=seed)
        elif hasattr(part, "split") and getattr(part, "random_state", "none") == unset:
            part.random_state = seed
    return copy


def _parts(value: Any) -> Iterator[Any]:
    """Walk through an estimator's parameters, at any depth.

    Yields:
        The estimator, and everything that its parameters hold, except classes.
    """
    if isinstance(value, type):
        return
    yield value
    if hasattr(value, "get_params"):
        value = value.get_params(deep=False)
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _parts(item)


def _splits_by_group(value: Any) -> bool:
    """Return whether an estimator, or anything that it holds, is a splitter that needs groups."""
    splitters = (part for part in _parts(value) if hasattr(part, "get_n_splits"))
    return any(get_routing_for_object(each).consumes("split", ["groups"]) for each in splitters)


def _keyword_for_groups(classifier: Any) -> str | None:
    """Return the keyword of `fit` that takes the groups to every part that needs them, or None.

    Such a keyword is preferred to scikit-learn's metadata routing, which some estimators do not
    support.
    """
    if isinstance(classifier, Pipeline):
        *earlier, (name, last) = classifier.steps
        key = None if _splits_by_group(earlier) else _keyword_for_groups(last)
        return f"{name}__{key}" if key else None
    if isinstance(classifier, GridSearchCV | RandomizedSearchCV):
        others = classifier.get_params(deep=False) | {"cv": None}
        is_alone = _splits_by_group(classifier.cv) and not _splits_by_group(others)
        return "groups" if is_alone else None
    if hasattr(classifier, "fit") and not _splits_by_group(classifier):
        return "groups" if has_fit_parameter(classifier, "groups") else None
    return None


def import_classifier(name: str) -> Any:
    """Return an instance of "module:Class", made by calling `Class` without arguments.

    The module may be installed, or lie in the current folder. `Class` may also be a function.

    Raises:
        InputError: If the module cannot be imported, lacks that name, or the call fails.
    """
    module_name, _, class_name = name.partition(":")
    # The current folder goes last on the path, so that none of its files shadows a library. It
    # stays there, so that worker processes find the module too.
    if (folder := str(Path.cwd())) not in sys.path:
        sys.path.append(folder)
    importlib.invalidate_caches()
    with blamed(f"Cannot import {module_name!r}", "Install it, or put it in the current folder"):
        module = importlib.import_module(module_name.removesuffix(".py"))
    if not hasattr(module, class_name):
        offered = [key for key, value in vars(module).items() if isinstance(value, type)]
        remedy = suggest(class_name, offered) if offered else "It defines no class."
        raise InputError(f"The module {module_name!r} has no {class_name!r}. {remedy}")
    with blamed(f"Cannot create {name}", "Name a class or function that needs no arguments"):
        return getattr(module, class_name)()


@contextmanager
def blamed(what: str, remedy: str = "Correct it, or choose another --method") -> Iterator[None]:
    """Report any failure of the user's code inside the `with` block as bad input.

    The original error stays attached as the cause, so a Python caller still gets its traceback.

    Args:
        what: The start of the message, such as "Mine failed to learn".
        remedy: The end of the message, which says what to do.

    Raises:
        InputError: If the block raises any exception.
    """
    try:
        # What the user's code prints goes to stderr, or it would spoil a JSON result on stdout.
        with redirect_stdout(sys.stderr):
            yield
    except Exception as error:
        detail = f"{type(error).__name__}: {_message(error)}"
        raise InputError(f"{what} ({detail}). {remedy}.") from error
