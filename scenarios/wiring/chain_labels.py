"""Works out which fault is really to blame for an alarm of a chain.

A *chain* is a graph of tasks, its *stages*, with one deadline from end to end. A *hop* is the
passage of a message from one stage to the next, and an *instance* is one pass through the chain. A
fault's *harm* is the latency that it adds, as a share of the deadline, plus the share of the
instances that it loses. Harm is computed from the simulator's true state, so it reaches only the
tables, the scores, and the control managers `oracle` and `wrong`.
"""

from collections.abc import Collection
from math import inf

from qosdx.scenarios.wiring.labels import (
    Truth,
    effect_of,
    faults_on,
    load_under,
    residents_of,
    victims_on,
)
from qosdx.sim.cluster import Cluster, Victim
from qosdx.sim.engine.chain import Chain
from qosdx.sim.engine.links import link_slowness
from qosdx.sim.engine.node import MOST_STOLEN, Node
from qosdx.sim.engine.task import Task
from qosdx.sim.faults.fault import Injection
from qosdx.sim.paging import paging_slowness
from qosdx.system.graphs import Edge, finish_times
from qosdx.system.network import routes
from qosdx.system.spec import FIXED_PRIORITIES

# A fault becomes a label only if it costs this share of the deadline, or of the instances.
_NOTABLE = 0.05

Faults = Collection[Injection]
_FaultKey = tuple[Injection, ...]  # A set of faults has this form as the key of a cache.


def chain_truth(cluster: Cluster, index: int, on_node: Truth) -> Truth:
    """Return the truth at a chain's alarm, in which the most harmful fault is to blame.

    Args:
        cluster: The cluster in its present state.
        index: The index of the chain.
        on_node: The truth on the alarm's node, whose CPU and memory loads are kept.
    """
    parts = chain_parts(cluster, cluster.chains[index])
    notable = [fault for fault, part in parts.items() if part >= _NOTABLE]
    largest = max(notable, key=parts.__getitem__, default=None)
    return on_node._replace(injection=largest, parts=parts)


def chain_parts(cluster: Cluster, chain: Chain) -> dict[Injection, float]:
    """Return the harm that each live fault does to a chain.

    A fault's part is the mean of two harms: the one that it does alone, and the one that it adds to
    the other faults. The crash of a stage's node has infinity, so that it takes precedence.
    """
    live, harm = faults_on(victims_along(chain, cluster)), _Harm(cluster, chain)
    if not live:
        return {}
    nodes = [cluster.nodes[node] for hosts in chain.hosts() for node in hosts]
    free, actual = harm.under(()), harm.under(live)
    parts = {}
    for fault in live:
        without = harm.under([other for other in live if other is not fault])
        parts[fault] = (harm.under([fault]) - free + actual - without) / 2
        if any(effect_of([fault], node.effects).down for node in nodes):
            parts[fault] = inf
    return parts


def victims_along(chain: Chain, cluster: Cluster) -> list[Victim]:
    """Return all that a fault can strike to affect a chain: its nodes, their tasks, its links."""
    nodes = [cluster.nodes[node] for hosts in chain.hosts() for node in hosts]
    tasks = [replica.task for node in nodes for replica in node.replicas]
    return [*nodes, *tasks, *(cluster.links[ends] for ends in chain.links())]


