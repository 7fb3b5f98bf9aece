"""The tables and keys of a scenario file, with `ScenarioFile` as the top level.

Each class is one TOML table, and checks what can be seen within that table. `validation.py` checks
the rest, such as names that refer to other tables. A key has its attribute's name without `_ns`.

The docstring of each class and of each key is printed in the manual's reference of scenario keys
and in the JSON schema, so they are written for a user who has not read the code.
"""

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

FORMAT = 1  # This is the version of the file format, which every scenario states.

Cause = Annotated[str, part_name("fault")]
# These are the default causes of random faults. The results of a seed depend on these lists and
# their order, so a newly bundled fault must not be added to them.
_USUAL_CAUSES = (
    *("surge", "global_surge", "heavy_input", "runaway", "memory_leak"),
    *("cpu_hog", "throttle", "crash", "lull", "departure"),
)
_LINK_CAUSES = ("congested_link", "lossy_link")


class Hardware(Table):
    """The keys that describe a node's hardware, which `[[nodes]]` and `[cluster]` share."""

    scheduler: Annotated[str, part_name("scheduler")] = "edf"
    """The scheduler, which decides which of the ready jobs runs: by earliest deadline (`edf`),
    shortest period (`rm`), shortest relative deadline (`dm`), largest `priority` (`fp`) or earliest
    release (`fifo`).
    """
    ties: str = choice("release", TIES)
    """The rule that chooses between jobs that the scheduler ranks equally. With `release`, the job
    that was released first runs. The other rules copy the simulator SimSo.
    """
    cores: Count = 1
    """The number of cores. Several cores are scheduled globally: the best-ranked jobs run, but at
    most one of each task at a time.
    """
    speed: Positive = 1.0
    """The speed of each core. A job's running time is its cost divided by this speed."""
    context_switch_ns: Duration = written("0s")
    """The time that is added to a job whenever it starts, or resumes after a preemption."""
    core_migration_ns: Duration = written("0s")
    """The further time that is added to a job when it resumes on another core."""
    cost_noise: NonNegative = 0.0
    """The strength of a slowly changing random factor on the cost of all jobs on the node, as the
    standard deviation of the factor's logarithm.
    """
    cost_noise_time_ns: Period = written("3s")
    """How slowly the factor of `cost_noise` changes: its autocorrelation falls to 1/e in this time.
    """
    spin: str = choice("share", SPINS)
    """How the spinning thread of a `runaway` fault competes for the CPU. With `share` it slows
    every job. With `priority` it runs at its task's priority, under `fp`, `rm` or `dm`.
    """
    memory_mb: Positive = 1024.0
    """The node's memory in megabytes. If its tasks need more, the node pages and slows down."""
    idle_w: NonNegative = 100.0
    """The power in watts that the node draws when it is idle."""
    busy_w: NonNegative = 200.0
    """The power in watts when all cores are busy. Power rises linearly from `idle_w` to this."""
    sleep_w: NonNegative = 5.0
    """The power in watts that the node draws when the manager has put it to sleep."""


class NodeTable(Hardware):
    """A node, which is one computer of the cluster, or several equal nodes."""

    name: Name
    """The name by which tasks, faults and results refer to the node."""
    count: Count | None = None
    """Makes this many equal nodes, with a number after the name: `name1`, `name2` and so on."""


class ClusterTable(Hardware):
    """A shorthand for a cluster of equal nodes, which are named `n1`, `n2` and so on."""

    nodes: Count
    """The number of nodes."""


class LevelTable(Table):
    """One quality-of-service (QoS) level of a task, which trades utility against cost.

    List the levels in any order. They are numbered by utility, so level 1 has the least and the
    *top level* has the most.
    """

    wcet_ns: Period
    """The cost of a job at this level: the CPU time that it needs on a core of speed 1."""
    utility: Positive | None = None
    """What running at this level is worth. By default, it is the level's CPU use divided by that of
    the task's most expensive level.
    """
    period_ns: Period | None = None
    """The time between releases at this level, if it differs from the task's `period`."""
    deadline_ns: Period | None = None
    """The relative deadline at this level, if it differs from the task's `deadline`."""
    memory_mb: NonNegative | None = None
    """The memory in megabytes at this level, if it differs from the task's `memory_mb`."""
    message_kb: Kilobytes | None = None
    """The size of a message at this level, if it differs from the task's `message_kb`."""


