"""How long the planner expects a stage or a hop to take, from the estimates of load and links."""

from collections.abc import Iterable
from typing import NamedTuple

from qosdx.rms.assumptions import assumed_rank
from qosdx.rms.plan.claims import Figures, PlannedReplica, work_and_spin
from qosdx.rms.plan.draft import Draft
from qosdx.system.network import routes

_LEAST_LEFT = 0.05  # of a node, whatever else takes it
_KEEPS_UP = 0.9  # of its period; past that, a job or a message often waits for the one before it
_BACKLOG = 4  # the power of that excess by which its time then grows

Times = tuple[float, ...]  # in nanoseconds, by a stage's level


class Hop(NamedTuple):
    """From one stage to the next."""

    times_ns: Times  # the sender's level decides the size of its messages
    delivered: float  # the chance that they all arrive


class _Demand(NamedTuple):
    """What a replica asks of its node."""

    task: int
    chain: int | None
    rank: float
    scale: float  # a job's time on an empty core, over its declared cost
    cpu: float  # of its jobs, as a share of the node
    spin: float


class Latencies:
    """For one search, which asks the same again and again. It fills a node up to `full`."""

    def __init__(self, draft: Draft, figures: Figures, full: float) -> None:
        self._draft = draft
        self._repository = draft.repository
        self._figures = figures
        self._full = full
        self._demands: dict[tuple[int, PlannedReplica], _Demand] = {}
        self._hops: dict[tuple[int, tuple[int, ...], tuple[int, ...]], Hop] = {}

    def of_stages(self, node: int, replicas: Iterable[PlannedReplica]) -> dict[int, Times]:
        """Each stage's job, on what the tasks that outrank it leave of a core."""
        repository, demands = self._repository, [self._demand(node, each) for each in replicas]
        stolen = repository.estimates.foreign_cpu.item(node) + sum([d.spin for d in demands])
        left = max(_LEAST_LEFT, 1 - stolen)
        # Its levels will be refitted, so its jobs' load counts as no more than full.
        whole = max(left, sum([each.cpu for each in demands]) / self._full)
        found = {}
        for own in demands:
            if own.chain is not None:
                ahead = sum([d.cpu for d in demands if d.rank <= own.rank and d.chain != own.chain])
                speed = left * (1 - (ahead / whole) ** repository.nodes[node].cores)
                scale, levels = (
                    own.scale / max(_LEAST_LEFT, speed),
                    repository.tasks[own.task].levels,
                )
                found[own.task] = tuple(
                    [_backlogged(x.wcet_ns * scale, x.cpu * scale) for x in levels]
                )
        return found

    def of_hop(self, sender: int, senders: tuple[int, ...], receivers: tuple[int, ...]) -> Hop:
        """It takes as long as its slowest message. Within a node it takes no time."""
        if (sender, senders, receivers) in self._hops:
            return self._hops[sender, senders, receivers]
        repository, levels = self._repository, self._repository.tasks[sender].levels
        times_ns, delivered = [0.0] * len(levels), 1.0
        for ends in routes(senders, receivers):
            link, estimate = repository.network.link(ends), repository.links[ends]
            delivered *= 1 - estimate.loss
            for at, level in enumerate(levels):
                size_kb = level.message_kb / len(senders) / len(receivers)
                sending_ns = link.sending_ns(size_kb) * estimate.slowness
                time_ns = _backlogged(sending_ns, sending_ns * level.cpu / level.wcet_ns)
                times_ns[at] = max(times_ns[at], time_ns + link.latency_ns * estimate.slowness)
        found = self._hops[sender, senders, receivers] = Hop(tuple(times_ns), delivered)
        return found

    def _demand(self, node: int, replica: PlannedReplica) -> _Demand:
        if (node, replica) in self._demands:
            return self._demands[node, replica]
        repository, task = self._repository, replica.task
        host, spec = repository.nodes[node], repository.tasks[task]
        level = spec.levels[self._draft.level(task)]
        work, spin, guessed = map(float, work_and_spin(self._figures, task, replica.cured))
        if replica.restarted:
            spin = 0.0
        work *= repository.actions.share(replica.of_how_many)
        scale = work * repository.slowness(node) / host.speed
        found = self._demands[node, replica] = _Demand(
            task=task,
            chain=spec.chain,
            rank=assumed_rank(host.scheduler, spec, level),
            scale=scale,
            cpu=level.cpu * scale / host.cores,
            spin=(spin + guessed) / host.capacity if replica.first else 0.0,
        )
        return found


def _backlogged(time_ns: float, load: float) -> float:
    """`load` is that time as a share of the period."""
    return time_ns if load <= _KEEPS_UP else time_ns * (load / _KEEPS_UP) ** _BACKLOG
