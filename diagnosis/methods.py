"""Turning a user's choice of method into a trained diagnoser, and how "auto" picks a method.

A *method* is given as a name such as "forest", as "module:Class", or as a classifier object. A
*diagnoser* is the classifier that is made from it. A diagnoser gives each cause a *share*, such as
its part of the votes, and calibration turns the shares into probabilities. A *method on series* is
no classifier: it ranks the parts of a system from their raw time series.
"""

import copy
import warnings
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from qosdx.core.errors import InputError, suggest
from qosdx.core.progress import Progress
from qosdx.diagnosis.calibration import Calibration
from qosdx.diagnosis.folds import Split, grouped_folds
from qosdx.diagnosis.learners.diagnoser import Diagnoser
from qosdx.diagnosis.learners.foreign import ForeignDiagnoser, import_classifier, seeded
from qosdx.diagnosis.learners.forest import ForestDiagnoser
from qosdx.diagnosis.learners.heuristic import HeuristicDiagnoser, is_simulated
from qosdx.diagnosis.learners.knn import KnnDiagnoser
from qosdx.diagnosis.learners.rules import RuleDiagnoser
from qosdx.diagnosis.learners.tree import TreeDiagnoser
from qosdx.diagnosis.scores import macro_f1
from qosdx.diagnosis.snapshots import Snapshots

LEARNERS: dict[str, Callable[[], Diagnoser]] = {
    "knn": KnnDiagnoser,
    "weighted-knn": partial(KnnDiagnoser, weighted=True),
    "rules": RuleDiagnoser,
    "tree": TreeDiagnoser,
    "forest": ForestDiagnoser,
}
METHODS = (*LEARNERS, "auto")
"""The names of the built-in methods that work on any table of snapshots.

They are "knn", "weighted-knn", "rules", "tree", "forest" and "auto". The method "heuristic" is
not among them, because it reads only the simulator's snapshots.
"""
DIAGNOSERS: dict[str, Callable[[], Diagnoser]] = {**LEARNERS, "heuristic": HeuristicDiagnoser}
SERIES = "series-"  # With this before its name, a classifier reads series and not snapshots.

_CANDIDATES = ("forest", "knn", "weighted-knn", "tree")  # "auto" picks among these.
_FOLDS = 3
_TRIAL_TREES = 50  # This many trees are enough to rank the forest, in a fraction of the time.
# Calibration uses at most this many rows of each half, which is ample to fit one number a cause.
_CALIBRATING_ROWS = 3000
# In a table with fewer rows than this, the uncalibrated shares are the better guess.
_LEAST_CALIBRATING_ROWS = 100
_MOST_CALIBRATED_CAUSES = 100  # Each cause adds a number to fit, and needs its own held-out rows.
_SEEDS = 2**32  # scikit-learn takes only seeds below this.


def deep_copy(diagnoser: Any, name: str) -> Any:
    """Return a deep copy of a user's diagnoser.

    If it cannot be copied, this returns the original, with a warning that calls it `name`.
    """
    try:
        return copy.deepcopy(diagnoser)
    except Exception as error:  # Each library refuses in its own way.
        warnings.warn(
            f"{name} cannot be copied ({error}), so all runs share it. If it keeps state, "
            "results depend on their order: give it a __deepcopy__ method.",
            stacklevel=1,
        )
        return diagnoser


class Fitted(NamedTuple):
    """A trained diagnoser, with what is known about its training.

    Attributes:
        diagnoser: The trained classifier.
        method: The name of its method. For "auto", it is the method that was picked.
        selection: The macro-F1 of each method that "auto" tried, or nothing for other methods.
        calibration: The correction of its shares, or None if they are used as they are.
    """

    diagnoser: Diagnoser | ForeignDiagnoser
    method: str
    selection: dict[str, float]
    calibration: Calibration | None = None

    def fresh(self) -> "Fitted":
        """Return a copy for one run, so that the run cannot change another run's answers.

        A user's diagnoser may remember what it is asked. Ours never do, so they are not copied.
        """
        if type(self.diagnoser) in DIAGNOSERS.values():
            return self
        return self._replace(diagnoser=deep_copy(self.diagnoser, self.method))

    def calibrate(self, shares: np.ndarray) -> np.ndarray:
        """Return the diagnoser's shares as probabilities, for one row or a table of rows."""
        return self.calibration.apply(shares) if self.calibration else shares


