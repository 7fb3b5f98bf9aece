"""Bounds the latency of each chain, and the response times of the tasks on its nodes, for `check`.

A *chain* is a graph of tasks, its *stages*, and a *hop* is the passage of a message between two of
them. In a *triggered* chain the end of one stage releases the next. In a *periodic* chain each
stage has its own period, and what is bounded is the age of the output.

This module translates a layout into the terms of `sim.analysis.holistic`, where a *part* is the
jobs of one replica on a node, or the messages of one route on a link. It then adds up the parts'
worst response times along each chain.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from qosdx.scenarios.wiring.layout import Layout
from qosdx.sim.analysis.holistic import Completions, Joined, Part, Releases, bound_responses
from qosdx.sim.analysis.one_core import Periodic
from qosdx.system.graphs import finish_times
from qosdx.system.network import Ends, routes
from qosdx.system.spec import FIXED_PRIORITIES, ChainSpec, NodeSpec, TaskSpec

Replica = tuple[int, int]  # A replica is known by the indexes of its task and its node.


class Latency(NamedTuple):
    """Limits on a triggered chain's latency, or on the largest age of a periodic chain's output.

    Attributes:
        least_ns: The lower limit.
        bound_ns: The upper limit, or None if the analysis finds none.
    """

    least_ns: int
    bound_ns: int | None


class LinkLoad(NamedTuple):
    """The load on the links of one chain, as shares of their bandwidth.

    Attributes:
        link: The two nodes of the chain's busiest link, or None if the chain crosses no link.
        of_all: The load that all chains together put on that link.
        own: The largest load that this chain alone puts on any link.
    """

    link: Ends | None
    of_all: float
    own: float


class Bounds(NamedTuple):
    """What the analysis of the chains has found.

    Attributes:
        chains: The limits on each chain's latency.
        traffic: The load on each chain's links.
        responses_ns: A bound on the response time of each replica on a node that has a stage, or
            None where the analysis finds none.
    """

    chains: list[Latency]
    traffic: list[LinkLoad]
    responses_ns: dict[Replica, int | None]


class _Step(NamedTuple):
    """A stage or a hop of a chain, which ends when all of its parts have ended.

    Attributes:
        parts: A part for each replica of the stage, or for each route of the hop.
        delays_ns: The fixed time that follows each part, which is a link's latency.
        excess_ns: What the analysis charges each part beyond its true cost.
    """

    parts: list[Part]
    delays_ns: list[int]
    excess_ns: list[int]

    @property
    def least_ns(self) -> int:
        """The shortest time that the step can take."""
        times_ns = zip(self.parts, self.delays_ns, strict=True)
        return max((part.least_ns + delay_ns for part, delay_ns in times_ns), default=0)

    @property
    def worst_ns(self) -> float:
        """The longest time that the step can take, or infinity if a part has no bound."""
        worst_ns = [
            math.inf if part.worst_ns is None else part.worst_ns + delay_ns - excess_ns
            for part, delay_ns, excess_ns in zip(
                self.parts, self.delays_ns, self.excess_ns, strict=True
            )
        ]
        return max(worst_ns, default=0)


def bound_chains(
    layout: Layout,
    nodes: Sequence[NodeSpec],
    replicas: Mapping[Replica, Periodic],
    known_ns: Mapping[Replica, int | None],
) -> Bounds:
    """Return the bounds of all chains, which are analysed together as they share nodes and links.

    Args:
        layout: The tasks at their initial places and levels, the chains and the network.
        nodes: The nodes, with any scheduler of a user's in place of the scenario's.
        replicas: The cost, period, deadline and rank of each replica.
        known_ns: The response-time bounds of the replicas on nodes that have a test of their own.
            Any other node is analysed here as if it had one core, and as if its jobs could run in
            any order unless its scheduler has fixed priorities.
    """
    used: set[int] = set()
    for spec in layout.tasks:
        if spec.chains:
            used.update(spec.nodes)
    parts: dict[Replica, Part] = {}
    released: dict[Part, Releases] = {}
    for (task, node), periodic in replicas.items():
        if node not in used:
            continue
        part = parts[task, node] = _on_node(layout.tasks[task], nodes[node], node, periodic)
        if (task, node) in known_ns:
            part.worst_ns = known_ns[task, node]
            part.busy_ns = None if part.worst_ns is None else [part.worst_ns]
        elif not layout.tasks[task].is_triggered:
            released[part] = Releases(periodic.period_ns)

    hops: dict[tuple[int, int], _Step] = {}  # Chains that share an edge share its messages.
    steps = []
    for chain in layout.chains:
        stages = [_stage(layout.tasks[task], task, parts) for task in chain.stages]
        pairs = [(chain.stages[sender], chain.stages[receiver]) for sender, receiver in chain.edges]
        for sender, receiver in pairs:
            hops.setdefault((sender, receiver), _hop(layout, sender, receiver))
        own_hops = [hops[pair] for pair in pairs]
        steps.append((stages, own_hops))
        periods_ns = [replicas[t, layout.tasks[t].nodes[0]].period_ns for t in chain.stages]
        _link_releases(chain, periods_ns, stages, own_hops, released)
    bound_responses(released)
    latencies = [
        _age(chain, layout, *own) if chain.is_periodic else _latency(chain, *own)
        for chain, own in zip(layout.chains, steps, strict=True)
    ]
    responses_ns = {replica: part.worst_ns for replica, part in parts.items()}
    return Bounds(latencies, _traffic([own for _, own in steps], released), responses_ns)


def _link_releases(
    chain: ChainSpec,
    periods_ns: Sequence[int],
    stages: Sequence[_Step],
    hops: Sequence[_Step],
    released: dict[Part, Releases],
) -> None:
    """Enter in `released` what releases each part of a chain, in the order in which data flow.

    A hop is released by the completions of its sender. A triggered stage is released once all of
    its inputs have arrived, or periodically if it has none.
    """
    inputs: list[list[Releases]] = [[] for _ in stages]
    for place, stage in enumerate(stages):
        releases = Releases(periods_ns[place])
        if not chain.is_periodic:
            releases = Joined(inputs[place]) if inputs[place] else releases
            released |= dict.fromkeys(stage.parts, releases)
        ends = Completions(releases, stage.parts)
        for (sender, receiver), hop in zip(chain.edges, hops, strict=True):
            if sender == place:
                released |= dict.fromkeys(hop.parts, ends)
                inputs[receiver].append(Completions(ends, hop.parts) if hop.parts else ends)


def _traffic(hops: Sequence[Sequence[_Step]], released: Mapping[Part, Releases]) -> list[LinkLoad]:
    """Return the load on each chain's links, given the hops of each chain."""

    def loads(parts: Sequence[Part]) -> dict[Any, Fraction]:
        found: dict[Any, Fraction] = defaultdict(Fraction)
        for part in dict.fromkeys(parts):  # A hop that several chains share counts once.
            found[part.resource] += Fraction(part.least_ns, released[part].period_ns)
        return found

    by_chain = []
    for own_hops in hops:
        by_chain.append([part for hop in own_hops for part in hop.parts])
    total = loads([part for parts in by_chain for part in parts])
    found = []
    for own in map(loads, by_chain):
        busiest = max(own, key=total.__getitem__, default=None)
        largest_own = max(own.values(), default=0)
        found.append(LinkLoad(busiest, float(total[busiest]), float(largest_own)))
    return found


