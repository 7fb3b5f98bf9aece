"""Accuracy and F1, with intervals from resampling whole episodes."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

_RESAMPLES = 1000
_INTERVAL_PCT = (2.5, 97.5)


@dataclass(frozen=True)
class Scores:
    """How well one method did. Intervals hold 95%, and are NaN for a single episode.

    `per_cause` has each cause's precision, recall, f1, snapshots and episodes. `confusion` counts
    the snapshots of each true cause (row) by their diagnosis (column).
    """

    accuracy: float
    accuracy_interval: tuple[float, float]
    macro_f1: float
    macro_f1_interval: tuple[float, float]
    per_cause: pd.DataFrame
    confusion: pd.DataFrame

    @classmethod
    def of(
        cls,
        truth: np.ndarray,
        answers: np.ndarray,
        episodes: np.ndarray,
        seed: int,
        *,
        true_causes_only: bool = False,
    ) -> Self:
        """With `true_causes_only`, a cause that is diagnosed but never true adds no F1 of 0."""
        causes, true, said = _coded(truth, answers)
        tallies = _tallies(true, said, pd.factorize(episodes)[0], len(causes))
        if true_causes_only:
            tallies *= np.isin(causes, truth)
        hits, actual, claimed = total = tallies.sum(axis=0)
        with np.errstate(invalid="ignore"):
            per_cause = {"precision": hits / claimed, "recall": hits / actual, "f1": _f1(total)}
        per_cause["snapshots"] = actual.astype(int)
        per_cause["episodes"] = np.count_nonzero(tallies[:, 1], axis=0)
        confusion = np.zeros((len(causes), len(causes)), dtype=int)
        np.add.at(confusion, (true, said), 1)
        index = pd.Index(causes, name="cause")
        accuracy_interval, macro_f1_interval = _intervals(tallies, seed)
        return cls(
            float(hits.sum() / actual.sum()),
            accuracy_interval,
            float(np.nanmean(_f1(total))),
            macro_f1_interval,
            pd.DataFrame(per_cause, index=index),
            pd.DataFrame(confusion, index=index, columns=causes),
        )

    def figures(self) -> dict[str, float]:
        """The two headline figures, each with the ends of its interval, as a row of a table."""
        row: dict[str, float] = {}
        for name in ("accuracy", "macro_f1"):
            low, high = getattr(self, f"{name}_interval")
            row |= {name: getattr(self, name), f"{name}_low": low, f"{name}_high": high}
        return row


def macro_f1(truth: np.ndarray, answers: np.ndarray) -> float:
    """The mean F1 of the causes that are true or diagnosed at least once."""
    causes, true, said = _coded(truth, answers)
    return float(_f1(_tallies(true, said, np.zeros_like(true), len(causes))[0]).mean())


def bootstrap_mean(values: pd.Series, seed: int) -> tuple[float, float, float]:
    """The mean of values indexed by "episode", and its 95% interval from resampling episodes."""
    episodes = values.groupby("episode").agg(["sum", "count"]).to_numpy(float)
    if len(episodes) < 2:
        return float(values.mean()), np.nan, np.nan
    chances = np.full(len(episodes), 1 / len(episodes))
    draws = np.random.default_rng(seed).multinomial(len(episodes), chances, _RESAMPLES)
    sums, counts = (draws @ episodes).T
    low, high = np.percentile(sums / counts, _INTERVAL_PCT).tolist()
    return float(values.mean()), low, high


def _coded(truth: np.ndarray, answers: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    causes, codes = np.unique(np.concatenate([truth, answers]), return_inverse=True)
    return causes, codes[: len(truth)], codes[len(truth) :]


def _tallies(true: np.ndarray, said: np.ndarray, episode: np.ndarray, causes: int) -> np.ndarray:
    """Episodes x (hits, true cases, diagnoses) x causes."""
    tallies = np.zeros((episode.max() + 1, 3, causes))
    for kind, (cause, count) in enumerate([(true, true == said), (true, 1), (said, 1)]):
        np.add.at(tallies[:, kind], (episode, cause), count)
    return tallies


def _f1(tally: np.ndarray) -> np.ndarray:
    hits, actual, claimed = np.moveaxis(tally, -2, 0)
    with np.errstate(invalid="ignore"):
        return 2 * hits / (actual + claimed)


def _intervals(tallies: np.ndarray, seed: int) -> list[tuple[float, float]]:
    """Percentile bootstrap of accuracy and macro-F1. An episode's rows are not independent."""
    if len(tallies) < 2:
        return [(np.nan, np.nan)] * 2
    # Equal episodes are drawn as one kind, which keeps a table of single rows quick.
    kinds, counts = np.unique(tallies, axis=0, return_counts=True)
    draws = np.random.default_rng(seed).multinomial(len(tallies), counts / len(tallies), _RESAMPLES)
    totals = np.tensordot(draws, kinds, axes=1)
    accuracy = totals[:, 0].sum(axis=1) / totals[:, 1].sum(axis=1)
    resampled = [accuracy, np.nanmean(_f1(totals), axis=1)]
    return [(low, high) for low, high in np.percentile(resampled, _INTERVAL_PCT, axis=1).T.tolist()]
