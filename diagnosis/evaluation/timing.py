"""The time to diagnose one snapshot, against the size of the training set."""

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

JITTER_PCT = 5
_QUERIES = 1000  # enough for a 99th percentile
_WARM_UP, _WARM_UP_SHARE = 10, 0.1  # rows, and the most of a budget that they may take
_LEAST_TIMED = 3
_FOLDS = 5
_thread_pools = cache(ThreadpoolController)  # finding the pools takes milliseconds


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
    """Wall-clock times on one thread, from unscaled row to answer, for held-out snapshots.

    One row for each method and number of training `records`: `p50_ms`, `p99_ms` and `max_ms` for
    the cause alone, the same as `explained_*` with confidence and reason, and `train_s`. Sizes
    beyond the table are made up by jittering its rows, and marked `jittered`.
    """
    named = named_methods(methods)
    seen, unseen = hold_out(Snapshots.of(table, label, episode, ignore), seed)
    if (least := min([*sizes, queries])) < 1:
        raise InputError(f"Sizes and queries count from 1, and {least} is less. Raise it.")
    for name, method in named.items():
        if method_name(method) == "auto":  # pick once, so that the curve is that of one method
            named[name] = fit(method, seen, seed).method
    sizes = sorted(set(sizes)) or [*(10**p for p in range(2, 9) if 10**p < len(seen)), len(seen)]
    rows = query_rows(unseen, queries, seed)
    points = []
    for name, size in Steps(progress).over(list(product(named, sizes))):
        point = {"method": name, "records": size, "jittered": size > len(seen)}
        points.append(point | _timed(named[name], resized(seen, size, seed), rows, seed))
    return pd.DataFrame(points)


def conditions(times: pd.DataFrame, queries: int) -> str:
    """How a result of `measure_latency` came about, in words."""
    text = (
        f"Each figure is from {queries:,} held-out snapshots, one at a time, on one thread, "
        "scaling included. Explained times add a confidence and a reason. The maximum also shows "
        "whatever else the machine did, and is no worst-case bound."
    )
    if times["jittered"].any():
        text += (
            f" The table is too small for {times['records'][times['jittered']].min():,} records, "
            f"so from there on its rows were repeated with {JITTER_PCT}% jitter."
        )
    return text


def _timed(method: Any, known: Snapshots, rows: np.ndarray, seed: int) -> dict[str, float]:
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
    """How long `answer` takes for each row, on one thread, after a short warm-up.

    When the budget is spent it stops, but not before it has timed a few rows.
    """
    switch_on()  # as it would be in any process that diagnoses for more than a moment
    with _thread_pools().limit(limits=1):
        _elapsed_ns(answer, rows[:_WARM_UP], budget_s * _WARM_UP_SHARE, least=1)
        return np.array(_elapsed_ns(answer, rows, budget_s, least=_LEAST_TIMED)) / 1e6


def _elapsed_ns(
    answer: Callable[[np.ndarray], object], rows: np.ndarray, budget_s: float, least: int
) -> list[int]:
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
    """The times for a table's rows in random order, to the probabilities or to the cause alone."""
    rows = query_rows(Snapshots.of(table, features=model.features), _QUERIES, seed=0)
    model = fresh_copy(model)
    answer = model.probabilities_one if probabilities else model._fitted.diagnoser.predict_one
    return times_ms(answer, rows, budget_s)


def ranking_times_ms(
    model: SeriesModel, incidents: Sequence[Incident], budget_s: float
) -> np.ndarray:
    """The times that a method on series takes to rank the targets of each incident."""
    locator = model.fresh().locator
    questions = [(each.series.copy(), each.start) for each in [*incidents[:_WARM_UP], *incidents]]
    # The method may change its table, so the warm-up and the timing get different copies.
    unasked = iter(questions)
    with redirect_stdout(sys.stderr):  # What it prints must not spoil a JSON result.
        return times_ms(lambda _: locator.rank(*next(unasked)), np.arange(len(incidents)), budget_s)


def hold_out(known: Snapshots, seed: int) -> tuple[Snapshots, Snapshots]:
    """Four fifths of the episodes to train on, and the rest. A lone episode is split by row."""
    folds = grouped_folds(known.causes, known.episodes, _FOLDS, seed) or grouped_folds(
        known.causes, np.arange(len(known)), _FOLDS, seed
    )
    if not folds:
        raise InputError(f"{source(known.values)} has one row, so none can be held out. Add more.")
    return known.take(folds[0][0]), known.take(folds[0][1])


def query_rows(unseen: Snapshots, count: int, seed: int) -> np.ndarray:
    """`count` rows in random order, repeating only if there are too few."""
    order = np.random.default_rng(seed).permutation(len(unseen))
    return unseen.values.to_numpy()[np.resize(order, count)]


def resized(known: Snapshots, size: int, seed: int) -> Snapshots:
    """`size` distinct records: a sample, and beyond the table its rows again with jitter."""
    rng = np.random.default_rng(seed)
    sample = known.take(np.resize(rng.permutation(len(known)), size))
    jitter = JITTER_PCT / 100 * rng.standard_normal(sample.values.shape)
    jitter[: len(known)] = 0
    return replace(sample, values=sample.values * (1 + jitter))
