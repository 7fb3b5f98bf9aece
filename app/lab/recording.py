"""One run in the lab, which is simulated step by step and recorded.

A step is one monitor period. After each step the recording keeps a frame, which is the state of
the cluster, so that the student can go back to any earlier time. Frame 0 is the start of the run.
The student's own faults and actions always begin at the latest frame.
"""

import math
from dataclasses import dataclass
from typing import Any

from qosdx.core.errors import InputError
from qosdx.core.units import SECOND, format_duration
from qosdx.lab import limits, orders, words
from qosdx.lab.frames import Camera
from qosdx.lab.orders import Deed, Order
from qosdx.lab.setups import PLANNERS, YOU, Setup
from qosdx.live.narrator import Narrator
from qosdx.scenarios import Event, Result, Simulation
from qosdx.scenarios.onlooker import Onlooker
from qosdx.scenarios.results.run_folder import Recipe

# A step ends a twentieth of a period after its readings, when their alarms have been answered.
_JUST_AFTER = 20


@dataclass
class FaultSpan:
    """A fault, from its start to its end.

    Attributes:
        cause: The kind of fault, such as "surge".
        target: The name of the task, node or link that it strikes, or "" for the whole cluster.
        start_s: The simulated time at which it began.
        end_s: The time at which it ended, or infinity while it lasts.
        was_cured: Whether a restart ended it before its time.
    """

    cause: str
    target: str
    start_s: float
    end_s: float = math.inf
    was_cured: bool = False

    def __str__(self) -> str:
        return f"{words.cause(self.cause)} on {self.target or 'the whole cluster'}"


