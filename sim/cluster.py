"""The cluster: its nodes, links, tasks and chains, and the changes to them that take no time.

Faults, workloads and actuators all act through `Cluster`. Jobs are simulated lazily: a node's
schedule is run only when something is about to change it or to read it. To *advance* a node is to
run its jobs up to now. To *settle* it is to advance it, and also to add the CPU time and the energy
that it used to its counters.

The *lobby* is a node that is never up, on which tasks wait for admission.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from qosdx.sim.clock import SimulatedClock
from qosdx.sim.effect import Effect, combine
from qosdx.sim.engine.chain import make_chains
from qosdx.sim.engine.driver import BacklogCheck, Driver
from qosdx.sim.engine.kernel.meters import set_inputs
from qosdx.sim.engine.links import Link, Links
from qosdx.sim.engine.node import Node
from qosdx.sim.engine.schedule import Schedule
from qosdx.sim.engine.tables import Tables
from qosdx.sim.engine.task import LOBBY, Replica, Task
from qosdx.sim.schedulers import SCHEDULERS, Scheduler
from qosdx.system.clock import Phase, Process
from qosdx.system.network import INSTANT, NetworkSpec
from qosdx.system.spec import ActionCosts, ChainSpec, NodeSpec, TaskSpec

KILL_AT_MEMORY_LOAD = 1.3  # A leaking task is killed when its node uses this share of its memory.

Victim = Task | Node | Link  # A fault can have an effect on any of these.


class Cluster:
    """The state of the simulated cluster, with its clock.

    Args:
        nodes: The nodes as declared.
        tasks: The tasks as declared.
        actions: What actions cost, including the overhead of replicas.
        seed: The seed of the run.
        schedulers: The scheduler of each node.
        trace_window_ns: The start and the end of the time in which single jobs are recorded.
        chains: The chains as declared.
        network: The links as declared.
        check_backlog: Called with a count and its noun before the tables of unfinished work grow.
            It may raise an error to stop the run.

    Attributes:
        task_named: Each task, by its name.
        node_named: Each node, by its name.
        places: The nodes, followed by the lobby.
        on_arrival: Called with a task that has entered the lobby. By default it admits the task.
        on_departure: Called with a task that has left.
    """

    def __init__(
        self,
        nodes: Sequence[NodeSpec],
        tasks: Sequence[TaskSpec],
        actions: ActionCosts,
        seed: int,
        schedulers: Sequence[Scheduler],
        trace_window_ns: tuple[int, int] | None = None,
        chains: Sequence[ChainSpec] = (),
        network: NetworkSpec = INSTANT,
        check_backlog: BacklogCheck = lambda unfinished, what: None,
    ) -> None:
        # Tasks wait for admission on a node that is never up, so that their jobs are misses.
        lobby = NodeSpec("(waiting)")
        self.tables = tables = Tables([*nodes, lobby], tasks, chains, trace_window_ns)
        self.clock = SimulatedClock()
        self.actions = actions
        self._settled_ns = 0
        self.nodes = [
            Node(spec, index, Schedule(tables, index, schedulers[index]))
            for index, spec in enumerate(nodes)
        ]
        self.tasks = [Task(spec, index, seed, actions, tables) for index, spec in enumerate(tasks)]
        self.task_named = {task.spec.name: task for task in self.tasks}
        self.node_named = {node.spec.name: node for node in self.nodes}
        self.task_names, self.node_names = list(self.task_named), list(self.node_named)
        self.chains = make_chains(chains, self.tasks, seed, tables)
        self.links = Links(network, self.node_names, tables)
        self.lobby = Node(lobby, LOBBY, Schedule(tables, LOBBY, SCHEDULERS["fifo"]))
        self.lobby.up = False
        self.places = [*self.nodes, self.lobby]  # The lobby is last, because its index is -1.
        self._driver = Driver(tables, self.places, self.tasks, self.links, check_backlog)
        self.on_arrival: Callable[[Task], None] = self.place_at_home
        self.on_departure: Callable[[Task], None] = lambda task: None
        for task in self.tasks:
            if task.spec.arrive_ns == 0:
                self._enrol(task, True)
            if task.spec.arrive_ns or task.spec.leave_ns is not None:
                self.clock.process(self._lifetime(task))

    def node_of(self, replica: Replica) -> Node:
        """Return the node that a replica is on, or the lobby."""
        return self.places[replica.node]

    def link_named(self, name: str) -> Link:
        """Return the link that has a name such as "n1~n2".

        Raises:
            InputError: If the name is not made of two different nodes that exist.
        """
        return self.links.named(name)

    def settle(self) -> None:
        """Run every node's jobs up to now, and bring its counters up to date."""
        now_ns = self.clock.now_ns
        if now_ns > self._settled_ns:
            self._settled_ns = now_ns
            self._driver.settle_all(now_ns)

    def advance(self, nodes: Iterable[Node]) -> None:
        """Run these nodes' jobs up to now, and leave their counters of CPU and energy alone.

        Unlike `settle`, this can change no later result, since it splits no floating-point sum.
        """
        for node in nodes:
            self._driver.advance(node, self.clock.now_ns)

    @contextmanager
    def changing(self, task: Task, *others: Node) -> Iterator[None]:
        """Wrap a change to a task or its replicas, in a `with` block.

        The task's nodes are settled before the change. Afterwards the costs of its jobs, the nodes'
        speeds and the links of its chains are worked out anew.

        Args:
            task: The task that is about to change.
            *others: Further nodes that the change touches, such as the target of a move.

        Yields:
            Nothing. The block makes the change.
        """
        now_ns = self.clock.now_ns
        nodes = dict.fromkeys([*map(self.node_of, task.replicas), *others])
        for node in nodes:
            self._driver.settle(node, now_ns)
        yield
        task.refresh(now_ns)
        for node in nodes:
            node.refresh()
        for chain in (self.chains[index] for index in task.spec.chains):
            self.links.prepare(chain.links(), max(map(_most_messages, chain.stages)))

    def set_workloads(self, tasks: np.ndarray, sizes: np.ndarray) -> None:
        """Set the size of some tasks' input, for the jobs that they release from now on.

        Args:
            tasks: The indexes of the tasks.
            sizes: The size of each one's input, as a multiple of the declared size.
        """
        now_ns = self.clock.now_ns
        if now_ns > self._settled_ns:
            for task in tasks.tolist():
                for replica in self.tasks[task].replicas:
                    self._driver.advance(self.node_of(replica), now_ns)
        set_inputs(self.tables.arrays.tasks, tasks, sizes, now_ns)

    def set_cost_noise(self, nodes: Sequence[Node], factors: Sequence[float]) -> None:
        """Set the factor on the cost of the jobs that each node releases from now on."""
        self.advance(nodes)
        for node, factor in zip(nodes, factors, strict=True):
            node.row.cost_noise = factor

    def set_level(self, task: Task, level: int) -> None:
        """Set a task's QoS level, from its next release on. Level 0 is the lowest quality."""
        with self.changing(task):
            task.set_level(level, self.clock.now_ns)
            for replica in task.replicas:
                self.node_of(replica).schedule.set_ranks(replica)

    def set_effect(self, victim: Victim, source: object, effect: Effect | None) -> None:
        """Set or lift the effect that one source has on a task, a node or a link.

        Args:
            victim: The task, node or link. It suffers the effects of all sources combined.
            source: Any key that identifies the cause, such as an `Injection`.
            effect: The source's new effect, or None to lift it.
        """
        if effect is None:
            victim.effects.pop(source, None)
        else:
            victim.effects[source] = effect
        total = combine(victim.effects.values())
        if isinstance(victim, Node):
            self._affect_node(victim, total)
        elif isinstance(victim, Link):
            self._driver.advance_chains(self.clock.now_ns)
            victim.effect = total
            self.links.refresh(victim)
        elif self._changes_only_work(victim, total):
            self._settle_nodes_of(victim)
            victim.set_work(total, self.clock.now_ns)
        else:
            with self.changing(victim):
                victim.effect = total
            self._enrol(victim, victim.enrolled)

    def place_at_home(self, task: Task) -> None:
        """Admit a waiting task on the nodes that the scenario gave it."""
        first, *others = (self.nodes[index] for index in task.spec.nodes)
        self.move(task.replicas[0], first)
        for node in others:
            self.add_replica(task, node)

    def add_replica(self, task: Task, node: Node) -> Replica:
        """Return a new replica of the task, after putting it on the node."""
        replica = Replica(task, node.index, self.tables)
        with self.changing(task, node):
            task.replicas.append(replica)
            self._put_on(replica, node)
        return replica

    def move(self, replica: Replica, node: Node) -> None:
        """Put a replica on another node, at once. Its unfinished jobs are lost."""
        with self.changing(replica.task, node):
            self.node_of(replica).schedule.detach(replica, cancel=False)
            self._put_on(replica, node)

    def retire(self, replica: Replica, *, cancel: bool = False) -> None:
        """Remove a replica for good.

        Args:
            replica: The replica to remove.
            cancel: Whether its unfinished jobs are cancelled, and count as misses only if they are
                overdue. Otherwise they all count as misses.
        """
        task = replica.task
        with self.changing(task):
            self.node_of(replica).schedule.detach(replica, cancel)
            replica.retire()

    def hold(self, replica: Replica, change: int) -> None:
        """Add (+1) or remove (-1) one reason for the replica to be down."""
        with self.changing(replica.task):
            replica.holds += change

    def restart(self, replica: Replica) -> Process:
        """Start the replica's process anew.

        Faults such as a leak live in a task's first replica, so only that one's restart ends them.

        Yields:
            The wait for which the replica is down.
        """
        self.hold(replica, +1)
        if replica.first:
            replica.task.new_process()
        yield self.clock.after(self.actions.restart_ns, Phase.ACTION)
        self.hold(replica, -1)

    def kill_if_out_of_memory(self, task: Task) -> None:
        """Restart the task's first replica if it leaks and its node has run out of memory."""
        if task.effect.leak_mb and task.replicas:
            leaking = task.replicas[0]
            if self.node_of(leaking).memory_load >= KILL_AT_MEMORY_LOAD:
                self.clock.process(self.restart(leaking))

    def sleep(self, node: Node) -> bool:
        """Put a node to sleep if it is empty.

        Returns:
            Whether the node is asleep.
        """
        self._driver.settle(node, self.clock.now_ns)
        node.asleep = not node.replicas
        node.refresh()
        return node.asleep

    def _changes_only_work(self, task: Task, effect: Effect) -> bool:
        """Return whether a task's new effect changes nothing but the cost of its jobs.

        Each step of a ramping surge is such a change. The task's nodes then need no refresh.
        """
        before = task.effect
        is_same = (effect.leak_mb, effect.away) == (before.leak_mb, before.away)
        return is_same and not effect.spin_cpu and not before.spin_cpu

    def _settle_nodes_of(self, task: Task) -> None:
        for replica in task.replicas:
            self._driver.settle(self.node_of(replica), self.clock.now_ns)

    def _put_on(self, replica: Replica, node: Node) -> None:
        """Attach a replica to a node, which wakes the node if it is asleep."""
        replica.node = node.index
        node.schedule.attach(replica)
        node.asleep = False

    def _affect_node(self, node: Node, effect: Effect) -> None:
        """Give a node its combined effect. If it returns from a crash, its replicas restart."""
        self._driver.settle(node, self.clock.now_ns)
        was_up = node.up
        node.effect, node.up = effect, not effect.down
        node.refresh()
        if was_up and not node.up:
            node.crashes += 1
        elif node.up and not was_up:
            for replica in node.replicas:
                self.clock.process(self.restart(replica))

    def _enrol(self, task: Task, enrolled: bool) -> None:
        """Let the task arrive or depart, if it is not where it should be.

        A task belongs in the system while it is `enrolled`, that is between its declared arrival
        and leaving, unless a fault has sent it away.
        """
        task.enrolled = enrolled
        wanted = enrolled and not task.effect.away
        if wanted and not task.replicas:
            for node in task.left:
                del self.places[node].absent[task]
            task.left = []
            self.add_replica(task, self.lobby)
            task.new_process()
            self.on_arrival(task)
        elif task.replicas and not wanted:
            task.left = [replica.node for replica in task.replicas]
            for node in task.left:
                self.places[node].absent[task] = task.share
            for replica in list(task.replicas):
                self.retire(replica, cancel=True)
            self.on_departure(task)

    def _lifetime(self, task: Task) -> Process:
        """Let the task arrive and leave at its declared times.

        Yields:
            The waits until those times.
        """
        if task.spec.arrive_ns:
            yield self.clock.at(task.spec.arrive_ns, Phase.ARRIVAL)
            self._enrol(task, True)
        if task.spec.leave_ns is not None:
            yield self.clock.at(task.spec.leave_ns, Phase.ARRIVAL)
            self._enrol(task, False)


def _most_messages(task: Task) -> int:
    """Return how many messages one job of a stage sends, if all replicas are on different nodes."""
    return len(task.replicas) * sum(len(receiver.replicas) for receiver in task.receivers)
