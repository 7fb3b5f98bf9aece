"""Connects the parts of one run: cluster, workload, faults, monitors, manager and recorder.

This is the one place where the simulated cluster meets the manager. Readings go from the monitors
to the manager's service, and actions come back through the actuators. `Simulation` wraps a `Run`
for users. Training episodes and the Gymnasium environment use one directly.

A *part* is a manager, detector, fault or scheduler, which may be a user's own. A *snapshot* is the
row of measurements from which a diagnoser names the cause of an alarm.
"""

from __future__ import annotations

import copy
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, cast

from qosdx.core.compiling import as_projected, count_work
from qosdx.core.errors import InputError
from qosdx.rms.diagnose.cases import Diagnose, Snapshot
from qosdx.rms.observe.alarms import Alarm
from qosdx.rms.observe.detectors import DETECTORS, Detector
from qosdx.rms.observe.history import length_needed
from qosdx.rms.plan.managers import Manager, Source, source_of
from qosdx.rms.repository import Repository
from qosdx.rms.service import Service
from qosdx.scenarios.files.contracts import made
from qosdx.scenarios.files.limits import check_backlog, projected_jobs, projected_readings
from qosdx.scenarios.files.plugins import blamed
from qosdx.scenarios.files.scenario import Scenario, Schedulers, with_interventions
from qosdx.scenarios.files.schema import ScenarioFile
from qosdx.scenarios.wiring.diagnosers import informed, learned
from qosdx.scenarios.wiring.labels import cause_of
from qosdx.scenarios.wiring.locating import SeriesSource
from qosdx.scenarios.wiring.log import Log
from qosdx.scenarios.wiring.operator import Operator
from qosdx.scenarios.wiring.recorder import Recorder
from qosdx.scenarios.wiring.scheduling import schedulers_of
from qosdx.scenarios.wiring.starts import Begin, Start, usual_start
from qosdx.sim.actuators import SimulatedActuators
from qosdx.sim.cluster import Cluster
from qosdx.sim.cost_noise import start_cost_noise
from qosdx.sim.faults.injector import Injector
from qosdx.sim.monitors import Monitors
from qosdx.sim.workload import Inputs
from qosdx.system.clock import Phase
from qosdx.system.ports import Message
from qosdx.system.readings import Readings

if TYPE_CHECKING:
    from qosdx.diagnosis import Model
    from qosdx.diagnosis.locating.locator import SeriesModel

# As plain Python, a job takes about the first of these times. One reading of a task or a node takes
# the second without a manager, and the third with one. The sum for a run decides whether it pays to
# load compiled code.
_PLAIN_JOB_S, _PLAIN_READING_S, _PLAIN_MANAGED_READING_S = 30e-6, 5e-6, 200e-6


class Options(NamedTuple):
    """All that defines a run besides its scenario.

    Attributes:
        seed: The seed of all random streams.
        manager: A manager's name, or a user's own instance, which is not copied.
        model: The trained diagnoser, if there is one. `oracle` and `wrong` do not ask it.
        scheduler: A user's scheduler for all nodes, or a mapping from nodes' names to schedulers.
        detector: Makes a user's detector, which replaces the scenario's.
        traced_ns: The start and the end of the window in which single jobs are recorded.
        history: The least number of past readings to add to each snapshot as features. If the
            model was trained on more, it gets as many as it needs.
        keeps_readings: Whether to keep all readings, for `Result.readings`.
        explains: Whether each suspect's diagnosis gets a reason in words. Reasons change no
            decision, so a run that is made only for its totals needs none.
        keeps_evidence: Whether to keep what `Simulation.explain` needs of each alarm.
        is_lean: Whether to leave out the alarms and other work that the Gymnasium environment has
            no use for.
    """

    seed: int
    manager: str | Manager
    model: Model | SeriesModel | None = None
    scheduler: Schedulers | None = None
    detector: Callable[[], Detector] | None = None
    traced_ns: tuple[int, int] | None = None
    history: int = 0
    keeps_readings: bool = False
    explains: bool = True
    keeps_evidence: bool = False
    is_lean: bool = False

    @property
    def manager_name(self) -> str:
        """The manager's name in the results. A user's own is named after its class."""
        return self.manager if isinstance(self.manager, str) else type(self.manager).__name__


