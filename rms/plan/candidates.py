"""Which moves and restarts the planner tries: all of them, or a shortlist that knows no cause."""

from collections.abc import Collection, Iterator

import numpy as np

from qosdx.rms.actions import Action
from qosdx.rms.observe.alarms import Alarm
from qosdx.rms.plan.load_model import LoadModel


class Candidates:
    def __init__(self, model: LoadModel, exhaustive: bool) -> None:
        self._model = model
        self._known = known = model.repository
        self._most = len(known.nodes) if exhaustive else model.settings.shortlist
        self._by_load: list[int] | None = None

    def emptiest(self, besides: Collection[int], more: int = 0) -> list[int]:
        """The awake nodes with the most left, and then sleeping ones. Planned moves count."""
        targets = [action.target for action in self._model.actions if action.target >= 0]
        most = self._most + more
        ranked = self._ranked()[: most + len(besides) + len(targets)]
        if targets:
            ranked.sort(key=lambda node: -min(self._model.left(node, level=-1)))
        sleeping = np.flatnonzero(self._known.asleep & ~self._known.lost)[: self._most].tolist()
        awake = [node for node in ranked if node not in besides][:most]
        return [*awake, *(node for node in sleeping if node not in besides)]

    def busiest(self, besides: int) -> list[int]:
        last = self._ranked()[: -self._most - 2 : -1]
        return [node for node in last if node != besides][: self._most]

    def for_alarm(self, alarm: Alarm, kinds: Collection[str], narrowed: bool) -> Iterator[Action]:
        """A cause that calls for replicas also says of which task: the one that has grown most."""
        node, model = alarm.node, self._model
        grown = max(model.residents(node), key=self._known.estimates.work.item, default=None)
        move = "evacuate" if alarm.kind == "heartbeat" else "migrate"
        for task in self._movable(node, alarm):
            hosts = model.hosts(task)
            if "drop_replica" in kinds and len(hosts) > len(self._known.tasks[task].nodes):
                yield from (Action("drop_replica", task, source=host) for host in hosts)
            if "restart" in kinds and move == "migrate" and self._may_restart(task):
                yield Action("restart", task)
            replicate = (
                "replicate" in kinds and move == "migrate" and (task == grown or not narrowed)
            )
            replicate &= len(hosts) < self._known.actions.max_replicas
            for target in self.emptiest(hosts) if replicate or move in kinds else ():
                if move in kinds:
                    yield Action(move, task, node, target)
                if replicate:
                    yield Action("replicate", task, target=target)
        if "rebalance" in kinds and not alarm.urgent:
            for source in self.busiest(node):
                for task in self._movable(source, alarm):
                    if node not in model.hosts(task):
                        yield Action("rebalance", task, source, node)

    def _ranked(self) -> list[int]:
        """The live, awake nodes, from the emptiest to the fullest."""
        if self._by_load is None:
            known = self._known
            order = np.argsort(known.pressure + known.cpu_margin, kind="stable")
            self._by_load = order[~(known.lost | known.asleep)[order]].tolist()
        return self._by_load

    def _movable(self, node: int, alarm: Alarm) -> list[int]:
        settled_ns = self._known.now_ns - self._model.settings.dwell_ns
        return [
            task
            for task in self._model.residents(node)
            if self._model.is_free(task)
            and (alarm.urgent or self._known.acted_ns.get((task, "move"), settled_ns) <= settled_ns)
        ]

    def _may_restart(self, task: int) -> bool:
        """A restart that did not help is not tried again soon."""
        long_ago_ns = self._known.now_ns - 2 * self._model.settings.fault_horizon_ns
        if self._known.acted_ns.get((task, "restart"), long_ago_ns) <= long_ago_ns:
            return True
        seen = self._known.estimates
        itemised = self._model.settings.load_model == "itemised"
        return bool(seen.leak_mb[task] or (itemised and seen.spin_cpu[task]))