def _on_node(task: TaskSpec, node: NodeSpec, index: int, periodic: Periodic) -> Part:
    """Return the part for a replica on the node with this index.

    A job preempts at most one other job, so its cost includes the overhead of resuming that one. A
    job that may cost less than its wcet is taken to need as little as 1 ns.
    """
    resume_ns = node.context_switch_ns + (node.core_migration_ns if node.cores > 1 else 0)
    least_ns = 1 if task.cost.spread or task.cost.largest < 1 else periodic.cost_ns
    rank = periodic.rank if node.scheduler in FIXED_PRIORITIES else 0
    return Part(index, periodic.cost_ns + resume_ns, least_ns, rank)


def _stage(task: TaskSpec, index: int, parts: Mapping[Replica, Part]) -> _Step:
    """Return the step for the task with this index, which has a part for each replica."""
    replicas = [parts[index, node] for node in task.nodes]
    return _Step(replicas, [0] * len(replicas), [0] * len(replicas))


def _hop(layout: Layout, one: int, other: int) -> _Step:
    """Return the step for the messages from the task `one` to the task `other`.

    A link is analysed like a node on which all messages have the same rank. On a link of unlimited
    bandwidth, a message takes no time to send.
    """
    sender, receiver = layout.tasks[one], layout.tasks[other]
    size_kb = sender.levels[sender.level].message_kb / len(sender.nodes) / len(receiver.nodes)
    step = _Step([], [], [])
    for ends in routes(sender.nodes, receiver.nodes):
        link = layout.network.link(ends)
        exact_ns = link.sending_ns(size_kb)
        # Even an empty message waits in the link's queue, so it is charged at least 1 ns.
        # `excess_ns` takes that charge off again.
        cost_ns = max(1, math.ceil(exact_ns)) if link.bandwidth_mbps else 0
        step.parts.append(Part(ends, cost_ns, math.floor(exact_ns)))
        step.delays_ns.append(link.latency_ns)
        step.excess_ns.append(cost_ns - math.ceil(exact_ns))
    return step


def _latency(chain: ChainSpec, stages: Sequence[_Step], hops: Sequence[_Step]) -> Latency:
    """Return a triggered chain's longest path by its steps' least times, and by their worst."""
    least_ns = [step.least_ns for step in stages], [step.least_ns for step in hops]
    worst_ns = [step.worst_ns for step in stages], [step.worst_ns for step in hops]
    return _limits(
        max(finish_times(chain.edges, *least_ns, chain.lags_ns)),
        max(finish_times(chain.edges, *worst_ns, chain.lags_ns)),
    )


def _age(
    chain: ChainSpec, layout: Layout, stages: Sequence[_Step], hops: Sequence[_Step]
) -> Latency:
    """Return the limits on a periodic chain's largest data age, and so on its reaction time.

    At worst, a value just misses each stage's read, and waits a whole period there. That gives the
    bound of Davare and others (2007), and under logical execution time ("let") the bound of Hamann
    and others (2017). At best, a value waits only for the slowest stage.
    """
    levels = [layout.tasks[task].levels[layout.tasks[task].level] for task in chain.stages]
    least_ns = max(level.period_ns for level in levels) + sum(hop.least_ns for hop in hops)
    bound_ns = sum(level.period_ns for level in levels) + sum(hop.worst_ns for hop in hops)
    for task, level, stage in zip(chain.stages, levels, stages, strict=True):
        earliest_ns = level.deadline_ns if chain.communication == "let" else 0
        least_ns += max(stage.least_ns, earliest_ns)
        bound_ns += max(stage.worst_ns, earliest_ns)
        if layout.tasks[task].abort_on_miss and stage.worst_ns > level.deadline_ns:
            bound_ns = math.inf  # Any number of its jobs in a row might be aborted.
    return _limits(least_ns, bound_ns)


def _limits(least_ns: float, bound_ns: float) -> Latency:
    """Return the limits in whole nanoseconds, with None in place of an infinite bound."""
    return Latency(int(least_ns), None if bound_ns == math.inf else int(bound_ns))
