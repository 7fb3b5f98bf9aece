"""The `Result` of a run: its totals and its tables. Plots and reports read nothing else."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from qosdx.scenarios.files.scenario import Scenario
from qosdx.scenarios.results import records
from qosdx.sim.engine.trace import RegisterRead

if TYPE_CHECKING:
    from qosdx.diagnosis import Model
    from qosdx.diagnosis.locating.locator import SeriesModel


class Origin(NamedTuple):
    """What it takes, besides the seed and the manager's name, to repeat a run.

    Attributes:
        scenario: The scenario, with any faults and actions by hand as its interventions.
        model: The model that diagnosed, if any did.
        custom: Whether parts or answers were passed in from Python, so that no file describes the
            whole run.
    """

    scenario: Scenario
    model: "Model | SeriesModel | None"
    custom: bool


def _empty(record: type) -> Callable[[], pd.DataFrame]:
    """Return a function that makes the empty table of a record, as a field's default."""
    return lambda: records.table(record, ())


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """One finished run: its totals, and its tables as pandas DataFrames.

    Get one from `run`, `Simulation.finish` or `load_run`. Levels count from 1, the lowest. An
    *incident* is one occurrence of a fault, and has the same number in all tables. A table that
    does not apply to the run is empty. docs/reference/outputs.md lists all totals and columns.

    Attributes:
        name: The scenario's name.
        seed: The run's seed.
        manager: The manager's name.
        totals: The run's figures after the warm-up, such as `utility_lost_pct`, `miss_pct`,
            `alarms` and `actions`. A figure that is undefined is None.
        tasks: A row for each task, with its last nodes and level, its counts of jobs, its lost
            utility and its response times.
        nodes: A row for each node, with its mean CPU, memory, misses and power.
        nodes_over_time: A row for each node and interval, with true values without noise.
        utility_over_time: A row for each interval, with the share of the best utility earned.
        alarms: A row for each alarm, with what the manager saw, the true cause, the diagnosis and
            the actions.
        actions: A row for each action, with its start, end and outcome.
        incidents: A row for each fault, with its times, its detection and the recovery.
        snapshots: The rows of features that the manager took, each with its true cause, in the form
            that `generate` returns.
        windows: A row for each window of time in which the nodes' load was characterized.
        node_classes: A row for each of those windows and each node, with the node's class.
        jobs: A row for each job in the traced window, with its times and its outcome.
        slices: A row for each stretch of time in which a traced job held a core.
        traced_ns: The start and the end of the traced window, or None if there is none.
        origin: The scenario and the model, which `save_run` stores. It is None in a result from
            `load_run`.
        diagnoses: A row for each target that was diagnosed at an alarm. The target is a suspect or,
            if whole alarms are diagnosed, the alarm's node.
        readings: All that the monitors reported of nodes and replicas, if `readings=True`.
        chains: A row for each chain, with its counts of instances and its latencies.
        stages: A row for each stage of each chain, with the time spent in it and on the way to it.
        chains_over_time: A row for each chain and interval, with its latency and its misses.
        stages_over_time: A row for each stage of each chain and each interval, with its times.
        chain_readings: All that the monitors reported of chains and links, if `readings=True`.
        losses: A row for each kind of loss and incident. They add up to `utility_lost_pct`.
        follow_ups: A row for each period in which a task that stood out was diagnosed.
        probes: A row for each test of a suspected task by changes of its level.
        edges: A row for each edge of each chain, with how often it was on the critical path.
        reads: A row for each value that a traced job of a periodic stage read.
    """

    name: str
    seed: int
    manager: str
    totals: dict[str, Any]
    tasks: pd.DataFrame
    nodes: pd.DataFrame
    nodes_over_time: pd.DataFrame
    utility_over_time: pd.DataFrame
    alarms: pd.DataFrame
    actions: pd.DataFrame
    incidents: pd.DataFrame
    snapshots: pd.DataFrame
    windows: pd.DataFrame
    node_classes: pd.DataFrame
    jobs: pd.DataFrame
    slices: pd.DataFrame
    traced_ns: tuple[int, int] | None
    origin: Origin | None = None
    diagnoses: pd.DataFrame = field(default_factory=_empty(records.DiagnosisRecord))
    readings: pd.DataFrame = field(default_factory=_empty(records.ReadingRecord))
    chains: pd.DataFrame = field(default_factory=_empty(records.ChainRecord))
    stages: pd.DataFrame = field(default_factory=_empty(records.StageRecord))
    chains_over_time: pd.DataFrame = field(default_factory=_empty(records.ChainInterval))
    stages_over_time: pd.DataFrame = field(default_factory=_empty(records.StageInterval))
    chain_readings: pd.DataFrame = field(default_factory=_empty(records.ChainReadingRecord))
    losses: pd.DataFrame = field(default_factory=_empty(records.LossRecord))
    follow_ups: pd.DataFrame = field(default_factory=_empty(records.FollowUpRecord))
    probes: pd.DataFrame = field(default_factory=_empty(records.ProbeRecord))
    edges: pd.DataFrame = field(default_factory=_empty(records.EdgeRecord))
    reads: pd.DataFrame = field(default_factory=_empty(RegisterRead))

    def __repr__(self) -> str:
        lost = self.totals["utility_lost_pct"]
        run = f"{self.name}, {self.manager}, seed {self.seed}"
        return f"<Result {run}: {lost:.2f}% utility lost>"

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """All of the tables, by the names of their attributes."""
        return {name: getattr(self, name) for name in TABLES}


TABLES = tuple(each.name for each in fields(Result) if each.type is pd.DataFrame)
# A run folder leaves out these tables, the ones with a default, if they are empty.
OPTIONAL_TABLES = TABLES[TABLES.index("diagnoses") :]
