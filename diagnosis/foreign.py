"""Anyone's scikit-learn classifier as a diagnoser."""

import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from qosdx.diagnosis.knn import KnnDiagnoser
from qosdx.diagnosis.reasons import Diagnosis
from qosdx.formats.errors import InputError, suggest


class ForeignDiagnoser:
    """Gives a classifier finite, unscaled arrays, and its answers a reason: the nearest cases.

    Without `predict_proba`, the confidence is the share of those cases that agree.
    """

    def __init__(self, classifier: Any, seed: int) -> None:
        self._name = type(classifier).__name__
        if not (hasattr(classifier, "fit") and hasattr(classifier, "predict")):
            raise InputError(
                f"{self._name} lacks fit or predict. Name a scikit-learn classifier, such as "
                "sklearn.naive_bayes:GaussianNB."
            )
        self.classifier = seeded(classifier, seed)

    def fit(self, X: Any, y: np.ndarray, groups: Any = None) -> Self:
        self._cases = KnnDiagnoser().fit(X, y, groups)
        self.classes_ = self._cases.classes_
        with _blamed(f"{self._name} failed to learn"):
            self.classifier.fit(self._cases._columns.fill(np.asarray(X)), y)
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self._predict(self._cases._columns.fill(np.asarray(X)))

    def predict_one(self, row: Any) -> str:
        return str(self._predict(np.array([self._row(row)]))[0])

    def diagnose_one(self, row: Any) -> Diagnosis:
        values = self._row(row)
        cause = str(self._predict(np.array([values]))[0])
        confidence, cases = self._cases._second_opinion(values, cause)
        if hasattr(self.classifier, "predict_proba"):
            classes = list(getattr(self.classifier, "classes_", self.classes_))
            with _blamed(f"{self._name} failed to give probabilities"):
                shares = self.classifier.predict_proba(np.array([values]))[0]
                confidence = float(shares[classes.index(cause)])
        return Diagnosis(cause, confidence, f"{self._name} says so; {cases}")

    def _row(self, row: Any) -> list[float]:
        return self._cases._finite(self._cases._listed(row))

    def _predict(self, values: np.ndarray) -> np.ndarray:
        with _blamed(f"{self._name} failed to predict"):
            causes = np.asarray(self.classifier.predict(values), dtype=str).reshape(len(values))
        if strange := set(causes.tolist()) - set(self.classes_.tolist()):
            raise InputError(
                f"{self._name} answered {min(strange)!r}, which is no cause in the table. "
                "Use a classifier that returns the labels it was given."
            )
        return causes


def seeded(classifier: Any, seed: int, unset: int | None = None) -> Any:
    """An unfitted copy, with `seed` for each `random_state` that is `unset`, nested ones too."""
    copy = clone(classifier, safe=False)
    settings = copy.get_params() if hasattr(copy, "get_params") else {}
    for name, value in settings.items():
        if name.split("__")[-1] == "random_state" and value == unset:
            copy.set_params(**{name: seed})
    return copy


def import_classifier(name: str) -> Any:
    """An instance of "module:Class". The module may also lie in the current folder."""
    module_name, _, class_name = name.partition(":")
    # Last, so that no file here shadows a library; and for good, so that workers find it too.
    if (folder := str(Path.cwd())) not in sys.path:
        sys.path.append(folder)
    importlib.invalidate_caches()
    with _blamed(f"Cannot import {module_name!r}", "Install it, or put it in the current folder"):
        module = importlib.import_module(module_name.removesuffix(".py"))
    if not hasattr(module, class_name):
        offered = [key for key, value in vars(module).items() if isinstance(value, type)]
        remedy = suggest(class_name, offered) if offered else "It defines no class."
        raise InputError(f"The module {module_name!r} has no {class_name!r}. {remedy}")
    with _blamed(f"Cannot create {name}", "Name a class or function that needs no arguments"):
        return getattr(module, class_name)()


@contextmanager
def _blamed(what: str, remedy: str = "Correct it, or choose another --method") -> Iterator[None]:
    """Report a failure of the user's own code as bad input. Python callers keep its traceback."""
    try:
        with redirect_stdout(sys.stderr):  # what it prints must not spoil a JSON result
            yield
    except Exception as error:
        detail = str(error).strip().rstrip(".")
        raise InputError(f"{what} ({type(error).__name__}: {detail}). {remedy}.") from error
