"""QARMA's enactor: carries out actions, which take time, cost jobs and can fail.

It is the only part of the manager that touches the cluster.
"""

from dataclasses import dataclass

from qosdx.rms.actions import Action
from qosdx.rms.checks import check_possible, well_formed
from qosdx.rms.repository import Repository
from qosdx.sim.clock import Phase, Process
from qosdx.sim.cluster import Cluster
from qosdx.sim.engine.node import Node
from qosdx.sim.engine.task import Replica, Task
from qosdx.sim.streams import stream


@dataclass(slots=True)
class Enactment:
    """One action on record."""

    action: Action
    start_ns: int
    end_ns: int | None = None
    outcome: str = "under_way"  # then "done" or "failed"


class Enactor:
    def __init__(self, cluster: Cluster, repository: Repository, seed: int) -> None:
        self._cluster = cluster
        self._clock = cluster.clock
        self._costs = cluster.actions
        self._repository = repository
        self._failures = stream(seed, "action failures")
        self._retuning: dict[int, Action] = {}  # each task's latest change of level in flight
        for task in cluster.tasks:
            self.report(task)

    def report(self, task: Task) -> None:
        """Tell the repository where the task really is."""
        pending = self._retuning.get(task.index)
        hosts = tuple(replica.node.index for replica in task.replicas if replica.node.index >= 0)
        self._repository.now_ns = self._clock.now_ns
        self._repository.allocate(task.index, pending.level if pending else task.level, hosts)

    def start(self, action: Action) -> Enactment | None:
        """Begin an action, unless its task is busy. The repository assumes that it will succeed."""
        action = well_formed(action, self._repository)
        known, task = self._repository, action.task
        if action.level >= 0:
            self._retuning[task] = action
            known.allocate(task, action.level, known.hosts[task])
        elif action.kind == "sleep":
            known.asleep[action.source] = True
        elif task in known.busy:
            return None
        else:
            check_possible(action, known)
            known.busy.add(task)
            known.allocate(task, known.level[task], action.applied_to(known.hosts[task]))
            known.acted_ns[task, "restart" if action.kind == "restart" else "move"] = known.now_ns
            if action.kind in ("restart", "evacuate"):
                known.note_restart(task)
        enactment = Enactment(action, self._clock.now_ns)
        self._clock.process(self._enact(enactment))
        return enactment

    def _enact(self, enactment: Enactment) -> Process:
        action = enactment.action
        works = self._failures.random() >= self._costs.failure
        if action.kind == "sleep":
            done = self._cluster.sleep(self._cluster.nodes[action.source])
            self._repository.asleep[action.source] = done
        else:
            task = self._cluster.tasks[action.task]
            if action.level >= 0:
                done = yield from self._retune(task, action, works)
            else:
                done = yield from self._rearrange(task, action, works)
                self._repository.busy.remove(action.task)
            if action.level < 0 or action.task not in self._repository.busy:
                self.report(task)
        enactment.end_ns, enactment.outcome = self._clock.now_ns, "done" if done else "failed"

    def _retune(self, task: Task, action: Action, works: bool) -> Process:
        yield self._clock.after(self._costs.qos_ns, Phase.ACTION)
        if self._retuning.get(task.index) is action:
            del self._retuning[task.index]
        if works:
            self._cluster.set_level(task, action.level)
        return works

    def _rearrange(self, task: Task, action: Action, works: bool) -> Process:
        nodes = self._cluster.nodes
        if action.kind == "replicate":
            return (yield from self._replicate(task, nodes[action.target], works))
        replica = next(r for r in task.replicas if action.source in (-1, r.node.index))
        if action.kind == "admit":
            return (yield from self._admit(replica, nodes[action.target]))
        if action.kind == "restart":
            return (yield from self._restart(replica, works))
        if action.kind == "drop_replica":
            return (yield from self._drop(replica, works))
        return (yield from self._move(replica, nodes[action.target], works))

    def _down(self, replica: Replica, time_ns: int) -> Process:
        if time_ns:
            self._cluster.hold(replica, +1)
            yield self._clock.after(time_ns, Phase.ACTION)
            self._cluster.hold(replica, -1)

    def _wake_ns(self, node: Node) -> int:
        return self._costs.wake_ns if node.asleep else 0

    def _admit(self, replica: Replica, target: Node) -> Process:
        wake_ns = self._wake_ns(target)
        self._cluster.move(replica, target)
        yield from self._down(replica, wake_ns)
        return True

    def _restart(self, replica: Replica, works: bool) -> Process:
        yield from (
            self._cluster.restart(replica) if works else self._down(replica, self._costs.restart_ns)
        )
        self._repository.note_restart(replica.task.index)  # delayed readings showed the old process
        return works

    def _replicate(self, task: Task, target: Node, works: bool) -> Process:
        wake_ns = self._wake_ns(target)
        replica = self._cluster.add_replica(task, target)
        yield from self._down(replica, wake_ns + self._costs.migration_ns)
        done = works and target.up and not replica.retired
        if not done and not replica.retired:
            self._cluster.retire(replica)
        return done

    def _drop(self, replica: Replica, works: bool) -> Process:
        yield from self._down(replica, self._costs.migration_ns if replica.node.up else 0)
        done = works and not replica.retired
        if done:
            self._cluster.retire(replica)
        return done

    def _move(self, replica: Replica, target: Node, works: bool) -> Process:
        """The replica is down meanwhile, and holds memory on the target alone.

        If the source is down, or crashes meanwhile, the state is lost and the replica restarts.
        If the target is down at the end, the replica returns to the source.
        """
        source, crashes, wake_ns = replica.node, replica.node.crashes, self._wake_ns(target)
        self._cluster.move(replica, target)
        yield from self._down(replica, wake_ns + (self._costs.migration_ns if source.up else 0))
        if not replica.retired and (not source.up or source.crashes != crashes):
            yield from self._cluster.restart(replica)
        done = works and target.up and not replica.retired
        if not done and not replica.retired:
            wake_ns = self._wake_ns(source)
            self._cluster.move(replica, source)
            yield from self._down(replica, wake_ns)
        return done
