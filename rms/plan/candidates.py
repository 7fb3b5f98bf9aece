"""Lists the *candidates*: the moves, replicas, drops and restarts that the planner will score.

An exhaustive planner tries every node as a target. Any other tries a *shortlist* of the emptiest
nodes, which does not depend on the diagnosed cause. A *draft* is the copy of the allocation on
which the planner tries actions. A thread *spins* if it burns CPU outside its task's jobs.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property

import numpy as np

from qosdx.rms.model.draft import Draft
from qosdx.rms.observe.alarms import Alarm
from qosdx.rms.plan.probes import Probes
from qosdx.system.actions import Action

# With this chance of a spinning thread, a restart does not wait for what the replicas will show.
_CERTAIN = 0.97


class Candidates:
    """The source of the actions that are worth scoring in one search.

    Args:
        draft: The draft on which the search runs.
        planned: The search's own list of chosen actions, which grows as the search goes on.
        probes: The planner's probes, which say whether a diagnosis is sure enough for a restart.
        exhaustive: Whether to try every node, and not only a shortlist.
    """

    def __init__(
        self, draft: Draft, planned: Sequence[Action], probes: Probes, exhaustive: bool
    ) -> None:
        self._probes = probes
        self._draft = draft
        self._planned = planned
        self._repository = repository = draft.repository
        self._shortlist = len(repository.nodes) if exhaustive else repository.settings.shortlist

    def for_alarm(
        self, alarm: Alarm, kinds: Collection[str], narrowed: bool, may_pay: Callable[[int], bool]
    ) -> Iterator[Action]:
        """Yield the candidates for an alarm.

        Args:
            alarm: The alarm to answer.
            kinds: The kinds of action that are allowed.
            narrowed: Whether `kinds` are the countermeasures of a diagnosed cause. Then only the
                task whose work has grown most may be replicated.
            may_pay: A quick test of whether any action on a task could earn back its cost. A task
                that fails it is passed over.

        Yields:
            Actions on the tasks of the alarm's node and, for a chain's alarm, on the chain's stages
            wherever they are. For an underloaded node, moves from the busiest nodes to it follow.
        """
        draft, repository = self._draft, self._repository
        residents = draft.residents(alarm.node)
        grown = max(residents, key=repository.work.item, default=None) if narrowed else None
        replicas = [(task, alarm.node) for task in self._movable(residents, alarm)]
        if alarm.chain is not None:
            stages = filter(self.is_free, repository.chains[alarm.chain].stages)
            replicas += [(task, node) for task in stages for node in draft.hosts(task)]
        for task, node in dict.fromkeys(replicas):
            if may_pay(task):
                own_kinds = kinds if task == grown or not narrowed else {*kinds} - {"replicate"}
                yield from self._for_replica(task, node, own_kinds)
        if "rebalance" in kinds and alarm.kind == "underload":
            yield from (move for move in self._rebalancing(alarm) if may_pay(move.task))

    def is_busy(self, task: int) -> bool:
        """Return whether a move or a restart of the task is under way or planned."""
        return task in self._repository.busy or any(each.task == task for each in self._planned)

    def is_free(self, task: int) -> bool:
        """Return whether the task may be taken down.

        It may not if it is busy, or if it is hard and has not missed a deadline yet.
        """
        return not self.is_busy(task) and not self._repository.is_intact(task)

    def can_move(self, task: int) -> bool:
        """Return whether the task may be taken down, and is not pinned."""
        return self.is_free(task) and not self._repository.tasks[task].pinned

    def emptiest(self, besides: Collection[int], more: int = 0) -> list[int]:
        """Return a shortlist of the emptiest live, awake nodes, followed by some sleeping ones.

        Args:
            besides: The nodes to leave out.
            more: The number of awake nodes to add to the usual length of the shortlist.
        """
        length = self._shortlist + more
        ranked = self._by_load[: length + len(besides) + len(self._planned)]
        if self._planned:  # Planned moves may have changed the order.
            ranked.sort(key=lambda node: max(self._draft.cpu(node), self._draft.memory(node)))
        awake = [node for node in ranked if node not in besides][:length]
        return awake + [node for node in self._sleeping if node not in besides]

    def _for_replica(self, task: int, node: int, kinds: Collection[str]) -> Iterator[Action]:
        """Yield the actions of these kinds for the task's replica on this node."""
        repository, hosts = self._repository, self._draft.hosts(task)
        spec, alive = repository.tasks[task], not repository.lost[node]
        move = "migrate" if alive else "evacuate"
        if "drop_replica" in kinds and len(hosts) > len(spec.nodes):
            yield from (Action("drop_replica", task, source=host) for host in hosts)
        if "restart" in kinds and alive and self._may_restart(task):
            yield Action("restart", task)
        has_most = len(hosts) >= (spec.max_replicas or repository.actions.max_replicas)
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
        """Return the live nodes of a stage and of the stages next to it in its chains.

        A message between two stages on one node takes no time, so these nodes are good targets.
        """
        repository = self._repository
        near: list[int] = []
        for index in repository.tasks[task].chains:
            chain = repository.chains[index]
            for sender, receiver in chain.edges:
                pair = chain.stages[sender], chain.stages[receiver]
                if task in pair:
                    near += pair
        nodes = dict.fromkeys(node for stage in near for node in self._draft.hosts(stage))
        return [node for node in nodes if not repository.lost[node]]

    def _rebalancing(self, alarm: Alarm) -> Iterator[Action]:
        """Yield moves from the busiest nodes to the alarmed one."""
        busiest = [node for node in reversed(self._by_load) if node != alarm.node]
        for source in busiest[: self._shortlist]:
            for task in self._movable(self._draft.residents(source), alarm):
                if alarm.node not in self._draft.hosts(task) and self.can_move(task):
                    yield Action("rebalance", task, source, alarm.node)

    @cached_property
    def _by_load(self) -> list[int]:
        """The live, awake nodes, from the emptiest to the fullest at their tasks' top levels."""
        repository = self._repository
        order = np.argsort(repository.pressure + repository.assessment.cpu_margin, kind="stable")
        usable = ~(repository.lost | repository.asleep)
        return order[usable[order]].tolist()

    @cached_property
    def _sleeping(self) -> list[int]:
        """A shortlist of the sleeping nodes that are not lost."""
        [nodes] = (self._repository.asleep & ~self._repository.lost).nonzero()
        return nodes[: self._shortlist].tolist()

    def _movable(self, tasks: list[int], alarm: Alarm) -> list[int]:
        """Return those of the tasks that may be taken down at this alarm.

        Unless the alarm is urgent, a task that was moved within `manager.dwell` is left alone,
        except while it stands out.
        """
        free = [task for task in tasks if self.is_free(task)]
        if alarm.urgent:
            return free
        moved_ns, suspects = self._repository.allocation.moved_ns, self._repository.standing_out
        settled_ns = self._repository.now_ns - self._repository.settings.dwell_ns
        return [t for t in free if t in suspects or moved_ns.get(t, settled_ns) <= settled_ns]

    def _may_restart(self, task: int) -> bool:
        """Return whether a restart of the task is a candidate.

        A task that leaks memory may be restarted at once. A task that may have a spinning thread
        must wait until the diagnosis is sure enough, and until any comparison of its replicas has
        ended.
        """
        repository, beliefs = self._repository, self._repository.beliefs
        if repository.estimates.leak_mb[task]:
            return True
        chance = beliefs.spin_chance.item(task)
        if not chance or not self._probes.is_sure_enough(task):
            return False
        return chance >= _CERTAIN or not repository.is_being_compared(task)
