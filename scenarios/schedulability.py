"""Before any run: each node's load, and whether it and each chain is schedulable."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import pandas as pd

from qosdx.core.units import MS
from qosdx.scenarios.chain_bounds import Bounds, Latency, LinkLoad, bound_chains
from qosdx.scenarios.files.own import name_of
from qosdx.scenarios.files.scenario import Scenario, Schedulers
from qosdx.scenarios.wiring.layout import Layout, lay_out
from qosdx.scenarios.wiring.scheduling import own_schedulers
from qosdx.sim.analysis.choice import Analysis, analyse
from qosdx.sim.analysis.one_core import Periodic, utilisation
from qosdx.sim.engine.kernel.jobs import whole_ns
from qosdx.sim.paging import paging_slowness
from qosdx.sim.schedulers import SCHEDULERS
from qosdx.system.graphs import sources
from qosdx.system.network import link_name
from qosdx.system.spec import FIXED_PRIORITIES, ActionCosts, ChainSpec, NodeSpec, TaskSpec

VERDICTS = ("schedulable", "not proven", "unschedulable")  # from the best to the worst
Row = dict[str, Any]
_ROUNDING = 1e-9  # A load of exactly 100% can add up to this much more in floating point.
_CHAIN_COLUMNS = [
    *("chain", "deadline_ms", "least_latency_ms", "latency_bound_ms"),
    *("busiest_link", "link_pct", "verdict"),
]


class Verdicts(NamedTuple):
    """The rows of the tables of `check` and `check_chains`."""

    nodes: list[Row]
    tasks: list[Row]
    chains: list[Row]

    @property
    def overall(self) -> str:
        """The worst verdict of a node or a chain."""
        return max((row["verdict"] for row in (*self.nodes, *self.chains)), key=VERDICTS.index)


class _Host(NamedTuple):
    """A node, and its replicas as the tests see them."""

    node: NodeSpec
    memory: float
    replicas: dict[int, Periodic]  # by task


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
    nodes, tasks, _ = verdicts(scenario, seed, scheduler)
    return pd.DataFrame(nodes), pd.DataFrame(tasks)


def check_chains(
    scenario: Scenario, seed: int = 0, *, scheduler: Schedulers | None = None
) -> pd.DataFrame:
    """A table of the chains, with their verdicts and the bounds on their latencies.

    It takes the system as `check` does. A bound is NaN where the analysis finds none.
    """
    return pd.DataFrame(verdicts(scenario, seed, scheduler).chains, columns=_CHAIN_COLUMNS)


def verdicts(scenario: Scenario, seed: int, scheduler: Schedulers | None = None) -> Verdicts:
    layout = lay_out(scenario.file, seed)
    sites = _sites(layout, scenario.file.actions, scheduler)
    replicas = {(t, n): each for n, site in enumerate(sites) for t, each in site.replicas.items()}
    # The releases of a graph's stages are not periodic, so no test for one node covers them.
    analyses = {
        index: analyse(site.node, list(site.replicas.values()))
        for index, site in enumerate(sites)
        if not any(layout.tasks[task].is_triggered for task in site.replicas)
    }
    known_ns = {
        (task, index): bound_ns
        for index, analysis in analyses.items()
        for task, bound_ns in _responses_ns(sites[index], analysis).items()
    }
    bounds = bound_chains(layout, [site.node for site in sites], replicas, known_ns)
    found = Verdicts([], [], [])
    for chain, latency, traffic in zip(layout.chains, bounds.chains, bounds.traffic, strict=True):
        found.chains.append(_check_chain(chain, latency, traffic, layout, sites))
    for index, site in enumerate(sites):
        tasks = [layout.tasks[task] for task in site.replicas]
        analysis = analyses.get(index) or _with_stages(site, index, layout, bounds)
        found.nodes.append(
            _node_row(site, tasks, analysis, _is_overloaded(site, site.replicas, layout))
        )
        found.tasks.extend(_task_rows(site, tasks, analysis))
    return found


def _responses_ns(site: _Host, analysis: Analysis) -> dict[int, int | None]:
    """Return each task's bound. A test that gives only a verdict bounds it by its deadline."""
    pairs = zip(site.replicas.items(), analysis.bounds_ns, strict=True)
    return {
        task: periodic.deadline_ns if bound_ns is None and analysis.fits else bound_ns
        for (task, periodic), bound_ns in pairs
    }


