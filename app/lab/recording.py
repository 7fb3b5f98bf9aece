"""One run in the lab: it is stepped, and each step is kept, so that a student can go back."""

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
    """A fault, from its start to its end."""

    cause: str
    target: str
    start_s: float
    end_s: float = math.inf
    was_cured: bool = False  # A restart ended it before its time.

    def __str__(self) -> str:
        return f"{words.cause(self.cause)} on {self.target or 'the whole cluster'}"


class Recording:
    """A run so far. Raises InputError if its set-up is wrong."""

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
        self.utility: list[tuple[float, float]] = []  # Each step has its time, and a percentage.
        self.faults: dict[int, FaultSpan] = {}  # The keys are the numbers of their incidents.
        self.alarms: list[dict[str, Any]] = []  # They stand by their numbers.
        self.actions_s: list[float] = []
        self.costly_alarms: set[float] = set()  # These led to more than a change of level.
        self.windows: list[Event] = []
        self.result: Result | None = None
        self.own_faults = setup.faults  # The student put them into this run, or an earlier one.
        self.deeds: list[Deed] = []
        self.revision = 0  # It grows whenever a frame is added or changed.
        self._camera = Camera(self.simulation, self.onlooker)
        self.frames = [self._camera.take({})]
        # Each node's demand at each reading. Unlike a frame's, it stays if the student then acts.
        self.demands_pct = [self.frames[0].loads_pct[:, 0]]

    @property
    def last(self) -> int:
        """The index of the latest frame."""
        return len(self.frames) - 1

    @property
    def step_s(self) -> float:
        return min(self.file.monitors.period_ns, self.file.duration_ns) / SECOND

    @property
    def takes_levels(self) -> bool:
        """Whether a level that the student sets will last. The planner would set it back."""
        if self.setup.manager == YOU:
            return not self.setup.is_helped
        return self.setup.manager not in PLANNERS

    def frame_of(self, time_s: float) -> int:
        """Return the index of the frame that follows the readings before this time."""
        return min(self.last, math.floor(round(time_s / self.step_s, 6)))

    def when(self, time_s: float) -> str:
        """A time of this run in words, as that of the readings before it."""
        steps = math.floor(round(time_s / self.step_s, 6))
        is_the_end = time_s >= self.simulation.duration_s
        return words.moment(time_s if is_the_end else steps * self.step_s)

    def inputs(self) -> Recipe:
        """What repeats this run, with all that was done to it by hand."""
        return self._inputs._replace(scenario=self.simulation.recorded())

    def step(self) -> None:
        """Simulate one monitor period. Raises InputError if a plug-in fails, or a limit is hit."""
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
        """Start a fault now. Raises InputError if it is impossible."""
        self._check_open()
        if injected := self.simulation.inject(cause, target, size=size, duration=duration_s):
            self.own_faults += (injected,)
        self._let_it_begin()

    def act(self, order: Order) -> None:
        """Begin an action now, and add it to `deeds`. Raises InputError if it is impossible."""
        self._check_open()
        orders.check(order, orders.down_nodes(self.frames[-1], self.nodes))
        kind, task, source, target, level = order
        self.simulation.act(kind, task, source=source, target=target, level=level)
        self.deeds.append(Deed(order, self.simulation.time_s))
        self._let_it_begin()

    def level_order(self, task: str, level: int) -> Order:
        """Return the order that takes a task to a level. Raises InputError if it is there."""
        now = self.onlooker.ordered_level(task)
        if level == now:
            raise InputError(f"{task} is at level {level} already. Choose another.")
        return Order("raise_qos" if level > now else "lower_qos", task, level=level)

    def outcome(self, deed: Deed, time_s: float = math.inf) -> str:
        """Return how one of the student's actions stands at this time, in words."""
        if deed.end_s is None or deed.end_s > time_s:
            return (
                "not finished when the run ended"
                if self.result and deed.end_s is None
                else "under way"
            )
        return f"failed: {deed.trouble}" if deed.trouble else "done"

    def _check_open(self) -> None:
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
        self.revision += 1
        for event in self.simulation.events(self.narrator.events_read):
            self.narrator.take(event)
            self._take(event)

    def _take(self, event: Event) -> None:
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
            if math.isnan(details["level"]) and not math.isnan(details["alarm"]):
                self.costly_alarms.add(details["alarm"])
            self._camera.note_action(details, has_ended=False)
        elif kind == "action_end":
            self._camera.note_action(details, has_ended=True)
            self._end_deed(details)
        elif kind == "window":
            self.windows.append(event)

    def _end_deed(self, action: dict[str, Any]) -> None:
        for deed in self.deeds:
            if deed.is_told_by(action):
                nodes = self.simulation.state().nodes
                deed.end(action, {each.node for each in nodes if each.state == "down"})
