"""The experiments of Beck and Marx Gomez (their section 4), on any labelled table."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from qosdx.core.errors import InputError
from qosdx.core.progress import Progress
from qosdx.diagnosis.evaluation.timing import JITTER_PCT, hold_out, query_rows, resized, times_ms
from qosdx.diagnosis.evaluation.trials import Steps
from qosdx.diagnosis.learners.columns import Columns, min_max_scale
from qosdx.diagnosis.learners.knn import KnnDiagnoser
from qosdx.diagnosis.learners.rules import RuleDiagnoser
from qosdx.diagnosis.learners.tree import TreeDiagnoser
from qosdx.diagnosis.snapshots import Snapshots, source

KS = (1, 3, 5, 8, 10, 15)
WRONG_LABELS_PCT = 5
ORIGINALS = 500  # the paper's largest set without copies
_ACCURACY_SIZES = (50, 100, 200, 300, 400, ORIGINALS)
_TIMING_SIZES = (50, 100, 500, 1_000, 5_000, 10_000, 50_000, 100_000)
_MOST_TESTED = 1000
_QUERIES, _ROUNDS = 12, 5


@dataclass(frozen=True)
class Experiments:
    """The measurements, and in `setting` what they were made on.

    `accuracy` has a row for each draw, training size and method. `prediction` has the median time
    of the paper's full `scan`, our `index` and the `rules`; `discovery` the time to find those.
    """

    accuracy: pd.DataFrame
    prediction: pd.DataFrame
    discovery: pd.DataFrame
    setting: str


def run_experiments(
    known: Snapshots,
    *,
    most_records: int = _TIMING_SIZES[-1],
    draws: int = 5,
    seed: int = 0,
    progress: Progress | None = None,
) -> Experiments:
    """Accuracy on `draws` training sets of each size, then time on copied and on fresh records."""
    splits = [hold_out(known, seed + draw) for draw in range(draws)]
    fewest = min(len(seen) for seen, _ in splits)
    if fewest < _ACCURACY_SIZES[1] or len(set(known.causes)) < 2:
        raise InputError(
            f"{source(known.values)} leaves {fewest} snapshots of {len(set(known.causes))} causes "
            f"to train on. The experiments need {_ACCURACY_SIZES[1]} of two causes: add episodes."
        )
    scored = list(product(range(draws), [n for n in _ACCURACY_SIZES if n <= fewest]))
    sizes = [*(n for n in _TIMING_SIZES if n < most_records), most_records]
    steps = Steps(progress)
    steps.expect(len(scored) + 2 * len(sizes) + _ROUNDS)
    accuracy = [
        {"draw": draw, "records": size, **row}
        for draw, size in steps.over(scored)
        for row in _accuracy(*splits[draw], size, seed + draw)
    ]
    seen, unseen = splits[0]
    prediction, discovery = _timings(seen, query_rows(unseen, _QUERIES, seed), sizes, seed, steps)
    setting = _setting(known, len(seen), draws, most_records)
    return Experiments(pd.DataFrame(accuracy), prediction, discovery, setting)


def _setting(known: Snapshots, distinct: int, draws: int, most_records: int) -> str:
    beyond = f", and beyond {distinct:,} those again with {JITTER_PCT}% jitter"
    return (
        f"{known.size}, with {known.values.shape[1]} features and {len(set(known.causes))} causes. "
        f"Accuracy is the mean of {draws} random training sets, each tested on held-out "
        f"{'episodes' if known.grouped else 'rows'}. Copied records repeat "
        f"{min(ORIGINALS, distinct)} snapshots, as in the paper. Fresh records are distinct "
        f"snapshots{beyond if most_records > distinct else ''}."
    )


def _accuracy(seen: Snapshots, unseen: Snapshots, size: int, seed: int) -> list[dict]:
    """Each method's accuracy on new records, on its own, and after some labels were spoiled."""
    sample, test = resized(seen, size, seed), resized(unseen, min(len(unseen), _MOST_TESTED), seed)
    clean, spoiled = (
        _fitted(sample, causes) for causes in (sample.causes, _spoiled(sample.causes, seed))
    )
    return [
        {
            "method": name,
            "accuracy": clean[name].score(test.values, test.causes),
            "on_training": clean[name].score(sample.values, sample.causes),
            "with_wrong_labels": spoiled[name].score(test.values, test.causes),
        }
        for name in clean
    ]


