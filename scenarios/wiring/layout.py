"""Turns a scenario's tables into the nodes and the placed tasks of one run.

This is the first step of a run and of `check`. The resulting *layout* says on which nodes and at
which quality-of-service (QoS) level each task starts.
"""

import heapq
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from qosdx.core.units import SECOND
from qosdx.scenarios.files.schema import Hardware, LevelTable, ScenarioFile, TaskTable, names
from qosdx.scenarios.wiring.stages import network_of, with_chains
from qosdx.scenarios.wiring.tasksets import draw_tasks
from qosdx.sim.workload import Workload
from qosdx.system.network import NetworkSpec
from qosdx.system.spec import ChainSpec, Level, NodeSpec, TaskSpec

# A sporadic task's load is its rate over this much time. A shorter burst of releases would be over
# before a move or a restart could help.
_LASTING_NS = 10 * SECOND
# This penalty makes a node that lacks the memory for a task count as fuller than any that has it.
_NO_MEMORY = 1e6


@dataclass(frozen=True)
class Layout:
    """The system as it stands at the start of a run.

    Attributes:
        nodes: Every node, in the scenario's order.
        tasks: Every task, with its initial nodes and level.
        workloads: Each workload, with the indexes of the tasks whose input follows it.
        chains: The chains, whose stages are indexes into `tasks`.
        network: The latency and bandwidth of the links.
    """

    nodes: list[NodeSpec]
    tasks: list[TaskSpec]
    workloads: list[tuple[Workload, list[int]]]
    chains: list[ChainSpec]
    network: NetworkSpec


class _Wish(NamedTuple):
    """The indexes of the nodes on which a task may start, and its number of replicas."""

    nodes: range
    replicas: int


def lay_out(file: ScenarioFile, seed: int) -> Layout:
    """Return the layout of a run: expand each `count`, draw the `[taskset]`, and place the tasks.

    Raises:
        InputError: If no task set with the requested load can be drawn.
    """
    nodes: list[NodeSpec] = []
    # A task's `node` can name one node or a table of several. None stands for all nodes.
    places: dict[str | None, range] = {}
    for table in file.node_tables:
        start = len(nodes)
        keys = {key: getattr(table, key) for key in Hardware.model_fields}
        nodes += [NodeSpec(name, **keys) for name in names(table.name, table.count)]
        places[table.name] = range(start, len(nodes))
    places |= {node.name: range(index, index + 1) for index, node in enumerate(nodes)}
    places[None] = range(len(nodes))

    tasks: list[TaskSpec] = []
    wishes: list[_Wish] = []
    workloads = []
    triggered = {name for chain in file.chains if not chain.is_periodic for name in chain.tasks}
    for task in file.tasks:
        start = len(tasks)
        for name in names(task.name, task.count):
            tasks.append(_spec(task, name, file.duration_ns, name in triggered))
        wishes += [_Wish(places[task.node], task.replicas)] * (len(tasks) - start)
        if task.workload:
            workloads.append((task.workload, list(range(start, len(tasks)))))
    if file.taskset:
        tasks += draw_tasks(file.taskset, nodes, seed)
        wishes += [_Wish(places[None], replicas=1)] * file.taskset.tasks
    own = {index for _, members in workloads for index in members}
    others = [index for index in range(len(tasks)) if index not in own]
    if others:
        workloads.append((file.workload, others))
    chains, tasks = with_chains(file.chains, tasks)
    placed = _place(file, nodes, tasks, wishes)
    return Layout(nodes, placed, workloads, chains, network_of(file.network, nodes))


def _spec(table: TaskTable, name: str, duration_ns: int, is_triggered: bool) -> TaskSpec:
    """Return a task as its table declares it, not yet placed on any node."""
    levels = _stage_levels(table) if is_triggered else _levels(table)
    gap_ns = _lasting_gap_ns(table, duration_ns)
    if gap_ns:
        levels = tuple(replace(level, lasting_gap_ns=gap_ns) for level in levels)
    return TaskSpec(
        name,
        levels,
        nodes=(),
        level=(table.level or len(levels)) - 1,
        weight=table.weight,
        offset_ns=table.offset_ns,
        priority=table.priority,
        abort_on_miss=table.on_miss == "abort",
        hard=table.hard,
        cost=table.cost,
        releases_ns=None if table.releases_ns is None else tuple(sorted(table.releases_ns)),
        arrive_ns=table.arrive_ns,
        leave_ns=table.leave_ns,
        pinned=table.pinned,
        max_replicas=table.max_replicas,
    )


