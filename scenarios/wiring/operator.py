"""Faults and actions by hand. Each goes on record, so that a scenario can repeat the run."""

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
    """Works while the clock stands still: for a program, or from the scenario's `planned` list.

    Both take the same path, which is why a recorded run repeats exactly.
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
        self.used_own_fault = False  # an object from Python, which no record can name

    @property
    def interventions(self) -> list[Intervention]:
        """Those so far, and those still to come."""
        return [*self._done, *self.pending]

    def do_next(self) -> None:
        """The first of the pending ones. Call at its time."""
        each = self.pending.popleft()
        try:
            if each.fault:
                self._inject(each.fault, each.target or "", each.size, each.duration_ns)
            else:
                self._act(each.action or "", each.task, each.source, each.target, each.level)
        except InputError as error:  # under another seed or manager, things stand elsewhere
            text = f"The intervention at {format_duration(each.at_ns)} is skipped. {error}"
            warnings.warn(text, stacklevel=1)
        self._done.append(each)

    def inject(
        self, fault: str | Fault, target: str, size: float | None, duration_ns: int | None
    ) -> Intervention | None:
        """See `Simulation.inject`."""
        started = self._inject(fault, target, size, duration_ns)
        if not isinstance(fault, str):
            self.used_own_fault = True
            return None
        size = float(started.size)
        return self._record(fault=fault, target=target or None, size=size, duration_ns=duration_ns)

    def act(
        self, kind: str, task: str | None, source: str | None, target: str | None, level: int | None
    ) -> Action:
        """See `Simulation.act`."""
        started = self._act(kind, task, source, target, level)
        level = None if level is None else int(level)
        self._record(action=kind, task=task, source=source, target=target, level=level)
        return started

    def _record(self, **keys: Any) -> Intervention:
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
        if size is not None and (problem := wrong_size(fault, size)):
            raise InputError(f"The size is {size:g}, but {problem}")
        if fault.strikes in ("task", "node"):
            self._index(fault.strikes, target or "")
        elif fault.strikes == "link":
            if problem := without_links(file):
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
        if (enactment := self._service.enactor.start(action)) is None:
            raise InputError(f"{task!r} is being moved or restarted. Run on until that has ended.")
        if action.traits.sets_level and self._file.manager.levels_only:
            self._service.enactor.hold_level(action.task)
        return enactment.action

    def _index(self, what: str, name: str | None) -> int:
        """Of the task or node with this name; -1 for None."""
        cluster = self._cluster
        named: Mapping[str, Any] = cluster.task_named if what == "task" else cluster.node_named
        if name is None:
            return -1
        if name not in named:
            raise InputError(f"There is no {what} {name!r}. {suggest(str(name), named)}")
        return int(named[name].index)

    def _check_useful(self, action: Action) -> None:
        """Refuses what a manager may order, but a person can only mean by mistake."""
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
        """The index of a level that counts from 1, checked against the direction of the action."""
        if not action.traits.sets_level:
            raise InputError(f"{action.kind} sets no level. Use lower_qos or raise_qos for that.")
        repository = self._service.repository
        spec, now = repository.tasks[action.task], repository.level[action.task] + 1
        lower, higher = range(1, now), range(now + 1, len(spec.levels) + 1)
        if level not in (lower if action.kind == "lower_qos" else higher):
            raise InputError(
                f"{action.kind} cannot take {spec.name!r} to level {level!r}: it is at {now}, and "
                f"its levels are 1 to {len(spec.levels)}."
            )
        return int(level) - 1
