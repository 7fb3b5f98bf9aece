"""What a run returns: totals and tidy tables. Plots and reports read only these."""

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
    """What it takes, with the seed and the manager, to run it again."""

    scenario: Scenario
    model: "Model | SeriesModel | None"
    custom: bool  # parts were passed in from Python, so no file describes it whole


def _empty(record: type) -> Callable[[], pd.DataFrame]:
    return lambda: records.table(record, ())


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """One finished run: its `totals`, such as utility_lost_pct, and these pandas tables.

    tasks, nodes                        a row for each, over the whole run
    nodes_over_time, utility_over_time  true values, interval by interval
    chains, stages                      what became of instances, and where their time went
    chains_over_time, stages_over_time  the same, interval by interval
    edges                               which stage sends to which, and the critical paths
    losses                              where the utility went, by kind of loss and by incident
    incidents                           each fault, from its start to the recovery
    alarms, snapshots, actions          what the manager saw, concluded and did
    diagnoses                           each target's: a suspect's, or by alarms that of a node
    follow_ups, probes                  each suspect from period to period, and the tests of it
    readings, chain_readings            all that the monitors reported, if that was asked for
    windows, node_classes               the characterization
    jobs, slices, reads                 single jobs, if a window was traced

    docs/outputs.md lists the totals and each table's columns.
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
    traced_ns: tuple[int, int] | None  # the window that `jobs` and `slices` cover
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
        return f"<Result {self.name}, {self.manager}, seed {self.seed}: {lost:.2f}% utility lost>"

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """All the tables, by name."""
        return {name: getattr(self, name) for name in TABLES}


TABLES = tuple(each.name for each in fields(Result) if each.type is pd.DataFrame)
# A run folder leaves these out if they are empty:
OPTIONAL_TABLES = TABLES[TABLES.index("diagnoses") :]
