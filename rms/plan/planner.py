"""The planner that `exhaustive`, `blind`, `diagnosed`, `oracle` and `wrong` share.

It maximises weighted utility under CPU and memory limits. First it moves, replicates and restarts
tasks, greedily, while an action earns more over the horizon than its downtime costs. Then it
refits the QoS levels of the nodes involved.
"""

import math
from collections.abc import Collection
from typing import Protocol

from qosdx.core.units import SECOND
from qosdx.rms.actions import KINDS, Action, Plan
from qosdx.rms.observe.alarms import Alarm
from qosdx.rms.plan.candidates import Candidates
from qosdx.rms.plan.load_model import LoadModel
from qosdx.rms.plan.qram import Fit
from qosdx.rms.repository import Repository
from qosdx.rms.settings import Management

_EVERYTHING = frozenset(KINDS)
_SAFELY_FREE = 0.1  # CPU to spare before a replica is dropped or a node is emptied
_FOR_GOOD = 4  # times the horizon, for an action at a review that leaves such room everywhere
_TINY = 1e-6


class Manager(Protocol):
    """What answers alarms. The enactor skips an action on a task in `repository.busy`."""

    def plan(self, repository: Repository, alarm: Alarm, first: Collection[str] | None, /) -> Plan:
        """`first` holds the kinds of action that fit the diagnosed cause, if there is one."""

    def admit(self, repository: Repository, task: int, /) -> Plan:
        """An "admit" action for a waiting task, or none to let it wait."""


class Planner:
    def __init__(self, settings: Management, *, exhaustive: bool = False) -> None:
        self._settings = settings
        self._exhaustive = exhaustive

    def plan(self, repository: Repository, alarm: Alarm, first: Collection[str] | None) -> Plan:
        search = _Search(LoadModel(repository, self._settings), self._exhaustive)
        search.answer(alarm, _EVERYTHING if first is None else first, narrowed=first is not None)
        widened = first is not None and alarm.urgent and not search.relieved(alarm)
        if widened:
            scored = search.scored
            search = _Search(LoadModel(repository, self._settings), self._exhaustive)
            search.scored = scored
            search.answer(alarm, _EVERYTHING)
        return Plan(search.actions(), len(search.scored), widened)

    def admit(self, repository: Repository, task: int) -> Plan:
        search = _Search(LoadModel(repository, self._settings), self._exhaustive)
        search.admit(task)
        return Plan(search.actions(), len(search.scored))


