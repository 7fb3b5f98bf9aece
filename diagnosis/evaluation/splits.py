"""Dividing snapshots into training and test sets, with warnings where the scores could mislead.

An episode is the run that a snapshot comes from. No episode should stand on both sides of a split,
because its snapshots are near copies of each other.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from qosdx.core.errors import InputError
from qosdx.core.wording import listed
from qosdx.diagnosis.folds import grouped_folds
from qosdx.diagnosis.snapshots import Snapshots, source

_FOLDS = 5


class Splitting(NamedTuple):
    """The training and test sets of an evaluation.

    Attributes:
        pairs: The training snapshots and the test snapshots of each split.
        description: How they were divided, in words.
        caveats: Warnings about what could make the scores misleading.
    """

    pairs: list[tuple[Snapshots, Snapshots]]
    description: str
    caveats: list[str]


def cross_validation(known: Snapshots, seed: int) -> Splitting:
    """Return up to five splits that together hold out every episode once.

    Raises:
        InputError: If there is only one episode.
    """
    name, unit = source(known.values), "episode" if known.grouped else "row"
    folds = grouped_folds(known.causes, known.episodes, _FOLDS, seed)
    if not folds:
        raise InputError(
            f"{name} has one {unit}, so none can be held out. Add more, or give a --test table."
        )
    caveats = known.caveats(split=True)
    episodes = pd.Series(known.episodes).groupby(known.causes).nunique()
    if lone := episodes.index[episodes == 1].tolist():
        caveats.append(
            f"{name} has only one {unit} of {listed(lone)}. Held out, it leaves nothing to learn "
            "that cause from, so its F1 is 0."
        )
    pairs = [(known.take(seen), known.take(unseen)) for seen, unseen in folds]
    return Splitting(
        pairs, f"{len(folds)}-fold cross-validation by {unit} on {known.size}", caveats
    )


def held_out(known: Snapshots, unseen: Snapshots) -> Splitting:
    """Return the one split that trains on `known` and tests on `unseen`, a second table."""
    name, caveats = source(unseen.values), known.caveats(split=False)
    if new := np.setdiff1d(unseen.causes, known.causes).tolist():
        caveats.append(f"{name} has causes that training lacks, so none is found: {listed(new)}.")
    if not (known.grouped and unseen.grouped):
        caveats.append(
            f"{name if known.grouped else source(known.values)} has no 'episode' column, so its "
            "rows count as independent, and nothing shows whether the two tables share runs. "
            "Name the column with --episode."
        )
    elif shared := _shared_episodes(known, unseen):
        caveats.append(
            f"{name} shares episodes with the training table ({listed(shared)}), so scores come "
            "out too high. Test on other runs."
        )
    return Splitting(
        [(known, unseen)], f"training on {known.size} and testing on {unseen.size}", caveats
    )


def _shared_episodes(known: Snapshots, unseen: Snapshots) -> list[str]:
    """Return the episodes that are in both tables.

    Two tables may each number their own episodes from 0. So an episode whose name is a number
    counts as shared only if the tables also have an identical row of it.
    """
    seen, tested = (
        set(zip(s.episodes.tolist(), map(bytes, s.values.to_numpy()), strict=True))
        for s in (known, unseen)
    )
    copied = {name for name, _ in seen & tested}
    both = np.intersect1d(known.episodes, unseen.episodes).tolist()
    return [name for name in both if name in copied or not name.isdigit()]
