"""The interface of a method on series, and how any method is made to fit that interface.

A *locator* reads the raw time series around a fault, and ranks the *targets*: the tasks, nodes,
links or services that the fault may have struck. A classifier becomes a locator through
`SeriesLearner`.
"""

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
    """A method that reads raw series and ranks the targets of a fault.

    Any object with a method `rank` is one, and needs no base class. If it also has a method
    `fit(incidents)`, training calls that first, with a list of `Incident`. A locator may change the
    tables that it gets, and may keep state, since each run and each split has its own copy.

    Examples:
        >>> import pandas as pd
        >>> class LargestJump:
        ...     def rank(self, series, start):
        ...         before, after = series[series.index < start], series[series.index >= start]
        ...         jumps = (after.mean() - before.mean()).abs()
        ...         return jumps.groupby(lambda column: column.rpartition(":")[0]).max().to_dict()
        >>> series = pd.DataFrame({"cart:cpu_pct": [12, 14, 96], "db:cpu_pct": [40, 42, 40]})
        >>> LargestJump().rank(series, 2)
        {'cart': 83.0, 'db': 1.0}
    """

    def rank(self, series: pd.DataFrame, start: float, /) -> Mapping[str, Any]:
        """Rank the targets by how likely each is to be the faulty one.

        Args:
            series: A table whose index is the time in seconds. It has a column "target:metric" for
                each series, and NaN for a missing reading.
            start: The time at which the trouble began, in the seconds of that index.

        Returns:
            A score for each target, on any scale, such as `{"video": 0.9, "left": 0.1}`. A higher
            score ranks higher, and a target that is left out or scored NaN ranks last. In place of
            a score, a target may have the probabilities of its causes, such as `{"video": {"surge":
            0.7, "runaway": 0.2}}`. Its score is then their sum, without "healthy".
        """


class SeriesModel:
    """A locator that is ready to rank. It plays the part that `Model` plays for a classifier.

    Attributes:
        locator: The method, already fitted if it learns.
        method: The name under which results show it.
        features: Always empty, because a locator reads no snapshot.
    """

    features: tuple[str, ...] = ()

    def __init__(self, locator: Locator, method: str | None = None) -> None:
        self.locator = locator
        self.method = method or method_name(locator)

    def __repr__(self) -> str:
        return f"<SeriesModel {self.method}>"

    def rank(self, series: pd.DataFrame, start: float) -> Mapping[str, Any]:
        """Return the locator's own answer, unchecked."""
        return self.locator.rank(series, start)

    def ranking(self, series: pd.DataFrame, start: float) -> Ranking:
        """Return the locator's answer as a checked `Ranking`. The locator may change `series`.

        Raises:
            InputError: If the locator fails, or its answer is no ranking of the targets.
        """
        targets, author = targets_of(series), defined_at(self.locator.rank)
        with blamed(f"{author} failed"):
            answer = self.locator.rank(series, start)
        return Ranking.of(answer, targets, author)

    def fresh(self) -> "SeriesModel":
        """Return a copy for one run, so that the run cannot change another run's answers."""
        return SeriesModel(deep_copy(self.locator, self.method), self.method)

    def save(self, path: str | Path) -> NoReturn:
        """Refuse to store the model, because a model file holds no code.

        Raises:
            InputError: Always.
        """
        raise InputError(f"{self.method} reads series, and cannot be stored. Train it again.")


def create_locator(method: Any, seed: int = 0) -> Locator:
    """Return an unfitted locator for any method.

    Args:
        method: A name, with or without "series-" before it, "module:Class", or an object. A locator
            is copied, a classifier is wrapped in a `SeriesLearner`, and "heuristic" gives
            `LargestOwnChange`.
        seed: The seed of a classifier.

    Raises:
        InputError: If a "module:Class" cannot be imported or created.
    """
    if isinstance(method, str):
        name = method.removeprefix(SERIES)
        if name == "heuristic":
            return LargestOwnChange()
        method = import_classifier(name) if ":" in name else name
    elif reads_series(method):
        method = deep_copy(method, method_name(method))
    return method if reads_series(method) else SeriesLearner(method, seed=seed)


def needs_incidents(method: Any) -> bool:
    """Return whether a method must be trained on incidents before it can rank targets."""
    return hasattr(create_locator(method), "fit")


def train_locator(method: Any, incidents: Sequence[Incident], seed: int = 0) -> SeriesModel:
    """Return a method that is ready to rank, after training it on the incidents if it learns.

    Raises:
        InputError: If the method cannot be created, or fails to learn.
    """
    locator = create_locator(method, seed)
    if hasattr(locator, "fit"):
        # The method may change what it is given, and other methods learn from the same incidents.
        copies = [replace(each, series=each.series.copy()) for each in incidents]
        with blamed(f"{defined_at(locator.fit)} failed"):
            locator.fit(copies)
    return SeriesModel(locator, method_name(method))
