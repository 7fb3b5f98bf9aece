"""What an evaluation trains and tests on, and what could mislead about that."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from qosdx.core.errors import InputError
from qosdx.core.wording import listed
from qosdx.diagnosis.folds import grouped_folds
from qosdx.diagnosis.snapshots import Snapshots, source

_FOLDS = 5


class Splitting(NamedTuple):
    """Pairs of (training, test) snapshots, the same in words, and warnings about them."""

    pairs: list[tuple[Snapshots, Snapshots]]
    description: str
    caveats: list[str]


def cross_validation(known: Snapshots, seed: int) -> Splitting:
    """Hold out every episode once."""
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
    """Test on a second table."""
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
    """Episodes in both tables. Each may count its own from 0, so a number needs a copied row."""
    seen, tested = (
        set(zip(s.episodes.tolist(), map(bytes, s.values.to_numpy()), strict=True))
        for s in (known, unseen)
    )
    copied = {name for name, _ in seen & tested}
    both = np.intersect1d(known.episodes, unseen.episodes).tolist()
    return [name for name in both if name in copied or not name.isdigit()]
