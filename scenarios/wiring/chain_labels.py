"""The fault that accounts for a chain's alarm. Only labels, scores and controls see it."""

from collections.abc import Collection
from itertools import pairwise
from math import inf
from typing import cast

from qosdx.scenarios.wiring.labels import Truth, effect_of, load_under, residents_of
from qosdx.sim.cluster import Cluster, Victim
from qosdx.sim.engine.chain import Chain
from qosdx.sim.engine.links import link_slowness
from qosdx.sim.engine.node import MOST_STOLEN, Node
from qosdx.sim.engine.task import Task
from qosdx.sim.faults.fault import Injection
from qosdx.sim.paging import paging_slowness
from qosdx.system.network import routes

_NOTABLE = 0.05  # of the deadline, or of the instances

Faults = Collection[Injection]


def chain_truth(cluster: Cluster, index: int, on_node: Truth) -> Truth:
    """The live fault that adds most to the chain's latency and losses. A crash comes first.

    A fault's part is the mean of its effect alone and its effect on top of the others.
    """
    chain = cluster.chains[index]
    nodes = [cluster.nodes[node] for hosts in chain.hosts() for node in hosts]
    victims: list[Victim] = [*nodes, *(replica.task for node in nodes for replica in node.replicas)]
    victims += [cluster.links[ends] for ends in chain.links()]
    live = cast(list[Injection], list(dict.fromkeys(s for each in victims for s in each.effects)))
    free, actual = _harm(cluster, chain, ()), _harm(cluster, chain, live)
    parts = {}
    for fault in live:
        without = _harm(cluster, chain, [other for other in live if other is not fault])
        parts[fault] = (_harm(cluster, chain, [fault]) - free + actual - without) / 2
        if any(effect_of([fault], node.effects).down for node in nodes):
            parts[fault] = inf
    notable = [fault for fault in live if parts[fault] >= _NOTABLE]
    return on_node._replace(
        injection=max(notable, key=parts.__getitem__, default=None), parts=parts
    )


def _harm(cluster: Cluster, chain: Chain, faults: Faults) -> float:
    """If only `faults` were live: its latency over its deadline, plus the share that it loses."""
    hosts, latency_ns, delivered = chain.hosts(), 0.0, 1.0
    for task, own in zip(chain.stages, hosts, strict=True):
        latency_ns += max((_stage_ns(task, cluster.nodes[node], faults) for node in own), default=0)
    for sender, (senders, receivers) in zip(chain.stages, pairwise(hosts), strict=False):
        size_kb, hop_ns = sender.spec.levels[sender.level].message_kb, 0.0
        for ends in routes(senders, receivers):
            link = cluster.links[ends]
            effect = effect_of(faults, link.effects)
            sending_ns = link.spec.sending_ns(size_kb / len(senders) / len(receivers))
            hop_ns = max(hop_ns, (link.spec.latency_ns + sending_ns) * link_slowness(effect))
            delivered *= 1 - effect.loss
        latency_ns += hop_ns
    return latency_ns / chain.spec.deadline_ns + 1 - delivered


def _stage_ns(task: Task, node: Node, faults: Faults) -> float:
    """Its job on what spinning threads and foreign processes leave, stretched by any overload."""
    residents, own = residents_of(node), effect_of(faults, task.effects)
    cpu, memory = load_under(node, residents, faults)
    stolen, _ = load_under(node, [each._replace(cpu=0.0) for each in residents], faults)
    cost_ns = task.spec.levels[task.level].wcet_ns * task.spec.cost.mean * task.share
    work_ns = cost_ns * task.workload * own.input * own.item_cost
    speed = node.spec.speed * effect_of(faults, node.effects).speed * (1 - min(stolen, MOST_STOLEN))
    return work_ns / speed * paging_slowness(memory) * max(1.0, cpu)
