"""Accuracy and F1 scores of diagnoses, with bootstrap intervals.

Macro-F1 is the mean of the causes' F1 scores, so a rare cause counts as much as a common one. An
episode is one run. Its rows are not independent, so the bootstrap resamples whole episodes.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

_RESAMPLES = 1000
_INTERVAL_PCT = (2.5, 97.5)


@dataclass(frozen=True)
class Scores:
    """How well one method did on held-out snapshots.

    Attributes:
        accuracy: The share of the snapshots whose cause was named rightly.
        accuracy_interval: The 95% interval of the accuracy. It is NaN for a single episode.
        macro_f1: The mean F1 score of the causes that are true or diagnosed at least once.
        macro_f1_interval: The 95% interval of the macro-F1. It is NaN for a single episode.
        per_cause: A row for each cause, with its `precision`, `recall`, `f1`, and its numbers of
            `snapshots` and `episodes`.
        confusion: The number of snapshots of each true cause (row) and diagnosis (column).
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
        """Return the scores of a method's answers.

        Args:
            truth: Each snapshot's true cause.
            answers: Each snapshot's diagnosed cause.
            episodes: Each snapshot's episode.
            seed: The seed of the bootstrap.
            true_causes_only: Whether macro-F1 leaves out a cause that is diagnosed but never true.
                Otherwise such a cause adds an F1 of 0.
        """
        causes, true, said = _coded(truth, answers)
        tallies = _tallies(true, said, pd.factorize(episodes)[0], len(causes))
        if true_causes_only:
            tallies *= np.isin(causes, truth)
        total = tallies.sum(axis=0)
        hits, actual, claimed = total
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
        """Return the accuracy and the macro-F1, with their intervals as `_low` and `_high`."""
        row: dict[str, float] = {}
        for name in ("accuracy", "macro_f1"):
            low, high = getattr(self, f"{name}_interval")
            row |= {name: getattr(self, name), f"{name}_low": low, f"{name}_high": high}
        return row


def macro_f1(truth: np.ndarray, answers: np.ndarray) -> float:
    """Return the mean F1 score of the causes that are true or diagnosed at least once."""
    causes, true, said = _coded(truth, answers)
    one_episode = np.zeros_like(true)
    tally = _tallies(true, said, one_episode, len(causes))[0]
    return float(_f1(tally).mean())


def bootstrap_mean(values: pd.Series, seed: int) -> tuple[float, float, float]:
    """Return the mean of some values, with its 95% interval from resampling whole episodes.

    Args:
        values: Numbers whose index has a level named "episode".
        seed: The seed of the bootstrap.

    Returns:
        The mean, and the low and high ends of the interval. The ends are NaN for fewer than two
        episodes.
    """
    episodes = values.groupby("episode").agg(["sum", "count"]).to_numpy(float)
    if len(episodes) < 2:
        return float(values.mean()), np.nan, np.nan
    chances = np.full(len(episodes), 1 / len(episodes))
    draws = np.random.default_rng(seed).multinomial(len(episodes), chances, _RESAMPLES)
    sums, counts = (draws @ episodes).T
    low, high = np.percentile(sums / counts, _INTERVAL_PCT).tolist()
    return float(values.mean()), low, high


def _coded(truth: np.ndarray, answers: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the sorted causes, and the true and the diagnosed causes as positions among them."""
    causes, codes = np.unique(np.concatenate([truth, answers]), return_inverse=True)
    return causes, codes[: len(truth)], codes[len(truth) :]


def _tallies(true: np.ndarray, said: np.ndarray, episode: np.ndarray, causes: int) -> np.ndarray:
    """Count the hits, the true cases and the diagnoses of each cause in each episode.

    Returns:
        An array with the axes episode, kind of count (in that order) and cause.
    """
    tallies = np.zeros((episode.max() + 1, 3, causes))
    np.add.at(tallies[:, 0], (episode, true), true == said)
    np.add.at(tallies[:, 1], (episode, true), 1)
    np.add.at(tallies[:, 2], (episode, said), 1)
    return tallies


def _f1(tally: np.ndarray) -> np.ndarray:
    """Return each cause's F1 from its three counts, or NaN if it is never true or diagnosed."""
    hits, actual, claimed = np.moveaxis(tally, -2, 0)
    with np.errstate(invalid="ignore"):
        return 2 * hits / (actual + claimed)


def _intervals(tallies: np.ndarray, seed: int) -> list[tuple[float, float]]:
    """Return the percentile bootstrap intervals of accuracy and macro-F1, resampling episodes."""
    if len(tallies) < 2:
        return [(np.nan, np.nan)] * 2
    # Episodes with equal tallies are drawn as one kind. That keeps the bootstrap quick for a table
    # in which each row is an episode of its own.
    kinds, counts = np.unique(tallies, axis=0, return_counts=True)
    draws = np.random.default_rng(seed).multinomial(len(tallies), counts / len(tallies), _RESAMPLES)
    totals = np.tensordot(draws, kinds, axes=1)
    accuracy = totals[:, 0].sum(axis=1) / totals[:, 1].sum(axis=1)
    resampled = [accuracy, np.nanmean(_f1(totals), axis=1)]
    return [(low, high) for low, high in np.percentile(resampled, _INTERVAL_PCT, axis=1).T.tolist()]
