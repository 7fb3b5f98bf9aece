"""Random task sets."""

import math

import numpy as np

from qosdx.core.errors import InputError
from qosdx.core.streams import stream
from qosdx.scenarios.files.schema import TaskSetTable, names
from qosdx.system.spec import Level, NodeSpec, TaskSpec

_MOST_DISCARDS = 1000  # if so many sets fail, nearly all would


def uunifast(rng: np.random.Generator, tasks: int, total: float) -> np.ndarray:
    """Utilisations that sum to `total`, uniformly over all such (Bini and Buttazzo, 2005)."""
    keep = rng.random(tasks - 1) ** (1 / np.arange(tasks - 1, 0, -1))
    return -np.diff([total, *(total * np.cumprod(keep)), 0.0])


def draw_tasks(table: TaskSetTable, nodes: list[NodeSpec], seed: int) -> list[TaskSpec]:
    """The tasks of a `[taskset]`, not yet placed."""
    rng = stream(seed, "task set")
    shortest_ns, longest_ns = table.periods_ns
    periods = np.exp(rng.uniform(math.log(shortest_ns), math.log(longest_ns), table.tasks))
    weights = rng.uniform(*table.weights, table.tasks)
    sizes = _sizes(rng, table, nodes)
    laxities = stream(seed, "deadlines").uniform(*table.deadlines, table.tasks)
    memories = sizes / sizes.sum() * table.memory_load * sum(node.memory_mb for node in nodes)
    grades = sorted(zip(table.level_utilities, table.level_costs, strict=True))
    tasks = []
    for index, name in enumerate(names("t", table.tasks)):
        period_ns = _three_digits(periods[index])
        work_ns = sizes[index] * period_ns / grades[-1][1]
        idle_ns = period_ns * max(0.0, 1 - sizes[index])
        deadline_ns = max(1, period_ns - int((1 - laxities[index]) * idle_ns))
        memory_mb = float(memories[index])
        levels = tuple(
            Level(max(1, int(work_ns * cost)), period_ns, deadline_ns, memory_mb, worth)
            for worth, cost in grades
        )
        weight = float(weights[index])
        tasks.append(
            TaskSpec(
                name,
                levels,
                nodes=(),
                level=len(levels) - 1,
                weight=weight,
                priority=round(1000 * weight),  # whole, and fine enough to keep the order
                abort_on_miss=table.on_miss == "abort",
                cost=table.cost,
            )
        )
    return tasks


def _three_digits(period_ns: float) -> int:
    return round(round(period_ns), 2 - int(math.log10(period_ns)))


def _sizes(rng: np.random.Generator, table: TaskSetTable, nodes: list[NodeSpec]) -> np.ndarray:
    """Each task's CPU at its top level, as a share of a core of speed 1."""
    total = table.cpu_load * sum(node.capacity for node in nodes)
    if table.sizes == "lognormal":
        sizes = rng.lognormal(0, table.size_sigma, table.tasks)
        return sizes * total / sizes.sum()
    for _ in range(_MOST_DISCARDS):
        sizes = uunifast(rng, table.tasks, total)
        if sizes.max() <= max(node.speed for node in nodes):
            return sizes
    raise InputError(
        f"taskset: each of {_MOST_DISCARDS} UUniFast sets had a task larger than a core. "
        'Raise taskset.tasks, lower taskset.cpu_load, or use sizes = "lognormal".'
    )
