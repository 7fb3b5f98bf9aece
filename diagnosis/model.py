"""Training a model on a table of snapshots, and diagnosing new snapshots with it.

A snapshot is one row of measurements, which are called features. A `Model` joins three parts: a
classifier that names the cause, a calibration of that classifier's probabilities, and optionally a
check that answers "unknown" for a snapshot unlike any that it was trained on.
"""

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
    """A trained diagnoser that finds its features by name.

    Get one from `train` or `load_model`, and do not call the constructor yourself. In a row to
    diagnose, NaN counts as the feature's training median, and an infinity as a value just outside
    the training range.

    Args:
        fitted: The trained classifier, with its calibration.
        features: The names of the features, in the order in which the classifier takes them.
        novelty: The check for snapshots far from all training rows, or None to always name a cause.

    Attributes:
        method: The name of the method in use. For "auto", it is the method that was picked.
        selection: The cross-validated macro-F1 of each method that "auto" tried. It is empty for
            any other method.
        features: The names of the columns that the model reads.
        causes: The causes that the model can name, sorted by name.

    Examples:
        >>> import pandas as pd
        >>> from qosdx.diagnosis import train
        >>> table = pd.DataFrame({"cpu_pct": [20, 30, 90, 99], "cause": ["ok", "ok", "hog", "hog"]})
        >>> model = train(table, "tree")
        >>> model.diagnose(pd.DataFrame({"cpu_pct": [25, 95]}))["cause"].tolist()
        ['ok', 'hog']
        >>> model.diagnose_one({"cpu_pct": 95}).reason
        'cpu_pct = 95 > 60 (2 of 2 such labelled cases)'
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
        """Diagnose one snapshot.

        Args:
            row: The unscaled values, as a mapping by name or in the order of `features`.

        Returns:
            The cause, the confidence in it and the reason. If the model was trained with
            `unknown_pct`, the cause is "unknown" for a row that is far from all training rows.

        Raises:
            InputError: If the row lacks a feature or has the wrong length, or if a classifier of
                your own fails.
        """
        return self._diagnosis_and_probabilities(row)[0]

    def _diagnosis_and_probabilities(self, row: Row) -> tuple[Diagnosis, dict[str, float]]:
        """Return the results of `diagnose_one` and `probabilities_one`, computed together."""
        values = as_row(row, self.features)
        guess, shares = self._fitted.diagnoser._diagnosis_and_shares(values)
        probabilities = dict(zip(self.causes, self._fitted.calibrate(shares).tolist(), strict=True))
        if self._fitted.calibration:
            guess = guess._replace(confidence=probabilities[guess.cause])
        found = self._novelty.judge(values, self.features, guess) if self._novelty else guess
        if found is not guess:
            return found, {UNKNOWN: 1.0}
        return found, probabilities

    def probabilities_one(self, row: Row) -> dict[str, float]:
        """Return the probability of each cause for one snapshot.

        Args:
            row: The unscaled values, as a mapping by name or in the order of `features`.

        Returns:
            The probability of each of `causes`, or `{"unknown": 1.0}` for a row that `diagnose_one`
            answers with "unknown".

        Raises:
            InputError: If the row lacks a feature or has the wrong length, or if a classifier of
                your own fails.
        """
        values = as_row(row, self.features)
        shares = self._fitted.calibrate(self._fitted.diagnoser._shares_one(values))
        if self._novelty and self._novelty.flags(values):
            return {UNKNOWN: 1.0}
        return dict(zip(self.causes, shares.tolist(), strict=True))

    def probabilities(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return the probability of each cause for every row of a table.

        The probabilities suppose that the true cause is one of `causes`, so none goes to "unknown".

        Args:
            table: The snapshots. Features are found by name, and other columns are ignored.

        Returns:
            A table with the index of `table`, and a column for each of `causes`.

        Raises:
            InputError: If a feature is missing or holds text, if two columns share a name, or if a
                classifier of your own fails.
        """
        values = feature_values(table, self.features)
        shares = self._fitted.diagnoser.predict_proba(values) if len(values) else None
        found = None if shares is None else self._fitted.calibrate(shares)
        return pd.DataFrame(found, index=table.index, columns=list(self.causes), dtype=float)

    def diagnose(self, table: pd.DataFrame, *, progress: Progress | None = None) -> pd.DataFrame:
        """Diagnose every row of a table.

        Args:
            table: The snapshots. Features are found by name, and other columns are ignored.
            progress: A function that is called after each row, with the rows done and the total.

        Returns:
            A table with the index of `table`, and the columns `cause`, `confidence` and `reason`.

        Raises:
            InputError: If a feature is missing or holds text, if two columns share a name, or if a
                classifier of your own fails.
        """
        diagnoses = []
        for row in feature_values(table, self.features).to_numpy():
            diagnoses.append(self.diagnose_one(row))
            if progress:
                progress(len(diagnoses), len(table))
        return pd.DataFrame(diagnoses, columns=Diagnosis._fields, index=table.index)

    def save(self, path: str | Path) -> None:
        """Write the model to a file that `load_model` reads.

        The file is a zip archive of JSON and arrays, and is written atomically. A kNN model, and
        one trained with `unknown_pct`, contains the training rows.

        Args:
            path: The file to write. An existing file is replaced.

        Raises:
            InputError: If the classifier is not one of qosdx's own. A model file holds no code.
            OSError: If the file cannot be written.
        """
        storage.write(Path(path), self._fitted, self.features, self._novelty)


