"""The planner that `exhaustive`, `blind`, `diagnosed`, `oracle` and `wrong` share.

It maximises weighted utility under CPU and memory limits. First it moves, replicates and restarts
tasks, greedily, while an action earns more over the horizon than its downtime costs. Then it
refits the QoS levels of the nodes involved. A chain counts as a whole, by its chance to be on time.
"""

import math
from collections.abc import Collection
from typing import NamedTuple

from qosdx.rms.observe.alarms import Alarm
from qosdx.rms.plan.candidates import Candidates
from qosdx.rms.plan.load_model import LOWEST, TOP, LoadModel
from qosdx.rms.plan.payoff import SAFELY_FREE, WORTHWHILE, Payoff
from qosdx.rms.plan.qram import Fit
from qosdx.rms.plans import Plan, Weighed
from qosdx.rms.repository import Repository
from qosdx.system.actions import COUNTERMEASURE_KINDS, Action

_EVERYTHING = frozenset(COUNTERMEASURE_KINDS)


class Planner:
    """The `Manager` behind `blind`, `diagnosed`, `oracle`, `wrong` and `exhaustive`.

    With `exhaustive` it tries every node and level, and otherwise a shortlist. It keeps no state,
    and reads its settings and beliefs from the repository. So a manager of your own can subclass
    or call it, and change only a part of the plan that it returns.
    """

    _exhaustive = False  # A subclass need not call `__init__`.

    def __init__(self, *, exhaustive: bool = False) -> None:
        self._exhaustive = exhaustive

    def plan(self, repository: Repository, alarm: Alarm, first: Collection[str] | None) -> Plan:
        """Try the kinds of action in `first`; all kinds if there are none, or they do not help.

        With `manager.diagnose = "suspects"` it ignores `first`: beliefs weigh each action instead.
        """
        scored = Weighed({}, set())
        if not repository.settings.narrows:
            first = None
        if first is not None:
            narrow = self._search(repository, scored, not alarm.urgent, narrowed=True)
            narrow.answer(alarm, first)
            if not alarm.urgent or narrow.relieves(alarm):
                return scored.plan(narrow.actions())
        wide = self._search(repository, scored, not alarm.urgent, narrowed=False)
        wide.answer(alarm, _EVERYTHING)
        return scored.plan(wide.actions(), widened=first is not None)

    def admit(self, repository: Repository, task: int) -> Plan:
        """Place the task where it adds most, if a node can carry it at the lowest levels."""
        scored = Weighed({}, set())
        search = self._search(repository, scored, at_review=False, narrowed=False)
        search.admit(task)
        return scored.plan(search.actions())

    def _search(
        self, repository: Repository, scored: Weighed, at_review: bool, narrowed: bool
    ) -> "_Search":
        model = LoadModel(repository)
        horizon_ns = model.settings.fault_horizon_ns if narrowed else model.settings.horizon_ns
        payoff = Payoff(model, horizon_ns, at_review)
        return _Search(model, payoff, scored, self._exhaustive, narrowed)


class _Offer(NamedTuple):
    """A place for a waiting task. The largest is the best."""

    net: float  # rounded, so that equal nodes tie
    at_home: bool
    spare_cpu: float
    action: Action


