"""Draws the random tasks of a scenario's `[taskset]` from the run's seed.

A task's *size* is its utilisation: the share of a core of speed 1 that its top level needs.
"""

import math

import numpy as np

from qosdx.core.errors import InputError
from qosdx.core.streams import stream
from qosdx.scenarios.files.schema import TaskSetTable, names
from qosdx.system.spec import Level, NodeSpec, TaskSpec

# A set with a task that is larger than a core is discarded. After this many in a row, nearly all
# sets would be, so the search gives up.
_MOST_DISCARDS = 1000


def uunifast(rng: np.random.Generator, tasks: int, total: float) -> np.ndarray:
    """Return random utilisations for a number of tasks, which add up to `total`.

    This is UUniFast (Bini and Buttazzo, 2005), under which all such sets are equally likely.
    """
    tasks_left = np.arange(tasks - 1, 0, -1)
    # After each task, this share of the remaining utilisation is kept for the tasks that are left.
    keep = rng.random(tasks - 1) ** (1 / tasks_left)
    return -np.diff([total, *(total * np.cumprod(keep)), 0.0])


def draw_tasks(table: TaskSetTable, nodes: list[NodeSpec], seed: int) -> list[TaskSpec]:
    """Return the tasks of a `[taskset]`, not yet placed on any node.

    Raises:
        InputError: If UUniFast keeps drawing a task that is larger than a core.
    """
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
        # A laxity of 0 puts the deadline at the job's cost, and one of 1 at the period.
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
                # A priority is a whole number, and the factor keeps the order of the weights.
                priority=round(1000 * weight),
                abort_on_miss=table.on_miss == "abort",
                cost=table.cost,
            )
        )
    return tasks


def _three_digits(period_ns: float) -> int:
    """Return a period rounded to three significant digits."""
    return round(round(period_ns), 2 - int(math.log10(period_ns)))


def _sizes(rng: np.random.Generator, table: TaskSetTable, nodes: list[NodeSpec]) -> np.ndarray:
    """Return the share of a core of speed 1 that each task needs at its top level.

    Raises:
        InputError: If UUniFast keeps drawing a task that is larger than a core.
    """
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