def diagnosis_with_probabilities(model: Model, row: Row) -> tuple[Diagnosis, dict[str, float]]:
    """Return the results of `diagnose_one` and `probabilities_one` for one row.

    A plain `Model` works out both together, which saves asking its classifier twice. A user's own
    class may override either method, so both of its methods are called.
    """
    if type(model) is Model:
        return model._diagnosis_and_probabilities(row)
    return model.diagnose_one(row), model.probabilities_one(row)


def fresh_copy(model: Model) -> Model:
    """Return a copy of the model for one run.

    A user's classifier may remember what it is asked. With a copy each, no run can change the
    answers that another run gets.
    """
    if type(model) is not Model:  # A user's own class may keep its state anywhere.
        return deep_copy(model, type(model).__name__)
    made = copy.copy(model)
    made._fitted = model._fitted.fresh()
    return made


def outline(model: Model, most_tests: int) -> Branch | None:
    """Return the top of the model's decision tree for drawing, or None if it is no single tree.

    Args:
        model: A model of any method.
        most_tests: The largest number of inner nodes to include.
    """
    diagnoser = model._fitted.diagnoser
    return diagnoser._outline(most_tests) if isinstance(diagnoser, TreeDiagnoser) else None


def nearest_cases(model: Model, row: Row) -> list[tuple[str, float]]:
    """Return the cause and the scaled distance of each training row that votes on `row`.

    The nearest comes first. The list is empty unless the model's method is a kNN.
    """
    diagnoser = model._fitted.diagnoser
    if not isinstance(diagnoser, KnnDiagnoser):
        return []
    return diagnoser._neighbours(as_row(row, model.features))


def load_model(path: str | Path) -> Model:
    """Read a model that `Model.save` or `qosdx train` wrote.

    The file holds only data, so loading it runs no code from it.

    Args:
        path: The model file.

    Returns:
        A model that gives the same answers as the one that was saved.

    Raises:
        InputError: If the file cannot be read, is no qosdx model, is damaged or too large, or has a
            format version that this qosdx does not read.

    Examples:
        >>> import pandas as pd
        >>> from qosdx.diagnosis import load_model, train
        >>> table = pd.DataFrame({"cpu_pct": [20, 30, 90, 99], "cause": ["ok", "ok", "hog", "hog"]})
        >>> train(table, "tree").save("model.qosdx")
        >>> load_model("model.qosdx").diagnose_one({"cpu_pct": 95}).cause
        'hog'
    """
    with storage.reading(Path(path)) as parts:
        model = Model(*parts)
        # A trial diagnosis makes a damaged model fail here, and not in the middle of a run.
        model.diagnose_one(np.zeros(len(model.features)))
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
    """Train a model that names the cause of a snapshot from its numeric columns.

    The model's probabilities are calibrated on held-out episodes, unless the table has under 100
    rows, a single episode or over 100 causes. A doubtful table gets a warning, for example if a
    feature is only a code for the label.

    Args:
        table: One row for each labelled snapshot. Every numeric column is a feature, except the
            label, the episode, the `meta_*` columns and those in `ignore`.
        method: One of `METHODS`, "heuristic" for the untrained rules on the simulator's snapshots,
            "module:Class", or a scikit-learn classifier. "auto" picks a method by cross-validation.
        seed: The seed of the learner and of the splits into folds.
        unknown_pct: If given, the model answers "unknown" for a snapshot that is far from all
            training rows. The limit is set so that about this percentage of the snapshots of known
            causes get that answer wrongly.
        label: The column that holds each row's cause.
        episode: The column that names the run that each row comes from. By default it is "episode".
            Without such a column, each row counts as an episode of its own.
        ignore: Columns that are not features, such as times and identifiers.
        progress: A function that is called with the steps done and the total, while "auto" tries
            its methods.

    Returns:
        The trained model.

    Raises:
        InputError: If the table is empty or malformed, or lacks a named column; if the method is
            unknown, reads series or fails to learn; or if `unknown_pct` is not between 0 and 100,
            or is given for a table with a single episode or a cause named "unknown".

    Examples:
        >>> import pandas as pd
        >>> from qosdx.diagnosis import train
        >>> table = pd.DataFrame(
        ...     {
        ...         "cpu_pct": [95, 97, 99, 55, 60, 65],
        ...         "memory_mb": [3000, 3100, 2900, 7000, 7400, 7900],
        ...         "cause": ["cpu_hog"] * 3 + ["memory_leak"] * 3,
        ...     }
        ... )
        >>> model = train(table, "rules")
        >>> model
        <Model rules: 2 features, 2 causes>
        >>> model.diagnose_one({"cpu_pct": 58, "memory_mb": 7200}).cause
        'memory_leak'
    """
    known = Snapshots.of(table, label, episode, ignore)
    for caveat in known.caveats(split=unknown_pct is not None or method_name(method) == "auto"):
        warnings.warn(caveat, stacklevel=2)
    novelty = None if unknown_pct is None else Novelty.calibrated(known, unknown_pct, seed)
    return Model(fit_calibrated(method, known, seed, progress), list(known.values), novelty)
