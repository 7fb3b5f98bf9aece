"""Splits of a table that keep all the rows of an episode on one side.

An episode is one run, and its snapshots are near copies of each other. If they fell on both sides
of a split, a learner would be tested on what it has already seen, and would score too high.
"""

import numpy as np
import pandas as pd

Split = tuple[np.ndarray, np.ndarray]  # the positions of the training rows and the held-out rows


def grouped_folds(causes: np.ndarray, episodes: np.ndarray, folds: int, seed: int) -> list[Split]:
    """Return the folds of a cross-validation that holds out whole episodes, stratified by cause.

    This replaces scikit-learn's StratifiedGroupKFold, which refuses rare causes, depends on their
    names, and takes seconds when every row is its own episode.

    Args:
        causes: Each row's cause.
        episodes: Each row's episode.
        folds: The number of folds wanted. There are never more folds than episodes.
        seed: The seed of the random order of the episodes.

    Returns:
        For each fold, the positions of its training rows and of its held-out rows. The list is
        empty if there is only one episode.
    """
    number = _dealing_order(causes, episodes, seed)
    folds = min(folds, number.max() + 1)
    if folds <= 1:
        return []
    held_out = [number % folds == fold for fold in range(folds)]
    return [(np.flatnonzero(~rows), np.flatnonzero(rows)) for rows in held_out]


def spread_sample(causes: np.ndarray, episodes: np.ndarray, share: float, seed: int) -> np.ndarray:
    """Return the positions of the rows of about `share` of the episodes, stratified by cause."""
    return np.flatnonzero(_dealing_order(causes, episodes, seed) % round(1 / share) == 0)


def _dealing_order(causes: np.ndarray, episodes: np.ndarray, seed: int) -> np.ndarray:
    """Return for each row the number of its episode, in a random order that is grouped by cause.

    Episodes with the same main cause get consecutive numbers. Taking every n-th number, as in
    dealing cards, therefore gives each cause its proportion of the episodes.
    """
    cause, episode = pd.factorize(causes)[0], pd.factorize(episodes)[0]
    counts = np.zeros((episode.max() + 1, cause.max() + 1))
    np.add.at(counts, (episode, cause), 1)
    # An episode's main cause is the one of whose rows it holds the largest share. By plain counts,
    # a common cause such as "healthy" would be the main cause of most episodes.
    main_cause = (counts / counts.sum(axis=0)).argmax(axis=1)
    order = np.lexsort((np.random.default_rng(seed).random(len(counts)), main_cause))
    return np.argsort(order)[episode]