class Behaviour(Table):
    """The keys that say how jobs behave, which `[[tasks]]` and `[taskset]` share."""

    on_miss: str = choice("abort", ("abort", "continue"))
    """What happens to a job that is unfinished at its deadline: `abort` removes it, and `continue`
    lets it finish late.
    """
    cost: Cost = Cost()
    """How the cost of a job varies at random."""


class TaskTable(Behaviour):
    """A task, or several equal tasks. A task releases jobs, and each job has a deadline.

    A task that belongs to a chain is a *stage* of that chain. A task can be split into *replicas*,
    which run on different nodes and share its work.
    """

    name: Name
    """The name by which chains, faults and results refer to the task."""
    count: Count | None = None
    """Makes this many equal tasks, with a number after the name: `name1`, `name2` and so on."""
    node: Name | None = None
    """The node on which the task starts. The name of a group of nodes with a `count` means any node
    of that group. By default, the task starts where most CPU is free.
    """
    pinned: StrictBool = False
    """If true, no manager moves the task or changes its number of replicas."""
    period_ns: Period | None = None
    """The time between the releases of two jobs. Leave it out for a stage that is released by the
    arrival of its inputs.
    """
    wcet_ns: Period | None = None
    """The cost of a job: the CPU time that it needs on a core of speed 1. Give either this key or
    `levels`.
    """
    levels: tuple[LevelTable, ...] = ()
    """The task's QoS levels, each with its own cost. Give either this key or `wcet`."""
    level: Count | None = None
    """The number of the QoS level at which the task starts. By default, it is the top level."""
    deadline_ns: Period | None = None
    """The time after its release by which a job must finish. By default, it is the period. In a
    chain with `trigger` communication, it only ranks the jobs for the scheduler.
    """
    offset_ns: Duration = written("0s")
    """The time from the task's arrival to the release of its first job."""
    releases_ns: tuple[Duration, ...] | None = None
    """A list of the times at which jobs are released, counted from the start of the run. It makes
    the task sporadic instead of periodic.
    """
    priority: Integer = Field(0, gt=-(2**63), lt=2**63)  # TOML's integers have 64 bits.
    """The task's priority under the scheduler `fp`. The larger number runs first."""
    weight: Positive = 1.0
    """How much the task matters. The utility that its jobs earn is multiplied by this weight."""
    hard: StrictBool = False
    """If true, the task's deadlines are hard: a single miss counts as a failure of the system."""
    memory_mb: NonNegative = 0.0
    """The memory in megabytes that each replica of the task holds."""
    message_kb: Kilobytes = 0.0
    """For a stage, the size of the message that each job sends to each next stage, in units of
    1,000 bytes.
    """
    replicas: Count = 1
    """The number of replicas with which the task starts, and which the manager keeps. A task that
    arrives later is admitted with one replica.
    """
    max_replicas: Count | None = None
    """The most replicas that this task may have, in place of `actions.max_replicas`. Write 1 for a
    stateful task, whose work cannot be split.
    """
    arrive_ns: Duration = written("0s")
    """The time at which the task arrives and asks the manager to admit it."""
    leave_ns: Period | None = None
    """The time at which the task leaves for good. By default, it stays to the end of the run."""
    workload: Workload | None = None
    """How this task's input varies, in place of the scenario's `[workload]`."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.wcet_ns is not None) == bool(self.levels):  # It has both keys, or neither.
            raise ValueError('give either a cost, such as wcet = "12ms", or [[tasks.levels]].')
        if self.releases_ns is not None and self.offset_ns:
            raise ValueError("releases are times of the run. Remove the offset.")
        utilities = [level.utility for level in self.levels if level.utility is not None]
        if utilities and len(set(utilities)) < len(self.levels):
            raise ValueError("give each of its levels a different utility, or give none a utility.")
        top_level = len(self.levels) or 1
        if (self.level or 1) > top_level:
            raise ValueError(f"level is {self.level}. Its levels are 1 to {top_level}.")
        if self.leave_ns is not None and self.leave_ns <= self.arrive_ns:
            raise ValueError("it leaves before it arrives. Make leave later than arrive.")
        return self


class TaskSetTable(Behaviour):
    """A set of random periodic tasks, named `t1`, `t2` and so on. Each seed draws another set."""

    tasks: Count
    """The number of tasks."""
    cpu_load: Positive
    """The share of the whole cluster's CPU that the tasks need together at their top levels."""
    memory_load: NonNegative = 0.0
    """The share of the whole cluster's memory that the tasks hold together. Each task's memory is
    in proportion to its CPU use.
    """
    sizes: str = choice("lognormal", ("lognormal", "uunifast"))
    """How `cpu_load` is divided among the tasks: in `lognormal` shares, or by the algorithm
    UUniFast, which draws again if a task would need more than a core.
    """
    size_sigma: NonNegative = 0.35
    """How much `lognormal` sizes differ, as the standard deviation of their logarithm."""
    periods_ns: PeriodRange = written(("50ms", "500ms"))
    """The range from which each period is drawn, log-uniformly and to three significant digits."""
    deadlines: ShareRange = (1.0, 1.0)
    """The range from which each deadline is drawn uniformly, on a scale where 0 is the task's cost
    at its top level and 1 is its period.
    """
    weights: Range = (1.0, 1.0)
    """The range from which each weight is drawn uniformly. Under the scheduler `fp`, a task with a
    larger weight also has a higher priority.
    """
    level_costs: tuple[Positive, ...] = Field((1.0,), min_length=1)
    """The cost of each of a task's QoS levels, relative to the cost of the top level."""
    level_utilities: tuple[Positive, ...] = Field((1.0,), min_length=1)
    """The utility of each QoS level, in the order of `level_costs`. No two may be equal."""

    @model_validator(mode="after")
    def _levels_pair_up(self) -> Self:
        if not len(self.level_costs) == len(self.level_utilities) == len({*self.level_utilities}):
            raise ValueError("give level_utilities one different value for each of level_costs.")
        return self


