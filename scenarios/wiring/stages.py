"""Turns the tables of chains into graphs of tasks, and fills in what a chain gives its stages."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from qosdx.scenarios.files.chain_tables import ChainTable, NetworkTable
from qosdx.system.graphs import longest_paths
from qosdx.system.network import INSTANT, LinkSpec, NetworkSpec, ends_of
from qosdx.system.spec import ChainSpec, NodeSpec, TaskSpec


def with_chains(
    tables: Sequence[ChainTable], tasks: Sequence[TaskSpec]
) -> tuple[list[ChainSpec], list[TaskSpec]]:
    """Return the chains, and the tasks with what they have as stages filled in."""
    index_of, tasks = {task.name: at for at, task in enumerate(tasks)}, list(tasks)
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
    """Give a graph's stages the rate of its sources, and each a share of its deadline.

    The share is the stage's part in the work of the longest path through it. So the shares along
    any path add up to the deadline at most. A stage that states a deadline keeps it.
    """
    first, costs_ns = stages[0].levels[-1], [task.levels[-1].wcet_ns for task in stages]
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
    """With each special link's keys filled in from the network's."""
    if table is None:
        return INSTANT
    index_of = {node.name: at for at, node in enumerate(nodes)}
    special = {
        ends_of(*(index_of[end] for end in link.between)): LinkSpec(
            table.latency_ns if link.latency_ns is None else link.latency_ns,
            link.bandwidth_mbps or table.bandwidth_mbps,
        )
        for link in table.links
    }
    return NetworkSpec(LinkSpec(table.latency_ns, table.bandwidth_mbps), special)