class _Search:
    """One search for a plan."""

    def __init__(self, model: LoadModel, exhaustive: bool) -> None:
        self.scored: set[object] = set()
        self._model = model
        self._known = model.repository
        self._settings = model.settings
        self._exhaustive = exhaustive
        self._candidates = Candidates(model, exhaustive)
        self._involved: dict[int, None] = {}
        self._horizon_ns = model.settings.horizon_ns
        self._reviewing = False

    def answer(self, alarm: Alarm, kinds: Collection[str], narrowed: bool = False) -> None:
        self._involved[alarm.node] = None
        self._reviewing = not alarm.urgent
        if narrowed:
            self._horizon_ns = self._settings.fault_horizon_ns
        while alarm.kind != "slack":  # that alarm is only about levels
            actions = list(self._candidates.for_alarm(alarm, kinds, narrowed))
            self.scored.update(actions)
            best, most = None, _TINY
            for action in actions:
                if (net := self._net(action, most)) > most:
                    best, most = action, net
            if best is None:
                break
            self._take(best)
        if "consolidate" in kinds and alarm.kind == "underload" and not self._model.actions:
            self._consolidate(alarm.node)
        for node in self._involved:
            self._refit(node, kinds if node == alarm.node else _EVERYTHING)

    def admit(self, task: int) -> None:
        """Place the task where it adds most, if the node can carry it at the lowest levels."""
        model, home = self._model, self._known.tasks[task].nodes[0]
        targets = self._candidates.emptiest([home]) + [home] * (not self._known.lost[home])
        actions = [Action("admit", task, target=node) for node in targets]
        self.scored.update(actions)
        offers = [
            (round(self._net(action), 6), action.target == home, spare, action)
            for action in actions
            if (spare := model.spare_cpu(action.target, action, 0)) >= 0
        ]
        if offers and max(offers)[0] > 0:
            best = max(offers)[-1]
            self._take(best)
            self._refit(best.target, _EVERYTHING)

    def relieved(self, alarm: Alarm) -> bool:
        if alarm.kind == "heartbeat":
            return not self._model.residents(alarm.node)
        return min(self._model.free(alarm.node)) >= 0

    def actions(self) -> tuple[Action, ...]:
        """The moves, and each task's net change of level."""
        model, was = self._model, self._known.level
        retuned = dict.fromkeys(action.task for action in model.actions if action.level >= 0)
        return (
            *(action for action in model.actions if action.level < 0),
            *(
                Action("raise_qos" if level > was[task] else "lower_qos", task, level=level)
                for task in retuned
                if (level := model.level(task)) != was[task]
            ),
        )

    def _take(self, action: Action) -> None:
        self._involved.update(dict.fromkeys(self._model.touched(action)))
        self._model.apply(action)

    def _net(self, action: Action, to_beat: float = -math.inf) -> float:
        """The utility that an action wins over the horizon, less what it costs."""
        model, target = self._model, action.target
        if action.kind == "drop_replica" and self._leaves_spare(action):
            return 2 * _TINY  # the cause has passed; the cost was counted when it was replicated
        horizon_ns = (
            self._settings.fault_horizon_ns if action.kind == "restart" else self._horizon_ns
        )
        horizon_s = horizon_ns / SECOND
        cost = model.stake(action.task) * self._down_ns(action) / SECOND
        if target >= 0 and self._known.asleep[target] and target not in self._involved:
            cost += self._sleep_value(target) * horizon_s
        longest_s = horizon_s * (_FOR_GOOD if self._reviewing else 1)
        gain = model.gain(action, least=(to_beat + cost) / longest_s)
        mends = self._reviewing and gain * longest_s - cost > to_beat and self._leaves_spare(action)
        return gain * (longest_s if mends else horizon_s) - cost

    def _down_ns(self, action: Action) -> float:
        """How long the action takes the task down, counting a replica as its share."""
        costs, replicas = self._known.actions, len(self._model.hosts(action.task))
        if action.kind == "admit" or (action.source >= 0 and self._known.lost[action.source]):
            return 0.0  # it is down already
        if action.kind == "restart":
            return costs.restart_ns / replicas
        wake_ns = costs.wake_ns if action.target >= 0 and self._known.asleep[action.target] else 0
        if action.kind == "replicate":  # and dropping the replica again
            return (2 * costs.migration_ns + wake_ns) / (replicas + 1)
        return (costs.migration_ns + wake_ns) / replicas

    def _leaves_spare(self, action: Action) -> bool:
        """Whether all the nodes that it touches then have room to spare at the top levels."""
        model, lost = self._model, self._known.lost
        hosts = action.applied_to(model.hosts(action.task))
        return not any(lost[node] for node in hosts) and all(
            model.spare_cpu(node, action, -1) >= _SAFELY_FREE
            for node in (hosts if action.kind == "drop_replica" else model.touched(action))
        )

    def _sleep_value(self, node: int) -> float:
        spec = self._known.nodes[node]
        return self._settings.watt_value * (spec.idle_w - spec.sleep_w)

    def _consolidate(self, node: int) -> None:
        """Empty the node into the fullest ones with room, if the energy saved pays for it."""
        known, model = self._known, self._model
        net = self._sleep_value(node) * self._settings.horizon_ns
        if net <= 0 or not known.may_consolidate[node]:
            return
        trial = LoadModel(known, self._settings)
        for task in sorted(model.residents(node), key=lambda task: -known.declared_cpu[task]):
            targets = self._candidates.emptiest(model.hosts(task), more=len(model.residents(node)))
            moves = [Action("consolidate", task, node, to) for to in targets if known.residents[to]]
            self.scored.update(moves)
            spare = {move: trial.spare_cpu(move.target, move, -1) for move in moves}
            fitting = [move for move in moves if spare[move] >= _SAFELY_FREE]
            if not fitting or not model.is_free(task):
                return
            trial.apply(min(fitting, key=spare.__getitem__))
            net -= model.stake(task) * self._down_ns(trial.actions[-1])
        if net > 0:
            for action in (*trial.actions, Action("sleep", source=node)):
                model.apply(action)

    def _refit(self, node: int, kinds: Collection[str]) -> None:
        model, known = self._model, self._known
        tasks = model.residents(node)
        if known.lost[node] or not tasks:
            return
        now = [model.level(task) for task in tasks]
        lowest = [0] * len(tasks) if "lower_qos" in kinds else now
        highest = [self._ceiling(task, node) for task in tasks] if "raise_qos" in kinds else now
        reach = max(highest) + 1 if self._exhaustive else 1

        def choices(index: int, at: int) -> list[int]:
            around = range(max(lowest[index], at - reach), min(highest[index], at + reach) + 1)
            levels = [level for level in around if level != at]
            self.scored.update([(tasks[index], level) for level in levels if level != now[index]])
            return levels

        claims = model.claims(node)
        for task in model.beyond_saving(node):  # it asks for no CPU, and keeps its level
            index = tasks.index(task)
            claims[index] = claims[index]._replace(cpu=[0.0] * len(claims[index].cpu))
            lowest, highest = list(lowest), list(highest)
            lowest[index] = highest[index] = now[index]
        fitted = Fit(claims, now, model.room(node), choices).solve()
        for task, before, level in zip(tasks, now, fitted, strict=True):
            if level != before:
                model.apply(Action("qos", task, level=level))

    def _ceiling(self, task: int, node: int) -> int:
        """The highest level that the task's other replicas have room for."""
        level = len(self._known.tasks[task].levels) - 1
        while level > self._model.level(task) and not self._model.has_room(task, level, node):
            level -= 1
        return level