class ScriptedFault(Table):
    """A fault that begins at a time of your choice."""

    cause: Cause
    """The kind of fault."""
    at_ns: Duration
    """The time at which the fault begins."""
    target: Name | None = None
    """The task, node or link (such as `n1~n2`) that the fault strikes. By default, it is drawn at
    random.
    """
    duration_ns: Period | None = None
    """How long the fault lasts unless it is cured. By default, it lasts to the end of the run."""
    size: Positive | None = None
    """How strong the fault is. The meaning depends on the cause: for a `surge`, it is the factor on
    the task's input. By default, it is drawn at random.
    """
    ramp_ns: Duration | None = None
    """The time that the fault takes to grow to its full size. By default, it is drawn as
    `faults.ramp` and `faults.ramp_share` say.
    """
    wobble: Share | None = None
    """The amplitude of a sine wave on the fault's strength, as a share of that strength. By
    default, it is drawn from `faults.wobble`.
    """


class FaultsTable(Table):
    """The faults that strike during a run: at random, at scripted times, or both.

    Where a key takes a range, write `[lowest, highest]` or one value. Each fault draws its own
    value from that range.
    """

    every_ns: Period | None = None
    """The mean time between two random faults. By default, there are no random faults."""
    causes: tuple[Cause, ...] = Field(default=_USUAL_CAUSES, min_length=1)
    """The kinds of fault that strike at random, each equally likely, and that training episodes
    inject. With chains and a network, the default also has `congested_link` and `lossy_link`.
    """
    duration_ns: PeriodRange = written(("120s", "360s"))
    """The range of the time that a random fault lasts unless it is cured."""
    durations: dict[Cause, PeriodRange] = written({})
    """The range of durations for single causes, in place of `duration`, such as `{ runaway = "1h"
    }`.
    """
    sizes: dict[Cause, Range] = written({})
    """The range of sizes for single causes, in place of the built-in range, such as `{ surge = [2,
    8] }`.
    """
    ramp_ns: DurationRange = written("0s")
    """The range of the time that a fault takes to grow to its full size. Leaks, crashes and
    departures never ramp up in this way.
    """
    ramp_share: Share = 1.0
    """The share of faults that ramp up. The others have their full size at once."""
    wobble: ShareRange = written(0.0)
    """The range of the amplitude of a sine wave on a fault's strength, as a share of that strength.
    Leaks, crashes and departures never wobble in this way.
    """
    wobble_period_ns: PeriodRange = written(("20s", "90s"))
    """The range of the period of the sine wave that `wobble` adds."""
    script: tuple[ScriptedFault, ...] = ()
    """The faults that begin at times of your choice."""


