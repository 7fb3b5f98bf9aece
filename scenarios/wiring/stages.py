"""Builds a layout's chains and network from the scenario's tables.

A *chain* is a graph of tasks, its *stages*, with one deadline from end to end. In a *triggered*
chain the end of one stage releases the next, and only the *sources*, which have no predecessor,
have a period. In a *periodic* chain every stage has a period of its own.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from qosdx.scenarios.files.chain_tables import ChainTable, NetworkTable
from qosdx.system.graphs import longest_paths
from qosdx.system.network import INSTANT, LinkSpec, NetworkSpec, ends_of
from qosdx.system.spec import ChainSpec, NodeSpec, TaskSpec


def with_chains(
    tables: Sequence[ChainTable], tasks: Sequence[TaskSpec]
) -> tuple[list[ChainSpec], list[TaskSpec]]:
    """Return the chains, and a copy of the tasks in which each stage knows its chains.

    A stage takes over its chain's way of communication, and is hard if the chain is. Its weight is
    the sum of the weights of its chains.
    """
    index_of = {task.name: at for at, task in enumerate(tasks)}
    tasks = list(tasks)
    chains = [_chain(table, tasks, index_of) for table in tables]
    for number, chain in enumerate(chains):
        stages = [tasks[stage] for stage in chain.stages]
        if not chain.is_periodic:
            stages = _with_timing(chain, stages)
        for index, task in zip(chain.stages, stages, strict=True):
            tasks[index] = replace(
                task,
                chains=(*task.chains, number),
                communication=chain.communication,
                weight=chain.weight + (task.weight if task.chains else 0),
                hard=task.hard or chain.hard,
            )
    return chains, tasks


def _chain(table: ChainTable, tasks: Sequence[TaskSpec], index_of: Mapping[str, int]) -> ChainSpec:
    """Return one chain. Its edges are pairs of positions among its own stages.

    A source's lag is the time by which its offset follows that of the earliest source.
    """
    places = {name: place for place, name in enumerate(table.tasks)}
    sources = [] if table.is_periodic else table.sources
    offsets_ns = {name: tasks[index_of[name]].offset_ns for name in sources}
    earliest_ns = min(offsets_ns.values(), default=0)
    return ChainSpec(
        table.name,
        stages=tuple(index_of[name] for name in places),
        edges=tuple(sorted((places[sender], places[receiver]) for sender, receiver in table.pairs)),
        lags_ns=tuple(offsets_ns.get(name, earliest_ns) - earliest_ns for name in places),
        deadline_ns=table.deadline_ns,
        weight=table.weight,
        hard=table.hard,
        communication=table.communication,
    )


def _with_timing(chain: ChainSpec, stages: Sequence[TaskSpec]) -> list[TaskSpec]:
    """Return a triggered chain's stages, each with the sources' period and a deadline.

    A stage that states no deadline gets a share of the chain's: its part in the work of the longest
    path through it. So the shares along any path add up to the chain's deadline at most.
    """
    first = stages[0].levels[-1]  # The first stage is always a source.
    costs_ns = [task.levels[-1].wcet_ns for task in stages]
    period_ns = first.period_ns or chain.deadline_ns  # A source with one release has no period.
    paths_ns, _ = longest_paths(chain.edges, costs_ns, [0] * len(chain.edges))
    timed = []
    for task, cost_ns, path_ns in zip(stages, costs_ns, paths_ns, strict=True):
        share_ns = max(1, chain.deadline_ns * cost_ns // int(path_ns))
        levels = tuple(
            replace(
                level,
                period_ns=period_ns,
                lasting_gap_ns=first.lasting_gap_ns,
                deadline_ns=level.deadline_ns or share_ns,
            )
            for level in task.levels
        )
        timed.append(replace(task, levels=levels))
    return timed


def network_of(table: NetworkTable | None, nodes: Sequence[NodeSpec]) -> NetworkSpec:
    """Return the network. A listed link takes the network's value for each key that it omits.

    Without a `[network]` table, messages take no time.
    """
    if table is None:
        return INSTANT
    index_of = {node.name: at for at, node in enumerate(nodes)}
    special = {}
    for link in table.links:
        ends = ends_of(*(index_of[end] for end in link.between))
        latency_ns = table.latency_ns if link.latency_ns is None else link.latency_ns
        special[ends] = LinkSpec(latency_ns, link.bandwidth_mbps or table.bandwidth_mbps)
    return NetworkSpec(LinkSpec(table.latency_ns, table.bandwidth_mbps), special)
