"""Judges, without simulating, whether each node and each chain will meet its deadlines.

The analysis takes all tasks as present, at their initial places and levels, with jobs that cost
`wcet` times `workload.scale`. It gives one of three *verdicts*. "schedulable" and "unschedulable"
are certain under those assumptions. "not proven" means that there is no test, or that the worst
case misses a deadline but may never occur.

The tests themselves are in `sim.analysis`, and `chain_bounds` applies them to chains.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import pandas as pd

from qosdx.core.units import MS
from qosdx.scenarios.chain_bounds import Bounds, Latency, LinkLoad, Replica, bound_chains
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

# The verdicts are in order, from the best to the worst.
VERDICTS = ("schedulable", "not proven", "unschedulable")
Row = dict[str, Any]
_ROUNDING = 1e-9  # A load of exactly 100% can add up to this much more in floating point.
_CHAIN_COLUMNS = [
    *("chain", "deadline_ms", "least_latency_ms", "latency_bound_ms"),
    *("busiest_link", "link_pct", "verdict"),
]


class Verdicts(NamedTuple):
    """The rows of the tables of `check` and `check_chains`, each as a dictionary by column."""

    nodes: list[Row]
    tasks: list[Row]
    chains: list[Row]

    @property
    def overall(self) -> str:
        """The worst verdict of a node or a chain."""
        return max((row["verdict"] for row in (*self.nodes, *self.chains)), key=VERDICTS.index)


class _Host(NamedTuple):
    """A node with its replicas, as the schedulability tests see them.

    Attributes:
        node: The node. A user's scheduler has a name here for which there is no test.
        memory: The memory that its tasks declare, as a share of the node's.
        replicas: The cost, period, deadline and rank of each replica, by its task's index.
    """

    node: NodeSpec
    memory: float
    replicas: dict[int, Periodic]


def check(
    scenario: Scenario, seed: int = 0, *, scheduler: Schedulers | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Analyse, without simulating, whether each node will meet its deadlines.

    All tasks are taken as present, at their initial places and levels, with jobs that cost `wcet`
    times `workload.scale`. Faults and the manager are left out. A node's verdict is "schedulable"
    or "unschedulable", which are certain under these assumptions, or "not proven" if there is no
    test, or the worst case misses a deadline but may never occur.

    Args:
        scenario: The system to analyse.
        seed: The seed from which a `[taskset]` is drawn.
        scheduler: Your own `qosdx.sim.Scheduler` for every node, or a mapping from the names of
            some nodes to their schedulers. There is no test for yours, so its verdict is "not
            proven" unless the node is overloaded under any scheduler.

    Returns:
        Two tables. The first has a row for each `node`, with its `scheduler`, `cores`, number of
        `tasks`, `cpu_pct`, `memory_pct`, `verdict`, and the `test` that was used. The second has a
        row for each replica, with its `task`, `node`, `cpu_pct`, `deadline_ms` and
        `response_bound_ms`. That bound is NaN where the test gives none.

    Raises:
        InputError: If `scheduler` names an unknown node, or the `[taskset]` cannot be drawn.

    Examples:
        >>> import qosdx
        >>> scenario = qosdx.load_scenario("first-look", {"nodes.*.scheduler": "rm"})
        >>> nodes, tasks = qosdx.check(scenario)
        >>> nodes[["node", "cpu_pct", "verdict"]]
            node  cpu_pct      verdict
        0   left     70.0  schedulable
        1  right     60.0  schedulable
        >>> tasks[["task", "deadline_ms", "response_bound_ms"]]
                task  deadline_ms  response_bound_ms
        0    control         20.0                4.0
        1      video         40.0               28.0
        2      audio         10.0                2.0
        3  analytics        200.0              100.0
    """
    nodes, tasks, _ = verdicts(scenario, seed, scheduler)
    return pd.DataFrame(nodes), pd.DataFrame(tasks)