class Recording:
    """A run so far: its simulation, its frames, and its faults, alarms and actions.

    Args:
        setup: The student's choices for the run.
        number: The run's number among the runs of its browser tab.

    Attributes:
        file: The scenario's tables, with the set-up's changes.
        simulation: The simulation, which stands at the time of the latest frame.
        model: The student's diagnoser if the manager uses it, or else None.
        kinds: Each kind of fault that can be injected, by its cause.
        onlooker: Access to the simulation's true state, which changes nothing in it.
        nodes: The names of the nodes, in the order of a frame's arrays.
        worth: For each task, the share of all utility that is lost while it is down.
        steps: The number of steps in the whole run.
        narrator: The source of each urgent alarm's outcome, and of the chains' latest samples.
        utility: Each step's time in seconds, and its utility in percent.
        faults: The faults that have begun, by their numbers in `Result.incidents`.
        alarms: Each alarm's row of `Result.alarms`, at the index of its number. The manager's
            answer is in the row once there is one.
        actions_s: The time at which each action began, whoever took it.
        costly_alarms: The numbers of the alarms that led to more than a change of level.
        windows: The event of each window of readings that the characterization has completed.
        result: The run's result once it has ended, and None until then.
        own_faults: The faults that the student injected, into this run or one that it repeats.
        deeds: The actions that the student has begun.
        revision: A counter that grows whenever a frame is added or changed.
        frames: The frame at the start of the run, and the frame after each step.
        demands_pct: For each frame, the nodes' CPU demand when it was first taken. The frame
            itself is taken again if the student then acts, but these values stay.

    Raises:
        InputError: If the set-up is wrong, or too large for the lab.
    """

    def __init__(self, setup: Setup, number: int) -> None:
        self.setup = setup
        self.number = number
        self._inputs = setup.inputs()
        scenario, seed, manager, model, *_ = self._inputs
        self.file = scenario.file
        self.simulation = Simulation(
            scenario, seed=seed, manager=manager, model=model, evidence=True
        )
        self.model = setup.model if setup.manager == "diagnosed" else None
        parts = scenario.parts.fresh()
        self.kinds = {cause: parts.fault(cause) for cause in scenario.parts.names("fault")}
        self.onlooker = Onlooker(self.simulation)
        self.nodes = list(self.onlooker.nodes)
        self.worth = self.onlooker.worth()
        self.steps = math.ceil(self.file.duration_ns / self.file.monitors.period_ns)
        self.narrator = Narrator(self.simulation)
        self.utility: list[tuple[float, float]] = []
        self.faults: dict[int, FaultSpan] = {}
        self.alarms: list[dict[str, Any]] = []
        self.actions_s: list[float] = []
        self.costly_alarms: set[float] = set()
        self.windows: list[Event] = []
        self.result: Result | None = None
        self.own_faults = setup.faults
        self.deeds: list[Deed] = []
        self.revision = 0
        self._camera = Camera(self.simulation, self.onlooker)
        self.frames = [self._camera.take({})]
        self.demands_pct = [self.frames[0].loads_pct[:, 0]]

    @property
    def last(self) -> int:
        """The index of the latest frame."""
        return len(self.frames) - 1

    @property
    def step_s(self) -> float:
        """The length of a step in simulated seconds."""
        return min(self.file.monitors.period_ns, self.file.duration_ns) / SECOND

    @property
    def takes_levels(self) -> bool:
        """Whether a level that the student sets will last, because no planner sets it back."""
        if self.setup.manager == YOU:
            return not self.setup.is_helped
        return self.setup.manager not in PLANNERS

    def frame_of(self, time_s: float) -> int:
        """Return the index of the frame that follows the last readings at or before a time."""
        return min(self.last, math.floor(round(time_s / self.step_s, 6)))

    def when(self, time_s: float) -> str:
        """Return a time of this run in words, such as "15 s".

        Frames are taken a little after their readings, so the time is rounded down to a whole
        step. Only the end of the run is given exactly.
        """
        steps = math.floor(round(time_s / self.step_s, 6))
        is_the_end = time_s >= self.simulation.duration_s
        return words.moment(time_s if is_the_end else steps * self.step_s)

    def inputs(self) -> Recipe:
        """Return all that is needed to repeat this run, with the student's faults and actions."""
        return self._inputs._replace(scenario=self.simulation.recorded())

    def step(self) -> None:
        """Simulate one monitor period, and add its frame. The last step sets `result`.

        Raises:
            InputError: If a plug-in fails, or the run exceeds one of the simulator's limits.
        """
        monitors = self.file.monitors
        arrival_ns = len(self.frames) * monitors.period_ns + monitors.delay_ns % monitors.period_ns
        if len(self.frames) < self.steps:
            until_ns = arrival_ns + max(1, monitors.period_ns // _JUST_AFTER)
            self.simulation.run_until(format_duration(until_ns))
        else:
            self.result = self.simulation.finish()
        self._take_events()
        self.frames.append(self._camera.take(self.narrator.sample.get("chains", {})))
        self.demands_pct.append(self.frames[-1].loads_pct[:, 0])
        time_s = min(self.last * self.step_s, self.simulation.duration_s)
        self.utility.append((time_s, self.frames[-1].utility_pct))

    def inject(self, cause: str, target: str, size: float, duration_s: float) -> None:
        """Start a fault now, and add it to `own_faults`.

        Args:
            cause: The kind of fault, such as "surge".
            target: The name of a task, node or link, or "" for the whole cluster.
            size: The fault's size, in its own unit.
            duration_s: How long the fault lasts, in simulated seconds.

        Raises:
            InputError: If the fault is impossible, or the run has ended or has had too many
                interventions.
        """
        self._check_open()
        injected = self.simulation.inject(cause, target, size=size, duration=duration_s)
        if injected:
            self.own_faults += (injected,)
        self._let_it_begin()

    def act(self, order: Order) -> None:
        """Begin an action now, and add it to `deeds`.

        Raises:
            InputError: If the action is impossible, or the run has ended or has had too many
                interventions.
        """
        self._check_open()
        orders.check(order, orders.down_nodes(self.frames[-1], self.nodes))
        kind, task, source, target, level = order
        self.simulation.act(kind, task, source=source, target=target, level=level)
        self.deeds.append(Deed(order, self.simulation.time_s))
        self._let_it_begin()

    def level_order(self, task: str, level: int) -> Order:
        """Return the order that lowers or raises a task to a level, which counts from 1.

        Raises:
            InputError: If the task is at that level, or will be once the changes under way end.
        """
        now = self.onlooker.ordered_level(task)
        if level == now:
            raise InputError(f"{task} is at level {level} already. Choose another.")
        return Order("raise_qos" if level > now else "lower_qos", task, level=level)

    def outcome(self, deed: Deed, time_s: float = math.inf) -> str:
        """Return in words how a student's action stood at a time, by default the latest."""
        if deed.end_s is None:
            return "not finished when the run ended" if self.result else "under way"
        if deed.end_s > time_s:
            return "under way"
        return f"failed: {deed.trouble}" if deed.trouble else "done"

    def _check_open(self) -> None:
        """Check that the run can take another fault or action from the student.

        Raises:
            InputError: If the run has ended, or has reached the limit on interventions.
        """
        if self.result:
            raise InputError("This run has ended. Restart it first.")
        if len(self.simulation.recorded().file.interventions) >= limits.INTERVENTIONS:
            raise InputError(f"A run takes {limits.INTERVENTIONS} faults and actions by hand.")

    def _let_it_begin(self) -> None:
        """Run for one nanosecond, so that the latest frame can show what was just started."""
        self.simulation.run_until(format_duration(round(self.simulation.time_s * SECOND) + 1))
        self._take_events()
        self.frames[-1] = self._camera.retake(self.frames[-1])

    def _take_events(self) -> None:
        """Read the simulation's new events, and pass each to the narrator and to `_take`."""
        self.revision += 1
        for event in self.simulation.events(self.narrator.events_read):
            self.narrator.take(event)
            self._take(event)

    def _take(self, event: Event) -> None:
        """Add one event to the record of faults, alarms, actions or windows."""
        time_s, kind, details = event
        if kind == "fault":
            span = FaultSpan(details["cause"], details["target"], time_s)
            self.faults[details["incident"]] = span
        elif kind == "fault_end":
            span = self.faults[details["incident"]]
            span.end_s, span.was_cured = time_s, details["ended_by"] == "restart"
        elif kind == "alarm":
            self.alarms.append(details)
        elif kind == "answer":
            self.alarms[details["alarm"]] = details
        elif kind == "action":
            self.actions_s.append(time_s)
            # The level is NaN unless the action sets one, and the alarm unless it answers one.
            if math.isnan(details["level"]) and not math.isnan(details["alarm"]):
                self.costly_alarms.add(details["alarm"])
            self._camera.note_action(details, has_ended=False)
        elif kind == "action_end":
            self._camera.note_action(details, has_ended=True)
            self._end_deed(details)
        elif kind == "window":
            self.windows.append(event)

    def _end_deed(self, action: dict[str, Any]) -> None:
        """Record the outcome of an action that has ended, if it is one of the student's."""
        for deed in self.deeds:
            if deed.is_told_by(action):
                nodes = self.simulation.state().nodes
                deed.end(action, {each.node for each in nodes if each.state == "down"})
