"""Computes how much time and how many instances each suspect costs a chain.

A *chain* is a set of tasks, its *stages*, under one end-to-end deadline, and an *instance* is one
pass through it. A *suspect* is a task, a node, a link or the cluster that may be at fault. A
*delay* is time beyond the declared, as a share of the chain's deadline. A suspect's *harm* is the
delay plus the share of lost instances that it explains, and it ranks the suspects of a late chain.
"""

import math

from qosdx.rms.assumptions import assumed_paging
from qosdx.rms.beliefs import Target
from qosdx.rms.repository import Repository
from qosdx.system.features import ChainFeatures
from qosdx.system.graphs import longest_paths
from qosdx.system.network import Ends, link_name, links_along
from qosdx.system.readings import ChainReadings

# No harm is rated lower, since waiting adds about this share of the deadline even to a healthy
# stage.
_LEAST_HARM = 0.02

# A link is reported if it loses messages. It is also reported if its harm reaches `_NOTABLE_HARM`
# and it is `_NOTABLE_SLOWNESS` times slower than declared, which queues alone seldom make it.
_NOTABLE_HARM, _NOTABLE_SLOWNESS = 0.1, 3.0


def signs_of(target: Target, repository: Repository) -> ChainFeatures:
    """Return the features that a suspect has in a scenario with chains."""
    if target.kind == "link":
        return _of_link(target.which, repository)
    if target.kind == "cluster":
        return ChainFeatures()
    tasks = [target.which] if target.kind == "task" else repository.residents[target.which]
    stages = [(task, chain) for task in tasks for chain in repository.tasks[task].chains]
    return ChainFeatures(
        chain_delay_pct=100 * max((_stage_delay(repository, *s) for s in stages), default=0.0),
        chain_lost_pct=100 * max((_stage_loss(repository, *s) for s in stages), default=0.0),
    )


def harm(target: Target, chain: int, repository: Repository) -> float:
    """Return what a suspect costs a chain: a share of its deadline plus a share of its instances.

    Several suspects can be faulty at once, and the harm tells which of them makes this chain late.
    It is the chain's delay and loss at the suspect's place, times the part that the suspect's own
    state explains. For example, a stage that needs four times its CPU explains 75%.
    """
    if target.kind == "link":
        return max(_LEAST_HARM, _harm_of_link(target.which, chain, repository))
    harms = _harms_of_stages(repository, chain)
    if target.kind != "cluster":
        nodes = set(repository.hosts[target.which]) if target.kind == "task" else {target.which}
        harms = {s: own for s, own in harms.items() if nodes.intersection(repository.hosts[s])}
    lost = sum(delay + loss for delay, loss in harms.values())
    pace = _pace(target, chain, repository)
    return max(_LEAST_HARM, lost * (1 - min(1.0, pace)))


def link_sign(chain: int, repository: Repository) -> str:
    """Return words that describe the chain's most harmful slow or lossy link, or "" if none."""
    harms = {ends: _harm_of_link(ends, chain, repository) for ends in repository.links_of(chain)}
    for ends in sorted(harms, key=harms.__getitem__, reverse=True):
        link = repository.links[ends]
        name = link_name(ends, [node.name for node in repository.nodes])
        if harms[ends] >= _NOTABLE_HARM and link.slowness >= _NOTABLE_SLOWNESS:
            return f"messages on the link {name} take {link.slowness:.0f} times as long"
        if _of_link(ends, repository).chain_lost_pct:
            return f"the link {name} loses {link.loss:.0%} of its messages"
    return ""


def most_harmful_stage(repository: Repository, chain: int) -> int:
    """Return the stage that delays a graph most, or that adds most to the age of a chain's data."""
    harms = _harms_of_stages(repository, chain)
    if repository.chains[chain].is_periodic:
        return max(harms, key=lambda stage: sum(harms[stage]))
    return max(harms, key=lambda stage: harms[stage][0])


def _harms_of_stages(repository: Repository, chain: int) -> dict[int, tuple[float, float]]:
    """Return for each stage the delay and the losses by which it harms the chain."""
    spec, harms = repository.chains[chain], {}
    limits, _ = _most_that_counts(repository, chain)
    for stage, limit in zip(spec.stages, limits, strict=True):
        delay, loss = _stage_delay(repository, stage, chain), _stage_loss(repository, stage, chain)
        level = repository.tasks[stage].levels[repository.level[stage]]
        if spec.communication == "let":  # Its output waits for its deadline anyway.
            overrun_ns = _seen(repository).stage_ns.item(stage) - level.deadline_ns
            delay = overrun_ns / spec.deadline_ns if overrun_ns > 0 else 0.0
        if spec.is_periodic and loss < 1:  # Each job that is lost in a row adds a period.
            loss = min(1.0, loss / (1 - loss) * level.period_ns / spec.deadline_ns)
        harms[stage] = min(delay, limit), loss
    return harms


