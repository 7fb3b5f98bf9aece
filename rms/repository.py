"""QARMA's system repository: what was declared, measured, concluded and done.

The repository is the manager's whole knowledge of the cluster. The service passes each reading to
`Repository.record`, and the detector, the diagnosis and the planner then read from it. A task
*stands out* while it uses far more CPU or memory than expected. A thread *spins* if it burns CPU
outside its task's jobs.

Each fact has one writer, and no query changes anything:

    fact                                    writer
    nodes, tasks, chains, network           nobody: they were declared, like the settings
    readings, silence, history, estimates   the repository, in `record` and `note_restart`
    links, standing_out, has_missed         the repository too
    allocation                              the enactor
    assessment                              the alarm raiser, after each reading
    chain_margin, chain_is_steady           the chains' alarm raiser, after each reading
    steering                                the characterizer, after each window
    beliefs                                 the belief keeper, after each reading and each diagnosis
    unanswered                              the service, at each alarm and its answer
"""

from collections import deque
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from qosdx.core.compiling import view
from qosdx.rms.allocation import Allocation
from qosdx.rms.assumptions import assumed_paging
from qosdx.rms.beliefs import Beliefs, Countermeasures, Target
from qosdx.rms.conclusions import Assessment, Steering
from qosdx.rms.declared import DeclaredNodes, stakes_of
from qosdx.rms.estimates import loads
from qosdx.rms.estimates.base import Setting
from qosdx.rms.estimates.hypotheses import OPEN, Hypotheses
from qosdx.rms.estimates.links import LinkEstimates
from qosdx.rms.estimates.plain import PlainEstimates
from qosdx.rms.estimates.rich import RichEstimates
from qosdx.rms.estimates.standouts import Standouts
from qosdx.rms.measured import Measured
from qosdx.rms.settings import Management
from qosdx.system.actions import Action
from qosdx.system.clock import Clock
from qosdx.system.network import INSTANT, Ends, NetworkSpec, links_along
from qosdx.system.readings import Monitoring, Readings
from qosdx.system.spec import ActionCosts, ChainSpec, NodeSpec, TaskSpec

# The history holds five minutes of readings at the usual period, ten times what a detector reads.
HISTORY = 300
_COMPARING = 6  # If replicas have settled nothing in this many readings, they are unlikely to.
_RELAPSE = 4  # A task that stands out within this many readings of a restart was not cured by it.
_BOTH = slice(loads.CPU, loads.MEMORY + 1)  # This selects the CPU and memory rows of the loads.


class PastLoads(NamedTuple):
    """The loads of all nodes at one reading, as shares of each node.

    Attributes:
        measured_cpu: The CPU use that the monitors reported, or NaN for a node that was not heard.
        cpu: The estimated CPU demand.
        change: Two rows, CPU and memory, with the change of load that this reading revealed. The
            effect of the manager's own actions is left out.
        by_allocation: The change of CPU demand since the reading before that came from actions,
            arrivals and departures.
    """

    measured_cpu: np.ndarray
    cpu: np.ndarray
    change: np.ndarray
    by_allocation: np.ndarray


