"""QARMA's resource management service, which takes in readings and sends out actions.

The service is the manager's main loop. In each monitor period it records the reading, raises the
alarms that are due, has them diagnosed, asks the manager for plans, and hands those to the enactor.

A *case* is the record of one alarm. A *snapshot* is a row of features about one *suspect* (a task,
a node, a link or the cluster), and a *finding* is the diagnoser's answer to a snapshot. A task that
uses far more than expected *stands out*, and is *followed up*: diagnosed in every period.
"""

from collections import Counter
from collections.abc import Callable, Iterable

from qosdx.core.errors import InputError, defined_at
from qosdx.rms.checks import well_formed
from qosdx.rms.diagnose.cases import Case, Diagnose, Evidence, Snapshot
from qosdx.rms.diagnose.keeper import BeliefKeeper
from qosdx.rms.diagnose.narrowing import Narrowing
from qosdx.rms.diagnose.opener import CaseOpener
from qosdx.rms.enactor import Enactor, Notify
from qosdx.rms.observe.alarms import Alarm, AlarmRaiser
from qosdx.rms.observe.chain_alarms import ChainAlarmRaiser
from qosdx.rms.observe.characterizer import Characterizer
from qosdx.rms.observe.detectors import Detector, Threshold
from qosdx.rms.plan.managers import Manager
from qosdx.rms.plan.planner import Planner
from qosdx.rms.plans import Enactment, Plan, WeighedPlan
from qosdx.rms.repository import Repository
from qosdx.system.actions import Action
from qosdx.system.clock import Clock, Phase, Process
from qosdx.system.ports import Actuators, Message
from qosdx.system.readings import Readings, Request


