"""What a method on series has answered: a score for each target, and perhaps its causes."""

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
    """The scores of all candidates. One that was left out, or scored NaN, has minus infinity.

    `causes` holds the probabilities that were given for a target, whose score is then the sum of
    those of all faults.
    """

    scores: dict[str, float]
    causes: dict[str, dict[str, float]]

    @classmethod
    def of(cls, answer: Any, targets: Sequence[str], author: str) -> Self:
        """Check what `author` has returned. Raises InputError if it is no ranking of `targets`."""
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
                    causes[target] = own = _probabilities(value)
                    value = sum(part for cause, part in own.items() if cause != HEALTHY)
                if not math.isnan(value):
                    scores[target] = float(value)
            except (TypeError, ValueError):
                raise InputError(
                    f"{author} gave {target!r} the value {value!r}. {_FORMS}"
                ) from None
        return cls(scores, causes)

    def rivals(self, target: str) -> tuple[int, int, int]:
        """Return how many other targets score higher than this one, as high, and lower."""
        scores, own = np.fromiter(self.scores.values(), float), self.scores[target]
        higher, lower = int((scores > own).sum()), int((scores < own).sum())
        return higher, len(scores) - 1 - higher - lower, lower

    def chance_in_top(self, target: str, places: int) -> float:
        """Return the chance that a target is among the first, when ties are drawn by lot."""
        if target not in self.scores:
            return 0.0
        higher, tied, _ = self.rivals(target)
        return min(1.0, max(0, places - higher) / (tied + 1))

    def chance_of_cause(self, target: str, cause: str) -> float:
        """Return the chance that this is the target's likeliest fault, with ties drawn by lot."""
        faults = {name: p for name, p in self.causes.get(target, {}).items() if name != HEALTHY}
        likeliest = [name for name, p in faults.items() if p == max(faults.values())]
        return 1 / len(likeliest) if cause in likeliest else 0.0


def _probabilities(given: Mapping[Any, Any]) -> dict[str, float]:
    """Return the causes with their weights. Raises ValueError for a weight that is none."""
    found = {str(cause): float(weight) for cause, weight in given.items()}
    if not all(0 <= weight < math.inf for weight in found.values()):
        raise ValueError
    return found
