"""The scores of guessing without reading any measurement, which a useful method must beat."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from qosdx.diagnosis.evaluation.incidents import EARLY_S, located_without_measuring
from qosdx.diagnosis.evaluation.trials import Trial, meta


def chance_scores(trials: Sequence[Trial]) -> dict[str, float]:
    """Return the expected scores of guessing, on the held-out rows of all trials.

    Accuracy and F1 are those of the better of two guessers. One always names the commonest cause of
    the training rows, and the other draws a cause by its share of those rows.

    Returns:
        The `accuracy`, `macro_f1`, `early_macro_f1` and `located_top1`. A score is NaN if the table
        lacks what it needs.
    """
    learned = pd.Series(np.concatenate([trial.seen.causes for trial in trials]))
    truth = pd.Series(np.concatenate([trial.unseen.causes for trial in trials]))
    shares = learned.value_counts(normalize=True)
    # A guesser is described by the probability with which it names each cause.
    always_commonest = (shares.index == shares.idxmax()) * shares / shares.max()
    guessers = shares, always_commonest
    early = truth[meta(trials, "meta_fault_age_s") < EARLY_S]
    return {
        "accuracy": max(float(truth.map(each).fillna(0).mean()) for each in guessers),
        "macro_f1": max(float(_expected_f1(truth, each).mean()) for each in guessers),
        "early_macro_f1": max(
            float(_expected_f1(early, each)[early.unique()].mean()) for each in guessers
        ),
        "located_top1": located_without_measuring(trials),
    }


def _expected_f1(truth: pd.Series, guessed: pd.Series) -> pd.Series:
    """Return each cause's F1 for a guesser, in the limit of many rows.

    A guess is independent of the truth. So a cause's precision is its share of the true causes, and
    its recall is the probability with which it is `guessed`.
    """
    precision, recall = truth.value_counts(normalize=True).align(guessed, fill_value=0.0)
    return (2 * precision * recall / (precision + recall)).dropna()