class Repository:
    """Everything that a detector or a manager may know about the cluster.

    Each run makes its own repository, and passes it to the methods of your manager or detector.
    Read it, and change nothing. Only the attributes below and the methods `nodes_of`, `links_of`
    and `slowness` are public.

    Tasks, nodes, chains and levels are indexes from 0, and level 0 is the lowest quality.
    `residents`, `hosts` and `level` count an action as done from the moment that it starts.
    A task *stands out* while it uses far more CPU or memory than expected.

    Attributes:
        nodes (Sequence[NodeSpec]): The declared nodes, each with its `name`, `speed`, `cores` and
            `memory_mb`.
        tasks (Sequence[TaskSpec]): The declared tasks, each with its `name`, `weight`, `priority`,
            `hard`, `pinned`, `chains` and `levels`. A level has `wcet_ns`, `period_ns`,
            `deadline_ns`, `memory_mb` and `utility`.
        chains (Sequence[ChainSpec]): The declared chains, each with its `name`, `stages` (task
            indexes), `edges` (pairs of positions in `stages`), `communication`, `deadline_ns`,
            `weight` and `hard`.
        links (Mapping): The estimates of each link. `links[a, b]`, with the lower node first, has
            `slowness` (a message's time as a multiple of the declared time) and `loss` (the share
            of messages that are lost).
        now_ns (int): The simulated time, in nanoseconds.
        settings (Management): The scenario's `[manager]` table. Times are in nanoseconds and have
            the suffix `_ns`, as in `horizon_ns`.
        measured (Measured): What the monitors reported for the last period, without smoothing. It
            has the arrays `node_cpu` and `node_misses` by node; `task_misses` and `task_utility` by
            task; and `chain_misses`, `chain_utility`, `chain_latency_ns` and `chain_worst_ns` by
            chain. All but the times are shares. A value is NaN if there was nothing to count. A
            node's or a task's value is also NaN if the node was not heard.
        diagnoses (Mapping): The probability of each cause for each target, such as
            `{("task", 3): {"surge": 0.7, "runaway": 0.3}}`. The other targets are written
            `("node", 0)`, `("link", (0, 2))` and `("cluster", None)`. A task that stands out but is
            not diagnosed has a guess, under the causes `"faulty process"` and `"more work"`.
        cpu (numpy.ndarray): Each node's estimated CPU demand, as a share of its capacity. It can
            exceed 1.
        memory (numpy.ndarray): Each node's estimated memory use, as a share of its capacity. Above
            1, the node pages.
        core_cpu (numpy.ndarray): For each node with several cores, the share of one core that its
            largest replica needs. It is 0 for a node with one core.
        lost (numpy.ndarray): Whether each node has missed so many heartbeats that it counts as
            crashed.
        asleep (numpy.ndarray): Whether each node has been put to sleep.
        work (numpy.ndarray): The estimated cost of each task's jobs, as a multiple of the declared
            cost.
        residents (Sequence[list[int]]): For each node, the tasks that have a replica on it.
        hosts (Sequence[tuple[int, ...]]): For each task, the nodes of its replicas. The tuple is
            empty before the task is admitted, and after it has left.
        level (Sequence[int]): Each task's QoS level.
        busy (set[int]): The tasks that are being moved, replicated or restarted. Another such
            action on one of them is skipped.

    Examples:
        A manager that only watches sees a surge overload the node `left`:

        >>> import qosdx
        >>> from qosdx.rms import Plan
        >>> class Watcher:
        ...     def plan(self, repository, alarm, first):
        ...         if alarm.urgent:
        ...             node = alarm.node
        ...             tasks = [repository.tasks[task].name for task in repository.residents[node]]
        ...             print(repository.nodes[node].name, tasks, repository.cpu[node] > 1)
        ...         return Plan()
        ...
        ...     def admit(self, repository, task):
        ...         return Plan()
        >>> scenario = qosdx.load_scenario("first-look", {"duration": "17s"})
        >>> result = qosdx.run(scenario, manager=Watcher())
        left ['control', 'video'] True
    """

    def __init__(
        self,
        clock: Clock,
        nodes: Sequence[NodeSpec],
        tasks: Sequence[TaskSpec],
        actions: ActionCosts,
        monitoring: Monitoring,
        settings: Management,
        chains: Sequence[ChainSpec] = (),
        network: NetworkSpec = INSTANT,
        countermeasures: Countermeasures | None = None,
    ) -> None:
        self._clock = clock
        self.nodes = nodes
        self.tasks = tasks
        self.chains = chains
        self.network = network
        self.actions = actions
        self.settings = settings
        self.monitoring = monitoring.as_told()
        self.declared_nodes = DeclaredNodes.of(nodes)
        self.stakes = stakes_of(tasks, chains)
        self.allocation = Allocation(nodes, tasks, actions)

        self.readings: Readings | None = None
        # This counts the readings that each node has missed in a row.
        self.silence = np.zeros(len(nodes), int)
        self.history: deque[PastLoads] = deque(maxlen=HISTORY)
        itemises = settings.load_model == "itemised"
        setting = Setting(tasks, self.declared_nodes, self.allocation, self.monitoring, itemises)
        estimator = RichEstimates if monitoring.detail == "rich" else PlainEstimates
        self.estimates = estimator(setting)
        self.links = LinkEstimates(network, monitoring.period_ns)

        cpu_margin, memory_margin = np.zeros((2, len(nodes)))
        self.assessment = Assessment(np.zeros(len(nodes), bool), cpu_margin, memory_margin)
        # Each chain's latency is forecast to grow by this share.
        self.chain_margin = np.zeros(len(chains))
        # This stays None until `manager.steer` is on and a window has been characterized.
        self.steering: Steering | None = None
        self.beliefs = Beliefs(len(tasks), {**(countermeasures or {}), **settings.countermeasures})

        # This says whether each chain ran undisturbed in the last period.
        self.chain_is_steady = np.zeros(len(chains), bool)
        # This counts each node's alarms that await their diagnosis.
        self.unanswered = np.zeros(len(nodes), np.int64)
        # These are the estimates' own tables, in the form that Python reads fastest.
        self.standouts: Standouts = view(self.estimates.standouts)
        self.hypotheses: Sequence[Hypotheses] = view(self.estimates.hypotheses)
        self.standing_out: list[int] = []
        # These two arrays say whether each hard task and chain has been seen to miss a deadline. A
        # stage counts as having missed once all of its hard chains have.
        self.has_missed = np.zeros(len(tasks), bool)
        self.chain_has_missed = np.zeros(len(chains), bool)

        self._is_hard = np.array([task.hard and task.chain is None for task in tasks])
        self._late_hard_tasks = [
            at for at, task in enumerate(tasks) if task.hard and task.arrive_ns
        ]
        self._has_hard_work = any(task.hard for task in tasks)
        known = self.estimates
        self._estimated = loads.Estimated(
            known.work, known.spin_cpu, known.leak_mb, known.slowness, known.foreign_cpu
        )
        # This caches the loads at the present levels (False) and at the top levels (True), each
        # with the revision of the allocation for which it was computed.
        self._known_loads: dict[bool, tuple[int, np.ndarray]] = {}

    def record(self, readings: Readings) -> None:
        """Update the estimates and the history from one period's readings."""
        self.readings = readings
        if readings.tasks is None:  # Without a manager, nothing needs estimates or a history.
            return
        self.silence = (self.silence + 1) * ~readings.heard
        before = self._loads()[_BOTH]
        if readings.chains:
            self.links.record(readings.chains.links)
        self.estimates.update(readings, self.now_ns, self.beliefs.spin_chance)
        self.standing_out = self.estimates.standouts.tasks["stands_out"].nonzero()[0].tolist()
        if self._has_hard_work:
            self._note_hard_misses(readings)
        self._known_loads.clear()
        after = self._loads()[_BOTH]
        last_cpu = self.history[-1].cpu if self.history else before[loads.CPU]
        by_allocation = before[loads.CPU] - last_cpu
        past = PastLoads(readings.node_cpu, after[loads.CPU], after - before, by_allocation)
        self.history.append(past)

    def _note_hard_misses(self, readings: Readings) -> None:
        """Mark the hard tasks and chains that missed a deadline in this period."""
        seen = readings.tasks
        assert seen is not None
        is_hard_miss = (seen.replica_misses > 0) & self._is_hard[seen.task]
        self.has_missed[seen.task[is_hard_miss]] = True
        if not readings.chains:
            return
        for chain in readings.chains.missed.nonzero()[0].tolist():
            spec = self.chains[chain]
            self.chain_has_missed[chain] = spec.hard
            if not spec.hard:
                continue
            for stage in spec.stages:
                hard = [at for at in self.tasks[stage].chains if self.chains[at].hard]
                self.has_missed[stage] = self.chain_has_missed[hard].all()

    def note_restart(self, task: int) -> None:
        """Forget the task's spinning thread and leaked memory, since it has a new process."""
        self.estimates.forget(task)
        self.standing_out = [other for other in self.standing_out if other != task]
        self._known_loads.clear()

    @property
    def now_ns(self) -> int:
        """The simulated time, in nanoseconds."""
        return self._clock.now_ns

    @property
    def diagnoses(self) -> Mapping[Target, Mapping[str, float]]:
        """The probability of each cause for each target.

        An example is `{("task", 3): {"surge": 0.7, "runaway": 0.3}}`. A task is a target while it
        stands out. Until it is diagnosed, its probabilities are a guess.
        """
        return self.beliefs.diagnoses

    @property
    def measured(self) -> Measured:
        """The misses, utility and latencies of the last period, as the monitors reported them."""
        return Measured.of(self.readings, len(self.nodes), len(self.tasks), len(self.chains))

    @property
    def cpu(self) -> np.ndarray:
        """Each node's estimated CPU demand, as a share of its capacity. It can exceed 1."""
        return self._loads()[loads.CPU]

    @property
    def memory(self) -> np.ndarray:
        """Each node's estimated memory use, as a share of its capacity. Above 1 it pages."""
        return self._loads()[loads.MEMORY]

    @property
    def core_cpu(self) -> np.ndarray:
        """The share of one core that each node's largest replica needs; 0 on single-core nodes."""
        return self._loads()[loads.CORE]

    @property
    def lost(self) -> np.ndarray:
        """Whether each node has missed its heartbeats."""
        return self.assessment.lost

    @property
    def asleep(self) -> np.ndarray:
        """Whether each node sleeps."""
        return self.allocation.asleep

    @property
    def residents(self) -> Sequence[list[int]]:
        """For each node, the tasks that have a replica there once the actions in flight end."""
        return self.allocation.residents

    @property
    def hosts(self) -> Sequence[tuple[int, ...]]:
        """For each task, the nodes of its replicas. Empty while it waits, or after it has left."""
        return self.allocation.hosts

    @property
    def level(self) -> Sequence[int]:
        """Each task's QoS level; 0 is the lowest."""
        return self.allocation.level

    @property
    def busy(self) -> set[int]:
        """The tasks that are being moved or restarted. Another such action on them is skipped."""
        return self.allocation.busy

    @property
    def pressure(self) -> np.ndarray:
        """The larger of each node's CPU and memory load, were all its tasks at their top levels."""
        return self._loads(at_top=True)[_BOTH].max(axis=0)

    @property
    def work(self) -> np.ndarray:
        """The estimated cost of each task's jobs, as a multiple of the declared cost."""
        return self.estimates.work

    def nodes_of(self, chain: int) -> list[int]:
        """Return the nodes on which a chain's stages run.

        Args:
            chain: The chain's index in `chains`.

        Returns:
            The indexes of the nodes, each once, in the order of the stages. An action that is under
            way counts as done.

        Raises:
            IndexError: If there is no such chain.
        """
        hosts = (node for stage in self.chains[chain].stages for node in self.hosts[stage])
        return list(dict.fromkeys(hosts))

    def links_of(self, chain: int) -> list[Ends]:
        """Return the links that a chain's messages cross.

        Args:
            chain: The chain's index in `chains`.

        Returns:
            Each link once, as the indexes of its two nodes with the lower first. Such a pair is a
            key of `links`. A message between two stages on one node crosses no link.

        Raises:
            IndexError: If there is no such chain.
        """
        spec = self.chains[chain]
        return links_along([self.hosts[stage] for stage in spec.stages], spec.edges)

    def slowness(self, node: int) -> float:
        """Return how many times as long as declared a node is estimated to take for its work.

        The slowdown from paging is left out, because `memory` already shows that problem.

        Args:
            node: The node's index in `nodes`.

        Returns:
            A factor that is about 1 for a healthy node, and 2 for one that runs at half speed.

        Raises:
            IndexError: If there is no such node.
        """
        slowness = self.estimates.slowness.item(node)
        if slowness <= 1:
            return slowness
        return max(1.0, slowness / assumed_paging(self.memory.item(node)))

    def restart_failed(self, task: int) -> bool:
        """Return whether a task that stands out began to do so right after its last restart."""
        restarted_ns = self.allocation.restarted_ns.get(task)
        if restarted_ns is None:
            return False
        window_ns = self.estimates.usage.tasks["window"][task] * self.monitoring.period_ns
        since_ns = self.standouts.tasks[task].since_ns - self.monitoring.delay_ns
        return bool(since_ns - restarted_ns <= _RELAPSE * window_ns)

    def is_intact(self, task: int) -> bool:
        """Return whether a task is hard, has missed no deadline, and has no replica on a lost node.

        The planner never takes such a task down, since the downtime would cause its first miss.
        """
        if not self.tasks[task].hard or self.has_missed[task]:
            return False
        return not any(self.lost[node] for node in self.hosts[task])

    def reserved_nodes(self, besides: int) -> set[int]:
        """Return the declared nodes of the intact hard tasks that arrive late and are on no node.

        Args:
            besides: A task whose own nodes are not to be reserved for it.
        """
        coming = (
            task for task in self._late_hard_tasks if task != besides and not self.hosts[task]
        )
        return {node for task in coming if self.is_intact(task) for node in self.tasks[task].nodes}

    def is_being_compared(self, task: int) -> bool:
        """Return whether a task's replicas are about to show if a thread spins in the first one.

        Replicas share the work equally, so only a spinning thread makes the first use more CPU.
        """
        if len(self.hosts[task]) < 2 or self.hypotheses[task].verdict != OPEN:
            return False
        since_ns = max(self.allocation.down_until_ns[task], self.standouts.tasks[task].since_ns)
        is_recent = self.now_ns - since_ns <= _COMPARING * self.monitoring.period_ns
        return bool(is_recent) and self.settings.load_model == "itemised"

    def missing_deadlines(self) -> np.ndarray:
        """Return whether each node missed too many deadlines in the last period.

        A node whose allocation has changed since that period began does not count, because its
        reading describes a state that is gone.
        """
        assert self.readings is not None
        began_ns = self.readings.time_ns - self.monitoring.period_ns
        is_unchanged = self.allocation.changed_ns <= began_ns
        return is_unchanged & (self.readings.node_misses > self.settings.misses)

    def time_ns_of(self, action: Action) -> int:
        """Return the expected downtime of an admission, move, new replica, drop or restart."""
        costs, traits = self.actions, action.traits
        wake_ns = costs.wake_ns if action.target >= 0 and self.asleep[action.target] else 0
        if traits.admits:
            return wake_ns
        if traits.restarts:
            return wake_ns + costs.restart_ns
        if not traits.is_move:
            return wake_ns + costs.migration_ns
        memory_mb = self.tasks[action.task].levels[self.level[action.task]].memory_mb
        return wake_ns + costs.move_ns(memory_mb + self.estimates.leak_mb.item(action.task))

    def departed_cpu(self, node: int) -> float:
        """Return the CPU of the tasks that have left the node earlier than they declared.

        The result is their declared CPU, in cores of speed 1.
        """
        departed = self.allocation.departed[node]
        early_cpu = []
        for task, cpu in departed.items():
            leave_ns = self.tasks[task].leave_ns
            if leave_ns is None or self.now_ns <= leave_ns:
                early_cpu.append(cpu)
        return sum(early_cpu)

    def is_hopeless(self, task: int, node: int, replicas: int) -> bool:
        """Return whether a task would miss its deadlines at every level, even alone on the node.

        Args:
            task: The task's index.
            node: The node on which one of its replicas would run.
            replicas: The number of replicas that would share its work.
        """
        work = self.estimates.work.item(task) * self.actions.share(replicas)
        scale = work * self.slowness(node) / self.nodes[node].speed
        spec = self.tasks[task]
        in_chain_ns = self.chains[spec.chains[0]].deadline_ns if spec.is_triggered else None
        return all(
            level.wcet_ns * scale > (in_chain_ns or level.deadline_ns) or level.cpu * scale > 1
            for level in spec.levels
        )

    def can_raise(self, free_cpu: np.ndarray, full_core: float = 1.0) -> np.ndarray:
        """Return for each node whether a task whose first replica is there can rise a level.

        The next level must fit on all of that task's nodes.

        Args:
            free_cpu: The share of each node's CPU that a higher level may take.
            full_core: The share of one core that a replica may fill, on a node with several.
        """
        allocation, found = self.allocation, np.zeros(len(self.nodes), bool)
        loads.find_slack(
            self.declared_nodes,
            allocation.host_table,
            allocation.declared_cpu,
            allocation.step_cpu,
            self._estimated,
            np.full(len(found), free_cpu, float),
            float(full_core),
            found,
        )
        return found

    def _loads(self, at_top: bool = False) -> np.ndarray:
        """Return the rows `loads.CPU`, `loads.MEMORY` and `loads.CORE`, with one column per node.

        With `at_top`, all tasks count at their top levels. The result is cached until the
        allocation or the estimates change.
        """
        known = self._known_loads.get(at_top)
        if known is None or known[0] != self.allocation.revision:
            known = self._known_loads[at_top] = self.allocation.revision, self._add_up(at_top)
        return known[1]

    def _add_up(self, at_top: bool) -> np.ndarray:
        allocation, found = self.allocation, np.zeros((loads.ROWS, len(self.nodes)))
        task_cpu = allocation.top_cpu if at_top else allocation.declared_cpu
        node_mb = allocation.top_mb if at_top else allocation.declared_mb
        hosts = allocation.host_table
        loads.add_up(self.declared_nodes, hosts, task_cpu, node_mb, self._estimated, found)
        return found
