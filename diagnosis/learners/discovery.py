"""The rule discovery of Beck and Marx Gomez (section 3), in O(d n log n) time.

Here n is the number of training records, and d the number of features. Each step *peels* off the
largest group of records that share a cause and lie beyond a threshold on one feature.

Each feature is sorted once, and read from both *ends*. An end's *run* is the remaining records at
that end that share one cause. Peeling a group off can only extend the other runs inwards. So no end
reads a record twice, however many rules noisy labels call for.
"""

from typing import NamedTuple

import numpy as np

from qosdx.diagnosis.learners.columns import midpoint


class Rule(NamedTuple):
    """A test of one feature, and the cause of the records that meet it.

    Attributes:
        feature: The position of the feature.
        threshold: The value with which the feature is compared.
        exceeds: Whether the rule is met above the threshold. If not, it is met up to the threshold.
        cause: The code of the cause that the rule names.
        size: The number of training records that the rule peeled off.
    """

    feature: int
    threshold: float
    exceeds: bool
    cause: int
    size: int


def discover(values: np.ndarray, codes: np.ndarray) -> tuple[list[Rule], np.ndarray]:
    """Find the rules for a training set.

    Args:
        values: The finite features of each record.
        codes: Each record's cause, as a number from 0.

    Returns:
        The rules in the order in which they apply, and a mask of the records that none covers.
    """
    ends = _Ends(values, codes)
    left = np.bincount(codes)
    rules = []
    while np.count_nonzero(left) > 1 and (rule := ends.peel()):
        rules.append(rule)
        left[rule.cause] -= rule.size
    return rules, ends.alive


class _Ends:
    """The runs at both ends of every sorted feature, kept up to date as groups are peeled off.

    End 2f reads feature f upwards, and end 2f + 1 reads it downwards. A position counts from its
    end. A record is *alive* until a rule covers it.
    """

    def __init__(self, values: np.ndarray, codes: np.ndarray) -> None:
        records, ends = len(values), 2 * values.shape[1]
        self._values, self._codes = values, codes.tolist()
        self.alive = np.ones(records, dtype=bool)
        self._order = np.empty((ends, records), dtype=np.int32)  # the record at each position
        self._position = np.empty((records, ends), dtype=np.int32)
        # This marks each position whose value differs from the one before it.
        self._new_value = np.ones((ends, records), dtype=bool)
        for feature, column in enumerate(values.T):
            upwards = np.argsort(column, kind="stable")
            for end, order in enumerate((upwards, upwards[::-1]), start=2 * feature):
                self._order[end] = order
                self._position[order, end] = np.arange(records)
                self._new_value[end, 1:] = np.diff(column[order]) != 0
        # An end's run stops at its blocker, the first live record of another cause. No threshold
        # can separate equal values. So the group that a rule can peel off may stop earlier, at the
        # edge, which is the first position that has the blocker's value.
        self._cause = [0] * ends  # the cause of each run
        self._start = [0] * ends  # Each end has peeled off all records before this position.
        # `_blocker` and `_edge` are positions, and `_run` and `_group` count live records.
        self._blocker, self._edge, self._run, self._group = np.zeros((4, ends), dtype=np.int64)
        self._stale = list(range(ends))  # These ends must be extended before the next peel.

    def peel(self) -> Rule | None:
        """Return the rule for the largest group, and remove that group; or None if all are empty.

        Records of at least two causes must be alive.
        """
        for end in self._stale:
            self._extend(end)
        end = int(self._group.argmax())
        if not self._group[end]:
            return None
        group = self._order[end, self._start[end] : self._edge[end]]
        group = group[self.alive[group]]
        self._start[end] = int(self._edge[end])
        feature, exceeds = divmod(end, 2)
        # The threshold lies midway between the group's innermost record and the blocker.
        blocker = self._order[end, self._blocker[end]]
        gap = np.sort(self._values[[group[-1], blocker], feature])
        threshold = float(midpoint(*gap))
        self._remove(group)
        return Rule(feature, threshold, bool(exceeds), self._cause[end], len(group))

    def _remove(self, group: np.ndarray) -> None:
        """Take records out of all runs, and mark as stale each end that lost its blocker or run."""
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
            record = order[position]
            if alive[record]:
                if run and codes[record] != cause:
                    break
                cause = codes[record]
                run += 1
            position += 1
        self._cause[end], self._blocker[end], self._edge[end] = cause, position, edge
        self._run[end], self._group[end] = run, group
