"""`evaluate_incidents`, which scores methods on series by how high they rank the faulty target.

An *incident* is one occurrence of a fault, and its *target* is the task, node, link or service that
the fault struck. Incidents that are near copies share a *group*, and groups are held out whole.
Three untrained *baselines* are always scored beside the user's methods.
"""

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
# Up to _FEW_GROUPS groups are each held out alone, so that a method can learn from all the others.
# More groups are held out in _FOLDS folds, because each split costs one training.
_FEW_GROUPS, _FOLDS = 20, 5

# A method learns from the first list of a pair, and is scored on the second.
_Pair = tuple[list[Incident], list[Incident]]


@dataclass(frozen=True, eq=False)
class IncidentEvaluation:
    """The result of `evaluate_incidents`.

    There are three scores. `top1` and `top3` are the shares of incidents in which the faulty target
    ranks first, or among the first three. `cause_right` is the share in which that target's
    likeliest fault is the true one. A tie counts as a random draw.

    Attributes:
        hits: A row for each method or baseline and each test incident. It has the `method`, the
            incident's `system`, `id`, `group`, `cause` and `target`, and the three scores, each
            from 0 to 1. `cause_right` is NaN for a method that names no causes.
        split: How the incidents were divided into training and test sets, in words.
        warnings: What could make the scores misleading.
        models: With test incidents, the trained methods that were scored, by name.
    """

    hits: pd.DataFrame
    split: str
    warnings: tuple[str, ...]
    models: dict[str, SeriesModel]

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A table of the scores, indexed by method or baseline.

        It has the number of `incidents`, and each score with the `_low` and `_high` ends of its 95%
        interval.
        """
        return self._scores(["method"])

    @cached_property
    def by_cause(self) -> pd.DataFrame:
        """The columns of `summary` for each true cause, indexed by method and cause."""
        return self._scores(["method", "cause"])

    @cached_property
    def by_system(self) -> pd.DataFrame:
        """The columns of `summary` for each folder of incidents, indexed by method and system."""
        return self._scores(["method", "system"])

    @cached_property
    def leads(self) -> pd.DataFrame:
        """A table of each method's lead in `top1` over each baseline, indexed by the two.

        The `lead` is the mean difference, taken incident by incident. `low` and `high` are the ends
        of its 95% interval.
        """
        of_methods = {
            name: rows.reset_index() for name, rows in self.hits.groupby("method", sort=False)
        }
        rows = []
        for name, own in of_methods.items():
            if name in BASELINES:
                continue
            for baseline in BASELINES:
                differences = own["top1"] - of_methods[baseline]["top1"]
                rows.append((name, baseline, *mean_with_interval(differences, own["group"])))
        table = pd.DataFrame(rows, columns=["method", "baseline", "lead", "low", "high"])
        return table.set_index(["method", "baseline"])

    @property
    def finding(self) -> str:
        """The result in a few sentences, which claim no more than the intervals allow."""
        top1 = self.summary["top1"]
        best = top1.drop(list(BASELINES)).idxmax()
        scores, leads = self.summary.loc[best], self.leads.loc[best]
        text = f"After {self.split}, {best} ranks the faulty part first in {top1[best]:.0%}"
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
        """Return the scores and their intervals for each combination of these columns of `hits`."""
        rows = []
        for names, hits in self.hits.groupby(keys, sort=False):
            row = {**dict(zip(keys, names, strict=True)), "incidents": len(hits)}
            for score in SCORES:
                figures = hits[score].mean(), np.nan, np.nan
                # The scores of chance are known exactly, so they get no interval.
                if names[0] != "chance" and hits[score].notna().all():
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
    """Score methods by how often they rank the faulty target first, in incidents new to them.

    With `test`, the methods learn from `incidents` and are scored on `test`. Without it, each group
    of incidents is held out in turn, or in five folds if there are over 20 groups. The baselines
    "chance", "z-score" and "cpu-rise" are always scored too.

    Args:
        incidents: The labelled incidents, as from `read_incidents` or `qosdx.generate_incidents`.
        test: Incidents of other groups, to score on.
        methods: The methods to score, or a mapping that also names them. Each is a `Locator`, one
            of `METHODS`, "heuristic", "module:Class", or a scikit-learn classifier. By default they
            are "knn", "tree", "forest" and the untrained "heuristic".
        seed: The seed of the learners and the folds.
        progress: A function that is called with the steps done and the total.

    Returns:
        The scores of every method and baseline.

    Raises:
        InputError: If there are no incidents to learn from or to score on; if a method learns, but
            there is only one group and no `test`; or if a method is unknown, has the name of a
            baseline, fails, or returns no ranking.

    Examples:
        >>> import pandas as pd
        >>> from qosdx.diagnosis import Incident, evaluate_incidents
        >>> calm, busy = [20, 21, 20, 21], [20, 21, 90, 95]
        >>> series = pd.DataFrame({"cart:cpu_pct": busy, "db:cpu_pct": calm})
        >>> incident = Incident(series, start=2, target="cart", cause="cpu_hog", group="monday")
        >>> evaluate_incidents([incident], methods=["heuristic"]).summary["top1"].to_dict()
        {'heuristic': 1.0, 'chance': 0.5, 'z-score': 1.0, 'cpu-rise': 1.0}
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
    """Divide the incidents into training and test sets. Without a learner, all are test sets.

    Returns:
        The pairs of sets, how they were made in words, and warnings about what could mislead.

    Raises:
        InputError: If a cross-validation is needed, but there is only one group.
    """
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
    pairs = []
    for seen, unseen in folds:
        training = [known[at] for at in seen]
        pairs.append((training, [known[at] for at in unseen]))
    how = "holding out each group in turn" if is_few else f"{_FOLDS}-fold cross-validation by group"
    return pairs, f"{how}, on {_size(known)}", []


def _size(incidents: Sequence[Incident]) -> str:
    groups = len({each.group for each in incidents})
    return f"{counted(len(incidents), 'incident')} of {counted(groups, 'group')}"


def _hits(name: str, model: SeriesModel, incidents: list[Incident]) -> pd.DataFrame:
    """Return one method's rows of `IncidentEvaluation.hits`. It sees no true target or cause."""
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
    """Return the hits with their column `cause_right` completed.

    Chance always names the commonest cause in the incident's system. A method that names causes for
    some incidents is counted as wrong on those for which it names none.
    """
    names_causes = hits.groupby("method")["cause_right"].transform("count") > 0
    hits.loc[names_causes, "cause_right"] = hits["cause_right"].fillna(0.0)
    commonest = hits.groupby("system")["cause"].transform(lambda causes: causes.mode()[0])
    hits.loc[hits["method"] == "chance", "cause_right"] = (hits["cause"] == commonest).astype(float)
    return hits
