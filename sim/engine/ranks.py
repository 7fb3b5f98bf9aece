"""Integer labels for the ranks that a user's scheduler gives.

Such a scheduler may rank jobs by anything that Python can compare, but the kernel needs integers.
So each rank gets a *label* with the same order. Labels are spaced widely, and a new rank gets the
label halfway between its neighbours'. When no integer is left there, all are spaced out again.
"""

from bisect import bisect_left
from collections.abc import Callable
from typing import Any

_GAP = 2**32  # This gap between neighbouring labels has room for 32 halvings, and for 2^30 ranks.
_SPARE = 256  # This many ranks of finished jobs may pile up before they are cleared out.


class RankLabels:
    """The integer labels of one node's ranks.

    Args:
        in_use: A function that returns the labels of the node's unfinished jobs.
        relabel: A function that replaces those labels, given a mapping from the old to the new.
    """

    def __init__(
        self, in_use: Callable[[], set[int]], relabel: Callable[[dict[int, int]], None]
    ) -> None:
        self._in_use, self._relabel = in_use, relabel
        self._ranks: list[Any] = []  # The ranks are sorted, and `_labels` has the label of each.
        self._labels: list[int] = []
        self._most = _SPARE

    def of(self, rank: Any) -> int:
        """Return the label of a rank. To make room for a new one, other labels may change."""
        ranks, labels = self._ranks, self._labels
        at = bisect_left(ranks, rank)
        if at < len(ranks) and not rank < ranks[at]:
            return labels[at]
        if not labels:
            label = 0
        elif at == 0:
            label = labels[0] - _GAP
        elif at == len(labels):
            label = labels[-1] + _GAP
        else:
            label = (labels[at - 1] + labels[at]) // 2
        has_no_gap = at > 0 and label == labels[at - 1]
        if len(labels) >= self._most or has_no_gap:
            self._spread_out()
            return self.of(rank)
        ranks.insert(at, rank)
        labels.insert(at, label)
        return label

    def _spread_out(self) -> None:
        """Keep only the ranks in use, and give them new labels that are `_GAP` apart."""
        in_use = self._in_use()
        kept = [at for at, label in enumerate(self._labels) if label in in_use]
        new = {self._labels[at]: place * _GAP for place, at in enumerate(kept)}
        self._relabel(new)
        self._ranks = [self._ranks[at] for at in kept]
        self._labels = list(new.values())
        self._most = 2 * len(kept) + _SPARE
