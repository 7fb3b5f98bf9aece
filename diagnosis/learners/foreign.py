"""Anyone's scikit-learn classifier as a diagnoser."""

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
    """How a classifier wants its data."""

    named_columns: bool  # a DataFrame, as for a ColumnTransformer; else an array
    numbered_labels: bool  # 0, 1, ..., as for XGBoost; else the causes' names


# No classifier declares which it needs, so it gets the first that it can learn from.
_FORMS = (_Form(False, False), _Form(True, False), _Form(False, True), _Form(True, True))


class ForeignDiagnoser:
    """Gives a classifier finite, unscaled values, and its answers a reason: the nearest cases.

    Without `predict_proba` its answer gets the whole share, and as its confidence the share of
    those cases that agree.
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
        self._cases = KnnDiagnoser().fit(X, y, groups)
        self.classes_ = self._cases.classes_
        values = self._cases._columns.fill(np.asarray(X))
        episodes = np.arange(len(y)) if groups is None else groups
        # A regressor would take numbered causes for amounts, and fail only in its answers.
        regressor = isinstance(self._unfitted, BaseEstimator) and is_regressor(self._unfitted)
        failures: list[Exception] = []
        with blamed(f"{self._name} failed to learn"):
            for self._form in _FORMS[:2] if regressor else _FORMS:
                try:
                    self._learn(values, y, episodes)
                    return self
                except Exception as error:
                    failures.append(error)
            # The first may complain only of the form, and the last of what is really wrong.
            if str(failures[0]) != str(failures[-1]):
                first, last = (str(failures[at]).strip().rstrip(".") for at in (0, -1))
                text = f"{first}; with named columns and numbered labels: {last}"
                raise ValueError(text) from failures[0]
            raise failures[0]

    def _learn(self, values: np.ndarray, causes: np.ndarray, episodes: np.ndarray) -> None:
        """Fit a fresh copy in the present form. Its warnings are shown only if that works."""
        self.classifier = clone(self._unfitted, safe=False)
        labels = self.classes_.searchsorted(causes) if self._form.numbered_labels else causes
        self._cause_of = dict(zip(map(str, labels.tolist()), causes.tolist(), strict=True))
        key = _keyword_for_groups(self.classifier)
        routed = key is None and _splits_by_group(self.classifier)
        with (
            warnings.catch_warnings(record=True) as caught,
            config_context(enable_metadata_routing=routed or None),  # takes groups to any depth
        ):
            grouping = {key or "groups": episodes} if key or routed else {}
            self.classifier.fit(self._table(values), labels, **grouping)
        for each in caught:
            warnings.warn_explicit(each.message, each.category, each.filename, each.lineno)

    def predict(self, X: Any) -> np.ndarray:
        return self._predict(self._table(self._cases._columns.fill(np.asarray(X))))

    def predict_one(self, row: Any) -> str:
        return str(self._predict(self._table(np.array([self._row(row)])))[0])

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._shares(self._table(self._cases._columns.fill(np.asarray(X))))

    def diagnose_one(self, row: Any) -> Diagnosis:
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
        """For each row, the probability of each of `classes_`."""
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
        return self._cases._finite(self._cases._checked(row).tolist())

    def _table(self, values: np.ndarray) -> Any:
        if self._form.named_columns:
            return pd.DataFrame(values, columns=self._cases._names)
        return values

    def _predict(self, table: Any) -> np.ndarray:
        with blamed(f"{self._name} failed to predict"):
            labels = np.asarray(self.classifier.predict(table), dtype=str).reshape(len(table))
        if strange := set(labels.tolist()) - self._cause_of.keys():
            raise InputError(
                f"{self._name} answered {min(strange)!r}, which is no cause in the table. "
                "Use a classifier that returns the labels it was given."
            )
        return np.array([self._cause_of[label] for label in labels.tolist()])


def seeded(classifier: Any, seed: int, unset: int | None = None) -> Any:
    """An unfitted copy, with `seed` for each `random_state` that is `unset`.

    That includes nested estimators, splitters, and the candidates of a search.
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
    """An estimator, and all that its parameters hold, at any depth."""
    if isinstance(value, type):
        return
    yield value
    if hasattr(value, "get_params"):
        value = value.get_params(deep=False)
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _parts(item)


def _splits_by_group(value: Any) -> bool:
    """Whether an estimator, or anything that it holds, is a splitter that needs groups."""
    splitters = (part for part in _parts(value) if hasattr(part, "get_n_splits"))
    return any(get_routing_for_object(each).consumes("split", ["groups"]) for each in splitters)


def _keyword_for_groups(classifier: Any) -> str | None:
    """The keyword of `fit` that takes the groups to all that need them, if there is one.

    It is preferred to scikit-learn's metadata routing, which some estimators do not support.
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
    """An instance of "module:Class". The module may also lie in the current folder."""
    module_name, _, class_name = name.partition(":")
    # Last, so that no file here shadows a library; and for good, so that workers find it too.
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
    """Report a failure of the user's own code as bad input. Python callers keep its traceback."""
    try:
        with redirect_stdout(sys.stderr):  # what it prints must not spoil a JSON result
            yield
    except Exception as error:
        detail = str(error).strip().rstrip(".")
        raise InputError(f"{what} ({type(error).__name__}: {detail}). {remedy}.") from error
