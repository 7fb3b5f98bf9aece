"""The actuators, which carry out a manager's actions on the simulated cluster.

An action takes time, and can fail at random. While a replica is *down*, as during a move or a
restart, the jobs that it releases are lost.
"""

from qosdx.core.streams import stream
from qosdx.sim.cluster import Cluster
from qosdx.sim.engine.node import Node
from qosdx.sim.engine.task import Replica
from qosdx.system.actions import Action
from qosdx.system.clock import Phase, Process


class SimulatedActuators:
    """The simulator's `Actuators`.

    Each operation is a SimPy process, whose result says whether the action worked. A task may have
    left without its manager knowing yet. An action on its replicas then fails at once.
    """

    def __init__(self, cluster: Cluster, seed: int) -> None:
        self._cluster = cluster
        self._clock = cluster.clock
        self._costs = cluster.actions
        self._failures = stream(seed, "action failures")

    def carry_out(self, action: Action) -> Process:
        """Return the process of the operation that the action's kind declares."""
        return getattr(self, action.traits.operation)(action)

    def place_at_home(self, task: int) -> None:
        """Admit a waiting task on the nodes that the scenario gave it, at once and for certain."""
        self._cluster.place_at_home(self._cluster.tasks[task])

    def admit(self, action: Action) -> Process:
        """Put a waiting task on the target node. This never fails.

        Yields:
            The wait for the node to wake, if it is asleep.

        Returns:
            True.
        """
        self._will_work()  # Every action draws a number, even one that cannot fail at random.
        [replica] = self._cluster.tasks[action.task].replicas
        node = self._cluster.nodes[action.target]
        wake_ns = self._wake_ns(node)
        self._cluster.move(replica, node)
        yield from self._down(wake_ns, replica)
        return True

    def sleep(self, action: Action) -> Process:
        """Put the source node to sleep, at once.

        Yields:
            Nothing, since this takes no time.

        Returns:
            Whether the node is asleep. It stays awake only if it is not empty.
        """
        self._will_work()
        yield from ()
        return self._cluster.sleep(self._cluster.nodes[action.source])

    def set_level(self, action: Action) -> Process:
        """Change a task's QoS level. The task goes on running, but for a pause at the end.

        Yields:
            The waits for the level to take effect, and for the pause.

        Returns:
            Whether the level was set.
        """
        works, task = self._will_work(), self._cluster.tasks[action.task]
        yield self._clock.after(self._costs.qos_ns, Phase.ACTION)
        if works:
            self._cluster.set_level(task, action.level)
        yield from self._down(self._costs.qos_pause_ns, *task.replicas)
        return works

    def restart(self, action: Action) -> Process:
        """Start a replica's process anew. A restart that fails takes the same time.

        Yields:
            The wait for which the replica is down.

        Returns:
            Whether the replica has a new process.
        """
        works, replica = self._will_work(), self._replica(action)
        if replica is None:
            return False
        if works:
            yield from self._cluster.restart(replica)
        else:
            yield from self._down(self._costs.restart_ns, replica)
        return works

    def replicate(self, action: Action) -> Process:
        """Add a replica on the target node. It loses its share of the input while it starts.

        Yields:
            The wait for the node to wake and the replica to start.

        Returns:
            Whether the new replica stays. It does not if the action fails, the target is down at
            the end, or the task has left.
        """
        works, node = self._will_work(), self._cluster.nodes[action.target]
        task = self._cluster.tasks[action.task]
        if not task.replicas:
            return False
        wake_ns = self._wake_ns(node)
        replica = self._cluster.add_replica(task, node)
        yield from self._down(wake_ns + self._costs.migration_ns, replica)
        if replica.retired:
            return False
        if not (works and node.up):
            self._cluster.retire(replica)
        return not replica.retired

    def drop(self, action: Action) -> Process:
        """Remove a replica. It loses its share of the input while it hands its work over.

        Yields:
            The wait for the handover, unless the replica's node is down.

        Returns:
            Whether this action removed the replica.
        """
        works, replica = self._will_work(), self._replica(action)
        if replica is None:
            return False
        if self._cluster.nodes[action.source].up:
            yield from self._down(self._costs.migration_ns, replica)
        done = works and not replica.retired
        if done:
            self._cluster.retire(replica)
        return done

    def move(self, action: Action) -> Process:
        """Move a replica. It is down meanwhile, and holds memory on the target alone.

        If the source is down, or crashes meanwhile, the state is lost and the replica restarts. If
        the action fails, or the target is down at the end, the replica returns to the source.

        Yields:
            The waits for a node to wake, for the move, and for any restart.

        Returns:
            Whether the replica ends up on the target.
        """
        works, replica = self._will_work(), self._replica(action)
        if replica is None:
            return False
        old, new = self._cluster.nodes[action.source], self._cluster.nodes[action.target]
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
        """Return whether an action will work. Each draws once, so the nth gets the nth number."""
        return bool(self._failures.random() >= self._costs.failure)

    def _replica(self, action: Action) -> Replica | None:
        """Return the task's replica on the action's source node, or None if it has none there."""
        replicas = self._cluster.tasks[action.task].replicas
        return next((each for each in replicas if each.node == action.source), None)

    def _wake_ns(self, node: Node) -> int:
        return self._costs.wake_ns if node.asleep else 0

    def _down(self, time_ns: int, *replicas: Replica) -> Process:
        """Keep the replicas down for `time_ns`.

        Yields:
            The wait, unless the time is 0.
        """
        if time_ns:
            for replica in replicas:
                self._cluster.hold(replica, +1)
            yield self._clock.after(time_ns, Phase.ACTION)
            for replica in replicas:
                self._cluster.hold(replica, -1)
