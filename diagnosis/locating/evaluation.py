"""How often each method ranks the faulty target first, in incidents that it has not seen."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from qosdx.core.errors import InputError
from qosdx.core.progress import Progress
from qosdx.core.wording import counted, listed
from qosdx.diagnosis.folds import grouped_folds
from qosdx.diagnosis.locating.incident import Incident
from qosdx.diagnosis.locating.intervals import mean_with_interval, share_with_interval
from qosdx.diagnosis.locating.locator import SeriesModel, needs_incidents, train_locator
from qosdx.diagnosis.locating.untrained import BASELINES
from qosdx.diagnosis.methods import named_methods

METHODS = ("knn", "tree", "forest", "heuristic")
SCORES = ("top1", "top3", "cause_right")
# Few groups are each held out alone, so that all the others can be learned from. Many groups are
# held out in folds, since each turn takes a training.
_FEW_GROUPS, _FOLDS = 20, 5

_Pair = tuple[
    list[Incident], list[Incident]
]  # A method learns from the first, and ranks the second.


@dataclass(frozen=True, eq=False)
class IncidentEvaluation:
    """What `evaluate_incidents` found. `split` says in words how the incidents were divided.

    `hits` has a row for each method or baseline, and each test incident. Its top1 and top3 are the
    chances that the faulty target stands there, when ties are drawn by lot. Its cause_right says
    whether that target's likeliest fault was the true one, and is NaN if no causes were named.
    With test incidents, `models` holds the methods as they were scored.
    """

    hits: pd.DataFrame
    split: str
    warnings: tuple[str, ...]
    models: dict[str, SeriesModel]

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each method and baseline, by name: its scores with their 95% intervals."""
        return self._scores(["method"])

    @cached_property
    def by_cause(self) -> pd.DataFrame:
        """The same for each true cause, indexed by method and cause."""
        return self._scores(["method", "cause"])

    @cached_property
    def by_system(self) -> pd.DataFrame:
        """The same for each folder that incidents were read from, indexed by method and system."""
        return self._scores(["method", "system"])

    @cached_property
    def leads(self) -> pd.DataFrame:
        """Each method's top-1 less each baseline's, incident by incident, with the 95% interval."""
        of_methods = {
            name: rows.reset_index() for name, rows in self.hits.groupby("method", sort=False)
        }
        rows = [
            (
                name,
                other,
                *mean_with_interval(own["top1"] - of_methods[other]["top1"], own["group"]),
            )
            for name, own in of_methods.items()
            for other in BASELINES
            if name not in BASELINES
        ]
        table = pd.DataFrame(rows, columns=["method", "baseline", "lead", "low", "high"])
        return table.set_index(["method", "baseline"])

    @property
    def finding(self) -> str:
        """The result in a few sentences, which claim no more than the intervals allow."""
        top1 = self.summary["top1"]
        best = top1.drop(list(BASELINES)).idxmax()
        scores, leads = self.summary.loc[best], self.leads.loc[best]
        text = f"After {self.split}, {best} ranks the faulty target first in {top1[best]:.0%}"
        if not np.isnan(scores["top1_low"]):
            text += f" (95% interval {scores['top1_low']:.0%} to {scores['top1_high']:.0%})"
        text += (
            f". Chance gets {top1['chance']:.0%}, the largest z-score {top1['z-score']:.0%}, and "
            f"the largest rise of CPU {top1['cpu-rise']:.0%}."
        )
        verdicts = {
            "is clearly ahead of": leads["low"] > 0,
            "is clearly behind": leads["high"] < 0,
            "cannot be told apart from": ~((leads["low"] > 0) | (leads["high"] < 0)),
        }
        for verdict, holds in verdicts.items():
            if holds.any():
                text += f" It {verdict} {' and '.join(leads.index[holds])}."
        return text

    def _scores(self, keys: list[str]) -> pd.DataFrame:
        rows = []
        for names, hits in self.hits.groupby(keys, sort=False):
            row = {**dict(zip(keys, names, strict=True)), "incidents": len(hits)}
            for score in SCORES:
                figures = hits[score].mean(), np.nan, np.nan
                if names[0] != "chance" and hits[score].notna().all():  # Chance is known exactly.
                    figures = share_with_interval(hits[score], hits["group"])
                row |= zip((score, f"{score}_low", f"{score}_high"), figures, strict=True)
            rows.append(row)
        return pd.DataFrame(rows).set_index(keys)


