"""The manager's settings: the `[manager]` table of a scenario."""

from typing import Annotated

from pydantic import Field, StrictBool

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
    levels_only: StrictBool = False
    """The planner only fits levels and admits tasks. A level set by hand stays for 2 periods."""

    detector: Annotated[str, part_name("detector")] = "threshold"
    """How overload is detected."""
    overload: Positive = 0.95
    """CPU demand or memory use above which a node raises an alarm."""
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
    """Share of each node that is kept free. `first-fit` stays so far below `overload`."""
    raise_margin: Share = 0.0
    """Share of a node's CPU that must stay free, beyond that, after a level is raised."""
    horizon_ns: Period = written("30s")
    """Time over which an action must earn back its cost."""
    fault_horizon_ns: Period = written("45s")
    """The same for the countermeasure of a believed fault, since faults outlast drift."""
    dwell_ns: Duration = written("15s")
    """Time that a task stays where it was put, unless its node is overloaded."""
    shortlist: Count = 2
    """How many of the emptiest, or busiest, nodes are tried."""
    load_model: str = choice("itemised", ("itemised", "totals"))
    """Whether the planner tells a task's CPU inside jobs from the rest, or sees only their sum."""
    watt_value: NonNegative = 0.0
    """What a watt saved is worth, in units of task weight. Above 0, nodes are consolidated."""

    diagnose: str = choice("alarms", ("alarms", "suspects"))
    """What is diagnosed: each whole alarm, as in the paper; or each suspect, in every period."""
    narrow: StrictBool = False
    """Try the likeliest cause's countermeasures first, as in the paper, and do not weigh all."""
    restart_chance: Share = 0.33
    """Without a diagnosis: the chance that a restart cures a task that stands out."""
    restart_horizon_ns: Period = written("3min")
    """The horizon of a restart, which ends a fault where a move only eases it."""
    sure: Annotated[Share, Field(ge=0.5)] = 0.75
    """How likely a diagnosis must be to be acted on. Until then, the task is probed."""
    doubt_after_ns: Period = written("6min")
    """Time after which a task that still stands out may be restarted, whatever its diagnosis."""
    countermeasures: dict[Cause, tuple[Kind, ...]] = written({})
    """For a cause, the kinds of action that suit it, instead of the built-in ones."""
    widen_after_ns: Duration = written("15s")
    """With `narrow`: how long a node's alarms may persist before the search is widened again."""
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

    @property
    def locates(self) -> bool:
        """Whether each suspect gets a snapshot of its own, so that a diagnosis says where too."""
        return self.diagnose == "suspects"