class _Harm:
    """Estimates the harm that any set of faults would do to a chain as it is placed now.

    Most faults touch only one stage or hop. So the result for each stage and hop is cached under
    the faults that touch it, and is not computed again for sets that differ only elsewhere.
    """

    def __init__(self, cluster: Cluster, chain: Chain) -> None:
        self._cluster = cluster
        self._chain = chain
        self._hosts = chain.hosts()
        nodes = (cluster.nodes[node] for own in self._hosts for node in own)
        self._touching = {node.index: faults_on(victims_on(node)) for node in nodes}
        self._stages_ns: dict[tuple[Task, int, _FaultKey], float] = {}
        self._hops: dict[tuple[Edge, _FaultKey], tuple[float, float]] = {}
        self._on_links = faults_on(cluster.links[ends] for ends in chain.links())

    def under(self, faults: Faults) -> float:
        """Return the chain's latency over its deadline, plus the share of instances that it loses.

        Only `faults` are taken to be live. A graph's latency is that of its longest path, so a
        fault on a shorter path adds no latency.
        """
        spec = self._chain.spec
        stages_ns, hops_ns = [], []
        delivered = 1.0
        for task, hosts in zip(self._chain.stages, self._hosts, strict=True):
            stage_ns = max([self._in_stage_ns(task, node, faults) for node in hosts], default=0.0)
            if spec.is_periodic:
                stage_ns, written = _as_periodic(task, stage_ns)
                delivered *= written
            stages_ns.append(stage_ns)
        on_links = tuple([fault for fault in self._on_links if fault in faults])
        for edge in spec.edges:
            if (edge, on_links) not in self._hops:
                self._hops[edge, on_links] = self._of_hop(edge, on_links)
            hop_ns, arriving = self._hops[edge, on_links]
            hops_ns.append(hop_ns)
            delivered *= arriving
        latency_ns = max(finish_times(spec.edges, stages_ns, hops_ns, spec.lags_ns))
        return latency_ns / spec.deadline_ns + 1 - delivered

    def _in_stage_ns(self, task: Task, node: int, faults: Faults) -> float:
        """Return the time of a stage's job on one node under these faults, and cache it."""
        here = tuple([fault for fault in self._touching[node] if fault in faults])
        if (task, node, here) not in self._stages_ns:
            self._stages_ns[task, node, here] = _stage_ns(task, self._cluster.nodes[node], here)
        return self._stages_ns[task, node, here]

    def _of_hop(self, edge: Edge, faults: Faults) -> tuple[float, float]:
        """Return the time of the hop's slowest message, and the chance that all of them arrive."""
        sender = self._chain.stages[edge[0]]
        senders, receivers = self._hosts[edge[0]], self._hosts[edge[1]]
        size_kb = sender.spec.levels[sender.level].message_kb
        hop_ns, delivered = 0.0, 1.0
        for ends in routes(senders, receivers):
            link = self._cluster.links[ends]
            effect = effect_of(faults, link.effects)
            sending_ns = link.spec.sending_ns(size_kb / len(senders) / len(receivers))
            hop_ns = max(hop_ns, (link.spec.latency_ns + sending_ns) * link_slowness(effect))
            delivered *= 1 - effect.loss
        return hop_ns, delivered


def _as_periodic(task: Task, stage_ns: float) -> tuple[float, float]:
    """Return a periodic stage's time from read to write, and the share of its jobs that write.

    A job that is aborted at its deadline writes nothing. Under logical execution time ("let"), a
    job writes no earlier than at its deadline.
    """
    deadline_ns = task.spec.levels[task.level].deadline_ns
    if task.spec.abort_on_miss and stage_ns > deadline_ns:
        return deadline_ns, 0.0
    return max(stage_ns, deadline_ns if task.spec.communication == "let" else 0), 1.0


def _stage_ns(task: Task, node: Node, faults: Faults) -> float:
    """Return an estimate of the time that a stage's job takes on a node under these faults.

    The job runs on the CPU that spinning threads and foreign processes leave. If the node is
    overloaded, the job of a triggered stage is stretched by the load. A periodic stage then
    overruns its period, but only work of its own or a higher priority counts towards that load.
    """
    residents, own = residents_of(node), effect_of(faults, task.effects)
    behind = _outranked_by(task, node)
    # On such a node, the spinning thread of a lower-priority task waits for the stage. Only a first
    # replica spins, so clearing `first` leaves that thread out.
    if node.row.ranks_spin:
        residents = [r._replace(first=False) if r.task in behind else r for r in residents]
    if not task.spec.is_triggered:
        residents = [r._replace(cpu=0.0) if r.task in behind else r for r in residents]
    cpu, memory = load_under(node, residents, faults)
    # What remains of the load without any job is the CPU that threads and foreign processes steal.
    idle = [each._replace(cpu=0.0) for each in residents if each.task.effects]
    stolen, _ = load_under(node, idle, faults)
    level = task.spec.levels[task.level]
    cost_ns = level.wcet_ns * task.spec.cost.mean * task.share
    work_ns = cost_ns * task.workload * own.input * own.item_cost
    speed = node.spec.speed * effect_of(faults, node.effects).speed * (1 - min(stolen, MOST_STOLEN))
    job_ns = work_ns / speed * paging_slowness(memory)
    if cpu <= 1:
        return job_ns
    return job_ns * cpu if task.spec.is_triggered else max(job_ns, level.period_ns * cpu)


def _outranked_by(task: Task, node: Node) -> set[Task]:
    """Return the node's tasks of a lower fixed priority than this one."""
    if node.spec.scheduler not in FIXED_PRIORITIES or node.row.asks_ranks:
        return set()
    ranks = {replica.task: replica.row.rank_base for replica in node.replicas}
    return {other for other, rank in ranks.items() if rank > ranks[task]}
