"""What a manager can have done to the cluster. Actions take time, cost jobs and can fail."""

from qosdx.core.streams import stream
from qosdx.sim.clock import Phase, Process
from qosdx.sim.cluster import Cluster
from qosdx.sim.engine.node import Node
from qosdx.sim.engine.task import Replica


class SimulatedActuators:
    """Tasks, nodes and levels are indexes. Each action is a process that returns if it worked.

    One on a task that has left, which its manager may not know yet, fails at once.
    """

    def __init__(self, cluster: Cluster, seed: int) -> None:
        self._cluster = cluster
        self._clock = cluster.clock
        self._costs = cluster.actions
        self._failures = stream(seed, "action failures")

    def place_at_home(self, task: int) -> None:
        """Admit a waiting task on the nodes that the scenario gave it, at once and for certain."""
        self._cluster.place_at_home(self._cluster.tasks[task])

    def admit(self, task: int, target: int) -> Process:
        """Put a waiting task on a node. This never fails."""
        self._will_work()  # every action draws, so that the nth action always has the nth number
        [replica], node = self._cluster.tasks[task].replicas, self._cluster.nodes[target]
        wake_ns = self._wake_ns(node)
        self._cluster.move(replica, node)
        yield from self._down(wake_ns, replica)
        return True

    def sleep(self, node: int) -> Process:
        """Put a node to sleep, at once. This fails only if the node is not empty."""
        self._will_work()
        yield from ()
        return self._cluster.sleep(self._cluster.nodes[node])

    def set_level(self, task: int, level: int) -> Process:
        """Change a task's QoS level. It goes on running, but for a pause at the end."""
        works = self._will_work()
        yield self._clock.after(self._costs.qos_ns, Phase.ACTION)
        if works:
            self._cluster.set_level(self._cluster.tasks[task], level)
        yield from self._down(self._costs.qos_pause_ns, *self._cluster.tasks[task].replicas)
        return works

    def restart(self, task: int, source: int) -> Process:
        """Start a replica's process anew."""
        works, replica = self._will_work(), self._replica(task, source)
        if replica is None:
            return False
        if works:
            yield from self._cluster.restart(replica)
        else:
            yield from self._down(self._costs.restart_ns, replica)
        return works

    def replicate(self, task: int, target: int) -> Process:
        """Add a replica, which loses its share of the input while it starts."""
        works, node = self._will_work(), self._cluster.nodes[target]
        if not self._cluster.tasks[task].replicas:
            return False
        wake_ns = self._wake_ns(node)
        replica = self._cluster.add_replica(self._cluster.tasks[task], node)
        yield from self._down(wake_ns + self._costs.migration_ns, replica)
        if replica.retired:
            return False
        if not (works and node.up):
            self._cluster.retire(replica)
        return not replica.retired

    def drop(self, task: int, source: int) -> Process:
        """Remove a replica, which loses its share of the input while it hands over."""
        works, replica = self._will_work(), self._replica(task, source)
        if replica is None:
            return False
        if self._cluster.nodes[source].up:
            yield from self._down(self._costs.migration_ns, replica)
        done = works and not replica.retired
        if done:
            self._cluster.retire(replica)
        return done

    def move(self, task: int, source: int, target: int) -> Process:
        """Move a replica. It is down meanwhile, and holds memory on the target alone.

        If the source is down, or crashes meanwhile, the state is lost and the replica restarts.
        If the target is down at the end, the replica returns to the source.
        """
        works, replica = self._will_work(), self._replica(task, source)
        if replica is None:
            return False
        old, new = self._cluster.nodes[source], self._cluster.nodes[target]
        crashes, wake_ns = old.crashes, self._wake_ns(new)
        self._cluster.move(replica, new)
        move_ns = self._costs.move_ns(replica.memory_mb) if old.up else 0
        yield from self._down(wake_ns + move_ns, replica)
        if not replica.retired and (not old.up or old.crashes != crashes):
            yield from self._cluster.restart(replica)
        if replica.retired:
            return False
        if works and new.up:
            return True
        wake_ns = self._wake_ns(old)
        self._cluster.move(replica, old)
        yield from self._down(wake_ns, replica)
        return False

    def _will_work(self) -> bool:
        return bool(self._failures.random() >= self._costs.failure)

    def _replica(self, task: int, node: int) -> Replica | None:
        return next((r for r in self._cluster.tasks[task].replicas if r.node == node), None)

    def _wake_ns(self, node: Node) -> int:
        return self._costs.wake_ns if node.asleep else 0

    def _down(self, time_ns: int, *replicas: Replica) -> Process:
        if time_ns:
            for replica in replicas:
                self._cluster.hold(replica, +1)
            yield self._clock.after(time_ns, Phase.ACTION)
            for replica in replicas:
                self._cluster.hold(replica, -1)
