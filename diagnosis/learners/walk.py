"""Takes rows down all the trees of a forest. It runs compiled."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from qosdx.core.compiling import Compiled, record, table
from qosdx.diagnosis.learners.nodes import Nodes

_WALKING, _ARRIVED = range(2)  # the rows of the scratch, which hold nodes
_INDEX = 2**62 - 1  # masking with it changes no index, and spares the test for a negative one


@record
class Fork:
    """One of `Nodes`, with all that a step reads side by side in memory."""

    threshold: float
    feature: int
    left: int
    to_right: int  # what to add to `left`
    sole_cause: int  # of a leaf whose cases agree, as nearly all do; else -1


def forks_of(nodes: Nodes, shares: np.ndarray) -> Any:
    made = table(Fork, len(nodes.feature))
    made["threshold"], made["feature"] = nodes.threshold, nodes.feature
    made["left"], made["to_right"] = nodes.children[:, 0], nodes.children @ [-1, 1]
    is_sole = (shares.max(axis=1) == 1) & (np.count_nonzero(shares, axis=1) == 1)
    made["sole_cause"] = np.where(is_sole, shares.argmax(axis=1), -1)
    return made


@Compiled
def add_votes(
    forks: Sequence[Fork], roots: Any, shares: Any, values: Any, votes: Any, scratch: Any
) -> None:
    """Each tree gives each row the shares of the leaf that it ends in.

    The trees take a step in turn, without branching, so that none waits for memory or a misguess.
    """
    for row in range(len(values)):
        walking, arrived = len(roots), 0
        for tree in range(walking):
            scratch[_WALKING, tree] = roots[tree]
        while walking:
            still = 0
            for at in range(walking):
                node = scratch[_WALKING, at]
                fork = forks[node & _INDEX]
                above = values[row, fork.feature & _INDEX] > fork.threshold
                scratch[_WALKING, still & _INDEX] = fork.left + above * fork.to_right
                scratch[_ARRIVED, arrived & _INDEX] = node
                is_leaf = fork.left == node  # its own child
                still += not is_leaf
                arrived += is_leaf
            walking = still
        for tree in range(len(roots)):
            leaf = scratch[_ARRIVED, tree]
            if forks[leaf].sole_cause >= 0:
                votes[row, forks[leaf].sole_cause] += 1
                continue
            for cause in range(shares.shape[1]):
                votes[row, cause] += shares[leaf, cause]
