"""One run in the lab: it is stepped, and each step is kept, so that a student can go back."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from qosdx.core.errors import InputError
from qosdx.core.units import SECOND, format_duration
from qosdx.lab import limits, words
from qosdx.lab.setups import Setup
from qosdx.live.narrator import Narrator
from qosdx.scenarios import Event, Result, Simulation
from qosdx.scenarios.results.run_folder import Recipe
from qosdx.scenarios.results.tables import Place
from qosdx.scenarios.simulation import ordered_level

# A step ends a twentieth of a period after its readings, when their alarms have been answered.
_JUST_AFTER = 20


class Frame(NamedTuple):
    """The cluster after one step."""

    time_s: float
    states: tuple[str, ...]  # of the nodes: up, down or asleep
    loads_pct: np.ndarray  # for each node: its CPU demand, memory and missed deadlines
    places: dict[str, Place]
    late: frozenset[str]  # the tasks that missed a deadline in this step
    chains: dict[str, dict[str, Any]]


@dataclass
class FaultSpan:
    """A fault, from its start to its end."""

    cause: str
    target: str
    start_s: float
    end_s: float = math.inf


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
        self.model = setup.model if model else None
        parts = scenario.parts.fresh()
        self.kinds = {cause: parts.fault(cause) for cause in scenario.parts.names("fault")}
        self.nodes = [each.node for each in self.simulation.state().nodes]
        self.steps = math.ceil(self.file.duration_ns / self.file.monitors.period_ns)
        self.narrator = Narrator(self.simulation)
        self.frames: list[Frame] = []
        self.utility: list[tuple[float, float]] = []  # times, and percentages
        self.faults: dict[int, FaultSpan] = {}
        self.alarms: list[dict[str, Any]] = []  # by their numbers, as in `Result.alarms`
        self.actions_s: list[float] = []
        self.windows: list[Event] = []
        self.result: Result | None = None
        self.own_faults = setup.faults  # injected into this run, or into one that it repeats
        self._misses: dict[str, int] = {}
        self._keep_frame()

    @property
    def last(self) -> int:
        """The index of the latest frame."""
        return len(self.frames) - 1

    def inputs(self) -> Recipe:
        """What repeats this run, with all that was done to it by hand."""
        return self._inputs._replace(scenario=self.simulation.recorded())

    def inject(self, cause: str, target: str, size: float, duration_s: float) -> None:
        """Start a fault now. This and the actions raise InputError if they are impossible."""
        self._check_open()
        if injected := self.simulation.inject(cause, target, size=size, duration=duration_s):
            self.own_faults += (injected,)

    def set_level(self, task: str, level: int) -> str:
        """Begin to lower or raise a task's level, and return that action in words."""
        self._check_open()
        now = ordered_level(self.simulation, task)
        if level == now:
            raise InputError(f"{task} is at level {level} already. Choose another.")
        return self.simulation.act("raise_qos" if level > now else "lower_qos", task, level=level)

    def act(self, kind: str, task: str, source: str | None, target: str | None = None) -> str:
        """Begin an action on a replica, and return it in words.

        A move from a node that is down becomes an evacuation.
        """
        self._check_open()
        is_down = source is not None and self.frames[-1].states[self.nodes.index(source)] == "down"
        if kind == "migrate" and is_down:
            kind = "evacuate"
        return self.simulation.act(kind, task, source=source, target=target)

    def _check_open(self) -> None:
        if self.result:
            raise InputError("This run has ended. Restart it first.")
        if len(self.simulation.recorded().file.interventions) >= limits.INTERVENTIONS:
            raise InputError(f"A run takes {limits.INTERVENTIONS} faults and actions by hand.")

    def step(self) -> None:
        """Simulate one monitor period."""
        monitors = self.file.monitors
        arrival_ns = len(self.frames) * monitors.period_ns + monitors.delay_ns % monitors.period_ns
        if len(self.frames) < self.steps:
            until_ns = arrival_ns + max(1, monitors.period_ns // _JUST_AFTER)
            self.simulation.run_until(format_duration(until_ns))
        else:
            self.result = self.simulation.finish()
        for event in self.simulation.events(self.narrator.events_read):
            self.narrator.take(event)
            self._take(event)
        self._keep_frame()

    @property
    def step_s(self) -> float:
        return min(self.file.monitors.period_ns, self.file.duration_ns) / SECOND

    def when(self, time_s: float) -> str:
        """A time of this run in words, as that of the readings before it."""
        steps = math.floor(round(time_s / self.step_s, 6))
        is_the_end = time_s >= self.simulation.duration_s
        return words.moment(time_s if is_the_end else steps * self.step_s)

    def _take(self, event: Event) -> None:
        time_s, kind, details = event
        if kind == "sample":
            self.utility.append((time_s, details["utility_pct"]))
        elif kind == "fault":
            self.faults[details["incident"]] = FaultSpan(
                details["cause"], details["target"], time_s
            )
        elif kind == "fault_end":
            self.faults[details["incident"]].end_s = time_s
        elif kind == "alarm":
            self.alarms.append(details)
        elif kind == "answer":
            self.alarms[details["alarm"]] = details
        elif kind == "action":
            self.actions_s.append(time_s)
        elif kind == "window":
            self.windows.append(event)

    def _keep_frame(self) -> None:
        nodes, placement = self.simulation.state()
        late = [name for name, now in placement.items() if now.misses > self._misses.get(name, 0)]
        self._misses = {name: now.misses for name, now in placement.items()}
        places = {name: now._replace(misses=0) for name, now in placement.items()}
        if self.frames and places == self.frames[-1].places:
            places = self.frames[-1].places  # as is usual, and then they are stored once
        frame = Frame(
            time_s=self.simulation.time_s,
            states=tuple(node.state for node in nodes),
            loads_pct=np.array([(n.demand_pct, n.memory_pct, n.miss_pct) for n in nodes]),
            places=places,
            late=frozenset(late),
            chains=self.narrator.sample.get("chains", {}),
        )
        self.frames.append(frame)
