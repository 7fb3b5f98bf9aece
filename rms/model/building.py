"""Builds the tables of a draft, which is a copy of the allocation on which changes are tried.

Most fields come from the scenario's declarations, and are filled in once. Only the table of links
depends on estimates, and is built again after each reading. `tables.py` describes the fields.
"""

import math
from typing import Any

import numpy as np

from qosdx.core.compiling import table
from qosdx.core.units import SECOND
from qosdx.rms.assumptions import discipline
from qosdx.rms.declared import HARD_STAKE, best_utility, stakes_of
from qosdx.rms.model import tables
from qosdx.rms.model.tables import NONE, DraftTables
from qosdx.rms.repository import Repository
from qosdx.system.graphs import depths
from qosdx.system.network import LinkSpec

# A change of level must gain this share of its task's utility, or noise would decide the levels.
_HYSTERESIS = 0.015
_LINKS = np.dtype(tables.DraftLink)
_LAST_KEY = 2**62  # The usual link has this key, which sorts after those of all others.


def empty_tables(repository: Repository, trust: Any, looks_ahead: bool, reach: int) -> Any:
    """Return the `DraftTables` of a draft in which no task is placed yet.

    Args:
        repository: The source of the declarations and settings.
        trust: The table of `Trust`, which several drafts may share.
        looks_ahead: Whether the draft describes the next minute or so, and not the next period.
        reach: The most levels by which one step of a search may change a task.
    """
    settings, width = repository.settings, repository.allocation.host_table.shape[1]
    terms = table(tables.Terms, 1)
    terms["looks_ahead"], terms["width"], terms["reach"] = looks_ahead, width, reach
    terms["overhead"], terms["headroom"] = repository.actions.replica_overhead, settings.headroom
    terms["raise_margin"] = 0.0 if looks_ahead else settings.raise_margin
    replicas = table(tables.DraftReplica, len(repository.tasks) * width)
    replicas["task"], ranks = np.divmod(np.arange(len(replicas)), width)
    replicas["is_first"], replicas["seen_misses"] = ranks == 0, math.nan
    stages, edges = _stages_and_edges(repository)
    chains_of_tasks = [chain for task in repository.tasks for chain in task.chains]
    return DraftTables(
        terms=terms,
        levels=_levels(repository),
        tasks=_tasks(repository, looks_ahead),
        replicas=replicas,
        nodes=_nodes(repository),
        chains=_chains(repository),
        links=link_table(repository),
        trust=trust,
        stages=stages,
        edges=edges,
        chains_of_tasks=np.array(chains_of_tasks, np.int64),
        chosen=np.zeros(len(repository.tasks), np.int64),
        stale=np.zeros(len(repository.nodes), np.int64),
    )


def _levels(repository: Repository) -> Any:
    rows = [
        (
            level.wcet_ns / SECOND,
            level.period_ns / SECOND,
            max(level.period_ns, level.lasting_gap_ns) / SECOND,
            level.deadline_ns / SECOND,
            level.memory_mb,
            level.utility,
            level.message_kb,
        )
        for task in repository.tasks
        for level in task.levels
    ]
    return np.array(rows, np.dtype(tables.DraftLevel))


def _tasks(repository: Repository, looks_ahead: bool) -> Any:
    specs, stakes = repository.tasks, np.array(repository.stakes)
    rows = table(tables.DraftTask, len(specs))
    rows["levels"] = [len(spec.levels) for spec in specs]
    rows["first_level"] = np.cumsum(rows["levels"]) - rows["levels"]
    rows["level"] = rows["levels"] - 1
    rows["chains"] = [len(spec.chains) for spec in specs]
    rows["first_chain"] = np.cumsum(rows["chains"]) - rows["chains"]
    rows["graph"] = [spec.chain if spec.is_triggered else NONE for spec in specs]
    for chain in repository.chains:
        rows["depth"][list(chain.stages)] = depths(len(chain.stages), chain.edges)
    rows["weight"] = [spec.weight for spec in specs]
    rows["priority"] = [spec.priority for spec in specs]
    rows["aborts"] = [spec.abort_on_miss for spec in specs]
    rows["cost_variance"] = [(spec.cost.spread / spec.cost.mean) ** 2 for spec in specs]
    rows["best"] = stakes_of(specs, repository.chains, hard_factor=1.0)
    rows["penalty"] = stakes - rows["best"]
    rows["first_ordered"] = [spec.level for spec in specs]
    rows["has_pause"] = repository.actions.qos_pause_ns > 0
    rows["down_node"] = NONE
    if not looks_ahead:
        paused_share = repository.actions.qos_pause_ns / repository.settings.horizon_ns
        rows["change_cost"] = _HYSTERESIS * rows["best"] + paused_share * stakes
    return rows


