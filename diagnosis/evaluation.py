"""How accurate each method is on episodes that it has not seen."""

import warnings
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from qosdx.diagnosis.curves import Curve, all_curves
from qosdx.diagnosis.folds import grouped_folds
from qosdx.diagnosis.methods import METHODS, Progress, fit, named_methods
from qosdx.diagnosis.scores import Scores
from qosdx.diagnosis.snapshots import Snapshots, listed, source
from qosdx.diagnosis.trials import Steps, Trial, score
from qosdx.diagnosis.unseen import leave_one_cause_out
from qosdx.formats.errors import InputError

_FOLDS = 5


@dataclass(frozen=True)
class Evaluation:
    """What `evaluate` found. `split` says in words how the snapshots were divided."""

    methods: dict[str, Scores]
    split: str
    picked: tuple[str, ...] = ()  # what `auto` chose, in each fold
    curves: dict[str, Curve] = field(default_factory=dict)
    unknown: pd.DataFrame | None = None

    @property
    def summary(self) -> pd.DataFrame:
        """One row a method: accuracy and macro-F1, each with the ends of its 95% interval."""
        return pd.DataFrame([{"method": name, **s.figures()} for name, s in self.methods.items()])


def evaluate(
    table: pd.DataFrame,
    test: pd.DataFrame | None = None,
    methods: Iterable[Any] | Mapping[str, Any] = METHODS,
    *,
    seed: int = 0,
    curves: bool = False,
    unknown_pct: float | None = None,
    label: str = "cause",
    episode: str | None = None,
    ignore: Collection[str] = (),
    progress: Progress | None = None,
) -> Evaluation:
    """Train on `table` and score on `test`, or without one cross-validate over episodes.

    `methods` holds whatever `train` takes; a mapping also names them. `curves` adds the curves
    against training size, k, monitor noise and the fault's age. `unknown_pct` adds how often a
    cause that was left out of training is answered with "unknown".
    """
    named = named_methods(methods)
    known = Snapshots.of(table, label, episode, ignore)
    if test is None:
        pairs, split = _cross_validation(known, seed)
    else:
        pairs, split = _held_out(known, test, label, episode)
    steps = Steps(progress, len(named) * len(pairs))
    trials = [
        Trial(seen, unseen, {name: fit(m, seen, seed) for name, m in steps.over(named.items())})
        for seen, unseen in pairs
    ]
    return Evaluation(
        {name: score(trials, [trial.answers[name] for trial in trials], seed) for name in named},
        split,
        tuple(trial.fitted["auto"].method for trial in trials if "auto" in named),
        all_curves(trials, named, seed, steps) if curves else {},
        None if unknown_pct is None else leave_one_cause_out(pairs, unknown_pct, seed, steps),
    )


def _cross_validation(known: Snapshots, seed: int) -> tuple[list[tuple[Snapshots, Snapshots]], str]:
    known.warn_if_ungrouped()
    name, unit = source(known.values), "episode" if known.grouped else "row"
    folds = grouped_folds(known.causes, known.episodes, _FOLDS, seed)
    if not folds:
        raise InputError(
            f"{name} has one {unit}, so none can be held out. Add more, or give a --test table."
        )
    known.warn_if_one_cause()
    episodes = pd.Series(known.episodes).groupby(known.causes).nunique()
    if lone := episodes.index[episodes == 1].tolist():
        _warn(
            f"{name} has only one {unit} of {listed(lone)}. Held out, it leaves nothing to learn "
            "that cause from, so its F1 is 0."
        )
    pairs = [(known.take(seen), known.take(unseen)) for seen, unseen in folds]
    return pairs, f"{len(folds)}-fold cross-validation by {unit} on {known.size}"


def _held_out(
    known: Snapshots, test: pd.DataFrame, label: str, episode: str | None
) -> tuple[list[tuple[Snapshots, Snapshots]], str]:
    unseen = Snapshots.of(test, label, episode, features=list(known.values))
    name = source(test)
    known.warn_if_one_cause()
    if not (known.grouped and unseen.grouped):
        _warn(
            f"{source(unseen.values if known.grouped else known.values)} has no 'episode' column, "
            "so its rows count as independent, and nothing shows whether the two tables share "
            "runs. Name the column with --episode."
        )
    if new := np.setdiff1d(unseen.causes, known.causes).tolist():
        _warn(f"{name} has causes that training lacks, and no method can find: {listed(new)}.")
    if shared := _shared_episodes(known, unseen):
        _warn(
            f"{name} shares episodes with the training table ({listed(shared)}), so scores come "
            "out too high. Test on other runs."
        )
    return [(known, unseen)], f"training on {known.size}, and testing on {unseen.size}"


def _shared_episodes(known: Snapshots, unseen: Snapshots) -> list[str]:
    """Episodes in both tables. Each may count its own from 0, so a number needs a copied row."""
    if not (known.grouped and unseen.grouped):
        return []
    seen, tested = (
        set(zip(s.episodes.tolist(), map(bytes, s.values.to_numpy()), strict=True))
        for s in (known, unseen)
    )
    copied = {name for name, _ in seen & tested}
    both = np.intersect1d(known.episodes, unseen.episodes).tolist()
    return [name for name in both if name in copied or not name.isdigit()]


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=4)