def check_chains(
    scenario: Scenario, seed: int = 0, *, scheduler: Schedulers | None = None
) -> pd.DataFrame:
    """Bound, without simulating, each chain's latency from end to end.

    All tasks are taken as present, at their initial places and levels, with jobs that cost `wcet`
    times `workload.scale`. A chain is "schedulable" if its bound meets its deadline. It is
    "unschedulable" if even its least latency does not, or if its own work overloads a node or a
    link. Otherwise it is "not proven". For periodic stages, the age of the output's data takes the
    place of the latency.

    Args:
        scenario: The system to analyse.
        seed: The seed from which a `[taskset]` is drawn.
        scheduler: Your own `qosdx.sim.Scheduler` for every node, or a mapping from the names of
            some nodes to their schedulers. Jobs are taken to run in any order under yours.

    Returns:
        A table with a row for each `chain`. It has `deadline_ms`, `least_latency_ms`,
        `latency_bound_ms`, the `busiest_link` with its load in `link_pct`, and the `verdict`. The
        bound is NaN where the analysis finds none, and so is the least latency where jobs may cost
        less than their `wcet`.

    Raises:
        InputError: If `scheduler` names an unknown node, or the `[taskset]` cannot be drawn.

    Examples:
        >>> import qosdx
        >>> chains = qosdx.check_chains(qosdx.load_scenario("fault-congested-link"))
        >>> chains[["chain", "deadline_ms", "latency_bound_ms", "verdict"]]
           chain  deadline_ms  latency_bound_ms      verdict
        0  watch         80.0              44.4  schedulable
    """
    return pd.DataFrame(verdicts(scenario, seed, scheduler).chains, columns=_CHAIN_COLUMNS)


def verdicts(scenario: Scenario, seed: int, scheduler: Schedulers | None = None) -> Verdicts:
    """Return the rows of `check` and of `check_chains`, from one analysis.

    Args:
        scenario: The system to analyse.
        seed: The seed from which a `[taskset]` is drawn.
        scheduler: A user's scheduler for every node, or a mapping for some nodes.

    Raises:
        InputError: If `scheduler` names an unknown node, or the `[taskset]` cannot be drawn.
    """
    layout = lay_out(scenario.file, seed)
    sites = _sites(layout, scenario.file.actions, scheduler)
    replicas: dict[Replica, Periodic] = {}
    analyses: dict[int, Analysis] = {}
    known_ns: dict[Replica, int | None] = {}
    for index, site in enumerate(sites):
        for task, periodic in site.replicas.items():
            replicas[task, index] = periodic
        # A triggered stage is not released periodically, so no test for a single node covers it.
        # Its node is analysed together with the chains, below.
        if any(layout.tasks[task].is_triggered for task in site.replicas):
            continue
        analyses[index] = analyse(site.node, list(site.replicas.values()))
        for task, bound_ns in _responses_ns(site, analyses[index]).items():
            known_ns[task, index] = bound_ns
    bounds = bound_chains(layout, [site.node for site in sites], replicas, known_ns)
    found = Verdicts([], [], [])
    for chain, latency, traffic in zip(layout.chains, bounds.chains, bounds.traffic, strict=True):
        found.chains.append(_check_chain(chain, latency, traffic, layout, sites))
    for index, site in enumerate(sites):
        tasks = [layout.tasks[task] for task in site.replicas]
        analysis = analyses.get(index) or _with_stages(site, index, layout, bounds)
        is_overloaded = _is_overloaded(site, site.replicas, layout)
        found.nodes.append(_node_row(site, tasks, analysis, is_overloaded))
        found.tasks.extend(_task_rows(site, tasks, analysis))
    return found


def _responses_ns(site: _Host, analysis: Analysis) -> dict[int, int | None]:
    """Return the bound on the response time of each task on a node, by the task's index.

    If the test finds the node schedulable but gives no bounds, each deadline serves as the bound.
    """
    pairs = zip(site.replicas.items(), analysis.bounds_ns, strict=True)
    return {
        task: periodic.deadline_ns if bound_ns is None and analysis.fits else bound_ns
        for (task, periodic), bound_ns in pairs
    }


