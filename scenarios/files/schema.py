"""The keys of a scenario file. Their descriptions here are the scenario reference."""

from typing import Annotated, Any, Self

from pydantic import Field, StrictBool, model_validator

from qosdx.core.schema import (
    Count,
    Duration,
    DurationRange,
    Integer,
    Name,
    NonNegative,
    Period,
    PeriodRange,
    Positive,
    Range,
    Share,
    ShareRange,
    Table,
    choice,
    part_name,
    written,
)
from qosdx.rms.settings import Management
from qosdx.scenarios.files.chain_tables import ChainTable, Kilobytes, NetworkTable
from qosdx.scenarios.files.intervention_table import Intervention
from qosdx.scenarios.files.parts import Parts
from qosdx.sim.workload import Workload
from qosdx.system.costs import Cost
from qosdx.system.readings import Monitoring
from qosdx.system.spec import SPINS, TIES, ActionCosts

FORMAT = 1

Cause = Annotated[str, part_name("fault")]
# Seeded results depend on these lists and their order, so a newly bundled fault does not join them.
_USUAL_CAUSES = (
    *("surge", "global_surge", "heavy_input", "runaway", "memory_leak"),
    *("cpu_hog", "throttle", "crash", "lull", "departure"),
)
_LINK_CAUSES = ("congested_link", "lossy_link")


class Hardware(Table):
    """The keys that a node and a cluster of equal nodes share."""

    scheduler: Annotated[str, part_name("scheduler")] = "edf"
    """Which job runs."""
    ties: str = choice("release", TIES)
    """Which of the jobs of equal rank runs: the one released first, or as in SimSo."""
    cores: Count = 1
    """How many cores run its best jobs, one of each task: global scheduling."""
    speed: Positive = 1.0
    """The speed of each core. A job takes its cost divided by this."""
    context_switch_ns: Duration = written("0s")
    """Time added to a job whenever it starts or resumes."""
    core_migration_ns: Duration = written("0s")
    """More time, if it resumes on another core."""
    cost_noise: NonNegative = 0.0
    """Standard deviation of the logarithm of a slow random factor on the cost of all its jobs."""
    cost_noise_time_ns: Period = written("3s")
    """Time in which that factor's autocorrelation falls to 1/e."""
    spin: str = choice("share", SPINS)
    """A spinning thread slows all jobs by its `share`, or has its task's `priority`."""
    memory_mb: Positive = 1024.0
    """Beyond this the node pages."""
    idle_w: NonNegative = 100.0
    """Power when idle."""
    busy_w: NonNegative = 200.0
    """Power when all cores are busy; in between it is linear."""
    sleep_w: NonNegative = 5.0
    """Power when asleep."""


class NodeTable(Hardware):
    """One node, or several alike."""

    name: Name
    """Its name."""
    count: Count | None = None
    """Make this many, named `name1`, `name2` and so on."""


class ClusterTable(Hardware):
    """Shorthand for equal nodes, named `n1`, `n2` and so on."""

    nodes: Count
    """How many."""


class LevelTable(Table):
    """One QoS level of a task. List them in any order; level 1 is the one of least utility."""

    wcet_ns: Period
    """Cost of a job."""
    utility: Positive | None = None
    """Its worth; by default its CPU use relative to the dearest level's."""
    period_ns: Period | None = None
    """Instead of the task's."""
    deadline_ns: Period | None = None
    """Instead of the task's."""
    memory_mb: NonNegative | None = None
    """Instead of the task's."""
    message_kb: Kilobytes | None = None
    """Instead of the task's."""


class Behaviour(Table):
    """The keys that a task and a random task set share."""

    on_miss: str = choice("abort", ("abort", "continue"))
    """Whether a job is removed at its deadline, or runs on."""
    cost: Cost = Cost()
    """How job costs vary."""


