"""QARMA's resource management service: readings in, and through the loop to actions."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from qosdx.rms.actions import COUNTERMEASURES, RESTORING, Plan
from qosdx.rms.enactor import Enactment, Enactor
from qosdx.rms.observe.alarms import Alarm, Watch
from qosdx.rms.observe.characterizer import Characterizer, Steering
from qosdx.rms.observe.detectors import Detector
from qosdx.rms.observe.snapshot import Camera, Snapshot
from qosdx.rms.plan.planner import Manager
from qosdx.rms.repository import Repository
from qosdx.rms.settings import Management
from qosdx.sim.clock import Phase, Process
from qosdx.sim.cluster import Cluster
from qosdx.sim.engine.task import Task
from qosdx.sim.monitors import Readings


class Finding(NamedTuple):
    """A diagnoser's answer."""

    cause: str
    confidence: float
    reason: str


class Diagnoser(Protocol):
    def __call__(self, alarm: Alarm, snapshot: Snapshot, /) -> Finding: ...


@dataclass(slots=True)
class Case:
    """One alarm on record, and what came of it."""

    alarm: Alarm
    snapshot: Snapshot
    suspect: int | None
    finding: Finding | None = None
    candidates: int = 0
    widened: bool = False
    enactments: list[Enactment] = field(default_factory=list)


class Service:
    """Without a manager it only monitors and characterizes."""

    def __init__(
        self,
        cluster: Cluster,
        repository: Repository,
        settings: Management,
        seed: int,
        *,
        detector: Callable[[], Detector],
        manager: Manager | None,
        diagnoser: Diagnoser | None,
        on_alarm: Callable[[Case], None],
    ) -> None:
        self.repository = repository
        self.characterizer = Characterizer(repository, settings)
        self.enactor = Enactor(cluster, repository, seed)
        self.admissions: list[Enactment] = []
        self._cluster, self._clock, self._settings = cluster, cluster.clock, settings
        self._manager, self._diagnoser, self._on_alarm = manager, diagnoser, on_alarm
        self._watch = Watch(repository, settings, detector)
        self._camera = Camera(repository)
        self._countermeasures = COUNTERMEASURES | settings.countermeasures
        self._narrow_since_ns: dict[int, int] = {}
        self._last_alarm_ns: dict[int, int] = {}
        self._left: dict[int, tuple[int, ...]] = {}
        repository.may_consolidate[:] = not settings.steer
        cluster.on_arrival, cluster.on_departure = self._arrived, self._departed

    def receive(self, readings: Readings) -> None:
        self.repository.now_ns = self._clock.now_ns
        self.repository.record(readings)
        self._characterize()
        if self._manager is None:
            return
        self._camera.update()
        cases = [Case(alarm, *self._camera.take(alarm.node)) for alarm in self._watch.alarms()]
        for case in cases:
            self._on_alarm(case)
            if self._diagnoser:
                case.finding = self._diagnoser(case.alarm, case.snapshot)
            self._clock.process(self._answer(case, self._manager))
        if self.repository.waiting:
            self._clock.process(self._admit(self._manager, self.repository.queue()))

    def stand_down(self) -> None:
        """From now on only monitor and characterize."""
        self._manager = None

    def _characterize(self) -> None:
        window = self.characterizer.update()
        if window is not None and self._settings.steer:
            steering = self._watch.steering = Steering.of(window, self._settings.underload)
            self.repository.may_consolidate = steering.idle
            if window.change is not None:
                self._watch.recalibrate()

    def _answer(self, case: Case, manager: Manager) -> Process:
        delay_ns = self._settings.diagnosis_delay_ns if case.finding else 0
        self._watch.hold(case.alarm, case.alarm.time_ns + delay_ns)
        yield self._clock.after(delay_ns, Phase.DECIDE)
        self.repository.now_ns = self._clock.now_ns
        if self.repository.lost[case.alarm.node] != (case.alarm.kind == "heartbeat"):
            return  # the node was lost, or came back, during a slow diagnosis
        first = self._first_choices(case)
        plan = manager.plan(self.repository, case.alarm, first)
        case.candidates = plan.candidates
        case.widened = plan.widened or (case.finding is not None and first is None)
        case.enactments = self._enact(plan)
        self._watch.answered(case.alarm, acted=bool(case.enactments))

    def _first_choices(self, case: Case) -> frozenset[str] | None:
        """The diagnosed cause's countermeasures, or None when the search is to be wide."""
        if case.finding is None:
            return None
        (now_ns, node, _), patience_ns = case.alarm, self._settings.widen_after_ns
        recent = now_ns - self._last_alarm_ns.get(node, -patience_ns) < patience_ns
        self._last_alarm_ns[node] = now_ns
        if not recent and not self.repository.makeshift[node]:
            self._narrow_since_ns[node] = now_ns  # the last trouble is over, so this one is new
        if now_ns - self._narrow_since_ns.setdefault(node, now_ns) >= patience_ns:
            self._narrow_since_ns[node] = now_ns
            return None
        fitting = self._countermeasures.get(case.finding.cause)
        return None if fitting is None else RESTORING.union(fitting)

    def _enact(self, plan: Plan) -> list[Enactment]:
        started = () if self._settings.dry_run else map(self.enactor.start, plan.actions)
        return [enactment for enactment in started if enactment is not None]

    def _arrived(self, task: Task) -> None:
        for node in self._left.pop(task.index, ()):
            del self.repository.departed[node][task.index]
        if self._manager is None or self._settings.dry_run:
            self._cluster.place_at_home(task)
            self.enactor.report(task)
        else:
            self.repository.waiting.append(task.index)
            self._clock.process(self._admit(self._manager, [task.index]))

    def _departed(self, task: Task) -> None:
        known, index = self.repository, task.index
        self._left[index] = known.hosts[index]
        for node in known.hosts[index]:
            known.departed[node][index] = float(known.declared_cpu[index])
        if index in known.waiting:
            known.waiting.remove(index)
        self.enactor.report(task)

    def _admit(self, manager: Manager, tasks: list[int]) -> Process:
        known = self.repository
        for task in tasks:
            yield self._clock.after(0, Phase.DECIDE)
            if task in known.waiting and task not in known.busy:
                known.now_ns = self._clock.now_ns
                self.admissions += self._enact(manager.admit(known, task))
                if known.hosts[task]:
                    known.waiting.remove(task)
