"""What the scenario declares of tasks and nodes, as arrays for quick sums."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from qosdx.rms.assumptions import FIXED_PRIORITIES, discipline
from qosdx.system.spec import ChainSpec, NodeSpec, TaskSpec

HARD_STAKE = 100.0  # a hard task's miss weighs this many times its utility


def best_utility(chain: ChainSpec, tasks: Sequence[TaskSpec]) -> float:
    """What a chain earns each second, on time at its top levels."""
    return chain.weight * math.prod(tasks[stage].levels[-1].utility for stage in chain.stages)


def stakes_of(
    tasks: Sequence[TaskSpec], chains: Sequence[ChainSpec], hard_factor: float = HARD_STAKE
) -> list[float]:
    """Return what is lost each second while each task is down. A chain needs all of its stages."""
    of_chains = [best_utility(each, tasks) * (hard_factor if each.hard else 1) for each in chains]
    return [
        sum(of_chains[chain] for chain in task.chains)
        if task.chains
        else task.weight * task.levels[-1].utility * (hard_factor if task.hard else 1)
        for task in tasks
    ]


class DeclaredNodes(NamedTuple):
    """By node."""

    cores: np.ndarray
    capacity: np.ndarray  # in cores of speed 1
    memory_mb: np.ndarray
    has_priorities: np.ndarray  # In an overload it starves some tasks, and spares others.

    @classmethod
    def of(cls, nodes: Sequence[NodeSpec]) -> Self:
        return cls(
            cores=np.array([node.cores for node in nodes]),
            capacity=np.array([node.capacity for node in nodes], float),
            memory_mb=np.array([node.memory_mb for node in nodes], float),
            has_priorities=np.array([discipline(node) in FIXED_PRIORITIES for node in nodes]),
        )
