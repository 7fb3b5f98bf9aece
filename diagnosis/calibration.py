"""Calibration: making probabilities honest, so that 80% of the answers given at 80% are right.

A diagnoser gives each cause a *share*, such as its part of the trees' votes. Its *answer* is the
cause with the largest share. Shares are often too sure or too unsure, so they are corrected by how
the answers turned out on held-out episodes.
"""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from qosdx.diagnosis.learners.diagnoser import State, require

_BINS = 10  # Reliability is measured in this many equal bins of confidence.
_POWERS = (0.2, 5.0)  # These bounds on the power are wider than any of our methods needs.
_TRUSTS = (0.0, 0.999)  # The trust stays below 1, so that no cause is ever ruled out.
# In an answer's outcomes, no other cause counts for more than this share of the answer itself. So
# calibration never changes which cause is the likeliest.
_BEHIND = 0.99
_DIGITS = 6  # More digits would only record the optimiser's noise.


class Calibration(NamedTuple):
    """A mix of a diagnoser's shares with the outcomes of the same answer on held-out episodes.

    The shares are raised to `power` and scaled to sum to 1. For the answer j, the probabilities are
    then `trust[j] * shares + (1 - trust[j]) * outcomes[j]`. The answer stays the likeliest cause.

    Attributes:
        power: An array of one exponent. Below 1, it makes the shares less sure.
        trust: For each answer, the weight of the diagnoser's own shares, from 0 to 1.
        outcomes: For each answer (row), how often each cause (column) was the true one, as shares.
    """

    power: np.ndarray
    trust: np.ndarray
    outcomes: np.ndarray

    def apply(self, shares: np.ndarray) -> np.ndarray:
        """Return the calibrated probabilities for one row of shares, or for a table of rows."""
        answer, raised = shares.argmax(axis=-1), shares**self.power
        trust = self.trust[answer][..., None]
        own = raised / raised.sum(axis=-1, keepdims=True)
        return trust * own + (1 - trust) * self.outcomes[answer]

    @classmethod
    def stored(cls, state: State, causes: int) -> Self:
        """Return the calibration that a model file holds.

        Args:
            state: The arrays from the file, by the names of the fields.
            causes: The number of causes that the model knows.

        Raises:
            ValueError: If fitting cannot have produced these arrays.
        """
        found = cls(**state)
        require([each.shape for each in found] == [(1,), (causes,), (causes, causes)], "chances")
        is_trust_a_weight = (found.trust >= 0) & (found.trust <= 1)
        require(found.power.item() > 0, "chances")
        require(is_trust_a_weight, "chances")
        require(np.allclose(abs(found.outcomes).sum(axis=1), 1), "chances")
        return found

    @classmethod
    def fitted(cls, shares: np.ndarray, true: np.ndarray) -> Self:
        """Return the calibration that fits held-out rows best, by maximum likelihood.

        Args:
            shares: The diagnoser's share for each held-out row and each cause.
            true: For each row, the column of `shares` that holds its true cause.
        """
        causes = shares.shape[1]
        # The counts start from a prior, so that an answer that was never given has outcomes too.
        counts = np.eye(causes) + 1 / causes
        np.add.at(counts, (shares.argmax(axis=1), true), 1)
        right = counts.diagonal()
        counts = np.minimum(counts, _BEHIND * right[:, None])
        np.fill_diagonal(counts, right)
        outcomes = counts / counts.sum(axis=1, keepdims=True)

        def log_loss(numbers: np.ndarray) -> float:
            tried = cls(numbers[:1], numbers[1:], outcomes)
            of_true_causes = tried.apply(shares)[np.arange(len(true)), true]
            return -np.log(of_true_causes).mean()

        # The optimiser's numbers are the power, followed by the trust in each answer.
        start = [1] + [0.9] * causes
        found = minimize(log_loss, start, bounds=[_POWERS] + [_TRUSTS] * causes)
        power, trust = np.split(found.x.round(_DIGITS), [1])
        return cls(power, trust, outcomes)


def reliability(confidence: np.ndarray, right: np.ndarray) -> pd.DataFrame:
    """Return the accuracy of the answers in each of ten equal bins of confidence.

    Args:
        confidence: The confidence in each answer, from 0 to 1.
        right: Whether each answer was right.

    Returns:
        A row for each bin that is not empty, with its mean `confidence`, its `accuracy` and its
        number of `snapshots`.
    """
    answers = pd.DataFrame({"confidence": confidence, "accuracy": right.astype(float)})
    bins = answers.groupby(np.minimum(confidence * _BINS, _BINS - 1).astype(int))
    return bins.mean().assign(snapshots=bins.size()).reset_index(drop=True)


def calibration_error(bins: pd.DataFrame) -> float:
    """Return the expected calibration error of a table from `reliability`.

    It is the mean gap between confidence and accuracy, with each bin weighted by its snapshots.
    """
    return float(np.average(abs(bins["confidence"] - bins["accuracy"]), weights=bins["snapshots"]))
