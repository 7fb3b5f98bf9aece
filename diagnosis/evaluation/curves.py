"""Scores against training size, k, monitor noise and the time since the fault began."""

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

_SHARES = (1 / 16, 1 / 8, 1 / 4, 1 / 2)
_KS = (1, 3, 5, 9, 15, 25, 49)
_ADDED_NOISE_PCT = (5, 10, 20, 40)
_MOST_LEVELS = 8
_NOISE, _AGE = "meta_noise_pct", "meta_fault_age_s"


@dataclass(frozen=True)
class Curve:
    """`points` has a row for each method and value of its column `x`. `note` tells the method."""

    x: str
    points: pd.DataFrame
    note: str


def all_curves(
    trials: list[Trial], methods: dict[str, Any], seed: int, steps: Steps
) -> dict[str, Curve]:
    """The curves that these methods and this table allow."""
    curves = {
        "training_size": _by_size(trials[0], methods, seed, steps),
        "k": _by_k(trials, seed, steps),
        "noise": _by_noise(trials, seed, steps),
        "fault_age": _by_age(trials, seed),
    }
    return {name: curve for name, curve in curves.items() if curve}


def _curve(x: str, points: Sequence[tuple[str, float, Scores]], note: str) -> Curve | None:
    rows = [
        {"method": name, x: at, **s.figures(), "snapshots": int(s.per_cause["snapshots"].sum())}
        for name, at, s in points
    ]
    return Curve(x, pd.DataFrame(rows).sort_values(x, kind="stable"), note) if rows else None


def _by_size(trial: Trial, methods: dict[str, Any], seed: int, steps: Steps) -> Curve | None:
    seen = trial.seen
    samples = [spread_sample(seen.causes, seen.episodes, share, seed) for share in _SHARES]
    smaller = {len(rows): rows for rows in samples if 0 < len(rows) < len(seen)}
    points = [(name, len(seen), score([trial], [trial.answers[name]], seed)) for name in methods]
    for rows, (name, method) in steps.over(list(product(smaller.values(), methods.items()))):
        method = trial.fitted[name].method if method_name(method) == "auto" else method
        try:
            answers = fit(method, seen.take(rows), seed).diagnoser.predict(trial.unseen.values)
        except InputError:  # a user's classifier may need more records than this point has
            continue
        points.append((name, len(rows), score([trial], [answers], seed)))
    note = "Trained on ever more whole episodes of the first split"
    note += "; auto keeps the method it picked on all of them." if "auto" in methods else "."
    return _curve("training_snapshots", points, note)


def _by_k(trials: list[Trial], seed: int, steps: Steps) -> Curve | None:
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
    noise = meta(trials, _NOISE)
    if noise.nunique() > 1:
        note = f"Held-out snapshots, grouped by the noise of their monitors ({_NOISE})."
        return _curve("noise_pct", _grouped(trials, noise, seed), note)
    rng = np.random.default_rng(seed)
    draws = [rng.standard_normal(trial.unseen.values.shape) for trial in trials]
    points = [(n, 0, score(trials, [t.answers[n] for t in trials], seed)) for n in trials[0].fitted]
    for name, pct in steps.over(list(product(trials[0].fitted, _ADDED_NOISE_PCT))):
        answers = [
            trial.fitted[name]
            .fresh()
            .diagnoser.predict(trial.unseen.values * (1 + pct / 100 * draw))
            for trial, draw in zip(trials, draws, strict=True)
        ]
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
    levels = x if x.nunique() <= _MOST_LEVELS else np.ceil(x.rank(pct=True) * _MOST_LEVELS)
    return [
        (name, group.median(), score(trials, [t.answers[name] for t in trials], seed, group.index))
        for _, group in x.groupby(levels)
        for name in trials[0].fitted
    ]
