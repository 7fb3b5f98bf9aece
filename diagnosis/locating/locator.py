"""The interface of a method on series, and how any method is made to fit it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn, Protocol

import pandas as pd

from qosdx.core.errors import InputError, defined_at
from qosdx.diagnosis.learners.foreign import blamed, import_classifier
from qosdx.diagnosis.locating.incident import Incident, targets_of
from qosdx.diagnosis.locating.learner import SeriesLearner
from qosdx.diagnosis.locating.ranking import Ranking
from qosdx.diagnosis.locating.untrained import LargestOwnChange
from qosdx.diagnosis.methods import SERIES, deep_copy, method_name, reads_series


class Locator(Protocol):
    """A method that reads raw series, and ranks the targets. Any object with `rank` is one.

    It may also have `fit(incidents)`, which is called first, with a list of `Incident`.
    """

    def rank(self, series: pd.DataFrame, start: float, /) -> Mapping[str, Any]:
        """Return a score for each target, or for each the probabilities of its causes.

        `series` is a table by time in seconds, with a column "target:metric" for each series, and
        `start` is when the trouble began. A target that is left out ranks last.
        """


class SeriesModel:
    """A locator that is ready to be asked, as a `Model` is for a classifier."""

    features: tuple[str, ...] = ()  # It reads no snapshot.

    def __init__(self, locator: Locator, method: str | None = None) -> None:
        self.locator = locator
        self.method = method or method_name(locator)

    def __repr__(self) -> str:
        return f"<SeriesModel {self.method}>"

    def rank(self, series: pd.DataFrame, start: float) -> Mapping[str, Any]:
        """Return the locator's own answer."""
        return self.locator.rank(series, start)

    def ranking(self, series: pd.DataFrame, start: float) -> Ranking:
        """Ask the locator, which may change the table, and check its answer."""
        targets, author = targets_of(series), defined_at(self.locator.rank)
        with blamed(f"{author} failed"):
            answer = self.locator.rank(series, start)
        return Ranking.of(answer, targets, author)

    def fresh(self) -> "SeriesModel":
        """Return a copy for one run, so that what this run asks changes no other run's answers."""
        return SeriesModel(deep_copy(self.locator, self.method), self.method)

    def save(self, path: str | Path) -> NoReturn:
        """Raise InputError, because a model file holds no code."""
        raise InputError(f"{self.method} reads series, and cannot be stored. Train it again.")


def create_locator(method: Any, seed: int = 0) -> Locator:
    """Return an unfitted locator for any method. A classifier learns from the targets' rows."""
    if isinstance(method, str):
        name = method.removeprefix(SERIES)
        if name == "heuristic":
            return LargestOwnChange()
        method = import_classifier(name) if ":" in name else name
    elif reads_series(method):
        method = deep_copy(method, method_name(method))
    return method if reads_series(method) else SeriesLearner(method, seed=seed)


def needs_incidents(method: Any) -> bool:
    """Tell whether a method learns, when it is used on series."""
    return hasattr(create_locator(method), "fit")


def train_locator(method: Any, incidents: Sequence[Incident], seed: int = 0) -> SeriesModel:
    """Return a method that has learned from these incidents, if it learns at all."""
    locator = create_locator(method, seed)
    if hasattr(locator, "fit"):
        # The method may change what it is given, and other methods learn from the same incidents.
        copies = [replace(each, series=each.series.copy()) for each in incidents]
        with blamed(f"{defined_at(locator.fit)} failed"):
            locator.fit(copies)
    return SeriesModel(locator, method_name(method))
