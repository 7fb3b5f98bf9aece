"""Measuring how long a method takes to diagnose one snapshot, against the size of its training.

All times are wall-clock times on one thread, with the compiled code loaded. A *query* is one
held-out snapshot that is timed. A *record* is one training row.
"""

import math
import sys
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from functools import cache
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from qosdx.core.compiling import switch_on
from qosdx.core.errors import InputError
from qosdx.core.progress import Progress
from qosdx.diagnosis.evaluation.trials import Steps
from qosdx.diagnosis.folds import grouped_folds
from qosdx.diagnosis.locating.incident import Incident
from qosdx.diagnosis.locating.locator import SeriesModel
from qosdx.diagnosis.methods import LEARNERS, fit, method_name, named_methods
from qosdx.diagnosis.model import Model, fresh_copy
from qosdx.diagnosis.snapshots import Snapshots, source

JITTER_PCT = 5  # Repeated records get Gaussian noise with this relative standard deviation.
_QUERIES = 1000  # This many queries are enough for a 99th percentile.
_WARM_UP = 10  # This many rows are answered before the timing starts.
_WARM_UP_SHARE = 0.1  # The warm-up stops once it has used this share of the time budget.
_LEAST_TIMED = 3  # This many rows are timed even if the budget is spent.
_FOLDS = 5
_thread_pools = cache(ThreadpoolController)  # Finding the thread pools takes milliseconds.


def measure_latency(
    table: pd.DataFrame,
    methods: Iterable[Any] | Mapping[str, Any] = tuple(LEARNERS),
    *,
    sizes: Sequence[int] = (),
    queries: int = _QUERIES,
    seed: int = 0,
    label: str = "cause",
    episode: str | None = None,
    ignore: Collection[str] = (),
    progress: Progress | None = None,
) -> pd.DataFrame:
    """Measure how long each method takes to diagnose one snapshot, at several training sizes.

    A fifth of the episodes is held out, and its snapshots are timed one at a time. Each time is
    wall-clock time on one thread, from the unscaled row to the answer.

    Args:
        table: One row for each labelled snapshot. Every numeric column is a feature, except the
            label, the episode, the `meta_*` columns and those in `ignore`.
        methods: The methods to time, or a mapping that also names them. Each is one of `METHODS`,
            "heuristic", "module:Class", or a scikit-learn classifier. By default they are all of
            `METHODS` except "auto", which only picks one of the others.
        sizes: The numbers of training rows. By default they are the powers of ten from 100, and all
            the rows that are not held out. A larger size repeats rows, with 5% of noise.
        queries: The number of snapshots to time for each method and size.
        seed: The seed of the learners, the split and the samples.
        label: The column that holds each row's cause.
        episode: The column that names the run that each row comes from. By default it is "episode".
            Without such a column, the table is split by row.
        ignore: Columns that are not features, such as times and identifiers.
        progress: A function that is called with the steps done and the total.

    Returns:
        A row for each `method` and number of training `records`. `jittered` says whether rows were
        repeated, and `train_s` is the time to train. `p50_ms`, `p99_ms` and `max_ms` are the
        median, the 99th percentile and the maximum of the time to name the cause. The same three
        with `explained_` in front include the confidence and the reason.

    Raises:
        InputError: If the table is malformed, lacks a named column or has fewer than two rows; if a
            size or `queries` is below 1; or if a method is unknown, reads series or fails.

    Examples:
        >>> import pandas as pd
        >>> from qosdx.diagnosis import measure_latency
        >>> table = pd.DataFrame({"cpu_pct": range(100), "cause": ["ok"] * 80 + ["hog"] * 20})
        >>> times = measure_latency(table, ["rules"], sizes=[50, 500], queries=20)
        >>> times[["method", "records", "jittered"]]
          method  records  jittered
        0  rules       50     False
        1  rules      500      True
        >>> bool((times["p50_ms"] <= times["p99_ms"]).all())
        True
    """
    named = named_methods(methods)
    seen, unseen = hold_out(Snapshots.of(table, label, episode, ignore), seed)
    if (least := min([*sizes, queries])) < 1:
        raise InputError(f"Sizes and queries count from 1, and {least} is less. Raise it.")
    for name, method in named.items():
        # "auto" picks once, so that the times at all sizes are those of one method.
        if method_name(method) == "auto":
            named[name] = fit(method, seen, seed).method
    sizes = sorted(set(sizes))
    if not sizes:
        powers_of_ten = [10**power for power in range(2, 9) if 10**power < len(seen)]
        sizes = [*powers_of_ten, len(seen)]
    rows = query_rows(unseen, queries, seed)
    points = []
    for name, size in Steps(progress).over(list(product(named, sizes))):
        point = {"method": name, "records": size, "jittered": size > len(seen)}
        points.append(point | _timed(named[name], resized(seen, size, seed), rows, seed))
    return pd.DataFrame(points)