def _fitted(sample: Snapshots, causes: np.ndarray) -> dict:
    knn = KnnDiagnoser().fit(sample.values, causes)
    return {
        **{f"knn, k={k}": knn._with_k(k) for k in KS},
        "rules": RuleDiagnoser().fit(sample.values, causes),
        "tree": TreeDiagnoser().fit(sample.values, causes, sample.episodes),
    }


def _spoiled(causes: np.ndarray, seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    names, codes = np.unique(causes, return_inverse=True)
    rows = rng.permutation(len(codes))[: round(len(codes) * WRONG_LABELS_PCT / 100)]
    codes[rows] += rng.integers(1, max(len(names), 2), len(rows))
    return names[codes % len(names)]


def _copied(seen: Snapshots, size: int, seed: int) -> Snapshots:
    originals = resized(seen, min(ORIGINALS, len(seen)), seed)
    return originals.take(np.arange(size) % len(originals))


def _discover(records: Snapshots) -> tuple[RuleDiagnoser, float]:
    """The rules, and the least time of a few runs: a short one is easily disturbed."""
    seconds: list[float] = []
    while len(seconds) < _ROUNDS and sum(seconds) < 0.5:
        started = time.perf_counter()
        rules = RuleDiagnoser().fit(records.values.to_numpy(), records.causes)
        seconds.append(time.perf_counter() - started)
    return rules, min(seconds)


def _timings(
    seen: Snapshots, queries: np.ndarray, sizes: list[int], seed: int, steps: Steps
) -> tuple[pd.DataFrame, pd.DataFrame]:
    discovery = []
    answers: dict[tuple[str, int, str, int | None], Callable] = {}
    for size, kind in steps.over(list(product(sizes, ("copied", "fresh")))):
        records = resized(seen, size, seed) if kind == "fresh" else _copied(seen, size, seed)
        rules, seconds = _discover(records)
        discovery.append(
            {"kind": kind, "records": size, "seconds": seconds, "rules": rules.n_rules_}
        )
        knn, scan = KnnDiagnoser().fit(records.values.to_numpy(), records.causes), FullScan(records)
        answers[kind, size, "rules", None] = rules.predict_one
        for k in KS:
            answers[kind, size, "scan", k] = partial(scan.predict_one, k=k)
            answers[kind, size, "index", k] = knn._with_k(k).predict_one
    # Side by side and in rounds, so that a busy moment of the machine bends no curve.
    rounds = [
        [np.median(times_ms(answer, queries)) for answer in answers.values()]
        for _ in steps.over(range(_ROUNDS))
    ]
    prediction = pd.DataFrame(list(answers), columns=["kind", "records", "search", "k"])
    return prediction.assign(time_ms=np.min(rounds, axis=0)), pd.DataFrame(discovery)


class FullScan:
    """kNN as the paper runs it: the distance to every record, for every prediction."""

    def __init__(self, records: Snapshots) -> None:
        self._columns = Columns.of(records.values.to_numpy())
        values = self._columns.fill(records.values.to_numpy())
        self._low, self._scale = values.min(axis=0), min_max_scale(values)
        self._points = np.ascontiguousarray((values - self._low) * self._scale)  # equation 2
        self._causes, self._codes = np.unique(records.causes, return_inverse=True)

    def predict_one(self, row: np.ndarray, k: int) -> str:
        point = (self._columns.fill(row) - self._low) * self._scale
        distances = cdist([point], self._points)[0]  # equation 1
        nearest = distances.argpartition(min(k, len(distances)) - 1)[:k]
        return self._causes[np.bincount(self._codes[nearest]).argmax()]
