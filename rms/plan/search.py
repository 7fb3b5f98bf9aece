"""One greedy search for moves, replicas and restarts: take the best, and repeat while one pays.

The search tries each *candidate* action on a *draft*, which is a copy of the allocation. An
action's *net* utility is what it gains over the horizon, less what its downtime costs. A *review*
is an alarm that is not urgent. A *suspect* is a task that stands out by using far more than
expected, perhaps because a thread *spins* outside its jobs. A task's *home* is its first declared
node.
"""

import math
from collections.abc import Collection
from typing import NamedTuple

from qosdx.core.units import SECOND
from qosdx.rms.beliefs import Target
from qosdx.rms.estimates.hypotheses import SPINS
from qosdx.rms.model.trials import Load
from qosdx.rms.observe.alarms import Alarm
from qosdx.rms.plan.candidates import Candidates
from qosdx.rms.plan.payoff import WORTHWHILE, Payoff
from qosdx.rms.plan.workspace import Workspace
from qosdx.system.actions import Action
from qosdx.system.causes import HEALTHY

# A task that has just begun to stand out may only have a short burst. So the tasks on its node are
# left in place for `_FIRST_LOOK` periods, or for `_IF_HEALTHY` if it is diagnosed as healthy.
_FIRST_LOOK, _IF_HEALTHY = 2, 8
_TOO_GOOD_TO_WAIT = 0.25  # An action does not wait if one period's gain is this share of its cost.
_AWAY = 0.05  # A new task leaves its home only for a node that adds this share of its utility.
# A review moves no task until the predicted misses have been compared with this many readings.
_MODEL_TESTED = 4
_SAFELY_FREE = 0.1  # With this share of a node free, drift seldom undoes a consolidation.


class _Offer(NamedTuple):
    """A node for a waiting task. Offers are compared as tuples, and the largest is the best."""

    net: float  # The net utility is rounded, so that equally good nodes tie.
    at_home: bool
    spare_cpu: float  # This is the node's load with a minus sign, so that the emptier node wins.
    action: Action


