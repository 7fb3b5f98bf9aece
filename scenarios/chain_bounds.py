"""Before any run: a bound on each chain's latency, and on the responses of the tasks beside it."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import Any, NamedTuple

from qosdx.scenarios.wiring.layout import Layout
from qosdx.sim.analysis.holistic import Completions, Part, Releases, bound_responses
from qosdx.sim.analysis.one_core import Periodic
from qosdx.system.network import Ends, routes
from qosdx.system.spec import ChainSpec, NodeSpec, TaskSpec

FIXED_PRIORITIES = ("fp", "rm", "dm")

Replicas = Mapping[tuple[int, int], Periodic]  # by task and node


class Latency(NamedTuple):
    """Of a chain's instances."""

    least_ns: int
    bound_ns: int | None


class LinkLoad(NamedTuple):
    """On the busiest link of a chain, as shares of its bandwidth."""

    link: Ends | None
    of_all: float
    own: float  # the most that the chain itself puts on any link


class Bounds(NamedTuple):
    """None where the analysis finds no bound."""

    chains: list[Latency]
    traffic: list[LinkLoad]
    responses_ns: dict[tuple[int, int], int | None]  # by task and node, on the chains' nodes


class _Step(NamedTuple):
    """A stage or a hop. It ends when all its parts have, each after a further delay."""

    parts: list[Part]
    delays_ns: list[int]
    excess_ns: list[int]  # what the analysis charges a part beyond its true cost


def bound_chains(layout: Layout, nodes: Sequence[NodeSpec], replicas: Replicas) -> Bounds:
    """A node counts as one core, and a scheduler without fixed priorities as any order of jobs."""
    used = {node for task in layout.tasks if task.chain is not None for node in task.nodes}
    parts = {
        (task, node): _on_node(layout.tasks[task], nodes[node], node, periodic)
        for (task, node), periodic in replicas.items()
        if node in used
    }
    released = {
        part: Releases(replicas[task, node].period_ns)
        for (task, node), part in parts.items()
        if layout.tasks[task].chain is None
    }
    paths = [_steps(chain, layout, parts) for chain in layout.chains]
    for chain, steps in zip(layout.chains, paths, strict=True):
        head = chain.stages[0]
        releases = Releases(replicas[head, layout.tasks[head].nodes[0]].period_ns)
        for step in steps:
            released |= dict.fromkeys(step.parts, releases)
            releases = Completions(releases, step.parts) if step.parts else releases
    bound_responses(released)
    responses_ns = {key: part.worst_ns for key, part in parts.items()}
    return Bounds([*map(_latency, paths)], _traffic(paths, released), responses_ns)


def _traffic(paths: Sequence[Sequence[_Step]], released: Mapping[Part, Releases]) -> list[LinkLoad]:
    loads: list[dict[Any, Fraction]] = [defaultdict(Fraction) for _ in paths]
    total: dict[Any, Fraction] = defaultdict(Fraction)
    for own, steps in zip(loads, paths, strict=True):
        for part in (part for hop in steps[1::2] for part in hop.parts):
            share = Fraction(part.least_ns, released[part].period_ns)
            own[part.resource] += share
            total[part.resource] += share
    busiest = [max(own, key=total.__getitem__, default=None) for own in loads]
    return [
        LinkLoad(link, float(total[link]), float(max(own.values(), default=0)))
        for link, own in zip(busiest, loads, strict=True)
    ]


def _on_node(task: TaskSpec, node: NodeSpec, index: int, periodic: Periodic) -> Part:
    """A job preempts at most one other, and is charged for that one's return."""
    resume_ns = node.context_switch_ns + (node.core_migration_ns if node.cores > 1 else 0)
    least_ns = 1 if task.cost.spread or task.cost.largest < 1 else periodic.cost_ns
    rank = periodic.rank if node.scheduler in FIXED_PRIORITIES else 0
    return Part(index, periodic.cost_ns + resume_ns, least_ns, rank)


def _steps(chain: ChainSpec, layout: Layout, parts: Mapping[tuple[int, int], Part]) -> list[_Step]:
    """Its stages and hops, in order."""
    stages = [[parts[task, node] for node in layout.tasks[task].nodes] for task in chain.stages]
    steps = [_stage(stages[0])]
    for (sender, receiver), stage in zip(pairwise(chain.stages), stages[1:], strict=True):
        hop = _hop(layout.tasks[sender], layout.tasks[receiver], layout)
        steps += hop, _stage(stage)
    return steps


def _stage(replicas: list[Part]) -> _Step:
    return _Step(replicas, [0] * len(replicas), [0] * len(replicas))


def _hop(sender: TaskSpec, receiver: TaskSpec, layout: Layout) -> _Step:
    """A link is a resource whose messages all have one rank. Without a limit they need none."""
    size_kb = sender.levels[sender.level].message_kb / len(sender.nodes) / len(receiver.nodes)
    step = _Step([], [], [])
    for ends in routes(sender.nodes, receiver.nodes):
        link = layout.network.link(ends)
        exact_ns = link.sending_ns(size_kb)
        # Even an empty message waits for its turn.
        cost_ns = max(1, math.ceil(exact_ns)) if link.bandwidth_mbps else 0
        step.parts.append(Part(ends, cost_ns, math.floor(exact_ns)))
        step.delays_ns.append(link.latency_ns)
        step.excess_ns.append(cost_ns - math.ceil(exact_ns))
    return step


def _latency(steps: Sequence[_Step]) -> Latency:
    least_ns, bound_ns = 0, 0.0
    for step in steps:
        parts = list(zip(*step, strict=True))
        least_ns += max((part.least_ns + delay_ns for part, delay_ns, _ in parts), default=0)
        worst_ns = [
            math.inf if part.worst_ns is None else part.worst_ns + delay_ns - excess_ns
            for part, delay_ns, excess_ns in parts
        ]
        bound_ns += max(worst_ns, default=0)
    return Latency(least_ns, None if bound_ns == math.inf else int(bound_ns))
