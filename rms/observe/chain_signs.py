"""What the chains' monitors show of one suspect: how much time and how many instances it costs."""

import math
from statistics import fmean
from typing import NamedTuple

from qosdx.rms.conclusions import Target
from qosdx.rms.repository import Repository
from qosdx.sim.network import Ends
from qosdx.sim.readings import ChainReadings

_LEAST_HARM = 0.02  # about what waiting adds to a healthy stage


class ChainSigns(NamedTuple):
    """The features that a suspect has besides, in a scenario with chains."""

    is_link: float = 0.0
    link_delay_ratio: float = 1.0  # its messages' time over the declared
    link_loss_pct: float = 0.0
    # Of a stage or a link, in the last period; of a node, the most of any of its stages:
    chain_delay_pct: float = 0.0  # time beyond the declared, as a share of the chain's deadline
    chain_lost_pct: float = 0.0  # instances that ended there


def signs_of(target: Target, repository: Repository) -> ChainSigns:
    if target.kind == "link":
        return _of_link((target.number, target.other), repository)
    if target.kind == "cluster":
        return ChainSigns()
    tasks = [target.number] if target.kind == "task" else repository.residents[target.number]
    stages = [task for task in tasks if repository.tasks[task].chain is not None]
    return ChainSigns(
        chain_delay_pct=100 * max((stage_delay(repository, s) for s in stages), default=0.0),
        chain_lost_pct=100 * max((_stage_loss(repository, s) for s in stages), default=0.0),
    )


def harm(target: Target, chain: int, repository: Repository) -> float:
    """The share of the chain's deadline, plus that of its instances, lost where the suspect is.

    Several suspects can be faulty, and this tells which of them makes this chain late.
    """
    if target.kind == "link":
        signs = _of_link((target.number, target.other), repository)
        return max(_LEAST_HARM, (signs.chain_delay_pct + signs.chain_lost_pct) / 100)
    stages = repository.chains[chain].stages
    by_stage = {s: stage_delay(repository, s) + _stage_loss(repository, s) for s in stages}
    if target.kind == "cluster":
        return max(_LEAST_HARM, fmean(by_stage.values()))
    nodes = repository.hosts[target.number] if target.kind == "task" else [target.number]
    there = (lost for s, lost in by_stage.items() if any(n in nodes for n in repository.hosts[s]))
    return max(_LEAST_HARM, sum(there))


def stage_delay(repository: Repository, task: int) -> float:
    """Its time beyond that of its declared cost, as a share of its chain's deadline."""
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


def _of_link(ends: Ends, repository: Repository) -> ChainSigns:
    estimate = repository.links[ends]
    signs = ChainSigns(1.0, estimate.slowness, 100 * estimate.loss)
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