def conditions(times: pd.DataFrame, queries: int) -> str:
    """Return the sentences that say how a result of `measure_latency` was measured.

    Args:
        times: The table that `measure_latency` returned.
        queries: The number of snapshots that it timed for each row.
    """
    text = (
        f"Each figure is from {queries:,} held-out snapshots, one at a time, on one thread, "
        "scaling included. The times with a reason also include working out the confidence and "
        "the reason. The worst latency also shows whatever else the machine did, so it is no bound."
    )
    if times["jittered"].any():
        text += (
            f" The table is too small for {times['records'][times['jittered']].min():,} training "
            f"snapshots, so from there on its rows were repeated with {JITTER_PCT}% noise."
        )
    return text


def _timed(method: Any, known: Snapshots, rows: np.ndarray, seed: int) -> dict[str, float]:
    """Return the time to train a method on `known`, and its times to answer `rows`."""
    started = time.perf_counter()
    fitted = fit(method, known, seed)
    point = {"train_s": time.perf_counter() - started}
    answers = {
        "": fitted.fresh().diagnoser.predict_one,
        "explained_": fitted.fresh().diagnoser.diagnose_one,
    }
    for prefix, answer in answers.items():
        quantiles = np.percentile(times_ms(answer, rows), [50, 99, 100])
        point |= {
            f"{prefix}{n}_ms": q for n, q in zip(("p50", "p99", "max"), quantiles, strict=True)
        }
    return point


def times_ms(
    answer: Callable[[np.ndarray], object], rows: np.ndarray, budget_s: float = math.inf
) -> np.ndarray:
    """Return the time that `answer` takes for each row, on one thread, after a short warm-up.

    Args:
        answer: The function to time. It is called with one row at a time.
        rows: The queries.
        budget_s: The time after which no further row is started, once a few have been timed. The
            result is then shorter than `rows`.
    """
    # Any process that diagnoses for more than a moment uses compiled code, so that is what is
    # timed.
    switch_on()
    with _thread_pools().limit(limits=1):
        _elapsed_ns(answer, rows[:_WARM_UP], budget_s * _WARM_UP_SHARE, least=1)
        return np.array(_elapsed_ns(answer, rows, budget_s, least=_LEAST_TIMED)) / 1e6


def _elapsed_ns(
    answer: Callable[[np.ndarray], object], rows: np.ndarray, budget_s: float, least: int
) -> list[int]:
    """Return the time of each call, stopping when the budget is spent and `least` are timed."""
    elapsed_ns, end_s = [], time.perf_counter() + budget_s
    for row in rows:
        started = time.perf_counter_ns()
        answer(row)
        elapsed_ns.append(time.perf_counter_ns() - started)
        if len(elapsed_ns) >= least and time.perf_counter() > end_s:
            break
    return elapsed_ns


def model_times_ms(
    model: Model, table: pd.DataFrame, budget_s: float, *, probabilities: bool
) -> np.ndarray:
    """Return the times that a trained model takes for the rows of a table, in random order.

    Args:
        model: The model to time. A copy of it is asked.
        table: Labelled snapshots with the model's features.
        budget_s: The time after which the timing stops early.
        probabilities: Whether to time the calibrated probabilities, and not only the cause.
    """
    rows = query_rows(Snapshots.of(table, features=model.features), _QUERIES, seed=0)
    model = fresh_copy(model)
    answer = model.probabilities_one if probabilities else model._fitted.diagnoser.predict_one
    return times_ms(answer, rows, budget_s)


def ranking_times_ms(
    model: SeriesModel, incidents: Sequence[Incident], budget_s: float
) -> np.ndarray:
    """Return the time that a method on series takes to rank the targets of each incident.

    The timing stops early once it has taken `budget_s`.
    """
    locator = model.fresh().locator
    questions = [(each.series.copy(), each.start) for each in [*incidents[:_WARM_UP], *incidents]]
    # The method may change its table, so the warm-up and the timing get different copies.
    unasked = iter(questions)
    with redirect_stdout(sys.stderr):  # What it prints must not spoil a JSON result.
        return times_ms(lambda _: locator.rank(*next(unasked)), np.arange(len(incidents)), budget_s)


def hold_out(known: Snapshots, seed: int) -> tuple[Snapshots, Snapshots]:
    """Return about four fifths of the episodes to train on, and the rest to test on.

    A table with a single episode is split by row.

    Raises:
        InputError: If the table has only one row.
    """
    folds = grouped_folds(known.causes, known.episodes, _FOLDS, seed)
    if not folds:
        folds = grouped_folds(known.causes, np.arange(len(known)), _FOLDS, seed)
    if not folds:
        raise InputError(f"{source(known.values)} has one row, so none can be held out. Add more.")
    return known.take(folds[0][0]), known.take(folds[0][1])


def query_rows(unseen: Snapshots, count: int, seed: int) -> np.ndarray:
    """Return the features of `count` rows in random order, repeating rows if there are too few."""
    order = np.random.default_rng(seed).permutation(len(unseen))
    return unseen.values.to_numpy()[np.resize(order, count)]


def resized(known: Snapshots, size: int, seed: int) -> Snapshots:
    """Return a random sample of `size` records.

    If there are too few, the records are repeated with noise, so that they are not exact copies.
    """
    rng = np.random.default_rng(seed)
    sample = known.take(np.resize(rng.permutation(len(known)), size))
    jitter = JITTER_PCT / 100 * rng.standard_normal(sample.values.shape)
    jitter[: len(known)] = 0
    return replace(sample, values=sample.values * (1 + jitter))
