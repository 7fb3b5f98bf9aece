"""The features from which a cause is diagnosed. They hold only what monitors have shown.

A diagnoser gets one row of features either for a whole alarm (`AlarmFeatures`), or for each
*suspect* of an alarm: a task, a node, a link or the cluster (`SuspectFeatures`). A *declared* value
is one that the scenario states. A *spinning thread* burns CPU in a task's process, outside its
jobs.

Each feature is declared once, with the words in which reports show it. `qosdx.rms.observe` computes
them. None depends on the size of the cluster, so a model that was trained on one serves another.
"""

from typing import Annotated, NamedTuple

from qosdx.system.readings import declarations, shows

TREND_READINGS = 5  # Each feature that is a trend is the change over this many readings.


class Feature(NamedTuple):
    """The declaration of one feature."""

    phrase: str  # Reports call the feature this. For a flag, it says what the value 1 means.
    otherwise: str = ""  # Only a flag has these words, which say what the value 0 means.
    detail: str = "plain"  # The feature is known only from monitors of at least this detail.


_Silent = Annotated[float, Feature("the node is silent", "the node answers")]
_ForeignCpu = Annotated[float, Feature("the CPU that goes to none of the node's tasks (%)")]
_DepartedCpu = Annotated[float, Feature("the CPU of tasks that left (%)")]


class AlarmFeatures(NamedTuple):
    """The features of a whole alarm, as in the diagnosis paper.

    CPU and memory are in percent of the alarm's node. The *suspect* is the task that adds most to
    the node's load. A trend is the change over the last five readings.
    """

    node_silent: _Silent
    node_cpu_pct: Annotated[float, Feature("the node's CPU demand (%)")]
    node_memory_pct: Annotated[float, Feature("the node's memory use (%)")]
    node_cpu_trend_pct: Annotated[float, Feature("the recent change of the node's CPU (points)")]
    node_excess_cpu_pct: Annotated[float, Feature("the node's undeclared CPU (%)")]
    node_slowness: Annotated[float, Feature("the node's slowness")]
    node_foreign_cpu_pct: _ForeignCpu
    node_departed_cpu_pct: _DepartedCpu
    suspect_input: Annotated[float, Feature("the suspect's input over the cluster's")]
    suspect_item_cost: Annotated[float, Feature("the suspect's cost per item over the node's")]
    suspect_spin_cpu_pct: Annotated[float, Feature("the suspect's CPU outside jobs (%)")]
    suspect_extra_memory_pct: Annotated[float, Feature("the suspect's undeclared memory (%)")]
    suspect_age_s: Annotated[float, Feature("the seconds that the suspect's input has been high")]
    cluster_input: Annotated[float, Feature("the typical task's input over the declared")]
    cluster_input_trend: Annotated[float, Feature("the recent change of the cluster's input")]
    # A sign is one symptom of a fault, such as more input. Each `part_` feature is one sign's part
    # in the node's excess load, as a share of the largest part. So the strongest sign has 1.
    part_task_input: Annotated[float, Feature("the part due to one task's input")]
    part_item_cost: Annotated[float, Feature("the part due to dearer items")]
    part_spin: Annotated[float, Feature("the part due to CPU outside jobs")]
    part_memory: Annotated[float, Feature("the part due to undeclared memory")]
    part_foreign: Annotated[float, Feature("the part due to other processes")]
    part_slowness: Annotated[float, Feature("the part due to a slow node")]
    part_cluster_up: Annotated[float, Feature("the part due to more input everywhere")]
    part_cluster_down: Annotated[float, Feature("the part due to less input everywhere")]
    part_departed: Annotated[float, Feature("the part due to tasks that left")]
    part_none: Annotated[float, Feature("the part that nothing explains")]

    def sign(self, suspect: str) -> str:
        """Return the strongest sign of a fault in plain words, or "" if no sign stands out.

        Args:
            suspect: The name of the task that adds most to the node's load.
        """
        everywhere = f"inputs are at {self.cluster_input:.0%} everywhere"
        words = {
            "part_task_input": f"{suspect} gets {self.suspect_input:.1f} times its usual input",
            "part_item_cost": (
                f"each item costs {suspect} {self.suspect_item_cost:.1f} times the usual"
            ),
            "part_spin": f"{suspect} burns {self.suspect_spin_cpu_pct:.0f}% CPU outside its jobs",
            "part_memory": (
                f"{suspect} holds {self.suspect_extra_memory_pct:.0f}% more memory than declared"
            ),
            "part_foreign": f"{self.node_foreign_cpu_pct:.0f}% CPU goes to none of its tasks",
            "part_slowness": f"all its tasks take {self.node_slowness:.1f} times as long",
            "part_cluster_up": everywhere,
            "part_cluster_down": everywhere,
            "part_departed": f"tasks that used {self.node_departed_cpu_pct:.0f}% CPU have left",
        }
        return next((text for part, text in words.items() if getattr(self, part) == 1), "")


