"""Trials, and scores that are pooled over them.

A *trial* is one split of the snapshots, with every method trained on one side and asked about the
other. A cross-validation has a trial for each fold, and a test table gives a single trial.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import TypeVar

import numpy as np
import pandas as pd

from qosdx.core.progress import Progress
from qosdx.diagnosis.calibration import reliability
from qosdx.diagnosis.methods import Fitted
from qosdx.diagnosis.scores import Scores
from qosdx.diagnosis.snapshots import Snapshots

T = TypeVar("T")


class Trial:
    """One split of the snapshots, with the methods that were trained on it.

    Attributes:
        seen: The training snapshots.
        unseen: The held-out snapshots.
        fitted: Each method, by name, as trained on `seen`.
        answers: For each method, the cause that it names for each row of `unseen`.
    """

    def __init__(self, seen: Snapshots, unseen: Snapshots, fitted: dict[str, Fitted]) -> None:
        self.seen, self.unseen, self.fitted = seen, unseen, fitted
        self.answers = {
            name: each.fresh().diagnoser.predict(unseen.values) for name, each in fitted.items()
        }
        self._probabilities: dict[str, pd.DataFrame] = {}

    def probabilities(self, method: str) -> pd.DataFrame:
        """Return a method's calibrated probabilities, by held-out row and learned cause."""
        if method not in self._probabilities:
            fitted = self.fitted[method].fresh()
            found = fitted.calibrate(fitted.diagnoser.predict_proba(self.unseen.values))
            self._probabilities[method] = pd.DataFrame(found, columns=fitted.diagnoser.classes_)
        return self._probabilities[method]


def meta(trials: Sequence[Trial], column: str) -> pd.Series:
    """Return a `meta_*` column of all trials' held-out rows, as floats.

    A value is NaN if the table lacks the column, or the cell holds no finite number.
    """
    cells = pd.concat([trial.unseen.meta.reindex(columns=[column]) for trial in trials])[column]
    values = pd.to_numeric(cells, errors="coerce").astype(float).reset_index(drop=True)
    return values.where(np.isfinite(values))


def reliability_of(trials: Sequence[Trial], method: str) -> pd.DataFrame:
    """Return the accuracy of a method's answers in each bin of its confidence, over all trials."""
    confidence, right = [], []
    for trial in trials:
        probabilities, said = trial.probabilities(method), trial.answers[method]
        columns = probabilities.columns.get_indexer(pd.Index(said))
        confidence.append(probabilities.to_numpy()[np.arange(len(said)), columns])
        right.append(said == trial.unseen.causes)
    return reliability(np.concatenate(confidence), np.concatenate(right))


def score(
    trials: Sequence[Trial],
    answers: Sequence[np.ndarray],
    seed: int,
    rows: np.ndarray | None = None,
) -> Scores:
    """Return the scores of one method's answers, pooled over the trials.

    Args:
        trials: The splits whose held-out rows were diagnosed.
        answers: For each trial, the cause that was named for each held-out row.
        seed: The seed of the bootstrap intervals.
        rows: The positions, among all held-out rows, of a subset to score. A subset may lack a
            cause by design, as the rows with a fault lack "healthy". So its macro-F1 is only over
            the causes that it has.
    """
    truth = np.concatenate([trial.unseen.causes for trial in trials])
    episodes = np.concatenate([trial.unseen.episodes for trial in trials])
    said = np.concatenate(answers)
    if rows is None:
        return Scores.of(truth, said, episodes, seed)
    return Scores.of(truth[rows], said[rows], episodes[rows], seed, true_causes_only=True)


class Steps:
    """A counter of finished steps for a progress callback. Its total grows as work turns up."""

    def __init__(self, progress: Progress | None) -> None:
        self._progress, self._done, self._total = progress, 0, 0

    def expect(self, steps: int) -> None:
        """Raise the total, if need be, so that it covers this many further steps."""
        self._total = max(self._total, self._done + steps)

    def over(self, items: Collection[T]) -> Iterator[T]:
        """Yield each item, and report one finished step when the caller has dealt with it."""
        self.expect(len(items))
        for item in items:
            yield item
            self._done += 1
            if self._progress:
                self._progress(self._done, self._total)
