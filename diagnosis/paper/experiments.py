"""The experiments of Beck and Marx Gomez (their section 4), on any labelled table.

They measure the accuracy and the speed of kNN and of rules against the number of training
*records*. The paper makes its large training sets from copies of a small one, and copies add no
rules. So times are measured both on such *copied* records and on *fresh*, distinct ones.
"""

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

KS = (1, 3, 5, 8, 10, 15)  # the values of k that are tried
WRONG_LABELS_PCT = 5  # This percentage of the labels is made wrong, to test robustness.
ORIGINALS = 500  # the size of the paper's largest training set without copies
_ACCURACY_SIZES = (50, 100, 200, 300, 400, ORIGINALS)
_TIMING_SIZES = (50, 100, 500, 1_000, 5_000, 10_000, 50_000, 100_000)
_MOST_TESTED = 1000  # Accuracy is measured on at most this many held-out rows.
_QUERIES, _ROUNDS = 12, 5  # A time is the median over the queries, in the best of the rounds.


@dataclass(frozen=True)
class Experiments:
    """The measurements of the experiments.

    Attributes:
        accuracy: A row for each random `draw` of a training set, number of `records` and `method`.
            It has the `accuracy` on held-out rows, the accuracy `on_training` rows, and the
            held-out accuracy after training `with_wrong_labels`.
        prediction: The median `time_ms` of one prediction, by the `kind` of records (copied or
            fresh), their number, the `search` and `k`. The search is the paper's full "scan", our
            "index", or the "rules".
        discovery: The `seconds` that rule discovery took and the number of `rules`, by the kind and
            the number of records.
        setting: What the measurements were made on, in words.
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
    """Measure accuracy on small training sets, and then time on copied and on fresh records.

    Args:
        known: The labelled snapshots.
        most_records: The size of the largest training set that is timed.
        draws: The number of random training sets of each size on which accuracy is measured.
        seed: The seed of the splits and the samples.
        progress: A function that is called with the steps done and the total.

    Returns:
        The measurements.

    Raises:
        InputError: If fewer than 100 snapshots are left to train on, or there is only one cause.
    """
    splits = [hold_out(known, seed + draw) for draw in range(draws)]
    fewest = min(len(seen) for seen, _ in splits)
    causes = len(set(known.causes))
    if fewest < _ACCURACY_SIZES[1] or causes < 2:
        raise InputError(
            f"{source(known.values)} leaves {fewest} snapshots of {causes} causes "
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
    """Return `Experiments.setting`. `distinct` is the number of snapshots left to train on."""
    features = known.values.shape[1]
    causes = len(set(known.causes))
    beyond = f", and beyond {distinct:,} those again with {JITTER_PCT}% jitter"
    return (
        f"{known.size}, with {features} features and {causes} causes. "
        f"Accuracy is the mean of {draws} random training sets, each tested on held-out "
        f"{'episodes' if known.grouped else 'rows'}. Copied records repeat "
        f"{min(ORIGINALS, distinct)} snapshots, as in the paper. Fresh records are distinct "
        f"snapshots{beyond if most_records > distinct else ''}."
    )


def _accuracy(seen: Snapshots, unseen: Snapshots, size: int, seed: int) -> list[dict]:
    """Return each method's row of `Experiments.accuracy`, for one training set of this size."""
    sample = resized(seen, size, seed)
    test = resized(unseen, min(len(unseen), _MOST_TESTED), seed)
    clean = _fitted(sample, sample.causes)
    spoiled = _fitted(sample, _spoiled(sample.causes, seed))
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
    """Return every method, by name, trained on the sample with `causes` as its labels."""
    knn = KnnDiagnoser().fit(sample.values, causes)
    return {
        **{f"knn, k={k}": knn._with_k(k) for k in KS},
        "rules": RuleDiagnoser().fit(sample.values, causes),
        "tree": TreeDiagnoser().fit(sample.values, causes, sample.episodes),
    }


def _spoiled(causes: np.ndarray, seed: int) -> np.ndarray:
    """Return the labels with a random `WRONG_LABELS_PCT` of them changed to another cause."""
    rng = np.random.default_rng(seed)
    names, codes = np.unique(causes, return_inverse=True)
    rows = rng.permutation(len(codes))[: round(len(codes) * WRONG_LABELS_PCT / 100)]
    codes[rows] += rng.integers(1, max(len(names), 2), len(rows))
    return names[codes % len(names)]


def _copied(seen: Snapshots, size: int, seed: int) -> Snapshots:
    """Return `size` records that are exact copies of at most `ORIGINALS` snapshots."""
    originals = resized(seen, min(ORIGINALS, len(seen)), seed)
    return originals.take(np.arange(size) % len(originals))


def _discover(records: Snapshots) -> tuple[RuleDiagnoser, float]:
    """Return the fitted rules, and the seconds that their discovery took.

    A short discovery is easily disturbed, so it is repeated, and the least time counts.
    """
    seconds: list[float] = []
    while len(seconds) < _ROUNDS and sum(seconds) < 0.5:
        started = time.perf_counter()
        rules = RuleDiagnoser().fit(records.values.to_numpy(), records.causes)
        seconds.append(time.perf_counter() - started)
    return rules, min(seconds)


def _timings(
    seen: Snapshots, queries: np.ndarray, sizes: list[int], seed: int, steps: Steps
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the tables `prediction` and `discovery` of `Experiments`."""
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
    # Every round times all the points, and each point keeps its best round. So a moment in which
    # the machine is busy does not bend a curve.
    rounds = [
        [np.median(times_ms(answer, queries)) for answer in answers.values()]
        for _ in steps.over(range(_ROUNDS))
    ]
    prediction = pd.DataFrame(list(answers), columns=["kind", "records", "search", "k"])
    return prediction.assign(time_ms=np.min(rounds, axis=0)), pd.DataFrame(discovery)


class FullScan:
    """kNN as the paper runs it, which measures the distance to every record for each prediction."""

    def __init__(self, records: Snapshots) -> None:
        self._columns = Columns.of(records.values.to_numpy())
        values = self._columns.fill(records.values.to_numpy())
        self._low, self._scale = values.min(axis=0), min_max_scale(values)
        self._points = np.ascontiguousarray((values - self._low) * self._scale)  # equation 2
        self._causes, self._codes = np.unique(records.causes, return_inverse=True)

    def predict_one(self, row: np.ndarray, k: int) -> str:
        """Return the commonest cause among the `k` records nearest to an unscaled row."""
        point = (self._columns.fill(row) - self._low) * self._scale
        distances = cdist([point], self._points)[0]  # equation 1
        nearest = distances.argpartition(min(k, len(distances)) - 1)[:k]
        return self._causes[np.bincount(self._codes[nearest]).argmax()]