def method_name(method: Any) -> str:
    """Return the name under which results show a method. A user's object goes by its class name."""
    if isinstance(method, str):
        return method
    if type(method) is KnnDiagnoser and method.weighted:
        return "weighted-knn"
    ours = (name for name, learner in DIAGNOSERS.items() if learner is type(method))
    return next(ours, type(method).__name__)


def all_methods(features: Iterable[str]) -> tuple[str, ...]:
    """Return `METHODS`, and "heuristic" too if these are the features of the simulator."""
    return (*METHODS, "heuristic") if is_simulated(features) else METHODS


def reads_series(method: Any) -> bool:
    """Tell whether a method ranks targets from their series, and does not classify snapshots.

    Returns:
        True for a name that starts with "series-", and for an object or a "module:Class" that has a
        method `rank` and is no scikit-learn classifier.

    Raises:
        InputError: If a "module:Class" cannot be imported or created.
    """
    if not isinstance(method, str):
        # A scikit-learn classifier may well have a parameter or a helper that is called `rank`.
        is_estimator = hasattr(method, "predict") and hasattr(method, "get_params")
        return callable(getattr(method, "rank", None)) and not is_estimator
    return method.startswith(SERIES) or (":" in method and reads_series(import_classifier(method)))


def named_methods(
    methods: Iterable[Any] | Mapping[str, Any], *, on_series: bool = False
) -> dict[str, Any]:
    """Return the methods by distinct names, and check each of them before any long work starts.

    Args:
        methods: One method, several, or a mapping that names them. If two different methods have
            the same name, the later one gets a number added.
        on_series: Whether the methods will get series. If not, a method on series is refused.

    Raises:
        InputError: If there is no method, or one of them cannot be created.
    """
    named = dict(methods) if isinstance(methods, Mapping) else {}
    if not isinstance(methods, Mapping):
        single = isinstance(methods, str) or hasattr(methods, "fit") or hasattr(methods, "rank")
        for method in [methods] if single else methods:
            name = method_name(method)
            taken = name in named and named[name] != method
            named[f"{name} {len(named) + 1}" if taken else name] = method
    if not named:
        raise InputError(f"No method was given. Choose among {', '.join(METHODS)}.")
    for method in named.values():
        if on_series and isinstance(method, str):
            method = method.removeprefix(SERIES)
        is_locator = on_series and not isinstance(method, type) and reads_series(method)
        if not is_locator and method_name(method) != "auto":
            create(method, 0)  # This is called only for the errors that it raises.
    return named


def create(method: Any, seed: int) -> Diagnoser | ForeignDiagnoser:
    """Return an unfitted diagnoser for any method except "auto".

    Args:
        method: A name, "module:Class", or a classifier. A classifier is copied.
        seed: The seed for each `random_state` that the user has not set.

    Raises:
        InputError: If the method is unknown, reads series, cannot be imported, is a class and not
            an instance, or lacks `fit` or `predict`.
    """
    seed %= _SEEDS
    if isinstance(method, str) and method in DIAGNOSERS:
        return seeded(DIAGNOSERS[method](), seed, unset=0)
    if not isinstance(method, type) and reads_series(method):
        raise InputError(
            f"{method_name(method)} reads series, and a table of snapshots has none. Give it a "
            "folder of incidents, as `qosdx generate --incidents` writes one. Such a method works "
            "in evaluate, run, compare, sweep and benchmark."
        )
    if isinstance(method, str) and ":" not in method:
        choices = suggest(method, [*METHODS, "heuristic", "module:Class"])
        raise InputError(f"There is no method {method!r}. {choices}")
    classifier = import_classifier(method) if isinstance(method, str) else method
    if isinstance(classifier, type):
        raise InputError(f"{classifier.__name__} is a class. Pass {classifier.__name__}().")
    if isinstance(classifier, Diagnoser):
        return seeded(classifier, seed)
    return ForeignDiagnoser(classifier, seed)