class Limits(Table):
    """The sizes beyond which a scenario is refused as a likely mistake, such as a wrong unit.

    A limit changes no result, so raise it if you do mean to run something so large.
    """

    nodes: Count = 20_000
    """The most nodes that the cluster may have."""
    cores: Count = 1024
    """The most cores that one node may have."""
    total_cores: Count = 1_000_000
    """The most cores that all nodes may have together."""
    tasks: Count = 200_000
    """The most tasks that the scenario may have."""
    replicas: Count = 600_000
    """The most replicas that all tasks may have together at the start."""
    links: Count = 200_000
    """The most network links that the chains may need at the start."""
    jobs: Count = 2_000_000_000
    """The most jobs that a run may release, as estimated before it starts."""
    messages: Count = 2_000_000_000
    """The most messages that the stages of chains may send in a run, as estimated beforehand."""
    backlog: Count = 4_000_000
    """The most jobs, instances of chains or messages that may be unfinished at one time. This is
    checked during the run, which stops before there are twice as many.
    """
    events: Count = 20_000_000
    """The most monitor periods, changes of input, bursts and faults that a run may have together,
    as estimated beforehand.
    """
    traced_jobs: Count = 2_000_000
    """The most jobs that a trace of single jobs may record, as estimated beforehand."""
    readings: Count = 2_000_000_000
    """The most monitor readings in a run. Each monitor period counts one for each node, and one for
    each replica that a task may have.
    """
    saved_readings: Count = 10_000_000
    """The most monitor readings in a run that saves them, as `--readings` does."""
    cells: Count = 10_000
    """The most combinations of values that `--vary` may make."""
    runs: Count = 1_000_000
    """The most runs in a comparison or a sweep, and the most training episodes."""


class ScenarioFile(Table):
    """A scenario describes a cluster, its tasks and their load, the faults, and the manager.

    A duration is a text with a unit, such as `"40ms"` or `"1.5h"`.
    """

    format: Integer
    """The version of the file format, which must be 1."""
    description: str = ""
    """One line that says what the scenario is about."""
    duration_ns: Period
    """The simulated time that a run lasts."""
    warmup_ns: Duration = written("0s")
    """The time at the start of a run that its totals leave out. A job counts if it ends later."""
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
        """Return the raw keys with the defaults that differ in a scenario with chains.

        Chains are diagnosed by suspects. If they have a network, the faults of links are among the
        causes too. A key that the user has written is kept.
        """
        if not isinstance(data, dict) or not data.get("chains"):
            return data
        defaults: dict[str, dict[str, Any]] = {"manager": {"diagnose": "suspects"}}
        if data.get("network") is not None:
            defaults["faults"] = {"causes": [*_USUAL_CAUSES, *_LINK_CAUSES]}
        for table, keys in defaults.items():
            given = data.get(table, {})
            if isinstance(given, dict):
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
        """The scenario's workload, followed by the workloads that single tasks have."""
        return self.workload, *(task.workload for task in self.tasks if task.workload)

    @property
    def most_replicas(self) -> int:
        """The most replicas that any task may have."""
        return self.actions.most_replicas(task.max_replicas for task in self.tasks)

    @property
    def node_tables(self) -> tuple[NodeTable, ...]:
        """The tables of all nodes, with the `[cluster]` shorthand turned into one more table."""
        if self.cluster is None:
            return self.nodes
        keys = self.cluster.model_dump(exclude={"nodes"}, by_alias=True)
        return (*self.nodes, NodeTable(name="n", count=self.cluster.nodes, **keys))


def json_schema() -> dict[str, Any]:
    """Return the JSON schema of a scenario file, with which an editor can complete and check it.

    The schema covers only keys and types. `qosdx check` finds the other mistakes.
    """
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return dialect | _with_bundled_names(ScenarioFile.model_json_schema())


def _with_bundled_names(schema: Any) -> Any:
    """Return a copy of a schema in which each key that names a part lists the bundled names.

    The names are given as `examples`, which an editor offers, and not as the only valid values,
    because a plug-in may add others.
    """
    if not isinstance(schema, dict):
        return schema
    found = {key: _with_bundled_names(value) for key, value in schema.items() if key != "part"}
    if "part" in schema:
        found["examples"] = Parts().names(schema["part"])
    return found


def names(name: str, count: int | None) -> list[str]:
    """Return the names that a table stands for: `name` alone, or `count` numbered names."""
    if count is None:
        return [name]
    return [f"{name}{number}" for number in range(1, count + 1)]
