"""The manager's settings, which are the `[manager]` table of a scenario.

The docstring of the class and of each key is printed in the manual's reference of scenario keys, so
they are written for a user who has not read the code.
"""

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

Cause = Annotated[str, part_name("cause")]  # A cause is the name of a fault, or "healthy".
Kind = Annotated[str, one_of(*COUNTERMEASURE_KINDS)]  # This is a kind of action, such as "restart".


class Management(Table):
    """The resource manager and its settings.

    Monitors send the manager a *reading* of each node in every monitor period. The manager raises
    an *alarm* for a node that needs attention, may diagnose its cause, and then plans actions, such
    as moving a task or lowering its QoS level. The *planner* does that planning for every bundled
    manager but `none` and `first-fit`. A task *stands out* while it uses far more CPU or memory
    than expected.
    """

    policy: Annotated[str, part_name("manager")] = "blind"
    """The manager that runs, unless a command names another with `--manager`."""
    dry_run: StrictBool = False
    """If true, the manager raises alarms and plans, but takes no action. Use this to judge a
    detector alone.
    """
    levels_only: StrictBool = False
    """If true, the planner only chooses QoS levels and admits tasks, and leaves all other actions
    to you. A level that you set stays for 2 monitor periods.
    """

    detector: Annotated[str, part_name("detector")] = "threshold"
    """The detector of overload, which decides how much of each node to keep free as a margin."""
    overload: Positive = 0.95
    """The share of a node's CPU or memory above which its load raises an alarm."""
    underload: Share = 0.5
    """The share of a node's CPU below which the node counts as underloaded."""
    misses: Share = 0.01
    """The share of missed deadlines in one monitor period above which a node or a chain raises an
    alarm.
    """
    heartbeats: Count = 2
    """How many readings in a row a node must miss to count as crashed. The manager waits for more
    if the monitors lose readings.
    """
    forecast_ns: Period = written("10s")
    """How far ahead the detectors `trend` and `holt` predict a node's load, and the manager
    predicts a chain's latency.
    """
    review_ns: Period = written("20s")
    """The time between the routine alarms of a node that is underloaded, or has tasks at a lowered
    QoS level.
    """
    settle_ns: Period = written("2s")
    """How long the manager waits after an alarm before it repeats an alarm that led to no action,
    or raises a `slack` alarm to lift a QoS level.
    """

    headroom: Share = 0.01
    """The share of each node that the manager keeps free. `first-fit` fills a node up to `overload`
    minus this share.
    """
    raise_margin: Share = 0.0
    """A QoS level is raised only if this share of the node's CPU stays free afterwards, in addition
    to `headroom`.
    """
    horizon_ns: Period = written("30s")
    """The time within which an action must earn back the utility that it costs."""
    fault_horizon_ns: Period = written("45s")
    """The time that replaces `horizon` for an action that counters a diagnosed fault. It is longer
    by default, because faults outlast ordinary changes of load.
    """
    dwell_ns: Duration = written("15s")
    """How long a task stays on the node that it was moved to, unless an alarm is urgent or the task
    stands out.
    """
    shortlist: Count = 2
    """How many of the emptiest nodes the planner tries as a move's destination, and how many of the
    busiest as its source.
    """
    load_model: str = choice("itemised", ("itemised", "totals"))
    """How the planner sees a task's CPU. With `itemised` it tells the CPU inside jobs from the
    rest, such as a spinning thread's. With `totals` it sees only their sum.
    """
    watt_value: NonNegative = 0.0
    """What saving one watt is worth, in units of task weight. Above 0, the planner empties
    underloaded nodes and puts them to sleep when that pays.
    """

    diagnose: str = choice("alarms", ("alarms", "suspects"))
    """What gets a diagnosis. With `alarms`, each alarm as a whole does, as in the paper of Beck and
    Marx Gómez. With `suspects`, each task, node or link that may be at fault does, and a task gets
    a new one in every monitor period while it stands out. A scenario with chains always uses
    `suspects`.
    """
    narrow: StrictBool = False
    """If true, the planner first tries only the actions that counter the likeliest cause, as Beck
    and Marx Gómez propose. Otherwise it weighs all actions.
    """
    restart_chance: Share = 0.33
    """The probability that a restart cures a task that stands out, which the manager assumes when
    it has no diagnosis.
    """
    restart_horizon_ns: Period = written("3min")
    """The time within which a restart must earn back its cost. A restart has its own horizon
    because it ends a fault, whereas a move only eases one.
    """
    sure: Annotated[Share, Field(ge=0.5)] = 0.75
    """The probability that a diagnosis must reach before the manager acts on it. Until then the
    manager may probe the task: it lowers the QoS level, and watches whether the CPU use follows.
    """
    doubt_after_ns: Period = written("6min")
    """The time after which a task that still stands out may be restarted, whatever its diagnosis
    says.
    """
    countermeasures: dict[Cause, tuple[Kind, ...]] = written({})
    """The kinds of action that counter a cause, in place of the built-in ones, such as `{ cpu_hog =
    ["lower_qos"] }`.
    """
    widen_after_ns: Duration = written("15s")
    """With `narrow`, how long a node's alarms may persist before the planner tries all actions
    again.
    """
    diagnosis_delay_ns: Duration = written("2ms")
    """The simulated time that the diagnosis of one alarm or one suspect takes."""
    oracle_accuracy: Share = 1.0
    """The probability that the manager `oracle` is told the true cause, and not a random false one.
    """

    steer: StrictBool = False
    """If true, the manager uses its characterization of the nodes' loads, as deterministic, random
    or negligible, to adjust the detector's margins and to choose the nodes to empty.
    """
    sample_ns: Period = written("5s")
    """The time over which readings are averaged into one sample for the characterization."""
    window_ns: Period = written("5min")
    """The length of each window of samples that the characterization analyses. A window has at
    least 12 samples.
    """

    @property
    def locates(self) -> bool:
        """Whether each suspect is diagnosed separately, so that a diagnosis locates the fault."""
        return self.diagnose == "suspects"
