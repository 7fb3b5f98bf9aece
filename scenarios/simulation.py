"""One run that a program can step through, look into, disturb and steer."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import pandas as pd

from qosdx.core.compiling import as_projected
from qosdx.core.errors import InputError
from qosdx.core.progress import Progress
from qosdx.core.units import SECOND, format_duration, parse_duration
from qosdx.rms.observe.detectors import Detector
from qosdx.rms.plan.managers import Manager, takes_a_model
from qosdx.scenarios.files.contracts import check_methods, made
from qosdx.scenarios.files.intervention_table import Intervention
from qosdx.scenarios.files.limits import check_limit, projected_jobs, projected_readings
from qosdx.scenarios.files.scenario import Scenario, Schedulers
from qosdx.scenarios.replays import answer_from, copied, story
from qosdx.scenarios.results import chain_tables, feed, manager_tables, tables
from qosdx.scenarios.results.collect import collect
from qosdx.scenarios.results.explanation import Explanation, explanation
from qosdx.scenarios.results.records import NodeState, table
from qosdx.scenarios.results.result import Result
from qosdx.scenarios.wiring.diagnosers import as_model
from qosdx.scenarios.wiring.run import Options, Run
from qosdx.sim.faults.fault import Fault
from qosdx.system.actions import Action

if TYPE_CHECKING:
    from qosdx.diagnosis import Locator, Model

_PROGRESS_STEPS = 1000  # finer than any progress bar is wide


class Simulation:
    """One run, which can be advanced step by step. Stepping does not change it.

    manager    a name, or your own `qosdx.rms.Manager`; by default the scenario's
    model      what diagnoses: a trained `Model`, or a `Locator` that reads series. `diagnosed`
               needs one, and your own manager may have one
    scheduler  your own `qosdx.sim.Scheduler` for every node, or a mapping from nodes' names
    detector   a class or function that makes your own `qosdx.rms.Detector`
    trace      a window, such as ("0s", "2s"), in which single jobs are recorded
    readings   whether to keep all that the monitors report, as `Result.readings`
    reasons    whether to word each suspect's diagnosis, which takes time and changes no number
    evidence   whether to keep what `explain` needs of each alarm

    The tables `nodes`, `tasks` and `chains` can change the last digit of a sum, such as the energy.
    Raises InputError for an unknown name, a missing model or an empty window.
    """

    def __init__(
        self,
        scenario: Scenario,
        *,
        seed: int = 0,
        manager: str | Manager | Callable[[], Manager] | None = None,
        model: Model | Locator | None = None,
        scheduler: Schedulers | None = None,
        detector: Callable[[], Detector] | None = None,
        trace: tuple[str, str] | None = None,
        readings: bool = False,
        reasons: bool = True,
        evidence: bool = False,
    ) -> None:
        if readings:
            file = scenario.file
            check_limit(file, scenario.name, "saved_readings", projected_readings(file))
        chosen: Any = scenario.file.manager.policy if manager is None else manager
        # A user's parts may change as the run goes on, and a replay needs them as they are now.
        self._unused_parts = copied({"manager": chosen, "scheduler": scheduler})
        self._keywords: dict[str, Any] = {"seed": seed, "model": model, "detector": detector}
        self._keywords |= {"trace": trace, "readings": readings}
        self._keywords |= {"reasons": reasons, "evidence": evidence}
        if is_factory(chosen):
            chosen = made("manager", chosen)
        elif not isinstance(chosen, str):
            check_methods("manager", chosen, optional=("admit",))  # if no task arrives later
        options = Options(
            seed=seed,
            manager=chosen,
            model=as_model(model) if takes_a_model(chosen) else None,
            scheduler=scheduler,
            detector=detector,
            traced_ns=_window_ns(scenario, trace) if trace else None,
            keeps_readings=readings,
            explains=reasons,
            keeps_evidence=evidence,
        )
        self.scenario = scenario
        self.seed = seed
        self.manager = options.manager_name
        self._run = Run(scenario, options)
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
            with as_projected():
                self._result = collect(self._run)
        return self._result

    def inject(
        self,
        fault: str | Fault,
        target: str = "",
        *,
        size: float | None = None,
        duration: str | float | None = None,
    ) -> Intervention | None:
        """Start a fault now, on the task, node or link named `target`; by default to the end.

        `fault` is a name, such as "crash", or your own `qosdx.sim.Fault`. The `size` of a named
        one is by default the middle of its range, and that of your own 1.
        Returns its entry among the interventions of `recorded`, where your own fault has none.
        Raises InputError for an unknown fault or target, or an impossible size or duration.
        """
        self._check_unfinished()
        duration_ns = None if duration is None else _nanoseconds(duration)
        if duration_ns is not None and duration_ns < 0:
            raise InputError(f"The duration is {duration}. Remove the minus sign.")
        return self._run.operator.inject(fault, target, size, duration_ns)

    def act(
        self,
        kind: str,
        task: str | None = None,
        *,
        source: str | None = None,
        target: str | None = None,
        level: int | None = None,
    ) -> str:
        """Start an action now, as a manager would, such as act("migrate", "video", target="right").

        Tasks and nodes go by name, and levels count from 1, as in the tables. `qosdx.rms.Action`
        lists the kinds, and what each needs. The action takes its time, and may fail.
        Returns it in the words of the tables, such as "migrate video from left to right".
        Raises InputError, and changes nothing, if the action is impossible.
        """
        self._check_unfinished()
        started = self._run.operator.act(kind, task, source, target, level)
        return manager_tables.in_words(self._run.cluster, started)

    def recorded(self) -> Scenario:
        """The scenario with all that `inject` and `act` have done, as its `[[interventions]]`."""
        return self._run.recorded()

    def events(self, start: int = 0) -> list[feed.Event]:
        """All that has happened so far, in order, from the `Event` numbered `start`."""
        return feed.events(self._run, start)

    def nodes(self) -> pd.DataFrame:
        """The true state of each node now: up, down or asleep; demand, memory, misses, levels."""
        self._run.settle()
        return table(NodeState, tables.node_states(self._run.cluster, self._run.recorder.samples))

    def tasks(self) -> pd.DataFrame:
        """Each task's place and level now, and its jobs so far."""
        self._run.settle()
        return tables.task_table(self._run.cluster)

    def state(self) -> tables.State:
        """The rows of `nodes`, and each task's nodes, level and misses, far quicker than as tables.

        Jobs are not simulated up to now for this, so misses may count only to the last reading.
        """
        nodes = tables.node_states(self._run.cluster, self._run.recorder.samples)
        return tables.State(nodes, tables.placement(self._run.cluster))

    def chains(self) -> pd.DataFrame:
        """Each chain's instances so far, and their latencies."""
        self._run.settle()
        return chain_tables.chain_table(self._run.cluster, self._run.recorder.chains_at_warmup)

    def alarms(self, start: int = 0) -> pd.DataFrame:
        """The alarms so far, from the one numbered `start`, and what came of them."""
        return manager_tables.alarm_table(self._run, start)

    def explain(self, alarm: int) -> Explanation:
        """What the monitors showed at the alarm with this number, and what was made of it.

        Raises InputError if there is no such alarm, or the run began without `evidence`.
        """
        if not self._run.options.keeps_evidence:
            raise InputError("This run keeps no evidence. Use Simulation(..., evidence=True).")
        self._check_raised(alarm)
        return explanation(self._run, alarm)

    def what_if(self, alarm: int, actions: str | Iterable[str | Action]) -> Simulation:
        """Return a replay of this run in which `actions` replace the manager's answer to an alarm.

        Each is a `qosdx.rms.Action`, or words as in the tables, such as "restart video" or
        "migrate video to right". With `[]` the alarm is ignored. The replay has the same load,
        faults and interventions, and stands just after that answer. From there the manager carries
        on, so finish both runs and compare their losses. This run does not change.

        Raises InputError if there is no such alarm yet, if an action is impossible at that time,
        or if the run cannot be repeated.
        """
        self._check_raised(alarm)
        if self._run.operator.used_own_fault or self._unused_parts is None:
            raise InputError(
                "This run cannot be repeated, because it got a fault as an object, or has a part "
                "that cannot be copied. Name faults through a plug-in, and pass a manager's class."
            )
        original = self._run.log.alarms[int(alarm)].case
        earlier = {at: each for at, each in self._run.service.overruled.items() if at < alarm}
        replay = Simulation(self.recorded(), **self._keywords, **copy.deepcopy(self._unused_parts))
        run = replay._run
        run.service.overruled = earlier | {original.number: answer_from(actions, run.cluster)}
        delay_ns = self.scenario.file.manager.diagnosis_delay_ns * len(original.ranked)
        run.advance(min(original.alarm.time_ns + delay_ns + 1, self.scenario.file.duration_ns))
        if story(run, original.number) != story(self._run, original.number):
            raise InputError(
                f"The replay went another way before alarm {alarm}. A part of your own must be "
                "random or keep state outside itself. Seed it, and keep its state in the instance."
            )
        return replay

    def _check_raised(self, alarm: int) -> None:
        if alarm not in range(raised := len(self._run.log.alarms)):
            raise InputError(f"There is no alarm {alarm!r}. So far there are {raised}, from 0.")

    def _check_unfinished(self) -> None:
        if self._result is not None:
            raise InputError("This run has finished. Start a new Simulation.")


def _nanoseconds(time: str | float) -> int:
    return parse_duration(time) if isinstance(time, str) else round(time * SECOND)


def is_factory(manager: object) -> bool:
    """Whether this is a class or function that makes a manager, and not a name or a manager."""
    return isinstance(manager, type) or (callable(manager) and not hasattr(manager, "plan"))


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
