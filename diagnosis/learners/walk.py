"""The inner loop of the forest: walking rows down all its trees, and adding up their votes.

numba compiles this code, so it follows the rules in core/compiling.py.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from qosdx.core.compiling import Compiled, record, table
from qosdx.diagnosis.learners.nodes import Nodes

# The scratch array has two rows: the present nodes of the trees that are still being walked, and
# the leaves that the other trees have reached.
_WALKING, _ARRIVED = range(2)
# Masking with this changes no index. It shows the compiler that the index is not negative, which
# saves a test at each use.
_INDEX = 2**62 - 1


@record
class Fork:
    """One node of a tree, with all that a step reads side by side in memory.

    Attributes:
        threshold: The value with which the feature is compared.
        feature: The feature that the node tests.
        left: The child for a value up to the threshold. For a leaf, it is the leaf itself.
        to_right: The number to add to `left` to get the other child.
        sole_cause: The code of the cause that all the node's training rows share, as in nearly
            every leaf. It is -1 if their causes differ.
    """

    threshold: float
    feature: int
    left: int
    to_right: int
    sole_cause: int


def forks_of(nodes: Nodes, shares: np.ndarray) -> Any:
    """Return the nodes as a table of `Fork`. `shares` has each node's share of each cause."""
    made = table(Fork, len(nodes.feature))
    made["threshold"], made["feature"] = nodes.threshold, nodes.feature
    left, right = nodes.children.T
    made["left"] = left
    made["to_right"] = right - left
    is_sole = (shares.max(axis=1) == 1) & (np.count_nonzero(shares, axis=1) == 1)
    made["sole_cause"] = np.where(is_sole, shares.argmax(axis=1), -1)
    return made


@Compiled
def add_votes(
    forks: Sequence[Fork], roots: Any, shares: Any, values: Any, votes: Any, scratch: Any
) -> None:
    """Add to each row's votes the shares of the leaf that it reaches in each tree.

    The trees take one step each in turn, so that the CPU can work on one while it waits for
    another's node to come from memory. A step is written without a branch, because the CPU would
    often mispredict it.

    Args:
        forks: The nodes of all the trees.
        roots: The first node of each tree.
        shares: Each node's share of each cause.
        values: The finite rows to diagnose.
        votes: The array of rows by causes to which the votes are added.
        scratch: Working space of two rows of integers, with a column for each tree.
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
                # Both lists are written to, but only the one whose count grows keeps the entry.
                scratch[_WALKING, still & _INDEX] = fork.left + above * fork.to_right
                scratch[_ARRIVED, arrived & _INDEX] = node
                is_leaf = fork.left == node  # A leaf is its own child.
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
