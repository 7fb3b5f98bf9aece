"""QARMA's system repository: what was declared, measured, concluded and done.

Each fact has one writer, and no query changes anything:

    nodes, tasks, chains, network           nobody: they were declared, like the settings
    readings, silence, history, estimates   the repository, in `record` and `note_restart`
    links, standing_out, has_missed         the same
    allocation                              the enactor
    assessment                              the alarm raiser, after each reading
    chain_margin                            the chains' alarm raiser, after each reading
    steering                                the characterizer, after each window
    beliefs                                 the belief keeper, after each reading and each diagnosis
    chain_is_steady                         the chains' alarm raiser, after each reading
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
_COMPARING = 6  # If replicas have settled nothing in so many readings, they are unlikely to.
_RELAPSE = 4  # A task that stands out within so many readings of a restart was not cured by it.
_BOTH = slice(loads.CPU, loads.MEMORY + 1)


class PastLoads(NamedTuple):
    """The loads of all nodes at one reading."""

    measured_cpu: np.ndarray  # It is NaN where a node was not heard.
    cpu: np.ndarray  # This is the estimated demand.
    change: np.ndarray  # CPU and memory have changed by this, apart from the manager's actions.
    by_allocation: np.ndarray  # Those actions, arrivals and departures have changed CPU by this.


class Repository:
    """All that a detector or a manager may know. Read it, and change nothing.

    Tasks, nodes and levels are indexes from 0. `nodes`, `tasks`, `chains` and `network` hold what
    was declared, `settings` the scenario's `[manager]` table, and `links` each link's estimated
    slowness and loss. The properties below give the present state.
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
        self.silence = np.zeros(len(nodes), int)  # It counts the readings missed in a row.
        self.history: deque[PastLoads] = deque(maxlen=HISTORY)
        itemises = settings.load_model == "itemised"
        setting = Setting(tasks, self.declared_nodes, self.allocation, self.monitoring, itemises)
        self.estimates = (RichEstimates if monitoring.detail == "rich" else PlainEstimates)(setting)
        self.links = LinkEstimates(network, monitoring.period_ns)

        self.assessment = Assessment(np.zeros(len(nodes), bool), *np.zeros((2, len(nodes))))
        self.chain_margin = np.zeros(len(chains))  # Each predicted latency grows by this share.
        self.steering: Steering | None = None  # It needs `manager.steer`, and a finished window.
        self.beliefs = Beliefs(len(tasks), {**(countermeasures or {}), **settings.countermeasures})

        self.chain_is_steady = np.zeros(len(chains), bool)  # It ran undisturbed in the last period.
        self.unanswered = np.zeros(len(nodes), np.int64)  # So many alarms await their diagnosis.
        # These are the estimates' own tables, in the form that Python reads fastest.
        self.standouts: Standouts = view(self.estimates.standouts)
        self.hypotheses: Sequence[Hypotheses] = view(self.estimates.hypotheses)
        self.standing_out: list[int] = []
        # These say of each hard task and chain whether it has been seen to miss a deadline. A stage
        # has missed once all of its hard chains have.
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
        # Loads are kept with the revision of the allocation for which they were added up.
        self._known_loads: dict[bool, tuple[int, np.ndarray]] = {}

    def record(self, readings: Readings) -> None:
        """Take in one period's readings."""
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
        moved = before[loads.CPU] - (self.history[-1].cpu if self.history else before[loads.CPU])
        self.history.append(PastLoads(readings.node_cpu, after[loads.CPU], after - before, moved))

    def _note_hard_misses(self, readings: Readings) -> None:
        seen = readings.tasks
        assert seen is not None
        self.has_missed[seen.task[(seen.replica_misses > 0) & self._is_hard[seen.task]]] = True
        for chain in readings.chains.missed.nonzero()[0].tolist() if readings.chains else ():
            self.chain_has_missed[chain] = self.chains[chain].hard
            for stage in self.chains[chain].stages if self.chains[chain].hard else ():
                hard = [at for at in self.tasks[stage].chains if self.chains[at].hard]
                self.has_missed[stage] = self.chain_has_missed[hard].all()

    def note_restart(self, task: int) -> None:
        """Forget what the task has wasted, since it now has a new process."""
        self.estimates.forget(task)
        self.standing_out = [other for other in self.standing_out if other != task]
        self._known_loads.clear()

    @property
    def now_ns(self) -> int:
        """The simulated time."""
        return self._clock.now_ns

    @property
    def diagnoses(self) -> Mapping[Target, Mapping[str, float]]:
        """The beliefs about each target, such as {("task", 3): {"surge": 0.7, "runaway": 0.3}}.

        A task is a target while it stands out. Until it is diagnosed, the belief is a guess.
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
        """What each node's largest replica demands of the one core it can use; 0 without others."""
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
        """What each task's jobs are estimated to cost, as a multiple of the declared cost."""
        return self.estimates.work

    def nodes_of(self, chain: int) -> list[int]:
        """The nodes of a chain's stages, in their order."""
        hosts = (node for stage in self.chains[chain].stages for node in self.hosts[stage])
        return list(dict.fromkeys(hosts))

    def links_of(self, chain: int) -> list[Ends]:
        """The links that a chain's messages cross, each as its two nodes, the lower first."""
        spec = self.chains[chain]
        return links_along([self.hosts[stage] for stage in spec.stages], spec.edges)

    def slowness(self, node: int) -> float:
        """The node's estimated slowness. Paging is left out: the memory limit answers for it."""
        slowness = self.estimates.slowness.item(node)
        if slowness <= 1:
            return slowness
        return max(1.0, slowness / assumed_paging(self.memory.item(node)))

    def restart_failed(self, task: int) -> bool:
        """Whether a task that stands out began to do so again as soon as it had been restarted."""
        restarted_ns = self.allocation.restarted_ns.get(task)
        if restarted_ns is None:
            return False
        window_ns = self.estimates.usage.tasks["window"][task] * self.monitoring.period_ns
        since_ns = self.standouts.tasks[task].since_ns - self.monitoring.delay_ns
        return bool(since_ns - restarted_ns <= _RELAPSE * window_ns)

    def is_intact(self, task: int) -> bool:
        """Whether a task is hard and has missed no deadline, so that downtime would break it."""
        if not self.tasks[task].hard or self.has_missed[task]:
            return False
        return not any(self.lost[node] for node in self.hosts[task])

    def reserved_nodes(self, besides: int) -> set[int]:
        """The homes of the hard tasks, but for one, that have yet to arrive or to be admitted."""
        coming = (
            task for task in self._late_hard_tasks if task != besides and not self.hosts[task]
        )
        return {node for task in coming if self.is_intact(task) for node in self.tasks[task].nodes}

    def is_being_compared(self, task: int) -> bool:
        """Whether a task's replicas are about to show if a thread spins in the first of them."""
        if len(self.hosts[task]) < 2 or self.hypotheses[task].verdict != OPEN:
            return False
        since_ns = max(self.allocation.down_until_ns[task], self.standouts.tasks[task].since_ns)
        is_recent = self.now_ns - since_ns <= _COMPARING * self.monitoring.period_ns
        return bool(is_recent) and self.settings.load_model == "itemised"

    def missing_deadlines(self) -> np.ndarray:
        """Whether each node missed deadlines in the last period, and was not changed meanwhile."""
        assert self.readings is not None
        began_ns = self.readings.time_ns - self.monitoring.period_ns
        is_unchanged = self.allocation.changed_ns <= began_ns
        return is_unchanged & (self.readings.node_misses > self.settings.misses)

    def time_ns_of(self, action: Action) -> int:
        """How long a move, a new replica, a drop or a restart should keep its replica down."""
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
        """The CPU, at speed 1, of the tasks that have left the node before their declared time."""
        departed = self.allocation.departed[node]
        leave_ns = {task: self.tasks[task].leave_ns for task in departed}
        return sum(departed[t] for t, ns in leave_ns.items() if ns is None or self.now_ns <= ns)

    def is_hopeless(self, task: int, node: int, replicas: int) -> bool:
        """Whether the task would miss its deadlines at every level, even alone on the node."""
        work = self.estimates.work.item(task) * self.actions.share(replicas)
        scale = work * self.slowness(node) / self.nodes[node].speed
        spec = self.tasks[task]
        in_chain_ns = self.chains[spec.chains[0]].deadline_ns if spec.is_triggered else None
        return all(
            level.wcet_ns * scale > (in_chain_ns or level.deadline_ns) or level.cpu * scale > 1
            for level in spec.levels
        )

    def can_raise(self, free_cpu: np.ndarray, full_core: float = 1.0) -> np.ndarray:
        """Whether each node is the first of a task whose next level fits on all its nodes."""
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
        """Rows of CPU, memory and the fullest core, by node: at the present or the top levels."""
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
