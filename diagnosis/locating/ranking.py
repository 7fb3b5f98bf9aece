"""The checked answer of a method on series: a score for each target, and perhaps its causes.

A *target* is a task, node, link or service that a fault may have struck. A higher score means that
the target is likelier to be the faulty one.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from qosdx.core.errors import InputError, suggest
from qosdx.system.causes import HEALTHY

_FORMS = "Return a dict such as {'video': 0.9}, or {'video': {'surge': 0.7, 'runaway': 0.2}}."


@dataclass(frozen=True)
class Ranking:
    """The scores that a method has given the targets of one incident.

    Attributes:
        scores: Every target's score. One that was left out, or scored NaN, has minus infinity.
        causes: The probability of each cause, for the targets for which the method gave them. The
            score of such a target is the sum of its probabilities, without that of "healthy".
    """

    scores: dict[str, float]
    causes: dict[str, dict[str, float]]

    @classmethod
    def of(cls, answer: Any, targets: Sequence[str], author: str) -> Self:
        """Return the ranking that a method's answer stands for, after checking that answer.

        Args:
            answer: What the method's `rank` returned.
            targets: All the targets of the incident.
            author: What messages call the method.

        Raises:
            InputError: If the answer is no mapping, names an unknown target, or holds a value that
                is neither a number nor a mapping of probabilities.
        """
        if not hasattr(answer, "items"):  # A pandas Series will do as well as a dict.
            raise InputError(f"{author} returned a {type(answer).__name__}. {_FORMS}")
        scores, causes = dict.fromkeys(targets, -math.inf), {}
        for target, value in answer.items():
            if target not in scores:
                raise InputError(
                    f"{author} ranked {target!r}, which is no target. A target is what stands "
                    f"before the last colon of a column's name. {suggest(str(target), targets)}"
                )
            try:
                if hasattr(value, "items"):
                    own = _probabilities(value)
                    causes[target] = own
                    value = sum(part for cause, part in own.items() if cause != HEALTHY)
                if not math.isnan(value):
                    scores[target] = float(value)
            except (TypeError, ValueError):
                raise InputError(
                    f"{author} gave {target!r} the value {value!r}. {_FORMS}"
                ) from None
        return cls(scores, causes)

    def rivals(self, target: str) -> tuple[int, int, int]:
        """Return how many other targets score higher than this one, the same, and lower."""
        scores, own = np.fromiter(self.scores.values(), float), self.scores[target]
        higher, lower = int((scores > own).sum()), int((scores < own).sum())
        return higher, len(scores) - 1 - higher - lower, lower

    def chance_in_top(self, target: str, places: int) -> float:
        """Return the probability that a target is in the first `places`, with ties drawn at random.

        It is 0 for a target that has no series.
        """
        if target not in self.scores:
            return 0.0
        higher, tied, _ = self.rivals(target)
        return min(1.0, max(0, places - higher) / (tied + 1))

    def chance_of_cause(self, target: str, cause: str) -> float:
        """Return the probability that `cause` is named as the target's fault.

        The fault that is named is the likeliest cause other than "healthy". Ties are drawn at
        random.
        """
        faults = {name: p for name, p in self.causes.get(target, {}).items() if name != HEALTHY}
        likeliest = [name for name, p in faults.items() if p == max(faults.values())]
        return 1 / len(likeliest) if cause in likeliest else 0.0


def _probabilities(given: Mapping[Any, Any]) -> dict[str, float]:
    """Return the causes as text, with their weights as floats.

    Raises:
        ValueError: If a weight is negative, infinite or not a number.
    """
    found = {str(cause): float(weight) for cause, weight in given.items()}
    if not all(0 <= weight < math.inf for weight in found.values()):
        raise ValueError
    return found