def _harm_of_link(ends: Ends, chain: int, repository: Repository) -> float:
    """Return the delay plus the share of lost messages by which a link harms the chain."""
    signs, (_, limits) = _of_link(ends, repository), _most_that_counts(repository, chain)
    hops = zip(_links_by_edge(repository, chain), limits, strict=True)
    limit = max((limit for links, limit in hops if ends in links), default=math.inf)
    return (min(signs.chain_delay_pct, 100 * limit) + signs.chain_lost_pct) / 100


def _most_that_counts(repository: Repository, chain: int) -> tuple[list[float], list[float]]:
    """Return two lists of the largest delay that counts as harm: by stage, and by edge.

    On the critical path, all delay counts. On another branch, delay counts only as far as that
    branch would itself miss the deadline.
    """
    spec, seen = repository.chains[chain], _seen(repository)
    if spec.is_line:
        return [math.inf] * len(spec.stages), [math.inf] * len(spec.edges)
    stages_ns = [max(0.0, seen.stage_ns.item(stage)) for stage in spec.stages]  # NaN becomes 0.
    delays_ns = {link.ends: link.delay_ns for link in seen.links if link.arrived}
    hops_ns = [
        max((delays_ns.get(ends, 0.0) for ends in links), default=0.0)
        for links in _links_by_edge(repository, chain)
    ]
    of_stages, of_edges = longest_paths(spec.edges, stages_ns, hops_ns, spec.lags_ns)
    critical_ns = max(of_stages) - 1  # Sums along one path can differ by their rounding.

    def limit(path_ns: float) -> float:
        return math.inf if path_ns >= critical_ns else max(0.0, path_ns / spec.deadline_ns - 1)

    return [*map(limit, of_stages)], [*map(limit, of_edges)]


def _links_by_edge(repository: Repository, chain: int) -> list[list[Ends]]:
    """Return for each edge of the chain the links that its messages cross."""
    spec = repository.chains[chain]
    hosts = [repository.hosts[stage] for stage in spec.stages]
    return [links_along(hosts, [edge]) for edge in spec.edges]


def _pace(target: Target, chain: int, repository: Repository) -> float:
    """Return the relative speed of the affected stages if this suspect alone were faulty.

    The result is 1 for a healthy suspect, and 0 for one that stops the stages.
    """
    estimates, number = repository.estimates, target.which
    if target.kind == "cluster":
        return 1 / max(1.0, estimates.cluster_input.item())
    if target.kind == "node":
        left = 0.0 if repository.lost[number] else max(0.0, 1 - estimates.foreign_cpu.item(number))
        return left / max(1.0, estimates.node_ratio.item(number))
    node = repository.hosts[number][0]
    ratio = max(1.0, repository.standouts.tasks[number].ratio)
    paging = assumed_paging(repository.memory.item(node)) if estimates.leak_mb[number] else 1.0
    if chain in repository.tasks[number].chains:
        return 1 / ratio / paging
    excess_cpu = (ratio - 1) * repository.allocation.declared_cpu.item(number)
    return max(0.0, 1 - excess_cpu / repository.nodes[node].capacity) / paging


def _stage_delay(repository: Repository, task: int, chain: int) -> float:
    """Return a stage's time beyond its declared cost, as a share of its chain's deadline."""
    spec, hosts = repository.tasks[task], repository.hosts[task]
    seen_ns = _seen(repository).stage_ns.item(task)
    if math.isnan(seen_ns):
        return 0.0
    cost_ns = spec.levels[repository.level[task]].wcet_ns * repository.actions.share(len(hosts))
    declared_ns = cost_ns / min(repository.nodes[node].speed for node in hosts)
    return (seen_ns - declared_ns) / repository.chains[chain].deadline_ns


def _stage_loss(repository: Repository, task: int, chain: int) -> float:
    """Return the share of a graph's instances, or of a periodic stage's jobs, lost in the stage."""
    spec, lost = repository.tasks[task], _seen(repository).lost_in_stage.item(task)
    if spec.is_triggered:
        return lost / max(1, _seen(repository).ended[chain])
    period_ns = spec.levels[repository.level[task]].period_ns
    return min(1.0, lost / max(1, repository.monitoring.period_ns // period_ns))


def _of_link(ends: Ends, repository: Repository) -> ChainFeatures:
    """Return a link's features. Its delay is a share of the tightest deadline that it serves."""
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
    """Return the latest readings of the chains."""
    assert repository.readings is not None and repository.readings.chains is not None
    return repository.readings.chains
