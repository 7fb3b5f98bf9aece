"""The manager's settings: the `[manager]` table of a scenario."""

from typing import Annotated

from pydantic import StrictBool

from qosdx.core.schema import (
    Count,
    Duration,
    NonNegative,
    Period,
    Positive,
    Share,
    Table,
    choice,
    one_of,
    part_name,
    written,
)
from qosdx.system.actions import COUNTERMEASURE_KINDS

Cause = Annotated[str, part_name("cause")]
Kind = Annotated[str, one_of(*COUNTERMEASURE_KINDS)]


class Management(Table):
    """How the cluster is managed."""

    policy: Annotated[str, part_name("manager")] = "blind"
    """The manager, unless a command names another."""
    dry_run: StrictBool = False
    """Raise alarms and plan, but enact nothing. For judging a detector."""

    detector: Annotated[str, part_name("detector")] = "threshold"
    """How overload is detected."""
    overload: Positive = 0.95
    """CPU demand or memory use above which a node is overloaded."""
    underload: Share = 0.5
    """CPU demand below which a node is underloaded."""
    misses: Share = 0.01
    """Share of missed deadlines above which a node is overloaded."""
    heartbeats: Count = 2
    """Readings missed in a row before a node counts as lost; more if monitors drop readings."""
    forecast_ns: Period = written("10s")
    """How far `trend` and `holt` look ahead."""
    review_ns: Period = written("20s")
    """Time between the alarms of a node that is underloaded or has lowered tasks."""
    settle_ns: Period = written("2s")
    """Time after an alarm until a level may rise, or an alarm that led to nothing may repeat."""

    headroom: Share = 0.01
    """How far below `overload` the planner fills a node."""
    raise_margin: Share = 0.0
    """Share of a node's CPU that must stay free, beyond that, after a level is raised."""
    horizon_ns: Period = written("30s")
    """Time over which an action must earn back its cost."""
    fault_horizon_ns: Period = written("45s")
    """The same for a restart, or a diagnosed cause's countermeasure: faults outlast drift."""
    dwell_ns: Duration = written("15s")
    """Time that a task stays where it was put, unless its node is overloaded."""
    shortlist: Count = 2
    """How many of the emptiest, or busiest, nodes are tried."""
    load_model: str = choice("itemised", ("itemised", "totals"))
    """Whether the planner tells a task's CPU inside jobs from the rest, or sees only their sum."""
    watt_value: NonNegative = 0.0
    """What a watt saved is worth, in units of task weight. Above 0, nodes are consolidated."""

    diagnose: str = choice("alarms", ("alarms", "suspects"))
    """One cause for each alarm, to narrow the search; or probabilities for each suspect."""
    restart_chance: Share = 0.33
    """By suspects, without a diagnosis: the chance that a restart cures a task that stands out."""
    restart_horizon_ns: Period = written("3min")
    """By suspects: the horizon of a restart, which ends a fault where a move only eases it."""
    countermeasures: dict[Cause, tuple[Kind, ...]] = written({})
    """For a cause, the kinds of action to try first, instead of the built-in ones."""
    widen_after_ns: Duration = written("15s")
    """How long a node's alarms may persist before the search is widened again."""
    diagnosis_delay_ns: Duration = written("2ms")
    """Simulated time that a diagnosis takes, of one alarm or one suspect."""
    oracle_accuracy: Share = 1.0
    """How often `oracle` is told the true cause, and not a random false one."""

    steer: StrictBool = False
    """Let the characterization steer the detector and consolidation."""
    sample_ns: Period = written("5s")
    """The characterization averages readings over this time."""
    window_ns: Period = written("5min")
    """The length of the windows that it analyses, or 12 samples if that is more."""

    # The key `diagnose` makes two choices at once. Other code reads only the choice that it needs.

    @property
    def locates(self) -> bool:
        """Whether each suspect gets a snapshot of its own, so that a diagnosis says where too."""
        return self.diagnose == "suspects"

    @property
    def narrows(self) -> bool:
        """Whether the likeliest cause narrows the planner's search. If not, beliefs weigh it."""
        return self.diagnose == "alarms"