class Search:
    """One search, whose result is the list `planned`.

    Args:
        workspace: The planner's drafts and probes.
        node: The node of the alarm, or the home of the task that is to be admitted.
        scored: A dictionary that receives each candidate with its net utility.
        exhaustive: Whether to try every node as a target, and not only a shortlist.
        at_review: Whether the search answers an alarm that is not urgent.
        narrowed: Whether the search is limited to the countermeasures of a diagnosed cause. Its
            actions then earn over `manager.fault_horizon`.

    Attributes:
        planned: The chosen actions, in order.
        loads: For each chosen action, what its task will demand afterwards, or None for no change.
        involved: The nodes whose levels must be fitted to the plan, as the keys of a dictionary,
            which keeps their order.
    """

    def __init__(
        self,
        workspace: Workspace,
        node: int,
        scored: dict[Action, float],
        exhaustive: bool,
        at_review: bool = False,
        narrowed: bool = False,
    ) -> None:
        self.planned: list[Action] = []
        self.loads: list[Load | None] = []
        self.involved = {node: None}
        self._workspace = workspace
        self._repository = repository = workspace.repository
        self._draft = workspace.ahead([node])
        self._scored = scored
        self._narrowed = narrowed
        self._candidates = Candidates(self._draft, self.planned, workspace.probes, exhaustive)
        settings = repository.settings
        horizon_ns = settings.fault_horizon_ns if narrowed else settings.horizon_ns
        self._payoff = Payoff(self._draft, workspace.room_price, horizon_ns, at_review)

    def answer(self, alarm: Alarm, kinds: Collection[str]) -> None:
        """Plan actions of these kinds for an alarm."""
        if alarm.chain is not None:
            self.involved.update(dict.fromkeys(self._repository.nodes_of(alarm.chain)))
        may_act = alarm.urgent or len(self._repository.history) > _MODEL_TESTED
        while may_act:
            best = self._best_action(alarm, kinds)
            if best is None:
                break
            self._take(best)
        if "consolidate" in kinds and alarm.kind == "underload" and not self.planned:
            self._consolidate(alarm.node)

    def admit(self, task: int) -> None:
        """Plan a task's admission to the node where it adds most.

        The task waits if it would cost more than it earns. It is admitted at home even then, if it
        fits there at the lowest levels, since only a try can show whether the predicted misses
        come.
        """
        repository, spec = self._repository, self._repository.tasks[task]
        home, horizon_s = spec.nodes[0], repository.settings.horizon_ns / SECOND
        targets = [] if spec.pinned else self._candidates.emptiest(besides=[home])
        if not repository.lost[home]:
            targets = [*targets, home]
        offers = []
        for node in targets:
            action = Action("admit", task, target=node)
            # A hard task that waits misses its deadlines too.
            penalty = self._draft.rows.tasks[task].penalty if spec.chain is None else 0.0
            net = self._payoff.net(action, ()) + penalty * horizon_s
            self._scored[action] = net
            at_home = node == home
            if not at_home:
                net -= _AWAY * self._draft.rows.tasks[task].best * horizon_s
            if net > WORTHWHILE or (at_home and self._fits_at_lowest_levels(task, node)):
                spare_cpu = -self._draft.cpu(node)
                offers.append(_Offer(round(net, 6), at_home, spare_cpu, action))
        if offers:
            self._take(max(offers).action)

    def _fits_at_lowest_levels(self, task: int, node: int) -> bool:
        """Return whether the node could carry the task and its own, all at their lowest levels."""
        repository, host = self._repository, self._repository.nodes[node]
        cpu = memory_mb = 0.0
        for each in task, *repository.residents[node]:
            lowest = repository.tasks[each].levels[0]
            share = repository.actions.share(len(repository.hosts[each]) or 1)
            cpu += lowest.cpu * share * repository.work.item(each) * repository.slowness(node)
            memory_mb += lowest.memory_mb
        return cpu <= host.capacity and memory_mb <= host.memory_mb

    def _best_action(self, alarm: Alarm, kinds: Collection[str]) -> Action | None:
        """Return the candidate with the highest net utility, if any earns back its cost."""
        best, most = None, WORTHWHILE
        for action in self._candidates.for_alarm(
            alarm, kinds, self._narrowed, self._payoff.may_pay
        ):
            net = self._payoff.net(action, self.involved, to_beat=most)
            self._scored.setdefault(action, net)
            if net > most and not self._must_wait(action, net):
                best, most = action, net
        if best:
            self._scored[best] = most
        return best

    def _must_wait(self, action: Action, net: float) -> bool:
        """Return whether an action should wait for more readings of a suspect on its task's nodes.

        A restart or a drop always waits for an unsettled suspect. Any other action waits unless its
        `net` utility is so high that a period's delay would cost too much.
        """
        repository, hosts = self._repository, self._draft.hosts(action.task)
        suspects = [task for task in repository.standing_out if self._draft.hosts(task)[0] in hosts]
        if not any(self._is_unsettled(task, action) for task in suspects):
            return False
        cost, period_ns = self._payoff.downtime_cost(action), repository.monitoring.period_ns
        gain_in_a_period = (net + cost) * period_ns / repository.settings.horizon_ns
        return (
            action.kind in ("restart", "drop_replica")
            or gain_in_a_period < _TOO_GOOD_TO_WAIT * cost
        )

    def _is_unsettled(self, task: int, action: Action) -> bool:
        """Return whether the next readings may change what is best done about a suspect."""
        repository, age = self._repository, self._repository.standouts.tasks[task].readings
        if repository.hypotheses[task].verdict == SPINS or repository.estimates.leak_mb[task]:
            # A measured thread or a leak is no passing burst, so the only thing to wait for is a
            # replica that is starting.
            return self._is_starting(task) and action.kind != "restart"
        is_healthy = repository.diagnoses.get(Target("task", task), {}).get(HEALTHY, 0.0) > 0.5
        if age <= (_IF_HEALTHY if is_healthy else _FIRST_LOOK):
            return True
        is_tested = self._is_starting(task) or repository.is_being_compared(task)
        if is_tested and repository.beliefs.spin_chance[task] and action.kind != "restart":
            return True
        return self._workspace.probes.is_awaited(task, self._draft)

    def _is_starting(self, task: int) -> bool:
        """Return whether a new replica will soon test a suspect, or allow a cheap restart of it."""
        return len(self._draft.hosts(task)) > 1 and self._candidates.is_busy(task)

    def _take(self, action: Action) -> None:
        """Add an action to the plan, and apply it to the draft."""
        load = self._payoff.load_after(action)
        self.involved.update(dict.fromkeys(self._draft.hosts(action.task)))
        self._draft.apply(action, load)
        self.involved.update(dict.fromkeys(self._draft.hosts(action.task)))
        self.planned.append(action)
        self.loads.append(load)
        self._payoff.forget()

    def _consolidate(self, node: int) -> None:
        """Empty the node into the fullest ones with room, if the energy saved pays for it."""
        repository, draft = self._repository, self._draft
        horizon_s = repository.settings.horizon_ns / SECOND
        net = self._payoff.sleep_value(node) * horizon_s
        if net <= 0 or not self._may_sleep(node):
            return
        tasks, top_cpu, moves = draft.residents(node), repository.allocation.top_cpu, []
        for task in sorted(tasks, key=lambda task: -top_cpu[task]):
            targets = self._candidates.emptiest(besides=draft.hosts(task), more=len(tasks))
            tried = [Action("consolidate", task, node, to) for to in targets if draft.residents(to)]
            self._scored.update(dict.fromkeys(tried, math.nan))
            fitting = [move for move in tried if self._spare_after(move) >= _SAFELY_FREE]
            if not fitting or not self._candidates.can_move(task):
                return
            tightest = min(fitting, key=self._spare_after)
            moves.append(tightest)
            net += self._payoff.outcome(tightest).gain * horizon_s
            net -= self._payoff.downtime_cost(tightest)
            draft.apply(tightest)
        if net > 0:
            self.planned += [*moves, Action("sleep", source=node)]
            self.loads += [None] * (len(moves) + 1)

    def _spare_after(self, move: Action) -> float:
        """Return the share of the target's CPU that a move leaves free; -1 if memory runs out."""
        repository, host = self._repository, self._repository.nodes[move.target]
        memory_mb = repository.tasks[move.task].levels[-1].memory_mb
        if self._draft.memory(move.target) + memory_mb / host.memory_mb > 1:
            return -1.0
        cpu = repository.allocation.top_cpu[move.task] * repository.work[move.task]
        cpu *= repository.slowness(move.target) / host.capacity
        usable = repository.settings.overload - repository.assessment.cpu_margin[move.target]
        return float(usable - self._draft.cpu(move.target) - cpu)

    def _may_sleep(self, node: int) -> bool:
        """Return whether the node may be emptied and put to sleep.

        With `manager.steer`, that is allowed only if the characterization has found the node idle.
        """
        if not self._repository.settings.steer:
            return True
        steering = self._repository.steering
        return steering is not None and bool(steering.idle[node])
