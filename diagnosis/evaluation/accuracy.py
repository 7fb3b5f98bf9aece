"""`evaluate`, which scores methods on snapshots that they were not trained on, and its result.

It splits the table by episode (the run that a snapshot comes from), trains every method on each
split, and pools the answers for the held-out rows. The other modules here each add one kind of
score.
"""

import warnings
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from qosdx.core.progress import Progress
from qosdx.diagnosis.calibration import calibration_error
from qosdx.diagnosis.evaluation.chance import chance_scores
from qosdx.diagnosis.evaluation.curves import Curve, all_curves
from qosdx.diagnosis.evaluation.incidents import by_incident
from qosdx.diagnosis.evaluation.splits import cross_validation, held_out
from qosdx.diagnosis.evaluation.trials import Steps, Trial, meta, reliability_of, score
from qosdx.diagnosis.evaluation.unseen import leave_one_cause_out
from qosdx.diagnosis.methods import all_methods, fit_calibrated, named_methods
from qosdx.diagnosis.model import Model
from qosdx.diagnosis.scores import Scores
from qosdx.diagnosis.snapshots import Snapshots


@dataclass(frozen=True)
class Evaluation:
    """The result of `evaluate`.

    Attributes:
        methods: Each method's scores, by name. They are `accuracy` and `macro_f1`, their 95%
            `accuracy_interval` and `macro_f1_interval`, and the tables `per_cause` and `confusion`.
        split: How the snapshots were divided into training and test rows, in words.
        warnings: What could make the scores misleading.
        picked: The method that "auto" picked in each fold, if "auto" took part.
        curves: With `curves=True`, those of the curves "training_size", "k", "noise" and
            "fault_age" that the table and the methods allow. Each has a table of `points`, the name
            `x` of the column that varies, and a `note` on how it was made.
        unknown: With `unknown_pct`, a row for each `cause` that was left out of training. It has
            the cause's test `snapshots`, the `flagged_pct` of them that were answered "unknown",
            and the `false_flag_pct` of the other causes' snapshots that were too.
        reliability: For each method, a table of the mean `confidence`, the `accuracy` and the
            `snapshots` in up to ten bins of confidence.
        by_incident: A row for each method, with scores that count each occurrence of a fault once:
            `incidents`, `found_pct`, `time_to_right_s` and `located_top1` with its interval. It
            also has the `early_macro_f1` of the rows in a fault's first 5 s. It is None unless the
            table has values in `meta_fault_age_s`.
        models: With a test table, the trained models that were scored, by name.
        chance: The `accuracy`, `macro_f1`, `early_macro_f1` and `located_top1` of guessing without
            reading any measurement.
    """

    methods: dict[str, Scores]
    split: str
    warnings: tuple[str, ...] = ()
    picked: tuple[str, ...] = ()
    curves: dict[str, Curve] = field(default_factory=dict)
    unknown: pd.DataFrame | None = None
    reliability: dict[str, pd.DataFrame] = field(default_factory=dict)
    by_incident: pd.DataFrame | None = None
    models: dict[str, Model] = field(default_factory=dict)
    chance: dict[str, float] = field(default_factory=dict)

    @property
    def summary(self) -> pd.DataFrame:
        """A table with one row for each method.

        Its columns are `method`, `accuracy` and `macro_f1`, the `_low` and `_high` ends of their
        95% intervals, and `calibration_error`, the mean gap between confidence and accuracy.
        """
        table = pd.DataFrame([{"method": name, **s.figures()} for name, s in self.methods.items()])
        errors = {name: calibration_error(bins) for name, bins in self.reliability.items()}
        return table.assign(calibration_error=table["method"].map(errors))

    def beside_chance(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return a table of scores with a row for chance, and without its empty columns.

        Args:
            table: `summary` or `by_incident`.

        Returns:
            A new table, whose last row has the `method` "chance".
        """
        table = table.dropna(axis=1, how="all")
        chance = pd.DataFrame([{"method": "chance", **self.chance}]).filter(list(table))
        return pd.concat([table, chance], ignore_index=True)

    @property
    def f1_by_cause(self) -> pd.DataFrame:
        """A table with one row for each cause: its test `snapshots`, and each method's F1 score."""
        tables = {name: scores.per_cause for name, scores in self.methods.items()}
        f1 = pd.DataFrame({name: table["f1"] for name, table in tables.items()})
        snapshots = next(iter(tables.values()))["snapshots"].reindex(f1.index, fill_value=0)
        return pd.concat([snapshots, f1], axis=1).reset_index()

    @property
    def finding(self) -> str:
        """The result in a few sentences: the best method, its close rivals, and the baselines."""
        name, best = max(self.methods.items(), key=lambda item: item[1].macro_f1)
        rivals = [n for n, s in self.methods.items() if s.macro_f1 >= best.macro_f1_interval[0]]
        text = f"{name} scores {'best, with ' if len(self.methods) > 1 else ''}a macro-F1 of "
        text += f"{best.macro_f1:.3f} and an accuracy of {best.accuracy:.3f}, after {self.split}."
        if rivals := [rival for rival in rivals if rival != name]:
            text += f" That is not clearly better than {', '.join(rivals)}."
        if "heuristic" in self.methods and name != "heuristic":
            text += f" Untrained, heuristic scores {self.methods['heuristic'].macro_f1:.3f}."
        if self.chance:
            text += f" Chance scores {self.chance['macro_f1']:.3f}."
        if self.picked:
            text += f" auto picked {' or '.join(dict.fromkeys(self.picked))}."
        return text


def evaluate(
    table: pd.DataFrame,
    test: pd.DataFrame | None = None,
    methods: Iterable[Any] | Mapping[str, Any] | None = None,
    *,
    seed: int = 0,
    curves: bool = False,
    unknown_pct: float | None = None,
    label: str = "cause",
    episode: str | None = None,
    ignore: Collection[str] = (),
    progress: Progress | None = None,
) -> Evaluation:
    """Score methods on snapshots that they were not trained on.

    With a `test` table, the methods learn from `table` and are scored on `test`. Without one, each
    episode of `table` is held out once, in five-fold cross-validation. Anything that could make the
    scores misleading gets a warning.

    Args:
        table: One row for each labelled snapshot. Every numeric column is a feature, except the
            label, the episode, the `meta_*` columns and those in `ignore`.
        test: Labelled snapshots from other episodes, with the same features.
        methods: The methods to score, or a mapping that also names them. Each is one of `METHODS`,
            "heuristic", "module:Class", or a scikit-learn classifier. By default they are all of
            `METHODS`, and "heuristic" too for the simulator's snapshots.
        seed: The seed of the learners, the folds and the bootstrap intervals.
        curves: Whether to add scores against training size, k, monitor noise and the fault's age.
        unknown_pct: If given, each cause is also left out of training in turn, to see how often it
            is answered "unknown". The limit for that answer is set so that about this percentage of
            the snapshots of known causes get it wrongly.
        label: The column that holds each row's cause.
        episode: The column that names the run that each row comes from. By default it is "episode".
            Without such a column the table is split by row, with a warning.
        ignore: Columns that are not features, such as times and identifiers.
        progress: A function that is called with the steps done and the total, which may grow.

    Returns:
        The scores of every method, beside those of chance.

    Raises:
        InputError: If a table is empty or malformed, or lacks a column; if there is only one
            episode and no `test`; if a method is unknown, reads series or fails; or if
            `unknown_pct` is not between 0 and 100, or the table does not allow it.

    Examples:
        >>> import pandas as pd
        >>> from qosdx.diagnosis import evaluate
        >>> table = pd.DataFrame(
        ...     {
        ...         "cpu_pct": [20, 25, 30, 35, 85, 90, 95, 99],
        ...         "cause": ["healthy"] * 4 + ["cpu_hog"] * 4,
        ...         "episode": [1, 2, 3, 4, 1, 2, 3, 4],
        ...     }
        ... )
        >>> result = evaluate(table, methods=["rules"])
        >>> result.split
        '4-fold cross-validation by episode on 8 snapshots of 4 episodes'
        >>> result.methods["rules"].accuracy, result.chance["accuracy"]
        (1.0, 0.5)
    """
    known = Snapshots.of(table, label, episode, ignore)
    named = named_methods(all_methods(known.values) if methods is None else methods)
    if test is None:
        pairs, split, caveats = cross_validation(known, seed)
    else:
        pairs, split, caveats = held_out(
            known, Snapshots.of(test, label, episode, features=list(known.values))
        )
    for caveat in caveats:
        warnings.warn(caveat, stacklevel=2)
    steps = Steps(progress)
    unknown = None if unknown_pct is None else leave_one_cause_out(pairs, unknown_pct, seed, steps)
    steps.expect(len(named) * len(pairs))
    trials = []
    for seen, unseen in pairs:
        fitted = {name: fit_calibrated(m, seen, seed) for name, m in steps.over(named.items())}
        trials.append(Trial(seen, unseen, fitted))
    incidents = pd.DataFrame({"method": n, **by_incident(trials, n, seed)._asdict()} for n in named)
    scored = {} if test is None else trials[0].fitted
    return Evaluation(
        methods={n: score(trials, [trial.answers[n] for trial in trials], seed) for n in named},
        split=split,
        warnings=tuple(caveats),
        picked=tuple(trial.fitted["auto"].method for trial in trials if "auto" in named),
        curves=all_curves(trials, named, seed, steps) if curves else {},
        unknown=unknown,
        reliability={name: reliability_of(trials, name) for name in named},
        by_incident=incidents if meta(trials, "meta_fault_age_s").notna().any() else None,
        models={name: Model(each, list(known.values), None) for name, each in scored.items()},
        chance=chance_scores(trials),
    )
