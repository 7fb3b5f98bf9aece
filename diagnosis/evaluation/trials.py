"""One split of the snapshots with the methods trained on it, and scores pooled over splits."""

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
    """Methods fitted on `seen`, and their answers for `unseen`."""

    def __init__(self, seen: Snapshots, unseen: Snapshots, fitted: dict[str, Fitted]) -> None:
        self.seen, self.unseen, self.fitted = seen, unseen, fitted
        self.answers = {
            name: each.fresh().diagnoser.predict(unseen.values) for name, each in fitted.items()
        }
        self._probabilities: dict[str, pd.DataFrame] = {}

    def probabilities(self, method: str) -> pd.DataFrame:
        """For each row of `unseen`, the calibrated probability of each cause that it learned."""
        if method not in self._probabilities:
            fitted = self.fitted[method].fresh()
            found = fitted.calibrate(fitted.diagnoser.predict_proba(self.unseen.values))
            self._probabilities[method] = pd.DataFrame(found, columns=fitted.diagnoser.classes_)
        return self._probabilities[method]


def meta(trials: Sequence[Trial], column: str) -> pd.Series:
    """A column of all held-out rows, NaN where it is absent or no finite number."""
    cells = pd.concat([trial.unseen.meta.reindex(columns=[column]) for trial in trials])[column]
    values = pd.to_numeric(cells, errors="coerce").astype(float).reset_index(drop=True)
    return values.where(np.isfinite(values))


def reliability_of(trials: Sequence[Trial], method: str) -> pd.DataFrame:
    """The accuracy of a method's answers at each level of its confidence in them."""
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
    """The scores of one array of answers for each trial, all taken together, or of some `rows`.

    Some rows may lack a cause by design, as those with a fault lack "healthy", so their macro-F1
    is over the causes that they have.
    """
    truth = np.concatenate([trial.unseen.causes for trial in trials])
    episodes = np.concatenate([trial.unseen.episodes for trial in trials])
    said = np.concatenate(answers)
    if rows is None:
        return Scores.of(truth, said, episodes, seed)
    return Scores.of(truth[rows], said[rows], episodes[rows], seed, true_causes_only=True)


class Steps:
    """Counts finished steps for a progress callback. The total grows as more work turns up."""

    def __init__(self, progress: Progress | None) -> None:
        self._progress, self._done, self._total = progress, 0, 0

    def expect(self, steps: int) -> None:
        self._total = max(self._total, self._done + steps)

    def over(self, items: Collection[T]) -> Iterator[T]:
        self.expect(len(items))
        for item in items:
            yield item
            self._done += 1
            if self._progress:
                self._progress(self._done, self._total)
