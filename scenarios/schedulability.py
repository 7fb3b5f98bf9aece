"""Before any run: each node's load, and whether it is schedulable."""

import math
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from typing import Any

import pandas as pd

from qosdx.core.units import MS
from qosdx.scenarios.files.own import name_of
from qosdx.scenarios.files.scenario import Scenario, Schedulers
from qosdx.scenarios.wiring.layout import lay_out
from qosdx.scenarios.wiring.scheduling import own_schedulers
from qosdx.sim.analysis.choice import analyse
from qosdx.sim.analysis.one_core import Periodic, utilisation
from qosdx.sim.engine.kernel.jobs import whole_ns
from qosdx.sim.schedulers import SCHEDULERS
from qosdx.sim.spec import Actions, NodeSpec, TaskSpec, paging_slowness
from qosdx.sim.workload import Workload

VERDICTS = ("schedulable", "not proven", "unschedulable")  # from the best to the worst
Row = dict[str, Any]


def check(
    scenario: Scenario, seed: int = 0, *, scheduler: Schedulers | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A table of the nodes with their verdicts, and one of the tasks with their response bounds.

    It takes all tasks as present, at their first places and levels, with jobs that cost `wcet`
    times `workload.scale`. The verdict is "schedulable", "unschedulable", or "not proven" where
    the test is sufficient but not necessary.

    `seed` draws the `[taskset]`. `scheduler` is your own, for every node or in a mapping from their
    names. There is no test for such a one, so only a load above 100% gives it a verdict.
    """
    nodes, tasks = verdicts(scenario, seed, scheduler)
    return pd.DataFrame(nodes), pd.DataFrame(tasks)


def verdicts(
    scenario: Scenario, seed: int, scheduler: Schedulers | None = None
) -> tuple[list[Row], list[Row]]:
    """The rows of `check`'s tables."""
    layout = lay_out(scenario.file, seed)
    own = own_schedulers(layout.nodes, scheduler)
    residents: list[list[tuple[TaskSpec, Workload]]] = [[] for _ in layout.nodes]
    for workload, members in layout.workloads:
        for task in (layout.tasks[index] for index in members):
            for host in task.nodes:
                residents[host].append((task, workload))
    nodes, tasks = [], []
    for node, here in zip(layout.nodes, residents, strict=True):
        if node.name in own:
            node = replace(node, scheduler=f"{name_of(own[node.name])} (own)")
        row, bounds = _check_node(node, here, scenario.file.actions)
        nodes.append(row)
        tasks += bounds
    return nodes, tasks


def overall(of_nodes: Iterable[str]) -> str:
    """The worst of the nodes' verdicts."""
    return max(of_nodes, key=VERDICTS.index)


def caveats(scenario: Scenario) -> list[str]:
    """What the verdicts leave out, of the things that this scenario has."""
    file = scenario.file
    costs = [table.cost for table in (*file.tasks, file.taskset) if table]
    present = {
        "job costs above wcet": any(cost.largest > 1 for cost in costs),
        "changing inputs": any(
            each.tick_ns or each.burst_every_ns or each.trace for each in file.workloads
        ),
        "faults": file.faults.every_ns or file.faults.script,
        "the manager's actions": file.manager.policy != "none",
    }
    return [name for name, found in present.items() if found]


def _check_node(
    node: NodeSpec, here: list[tuple[TaskSpec, Workload]], actions: Actions
) -> tuple[Row, list[Row]]:
    """The node's row, and a row for each of the tasks `here`."""
    memory = sum(task.levels[task.level].memory_mb for task, _ in here) / node.memory_mb
    slowness = paging_slowness(memory) / node.speed
    periodic = [
        _periodic(task, node, load.scale * actions.share(len(task.nodes)) * slowness)
        for task, load in here
    ]
    fits, bounds_ns, test = analyse(node, periodic)
    load = utilisation(periodic) / node.cores
    too_long = any(task.cost_ns > min(task.deadline_ns, task.period_ns) for task in periodic)
    steady = all(_is_steady(task) for task, _ in here)
    together = len({task.offset_ns + task.arrive_ns for task, _ in here}) == 1
    ties = node.scheduler != "edf" and len({task.rank for task in periodic}) < len(periodic)
    exact = together and not ties and fits is not None  # the worst case is what will happen
    if fits:
        verdict = "schedulable"
    elif steady and (load > 1 or too_long or exact):
        verdict = "unschedulable"
    else:
        verdict = "not proven"
    row = {
        "node": node.name,
        "scheduler": node.scheduler,
        "cores": node.cores,
        "tasks": len(here),
        "cpu_pct": 100 * float(load),
        "memory_pct": 100 * memory,
        "verdict": verdict,
        "test": test,
    }
    return row, [
        {
            "task": task.name,
            "node": node.name,
            "cpu_pct": 100 * own.cost_ns / own.period_ns / node.cores,
            "deadline_ms": own.deadline_ns / MS,
            "response_bound_ms": math.nan if bound_ns is None else bound_ns / MS,
        }
        for (task, _), own, bound_ns in zip(here, periodic, bounds_ns, strict=True)
    ]


def _is_steady(task: TaskSpec) -> bool:
    """Whether the worst case that the tests assume is sure to occur."""
    full_cost = task.cost.mean >= 1 and not task.cost.spread
    return full_cost and task.releases_ns is None and task.leave_ns is None


def _periodic(task: TaskSpec, node: NodeSpec, factor: float) -> Periodic:
    """A sporadic task counts as periodic at its shortest gap."""
    level = task.levels[task.level]
    gaps = [max(1, later - first) for first, later in pairwise(task.releases_ns or ())]
    return Periodic(
        cost_ns=whole_ns(level.wcet_ns * factor, bool(task.cost.spread)) + node.context_switch_ns,
        period_ns=min(gaps, default=level.period_ns),
        deadline_ns=level.deadline_ns,
        rank=SCHEDULERS[node.scheduler](task, level, 0) if node.scheduler in SCHEDULERS else 0,
    )