def evaluate_incidents(
    incidents: Sequence[Incident],
    test: Sequence[Incident] | None = None,
    methods: Iterable[Any] | Mapping[str, Any] | None = None,
    *,
    seed: int = 0,
    progress: Progress | None = None,
) -> IncidentEvaluation:
    """Train on `incidents` and score on `test`, or without those hold out each group in turn.

    `methods` holds locators, and whatever `train` takes; a mapping also names them. By default
    they are knn, tree, forest and the untrained heuristic. Chance, the largest z-score and the
    largest rise of CPU always take part. Raises InputError for bad input, or if a method fails.
    """
    named = named_methods(METHODS if methods is None else methods, on_series=True)
    if taken := named.keys() & BASELINES.keys():
        raise InputError(f"{min(taken)!r} is the name of a baseline. Give the method another.")
    tested = list(incidents if test is None else test)
    if not tested:
        raise InputError("There are no incidents to score on. Give at least one.")
    learners = [name for name, method in named.items() if needs_incidents(method)]
    pairs, split, caveats = _splitting(list(incidents), test, bool(learners), seed)
    for caveat in caveats:
        warnings.warn(caveat, stacklevel=2)

    everyone = named | {name: baseline() for name, baseline in BASELINES.items()}
    turns = [(name, pair) for name in everyone for pair in pairs]
    tables, models = [], {}
    for name, (seen, unseen) in turns:
        models[name] = train_locator(everyone[name], seen, seed)
        tables.append(_hits(name, models[name].fresh(), unseen))
        if progress:
            progress(len(tables), len(turns))
    hits = _with_chance_of_causes(pd.concat(tables, ignore_index=True))
    kept = {} if test is None else {name: models[name] for name in named}
    return IncidentEvaluation(hits, split, tuple(caveats), kept)


def _splitting(
    known: list[Incident], test: Sequence[Incident] | None, is_learned: bool, seed: int
) -> tuple[list[_Pair], str, list[str]]:
    """Return what to train and test on, the same in words, and what could mislead about it."""
    if not is_learned:
        tested = list(known if test is None else test)
        return [([], tested)], f"scoring {_size(tested)}", []
    if test is not None:
        caveats = []
        if shared := sorted({each.group for each in known} & {each.group for each in test}):
            caveats.append(
                f"The groups {listed(shared)} stand among both the training and the test "
                "incidents, so the scores of learners come out too high. Test on other groups."
            )
        words = f"training on {_size(known)} and testing on {_size(test)}"
        return [(known, list(test))], words, caveats
    causes, groups = np.array([(each.cause, each.group) for each in known]).T
    is_few = len(set(groups)) <= _FEW_GROUPS
    folds = grouped_folds(causes, groups, _FEW_GROUPS if is_few else _FOLDS, seed)
    if not folds:
        raise InputError(
            f"All incidents are of the group {known[0].group!r}, so none can be held out. Add "
            "other groups, give --test, or name only methods that need no training."
        )
    pairs = [([known[at] for at in seen], [known[at] for at in unseen]) for seen, unseen in folds]
    how = "holding out each group in turn" if is_few else f"{_FOLDS}-fold cross-validation by group"
    return pairs, f"{how}, on {_size(known)}", []


def _size(incidents: Sequence[Incident]) -> str:
    groups = len({each.group for each in incidents})
    return f"{counted(len(incidents), 'incident')} of {counted(groups, 'group')}"


def _hits(name: str, model: SeriesModel, incidents: list[Incident]) -> pd.DataFrame:
    """Return the rows of `IncidentEvaluation.hits`. The method sees no target and no cause."""
    rows = []
    for each in incidents:
        ranking = model.ranking(each.series.copy(), each.start)
        is_right = ranking.chance_of_cause(each.target, each.cause)
        rows.append(
            {
                "method": name,
                **{key: getattr(each, key) for key in ("system", "id", "group", "cause", "target")},
                "top1": ranking.chance_in_top(each.target, 1),
                "top3": ranking.chance_in_top(each.target, 3),
                "cause_right": is_right if ranking.causes else np.nan,
            }
        )
    return pd.DataFrame(rows)


def _with_chance_of_causes(hits: pd.DataFrame) -> pd.DataFrame:
    """Complete cause_right. Chance always names the commonest cause of the incident's system.

    A method that names causes for some incidents has failed on those for which it names none.
    """
    names_causes = hits.groupby("method")["cause_right"].transform("count") > 0
    hits.loc[names_causes, "cause_right"] = hits["cause_right"].fillna(0.0)
    commonest = hits.groupby("system")["cause"].transform(lambda causes: causes.mode()[0])
    hits.loc[hits["method"] == "chance", "cause_right"] = (hits["cause"] == commonest).astype(float)
    return hits
