"""A user's scheduler ranks jobs by anything that Python can compare. The kernel needs integers."""

from bisect import bisect_left
from collections.abc import Callable
from typing import Any

_GAP = 2**32  # between neighbours: room for 32 halvings, and for 2^30 ranks
_SPARE = 256  # ranks of finished jobs that may pile up before they are cleared out


class RankLabels:
    """Gives each rank of one node an integer label, in the same order.

    `in_use` returns the labels of the unfinished jobs, and `relabel` replaces those.
    """

    def __init__(
        self, in_use: Callable[[], set[int]], relabel: Callable[[dict[int, int]], None]
    ) -> None:
        self._in_use, self._relabel = in_use, relabel
        self._ranks: list[Any] = []  # sorted
        self._labels: list[int] = []
        self._most = _SPARE

    def of(self, rank: Any) -> int:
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
        if len(labels) >= self._most or (at and label == labels[at - 1]):
            self._spread_out()
            return self.of(rank)
        ranks.insert(at, rank)
        labels.insert(at, label)
        return label

    def _spread_out(self) -> None:
        """Keep only the ranks in use, with whole gaps between them."""
        in_use = self._in_use()
        kept = [at for at, label in enumerate(self._labels) if label in in_use]
        new = {self._labels[at]: place * _GAP for place, at in enumerate(kept)}
        self._relabel(new)
        self._ranks = [self._ranks[at] for at in kept]
        self._labels = list(new.values())
        self._most = 2 * len(kept) + _SPARE