def _nodes(repository: Repository) -> Any:
    specs = repository.nodes
    rows = table(tables.DraftNode, len(specs))
    rows["discipline"] = [discipline(spec) for spec in specs]
    rows["cores"] = [spec.cores for spec in specs]
    rows["speed"] = [spec.speed for spec in specs]
    rows["switch_s"] = [spec.context_switch_ns / SECOND for spec in specs]
    rows["ranks_spin"] = [spec.ranks_spin for spec in specs]
    rows["capacity_mb"] = [spec.memory_mb for spec in specs]
    rows["replica"] = NONE
    return rows


def _chains(repository: Repository) -> Any:
    specs = repository.chains
    rows = table(tables.DraftChain, len(specs))
    lengths = np.array([len(spec.stages) for spec in specs], np.int64)
    rows["first_stage"], rows["last_stage"] = lengths.cumsum() - lengths, lengths.cumsum() - 1
    rows["is_periodic"] = [spec.is_periodic for spec in specs]
    rows["is_let"] = [spec.communication == "let" for spec in specs]
    rows["deadline_s"] = [spec.deadline_ns / SECOND for spec in specs]
    rows["weight"] = [spec.weight for spec in specs]
    rows["best"] = [best_utility(spec, repository.tasks) for spec in specs]
    rows["penalty"] = rows["best"] * [HARD_STAKE - 1 if spec.hard else 0 for spec in specs]
    return rows


def _stages_and_edges(repository: Repository) -> tuple[Any, Any]:
    """Return the tables of all chains' stages and of their edges, one chain after another."""
    tasks: list[int] = []
    lags_s, pairs = [], []
    for chain in repository.chains:
        first = len(tasks)
        tasks += chain.stages
        lags_s += [lag_ns / SECOND for lag_ns in chain.lags_ns]
        pairs += [(first + sender, first + receiver) for sender, receiver in chain.edges]
    senders, receivers = np.array(pairs, np.int64).reshape(-1, 2).T
    stages, edges = table(tables.DraftStage, len(tasks)), table(tables.DraftEdge, len(pairs))
    stages["task"], stages["mean_s"], stages["worst_s"] = tasks, lags_s, lags_s
    stages["outputs"] = np.bincount(senders, minlength=len(tasks))
    stages["first_edge"] = np.cumsum(stages["outputs"]) - stages["outputs"]
    edges["receiver"] = receivers
    _, first_edges = np.unique(receivers, return_index=True)
    edges["is_first"][first_edges] = True
    return stages, edges


def link_table(repository: Repository) -> Any:
    """Return the table of links, sorted by their keys.

    It has a row for each link that was declared on its own or has been measured. A last row stands
    for all other links.
    """
    network, rows = repository.network, []
    for ends in sorted({*network.special, *repository.links}):
        estimate = repository.links[ends]
        key = ends[0] * len(repository.nodes) + ends[1]
        rows.append(_link(key, network.link(ends), estimate.slowness, estimate.loss))
    rows.append(_link(_LAST_KEY, network.usual, 1.0, 0.0))
    return np.array(rows, _LINKS)


def _link(
    key: int, spec: LinkSpec, slowness: float, loss: float
) -> tuple[int, float, float, float]:
    """Return the fields of a `DraftLink`, with the declared times stretched by `slowness`."""
    return key, slowness * spec.latency_ns / SECOND, slowness * spec.sending_ns(1) / SECOND, loss