def caveats(scenario: Scenario) -> list[str]:
    """Return words for each thing in this scenario that the verdicts do not take into account."""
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
    """Return each node with its replicas, whose costs allow for its speed and for any paging."""
    own = own_schedulers(layout.nodes, scheduler)
    # For each node, this holds the factor on the cost of each task there: the workload's scale
    # times the replica's share of the work.
    factors: list[dict[int, float]] = [{} for _ in layout.nodes]
    for workload, members in layout.workloads:
        for task in members:
            hosts = layout.tasks[task].nodes
            for host in hosts:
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
    """Return a chain's row for `check_chains`."""
    stages = [layout.tasks[stage] for stage in chain.stages]
    hosts = {node for stage in stages for node in stage.nodes}
    # These stages are released by their own timing, and not by a predecessor. A miss is certain
    # only if they release a job in every period.
    timed = sources(len(stages), () if chain.is_periodic else chain.edges)
    is_too_slow = latency.least_ns > chain.deadline_ns or traffic.own > 1
    is_too_heavy = any(_is_overloaded(sites[node], chain.stages, layout) for node in hosts)
    # A periodic chain's data can stay fresh although an overload costs it some jobs.
    is_too_heavy &= not chain.is_periodic
    if latency.bound_ns is not None and latency.bound_ns <= chain.deadline_ns:
        verdict = "schedulable"
    elif all(_is_lasting(stages[place]) for place in timed) and (is_too_slow or is_too_heavy):
        verdict = "unschedulable"
    else:
        verdict = "not proven"
    # The analysis takes a job that may cost less than its wcet to cost next to nothing. No run
    # would reach the resulting least latency, so it is left out.
    is_real = chain.communication == "let" or all(map(_has_full_cost, stages))
    least_ns = latency.least_ns if is_real else None
    times_ms = map(_ms, (chain.deadline_ns, least_ns, latency.bound_ns))
    link = link_name(traffic.link or (), [node.name for node in layout.nodes])
    row = (chain.name, *times_ms, link, 100 * traffic.of_all, verdict)
    return dict(zip(_CHAIN_COLUMNS, row, strict=True))


def _is_overloaded(site: _Host, tasks: Iterable[int], layout: Layout) -> bool:
    """Return whether these tasks' replicas on the node need more than its cores, on average.

    Only the tasks that release a job in every period count, and their overheads do not.
    """
    shares = {}
    for task in tasks:
        own = site.replicas.get(task)
        if own and _is_lasting(layout.tasks[task]):
            shares[task] = (own.cost_ns - site.node.context_switch_ns) / own.period_ns
    if sum(shares.values()) <= site.node.cores:
        return False  # Returning here avoids `sure_mean`, which has to sample random costs.
    means = {task: min(1, layout.tasks[task].cost.sure_mean) for task in shares}
    load = sum(share * means[task] for task, share in shares.items())
    return load > site.node.cores + _ROUNDING


def _with_stages(site: _Host, node: int, layout: Layout, bounds: Bounds) -> Analysis:
    """Return the analysis of a node that has triggered stages, from the bounds of the chains.

    The node fits if its other tasks meet their deadlines, and every triggered chain that crosses it
    meets its own. Otherwise it is not known whether it fits.
    """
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
    """Return a node's row for `check`.

    A failed test proves a miss only if the worst case is sure to occur. That needs tasks that start
    together, have no ties of rank, and release a job of full cost in every period.
    """
    node, periodic = site.node, list(site.replicas.values())
    load = utilisation(periodic) / node.cores
    has_stages = any(task.is_triggered for task in tasks)
    # A triggered stage's deadline only ranks its jobs, so on its node only the periods count.
    too_long = any(
        own.cost_ns > (own.period_ns if has_stages else min(own.deadline_ns, own.period_ns))
        for own in periodic
    )
    steady = all(_is_lasting(task) and _has_full_cost(task) for task in tasks)
    together = len({task.offset_ns + task.arrive_ns for task in tasks}) == 1
    ties = node.scheduler != "edf" and len({task.rank for task in periodic}) < len(periodic)
    exact = together and not ties and analysis.fits is not None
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
    """Return the row of each replica on a node, for the second table of `check`."""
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
    """Return whether each of the task's jobs costs the wcet that the tests assume, or more."""
    return not task.cost.spread and task.cost.largest >= 1


def _is_lasting(task: TaskSpec) -> bool:
    """Return whether the task releases a job in every period, and never leaves."""
    is_periodic = task.releases_ns is None and not task.levels[0].lasting_gap_ns
    return is_periodic and task.leave_ns is None


def _periodic(layout: Layout, index: int, node: NodeSpec, factor: float) -> Periodic:
    """Return a replica of the task with this index as the periodic task that the tests assume.

    A sporadic task counts as periodic at its shortest gap between releases, and a triggered stage
    has the period of its chain's source. `factor` multiplies the task's wcet.
    """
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