class _Search:
    """One search for a plan. It adds each candidate that it looks at to `scored`."""

    def __init__(
        self,
        model: LoadModel,
        payoff: Payoff,
        scored: Weighed,
        exhaustive: bool,
        narrowed: bool,
    ) -> None:
        self._model = model
        self._repository = model.repository
        self._payoff = payoff
        self._scored = scored
        self._exhaustive = exhaustive
        self._narrowed = narrowed
        self._candidates = Candidates(model, exhaustive)
        self._involved: dict[int, None] = {}  # the nodes whose levels to refit, in order

    def answer(self, alarm: Alarm, kinds: Collection[str]) -> None:
        """Plan actions of these kinds for the alarm's node. Other nodes may change any level."""
        self._involved[alarm.node] = None
        if alarm.kind != "slack":  # then only levels change
            while best := self._best_action(alarm, kinds):
                self._take(best)
        if "consolidate" in kinds and alarm.kind == "underload" and not self._model.actions:
            self._consolidate(alarm.node)
        self._involve_chains()
        for node in self._involved:
            self._refit(node, kinds if node == alarm.node else _EVERYTHING)

    def admit(self, task: int) -> None:
        """Plan the task's admission, unless it fits nowhere or would cost more than it earns."""
        home = self._repository.tasks[task].nodes[0]
        is_pinned = self._repository.tasks[task].pinned
        targets = [] if is_pinned else self._candidates.emptiest(besides=[home])
        if not self._repository.lost[home]:
            targets.append(home)
        offers = []
        for node in targets:
            action = Action("admit", task, target=node)
            self._scored.actions[action] = math.nan
            spare_cpu = self._model.spare_cpu(node, action, LOWEST)
            if spare_cpu >= 0:
                net = round(self._payoff.net(action, self._involved), 6)
                offers.append(_Offer(net, node == home, spare_cpu, action))
        if offers and (best := max(offers)).net > 0:
            self._take(best.action)
            self._refit(best.action.target, _EVERYTHING)

    def relieves(self, alarm: Alarm) -> bool:
        """Whether the plan so far would end an urgent alarm."""
        if alarm.kind == "heartbeat":
            return not self._model.residents(alarm.node)
        return min(self._model.free(alarm.node)) >= 0

    def actions(self) -> tuple[Action, ...]:
        """The moves, and each task's net change of level."""
        planned = self._model.actions
        actions = [action for action in planned if not action.traits.sets_level]
        for task in dict.fromkeys(each.task for each in planned if each.traits.sets_level):
            before, level = self._repository.level[task], self._model.level(task)
            if level != before:
                kind = "raise_qos" if level > before else "lower_qos"
                actions.append(Action(kind, task, level=level))
        return tuple(actions)

    def _best_action(self, alarm: Alarm, kinds: Collection[str]) -> Action | None:
        """The candidate with the highest net utility, if any earns back its cost."""
        best, most = None, WORTHWHILE
        for action in self._candidates.for_alarm(alarm, kinds, self._narrowed):
            net = self._payoff.net(action, self._involved, to_beat=most)
            self._scored.actions.setdefault(action, net)
            if net > most:
                best, most = action, net
        if best:
            self._scored.actions[best] = most
        return best

    def _take(self, action: Action) -> None:
        """Add the action to the plan. Its nodes will have their levels refitted."""
        self._involved.update(dict.fromkeys(self._model.touched(action)))
        self._model.apply(action)

    def _involve_chains(self) -> None:
        """A stage's ceiling holds only with those of its chain's others, so all are refitted."""
        model, chains = self._model, self._model.chains
        if chains is None:
            return
        for chain in chains.through(self._involved):
            for task, ceiling in chains.outlook(chain).ceilings.items():
                if model.level(task) != ceiling:
                    self._involved.update(dict.fromkeys(model.hosts(task)))

    def _consolidate(self, node: int) -> None:
        """Empty the node into the fullest ones with room, if the energy saved pays for it."""
        repository, model = self._repository, self._model
        net = self._payoff.sleep_value(node) * model.settings.horizon_ns
        if net <= 0 or not self._may_sleep(node):
            return
        trial = LoadModel(repository)
        tasks, declared_cpu = model.residents(node), repository.allocation.declared_cpu
        for task in sorted(tasks, key=lambda task: -declared_cpu[task]):
            targets = self._candidates.emptiest(besides=model.hosts(task), more=len(tasks))
            occupied = [target for target in targets if repository.residents[target]]
            moves = [Action("consolidate", task, node, target) for target in occupied]
            self._scored.actions.update(dict.fromkeys(moves, math.nan))
            spare_cpu = {move: trial.spare_cpu(move.target, move, TOP) for move in moves}
            fitting = [move for move in moves if spare_cpu[move] >= SAFELY_FREE]
            if not fitting or not model.can_move(task):
                return
            tightest = min(fitting, key=spare_cpu.__getitem__)
            if trial.chains:
                net += trial.chains.gain(tightest) * model.settings.horizon_ns
            trial.apply(tightest)
            net -= model.stake(task) * self._payoff.down_ns(tightest)
        if net > 0:
            for action in (*trial.actions, Action("sleep", source=node)):
                model.apply(action)

    def _may_sleep(self, node: int) -> bool:
        """A steered manager empties only a node that the characterization has found idle."""
        if not self._model.settings.steer:
            return True
        steering = self._repository.steering
        return steering is not None and bool(steering.idle[node])

    def _refit(self, node: int, kinds: Collection[str]) -> None:
        """Choose the levels of the node's tasks, lowering or raising only if `kinds` has that."""
        model = self._model
        tasks = model.residents(node)
        if self._repository.lost[node] or not tasks:
            return
        claims = list(model.claims(node))
        now = [min(model.level(task), model.highest_level(task, node)) for task in tasks]
        lowest, highest = list(now), list(now)
        given_up = model.beyond_saving(node)
        for index, task in enumerate(tasks):
            if task in given_up:  # it gets no room, and keeps its level
                claims[index] = claims[index]._replace(cpu=[0.0] * len(claims[index].cpu))
                continue
            if "lower_qos" in kinds:
                lowest[index] = 0
            if "raise_qos" in kinds:
                highest[index] = self._ceiling(task, node)
        reach = max(highest) + 1 if self._exhaustive else 1  # levels in one step

        def choices(index: int, at: int) -> list[int]:
            below = range(max(lowest[index], at - reach), at)
            levels = [*below, *range(at + 1, min(highest[index], at + reach) + 1)]
            others = [(tasks[index], level) for level in levels if level != now[index]]
            self._scored.levels.update(others)
            return levels

        settings = model.settings
        change_cost = self._repository.actions.qos_pause_ns / settings.horizon_ns
        fit = Fit(claims, now, model.room(node), choices, settings.raise_margin, change_cost)
        fitted = fit.solve()
        for task, level in zip(tasks, fitted, strict=True):
            if level != model.level(task):
                kind = "raise_qos" if level > model.level(task) else "lower_qos"
                model.apply(Action(kind, task, level=level))

    def _ceiling(self, task: int, node: int) -> int:
        """The highest level that fits a core and its chain, and its other replicas' room."""
        level = self._model.highest_level(task, node)
        while level > self._model.level(task) and not self._model.has_room(task, level, node):
            level -= 1
        return level