class SuspectFeatures(NamedTuple):
    """The features of one suspect: a task, a node, a link or the cluster.

    A feature that does not apply to the kind of suspect keeps its default, which is its value when
    all is well. A task's features are those of its first replica, and a percentage is of its node.

    A task's *setting* is the CPU that it declares at its present level and number of replicas. An
    *elasticity* says how far its CPU followed a change of that setting: it is 1 for real work, and
    near 0 for a spinning thread. A task *stands out* while it uses far more CPU than expected, or
    holds undeclared memory.
    """

    is_task: Annotated[float, Feature("it is a task", "it is no task")] = 0.0
    is_node: Annotated[float, Feature("it is a node", "it is no node")] = 0.0
    task_cpu_ratio: Annotated[float, Feature("its CPU over the expected")] = 1.0
    task_excess: Annotated[float, Feature("its excess CPU over its top level's")] = 0.0
    task_trend: Annotated[float, Feature("the recent growth of its CPU")] = 0.0
    task_age_s: Annotated[float, Feature("the seconds that its use has been too high")] = 0.0
    task_setting: Annotated[float, Feature("the share of its full work that it is set to")] = 1.0
    task_step_elasticity: Annotated[float, Feature("how far its CPU followed its level")] = 0.0
    task_steps: Annotated[float, Feature("the size of its changes of level")] = 0.0
    task_range_elasticity: Annotated[
        float, Feature("how far its CPU differs between its levels")
    ] = 0.0
    task_range: Annotated[float, Feature("the span of the levels seen")] = 0.0
    task_replicas: Annotated[float, Feature("the number of its replicas")] = 1.0
    task_replica_ratio: Annotated[
        float, Feature("its other replicas' CPU over its first one's")
    ] = 1.0
    task_neighbour_ratio: Annotated[float, Feature("its neighbours' CPU over the declared")] = 1.0
    task_restart_failed: Annotated[
        float, Feature("a restart did not help", "no restart has failed")
    ] = 0.0
    task_extra_memory_pct: Annotated[float, Feature("its undeclared memory (%)")] = 0.0
    node_silent: _Silent = 0.0
    node_miss_pct: Annotated[float, Feature("the node's missed deadlines (%)")] = 0.0
    node_cpu_ratio: Annotated[float, Feature("the CPU of the node's tasks over the expected")] = 1.0
    node_foreign_cpu_pct: _ForeignCpu = 0.0
    node_paging_pct: Annotated[float, Feature("the memory that the node lacks (%)")] = 0.0
    node_departed_cpu_pct: _DepartedCpu = 0.0
    cluster_ratio: Annotated[float, Feature("the typical task's load over the declared")] = 1.0
    cluster_trend: Annotated[float, Feature("the recent change of the cluster's load")] = 0.0
    task_period: Annotated[float, Feature("its period over that of the monitors")] = 0.0
    task_replicas_agree: Annotated[
        float, Feature("its replicas use the same CPU", "no replica has confirmed its CPU")
    ] = 0.0
    # Evidence is the logarithm of how much likelier the readings are if a thread spins.
    task_evidence: Annotated[float, Feature("the evidence of a spinning thread")] = 0.0
    task_spin_likelihood: Annotated[
        float, Feature("the chance of a spinning thread by all that evidence")
    ] = 0.0
    task_demand_elasticity: Annotated[float, Feature("how far its demand followed its level")] = 0.0
    # The `task_room_` features come from the readings at which the task's node had CPU to spare.
    # The `task_full_` features come from the readings at which the node was full.
    task_room_elasticity: Annotated[
        float, Feature("how far its CPU followed its level while there was room")
    ] = 0.0
    task_room_steps: Annotated[float, Feature("the size of those changes of level")] = 0.0
    task_full_evidence: Annotated[
        float, Feature("the evidence of a spinning thread from a full node")
    ] = 0.0
    task_full_readings: Annotated[float, Feature("the readings at which its node was full")] = 0.0
    task_full_neighbour_ratio: Annotated[
        float, Feature("its neighbours' CPU over the declared on a full node")
    ] = 0.0
    task_full_miss_pct: Annotated[float, Feature("the missed deadlines of its full node (%)")] = 0.0
    task_full_cpu_pct: Annotated[float, Feature("its CPU on a full node (%)")] = 0.0
    task_input: Annotated[float, Feature("its input over the cluster's", detail="rate")] = 1.0
    task_item_cost: Annotated[
        float, Feature("its cost per item over the declared", detail="rich")
    ] = 1.0
    task_spin_cpu_pct: Annotated[float, Feature("its CPU outside jobs (%)", detail="rich")] = 0.0


class ChainFeatures(NamedTuple):
    """The further features of a suspect in a scenario with chains.

    The two `chain_` features describe a stage or a link in the last period of the monitors. A node
    gets the largest values among its stages.
    """

    is_link: Annotated[float, Feature("it is a link", "it is no link")] = 0.0
    link_delay_ratio: Annotated[float, Feature("its messages' time over the declared")] = 1.0
    link_loss_pct: Annotated[float, Feature("the messages that it loses (%)")] = 0.0
    chain_delay_pct: Annotated[
        float, Feature("the delay that it adds to its chain (% of the deadline)")
    ] = 0.0
    chain_lost_pct: Annotated[float, Feature("the instances that end there (%)")] = 0.0


DECLARED_FEATURES: dict[str, Feature] = (
    declarations(AlarmFeatures) | declarations(SuspectFeatures) | declarations(ChainFeatures)
)


def suspect_features(detail: str) -> tuple[str, ...]:
    """Return the names of those features of a suspect that monitors of this detail give."""
    names = SuspectFeatures._fields
    return tuple(name for name in names if shows(detail, DECLARED_FEATURES[name].detail))
