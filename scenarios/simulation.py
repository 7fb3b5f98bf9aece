"""The wiring of one run: cluster, workload, faults, monitors, manager and recorder."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from qosdx.core.errors import InputError, suggest
from qosdx.core.progress import Progress
from qosdx.core.units import SECOND, format_duration, parse_duration
from qosdx.rms.observe.detectors import DETECTORS, Detector
from qosdx.rms.plan.first_fit import FirstFit
from qosdx.rms.plan.planner import Manager, Planner
from qosdx.rms.repository import Repository
from qosdx.rms.service import Case, Diagnoser, Service
from qosdx.rms.settings import MANAGERS, Management
from qosdx.scenarios.files.limits import check_limit, projected_jobs
from qosdx.scenarios.files.scenario import Scenario
from qosdx.scenarios.results import manager_tables, tables
from qosdx.scenarios.results.incidents import incident_table
from qosdx.scenarios.results.lead_time import foresight
from qosdx.scenarios.results.result import Origin, Result
from qosdx.scenarios.wiring.diagnosers import informed, learned
from qosdx.scenarios.wiring.fault_plan import plan_faults
from qosdx.scenarios.wiring.labels import Truth, truth
from qosdx.scenarios.wiring.layout import Layout, lay_out
from qosdx.scenarios.wiring.recorder import Recorder
from qosdx.sim.clock import Phase
from qosdx.sim.cluster import Cluster
from qosdx.sim.faults.fault import Fault, Injection
from qosdx.sim.faults.injector import Injector
from qosdx.sim.monitors import Monitors
from qosdx.sim.schedulers import SCHEDULERS, Scheduler
from qosdx.sim.workload import Inputs

if TYPE_CHECKING:
    from qosdx.diagnosis import Model


def check_manager(name: str) -> str:
    if name not in MANAGERS:
        raise InputError(f"{name!r} is not a manager. {suggest(name, MANAGERS)}")
    return name


def _named_manager(name: str, settings: Management) -> Manager | None:
    if name == "first-fit":
        return FirstFit(settings)
    return None if name == "none" else Planner(settings, exhaustive=name == "exhaustive")


class Simulation:
    """One run, which can be advanced step by step.

    `manager` is a name or your own `Manager`; `diagnosed` needs a `model`. `scheduler` replaces
    that of every node, or of the nodes in a mapping. `detector` makes your own `Detector`.
    `trace` is a window, such as ("0s", "2s"), in which single jobs are recorded.
    """

    def __init__(
        self,
        scenario: Scenario,
        *,
        seed: int = 0,
        manager: str | Manager | None = None,
        model: Model | None = None,
        scheduler: Scheduler | Mapping[str, Scheduler] | None = None,
        detector: Callable[[], Detector] | None = None,
        trace: tuple[str, str] | None = None,
    ) -> None:
        file = scenario.file
        self.scenario, self.seed = scenario, seed
        self._model, self._traced_ns = model, _window_ns(scenario, trace) if trace else None
        self._custom = bool(scheduler or detector) or not isinstance(manager, str | None)
        self._progress: Progress | None = None
        self._result: Result | None = None
        self._cases: list[tuple[Case, Truth]] = []

        layout = self._layout()
        schedulers = _schedulers(layout, scheduler)
        self._cluster = cluster = Cluster(
            layout.nodes, layout.tasks, file.actions, seed, schedulers, self._traced_ns
        )
        self._start_workloads(layout)
        self._injector = Injector(cluster, self._faults(layout))

        manager = file.manager.policy if manager is None else manager
        if isinstance(manager, str):
            self.manager = check_manager(manager)
            manager = _named_manager(manager, file.manager)
        else:
            self.manager = type(manager).__name__
        self._service = Service(
            cluster,
            Repository(layout.nodes, layout.tasks, file.actions, file.monitors),
            file.manager,
            seed,
            detector=detector or DETECTORS[file.manager.detector],
            manager=manager,
            diagnoser=self._diagnoser(),
            on_alarm=lambda case: self._cases.append((case, truth(cluster.nodes[case.alarm.node]))),
        )
        monitors = Monitors(cluster, file.monitors, seed, of_tasks=manager is not None)
        cluster.clock.process(monitors.report_to(self._service.receive))
        self._recorder = Recorder(cluster, file.duration_ns, file.monitors.period_ns)
        cluster.clock.process(self._recorder.record(self._report_progress))
        if file.warmup_ns:
            cluster.clock.process(self._recorder.warm_up(file.warmup_ns))

    @property
    def time_s(self) -> float:
        return self._cluster.clock.now_ns / SECOND

    @property
    def duration_s(self) -> float:
        return self.scenario.file.duration_ns / SECOND

    def inject(
        self, fault: Fault, target: str = "", *, size: float = 1.0, duration: str | None = None
    ) -> None:
        """Start a fault, such as one of your own, now. By default it lasts to the end."""
        cluster = self._cluster
        named = {"task": list(cluster.task_named), "node": list(cluster.node_named)}
        if fault.strikes in named and target not in named[fault.strikes]:
            remedy = suggest(target, named[fault.strikes])
            raise InputError(f"There is no {fault.strikes} {target!r}. {remedy}")
        duration_ns = parse_duration(duration) if duration else self.scenario.file.duration_ns
        self._injector.add(Injection(fault, target, cluster.clock.now_ns, duration_ns, size))
        self._custom = True

    def run_until(self, time: str | float) -> None:
        """Advance to a time such as "90s", or in seconds, or to the end if that is sooner."""
        time_ns = parse_duration(time) if isinstance(time, str) else round(time * SECOND)
        self._advance(min(time_ns, self.scenario.file.duration_ns))

    def nodes(self) -> pd.DataFrame:
        """The true state of each node now."""
        self._cluster.settle()
        return tables.node_states(self._cluster, self._recorder.latest_miss_pct())

    def tasks(self) -> pd.DataFrame:
        """Each task's place and level now, and its jobs so far."""
        self._cluster.settle()
        return tables.task_table(self._cluster)

    def alarms(self, start: int = 0) -> pd.DataFrame:
        """The alarms so far, from the one numbered `start`, and what came of them."""
        return manager_tables.alarm_table(
            self._cluster, self._cases, self._injector.injections, start
        )

    def finish(self, progress: Progress | None = None) -> Result:
        """Run to the end. `progress` is called with the seconds done and to do."""
        if self._result is None:
            self._progress = progress
            self._run_to_end()
            self._result = self._collect()
        return self._result

    def _advance(self, time_ns: int) -> None:
        if time_ns > self._cluster.clock.now_ns:
            self._cluster.clock.run(until=time_ns)

    def _run_to_end(self) -> None:
        """The last instant is still measured, but raises no alarm."""
        clock = self._cluster.clock
        self._advance(self.scenario.file.duration_ns)
        self._service.stand_down()
        clock.run(until=clock.after(0, Phase.END))
        self._recorder.sample()

    def _collect(self) -> Result:
        cluster, file, service = self._cluster, self.scenario.file, self._service
        tasks, alarms = self.tasks(), self.alarms()
        actions = manager_tables.action_table(cluster, self._cases, service.admissions)
        over_time = self._recorder.nodes_over_time()
        energy_j = sum(node.energy_j for node in cluster.nodes) - self._recorder.warmup_energy_j
        return Result(
            name=self.scenario.name,
            seed=self.seed,
            manager=self.manager,
            totals=tables.totals(file, cluster, tasks, alarms, actions, energy_j)
            | foresight(alarms, over_time, file),
            tasks=tasks,
            nodes=tables.node_table(cluster, over_time, file.warmup_ns),
            nodes_over_time=over_time,
            utility_over_time=self._recorder.utility_over_time(),
            alarms=alarms,
            actions=actions,
            incidents=incident_table(self._injector, alarms, actions, over_time, file),
            snapshots=manager_tables.snapshot_table(
                cluster, self._cases, file, f"seed {self.seed}"
            ),
            **manager_tables.characterization_tables(service.characterizer),
            **tables.trace_tables(cluster),
            traced_ns=self._traced_ns,
            origin=Origin(self.scenario, self._model, self._custom),
        )

    def _layout(self) -> Layout:
        return lay_out(self.scenario.file, self.seed)

    def _faults(self, layout: Layout) -> Iterable[Injection]:
        return plan_faults(self.scenario.file, layout, self.seed)

    def _trace_values(self, values: np.ndarray) -> np.ndarray:
        return values

    def _start_workloads(self, layout: Layout) -> None:
        cluster = self._cluster
        for workload, members in layout.workloads:
            inputs = Inputs(cluster, [cluster.tasks[i] for i in members], workload, self.seed)
            if (values := self.scenario.trace_of(workload)) is not None:
                duration_ns = self.scenario.file.duration_ns
                cluster.clock.process(inputs.follow(self._trace_values(values), duration_ns))

    def _diagnoser(self) -> Diagnoser | None:
        file = self.scenario.file
        if self.manager in ("oracle", "wrong"):
            accuracy = file.manager.oracle_accuracy if self.manager == "oracle" else 0.0
            return informed(
                lambda: self._cases[-1][1].cause, file.faults.causes, accuracy, self.seed
            )
        if self.manager == "diagnosed" and self._model is None:
            raise InputError(
                "The diagnosed manager needs a model. Pass model=train(generate(...))."
            )
        if self.manager in MANAGERS and self.manager != "diagnosed":
            self._model = None
        return learned(self._model) if self._model else None

    def _report_progress(self, now_ns: int) -> None:
        if self._progress:
            self._progress(now_ns // SECOND, self.scenario.file.duration_ns // SECOND)


def _window_ns(scenario: Scenario, trace: tuple[str, str]) -> tuple[int, int]:
    file = scenario.file
    start_ns, end_ns = parse_duration(trace[0]), min(parse_duration(trace[1]), file.duration_ns)
    if not 0 <= start_ns < end_ns:
        raise InputError(
            f"The trace window {trace[0]}..{trace[1]} holds no part of the run. "
            f"Choose one within 0s..{format_duration(file.duration_ns)}."
        )
    check_limit(file, scenario.name, "traced_jobs", projected_jobs(file, end_ns - start_ns))
    return start_ns, end_ns


def _schedulers(layout: Layout, own: Scheduler | Mapping[str, Scheduler] | None) -> list[Scheduler]:
    names = [node.name for node in layout.nodes]
    chosen = own if isinstance(own, Mapping) else dict.fromkeys(names, own) if own else {}
    for name in chosen.keys() - set(names):
        raise InputError(f"There is no node {name!r} to schedule. {suggest(name, names)}")
    return [chosen.get(node.name, SCHEDULERS[node.scheduler]) for node in layout.nodes]