class Run:
    """The connected parts of one run, which starts at time 0 and is moved on by `advance`.

    Args:
        scenario: The system to simulate.
        options: The seed, the manager, and what to keep.
        begin: Makes the initial layout and the faults. A training episode passes its own.

    Attributes:
        parts: This run's own instances of the managers, detectors, faults and schedulers.
        history: The number of raw readings in each snapshot.
        readings: All readings so far, if the options ask to keep them.
        observers: Functions that are called with every reading, before the manager sees it.
        cluster: The simulated nodes, tasks and links.
        injector: Starts and ends the faults.
        service: The manager, with its repository and its enactor.
        operator: Carries out the faults and actions that a user starts by hand.
        recorder: Samples the true state for the tables over time.
        log: All that has happened so far.
    """

    def __init__(self, scenario: Scenario, options: Options, begin: Begin = usual_start) -> None:
        count_work(_projected_s(scenario.file, options))
        self.scenario = scenario
        self.options = options
        self.parts = scenario.parts.fresh()
        self.history = max(
            options.history, length_needed(options.model.features if options.model else ())
        )
        self.readings: list[Readings] = []
        self.observers: list[Callable[[Readings], None]] = []
        if options.keeps_readings:
            self.observers.append(self.readings.append)
        with blamed(scenario.parts.plugins):
            start = begin(scenario.file, self.parts, options.seed)
            self._build_cluster(start)
            self._connect_manager(start)
        self._start_recorder()
        self.operator = Operator(
            scenario.file,
            self.parts,
            self.cluster,
            self.injector,
            self.service,
            start.interventions,
        )
        self.advance(0)

    def advance(self, time_ns: int) -> None:
        """Run up to `time_ns`, if that lies ahead.

        The interventions at `time_ns` are carried out, but the other events of that instant wait
        for the next call.
        """
        pending = self.operator.pending
        while pending and pending[0].at_ns <= time_ns:
            self._run_clock(pending[0].at_ns)
            self.operator.do_next()
        self._run_clock(time_ns)

    def _run_clock(self, time_ns: int) -> None:
        if time_ns > self.cluster.clock.now_ns:
            with blamed(self.scenario.parts.plugins), as_projected():
                self.cluster.clock.run(until=time_ns)

    def end(self) -> None:
        """Run to the end. The last instant is still measured, but raises no alarm."""
        self.advance(self.scenario.file.duration_ns)
        self.service.stand_down()
        with blamed(self.scenario.parts.plugins), as_projected():
            self.cluster.clock.run(until=self.cluster.clock.after(0, Phase.END))
            self.recorder.sample()

    def recorded(self) -> Scenario:
        """Return the scenario, with the user's faults and actions added so that they repeat."""
        return with_interventions(self.scenario, self.operator.interventions)

    def settle(self) -> None:
        """Simulate every node's jobs up to the present time, so that their counts can be read."""
        with blamed(self.scenario.parts.plugins), as_projected():
            self.cluster.settle()

    def _build_cluster(self, start: Start) -> None:
        """Build the cluster with its inputs and faults. None of this depends on the manager."""
        file, layout, options = self.scenario.file, start.layout, self.options
        shared = self.scenario.parts.scheduler
        own = options.scheduler or (shared.copy() if shared else None)
        schedulers = schedulers_of(layout.nodes, self.parts, own)
        self.cluster = cluster = Cluster(
            layout.nodes,
            layout.tasks,
            file.actions,
            options.seed,
            schedulers,
            options.traced_ns,
            layout.chains,
            layout.network,
            partial(check_backlog, self.scenario.name, file),
        )
        self.log = Log(cluster)
        for workload, members in layout.workloads:
            tasks = [cluster.tasks[index] for index in members]
            inputs = Inputs(cluster, tasks, workload, options.seed)
            trace = self.scenario.trace_of(workload)
            if trace is not None:
                cluster.clock.process(inputs.follow(start.shift_trace(trace), file.duration_ns))
        start_cost_noise(cluster, options.seed)
        self.injector = Injector(cluster, start.injections, self.log.note)

    def _connect_manager(self, start: Start) -> None:
        """Build the manager, which gets readings and actuators but never the cluster itself."""
        file, seed, clock = self.scenario.file, self.options.seed, self.cluster.clock
        manager = self.options.manager
        chosen = self.parts.manager(manager) if isinstance(manager, str) else manager
        layout, source = start.layout, source_of(manager)
        is_diagnosed = self.options.model is not None or source in (Source.TRUTH, Source.FALSEHOOD)
        repository = Repository(
            clock,
            layout.nodes,
            layout.tasks,
            file.actions,
            file.monitors,
            file.manager,
            layout.chains,
            layout.network,
            self.parts.countermeasures() if is_diagnosed else None,
        )
        self.service = Service(
            clock,
            repository,
            SimulatedActuators(self.cluster, seed),
            chosen,
            detector=partial(made, "detector", self._detector()),
            diagnose=self._diagnoser(repository),
            notify=self.log.note,
            history=self.history,
            keeps_evidence=self.options.keeps_evidence,
            is_lean=self.options.is_lean,
        )
        watches_tasks = chosen is not None or self.options.keeps_readings
        monitors = Monitors(
            self.cluster, file.monitors, seed, self._deliver, watches_tasks, self._shows_readings()
        )
        clock.process(monitors.report())

    def _shows_readings(self) -> bool:
        """Return whether a user may see the readings: in a table, or in a part of their own.

        If not, the monitors skip the channels that no bundled part reads.
        """
        options = self.options
        # `source_of` knows only the bundled managers. A lean run has the Gymnasium environment's.
        is_ours = source_of(options.manager) or options.is_lean
        is_bundled = is_ours and self._detector() in DETECTORS.values()
        return options.keeps_readings or options.keeps_evidence or not is_bundled

    def _deliver(self, message: Message) -> None:
        """Pass a message of the monitors to the manager, and readings to the observers first."""
        if isinstance(message, Readings):
            for observe in self.observers:
                observe(message)
        self.service.receive(message)

    def _detector(self) -> Callable[[], Detector]:
        """Return a function that makes the detector.

        A detector in the run's options comes first. Next comes one that the user gave to a whole
        experiment, such as `compare`, and last the one that the scenario names.
        """
        shared = self.scenario.parts.detector
        make = self.options.detector or (shared.part if shared else None)
        if make is None:
            return self.parts.detector(self.scenario.file.manager.detector)
        if callable(make):
            return make
        return partial(copy.deepcopy, make)  # The user has passed an instance.

    def _diagnoser(self, repository: Repository) -> Diagnose | None:
        """Return the function that diagnoses for the manager, or None if nothing is diagnosed.

        Raises:
            InputError: If the manager needs a model and has none, or the model does not fit.
        """
        file, options = self.scenario.file, self.options
        seed, manager, model = options.seed, options.manager, options.model
        source = source_of(manager)  # This says where the manager's diagnoses come from.
        if source in (Source.TRUTH, Source.FALSEHOOD):
            accuracy = file.manager.oracle_accuracy if source is Source.TRUTH else 0.0
            return informed(self._true_cause, file.faults.causes, accuracy, seed)
        if source is Source.MODEL and model is None:
            raise InputError(
                f"The {manager} manager needs a model. Pass model=train(generate(...))."
            )
        if model is None:
            return None
        if not hasattr(model, "rank"):  # Only a method that reads time series has `rank`.
            return learned(model, file, self.options.explains)
        series_source = SeriesSource(cast("SeriesModel", model), repository)
        self.observers.append(series_source.record)
        return series_source

    def _true_cause(self, alarm: Alarm | None, snapshot: Snapshot) -> str:
        """Return the right answer to a snapshot. A task's follow-up comes without an alarm."""
        if alarm is None:
            return cause_of(self.log.fault_of_task(snapshot.target))
        return cause_of(self.log.fault_on(snapshot, self.log.truth_at(alarm)))

    def _start_recorder(self) -> None:
        file, clock = self.scenario.file, self.cluster.clock
        self.recorder = Recorder(self.cluster, self.log.note)
        clock.process(self.recorder.record(file.duration_ns, file.monitors.period_ns))
        if file.warmup_ns:
            clock.process(self.recorder.warm_up(file.warmup_ns))


def _projected_s(file: ScenarioFile, options: Options) -> float:
    """Return about how many seconds a run would take as plain Python."""
    reading_s = _PLAIN_READING_S if options.manager == "none" else _PLAIN_MANAGED_READING_S
    jobs = projected_jobs(file, file.duration_ns)
    return jobs * _PLAIN_JOB_S + projected_readings(file) * reading_s
