"""What a chain gives its stages: the rate of the first, and a share of the deadline."""

from collections.abc import Sequence
from dataclasses import replace

from qosdx.scenarios.files.chain_tables import ChainTable, NetworkTable
from qosdx.system.network import INSTANT, LinkSpec, NetworkSpec, ends_of
from qosdx.system.spec import ChainSpec, NodeSpec, TaskSpec


def with_chains(
    tables: Sequence[ChainTable], tasks: Sequence[TaskSpec]
) -> tuple[list[ChainSpec], list[TaskSpec]]:
    """The chains, and the tasks with their stages filled in. There 0 is a time not given."""
    index_of, chains, tasks = {task.name: at for at, task in enumerate(tasks)}, [], list(tasks)
    for number, table in enumerate(tables):
        stages = tuple(index_of[name] for name in table.stages)
        chains.append(ChainSpec(table.name, stages, table.deadline_ns, table.weight, table.hard))
        first = tasks[stages[0]].levels[-1]
        period_ns = first.period_ns or table.deadline_ns  # of a chain with a single release
        work_ns = sum(tasks[stage].levels[-1].wcet_ns for stage in stages)
        for stage in stages:
            task = tasks[stage]
            share_ns = max(1, table.deadline_ns * task.levels[-1].wcet_ns // work_ns)
            levels = tuple(
                replace(
                    level,
                    period_ns=period_ns,
                    lasting_gap_ns=first.lasting_gap_ns,
                    deadline_ns=level.deadline_ns or share_ns,
                )
                for level in task.levels
            )
            tasks[stage] = replace(
                task, levels=levels, chain=number, weight=table.weight, hard=table.hard
            )
    return chains, tasks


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
