"""What a scenario declares: nodes, tasks with their QoS levels, chains, and what actions cost."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise

from qosdx.core.schema import Count, Duration, NonNegative, Share, Table, written
from qosdx.core.units import SECOND
from qosdx.system.costs import Cost
from qosdx.system.graphs import Edge

# A node breaks ties between jobs of equal rank by one of these rules. docs/model.md describes them.
TIES = ("release", "simso-edf", "simso-rm", "simso-mono")
# A chain's stages pass their data on in one of these ways. All but the first are periodic.
COMMUNICATIONS = ("trigger", "implicit", "let")
# A spinning thread takes its share from all jobs, or only from those that do not outrank its task.
SPINS = ("share", "priority")
FIXED_PRIORITIES = ("fp", "rm", "dm")  # Under these schedulers, a task's jobs all have one rank.


@dataclass(frozen=True, slots=True)
class Level:
    """One quality at which a task can run."""

    wcet_ns: int
    period_ns: int
    deadline_ns: int
    memory_mb: float = 0.0
    utility: float = 1.0
    lasting_gap_ns: int = 0  # A sporadic task's releases are this far apart when it is busiest.
    message_kb: float = 0.0  # Each job of a stage sends this much to each next stage.

    @property
    def cpu(self) -> float:
        """The share of a core of speed 1 that the level takes for more than a moment."""
        return self.wcet_ns / max(self.period_ns, self.lasting_gap_ns)


@dataclass(frozen=True, slots=True, eq=False)
class TaskSpec:
    """A task as declared. `levels` run from the lowest quality to the highest."""

    name: str
    levels: tuple[Level, ...]
    nodes: tuple[int, ...]  # Its replicas start on these nodes.
    level: int
    weight: float = 1.0
    offset_ns: int = 0
    priority: int = 0
    abort_on_miss: bool = True
    hard: bool = False
    cost: Cost = field(default_factory=Cost)
    releases_ns: tuple[int, ...] | None = None  # Only a sporadic task lists its releases.
    arrive_ns: int = 0
    leave_ns: int | None = None
    pinned: bool = False
    chains: tuple[int, ...] = ()  # It is a stage of these. Only a periodic stage can have several.
    communication: str = ""  # This is that of its chains, if it has any.
    max_replicas: int | None = None  # Without a limit of its own, `ActionCosts` has the limit.

    @property
    def chain(self) -> int | None:
        """The first of the chains of which it is a stage, or None."""
        return self.chains[0] if self.chains else None

    @property
    def is_triggered(self) -> bool:
        """Whether a graph releases its jobs. Its own deadline then only ranks them."""
        return self.communication == "trigger"


@dataclass(frozen=True, slots=True, eq=False)
class ChainSpec:
    """A chain as declared. `stages` are the indexes of its tasks, each after its predecessors."""

    name: str
    stages: tuple[int, ...]
    edges: tuple[Edge, ...]  # These are pairs of places in `stages`, sorted by their senders.
    lags_ns: tuple[int, ...]  # A graph's source is released so long after its earliest source.
    deadline_ns: int
    weight: float = 1.0
    hard: bool = False
    communication: str = "trigger"

    @property
    def is_periodic(self) -> bool:
        """Whether each stage has its own period, so that the deadline is on the age of the data."""
        return self.communication != "trigger"

    @property
    def is_line(self) -> bool:
        """Whether one path leads through all of its stages, without a fork or a join."""
        return self.edges == tuple(pairwise(range(len(self.stages))))


@dataclass(frozen=True, slots=True, eq=False)
class NodeSpec:
    """A node as declared."""

    name: str
    scheduler: str = "edf"
    speed: float = 1.0
    memory_mb: float = 1024.0
    idle_w: float = 100.0
    busy_w: float = 200.0
    sleep_w: float = 5.0
    cores: int = 1
    ties: str = "release"
    context_switch_ns: int = 0
    core_migration_ns: int = 0
    cost_noise: float = 0.0
    cost_noise_time_ns: int = 3 * SECOND
    spin: str = "share"

    @property
    def ranks_spin(self) -> bool:
        """Whether a job is spared a spinning thread if it outranks that thread's task."""
        return self.spin == "priority" and self.scheduler in FIXED_PRIORITIES

    @property
    def capacity(self) -> float:
        """The node's CPU, counted in cores of speed 1. Loads and readings are shares of this."""
        return self.speed * self.cores

    def spin_within_a_core(self, spin_cpu: float, job_cpu: float) -> float:
        """Return what a task can burn beside its jobs, since it gets at most one of many cores."""
        return spin_cpu if self.cores == 1 else min(spin_cpu, max(0.0, self.speed - job_cpu))


class ActionCosts(Table):
    """What the manager's actions cost."""

    qos_ns: Duration = written("100ms")
    """Time until a new QoS level takes effect."""
    qos_pause_ns: Duration = written("0s")
    """Time that the task is then down, to reconfigure: the cost of a change of level."""
    migration_ns: Duration = written("3s")
    """Time that a replica is down while it moves, is added or is dropped."""
    migration_per_gb_ns: Duration = written("0s")
    """More time for a move, for each 1,000 MB that the replica holds."""
    restart_ns: Duration = written("10s")
    """Time that a task is down while it restarts, or starts anew after a crash."""
    wake_ns: Duration = written("10s")
    """Extra time when the destination is asleep."""
    max_replicas: Count = 3
    """Most replicas of a task that has no `max_replicas` of its own."""
    replica_overhead: NonNegative = 0.12
    """Work that each further replica adds, as a share of the task's."""
    failure: Share = 0.0
    """Probability that an action takes its time and then has no effect."""

    def move_ns(self, memory_mb: float) -> int:
        """Return how long a replica with this much memory is down while it moves."""
        return self.migration_ns + round(self.migration_per_gb_ns * memory_mb / 1000)

    def most_replicas(self, limits: Iterable[int | None]) -> int:
        """Return how many replicas any task may have, given each one's own limit or None."""
        return max([self.max_replicas, *filter(None, limits)])

    def share(self, replicas: int) -> float:
        """Return the part of a task's work that each replica does, given their number."""
        return (1 + self.replica_overhead * (replicas - 1)) / replicas
