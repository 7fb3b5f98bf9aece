"""How long the planner expects a stage or a hop to take, from the estimates of load and links."""

from collections.abc import Sequence
from typing import NamedTuple

from qosdx.rms.plan.claims import Figures, Replica, work_and_spin
from qosdx.rms.plan.draft import Draft
from qosdx.rms.repository import Repository
from qosdx.sim.network import routes
from qosdx.sim.schedulers import SCHEDULERS
from qosdx.sim.spec import TaskSpec

_LEAST_LEFT = 0.05  # of a node, whatever else takes it
_KEEPS_UP = 0.9  # of its period; past that, a job or a message often waits for the one before it
_BACKLOG = 4  # the power of that excess by which its time then grows


class Hop(NamedTuple):
    """From one stage to the next."""

    times_ns: list[float]  # by the sender's level
    delivered: float  # the chance that all its messages arrive


class _Demand(NamedTuple):
    """What a replica asks of its node."""

    task: int
    rank: float
    scale: float  # a job's time on an empty core, over its declared cost
    cpu: float  # of its jobs, as a share of the node
    spin: float


class Site:
    """A node with these replicas. `full` is the load up to which the planner fills it."""

    def __init__(
        self, draft: Draft, figures: Figures, node: int, replicas: Sequence[Replica], full: float
    ) -> None:
        repository = draft.repository
        self._tasks, self._spec = repository.tasks, repository.nodes[node]
        self._demands = {each.task: _demand(draft, figures, node, each) for each in replicas}
        stolen = repository.estimates.foreign_cpu.item(node)
        stolen += sum(each.spin for each in self._demands.values())
        self._left = max(_LEAST_LEFT, 1 - stolen)
        # Its levels will be refitted, so its jobs' load counts as no more than full.
        self._per_cpu = 1 / max(self._left, sum(d.cpu for d in self._demands.values()) / full)

    def stage_ns(self, task: int) -> list[float]:
        """By level: its job's time on what the tasks that outrank it leave of a core."""
        own, spec = self._demands[task], self._tasks[task]
        ahead = self._per_cpu * sum(
            other.cpu
            for other in self._demands.values()
            if other.rank <= own.rank and self._tasks[other.task].chain != spec.chain
        )
        speed = self._left * (1 - ahead**self._spec.cores)
        scale = own.scale / max(_LEAST_LEFT, speed)
        return [_with_backlog(each.wcet_ns * scale, each.cpu * scale) for each in spec.levels]


def _demand(draft: Draft, figures: Figures, node: int, replica: Replica) -> _Demand:
    """A scheduler that is not ours may put any task first."""
    repository, task = draft.repository, replica.task
    host, spec = repository.nodes[node], repository.tasks[task]
    level, scheduler = spec.levels[draft.level(task)], SCHEDULERS.get(host.scheduler)
    work, spin, guessed = map(float, work_and_spin(figures, task, replica.cured))
    spin = (0.0 if replica.restarted else spin) + guessed if replica.first else 0.0
    work *= repository.actions.share(replica.of_how_many)
    scale = work * repository.slowness(node) / host.speed
    rank = scheduler(spec, level, 0) if scheduler else 0
    return _Demand(task, rank, scale, level.cpu * scale / host.cores, spin / host.capacity)


def hop(
    repository: Repository, sender: TaskSpec, senders: Sequence[int], receivers: Sequence[int]
) -> Hop:
    """It takes as long as its slowest message. Within a node it takes no time."""
    times_ns, delivered = [0.0] * len(sender.levels), 1.0
    for ends in routes(senders, receivers):
        link, estimate = repository.network.link(ends), repository.links[ends]
        delivered *= 1 - estimate.loss
        for at, level in enumerate(sender.levels):
            size_kb = level.message_kb / len(senders) / len(receivers)
            sending_ns = link.sending_ns(size_kb) * estimate.slowness
            time_ns = _with_backlog(sending_ns, sending_ns * level.cpu / level.wcet_ns)
            times_ns[at] = max(times_ns[at], time_ns + link.latency_ns * estimate.slowness)
    return Hop(times_ns, delivered)


def _with_backlog(time_ns: float, load: float) -> float:
    """`load` is that time as a share of the period."""
    return time_ns * max(1.0, load / _KEEPS_UP) ** _BACKLOG
