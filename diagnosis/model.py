"""A trained diagnoser that knows its features by name."""

import copy
import warnings
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from qosdx.core.progress import Progress
from qosdx.diagnosis import storage
from qosdx.diagnosis.learners.diagnoser import as_row
from qosdx.diagnosis.learners.knn import KnnDiagnoser
from qosdx.diagnosis.learners.tree import Branch, TreeDiagnoser
from qosdx.diagnosis.methods import Fitted, deep_copy, fit_calibrated, method_name
from qosdx.diagnosis.novelty import Novelty
from qosdx.diagnosis.reasons import Diagnosis
from qosdx.diagnosis.snapshots import Snapshots, feature_values
from qosdx.system.causes import UNKNOWN

Row = Sequence[float] | np.ndarray | Mapping[str, float]


class Model:
    """What `train` and `load_model` return.

    `method` names the method in use: for `auto`, the one it picked. `selection` then holds the
    cross-validated macro-F1 of each one that it tried.
    """

    def __init__(self, fitted: Fitted, features: Sequence[str], novelty: Novelty | None) -> None:
        self._fitted, self._novelty = fitted, novelty
        self.method = fitted.method
        self.selection = fitted.selection
        self.features = tuple(features)
        self.causes: tuple[str, ...] = tuple(fitted.diagnoser.classes_.tolist())

    def __repr__(self) -> str:
        return f"<Model {self.method}: {len(self.features)} features, {len(self.causes)} causes>"

    def diagnose_one(self, row: Row) -> Diagnosis:
        """Diagnose one unscaled row: values in the order of `features`, or a mapping by name."""
        return self._diagnosis_and_probabilities(row)[0]

    def _diagnosis_and_probabilities(self, row: Row) -> tuple[Diagnosis, dict[str, float]]:
        values = as_row(row, self.features)
        guess, shares = self._fitted.diagnoser._diagnosis_and_shares(values)
        probabilities = dict(zip(self.causes, self._fitted.calibrate(shares).tolist(), strict=True))
        if self._fitted.calibration:
            guess = guess._replace(confidence=probabilities[guess.cause])
        found = self._novelty.judge(values, self.features, guess) if self._novelty else guess
        return found, probabilities if found is guess else {UNKNOWN: 1.0}

    def probabilities_one(self, row: Row) -> dict[str, float]:
        """The probability of each cause, for one row. An `unknown` one gets {"unknown": 1}."""
        values = as_row(row, self.features)
        shares = self._fitted.calibrate(self._fitted.diagnoser._shares_one(values))
        if self._novelty and self._novelty.flags(values):
            return {UNKNOWN: 1.0}
        return dict(zip(self.causes, shares.tolist(), strict=True))

    def probabilities(self, table: pd.DataFrame) -> pd.DataFrame:
        """For each row, the probability of each of `causes`, supposing that it is one of them."""
        values = feature_values(table, self.features)
        shares = self._fitted.diagnoser.predict_proba(values) if len(values) else None
        found = None if shares is None else self._fitted.calibrate(shares)
        return pd.DataFrame(found, index=table.index, columns=list(self.causes), dtype=float)

    def diagnose(self, table: pd.DataFrame, *, progress: Progress | None = None) -> pd.DataFrame:
        """The cause, confidence and reason of each row. Features are found by name."""
        diagnoses = []
        for row in feature_values(table, self.features).to_numpy():
            diagnoses.append(self.diagnose_one(row))
            if progress:
                progress(len(diagnoses), len(table))
        return pd.DataFrame(diagnoses, columns=Diagnosis._fields, index=table.index)

    def save(self, path: str | Path) -> None:
        """Write the model atomically, as JSON and arrays. Only our own methods can be stored."""
        storage.write(Path(path), self._fitted, self.features, self._novelty)


def diagnosis_with_probabilities(model: Model, row: Row) -> tuple[Diagnosis, dict[str, float]]:
    """Return `diagnose_one` and `probabilities_one`, but put the row to a classifier only once."""
    if type(model) is Model:
        return model._diagnosis_and_probabilities(row)
    return model.diagnose_one(row), model.probabilities_one(row)


def fresh_copy(model: Model) -> Model:
    """Return a copy for one run, so that what this run asks changes no other run's answers."""
    if type(model) is not Model:  # A user's own class may keep its state anywhere.
        return deep_copy(model, type(model).__name__)
    made = copy.copy(model)
    made._fitted = model._fitted.fresh()
    return made


def outline(model: Model, most_tests: int) -> Branch | None:
    """The top of the model's tree, to draw; or None if it is no single tree."""
    diagnoser = model._fitted.diagnoser
    return diagnoser._outline(most_tests) if isinstance(diagnoser, TreeDiagnoser) else None


def nearest_cases(model: Model, row: Row) -> list[tuple[str, float]]:
    """The cause and the scaled distance of each case that votes; none, unless it is a kNN."""
    diagnoser = model._fitted.diagnoser
    if not isinstance(diagnoser, KnnDiagnoser):
        return []
    return diagnoser._neighbours(as_row(row, model.features))


def load_model(path: str | Path) -> Model:
    """Read a model that `Model.save` or `qosdx train` wrote. No code in the file is ever run."""
    with storage.reading(Path(path)) as parts:
        model = Model(*parts)
        model.diagnose_one(np.zeros(len(model.features)))  # fail now, not in the middle of a run
    return model


def train(
    table: pd.DataFrame,
    method: Any = "auto",
    *,
    seed: int = 0,
    unknown_pct: float | None = None,
    label: str = "cause",
    episode: str | None = None,
    ignore: Collection[str] = (),
    progress: Progress | None = None,
) -> Model:
    """Learn to tell the `label` column from the numeric ones, except `meta_*` and `ignore`.

    `method` is one of METHODS, "module:Class", or a scikit-learn classifier. With `unknown_pct`
    the model answers "unknown" far from all labelled cases, and wrongly so for about that
    percentage of snapshots of known causes. Probabilities are calibrated on held-out episodes.
    """
    known = Snapshots.of(table, label, episode, ignore)
    for caveat in known.caveats(split=unknown_pct is not None or method_name(method) == "auto"):
        warnings.warn(caveat, stacklevel=2)
    novelty = None if unknown_pct is None else Novelty.calibrated(known, unknown_pct, seed)
    return Model(fit_calibrated(method, known, seed, progress), list(known.values), novelty)
