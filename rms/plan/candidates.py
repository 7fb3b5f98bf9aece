"""Which moves and restarts the planner tries: all of them, or a shortlist that knows no cause."""

from collections.abc import Collection, Iterator
from functools import cached_property

import numpy as np

from qosdx.rms.observe.alarms import Alarm
from qosdx.rms.plan.load_model import LoadModel
from qosdx.system.actions import Action

_RESTART_AGAIN_AFTER = 2  # fault horizons: by then the fault, if any, may well be another


class Candidates:
    """The actions that are worth scoring, given those that the model has applied so far."""

    def __init__(self, model: LoadModel, exhaustive: bool) -> None:
        self._model = model
        self._repository = model.repository
        self._shortlist = len(model.repository.nodes) if exhaustive else model.settings.shortlist

    def for_alarm(self, alarm: Alarm, kinds: Collection[str], narrowed: bool) -> Iterator[Action]:
        """The actions of these kinds on the node's tasks and, at a review, those that bring it one.

        A cause that calls for replicas also says of which task: the one that has grown most.
        A chain's alarm is about its stages too, wherever they are.
        """
        model, repository = self._model, self._repository
        grown = max(model.residents(alarm.node), key=repository.estimates.work.item, default=None)
        replicas = [(task, alarm.node) for task in self._movable(alarm.node, alarm)]
        if alarm.chain is not None:
            stages = filter(model.is_free, repository.chains[alarm.chain].stages)
            replicas += [(task, node) for task in stages for node in model.hosts(task)]
        for task, node in dict.fromkeys(replicas):
            own_kinds = kinds if task == grown or not narrowed else {*kinds} - {"replicate"}
            yield from self._for_replica(task, node, own_kinds)
        if "rebalance" in kinds and not alarm.urgent:
            yield from self._rebalancing(alarm)

    def _for_replica(self, task: int, node: int, kinds: Collection[str]) -> Iterator[Action]:
        repository, hosts = self._repository, self._model.hosts(task)
        spec, alive = repository.tasks[task], not repository.lost[node]
        move = "migrate" if alive else "evacuate"
        if "drop_replica" in kinds and len(hosts) > len(spec.nodes):
            yield from (Action("drop_replica", task, source=host) for host in hosts)
        if "restart" in kinds and alive and self._may_restart(task):
            yield Action("restart", task)
        has_most = len(hosts) >= repository.actions.max_replicas
        may_replicate = "replicate" in kinds and alive and not has_most
        if spec.pinned or not (may_replicate or move in kinds):
            return
        targets = self.emptiest(besides=hosts)
        if spec.chain is not None:
            targets += [each for each in self._partners(task) if each not in (*hosts, *targets)]
        for target in targets:
            if move in kinds:
                yield Action(move, task, node, target)
            if may_replicate:
                yield Action("replicate", task, target=target)

    def _partners(self, task: int) -> list[int]:
        """The live nodes of the stages before and after it, where a hop would take no time."""
        repository, chain = self._repository, self._repository.tasks[task].chain
        assert chain is not None
        stages = repository.chains[chain].stages
        at = stages.index(task)
        near = stages[max(0, at - 1) : at + 2]
        nodes = dict.fromkeys(node for stage in near for node in self._model.hosts(stage))
        return [node for node in nodes if not repository.lost[node]]

    def emptiest(self, besides: Collection[int], more: int = 0) -> list[int]:
        """A shortlist of the emptiest awake nodes, `more` longer, and one of sleeping nodes."""
        model = self._model
        length = self._shortlist + more
        filling = [action.target for action in model.actions if action.target >= 0]
        ranked = self._by_load[: length + len(besides) + len(filling)]
        if filling:  # planned moves may have changed the order
            ranked.sort(key=lambda node: -min(model.left_at_top(node)))
        awake = [node for node in ranked if node not in besides][:length]
        return awake + [node for node in self._sleeping if node not in besides]

    def _rebalancing(self, alarm: Alarm) -> Iterator[Action]:
        """Moves from the busiest nodes to the alarmed one."""
        busiest = [node for node in reversed(self._by_load) if node != alarm.node]
        for source in busiest[: self._shortlist]:
            for task in self._movable(source, alarm):
                if alarm.node not in self._model.hosts(task) and self._model.can_move(task):
                    yield Action("rebalance", task, source, alarm.node)

    @cached_property
    def _by_load(self) -> list[int]:
        """The live, awake nodes, from the emptiest to the fullest."""
        repository = self._repository
        order = np.argsort(repository.pressure + repository.assessment.cpu_margin, kind="stable")
        usable = ~(repository.lost | repository.asleep)
        return order[usable[order]].tolist()

    @cached_property
    def _sleeping(self) -> list[int]:
        [nodes] = (self._repository.asleep & ~self._repository.lost).nonzero()
        return nodes[: self._shortlist].tolist()

    def _movable(self, node: int, alarm: Alarm) -> list[int]:
        """The node's free tasks. Unless it is urgent, one that has just been moved stays."""
        free = [task for task in self._model.residents(node) if self._model.is_free(task)]
        if alarm.urgent:
            return free
        moved_ns = self._repository.allocation.moved_ns
        settled_ns = self._repository.now_ns - self._model.settings.dwell_ns
        return [task for task in free if task not in moved_ns or moved_ns[task] <= settled_ns]

    def _may_restart(self, task: int) -> bool:
        """A restart that did not help is not tried again soon, unless new waste shows."""
        settings, estimates = self._model.settings, self._repository.estimates
        restarted_ns = self._repository.allocation.restarted_ns.get(task)
        long_ago_ns = self._repository.now_ns - _RESTART_AGAIN_AFTER * settings.fault_horizon_ns
        if restarted_ns is None or restarted_ns <= long_ago_ns:
            return True
        spins = settings.load_model == "itemised" and estimates.spin_cpu[task]
        return bool(estimates.leak_mb[task] or spins)