def _lasting_gap_ns(task: TaskTable, duration_ns: int) -> int:
    """Return a sporadic task's mean gap between releases in its busiest stretch; 0 if periodic."""
    if task.releases_ns is None:
        return 0
    releases_ns = np.sort(np.array(task.releases_ns, dtype=np.int64))
    stretch_ns = min(_LASTING_NS, duration_ns)
    # For each release, this counts the releases in the stretch that begins with it.
    within = releases_ns.searchsorted(releases_ns + stretch_ns) - np.arange(len(releases_ns))
    return stretch_ns // int(within.max(initial=1))


def _levels(task: TaskTable) -> tuple[Level, ...]:
    """Return the levels of a task that releases its own jobs, the lowest utility first."""
    usual_ns = _period_ns(task)
    levels = [
        Level(
            wcet_ns=table.wcet_ns,
            period_ns=table.period_ns or usual_ns,
            deadline_ns=table.deadline_ns or task.deadline_ns or table.period_ns or usual_ns,
            memory_mb=task.memory_mb if table.memory_mb is None else table.memory_mb,
            utility=table.utility or 0.0,
            message_kb=task.message_kb if table.message_kb is None else table.message_kb,
        )
        for table in _level_tables(task)
    ]
    return _rated(levels, [level.cpu for level in levels])


def _stage_levels(task: TaskTable) -> tuple[Level, ...]:
    """Return the levels of a stage of a triggered chain, the lowest utility first.

    A period or a deadline that the task does not state is 0, until `with_chains` fills it in.
    """
    levels = [
        Level(
            wcet_ns=table.wcet_ns,
            period_ns=_period_ns(task),
            deadline_ns=table.deadline_ns or task.deadline_ns or 0,
            memory_mb=task.memory_mb if table.memory_mb is None else table.memory_mb,
            utility=table.utility or 0.0,
            message_kb=task.message_kb if table.message_kb is None else table.message_kb,
        )
        for table in _level_tables(task)
    ]
    return _rated(levels, [level.wcet_ns for level in levels])


def _level_tables(task: TaskTable) -> tuple[LevelTable, ...]:
    """Return the task's levels. One that states only a cost has a single level."""
    return task.levels or (LevelTable.model_construct(wcet_ns=task.wcet_ns or 0),)


def _period_ns(task: TaskTable) -> int:
    """Return a task's period, else its shortest gap between releases, else its deadline, or 0."""
    releases_ns = sorted(set(task.releases_ns or ()))
    gaps = [later - first for first, later in pairwise(releases_ns)]
    return task.period_ns or min(gaps, default=task.deadline_ns or 0)


def _rated(levels: list[Level], costs: list[float]) -> tuple[Level, ...]:
    """Return the levels in order of utility.

    A level that states no utility gets its cost, as a share of the costliest level's.
    """
    rated = (
        replace(level, utility=level.utility or cost / max(costs))
        for level, cost in zip(levels, costs, strict=True)
    )
    return tuple(sorted(rated, key=lambda level: level.utility))


def _place(
    file: ScenarioFile,
    nodes: list[NodeSpec],
    tasks: list[TaskSpec],
    wishes: list[_Wish],
) -> list[TaskSpec]:
    """Return the tasks with their initial nodes, which are chosen by worst fit.

    The tasks with the fewest allowed nodes go first, and among those the largest. Each goes to the
    allowed node that is least loaded afterwards. Its further replicas go to the next emptiest
    nodes, the allowed ones first.
    """
    capacities = np.array([node.capacity for node in nodes])
    free_mb = np.array([node.memory_mb for node in nodes])
    load = np.zeros(len(nodes))
    placed = list(tasks)

    def precedence(index: int) -> tuple[int, float]:
        return len(wishes[index].nodes), -tasks[index].levels[tasks[index].level].cpu

    for index in sorted(range(len(tasks)), key=precedence):
        task, (allowed, replicas) = tasks[index], wishes[index]
        level = task.levels[task.level]
        adds = level.cpu * file.actions.share(replicas) / capacities
        fullness = load + adds + _NO_MEMORY * (free_mb < level.memory_mb)
        emptiest = int(fullness[allowed.start : allowed.stop].argmin())
        hosts = [allowed[emptiest]]
        if replicas > 1:
            others = (node for node in range(len(nodes)) if node != hosts[0])
            hosts += heapq.nsmallest(
                replicas - 1, others, key=lambda n: (n not in allowed, fullness[n])
            )
        load[hosts] += adds[hosts]
        free_mb[hosts] -= level.memory_mb
        placed[index] = replace(task, nodes=tuple(hosts))
    return placed
