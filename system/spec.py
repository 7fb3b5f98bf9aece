"""What a scenario declares: nodes, tasks with their QoS levels, chains, and what actions cost.

These records never change during a run. The simulator builds its cluster from them, and the manager
is given them too. A task runs as one or more *replicas*, which share its work. A *chain* is a graph
of tasks, its *stages*, with one deadline from end to end.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise

from qosdx.core.schema import Count, Duration, NonNegative, Share, Table, written
from qosdx.core.units import SECOND
from qosdx.system.costs import Cost
from qosdx.system.graphs import Edge

# A node breaks ties between jobs of equal rank by one of these rules. Under "release" the older job
# runs first. The others copy the schedulers of SimSo, as docs/reference/model.md describes.
TIES = ("release", "simso-edf", "simso-rm", "simso-mono")
# A chain's stages pass their data on in one of these ways. Under "trigger" each stage releases the
# next. Under "implicit" and "let" (logical execution time), each stage has a period of its own.
COMMUNICATIONS = ("trigger", "implicit", "let")
# A spinning thread takes its share from all jobs, or only from those that do not outrank its task.
SPINS = ("share", "priority")
FIXED_PRIORITIES = ("fp", "rm", "dm")  # Under these schedulers, a task's jobs all have one rank.


@dataclass(frozen=True, slots=True)
class Level:
    """One quality of service (QoS) at which a task can run.

    Attributes:
        wcet_ns: The CPU time of one job on a core of speed 1, at the declared size of input.
            Faults, the workload and the task's random cost multiply it.
        period_ns: The time between two releases. For a sporadic task it is the shortest gap between
            its releases, unless the scenario states a period.
        deadline_ns: The time from a job's release to its deadline.
        memory_mb: The memory that each replica of the task holds.
        utility: The worth of this level. A job on time earns the task's weight, times this utility,
            times the period.
        lasting_gap_ns: The mean time between a sporadic task's releases in its busiest stretch. It
            is 0 for a periodic task.
        message_kb: The size of the message that each job of a stage sends to each next stage.

    Examples:
        >>> from qosdx.sim import Level
        >>> Level(wcet_ns=4_000_000, period_ns=20_000_000, deadline_ns=20_000_000).cpu
        0.2
    """

    wcet_ns: int
    period_ns: int
    deadline_ns: int
    memory_mb: float = 0.0
    utility: float = 1.0
    lasting_gap_ns: int = 0  # A sporadic task's releases are this far apart when it is busiest.
    message_kb: float = 0.0  # Each job of a stage sends this much to each next stage.

    @property
    def cpu(self) -> float:
        """The level's utilisation: the share of a core of speed 1 that it needs over time."""
        return self.wcet_ns / max(self.period_ns, self.lasting_gap_ns)


@dataclass(frozen=True, slots=True, eq=False)
class TaskSpec:
    """A task as the scenario declares it. Schedulers and managers read it, and it never changes.

    Attributes:
        name: The task's name, which is unique in the scenario.
        levels: The task's QoS levels, from the lowest quality to the highest.
        nodes: The indexes of the nodes on which the task's replicas start.
        level: The index in `levels` of the level at which the task starts.
        weight: How much the task matters. It multiplies the utility that each job earns. A stage
            has the sum of its chains' weights.
        offset_ns: The time from the task's arrival to its first periodic release.
        priority: The task's priority under the scheduler `fp`, where the larger wins.
        abort_on_miss: Whether a job is aborted at its deadline. If not, it completes late.
        hard: Whether a missed deadline counts as a failure of the system.
        cost: The distribution of the random factor on each job's `wcet_ns`.
        releases_ns: The times of a sporadic task's releases, in order. A periodic task has None.
        arrive_ns: The time at which the task arrives and asks for admission.
        leave_ns: The time at which the task leaves, or None if it stays.
        pinned: Whether managers are forbidden to move or replicate the task.
        chains: The indexes of the chains of which the task is a stage. Only a periodic stage can be
            in several.
        communication: How the task's chains pass data on: "trigger", "implicit" or "let". It is ""
            for a task that is in no chain.
        max_replicas: The most replicas that the task may have. With None, the scenario's
            `actions.max_replicas` applies.
    """

    name: str
    levels: tuple[Level, ...]
    nodes: tuple[int, ...]
    level: int
    weight: float = 1.0
    offset_ns: int = 0
    priority: int = 0
    abort_on_miss: bool = True
    hard: bool = False
    cost: Cost = field(default_factory=Cost)
    releases_ns: tuple[int, ...] | None = None
    arrive_ns: int = 0
    leave_ns: int | None = None
    pinned: bool = False
    chains: tuple[int, ...] = ()
    communication: str = ""
    max_replicas: int | None = None

    @property
    def chain(self) -> int | None:
        """The index of the first chain of which the task is a stage, or None if it is in none."""
        return self.chains[0] if self.chains else None

    @property
    def is_triggered(self) -> bool:
        """Whether the task is a stage of a chain in which each stage releases the next.

        Such a task's own deadline only ranks its jobs. The chain's deadline decides what is late.
        """
        return self.communication == "trigger"


