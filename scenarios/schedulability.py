"""Before any run: each node's load, and whether it is schedulable."""

import math
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import pandas as pd

from qosdx.core.units import MS
from qosdx.scenarios.files.own import name_of
from qosdx.scenarios.files.scenario import Scenario, Schedulers
from qosdx.scenarios.wiring.layout import lay_out
from qosdx.scenarios.wiring.scheduling import own_schedulers
from qosdx.sim import analysis
from qosdx.sim.analysis import Periodic
from qosdx.sim.schedulers import SCHEDULERS
from qosdx.sim.spec import Actions, NodeSpec, TaskSpec, paging_slowness
from qosdx.sim.workload import Workload

_TOO_LONG = "the busy period is too long to analyse"


class _Analysis(NamedTuple):
    fits: bool | None  # in the worst case; None if that is not known
    bounds_ns: list[int | None]  # on each task's response
    test: str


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
    return pd.DataFrame(nodes), pd.DataFrame(tasks)


def overall(nodes: pd.DataFrame) -> str:
    """The worst of the nodes' verdicts."""
    found = set(nodes["verdict"])
    return next(each for each in ("unschedulable", "not proven", "schedulable") if each in found)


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
) -> tuple[dict[str, object], list[dict[str, object]]]:
    """The node's row, and a row for each of the tasks `here`."""
    memory = sum(task.levels[task.level].memory_mb for task, _ in here) / node.memory_mb
    slowness = paging_slowness(memory) / node.speed
    periodic = [
        _periodic(task, node, load.scale * actions.share(len(task.nodes)) * slowness)
        for task, load in here
    ]
    fits, bounds_ns, test = _analyse(node.scheduler, periodic)
    load = float(analysis.utilisation(periodic))
    steady = all(_is_steady(task) for task, _ in here)
    together = len({task.offset_ns + task.arrive_ns for task, _ in here}) == 1
    ties = node.scheduler != "edf" and len({task.rank for task in periodic}) < len(periodic)
    exact = together and not ties and fits is not None  # the worst case is what will happen
    if fits:
        verdict = "schedulable"
    elif steady and (load > 1 or exact):
        verdict = "unschedulable"
    else:
        verdict = "not proven"
    row = {
        "node": node.name,
        "scheduler": node.scheduler,
        "tasks": len(here),
        "cpu_pct": 100 * load,
        "memory_pct": 100 * memory,
        "verdict": verdict,
        "test": test,
    }
    return row, [
        {
            "task": task.name,
            "node": node.name,
            "cpu_pct": 100 * own.cost_ns / own.period_ns,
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
        cost_ns=max(1, round(level.wcet_ns * factor)),
        period_ns=min(gaps, default=level.period_ns),
        deadline_ns=level.deadline_ns,
        rank=SCHEDULERS[node.scheduler](task, level, 0) if node.scheduler in SCHEDULERS else 0,
    )


def _analyse(scheduler: str, tasks: list[Periodic]) -> _Analysis:
    """Apply the scheduler's test. One miss that is found settles it, even if a bound is not."""
    no_bounds: list[int | None] = [None] * len(tasks)
    if scheduler not in SCHEDULERS:
        return _Analysis(None, no_bounds, "load alone: there is no test for this scheduler")
    if scheduler == "edf":
        fits = analysis.edf_schedulable(tasks)
        return _Analysis(fits, no_bounds, _TOO_LONG if fits is None else "processor demand")
    if scheduler == "fifo":
        bounds, test = [analysis.Bound(analysis.fifo_bound_ns(tasks))] * len(tasks), "sum of costs"
    else:
        bounds = [analysis.response_bound(tasks, index) for index in range(len(tasks))]
        test = "response-time analysis"
    misses = any(
        bound.worst_ns is None or bound.worst_ns > task.deadline_ns
        for bound, task in zip(bounds, tasks, strict=True)
    )
    bounds_ns = [bound.worst_ns if bound.complete else None for bound in bounds]
    if misses or all(bound.complete for bound in bounds):
        return _Analysis(not misses, bounds_ns, test)
    return _Analysis(None, bounds_ns, _TOO_LONG)