def caveats(scenario: Scenario) -> list[str]:
    """What the verdicts leave out, of the things that this scenario has."""
    file = scenario.file
    costs = [table.cost for table in (*file.tasks, file.taskset) if table]
    present = {
        "job costs above wcet": any(cost.largest > 1 for cost in costs),
        "the nodes' cost noise": any(table.cost_noise for table in file.node_tables),
        "changing inputs": any(
            each.tick_ns or each.burst_every_ns or each.trace for each in file.workloads
        ),
        "faults": file.faults.every_ns or file.faults.script,
        "interventions": file.interventions,
        "the manager's actions": file.manager.policy != "none",
    }
    return [name for name, found in present.items() if found]


def _sites(layout: Layout, actions: ActionCosts, scheduler: Schedulers | None) -> list[_Host]:
    own = own_schedulers(layout.nodes, scheduler)
    factors: list[dict[int, float]] = [{} for _ in layout.nodes]  # on the cost of each resident
    for workload, members in layout.workloads:
        for task in members:
            for host in (hosts := layout.tasks[task].nodes):
                factors[host][task] = workload.scale * actions.share(len(hosts))
    sites = []
    for node, here in zip(layout.nodes, factors, strict=True):
        if node.name in own:
            node = replace(node, scheduler=f"{name_of(own[node.name])} (own)")
        tasks = [layout.tasks[task] for task in here]
        memory = sum(task.levels[task.level].memory_mb for task in tasks) / node.memory_mb
        slowness = paging_slowness(memory) / node.speed
        replicas = {t: _periodic(layout, t, node, factor * slowness) for t, factor in here.items()}
        sites.append(_Host(node, memory, replicas))
    return sites


def _check_chain(
    chain: ChainSpec, latency: Latency, traffic: LinkLoad, layout: Layout, sites: Sequence[_Host]
) -> Row:
    stages = [layout.tasks[stage] for stage in chain.stages]
    hosts = {node for stage in stages for node in stage.nodes}
    # These stages have releases of their own.
    timed = sources(len(stages), () if chain.is_periodic else chain.edges)
    is_too_slow = latency.least_ns > chain.deadline_ns or traffic.own > 1
    is_too_heavy = any(_is_overloaded(sites[node], chain.stages, layout) for node in hosts)
    is_too_heavy &= not chain.is_periodic  # Its data can stay fresh although some jobs are lost.
    if latency.bound_ns is not None and latency.bound_ns <= chain.deadline_ns:
        verdict = "schedulable"
    elif all(_is_lasting(stages[place]) for place in timed) and (is_too_slow or is_too_heavy):
        verdict = "unschedulable"
    else:
        verdict = "not proven"
    # The analysis lets a job that may cost less than its wcet cost nothing, which is no real time.
    is_real = chain.communication == "let" or all(map(_has_full_cost, stages))
    least_ns = latency.least_ns if is_real else None
    times_ms = map(_ms, (chain.deadline_ns, least_ns, latency.bound_ns))
    link = link_name(traffic.link or (), [node.name for node in layout.nodes])
    row = (chain.name, *times_ms, link, 100 * traffic.of_all, verdict)
    return dict(zip(_CHAIN_COLUMNS, row, strict=True))


def _is_overloaded(site: _Host, tasks: Iterable[int], layout: Layout) -> bool:
    """Tell whether these tasks' replicas on the node need more than its cores, on average."""
    shares = {
        task: (own.cost_ns - site.node.context_switch_ns) / own.period_ns
        for task in tasks
        if (own := site.replicas.get(task)) and _is_lasting(layout.tasks[task])
    }
    if sum(shares.values()) <= site.node.cores:
        return False  # This spares the sampling of mean costs.
    load = sum(share * min(1, layout.tasks[task].cost.sure_mean) for task, share in shares.items())
    return load > site.node.cores + _ROUNDING


