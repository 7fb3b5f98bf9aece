"""How accurate each method is on episodes that it has not seen."""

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
    """What `evaluate` found. `split` says in words how the snapshots were divided.

    `reliability` has each method's accuracy at each level of its confidence. `by_incident` has a
    row a method, if the table says when its faults began. With a test table, `models` holds the
    models that were scored. `chance` has the scores of a diagnoser that reads no measurement.
    """

    methods: dict[str, Scores]
    split: str
    warnings: tuple[str, ...] = ()
    picked: tuple[str, ...] = ()  # what `auto` chose, in each fold
    curves: dict[str, Curve] = field(default_factory=dict)
    unknown: pd.DataFrame | None = None
    reliability: dict[str, pd.DataFrame] = field(default_factory=dict)
    by_incident: pd.DataFrame | None = None
    models: dict[str, Model] = field(default_factory=dict)
    chance: dict[str, float] = field(default_factory=dict)

    @property
    def summary(self) -> pd.DataFrame:
        """One row a method: accuracy and macro-F1 with 95% intervals, and calibration error."""
        table = pd.DataFrame([{"method": name, **s.figures()} for name, s in self.methods.items()])
        errors = {name: calibration_error(bins) for name, bins in self.reliability.items()}
        return table.assign(calibration_error=table["method"].map(errors))

    def beside_chance(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return `summary` or `by_incident` with a row for chance, and without empty columns."""
        table = table.dropna(axis=1, how="all")
        chance = pd.DataFrame([{"method": "chance", **self.chance}]).filter(list(table))
        return pd.concat([table, chance], ignore_index=True)

    @property
    def f1_by_cause(self) -> pd.DataFrame:
        """One row a cause: its test snapshots, and each method's F1."""
        tables = {name: scores.per_cause for name, scores in self.methods.items()}
        f1 = pd.DataFrame({name: table["f1"] for name, table in tables.items()})
        snapshots = next(iter(tables.values()))["snapshots"].reindex(f1.index, fill_value=0)
        return pd.concat([snapshots, f1], axis=1).reset_index()

    @property
    def finding(self) -> str:
        """The result in two or three sentences."""
        name, best = max(self.methods.items(), key=lambda item: item[1].macro_f1)
        rivals = [n for n, s in self.methods.items() if s.macro_f1 >= best.macro_f1_interval[0]]
        text = f"{name} scores {'best, with ' if len(self.methods) > 1 else ''}a macro-F1 of "
        text += f"{best.macro_f1:.3f} and an accuracy of {best.accuracy:.3f}, after {self.split}."
        if rivals := [rival for rival in rivals if rival != name]:
            text += f" Within its 95% interval: {', '.join(rivals)}."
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
    """Train on `table` and score on `test`, or without one cross-validate over episodes.

    `methods` holds whatever `train` takes; a mapping also names them. By default they are METHODS
    and, on the simulator's snapshots, "heuristic". `curves` adds the curves against training
    size, k, monitor noise and the fault's age. `unknown_pct` adds how often a cause that was left
    out of training is answered with "unknown".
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
        {name: score(trials, [trial.answers[name] for trial in trials], seed) for name in named},
        split,
        tuple(caveats),
        tuple(trial.fitted["auto"].method for trial in trials if "auto" in named),
        all_curves(trials, named, seed, steps) if curves else {},
        unknown,
        {name: reliability_of(trials, name) for name in named},
        incidents if meta(trials, "meta_fault_age_s").notna().any() else None,
        {name: Model(each, list(known.values), None) for name, each in scored.items()},
        chance_scores(trials),
    )
