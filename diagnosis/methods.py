"""The methods by name, and how `auto` picks among them."""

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
METHODS = (*LEARNERS, "auto")  # these work on any table
DIAGNOSERS: dict[str, Callable[[], Diagnoser]] = {**LEARNERS, "heuristic": HeuristicDiagnoser}
SERIES = "series-"  # With this before its name, a classifier reads series and not snapshots.

_CANDIDATES = ("forest", "knn", "weighted-knn", "tree")
_FOLDS = 3
_TRIAL_TREES = 50  # enough to rank the forest, in a fraction of the time
_CALIBRATING_ROWS = 3000  # from each half: ample for a number a cause
_LEAST_CALIBRATING_ROWS = 100  # in all; with fewer, the shares are the better guess
_MOST_CALIBRATED_CAUSES = 100  # each adds a number to fit, and needs held-out rows of its own
_SEEDS = 2**32  # the most that scikit-learn takes


def deep_copy(diagnoser: Any, name: str) -> Any:
    """A copy of a user's diagnoser. If none can be made, this warns and returns the original."""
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
    """A fitted diagnoser, the name of its method, and the macro-F1 of all that `auto` tried."""

    diagnoser: Diagnoser | ForeignDiagnoser
    method: str
    selection: dict[str, float]
    calibration: Calibration | None = None

    def fresh(self) -> "Fitted":
        """A copy for one use. A user's diagnoser may remember what it is asked; ours never do."""
        if type(self.diagnoser) in DIAGNOSERS.values():
            return self
        return self._replace(diagnoser=deep_copy(self.diagnoser, self.method))

    def calibrate(self, shares: np.ndarray) -> np.ndarray:
        """The diagnoser's shares as probabilities."""
        return self.calibration.apply(shares) if self.calibration else shares


def method_name(method: Any) -> str:
    """What results call a method: its name, or the class of a classifier that is not ours."""
    if isinstance(method, str):
        return method
    if type(method) is KnnDiagnoser and method.weighted:
        return "weighted-knn"
    ours = (name for name, learner in DIAGNOSERS.items() if learner is type(method))
    return next(ours, type(method).__name__)


def all_methods(features: Iterable[str]) -> tuple[str, ...]:
    """METHODS and, where these are the simulator's features, the untrained baseline."""
    return (*METHODS, "heuristic") if is_simulated(features) else METHODS


def reads_series(method: Any) -> bool:
    """Tell whether a method ranks targets from their series, and does not classify snapshots."""
    if not isinstance(method, str):
        # A scikit-learn classifier may well have a parameter or a helper of this name.
        is_estimator = hasattr(method, "predict") and hasattr(method, "get_params")
        return callable(getattr(method, "rank", None)) and not is_estimator
    return method.startswith(SERIES) or (":" in method and reads_series(import_classifier(method)))


def named_methods(
    methods: Iterable[Any] | Mapping[str, Any], *, on_series: bool = False
) -> dict[str, Any]:
    """The methods under distinct names. A wrong one is refused now, before any long work.

    A method that reads series is wrong too, unless `on_series` says that there are some.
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
            create(method, 0)
    return named


def create(method: Any, seed: int) -> Diagnoser | ForeignDiagnoser:
    """An unfitted diagnoser for any method but `auto`."""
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
    """Train a method: one of METHODS, "module:Class", or a classifier."""
    selection: dict[str, float] = {}
    if method_name(method) == "auto":
        method, selection = _pick(known, seed, progress)
    groups = known.episodes if known.grouped else None
    diagnoser = create(method, seed).fit(known.values, known.causes, groups)
    return Fitted(diagnoser, method_name(method), selection)


def fit_calibrated(
    method: Any, known: Snapshots, seed: int, progress: Progress | None = None
) -> Fitted:
    """`fit`, and calibrate: each half of the episodes is diagnosed after training on the other."""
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
    """The best method by cross-validation over episodes, and each one's mean macro-F1.

    On a few episodes some method leads by luck, so a rival must beat the forest in every fold.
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
    seen, unseen = map(known.take, fold)
    return macro_f1(unseen.causes, fit(method, seen, seed).diagnoser.predict(unseen.values))