class TaskTable(Behaviour):
    """One task, or several alike."""

    name: Name
    """Its name."""
    count: Count | None = None
    """Make this many, named `name1`, `name2` and so on."""
    node: Name | None = None
    """Where it starts: a node, or one with a `count`. By default, where most CPU is free."""
    pinned: StrictBool = False
    """No manager moves it, or changes its replicas."""
    period_ns: Period | None = None
    """Time between releases. A stage that its inputs release has none."""
    wcet_ns: Period | None = None
    """Cost of a job on a core of speed 1, for a task with one level."""
    levels: tuple[LevelTable, ...] = ()
    """Its QoS levels, instead of `wcet`."""
    level: Count | None = None
    """The level at which it starts; by default the top one."""
    deadline_ns: Period | None = None
    """Counted from the release; by default the period. In a graph it only ranks the jobs."""
    offset_ns: Duration = written("0s")
    """Time from its arrival to its first release."""
    releases_ns: tuple[Duration, ...] | None = None
    """Makes it sporadic: the times of all its releases."""
    priority: Integer = Field(0, gt=-(2**63), lt=2**63)  # TOML's integers have 64 bits
    """Under `fp`, the larger wins."""
    weight: Positive = 1.0
    """Factor on its utility."""
    hard: StrictBool = False
    """Its miss is a system failure."""
    memory_mb: NonNegative = 0.0
    """Memory that each replica holds."""
    message_kb: Kilobytes = 0.0
    """Of a stage: what each job sends to each next stage, in units of 1,000 bytes."""
    replicas: Count = 1
    """Replicas at the start, which the manager keeps. It admits a later arrival with one."""
    max_replicas: Count | None = None
    """Most replicas of this task, instead of `actions.max_replicas`. A stateful task has 1."""
    arrive_ns: Duration = written("0s")
    """When it asks to be admitted."""
    leave_ns: Period | None = None
    """When it leaves for good."""
    workload: Workload | None = None
    """Its own, instead of the scenario's."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.wcet_ns is None) == (not self.levels):
            raise ValueError('give either a cost, such as wcet = "12ms", or [[tasks.levels]].')
        if self.releases_ns is not None and self.offset_ns:
            raise ValueError("releases are times of the run. Remove the offset.")
        utilities = [level.utility for level in self.levels if level.utility is not None]
        if utilities and len(set(utilities)) < len(self.levels):
            raise ValueError("give each of its levels a different utility, or give none a utility.")
        if (self.level or 1) > (len(self.levels) or 1):
            raise ValueError(f"level is {self.level}. Its levels are 1 to {len(self.levels) or 1}.")
        if self.leave_ns is not None and self.leave_ns <= self.arrive_ns:
            raise ValueError("it leaves before it arrives. Make leave later than arrive.")
        return self


class TaskSetTable(Behaviour):
    """Shorthand for random tasks, named `t1`, `t2` and so on, drawn from the run's seed."""

    tasks: Count
    """How many."""
    cpu_load: Positive
    """Their share of all nodes' CPU, at the top level."""
    memory_load: NonNegative = 0.0
    """Their share of all nodes' memory. A task's memory is in proportion to its CPU."""
    sizes: str = choice("lognormal", ("lognormal", "uunifast"))
    """How the load is divided. `uunifast` discards sets in which a task exceeds a core."""
    size_sigma: NonNegative = 0.35
    """Standard deviation of the logarithm of `lognormal` sizes."""
    periods_ns: PeriodRange = written(("50ms", "500ms"))
    """Periods are log-uniform in this range, with three digits."""
    deadlines: ShareRange = (1.0, 1.0)
    """Deadlines are uniform in this range, in which 0 is the task's top cost and 1 its period."""
    weights: Range = (1.0, 1.0)
    """Weights are uniform in this range. They are also the priorities under `fp`."""
    level_costs: tuple[Positive, ...] = Field((1.0,), min_length=1)
    """Each level's cost, relative to the top one's."""
    level_utilities: tuple[Positive, ...] = Field((1.0,), min_length=1)
    """Each level's utility."""

    @model_validator(mode="after")
    def _levels_pair_up(self) -> Self:
        if not len(self.level_costs) == len(self.level_utilities) == len({*self.level_utilities}):
            raise ValueError("give level_utilities one different value for each of level_costs.")
        return self


class ScriptedFault(Table):
    """A fault at a fixed time."""

    cause: Cause
    """Which fault."""
    at_ns: Duration
    """When it begins."""
    target: Name | None = None
    """The task, node or link (`n1~n2`) that it strikes; by default a random one."""
    duration_ns: Period | None = None
    """How long it lasts unless cured; by default to the end."""
    size: Positive | None = None
    """How strong it is, in the fault's own terms; by default random."""
    ramp_ns: Duration | None = None
    """Time until it has its full size; by default drawn like a random fault's."""
    wobble: Share | None = None
    """Amplitude of its wobble; by default drawn like a random fault's."""


class FaultsTable(Table):
    """Random faults, scripted ones, or both."""

    every_ns: Period | None = None
    """Mean time between random faults; by default there are none."""
    causes: tuple[Cause, ...] = Field(default=_USUAL_CAUSES, min_length=1)
    """The causes of random faults, equally likely, and of episodes. Chains on a network add two."""
    duration_ns: PeriodRange = written(("120s", "360s"))
    """How long one lasts unless cured."""
    durations: dict[Cause, PeriodRange] = written({})
    """For a cause, how long one lasts instead of `duration`."""
    sizes: dict[Cause, Range] = written({})
    """For a cause, the range of its size instead of the built-in one."""
    ramp_ns: DurationRange = written("0s")
    """Time until a fault that ramps has its full size. Leaks, crashes and departures never do."""
    ramp_share: Share = 1.0
    """Share of the faults that ramp."""
    wobble: ShareRange = written(0.0)
    """Amplitude of a sine on the size of those same kinds of fault, as a share of it."""
    wobble_period_ns: PeriodRange = written(("20s", "90s"))
    """Period of that sine."""
    script: tuple[ScriptedFault, ...] = ()
    """Faults at fixed times."""


