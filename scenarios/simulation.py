"""One run that a program can step through, look into, disturb and steer."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from qosdx.core.errors import InputError, suggest
from qosdx.core.progress import Progress
from qosdx.core.units import SECOND, format_duration, parse_duration
from qosdx.rms.actions import MOVES, Action
from qosdx.rms.checks import NEEDS, well_formed
from qosdx.rms.observe.detectors import Detector
from qosdx.rms.plan.managers import Manager
from qosdx.scenarios.files.chain_rules import without_links
from qosdx.scenarios.files.contracts import cause_of, check_methods, made, named_fault
from qosdx.scenarios.files.limits import check_limit, projected_jobs, projected_readings
from qosdx.scenarios.files.scenario import Scenario, Schedulers, plugins_used
from qosdx.scenarios.files.validation import wrong_size
from qosdx.scenarios.results import chain_tables, feed, manager_tables, tables
from qosdx.scenarios.results.collect import collect
from qosdx.scenarios.results.result import Result
from qosdx.scenarios.wiring.run import Options, Run, takes_a_model
from qosdx.sim.faults.fault import Fault, Injection

if TYPE_CHECKING:
    from qosdx.diagnosis import Model

_PROGRESS_STEPS = 1000  # finer than any progress bar is wide


class Simulation:
    """One run, which can be advanced step by step. Stepping and looking do not change it.

    manager    a name, or your own `qosdx.rms.Manager`; by default the scenario's
    model      what diagnoses the alarms: `diagnosed` needs one, and your own manager may have one
    scheduler  your own `qosdx.sim.Scheduler` for every node, or a mapping from nodes' names
    detector   a class or function that makes your own `qosdx.rms.Detector`
    trace      a window, such as ("0s", "2s"), in which single jobs are recorded
    readings   whether to keep all that the monitors report, as `Result.readings`
    reasons    whether to word each suspect's diagnosis, which takes time and changes no number

    Raises InputError for an unknown name, a missing model or an empty window.
    """

    def __init__(
        self,
        scenario: Scenario,
        *,
        seed: int = 0,
        manager: str | Manager | Callable[[], Manager] | None = None,
        model: Model | None = None,
        scheduler: Schedulers | None = None,
        detector: Callable[[], Detector] | None = None,
        trace: tuple[str, str] | None = None,
        readings: bool = False,
        reasons: bool = True,
    ) -> None:
        if readings:
            file = scenario.file
            check_limit(file, scenario.name, "saved_readings", projected_readings(file))
        chosen: Any = scenario.file.manager.policy if manager is None else manager
        if is_factory(chosen):
            chosen = made("manager", chosen)
        elif not isinstance(chosen, str):
            check_methods("manager", chosen, optional=("admit",))  # if no task arrives later
        options = Options(
            seed=seed,
            manager=chosen,
            model=model if takes_a_model(chosen) else None,
            scheduler=scheduler,
            detector=detector,
            traced_ns=_window_ns(scenario, trace) if trace else None,
            keeps_readings=readings,
            explains=reasons,
        )
        self.scenario = scenario
        self.seed = seed
        self.manager = options.manager_name
        self._run = Run(scenario, options)
        self._custom = _has_parts_from_python(scenario, options)
        self._result: Result | None = None

    @property
    def time_s(self) -> float:
        """How far the run has come."""
        return self._run.cluster.clock.now_ns / SECOND

    @property
    def duration_s(self) -> float:
        """When it ends."""
        return self.scenario.file.duration_ns / SECOND

    def run_until(self, time: str | float) -> None:
        """Advance to a time such as "90s", or in seconds, or to the end if that is sooner."""
        self._run.advance(min(_nanoseconds(time), self.scenario.file.duration_ns))

    def finish(self, progress: Progress | None = None) -> Result:
        """Run to the end, and return the `Result`. `progress` gets the seconds done and in all."""
        if self._result is None:
            if progress:
                for step in range(1, _PROGRESS_STEPS + 1):
                    self._run.advance(self.scenario.file.duration_ns * step // _PROGRESS_STEPS)
                    progress(int(self.time_s), int(self.duration_s))
            self._run.end()
            self._result = collect(self._run, self._custom)
        return self._result

    def inject(
        self,
        fault: str | Fault,
        target: str = "",
        *,
        size: float | None = None,
        duration: str | float | None = None,
    ) -> None:
        """Start a fault now, on the task, node or link named `target`; by default to the end.

        `fault` is a name, such as "crash", or your own `qosdx.sim.Fault`. The `size` of a named
        one is by default the middle of its range, and that of your own 1.
        Raises InputError for an unknown fault or target, or an impossible size or duration.
        """
        self._check_unfinished()
        cluster, file = self._run.cluster, self.scenario.file
        if isinstance(fault, str):
            fault = self._run.parts.fault(fault)
            if size is None:
                size = sum(file.faults.sizes.get(fault.cause, fault.sizes)) / 2
            if not 0 < size < math.inf:
                raise InputError(f"The size is {size}. Give one above zero.")
            if fault.strikes == "cluster" and target:
                raise InputError(f"{fault.cause} strikes the whole cluster. Remove {target!r}.")
        elif isinstance(fault, type) or not hasattr(fault, "cause"):
            fault = named_fault(fault, cause_of(fault))
        if size is not None and (problem := wrong_size(fault, size)):
            raise InputError(f"The size is {size:g}, but {problem}")
        if fault.strikes in ("task", "node"):
            self._index(fault.strikes, target or "")
        elif fault.strikes == "link":
            if problem := without_links(file):
                raise InputError(f"{fault.cause} strikes a link, but {problem}")
            target = cluster.link_named(target or "").name
        duration_ns = file.duration_ns if duration is None else _nanoseconds(duration)
        if duration_ns < 0:
            raise InputError(f"The duration is {duration}. Remove the minus sign.")
        size = 1.0 if size is None else size
        self._run.injector.add(Injection(fault, target, cluster.clock.now_ns, duration_ns, size))
        self._custom = True

    def act(
        self,
        kind: str,
        task: str | None = None,
        *,
        source: str | None = None,
        target: str | None = None,
        level: int | None = None,
    ) -> None:
        """Start an action now, as a manager would, such as act("migrate", "video", target="right").

        Tasks and nodes go by name, and levels count from 1, as in the tables. `qosdx.rms.Action`
        lists the kinds, and what each needs. The action takes its time, and may fail.
        Raises InputError, and changes nothing, if the action is impossible.
        """
        self._check_unfinished()
        if kind not in NEEDS:
            raise InputError(f"There is no action {kind!r}. {suggest(kind, NEEDS)}")
        given = {"task": task, "source": source, "target": target, "level": level}
        for field in NEEDS[kind]:
            if given[field] is None:
                raise InputError(f"{kind} needs a {field}. Add {field}=...")
        action = Action(
            kind,
            task=self._index("task", task),
            source=self._index("node", source),
            target=self._index("node", target),
        )
        if level is not None:
            action = action._replace(level=self._level(action, level))
        self._check_useful(action)
        if self._run.service.enactor.start(action) is None:
            raise InputError(f"{task!r} is being moved or restarted. Run on until that has ended.")
        self._custom = True

    def events(self, start: int = 0) -> list[feed.Event]:
        """All that has happened so far, in order, from the `Event` numbered `start`."""
        return feed.events(self._run, start)

    def nodes(self) -> pd.DataFrame:
        """The true state of each node now: up, down or asleep; demand, memory, misses, levels."""
        self._run.settle()
        return tables.node_states(self._run.cluster, self._run.recorder.samples)

    def tasks(self) -> pd.DataFrame:
        """Each task's place and level now, and its jobs so far."""
        self._run.settle()
        return tables.task_table(self._run.cluster)

    def chains(self) -> pd.DataFrame:
        """Each chain's instances so far, and their latencies."""
        self._run.settle()
        return chain_tables.chain_table(self._run.cluster, self._run.recorder.chains_at_warmup[0])

    def alarms(self, start: int = 0) -> pd.DataFrame:
        """The alarms so far, from the one numbered `start`, and what came of them."""
        return manager_tables.alarm_table(self._run, start)

    def _check_unfinished(self) -> None:
        if self._result is not None:
            raise InputError("This run has finished. Start a new Simulation.")

    def _index(self, what: str, name: str | None) -> int:
        """Of the task or node with this name; -1 for None."""
        cluster = self._run.cluster
        named: Mapping[str, Any] = cluster.task_named if what == "task" else cluster.node_named
        if name is None:
            return -1
        if name not in named:
            raise InputError(f"There is no {what} {name!r}. {suggest(str(name), named)}")
        return int(named[name].index)

    def _check_useful(self, action: Action) -> None:
        """Refuses what a manager may order, but a person can only mean by mistake."""
        repository = self._run.service.repository
        if action.kind == "sleep" and repository.residents[action.source]:
            name = repository.nodes[action.source].name
            raise InputError(f"{name} is not empty, so it cannot sleep. Move its tasks first.")
        if action.level >= 0 and max(action.source, action.target) >= 0:
            raise InputError(f"{action.kind} applies on all of a task's nodes. Name no node.")
        action = well_formed(action, repository)
        if action.kind in MOVES and action.source == action.target:
            task, node = repository.tasks[action.task], repository.nodes[action.target]
            raise InputError(f"{task.name!r} is on {node.name} already. Name another target.")

    def _level(self, action: Action, level: int) -> int:
        """The index of a level that counts from 1, checked against the direction of the action."""
        if "level" not in NEEDS[action.kind]:
            raise InputError(f"{action.kind} sets no level. Use lower_qos or raise_qos for that.")
        repository = self._run.service.repository
        spec, now = repository.tasks[action.task], repository.level[action.task] + 1
        lower, higher = range(1, now), range(now + 1, len(spec.levels) + 1)
        if level not in (lower if action.kind == "lower_qos" else higher):
            raise InputError(
                f"{action.kind} cannot take {spec.name!r} to level {level!r}: it is at {now}, and "
                f"its levels are 1 to {len(spec.levels)}."
            )
        return int(level) - 1


def _nanoseconds(time: str | float) -> int:
    return parse_duration(time) if isinstance(time, str) else round(time * SECOND)


def is_factory(manager: object) -> bool:
    """Whether this is a class or function that makes a manager, and not a name or a manager."""
    return isinstance(manager, type) or (callable(manager) and not hasattr(manager, "plan"))


def _has_parts_from_python(scenario: Scenario, options: Options) -> bool:
    """If so, no file describes the run whole."""
    parts = scenario.parts
    direct = options.scheduler or options.detector or parts.scheduler or parts.detector
    if direct or not isinstance(options.manager, str):
        return True
    return any(each.path is None for each in plugins_used(scenario, [options.manager]).values())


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
