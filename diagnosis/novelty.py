"""Answering `unknown` for a snapshot that is far from every labelled case."""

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
    """A limit on the distance to the nearest labelled case."""

    def __init__(self, state: State) -> None:
        self.state = state
        self._columns = Columns(state["median"], state["below"], state["above"])
        self._index = NeighbourIndex(state["records"], state["scale"])

    @classmethod
    def calibrated(cls, known: Snapshots, false_pct: float, seed: int) -> Self:
        """Set the limit so that `false_pct` of the snapshots of unseen episodes lie beyond it."""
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
        """Whether `row` lies beyond the limit."""
        squared = self._index.nearest(self._columns.fill(row), 1)[1]
        return bool(np.sqrt(squared[0]) > self.state["limit"][0])

    def judge(self, row: np.ndarray, names: tuple[str, ...], guess: Diagnosis) -> Diagnosis:
        """`guess`, or `unknown` with the share of known snapshots that lie nearer as confidence."""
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
        return Diagnosis(UNKNOWN, float(distances.searchsorted(distance) / len(distances)), reason)


def _check(known: Snapshots, false_pct: float, folds: int) -> None:
    name = source(known.values)
    if not 0 < false_pct < 100:
        raise InputError(f"--unknown-pct is {false_pct:g}. Give a percentage between 0 and 100.")
    if UNKNOWN in known.causes:
        raise InputError(f"{name} has a cause named {UNKNOWN!r}. Rename it, or drop --unknown-pct.")
    if not folds:
        raise InputError(f"{name} has one episode. Add more to calibrate --unknown-pct on.")
