"""Splits that keep each episode on one side: its snapshots are near copies of each other."""

import numpy as np
import pandas as pd

Split = tuple[np.ndarray, np.ndarray]


def grouped_folds(causes: np.ndarray, episodes: np.ndarray, folds: int, seed: int) -> list[Split]:
    """(training rows, held-out rows) of each fold, or none for a single episode.

    scikit-learn's StratifiedGroupKFold refuses rare causes, depends on their names, and takes
    seconds when every row is its own episode.
    """
    turn = _dealing_order(causes, episodes, seed)
    folds = min(folds, turn.max() + 1)
    held_out = [turn % folds == fold for fold in range(folds if folds > 1 else 0)]
    return [(np.flatnonzero(~rows), np.flatnonzero(rows)) for rows in held_out]


def spread_sample(causes: np.ndarray, episodes: np.ndarray, share: float, seed: int) -> np.ndarray:
    """The rows of about `share` of the episodes, with the causes in proportion."""
    return np.flatnonzero(_dealing_order(causes, episodes, seed) % round(1 / share) == 0)


def _dealing_order(causes: np.ndarray, episodes: np.ndarray, seed: int) -> np.ndarray:
    """Each row's episode, numbered at random but cause by cause, so that dealing stratifies."""
    cause, episode = pd.factorize(causes)[0], pd.factorize(episodes)[0]
    counts = np.zeros((episode.max() + 1, cause.max() + 1))
    np.add.at(counts, (episode, cause), 1)
    # Relative to each cause's size, or a common cause such as "healthy" would claim most episodes.
    main_cause = (counts / counts.sum(axis=0)).argmax(axis=1)
    order = np.lexsort((np.random.default_rng(seed).random(len(counts)), main_cause))
    return np.argsort(order)[episode]
