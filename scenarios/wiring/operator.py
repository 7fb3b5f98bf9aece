"""Carries out interventions: the faults and actions that a user starts by hand.

An intervention comes from `Simulation.inject` or `Simulation.act`, or from the scenario's
`[[interventions]]`. Each is recorded, so that a scenario with that record repeats the run.
"""

import math
import warnings
from collections import deque
from collections.abc import Iterable, Mapping
from typing import Any

from qosdx.core.errors import InputError, suggest
from qosdx.core.units import format_duration
from qosdx.rms.checks import well_formed
from qosdx.rms.service import Service
from qosdx.scenarios.files.chain_rules import without_links
from qosdx.scenarios.files.contracts import cause_of, named_fault
from qosdx.scenarios.files.intervention_table import Intervention
from qosdx.scenarios.files.parts import FreshParts
from qosdx.scenarios.files.schema import ScenarioFile
from qosdx.scenarios.files.validation import wrong_size
from qosdx.sim.cluster import Cluster
from qosdx.sim.faults.fault import Fault, Injection
from qosdx.sim.faults.injector import Injector
from qosdx.system.actions import ACTION_KINDS, Action


class Operator:
    """Checks, starts and records the interventions of one run, while its clock stands still.

    The calls of a program and the scenario's `planned` interventions take the same path, which is
    why a recorded run repeats exactly.

    Attributes:
        pending: The planned interventions that are still to come, the earliest first.
        used_own_fault: Whether a fault was injected as a Python object. A scenario cannot name such
            a fault, so the record is then incomplete.
    """

    def __init__(
        self,
        file: ScenarioFile,
        parts: FreshParts,
        cluster: Cluster,
        injector: Injector,
        service: Service,
        planned: Iterable[Intervention],
    ) -> None:
        self._file = file
        self._parts = parts
        self._cluster = cluster
        self._injector = injector
        self._service = service
        self._done: list[Intervention] = []
        self.pending = deque(sorted(planned, key=lambda each: each.at_ns))
        self.used_own_fault = False

    @property
    def interventions(self) -> list[Intervention]:
        """The interventions that are done, followed by those that are still to come."""
        return [*self._done, *self.pending]

    def do_next(self) -> None:
        """Carry out the first pending intervention. Call this when the clock is at its time."""
        each = self.pending.popleft()
        try:
            if each.fault:
                self._inject(each.fault, each.target or "", each.size, each.duration_ns)
            else:
                self._act(each.action or "", each.task, each.source, each.target, each.level)
        except InputError as error:
            # Under another seed or manager the tasks stand elsewhere, so a recorded action may have
            # become impossible.
            text = f"The intervention at {format_duration(each.at_ns)} is skipped. {error}"
            warnings.warn(text, stacklevel=1)
        self._done.append(each)

    def inject(
        self, fault: str | Fault, target: str, size: float | None, duration_ns: int | None
    ) -> Intervention | None:
        """Start a fault now, and record it if it has a name.

        Args:
            fault: The name of a cause, or a user's own fault.
            target: The name of the task, node or link to strike, or "" for the cluster.
            size: The fault's strength. None means the middle of a named fault's range, and 1 for a
                user's own.
            duration_ns: How long it lasts. None means to the end of the run.

        Returns:
            The recorded intervention, or None for a user's own fault.

        Raises:
            InputError: If the fault or the target is unknown, or the size is impossible.
        """
        started = self._inject(fault, target, size, duration_ns)
        if not isinstance(fault, str):
            self.used_own_fault = True
            return None
        size = float(started.size)
        return self._record(fault=fault, target=target or None, size=size, duration_ns=duration_ns)

    def act(
        self, kind: str, task: str | None, source: str | None, target: str | None, level: int | None
    ) -> Action:
        """Start an action now, and record it.

        Args:
            kind: The kind of action, such as "migrate".
            task: The name of the task to act on.
            source: The name of the node whose replica is meant, or that is to sleep.
            target: The name of the node that gets a replica.
            level: The task's new level, counted from 1.

        Returns:
            The action as it was started, with indexes in place of names.

        Raises:
            InputError: If the action is unknown, incomplete or impossible now.
        """
        started = self._act(kind, task, source, target, level)
        level = None if level is None else int(level)
        self._record(action=kind, task=task, source=source, target=target, level=level)
        return started

    def _record(self, **keys: Any) -> Intervention:
        """Return an intervention of this instant with the keys that are not None, and record it."""
        given = {key: value for key, value in keys.items() if value is not None}
        self._done.append(Intervention.model_construct(at_ns=self._cluster.clock.now_ns, **given))
        return self._done[-1]

    def _inject(
        self, fault: str | Fault, target: str, size: float | None, duration_ns: int | None
    ) -> Injection:
        cluster, file = self._cluster, self._file
        if isinstance(fault, str):
            fault = self._parts.fault(fault)
            if size is None:
                size = sum(file.faults.sizes.get(fault.cause, fault.sizes)) / 2
            if not 0 < size < math.inf:
                raise InputError(f"The size is {size}. Give one above zero.")
            if fault.strikes == "cluster" and target:
                raise InputError(f"{fault.cause} strikes the whole cluster. Remove {target!r}.")
        elif isinstance(fault, type) or not hasattr(fault, "cause"):
            fault = named_fault(fault, cause_of(fault))
        problem = None if size is None else wrong_size(fault, size)
        if problem:
            raise InputError(f"The size is {size:g}, but {problem}")
        if fault.strikes in ("task", "node"):
            self._index(fault.strikes, target or "")  # This raises an error for an unknown name.
        elif fault.strikes == "link":
            problem = without_links(file)
            if problem:
                raise InputError(f"{fault.cause} strikes a link, but {problem}")
            target = cluster.link_named(target or "").name
        injection = Injection(
            fault,
            target,
            start_ns=cluster.clock.now_ns,
            duration_ns=file.duration_ns if duration_ns is None else duration_ns,
            size=1.0 if size is None else size,
        )
        self._injector.add(injection)
        return injection

    def _act(
        self, kind: str, task: str | None, source: str | None, target: str | None, level: int | None
    ) -> Action:
        if kind not in ACTION_KINDS:
            raise InputError(f"There is no action {kind!r}. {suggest(kind, ACTION_KINDS)}")
        given = {"task": task, "source": source, "target": target, "level": level}
        for field in ACTION_KINDS[kind].needs:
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
        enactment = self._service.enactor.start(action)
        if enactment is None:
            raise InputError(f"{task!r} is being moved or restarted. Run on until that has ended.")
        if action.traits.sets_level and self._file.manager.levels_only:
            # The planner would otherwise undo the change before a reading has shown its effect.
            self._service.enactor.hold_level(action.task)
        return enactment.action

    def _index(self, what: str, name: str | None) -> int:
        """Return the index of the "task" or the "node" with this name, or -1 for None.

        Raises:
            InputError: If there is none with this name.
        """
        cluster = self._cluster
        named: Mapping[str, Any] = cluster.task_named if what == "task" else cluster.node_named
        if name is None:
            return -1
        if name not in named:
            raise InputError(f"There is no {what} {name!r}. {suggest(str(name), named)}")
        return int(named[name].index)

    def _check_useful(self, action: Action) -> None:
        """Refuse an action that a manager may order, but that a person can only mean by mistake.

        Raises:
            InputError: If the action puts an occupied node to sleep, sets a level on one node only,
                or moves a replica to the node that it is on; or if it is malformed.
        """
        repository = self._service.repository
        if action.traits.sleeps and repository.residents[action.source]:
            name = repository.nodes[action.source].name
            raise InputError(f"{name} is not empty, so it cannot sleep. Move its tasks first.")
        if action.traits.sets_level and max(action.source, action.target) >= 0:
            raise InputError(f"{action.kind} applies on all of a task's nodes. Name no node.")
        action = well_formed(action, repository)
        if action.traits.is_move and action.source == action.target:
            task, node = repository.tasks[action.task], repository.nodes[action.target]
            raise InputError(f"{task.name!r} is on {node.name} already. Name another target.")

    def _level(self, action: Action, level: int) -> int:
        """Return the index of a level that is counted from 1.

        Raises:
            InputError: If the action sets no level, or the task has no such level in the action's
                direction.
        """
        if not action.traits.sets_level:
            raise InputError(f"{action.kind} sets no level. Use lower_qos or raise_qos for that.")
        repository = self._service.repository
        spec = repository.tasks[action.task]
        now = repository.level[action.task] + 1
        lower = range(1, now)
        higher = range(now + 1, len(spec.levels) + 1)
        if level not in (lower if action.kind == "lower_qos" else higher):
            raise InputError(
                f"{action.kind} cannot take {spec.name!r} to level {level!r}: it is at {now}, and "
                f"its levels are 1 to {len(spec.levels)}."
            )
        return int(level) - 1