def fit(method: Any, known: Snapshots, seed: int, progress: Progress | None = None) -> Fitted:
    """Return a diagnoser that was trained on the snapshots, without calibration.

    Args:
        method: A name, "module:Class", or a classifier.
        known: The labelled snapshots to learn from.
        seed: The seed of the learner, and of the folds by which "auto" picks.
        progress: A function that is called after each method that "auto" tries.

    Raises:
        InputError: If the method cannot be created, or fails to learn.
    """
    selection: dict[str, float] = {}
    if method_name(method) == "auto":
        method, selection = _pick(known, seed, progress)
    groups = known.episodes if known.grouped else None
    diagnoser = create(method, seed).fit(known.values, known.causes, groups)
    return Fitted(diagnoser, method_name(method), selection)


def fit_calibrated(
    method: Any, known: Snapshots, seed: int, progress: Progress | None = None
) -> Fitted:
    """Return a diagnoser that was trained as by `fit`, with its probabilities calibrated.

    The episodes are split into halves, and each half is diagnosed after training on the other. The
    calibration is fitted to those answers. It is skipped if there are too few rows, too many causes
    or only one episode, and with a warning if the method fails on a half.

    Raises:
        InputError: If the method cannot be created, or fails to learn from the whole table.
    """
    fitted = fit(method, known, seed, progress)
    causes = fitted.diagnoser.classes_
    halves = grouped_folds(known.causes, known.episodes, 2, seed)
    if len(known) < _LEAST_CALIBRATING_ROWS or len(causes) > _MOST_CALIBRATED_CAUSES or not halves:
        return fitted
    picked = fitted.method if fitted.selection else method
    shares, true = [], []
    for seen, unseen in halves:
        held_out = known.take(np.random.default_rng(seed).permutation(unseen)[:_CALIBRATING_ROWS])
        try:
            half = fit(picked, known.take(seen), seed).diagnoser
            found = pd.DataFrame(half.predict_proba(held_out.values), columns=half.classes_)
        except InputError as error:
            text = f"Probabilities are not calibrated. On half of the episodes, {error}"
            warnings.warn(text, stacklevel=3)
            return fitted
        # A cause that this half never saw says nothing about how sure the whole model may be.
        learnable = np.isin(held_out.causes, half.classes_)
        shares.append(found.reindex(columns=causes, fill_value=0.0)[learnable])
        true.append(causes.searchsorted(held_out.causes[learnable]))
    if not sum(map(len, true)):
        return fitted
    return fitted._replace(calibration=Calibration.fitted(np.vstack(shares), np.concatenate(true)))


def _pick(known: Snapshots, seed: int, progress: Progress | None) -> tuple[str, dict[str, float]]:
    """Return the method that "auto" picks, and each candidate's mean macro-F1 over the folds.

    The forest is picked unless a rival beats it in every fold. A higher mean is not enough, because
    on a few episodes some method always leads by luck.
    """
    folds = grouped_folds(known.causes, known.episodes, _FOLDS, seed)
    if not folds:
        return "forest", {}
    scores, small_forest = {}, ForestDiagnoser(_TRIAL_TREES, random_state=seed % _SEEDS)
    for name in _CANDIDATES:
        learner = small_forest if name == "forest" else name
        scores[name] = np.array([_fold_score(learner, known, fold, seed) for fold in folds])
        if progress:
            progress(len(scores), len(_CANDIDATES) + 1)
    means = {name: float(by_fold.mean()) for name, by_fold in scores.items()}
    rivals = [name for name in scores if (scores[name] > scores["forest"]).all()]
    return max(rivals, key=means.__getitem__, default="forest"), means


def _fold_score(method: Any, known: Snapshots, fold: Split, seed: int) -> float:
    """Return the macro-F1 on a fold's held-out rows, after training on its other rows."""
    seen, unseen = map(known.take, fold)
    return macro_f1(unseen.causes, fit(method, seen, seed).diagnoser.predict(unseen.values))