def _with_stages(site: _Host, node: int, layout: Layout, bounds: Bounds) -> Analysis:
    """It fits if its periodic tasks meet their deadlines, and all the graphs that cross it."""
    bounds_ns, fits = [bounds.responses_ns[task, node] for task in site.replicas], True
    for (task, periodic), bound_ns in zip(site.replicas.items(), bounds_ns, strict=True):
        deadline_ns = periodic.deadline_ns
        if layout.tasks[task].is_triggered:
            [chain] = layout.tasks[task].chains
            deadline_ns, bound_ns = layout.chains[chain].deadline_ns, bounds.chains[chain].bound_ns
        fits &= bound_ns is not None and bound_ns <= deadline_ns
    order = "fixed priorities" if site.node.scheduler in FIXED_PRIORITIES else "any order of jobs"
    return Analysis(fits or None, bounds_ns, f"busy windows, for {order}")


def _node_row(
    site: _Host, tasks: Sequence[TaskSpec], analysis: Analysis, is_overloaded: bool
) -> Row:
    node, periodic = site.node, list(site.replicas.values())
    load = utilisation(periodic) / node.cores
    has_stages = any(task.is_triggered for task in tasks)
    too_long = any(
        own.cost_ns > (own.period_ns if has_stages else min(own.deadline_ns, own.period_ns))
        for own in periodic
    )
    steady = all(_is_lasting(task) and _has_full_cost(task) for task in tasks)
    together = len({task.offset_ns + task.arrive_ns for task in tasks}) == 1
    ties = node.scheduler != "edf" and len({task.rank for task in periodic}) < len(periodic)
    exact = together and not ties and analysis.fits is not None  # the worst case will happen
    if analysis.fits:
        verdict = "schedulable"
    elif is_overloaded or (steady and (load > 1 or too_long or exact)):
        verdict = "unschedulable"
    else:
        verdict = "not proven"
    return {
        "node": node.name,
        "scheduler": node.scheduler,
        "cores": node.cores,
        "tasks": len(tasks),
        "cpu_pct": 100 * float(load),
        "memory_pct": 100 * site.memory,
        "verdict": verdict,
        "test": analysis.test,
    }


def _task_rows(site: _Host, tasks: Sequence[TaskSpec], analysis: Analysis) -> list[Row]:
    rows = zip(tasks, site.replicas.values(), analysis.bounds_ns, strict=True)
    return [
        {
            "task": task.name,
            "node": site.node.name,
            "cpu_pct": 100 * own.cost_ns / own.period_ns / site.node.cores,
            "deadline_ms": own.deadline_ns / MS,
            "response_bound_ms": _ms(bound_ns),
        }
        for task, own, bound_ns in rows
    ]


def _ms(time_ns: int | None) -> float:
    return math.nan if time_ns is None else time_ns / MS


def _has_full_cost(task: TaskSpec) -> bool:
    """Whether each of its jobs costs the wcet that the tests assume, or more."""
    return not task.cost.spread and task.cost.largest >= 1


def _is_lasting(task: TaskSpec) -> bool:
    """Whether it releases a job in every period, and never leaves."""
    is_periodic = task.releases_ns is None and not task.levels[0].lasting_gap_ns
    return is_periodic and task.leave_ns is None


def _periodic(layout: Layout, index: int, node: NodeSpec, factor: float) -> Periodic:
    """A sporadic task counts as periodic at its shortest gap, and a graph at that of its source."""
    task = first = layout.tasks[index]
    if task.is_triggered:
        first = layout.tasks[layout.chains[task.chains[0]].stages[0]]
    level = task.levels[task.level]
    gaps = [max(1, later - earlier) for earlier, later in pairwise(first.releases_ns or ())]
    return Periodic(
        cost_ns=whole_ns(level.wcet_ns * factor, bool(task.cost.spread)) + node.context_switch_ns,
        period_ns=min(gaps, default=level.period_ns),
        deadline_ns=level.deadline_ns,
        rank=SCHEDULERS[node.scheduler](task, level, 0) if node.scheduler in SCHEDULERS else 0,
    )
