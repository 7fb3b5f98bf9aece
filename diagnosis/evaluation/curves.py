"""Curves of the scores against training size, k, monitor noise and the age of the fault.

They are made from the trials of an evaluation. A trial is one split of the snapshots, with every
method trained on it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, cast

import numpy as np
import pandas as pd

from qosdx.core.errors import InputError
from qosdx.diagnosis.evaluation.trials import Steps, Trial, meta, score
from qosdx.diagnosis.folds import spread_sample
from qosdx.diagnosis.learners.knn import KnnDiagnoser
from qosdx.diagnosis.methods import fit, method_name
from qosdx.diagnosis.scores import Scores

_SHARES = (1 / 16, 1 / 8, 1 / 4, 1 / 2)  # Smaller training sets have these shares of the episodes.
_KS = (1, 3, 5, 9, 15, 25, 49)
_ADDED_NOISE_PCT = (5, 10, 20, 40)
_MOST_LEVELS = 8  # A column with more distinct values is cut into this many groups, by rank.
_NOISE, _AGE = "meta_noise_pct", "meta_fault_age_s"


@dataclass(frozen=True)
class Curve:
    """The scores of each method against one quantity.

    Attributes:
        x: The name of the column of `points` that holds the quantity.
        points: A row for each method and value of the quantity. It has the accuracy and the
            macro-F1 with their intervals, and the number of test `snapshots`.
        note: How the curve was made, in words.
    """

    x: str
    points: pd.DataFrame
    note: str


def all_curves(
    trials: list[Trial], methods: dict[str, Any], seed: int, steps: Steps
) -> dict[str, Curve]:
    """Return those of the curves "training_size", "k", "noise" and "fault_age" that have points.

    The curve over k needs a kNN method, and the one over the fault's age needs `meta_fault_age_s`.
    """
    curves = {
        "training_size": _by_size(trials[0], methods, seed, steps),
        "k": _by_k(trials, seed, steps),
        "noise": _by_noise(trials, seed, steps),
        "fault_age": _by_age(trials, seed),
    }
    return {name: curve for name, curve in curves.items() if curve}


def _curve(x: str, points: Sequence[tuple[str, float, Scores]], note: str) -> Curve | None:
    """Return the curve through (method, value of x, scores) points, or None if there are none."""
    rows = [
        {"method": name, x: at, **s.figures(), "snapshots": int(s.per_cause["snapshots"].sum())}
        for name, at, s in points
    ]
    return Curve(x, pd.DataFrame(rows).sort_values(x, kind="stable"), note) if rows else None


def _by_size(trial: Trial, methods: dict[str, Any], seed: int, steps: Steps) -> Curve | None:
    """Return the curve from training on growing parts of one trial's training episodes."""
    seen = trial.seen
    samples = [spread_sample(seen.causes, seen.episodes, share, seed) for share in _SHARES]
    smaller = {len(rows): rows for rows in samples if 0 < len(rows) < len(seen)}
    points = []
    for name in methods:
        points.append((name, len(seen), score([trial], [trial.answers[name]], seed)))
    for rows, (name, method) in steps.over(list(product(smaller.values(), methods.items()))):
        method = trial.fitted[name].method if method_name(method) == "auto" else method
        try:
            answers = fit(method, seen.take(rows), seed).diagnoser.predict(trial.unseen.values)
        except InputError:  # A user's classifier may need more records than this point has.
            continue
        points.append((name, len(rows), score([trial], [answers], seed)))
    note = "Trained on ever more whole episodes of the first split"
    note += "; auto keeps the method it picked on all of them." if "auto" in methods else "."
    return _curve("training_snapshots", points, note)


def _by_k(trials: list[Trial], seed: int, steps: Steps) -> Curve | None:
    """Return the curve over k for the kNN methods, except one that "auto" picked."""
    names = [
        name
        for name, fitted in trials[0].fitted.items()
        if isinstance(fitted.diagnoser, KnnDiagnoser) and not fitted.selection
    ]
    ks = [k for k in _KS if k <= min(len(trial.seen) for trial in trials)]
    points = []
    for name, k in steps.over(list(product(names, ks))):
        answers = [
            cast(KnnDiagnoser, t.fitted[name].diagnoser)._with_k(k).predict(t.unseen.values)
            for t in trials
        ]
        points.append((name, k, score(trials, answers, seed)))
    note = "Scored on the held-out snapshots, so a k that is picked here needs a fresh test."
    return _curve("k", points, note)


def _by_noise(trials: list[Trial], seed: int, steps: Steps) -> Curve | None:
    """Return the curve over the monitors' noise, or over added noise if the table has one level."""
    noise = meta(trials, _NOISE)
    if noise.nunique() > 1:
        note = f"Held-out snapshots, grouped by the noise of their monitors ({_NOISE})."
        return _curve("noise_pct", _grouped(trials, noise, seed), note)
    rng = np.random.default_rng(seed)
    draws = [rng.standard_normal(trial.unseen.values.shape) for trial in trials]
    points = []
    for name in trials[0].fitted:
        answers = [trial.answers[name] for trial in trials]
        points.append((name, 0, score(trials, answers, seed)))
    for name, pct in steps.over(list(product(trials[0].fitted, _ADDED_NOISE_PCT))):
        answers = []
        for trial, draw in zip(trials, draws, strict=True):
            noisy = trial.unseen.values * (1 + pct / 100 * draw)
            answers.append(trial.fitted[name].fresh().diagnoser.predict(noisy))
        points.append((name, pct, score(trials, answers, seed)))
    note = (
        f"The table does not vary {_NOISE}, so each held-out feature was perturbed instead: "
        "multiplied by 1 plus Gaussian noise of this standard deviation, on top of the noise it "
        "has. Training is unchanged. Noisier monitors would act differently on derived features."
    )
    return _curve("added_noise_pct", points, note)


def _by_age(trials: list[Trial], seed: int) -> Curve | None:
    note = (
        f"Held-out snapshots in groups of similar {_AGE}, each drawn at its median. Snapshots "
        "without a fault are left out, and macro-F1 is over the causes that a group has."
    )
    return _curve("fault_age_s", _grouped(trials, meta(trials, _AGE), seed), note)


def _grouped(trials: list[Trial], x: pd.Series, seed: int) -> list[tuple[str, float, Scores]]:
    """Return a point for each method and each group of held-out rows with similar values of `x`."""
    levels = x if x.nunique() <= _MOST_LEVELS else np.ceil(x.rank(pct=True) * _MOST_LEVELS)
    points = []
    for _, group in x.groupby(levels):
        for name in trials[0].fitted:
            answers = [trial.answers[name] for trial in trials]
            points.append((name, group.median(), score(trials, answers, seed, group.index)))
    return points
