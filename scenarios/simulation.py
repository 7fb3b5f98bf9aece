"""`Simulation`, one run that a program can step through, look into, disturb and steer.

This is the public face of `wiring.run.Run`. It checks a user's arguments, takes names and seconds
where the inside uses indexes and nanoseconds, and returns tables. An *intervention* is a fault or
an action that the user starts by hand.
"""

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

# `finish` reports its progress this many times, which is finer than any progress bar shows.
_PROGRESS_STEPS = 1000


class Simulation:
    """One run of a scenario, which you can advance step by step.

    Between steps you can look at the run, start a fault with `inject`, or start an action with
    `act`. Stepping does not change the run. Calling `nodes`, `tasks` or `chains` can change only
    the last digit of a sum, such as the energy. Your own parts are used as they are, and not
    copied.

    Args:
        scenario: The system to simulate, from `load_scenario`.
        seed: The seed of all that is random: task sets, inputs, job costs, noise and faults.
        manager: A name such as "none" or "blind", or your own `qosdx.rms.Manager` as a class or an
            instance. By default it is the scenario's `manager.policy`.
        model: What diagnoses: a trained `Model`, or a `Locator` that reads series. The `diagnosed`
            manager needs one, your own manager may have one, and the others ignore it.
        scheduler: Your own `qosdx.sim.Scheduler` for every node, or a mapping from the names of
            some nodes to their schedulers.
        detector: A class or function that makes your own `qosdx.rms.Detector`, in place of the
            scenario's.
        trace: A window of time, such as `("0s", "2s")`, in which single jobs are recorded for
            `Result.jobs`, `Result.slices` and `plot_gantt`.
        readings: Whether to keep all that the monitors report, as `Result.readings`.
        reasons: Whether each suspect's diagnosis gets a reason in words. That takes time, and
            changes no number.
        evidence: Whether to keep the readings and candidate actions of each alarm, for `explain`.

    Attributes:
        scenario: The scenario that was given.
        seed: The seed that was given.
        manager: The manager's name, or the name of its class.

    Raises:
        InputError: If the manager or a node is unknown, or a part of yours is malformed; if
            `diagnosed` has no model, or the model reads features that the scenario's snapshots
            lack; if `trace` holds no part of the run; or if the trace or the readings would exceed
            the scenario's `[limits]`.

    Examples:
        Crash a node by hand, and see the manager notice and move its tasks:

        >>> import qosdx
        >>> scenario = qosdx.load_scenario("first-look", {"duration": "8s", "faults.script": []})
        >>> simulation = qosdx.Simulation(scenario)
        >>> simulation.run_until("2s")
        >>> intervention = simulation.inject("crash", "right")
        >>> simulation.run_until("5s")
        >>> simulation.nodes()[["node", "state"]]
            node state
        0   left    up
        1  right  down
        >>> simulation.alarms()[["node", "kind", "cause"]].head(1)
            node       kind  cause
        0  right  heartbeat  crash
        >>> simulation.finish().tasks[["task", "nodes"]]
                task nodes
        0    control  left
        1      video  left
        2      audio  left
        3  analytics  left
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
        # A user's parts may change as the run goes on, so `what_if` needs a copy of them as they
        # are now.
        self._unused_parts = copied({"manager": chosen, "scheduler": scheduler})
        self._keywords: dict[str, Any] = {"seed": seed, "model": model, "detector": detector}
        self._keywords |= {"trace": trace, "readings": readings}
        self._keywords |= {"reasons": reasons, "evidence": evidence}
        if is_factory(chosen):
            chosen = made("manager", chosen)
        elif not isinstance(chosen, str):
            # A manager needs no `admit` unless a task arrives during the run.
            check_methods("manager", chosen, optional=("admit",))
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
        """The simulated time that the run has reached, in seconds."""
        return self._run.cluster.clock.now_ns / SECOND

    @property
    def duration_s(self) -> float:
        """The simulated time at which the run ends, in seconds."""
        return self.scenario.file.duration_ns / SECOND

    def run_until(self, time: str | float) -> None:
        """Advance the run to a time, or to its end if that is sooner.

        Args:
            time: A time since the start of the run, as text such as "90s" or as a number of
                seconds. A time that has passed changes nothing.

        Raises:
            InputError: If the text is not a duration, a part of yours orders an impossible action,
                or the unfinished work exceeds `limits.backlog`.
        """
        self._run.advance(min(_nanoseconds(time), self.scenario.file.duration_ns))

    def finish(self, progress: Progress | None = None) -> Result:
        """Run to the end, and return the result. Calling this again returns the same result.

        Args:
            progress: A function that is called with the simulated seconds done, and their total.

        Returns:
            The run's totals and tables.

        Raises:
            InputError: If a part of yours orders an impossible action, or the unfinished work
                exceeds `limits.backlog`.
        """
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
        """Start a fault now.

        Args:
            fault: The name of a cause, such as "crash", or your own `qosdx.sim.Fault`.
            target: The name of the task, the node or the link (such as "n1~n2") to strike. A fault
                of the whole cluster takes none.
            size: The fault's strength, whose meaning depends on its cause. By default it is the
                middle of a named fault's range, and 1 for your own.
            duration: How long the fault lasts, as text such as "30s" or as a number of seconds. By
                default it lasts to the end of the run.

        Returns:
            The fault's entry among the interventions of `recorded`. It is None for your own
            `Fault`, which a scenario cannot name.

        Raises:
            InputError: If the fault or the target is unknown, the size or the duration is
                impossible, or the run has finished.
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
        """Start an action now, as a manager would. The action takes its time, and may fail.

        With the setting `manager.dry_run`, the scenario's manager raises its alarms and leaves all
        acting to you.

        Args:
            kind: The kind of action, such as "migrate", "restart" or "lower_qos".
                `qosdx.rms.Action` lists all kinds, and what each needs.
            task: The name of the task to act on.
            source: The name of the node whose replica is meant, by default the task's first. For
                "sleep", it is the node to put to sleep.
            target: The name of the node to which a replica moves, or that gets a new one.
            level: The task's new level, counted from 1 as in the tables.

        Returns:
            The action in the words of the tables, such as "migrate video from left to right".

        Raises:
            InputError: If the action is unknown, incomplete or impossible now, or the run has
                finished. Nothing is changed then.

        Examples:
            >>> import qosdx
            >>> simulation = qosdx.Simulation(qosdx.load_scenario("first-look"), manager="none")
            >>> simulation.act("migrate", "video", target="right")
            'migrate video from left to right'
            >>> simulation.run_until("3s")
            >>> simulation.state().tasks["video"].nodes
            ('right',)
        """
        self._check_unfinished()
        started = self._run.operator.act(kind, task, source, target, level)
        return manager_tables.in_words(self._run.cluster, started)

    def recorded(self) -> Scenario:
        """Return the scenario, with all that `inject` and `act` have done as its interventions.

        Running it with the same seed and manager repeats this run, unless you injected a `Fault`
        object of your own, or this is a replay from `what_if`.
        """
        return self._run.recorded()

    def events(self, start: int = 0) -> list[feed.Event]:
        """Return all that has happened so far, in the order of time.

        Args:
            start: The number of events to skip. Pass the count that you have seen to get only the
                new ones.
        """
        return feed.events(self._run, start)

    def nodes(self) -> pd.DataFrame:
        """Return the true state of each node now, without the monitors' noise.

        Returns:
            A table with a row for each `node`. It has the `state` ("up", "down" or "asleep"), the
            demand for CPU in `demand_pct`, `memory_pct`, the `miss_pct` of the last sampled
            interval, and the `levels` of its replicas.
        """
        self._run.settle()
        return table(NodeState, tables.node_states(self._run.cluster, self._run.recorder.samples))

    def tasks(self) -> pd.DataFrame:
        """Return each task's place and level now, and the counts of its jobs so far.

        Returns:
            A table with a row for each task, and the columns of `Result.tasks`.
        """
        self._run.settle()
        return tables.task_table(self._run.cluster)

    def state(self) -> tables.State:
        """Return the nodes' states and the tasks' places, much more quickly than the tables do.

        Jobs are not simulated up to the present for this, so the misses may count only up to the
        monitors' last reading.

        Returns:
            A named tuple. Its `nodes` is a list with the rows of `Simulation.nodes`. Its `tasks`
            gives each task's `nodes`, `level`, number of `levels` and `misses`, by name.
        """
        nodes = tables.node_states(self._run.cluster, self._run.recorder.samples)
        return tables.State(nodes, tables.placement(self._run.cluster))

    def chains(self) -> pd.DataFrame:
        """Return the counts of each chain's instances so far, and their latencies.

        Returns:
            A table with a row for each chain, and the columns of `Result.chains`.
        """
        self._run.settle()
        return chain_tables.chain_table(self._run.cluster, self._run.recorder.chains_at_warmup)

    def alarms(self, start: int = 0) -> pd.DataFrame:
        """Return the alarms so far, each with its true cause, its diagnosis and its actions.

        Args:
            start: The number of the first alarm to return. Alarms count from 0.

        Returns:
            A table with a row for each alarm, and the columns of `Result.alarms`.
        """
        return manager_tables.alarm_table(self._run, start)

    def explain(self, alarm: int) -> Explanation:
        """Return what the monitors showed at an alarm, and what the manager made of it.

        Args:
            alarm: The alarm's number, as in the column `alarm` of `alarms`.

        Returns:
            A named tuple with the last readings of the `tasks` and `links` involved, the diagnoses
            in `verdicts`, and the `candidates` that the planner weighed.

        Raises:
            InputError: If there is no such alarm yet, or the run began without `evidence=True`.
        """
        if not self._run.options.keeps_evidence:
            raise InputError("This run keeps no evidence. Use Simulation(..., evidence=True).")
        self._check_raised(alarm)
        return explanation(self._run, alarm)

    def what_if(self, alarm: int, actions: str | Iterable[str | Action]) -> Simulation:
        """Return a replay of this run in which your actions replace the answer to one alarm.

        The replay meets the same load, faults and interventions. Only that one answer is replaced,
        and the manager carries on from there. So finish both runs, and compare their losses. This
        run does not change.

        Args:
            alarm: The alarm's number, as in the column `alarm` of `alarms`.
            actions: The actions to take in place of the manager's. Each is a `qosdx.rms.Action`, or
                words as in the tables, such as "restart video" or "migrate video to right". With
                `[]` the alarm is ignored.

        Returns:
            A new simulation, which stands just after that answer.

        Raises:
            InputError: If there is no such alarm yet, or an action is malformed or impossible at
                that time. Also if the run cannot be repeated, because it got a `Fault` object, or
                because a part of yours cannot be copied or behaves differently the second time.

        Examples:
            A restart does not cure a surge of input, and costs more than the manager's answer:

            >>> import qosdx
            >>> settings = {"duration": "6s", "faults.script.1.at": "1s"}
            >>> played = qosdx.Simulation(qosdx.load_scenario("first-look", settings))
            >>> lost_pct = played.finish().totals["utility_lost_pct"]
            >>> replay = played.what_if(0, "restart video")
            >>> replay.finish().totals["utility_lost_pct"] > lost_pct
            True
        """
        self._check_raised(alarm)
        if self._run.operator.used_own_fault or self._unused_parts is None:
            raise InputError(
                "This run cannot be repeated, because it got a fault as an object, or has a part "
                "that cannot be copied. Name faults through a plug-in, and pass a manager's class."
            )
        original = self._run.log.alarms[int(alarm)].case
        # If this run is a replay itself, the answers that it replaced before the alarm stay so.
        earlier = {at: each for at, each in self._run.service.overruled.items() if at < alarm}
        replay = Simulation(self.recorded(), **self._keywords, **copy.deepcopy(self._unused_parts))
        run = replay._run
        run.service.overruled = earlier | {original.number: answer_from(actions, run.cluster)}
        # The answer comes once each of the alarm's snapshots has been diagnosed.
        delay_ns = self.scenario.file.manager.diagnosis_delay_ns * len(original.ranked)
        run.advance(min(original.alarm.time_ns + delay_ns + 1, self.scenario.file.duration_ns))
        if story(run, original.number) != story(self._run, original.number):
            raise InputError(
                f"The replay went another way before alarm {alarm}. A part of your own must be "
                "random or keep state outside itself. Seed it, and keep its state in the instance."
            )
        return replay

    def _check_raised(self, alarm: int) -> None:
        raised = len(self._run.log.alarms)
        if alarm not in range(raised):
            raise InputError(f"There is no alarm {alarm!r}. So far there are {raised}, from 0.")

    def _check_unfinished(self) -> None:
        if self._result is not None:
            raise InputError("This run has finished. Start a new Simulation.")


def _nanoseconds(time: str | float) -> int:
    """Return a time in nanoseconds, given as text with a unit or as a number of seconds."""
    return parse_duration(time) if isinstance(time, str) else round(time * SECOND)


def is_factory(manager: object) -> bool:
    """Return whether this is a class or function that makes a manager, not a name or a manager."""
    return isinstance(manager, type) or (callable(manager) and not hasattr(manager, "plan"))


def _window_ns(scenario: Scenario, trace: tuple[str, str]) -> tuple[int, int]:
    """Return the start and the end of the window to trace, cut off at the end of the run.

    Raises:
        InputError: If the window holds no part of the run, or too many jobs.
    """
    file = scenario.file
    start_ns, end_ns = parse_duration(trace[0]), min(parse_duration(trace[1]), file.duration_ns)
    if not 0 <= start_ns < end_ns:
        raise InputError(
            f"The trace window {trace[0]}..{trace[1]} holds no part of the run. "
            f"Choose one within 0s..{format_duration(file.duration_ns)}."
        )
    check_limit(file, scenario.name, "traced_jobs", projected_jobs(file, end_ns - start_ns))
    return start_ns, end_ns
