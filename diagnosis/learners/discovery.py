"""The paper's rule discovery (its section 3), in O(d n log n) for n records of d features.

Each feature is sorted once, and read from both ends. The records of one cause at an end form its
run. Peeling a group off can only lengthen the other runs inwards, so no end ever reads a record
twice, however many rules noisy labels call for.
"""

from typing import NamedTuple

import numpy as np

from qosdx.diagnosis.learners.columns import midpoint


class Rule(NamedTuple):
    """`size` records, all of `cause`, exceed the threshold (or, if not `exceeds`, do not)."""

    feature: int
    threshold: float
    exceeds: bool
    cause: int
    size: int


def discover(values: np.ndarray, codes: np.ndarray) -> tuple[list[Rule], np.ndarray]:
    """The rules in order, and a mask of the records that none of them covers."""
    ends = _Ends(values, codes)
    left = np.bincount(codes)
    rules = []
    while np.count_nonzero(left) > 1 and (rule := ends.peel()):
        rules.append(rule)
        left[rule.cause] -= rule.size
    return rules, ends.alive


class _Ends:
    """End 2f reads feature f upwards, and end 2f + 1 downwards. Positions count from the end."""

    def __init__(self, values: np.ndarray, codes: np.ndarray) -> None:
        records, ends = len(values), 2 * values.shape[1]
        self._values, self._codes = values, codes.tolist()
        self.alive = np.ones(records, dtype=bool)
        self._order = np.empty((ends, records), dtype=np.int32)
        self._position = np.empty((records, ends), dtype=np.int32)
        self._new_value = np.ones((ends, records), dtype=bool)
        for feature, column in enumerate(values.T):
            upwards = np.argsort(column, kind="stable")
            for end, order in ((2 * feature, upwards), (2 * feature + 1, upwards[::-1])):
                self._order[end] = order
                self._position[order, end] = np.arange(records)
                self._new_value[end, 1:] = np.diff(column[order]) != 0
        # An end's run stops at its blocker, the first live record of another cause. No threshold
        # parts equal values, so its group stops earlier, at the edge where the blocker's begin.
        self._cause = [0] * ends
        self._start = [0] * ends
        self._blocker, self._edge, self._run, self._group = np.zeros((4, ends), dtype=np.int64)
        self._stale = list(range(ends))

    def peel(self) -> Rule | None:
        """Remove the largest group and return its rule. At least two causes must be alive."""
        for end in self._stale:
            self._extend(end)
        end = int(self._group.argmax())
        if not self._group[end]:
            return None
        group = self._order[end, self._start[end] : self._edge[end]]
        group = group[self.alive[group]]
        self._start[end] = int(self._edge[end])
        feature, exceeds = divmod(end, 2)
        gap = np.sort(self._values[[group[-1], self._order[end, self._blocker[end]]], feature])
        self._remove(group)
        return Rule(feature, float(midpoint(*gap)), bool(exceeds), self._cause[end], len(group))

    def _remove(self, group: np.ndarray) -> None:
        self.alive[group] = False
        positions = self._position[group]
        self._run -= (positions < self._blocker).sum(axis=0)
        self._group -= (positions < self._edge).sum(axis=0)
        unblocked = (positions == self._blocker).any(axis=0)
        self._stale = np.flatnonzero(unblocked | (self._run == 0)).tolist()

    def _extend(self, end: int) -> None:
        """Move an end's blocker inwards, to the next live record of another cause."""
        order, new_value = self._order[end].data, self._new_value[end].data
        alive, codes, cause = self.alive.data, self._codes, self._cause[end]
        position, edge = int(self._blocker[end]), int(self._edge[end])
        run, group = int(self._run[end]), int(self._group[end])
        while True:
            if new_value[position]:
                edge, group = position, run
            if alive[record := order[position]]:
                if run and codes[record] != cause:
                    break
                cause = codes[record]
                run += 1
            position += 1
        self._cause[end], self._blocker[end], self._edge[end] = cause, position, edge
        self._run[end], self._group[end] = run, group
