"""The methods by name, and how `auto` picks among them."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from qosdx.diagnosis.diagnoser import Diagnoser
from qosdx.diagnosis.folds import grouped_folds
from qosdx.diagnosis.foreign import ForeignDiagnoser, import_classifier
from qosdx.diagnosis.forest import ForestDiagnoser
from qosdx.diagnosis.knn import KnnDiagnoser
from qosdx.diagnosis.rules import RuleDiagnoser
from qosdx.diagnosis.scores import macro_f1
from qosdx.diagnosis.snapshots import Snapshots
from qosdx.diagnosis.tree import TreeDiagnoser
from qosdx.formats.errors import InputError, suggest

Progress = Callable[[int, int], None]

LEARNERS: dict[str, Callable[[], Diagnoser]] = {
    "knn": KnnDiagnoser,
    "weighted-knn": partial(KnnDiagnoser, weighted=True),
    "rules": RuleDiagnoser,
    "tree": TreeDiagnoser,
    "forest": ForestDiagnoser,
}
METHODS = (*LEARNERS, "auto")

_CANDIDATES = ("forest", "weighted-knn", "tree")
_FOLDS = 3


class Fitted(NamedTuple):
    """A fitted diagnoser, the name of its method, and the macro-F1 of all that `auto` tried."""

    diagnoser: Diagnoser | ForeignDiagnoser
    method: str
    selection: dict[str, float]


def method_name(method: Any) -> str:
    """What results call a method: its name, or the class of a classifier that is not ours."""
    if isinstance(method, str):
        return method
    if type(method) is KnnDiagnoser and method.weighted:
        return "weighted-knn"
    ours = (name for name, learner in LEARNERS.items() if learner is type(method))
    return next(ours, type(method).__name__)


def named_methods(methods: Iterable[Any] | Mapping[str, Any]) -> dict[str, Any]:
    """The methods under distinct names. A wrong one is refused now, before any long work."""
    named = dict(methods) if isinstance(methods, Mapping) else {}
    if not isinstance(methods, Mapping):
        single = isinstance(methods, str) or hasattr(methods, "fit")
        for method in [methods] if single else methods:
            name = method_name(method)
            taken = name in named and named[name] != method
            named[f"{name} {len(named) + 1}" if taken else name] = method
    if not named:
        raise InputError(f"No method was given. Choose among {', '.join(METHODS)}.")
    for method in named.values():
        if method_name(method) != "auto":
            create(method, 0)
    return named


def create(method: Any, seed: int) -> Diagnoser | ForeignDiagnoser:
    """An unfitted diagnoser for any method but `auto`."""
    seed %= 2**32  # the most that scikit-learn takes
    if isinstance(method, str) and method in LEARNERS:
        learner = LEARNERS[method]()
        seeded = "random_state" in learner.get_params()
        return learner.set_params(random_state=seed) if seeded else learner
    if isinstance(method, str) and ":" not in method:
        choices = suggest(method, [*METHODS, "module:Class"])
        raise InputError(f"There is no method {method!r}. {choices}")
    classifier = import_classifier(method) if isinstance(method, str) else method
    if isinstance(classifier, type):
        raise InputError(f"{classifier.__name__} is a class. Pass {classifier.__name__}().")
    if isinstance(classifier, Diagnoser):
        return clone(classifier)
    return ForeignDiagnoser(classifier, seed)


def fit(method: Any, known: Snapshots, seed: int, progress: Progress | None = None) -> Fitted:
    """Train a method: one of METHODS, "module:Class", or a classifier."""
    selection = {}
    if method_name(method) == "auto":
        selection = _cross_validate(known, seed, progress)
        method = max(selection, key=selection.__getitem__, default=_CANDIDATES[0])
    groups = known.episodes if known.grouped else None
    diagnoser = create(method, seed).fit(known.values, known.causes, groups)
    return Fitted(diagnoser, method_name(method), selection)


def _cross_validate(known: Snapshots, seed: int, progress: Progress | None) -> dict[str, float]:
    folds = grouped_folds(known.causes, known.episodes, _FOLDS, seed)
    scores = {}
    for done, name in enumerate(_CANDIDATES if folds else ()):
        answers = np.empty_like(known.causes)
        for seen, unseen in folds:
            diagnoser = fit(name, known.take(seen), seed).diagnoser
            answers[unseen] = diagnoser.predict(known.values.iloc[unseen])
        scores[name] = macro_f1(known.causes, answers)
        if progress:
            progress(done + 1, len(_CANDIDATES) + 1)
    return scores
