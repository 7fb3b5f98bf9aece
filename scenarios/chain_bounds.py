"""Before any run: a bound on each chain's latency, and on the responses of the tasks beside it."""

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

Replica = tuple[int, int]  # A replica is known by its task and its node.


class Latency(NamedTuple):
    """Limits on the latency of a graph's instances, or on the largest age of a chain's output."""

    least_ns: int
    bound_ns: int | None


class LinkLoad(NamedTuple):
    """The load on the busiest link of a chain, as shares of its bandwidth."""

    link: Ends | None
    of_all: float
    own: float  # This is the most that the chain itself puts on any link.


class Bounds(NamedTuple):
    """What the analysis has found. None means that it has no bound."""

    chains: list[Latency]
    traffic: list[LinkLoad]
    responses_ns: dict[Replica, int | None]  # These cover the nodes that have stages.


class _Step(NamedTuple):
    """A stage or a hop. It ends when all its parts have, each after a further delay."""

    parts: list[Part]
    delays_ns: list[int]
    excess_ns: list[int]  # The analysis charges each part this much beyond its true cost.

    @property
    def least_ns(self) -> int:
        times_ns = zip(self.parts, self.delays_ns, strict=True)
        return max((part.least_ns + delay_ns for part, delay_ns in times_ns), default=0)

    @property
    def worst_ns(self) -> float:
        worst_ns = [
            math.inf if part.worst_ns is None else part.worst_ns + delay_ns - excess_ns
            for part, delay_ns, excess_ns in zip(*self, strict=True)
        ]
        return max(worst_ns, default=0)


def bound_chains(
    layout: Layout,
    nodes: Sequence[NodeSpec],
    replicas: Mapping[Replica, Periodic],
    known_ns: Mapping[Replica, int | None],
) -> Bounds:
    """Bound all chains together, since they share nodes and links.

    `known_ns` holds the bounds of the replicas on nodes that have a test of their own. Any other
    node counts as one core, and a scheduler without fixed priorities as any order of jobs.
    """
    used = {node for task in layout.tasks if task.chains for node in task.nodes}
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
        steps.append((stages, [hops[pair] for pair in pairs]))
        periods_ns = [replicas[t, layout.tasks[t].nodes[0]].period_ns for t in chain.stages]
        _link_releases(chain, periods_ns, *steps[-1], released)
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
    """Enter in `released` what releases each part of a chain, in the order in which data flow."""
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
    """Return the load on each chain's busiest link, given the hops of each."""

    def loads(parts: Sequence[Part]) -> dict[Any, Fraction]:
        found: dict[Any, Fraction] = defaultdict(Fraction)
        for part in dict.fromkeys(parts):
            found[part.resource] += Fraction(part.least_ns, released[part].period_ns)
        return found

    by_chain = [[part for hop in own for part in hop.parts] for own in hops]
    total, found = loads([part for own in by_chain for part in own]), []
    for own in map(loads, by_chain):
        link = max(own, key=total.__getitem__, default=None)
        found.append(LinkLoad(link, float(total[link]), float(max(own.values(), default=0))))
    return found


def _on_node(task: TaskSpec, node: NodeSpec, index: int, periodic: Periodic) -> Part:
    """A job preempts at most one other, and is charged for that one's return."""
    resume_ns = node.context_switch_ns + (node.core_migration_ns if node.cores > 1 else 0)
    least_ns = 1 if task.cost.spread or task.cost.largest < 1 else periodic.cost_ns
    rank = periodic.rank if node.scheduler in FIXED_PRIORITIES else 0
    return Part(index, periodic.cost_ns + resume_ns, least_ns, rank)


def _stage(task: TaskSpec, index: int, parts: Mapping[Replica, Part]) -> _Step:
    replicas = [parts[index, node] for node in task.nodes]
    return _Step(replicas, [0] * len(replicas), [0] * len(replicas))


def _hop(layout: Layout, one: int, other: int) -> _Step:
    """A link is a resource whose messages all have one rank. Without a limit they need none."""
    sender, receiver = layout.tasks[one], layout.tasks[other]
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


def _latency(chain: ChainSpec, stages: Sequence[_Step], hops: Sequence[_Step]) -> Latency:
    """Return the longest path through a graph's least times, and that through its worst ones."""
    least_ns = [step.least_ns for step in stages], [step.least_ns for step in hops]
    worst_ns = [step.worst_ns for step in stages], [step.worst_ns for step in hops]
    return _limits(
        max(finish_times(chain.edges, *least_ns, chain.lags_ns)),
        max(finish_times(chain.edges, *worst_ns, chain.lags_ns)),
    )


def _age(
    chain: ChainSpec, layout: Layout, stages: Sequence[_Step], hops: Sequence[_Step]
) -> Latency:
    """Return the limits on a periodic chain's largest age, and so on its largest reaction time.

    At worst, a value just misses each stage's read. That gives the bound of Davare and others
    (2007), and under LET that of Hamann and others (2017). At best, it waits only for the slowest.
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
    return Latency(int(least_ns), None if bound_ns == math.inf else int(bound_ns))
