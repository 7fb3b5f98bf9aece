"""Answering "unknown" for a snapshot that is far from every training row.

A classifier can name only the causes that it has learned. The distance to the nearest training row,
on min-max scaled features, is a hint that a snapshot has a new cause.
"""

from typing import Self

import numpy as np

from qosdx.core.errors import InputError
from qosdx.diagnosis.folds import grouped_folds
from qosdx.diagnosis.learners.columns import Columns, min_max_scale
from qosdx.diagnosis.learners.diagnoser import State
from qosdx.diagnosis.learners.search import NeighbourIndex
from qosdx.diagnosis.reasons import Diagnosis, numbers
from qosdx.diagnosis.snapshots import Snapshots, source
from qosdx.system.causes import UNKNOWN

_FOLDS = 10


class Novelty:
    """A limit on the distance from a snapshot to the nearest training row.

    Attributes:
        state: The arrays that a model file stores. They are the training `records`, each feature's
            `scale`, the sorted `distances` of held-out rows, the `limit`, and the fields of
            `Columns`.
    """

    def __init__(self, state: State) -> None:
        self.state = state
        self._columns = Columns(state["median"], state["below"], state["above"])
        self._index = NeighbourIndex(state["records"], state["scale"])

    @classmethod
    def calibrated(cls, known: Snapshots, false_pct: float, seed: int) -> Self:
        """Return a check whose limit is set by cross-validation over episodes.

        Args:
            known: The training snapshots.
            false_pct: The percentage of held-out snapshots that may lie beyond the limit.
            seed: The seed of the split into folds.

        Raises:
            InputError: If `false_pct` is not between 0 and 100, a cause is named "unknown", or
                there is only one episode.
        """
        folds = grouped_folds(known.causes, known.episodes, _FOLDS, seed)
        _check(known, false_pct, len(folds))
        columns = Columns.of(known.values.to_numpy())
        records = columns.fill(known.values.to_numpy())
        scale = min_max_scale(records)
        squared = np.empty(len(records))
        for seen, unseen in folds:
            index = NeighbourIndex(records[seen], scale)
            squared[unseen] = [index.nearest(row, 1)[1][0] for row in records[unseen]]
        distances = np.sort(np.sqrt(squared))
        limit = np.percentile(distances, 100 - false_pct, method="higher")
        state = {"records": records, "scale": scale, "distances": distances, "limit": np.r_[limit]}
        return cls({**vars(columns), **state})

    def flags(self, row: np.ndarray) -> bool:
        """Return whether an unscaled row lies beyond the limit, so that its cause is unknown."""
        squared = self._index.nearest(self._columns.fill(row), 1)[1]
        return bool(np.sqrt(squared[0]) > self.state["limit"][0])

    def judge(self, row: np.ndarray, names: tuple[str, ...], guess: Diagnosis) -> Diagnosis:
        """Return `guess` itself if the row lies within the limit, or else the diagnosis "unknown".

        The confidence in "unknown" is the share of held-out snapshots that were nearer to a
        training row than this row is. The reason names the feature that differs most.

        Args:
            row: The unscaled values of one snapshot.
            names: The names of the features, for the reason.
            guess: The classifier's diagnosis of the row.
        """
        row = self._columns.fill(row)
        found, squared = self._index.nearest(row, 1)
        distance, limit = np.sqrt(squared[0]), self.state["limit"][0]
        if distance <= limit:
            return guess
        case, distances = self.state["records"][found[0]], self.state["distances"]
        feature = (np.abs(row - case) * self.state["scale"]).argmax()
        reason = (
            "the nearest labelled case is {} away, beyond the limit of {}, chiefly in {} = {} "
            "(there {}); the best guess is {}"
        ).format(
            *numbers(distance, limit),
            names[feature],
            *numbers(row[feature], case[feature]),
            guess.cause,
        )
        share_nearer = float(distances.searchsorted(distance) / len(distances))
        return Diagnosis(UNKNOWN, share_nearer, reason)


def _check(known: Snapshots, false_pct: float, folds: int) -> None:
    """Check that a limit can be calibrated on these snapshots.

    Raises:
        InputError: If the percentage is out of range, a cause is named "unknown", or there are no
            folds.
    """
    name = source(known.values)
    if not 0 < false_pct < 100:
        raise InputError(f"--unknown-pct is {false_pct:g}. Give a percentage between 0 and 100.")
    if UNKNOWN in known.causes:
        raise InputError(f"{name} has a cause named {UNKNOWN!r}. Rename it, or drop --unknown-pct.")
    if not folds:
        raise InputError(f"{name} has one episode. Add more to calibrate --unknown-pct on.")
