"""Probabilities that mean what they say: of all answers given at 80%, 80% are right."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from qosdx.diagnosis.learners.diagnoser import State, require

_BINS = 10
_POWERS = (0.2, 5.0)  # wider than any of our methods needs
_TRUSTS = (0.0, 0.999)  # below 1, so that no cause is ever ruled out
_BEHIND = 0.99  # no other cause counts for more than this share of the answer itself
_DIGITS = 6  # more would only record the optimiser's noise


class Calibration(NamedTuple):
    """Mixes a diagnoser's shares with how answers like its own turned out on held-out episodes.

    For the answer j: trust[j] x its shares, raised to `power` and scaled to sum to 1, plus
    (1 - trust[j]) x outcomes[j]. The answer stays the likeliest cause.
    """

    power: np.ndarray  # one number; below 1 it makes the shares less sure
    trust: np.ndarray
    outcomes: np.ndarray  # for each answer, the share of each true cause

    def apply(self, shares: np.ndarray) -> np.ndarray:
        """A row of a diagnoser's shares, or a table of them, as probabilities."""
        answer, raised = shares.argmax(axis=-1), shares**self.power
        trust = self.trust[answer][..., None]
        own = raised / raised.sum(axis=-1, keepdims=True)
        return trust * own + (1 - trust) * self.outcomes[answer]

    @classmethod
    def stored(cls, state: State, causes: int) -> Self:
        """From a model file. Raises ValueError if fitting cannot have given these arrays."""
        found = cls(**state)
        require([each.shape for each in found] == [(1,), (causes,), (causes, causes)], "chances")
        require([found.power.item() > 0, *(found.trust >= 0), *(found.trust <= 1)], "chances")
        require(np.allclose(abs(found.outcomes).sum(axis=1), 1), "chances")
        return found

    @classmethod
    def fitted(cls, shares: np.ndarray, true: np.ndarray) -> Self:
        """The most likely one, given held-out rows' shares and the columns of their true causes."""
        causes = shares.shape[1]
        counts = np.eye(causes) + 1 / causes  # for an answer that was never given
        np.add.at(counts, (shares.argmax(axis=1), true), 1)
        right = counts.diagonal()
        counts = np.minimum(counts, _BEHIND * right[:, None])
        np.fill_diagonal(counts, right)
        outcomes = counts / counts.sum(axis=1, keepdims=True)

        def log_loss(numbers: np.ndarray) -> float:
            tried = cls(numbers[:1], numbers[1:], outcomes)
            return -np.log(tried.apply(shares)[np.arange(len(true)), true]).mean()

        found = minimize(log_loss, [1, *[0.9] * causes], bounds=[_POWERS, *[_TRUSTS] * causes])
        power, trust = np.split(found.x.round(_DIGITS), [1])
        return cls(power, trust, outcomes)


def reliability(confidence: np.ndarray, right: np.ndarray) -> pd.DataFrame:
    """For each tenth of confidence that occurs: its snapshots, mean confidence and accuracy."""
    answers = pd.DataFrame({"confidence": confidence, "accuracy": right.astype(float)})
    bins = answers.groupby(np.minimum(confidence * _BINS, _BINS - 1).astype(int))
    return bins.mean().assign(snapshots=bins.size()).reset_index(drop=True)


def calibration_error(bins: pd.DataFrame) -> float:
    """The expected calibration error: the gap between confidence and accuracy, over all rows."""
    return float(np.average(abs(bins["confidence"] - bins["accuracy"]), weights=bins["snapshots"]))