@dataclass(frozen=True, slots=True, eq=False)
class ChainSpec:
    """A chain as the scenario declares it.

    Attributes:
        name: The chain's name.
        stages: The indexes of the chain's tasks, each after its predecessors.
        edges: Pairs of a sender and a receiver, as indexes into `stages`, sorted by their senders.
        lags_ns: For each stage that is a source of a triggered chain, how long after the earliest
            source it is released. Every other stage has 0.
        deadline_ns: The limit on the latency from end to end or, if the chain is periodic, on the
            age of its output.
        weight: How much the chain matters. It multiplies the utility that the chain earns.
        hard: Whether a missed deadline counts as a failure of the system.
        communication: How the stages pass their data on, as one of `COMMUNICATIONS`.
    """

    name: str
    stages: tuple[int, ...]
    edges: tuple[Edge, ...]
    lags_ns: tuple[int, ...]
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
    """A node as the scenario declares it.

    Attributes:
        name: The node's name.
        scheduler: The name of the scheduler that ranks the node's jobs.
        speed: The speed of each core. At speed 2, a job takes half of its `wcet_ns`.
        memory_mb: The node's memory. If its tasks hold more, it pages and slows down.
        idle_w: The power that the node draws when it is awake and idle.
        busy_w: The power that it draws when all its cores are busy.
        sleep_w: The power that it draws while it sleeps.
        cores: The number of equal cores, which are scheduled globally.
        ties: The rule for jobs of equal rank, as one of `TIES`.
        context_switch_ns: The time that is added to a job whenever it starts or resumes.
        core_migration_ns: The further time that is added if it resumes on another core.
        cost_noise: The standard deviation of the logarithm of a slowly changing factor on the costs
            of all the node's jobs.
        cost_noise_time_ns: The time in which that noise's autocorrelation falls to 1/e.
        spin: Which jobs a spinning thread slows down, as one of `SPINS`.
    """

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
        """Whether a spinning thread has its task's priority, so that higher jobs preempt it."""
        return self.spin == "priority" and self.scheduler in FIXED_PRIORITIES

    @property
    def capacity(self) -> float:
        """The node's CPU, counted in cores of speed 1. Loads and readings are shares of this."""
        return self.speed * self.cores

    def spin_within_a_core(self, spin_cpu: float, job_cpu: float) -> float:
        """Return the CPU that a task's spinning thread can burn on this node.

        On a node with several cores, a task's jobs and its thread together get at most one core. On
        a node with one core, this sets no limit. All amounts are in cores of speed 1.

        Args:
            spin_cpu: The CPU that the thread would like to burn.
            job_cpu: The CPU that the task's jobs need.
        """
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
        """Return the most replicas that any task may have, given each task's own limit or None."""
        return max([self.max_replicas, *filter(None, limits)])

    def share(self, replicas: int) -> float:
        """Return the part of a task's work that each replica does, given their number."""
        return (1 + self.replica_overhead * (replicas - 1)) / replicas