class Service:
    """The manager's loop, which leads from each reading to alarms, diagnoses, plans and actions.

    Args:
        clock: The simulated clock, on which diagnoses and actions take their time.
        repository: The manager's knowledge of the cluster, which the service keeps up to date.
        actuators: The port through which actions reach the cluster.
        manager: The part that plans. With None, the service only monitors and characterizes.
        detector: A function that makes the detector of overload.
        diagnose: The source of findings. With None, the manager goes by trial and error.
        notify: A listener that is called with the kind and the subject of each event. The kinds are
            "alarm" and "answer" (with a `Case`), "action" and "action_end" (an `Enactment`),
            "follow_up" (a `Snapshot`), and "window" (a characterized `Window`).
        history: The number of raw readings that are appended to each snapshot.
        keeps_evidence: Whether each case keeps its readings and the planner's candidates.
        is_lean: Whether to raise no alarms, and to characterize only for `manager.steer`. That
            saves time for an agent that decides by itself when to act.
    """

    def __init__(
        self,
        clock: Clock,
        repository: Repository,
        actuators: Actuators,
        manager: Manager | None,
        *,
        detector: Callable[[], Detector] = Threshold,
        diagnose: Diagnose | None = None,
        notify: Notify = lambda kind, subject: None,
        history: int = 0,
        keeps_evidence: bool = False,
        is_lean: bool = False,
    ) -> None:
        self._settings = settings = repository.settings
        self.repository = repository
        self.characterizer = Characterizer(repository, settings)
        self.enactor = Enactor(clock, repository, actuators, notify)
        # The planner fits levels in every period, and so needs fewer alarms. It is recognised by
        # its method, because a manager that wraps a planner may pass that method on.
        every_period = getattr(manager, "every_period", None)
        fits_levels = getattr(every_period, "__func__", None) is Planner.every_period
        self._alarms = AlarmRaiser(repository, settings, detector, fits_levels)
        self._chain_alarms = ChainAlarmRaiser(repository, settings, fits_levels)
        self._cases = CaseOpener(repository, history)
        self._beliefs = BeliefKeeper(repository)
        # `Manager.plan` is promised the kinds of action to try first. Only the bundled planner is
        # known to ignore them without `manager.narrow`, so only in that case are they not computed.
        is_narrowing_used = settings.narrow or type(manager) is not Planner
        self._narrowing = Narrowing(repository) if is_narrowing_used else None
        self._clock = clock
        self._diagnose = diagnose
        self._manager = manager
        self._notify = notify
        self._keeps_evidence = keeps_evidence
        self._is_lean = is_lean
        self._is_following_up = False
        # This maps an alarm's number to the actions that replace the manager's plan for it.
        self.overruled: dict[int, list[Action]] = {}

    def receive(self, message: Message) -> None:
        """Handle one period's readings, or a request for admission.

        All that the manager learns of the cluster comes through this method.
        """
        if isinstance(message, Request):
            self._consider(message)
            return
        self._observe(message)
        if self._manager is not None:
            self._manage(self._manager, message)

    def stand_down(self) -> None:
        """Stop managing, so that the service only monitors and characterizes from here on."""
        self._manager = None

    def _observe(self, readings: Readings) -> None:
        """Bring the repository up to date, and let the characterization see the reading."""
        for departure in readings.departures:
            self.enactor.note_departure(departure)
        self.repository.record(readings)
        if self._is_lean and not self._settings.steer:
            return
        window = self.characterizer.update(readings.node_cpu)
        if window is not None:
            self._notify("window", window)
            if self._settings.steer and window.change is not None:
                self._alarms.recalibrate()

    def _manage(self, manager: Manager, readings: Readings) -> None:
        """Diagnose the suspects and this reading's alarms, and try to admit the waiting tasks."""
        if not self._is_lean:
            self._cases.update()
        self._beliefs.update()
        followed = self._follow_up()
        for alarm in self._due_alarms():
            case = self._cases.open(alarm)
            if self._keeps_evidence:
                case.evidence = Evidence(readings, self.repository.allocation.declared_cpu.copy())
            if self._diagnose:
                for snapshot in case.snapshots:
                    snapshot.finding = snapshot.finding or self._diagnose(alarm, snapshot)
            self._notify("alarm", case)
            self.repository.unanswered[alarm.node] += 1
            self._clock.process(self._answer(case, manager))
        if waiting := self.repository.allocation.waiting:
            self._clock.process(self._admit(manager, sorted(waiting, key=self._admission_order)))
        every_period = getattr(manager, "every_period", None)
        if followed or every_period:
            self._clock.process(self._end_period(followed, every_period))

    def _follow_up(self) -> list[Snapshot]:
        """Return a diagnosed snapshot of each task that stands out.

        The period is skipped if the diagnoser is still busy with the previous follow-up.
        """
        if self._diagnose is None or self._is_following_up:
            return []
        snapshots = self._cases.follow_up()
        for snapshot in snapshots:
            snapshot.finding = self._diagnose(None, snapshot)
            self._notify("follow_up", snapshot)
        self._is_following_up = bool(snapshots)
        return snapshots

    def _due_alarms(self) -> list[Alarm]:
        """Return the alarms that this reading raises, after assessing the nodes and the chains."""
        self._alarms.update()
        if self._is_lean:
            if self.repository.chains:
                self._chain_alarms.update()  # The fit of the levels needs the chains' margins.
            return []
        alarms = self._alarms.due()
        if self.repository.chains:
            self._chain_alarms.update()
            alarms = self._chain_alarms.among(alarms)
        return alarms

    def _answer(self, case: Case, manager: Manager) -> Process:
        """Wait for as long as the diagnosis takes, and then act on the state as it is by then.

        Yields:
            The clock's event at which the diagnosis ends.
        """
        alarm = case.alarm
        delay_ns = self._settings.diagnosis_delay_ns * len(case.ranked)
        raiser = self._alarms if alarm.chain is None else self._chain_alarms
        raiser.hold(alarm, alarm.time_ns + delay_ns)
        yield self._clock.after(delay_ns, Phase.DECIDE)
        self.repository.unanswered[alarm.node] -= 1
        if not self._is_stale(alarm) or self.overruled.get(case.number):
            self._beliefs.adopt(case.snapshots)
            if not self._settings.locates:
                self._beliefs.adopt_for_suspect(case)
            self._plan_for(case, manager)
            raiser.answered(alarm, [each.action for each in case.enactments])
        self._notify("answer", case)

    def _is_stale(self, alarm: Alarm) -> bool:
        """Return whether the alarm's node was lost, or came back, during the diagnosis."""
        was_lost = alarm.kind == "heartbeat"
        return alarm.chain is None and self.repository.lost[alarm.node] != was_lost

    def _plan_for(self, case: Case, manager: Manager) -> None:
        """Ask the manager for a plan, start its actions, and enter them in the case."""
        first = None
        if self._narrowing and (finding := case.finding):
            first = self._narrowing.first_kinds(case.alarm, finding.cause)
            case.widened = self._settings.narrow and first is None
        plan = manager.plan(self.repository, case.alarm, first)
        if case.number in self.overruled:
            case.enactments = self._overrule(plan, case.number)
        else:
            case.enactments = self._enact(manager.plan, plan, case.number)
        case.candidates = plan.candidates
        case.widened = case.widened or plan.widened
        if case.evidence and isinstance(plan, WeighedPlan):
            case.evidence.weighed = plan.weighed

    def _overrule(self, plan: Plan, alarm: int) -> list[Enactment]:
        """Start the actions that replace the manager's plan for an alarm.

        Returns:
            The record of each action.

        Raises:
            InputError: If one of those actions is impossible, or would be skipped.
        """
        probed = plan.probed if isinstance(plan, WeighedPlan) else ()
        started = []
        for action in self.overruled[alarm]:
            enactment = self.enactor.start(action, alarm, probed)
            if enactment is None:
                name = self.repository.tasks[action.task].name
                raise InputError(
                    f"At alarm {alarm}, {name!r} is being moved or restarted, or is on that node "
                    "already. Choose another action."
                )
            started.append(enactment)
        return started

    def _end_period(
        self, followed: list[Snapshot], every_period: Callable[[Repository], Plan] | None
    ) -> Process:
        """Wait for the follow-up diagnoses, believe them, and call the manager's `every_period`.

        Nodes are diagnosed in parallel, so the wait is that of the node with the most suspects.

        Yields:
            The clock's event at which the diagnoses end.
        """
        nodes = Counter(self.repository.hosts[each.target.which][:1] for each in followed)
        delay_ns = self._settings.diagnosis_delay_ns * max(nodes.values(), default=0)
        yield self._clock.after(delay_ns, Phase.DECIDE)
        if followed:
            self._beliefs.adopt(followed)
            self._is_following_up = False
        if every_period:
            self._enact(every_period, every_period(self.repository), None)

    def _consider(self, request: Request) -> None:
        """Answer a request for admission at once, without waiting for the next reading."""
        if request.withdrawn:
            self.enactor.note_withdrawal(request.task)
            return
        self.enactor.note_arrival(request.task)
        if self._manager is None or self._settings.dry_run:
            self.enactor.admit_at_home(request.task)
        else:
            self._clock.process(self._admit(self._manager, [request.task]))

    def _admission_order(self, task: int) -> float:
        """Return a key that sorts first the tasks that earn most at their lowest level."""
        spec = self.repository.tasks[task]
        return -spec.weight * spec.levels[0].utility

    def _admit(self, manager: Manager, tasks: list[int]) -> Process:
        """Ask the manager to admit each task in turn, so that each plan sees those before it.

        Yields:
            A clock's event without delay before each task.
        """
        allocation = self.repository.allocation
        for task in tasks:
            yield self._clock.after(0, Phase.DECIDE)
            if task in allocation.waiting and task not in allocation.busy:
                self._enact(manager.admit, manager.admit(self.repository, task), None)

    def _enact(self, author: Callable[..., Plan], plan: Plan, alarm: int | None) -> list[Enactment]:
        """Start a plan's actions.

        A dry run only checks the actions, and starts none.

        Returns:
            The records of the actions that were started, without those that were skipped.

        Raises:
            InputError: If the plan is no `Plan`, or has a wrong action. The message names `author`,
                the method that returned the plan.
        """
        if not isinstance(plan, Plan) or not isinstance(plan.actions, Iterable):
            raise InputError(f"{defined_at(author)} returned {plan!r}. Return a qosdx.rms.Plan.")
        try:
            if self._settings.dry_run:
                for action in plan.actions:
                    well_formed(action, self.repository)
                return []
            probed = plan.probed if isinstance(plan, WeighedPlan) else ()
            started = [self.enactor.start(action, alarm, probed) for action in plan.actions]
        except InputError as error:
            raise InputError(f"{defined_at(author)} returned a wrong plan. {error}") from None
        return [enactment for enactment in started if enactment is not None]