class Limits(Table):
    """Sizes beyond which a scenario is refused as a likely mistake. Raise them at will."""

    nodes: Count = 20_000
    """Most nodes."""
    cores: Count = 1024
    """Most cores of one node."""
    total_cores: Count = 1_000_000
    """Most cores of all nodes together."""
    tasks: Count = 200_000
    """Most tasks."""
    replicas: Count = 600_000
    """Most replicas of all tasks together, at the start."""
    links: Count = 200_000
    """Most links that the chains could need at the start."""
    jobs: Count = 2_000_000_000
    """Most projected jobs."""
    messages: Count = 2_000_000_000
    """Most projected messages between the replicas of stages."""
    backlog: Count = 4_000_000
    """Most unfinished jobs, instances or messages. A run stops before they are twice as many."""
    events: Count = 20_000_000
    """Most projected readings, workload steps, bursts and faults."""
    traced_jobs: Count = 2_000_000
    """Most projected jobs in a job trace."""
    readings: Count = 2_000_000_000
    """Most monitor readings: one a period for each node, and each replica that a task may have."""
    saved_readings: Count = 10_000_000
    """The same in a run that saves its readings."""
    cells: Count = 10_000
    """Most combinations of varied values."""
    runs: Count = 1_000_000
    """Most runs in a comparison or a sweep, and most episodes."""


class ScenarioFile(Table):
    """A qosdx scenario."""

    format: Integer
    """The version of this file format: 1."""
    description: str = ""
    """One line about it."""
    duration_ns: Period
    """Length of a run."""
    warmup_ns: Duration = written("0s")
    """Totals leave out what ends in this time."""
    nodes: tuple[NodeTable, ...] = ()
    cluster: ClusterTable | None = None
    tasks: tuple[TaskTable, ...] = ()
    taskset: TaskSetTable | None = None
    chains: tuple[ChainTable, ...] = ()
    network: NetworkTable | None = None
    workload: Workload = Workload()
    faults: FaultsTable = FaultsTable()
    monitors: Monitoring = Monitoring()
    actions: ActionCosts = ActionCosts()
    manager: Management = Management()
    interventions: tuple[Intervention, ...] = ()
    limits: Limits = Limits()

    @model_validator(mode="before")
    @classmethod
    def _defaults_for_chains(cls, data: Any) -> Any:
        """They are diagnosed by suspects, and a network between them has faults too."""
        if not isinstance(data, dict) or not data.get("chains"):
            return data
        defaults: dict[str, dict[str, Any]] = {"manager": {"diagnose": "suspects"}}
        if data.get("network") is not None:
            defaults["faults"] = {"causes": [*_USUAL_CAUSES, *_LINK_CAUSES]}
        for table, keys in defaults.items():
            if isinstance(given := data.get(table, {}), dict):
                data = {**data, table: keys | given}
        return data

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not self.nodes and not self.cluster:
            raise ValueError("there are no nodes. Add [[nodes]], or [cluster] with nodes = 4.")
        if not self.tasks and not self.taskset:
            raise ValueError("there are no tasks. Add [[tasks]], or a [taskset].")
        if self.warmup_ns >= self.duration_ns:
            raise ValueError("warmup leaves nothing to measure. Make it shorter than duration.")
        return self

    @property
    def workloads(self) -> tuple[Workload, ...]:
        """The scenario's, and those of single tasks."""
        return self.workload, *(task.workload for task in self.tasks if task.workload)

    @property
    def most_replicas(self) -> int:
        """The most replicas that any task may have."""
        return self.actions.most_replicas(task.max_replicas for task in self.tasks)

    @property
    def node_tables(self) -> tuple[NodeTable, ...]:
        """The nodes, with the `[cluster]` shorthand written out."""
        if self.cluster is None:
            return self.nodes
        keys = self.cluster.model_dump(exclude={"nodes"}, by_alias=True)
        return (*self.nodes, NodeTable(name="n", count=self.cluster.nodes, **keys))


def json_schema() -> dict[str, Any]:
    """For editors. It checks keys and types; `qosdx check` knows the rest."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return dialect | _with_bundled_names(ScenarioFile.model_json_schema())


def _with_bundled_names(schema: Any) -> Any:
    """The names of parts are examples, which an editor offers: a plug-in may add others."""
    if not isinstance(schema, dict):
        return schema
    found = {key: _with_bundled_names(value) for key, value in schema.items() if key != "part"}
    if "part" in schema:
        found["examples"] = Parts().names(schema["part"])
    return found


def names(name: str, count: int | None) -> list[str]:
    """The names that a table with `count` stands for."""
    return [name] if count is None else [f"{name}{number}" for number in range(1, count + 1)]
