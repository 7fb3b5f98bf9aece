"""What the chains' monitors show of one suspect: how much time and how many instances it costs."""

import math

from qosdx.rms.assumptions import assumed_paging
from qosdx.rms.beliefs import Target
from qosdx.rms.repository import Repository
from qosdx.system.features import ChainFeatures
from qosdx.system.network import Ends
from qosdx.system.readings import ChainReadings

_LEAST_HARM = 0.02  # Waiting adds about this share of the deadline even to a healthy stage.


def signs_of(target: Target, repository: Repository) -> ChainFeatures:
    """Return the features that a suspect has in a scenario with chains."""
    if target.kind == "link":
        return _of_link(target.which, repository)
    if target.kind == "cluster":
        return ChainFeatures()
    tasks = [target.which] if target.kind == "task" else repository.residents[target.which]
    stages = [task for task in tasks if repository.tasks[task].chain is not None]
    return ChainFeatures(
        chain_delay_pct=100 * max((stage_delay(repository, s) for s in stages), default=0.0),
        chain_lost_pct=100 * max((_stage_loss(repository, s) for s in stages), default=0.0),
    )


def harm(target: Target, chain: int, repository: Repository) -> float:
    """Return the share of the chain's deadline, plus that of its instances, that a suspect costs.

    Several suspects can be faulty, and this tells which of them makes this chain late. It is what
    the chain loses where the suspect is, times the part that the suspect's own state explains.
    """
    if target.kind == "link":
        signs = _of_link(target.which, repository)
        return max(_LEAST_HARM, (signs.chain_delay_pct + signs.chain_lost_pct) / 100)
    there = repository.chains[chain].stages
    if target.kind != "cluster":
        nodes = set(repository.hosts[target.which]) if target.kind == "task" else {target.which}
        there = tuple(stage for stage in there if nodes.intersection(repository.hosts[stage]))
    lost = sum(stage_delay(repository, stage) + _stage_loss(repository, stage) for stage in there)
    pace = _pace(target, chain, repository)
    return max(_LEAST_HARM, lost * (1 - min(1.0, pace)))


def _pace(target: Target, chain: int, repository: Repository) -> float:
    """Return how fast the stages there would run if this suspect alone were faulty; 1 is usual."""
    estimates, number = repository.estimates, target.which
    if target.kind == "cluster":
        return 1 / max(1.0, estimates.cluster_input.item())
    if target.kind == "node":
        left = 0.0 if repository.lost[number] else max(0.0, 1 - estimates.foreign_cpu.item(number))
        return left / max(1.0, estimates.node_ratio.item(number))
    node, ratio = repository.hosts[number][0], max(1.0, repository.standouts.tasks[number].ratio)
    paging = assumed_paging(repository.memory.item(node)) if estimates.leak_mb[number] else 1.0
    if repository.tasks[number].chain == chain:
        return 1 / ratio / paging
    excess_cpu = (ratio - 1) * repository.allocation.declared_cpu.item(number)
    return max(0.0, 1 - excess_cpu / repository.nodes[node].capacity) / paging


def stage_delay(repository: Repository, task: int) -> float:
    """Return a stage's time beyond its declared cost, as a share of its chain's deadline."""
    spec, hosts = repository.tasks[task], repository.hosts[task]
    assert spec.chain is not None
    seen_ns = _seen(repository).stage_ns.item(task)
    if math.isnan(seen_ns):
        return 0.0
    cost_ns = spec.levels[repository.level[task]].wcet_ns * repository.actions.share(len(hosts))
    declared_ns = cost_ns / min(repository.nodes[node].speed for node in hosts)
    return (seen_ns - declared_ns) / repository.chains[spec.chain].deadline_ns


def _stage_loss(repository: Repository, task: int) -> float:
    seen = _seen(repository)
    return seen.lost_in_stage.item(task) / max(1, seen.ended[repository.tasks[task].chain])


def _of_link(ends: Ends, repository: Repository) -> ChainFeatures:
    estimate = repository.links[ends]
    signs = ChainFeatures(1.0, estimate.slowness, 100 * estimate.loss)
    reading = next((each for each in _seen(repository).links if each.ends == ends), None)
    if reading is None:
        return signs
    crossing = [c for at, c in enumerate(repository.chains) if ends in repository.links_of(at)]
    delay_ns = reading.delay_ns - repository.links.declared_ns(reading) if reading.arrived else 0
    return signs._replace(
        chain_delay_pct=100 * delay_ns / min(chain.deadline_ns for chain in crossing),
        chain_lost_pct=100 * reading.lost / (reading.lost + reading.arrived),
    )


def _seen(repository: Repository) -> ChainReadings:
    assert repository.readings is not None and repository.readings.chains is not None
    return repository.readings.chains
