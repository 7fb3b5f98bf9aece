"""Figures that follow from a scenario's declarations alone, and never change during a run.

The resource manager computes them once. A task's *stake* is the price that the planner puts on
each second for which the task is down: the utility that is then lost, and far more for hard work.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from qosdx.rms.assumptions import FIXED_PRIORITIES, discipline
from qosdx.system.spec import ChainSpec, NodeSpec, TaskSpec

# The planner multiplies the losses of a hard task or chain by this, in downtime as in misses.
HARD_STAKE = 100.0


def best_utility(chain: ChainSpec, tasks: Sequence[TaskSpec]) -> float:
    """Return what a chain earns each second if it is on time, with every stage at top quality.

    Each stage works on the result of the one before it, so their utilities are multiplied.
    """
    return chain.weight * math.prod(tasks[stage].levels[-1].utility for stage in chain.stages)


def stakes_of(
    tasks: Sequence[TaskSpec], chains: Sequence[ChainSpec], hard_factor: float = HARD_STAKE
) -> list[float]:
    """Return each task's stake, which is the price of one second of its downtime.

    A chain needs all of its stages, so a stage's stake is the whole utility of its chains. The
    utility of a hard chain, or of a hard task outside any chain, is multiplied by `hard_factor`.
    """
    of_chains = [best_utility(each, tasks) * (hard_factor if each.hard else 1) for each in chains]
    return [
        sum(of_chains[chain] for chain in task.chains)
        if task.chains
        else task.weight * task.levels[-1].utility * (hard_factor if task.hard else 1)
        for task in tasks
    ]


class DeclaredNodes(NamedTuple):
    """The nodes' declared properties, as arrays by node that compiled code can read."""

    cores: np.ndarray  # The node has this many cores.
    capacity: np.ndarray  # This is the node's CPU, counted in cores of speed 1.
    memory_mb: np.ndarray  # The node has this much memory.
    # This is true for a node with fixed priorities, where an overload starves only the lowest.
    has_priorities: np.ndarray

    @classmethod
    def of(cls, nodes: Sequence[NodeSpec]) -> Self:
        """Return the arrays for these nodes."""
        return cls(
            cores=np.array([node.cores for node in nodes]),
            capacity=np.array([node.capacity for node in nodes], float),
            memory_mb=np.array([node.memory_mb for node in nodes], float),
            has_priorities=np.array([discipline(node) in FIXED_PRIORITIES for node in nodes]),
        )
