"""What the scenario declares of tasks and nodes, as arrays for quick sums."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from qosdx.system.spec import ActionCosts, ChainSpec, NodeSpec, TaskSpec

HARD_STAKE = 100.0  # a hard task's miss weighs this many times its utility


def best_utility(chain: ChainSpec, tasks: Sequence[TaskSpec]) -> float:
    """What a chain earns each second, on time at its top levels."""
    return chain.weight * math.prod(tasks[stage].levels[-1].utility for stage in chain.stages)


class DeclaredTasks(NamedTuple):
    """The first three are by task and level. A task with fewer levels repeats its top one."""

    cpu: np.ndarray
    memory_mb: np.ndarray
    utility: np.ndarray  # weighted
    stake: np.ndarray  # by task: what is lost each second while it is down
    share: np.ndarray  # by number of replicas: the part of the work that each does

    @classmethod
    def of(
        cls, tasks: Sequence[TaskSpec], actions: ActionCosts, chains: Sequence[ChainSpec]
    ) -> Self:
        most = max(len(task.levels) for task in tasks)
        padded = [task.levels + task.levels[-1:] * (most - len(task.levels)) for task in tasks]
        weights = np.array([[task.weight] for task in tasks])
        utility = weights * np.array([[level.utility for level in own] for own in padded], float)
        best = utility[:, -1].copy()
        for chain in chains:  # without any one stage it earns nothing
            best[list(chain.stages)] = best_utility(chain, tasks)
        return cls(
            cpu=np.array([[level.cpu for level in own] for own in padded]),
            memory_mb=np.array([[level.memory_mb for level in own] for own in padded], float),
            utility=utility,
            stake=best * [HARD_STAKE if task.hard else 1.0 for task in tasks],
            share=np.array(
                [actions.share(count or 1) for count in range(actions.max_replicas + 1)]
            ),
        )


class DeclaredNodes(NamedTuple):
    """By node."""

    cores: np.ndarray
    capacity: np.ndarray  # in cores of speed 1
    memory_mb: np.ndarray

    @classmethod
    def of(cls, nodes: Sequence[NodeSpec]) -> Self:
        return cls(
            cores=np.array([node.cores for node in nodes]),
            capacity=np.array([node.capacity for node in nodes], float),
            memory_mb=np.array([node.memory_mb for node in nodes], float),
        )
