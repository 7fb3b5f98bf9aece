"""QARMA's resource management service: readings in, and through the loop to actions."""

from collections.abc import Callable, Iterable, Mapping

from qosdx.core.errors import InputError, defined_at
from qosdx.rms.actions import Enactment, Plan, WeighedPlan
from qosdx.rms.checks import well_formed
from qosdx.rms.enactor import Enactor, Notify
from qosdx.rms.observe.alarms import AlarmRaiser
from qosdx.rms.observe.cases import Case, CaseOpener, Diagnose, Evidence
from qosdx.rms.observe.chain_alarms import ChainAlarmRaiser
from qosdx.rms.observe.characterizer import Characterizer
from qosdx.rms.observe.detectors import Detector
from qosdx.rms.plan.managers import Manager
from qosdx.rms.plan.narrowing import Narrowing
from qosdx.rms.plan.weighting import Weighting
from qosdx.rms.repository import Repository
from qosdx.rms.settings import Management
from qosdx.sim.clock import Phase, Process, SimulatedClock
from qosdx.system.ports import Actuators, Message
from qosdx.system.readings import Readings, Request


class Service:
    """Passes each reading along: repository, detector, snapshot, diagnoser, planner, enactor.

    Without a manager it only monitors and characterizes. `notify` is told of each "alarm" and its
    "answer" (a `Case`), "action" and "action_end" (an `Enactment`), and characterized "window".
    The diagnoser's rows end with the last `history` raw readings. With `keeps_evidence`, each case
    holds on to its readings and to the planner's candidates.
    """

    def __init__(
        self,
        clock: SimulatedClock,
        repository: Repository,
        actuators: Actuators,
        settings: Management,
        *,
        detector: Callable[[], Detector],
        diagnose: Diagnose | None,
        countermeasures: Mapping[str, tuple[str, ...]],
        manager: Manager | None,
        notify: Notify,
        history: int = 0,
        keeps_evidence: bool = False,
    ) -> None:
        self.repository = repository
        self.characterizer = Characterizer(repository, settings)
        self.enactor = Enactor(clock, repository, actuators, notify)
        self._alarms = AlarmRaiser(repository, settings, detector)
        self._chain_alarms = ChainAlarmRaiser(repository, settings)
        self._cases = CaseOpener(repository, settings, history)
        self._weighting = None
        if self._cases.suspects:
            standouts = self._cases.suspects.standouts
            self._weighting = Weighting(repository, settings, countermeasures, standouts)
        self._narrowing = Narrowing(repository, settings, countermeasures)
        self._clock = clock
        self._settings = settings
        self._diagnose = diagnose
        self._manager = manager
        self._notify = notify
        self._keeps_evidence = keeps_evidence

    def receive(self, message: Message) -> None:
        """The port through which all knowledge of the cluster comes."""
        if isinstance(message, Request):
            self._consider(message)
            return
        self._observe(message)
        if self._manager is not None:
            self._manage(self._manager, message)

    def stand_down(self) -> None:
        """From now on only monitor and characterize."""
        self._manager = None

    def _observe(self, readings: Readings) -> None:
        """Bring the repository up to date, and let the characterization see the reading."""
        for departure in readings.departures:
            self.enactor.note_departure(departure)
        self.repository.record(readings)
        if (window := self.characterizer.update()) is not None:
            self._notify("window", window)
            if self._settings.steer and window.change is not None:
                self._alarms.recalibrate()

    def _manage(self, manager: Manager, readings: Readings) -> None:
        """Raise and diagnose this reading's alarms, and try again to admit the waiting tasks."""
        self._cases.update()
        if self._weighting:
            self._weighting.update()
        self._alarms.update()
        alarms = self._alarms.due()
        if self.repository.chains:
            self._chain_alarms.update()
            alarms = self._chain_alarms.among(alarms)
        for alarm in alarms:
            case = self._cases.open(alarm)
            if self._keeps_evidence:
                case.evidence = Evidence(readings, self.repository.allocation.declared_cpu.copy())
            if self._diagnose:
                for question in case.questions:
                    question.finding = self._diagnose(alarm, question)
            self._notify("alarm", case)
            self._clock.process(self._answer(case, manager))
        if waiting := self.repository.allocation.waiting:
            self._clock.process(self._admit(manager, sorted(waiting, key=self._admission_order)))

    def _admission_order(self, task: int) -> float:
        """A key that sorts first the tasks that earn most at their lowest level."""
        spec = self.repository.tasks[task]
        return -spec.weight * spec.levels[0].utility

    def _answer(self, case: Case, manager: Manager) -> Process:
        """Wait for the diagnosis, and then plan and act on the state as it is by then."""
        alarm = case.alarm
        delay_ns = self._settings.diagnosis_delay_ns * len(case.ranked)
        raiser = self._alarms if alarm.chain is None else self._chain_alarms
        raiser.hold(alarm, alarm.time_ns + delay_ns)
        yield self._clock.after(delay_ns, Phase.DECIDE)
        # During a slow diagnosis the node may have been lost, or have come back.
        is_lost = self.repository.lost[alarm.node]
        if alarm.chain is not None or is_lost == (alarm.kind == "heartbeat"):
            if self._weighting:
                self._weighting.adopt(case)
            finding = case.finding
            first = self._narrowing.first_kinds(alarm, finding.cause) if finding else None
            plan = manager.plan(self.repository, alarm, first)
            case.enactments = self._enact(manager.plan, plan, case.number)
            case.candidates = plan.candidates
            if case.evidence and isinstance(plan, WeighedPlan):
                case.evidence.weighed = plan.weighed
            case.widened = plan.widened or bool(finding and first is None and not self._weighting)
            raiser.answered(alarm, acted=bool(case.enactments))
        self._notify("answer", case)

    def _consider(self, request: Request) -> None:
        """A request is answered at once, without waiting for the next reading."""
        if request.withdrawn:
            self.enactor.note_withdrawal(request.task)
            return
        self.enactor.note_arrival(request.task)
        if self._manager is None or self._settings.dry_run:
            self.enactor.admit_at_home(request.task)
        else:
            self._clock.process(self._admit(self._manager, [request.task]))

    def _admit(self, manager: Manager, tasks: list[int]) -> Process:
        """One after the other, so that each plan sees the admissions before it."""
        allocation = self.repository.allocation
        for task in tasks:
            yield self._clock.after(0, Phase.DECIDE)
            if task in allocation.waiting and task not in allocation.busy:
                self._enact(manager.admit, manager.admit(self.repository, task), None)

    def _enact(self, author: Callable[..., Plan], plan: Plan, alarm: int | None) -> list[Enactment]:
        """Start the plan's actions. A mistake in it is put down to `author`, which returned it."""
        if not isinstance(plan, Plan) or not isinstance(plan.actions, Iterable):
            raise InputError(f"{defined_at(author)} returned {plan!r}. Return a qosdx.rms.Plan.")
        try:
            if self._settings.dry_run:
                for action in plan.actions:
                    well_formed(action, self.repository)
                return []
            started = [self.enactor.start(action, alarm) for action in plan.actions]
        except InputError as error:
            raise InputError(f"{defined_at(author)} returned a wrong plan. {error}") from None
        return [enactment for enactment in started if enactment is not None]
