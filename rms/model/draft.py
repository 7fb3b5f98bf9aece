"""A draft: a copy of the allocation on which a manager tries changes before it orders any.

The allocation is each task's nodes and level. A draft predicts what it would earn, in weighted
utility for each second, after the expected loss from missed deadlines. To *survey* is to copy the
repository's state into the draft, and to *fit* is to choose the levels that earn most. The *trust*
records how well the predicted misses have matched the measured ones.

This class is the Python face of the compiled code in the rest of this folder.
"""

import math
from typing import Any

import numpy as np

from qosdx.core.compiling import view
from qosdx.rms.model import outcomes, trials
from qosdx.rms.model.building import empty_tables, link_table
from qosdx.rms.model.survey import KnownOfNodes, KnownOfTasks, Placement, survey
from qosdx.rms.model.tables import NONE, SAFE, DraftTables
from qosdx.rms.model.trials import Load, Prospect
from qosdx.rms.model.trust import untested
from qosdx.rms.repository import Repository
from qosdx.system.actions import Action

_NEVER = 2**62  # Every action has ended by this time.
_LIKELY = 0.25  # From this predicted share of misses on, the model is seldom wrong about them.


class Draft:
    """An allocation to try changes on. Call `survey` first, and then query or change it.

    Args:
        repository: The source of the real allocation, the estimates and the beliefs.
        looks_ahead: Whether the draft describes the time in which a move must pay. Such a draft
            takes every action as done, and keeps levels of its own. Otherwise it describes the next
            monitor period, and starts from the levels that have been ordered.
        reach: The most levels by which one step of a fit may change a task.
        trust: Another draft's `trust`, to share with it. By default the draft has its own.
        counts_downtime: Whether a replica that is down puts no load on its node. This has no effect
            on a draft that looks ahead.

    Attributes:
        rows: The draft's tables, in the form that Python reads fastest.
    """

    def __init__(
        self,
        repository: Repository,
        looks_ahead: bool,
        reach: int = 1,
        trust: Any = None,
        counts_downtime: bool = True,
    ) -> None:
        self.repository = repository
        self.looks_ahead = looks_ahead
        self._counts_downtime = counts_downtime and not looks_ahead
        if trust is None:
            trust = untested(len(repository.nodes) + len(repository.chains))
        self.trust = trust
        self._arrays = empty_tables(repository, self.trust, looks_ahead, reach)
        self.rows: DraftTables = view(self._arrays)
        allocation, nodes = repository.allocation, len(repository.nodes)
        self._width = allocation.host_table.shape[1]
        self._placement = Placement(
            allocation.host_table.reshape(-1),
            allocation.replicas,
            allocation.levels,
            allocation.leaving,
            allocation.down_node,
            allocation.down_until_ns,
        )
        # Compiled code may not allocate, so these two arrays carry lists of nodes to it, and lists
        # of tasks back.
        self._hosts = np.zeros(2 * self._width, np.int64)
        self._changed = np.zeros(len(repository.tasks), np.int64)
        self._no_margins = np.zeros(nodes), np.zeros(nodes), np.zeros(len(repository.chains))
        self._readings: object = None  # The draft was last surveyed with these readings.
        # These tasks have other nodes in the draft than in the real allocation.
        self._moved: dict[int, tuple[int, ...]] = {}

    def survey(self) -> None:
        """Drop all changes, and take on the repository's allocation, estimates and beliefs."""
        repository = self.repository
        _, cpu_margin, memory_margin = repository.assessment
        # A replica counts if it will be up for most of the next period.
        up_by_ns = repository.now_ns + repository.monitoring.period_ns // 2
        self._survey((cpu_margin, memory_margin, repository.chain_margin), up_by_ns)

    def learn(self) -> None:
        """Update the trust by comparing the latest reading's misses with the predicted ones.

        Call this once after each reading, before any action is taken on that reading.
        """
        repository, readings = self.repository, self.repository.readings
        if readings is None or readings.tasks is None:
            return
        # A change in the first quarter of the period leaves most of it as the draft has it.
        steady_from_ns = readings.time_ns - repository.monitoring.period_ns * 3 // 4
        self._survey(self._no_margins, steady_from_ns)
        seen, changed_ns = readings.tasks, repository.allocation.changed_ns
        outcomes.learn_of_nodes(
            self._arrays, seen, readings.node_misses, changed_ns, steady_from_ns
        )
        of_chains = readings.chains
        if of_chains:
            counts = of_chains.ended, of_chains.missed, of_chains.stale, of_chains.latency_ns
            outcomes.learn_of_chains(self._arrays, repository.chain_is_steady, *counts)
        self.rows.terms[0].is_current = False  # All values depend on the trust.

    def _survey(self, margins: tuple[np.ndarray, np.ndarray, np.ndarray], up_by_ns: int) -> None:
        """Copy the repository's state into the draft.

        `margins` holds the nodes' CPU margins, their memory margins, and the chains' margins. A
        replica counts as up if its downtime ends by `up_by_ns`.
        """
        repository, known = self.repository, self.repository.estimates
        if repository.readings is not self._readings:
            self._readings, self.rows.terms[0].is_current = repository.readings, False
            if repository.chains:
                self._arrays = self._arrays._replace(links=link_table(repository))
        self._moved.clear()
        leak_mb = known.leak_mb
        if self.looks_ahead:
            leak_mb = known.leak_mb_after(repository.settings.horizon_ns)
        chances = repository.beliefs.spin_chance
        missed = repository.has_missed, repository.chain_has_missed
        survey(
            self._arrays,
            self._placement,
            KnownOfTasks(known.hypotheses, known.standouts.tasks, chances, leak_mb, *missed),
            KnownOfNodes(
                known.slowness, known.foreign_cpu, repository.memory, repository.lost, *margins
            ),
            known.cluster_input.item(),
            up_by_ns if self._counts_downtime else _NEVER,
        )

    def hosts(self, task: int) -> tuple[int, ...]:
        """Return the nodes of the task's replicas."""
        return self._moved[task] if task in self._moved else self.repository.allocation.hosts[task]

    def residents(self, node: int) -> list[int]:
        """Return the tasks that have a replica on the node, by their indexes."""
        found, at = [], self.rows.nodes[node].replica
        while at != NONE:
            found.append(at // self._width)
            at = self.rows.replicas[at].next_on_node
        return sorted(found)

    def level(self, task: int) -> int:
        """Return the task's level in the draft."""
        return self.rows.tasks[task].level

    def load(self, task: int) -> Load:
        """Return the work, spinning CPU and leaked memory that the draft assumes of a task."""
        row = self.rows.tasks[task]
        return Load(row.work, row.spin_cpu, row.leak_mb)

    def cpu(self, node: int) -> float:
        """Return the demand on the node's CPU, as a share of it."""
        row = self.rows.nodes[node]
        return row.load * row.left + 1 - row.left

    def cpu_of(self, task: int, node: int) -> float:
        """Return the share of a node's CPU that the jobs of the task's replica there demand."""
        replica = self.rows.replicas[task * self._width + self.hosts(task).index(node)]
        return replica.load * self.rows.nodes[node].left

    def memory(self, node: int) -> float:
        """Return the use of the node's memory, as a share of it."""
        return self.rows.nodes[node].memory_mb / self.rows.nodes[node].capacity_mb

    def doubt(self, task: int) -> float:
        """Return the uncertainty of the load on the task's first node, in utility a second.

        It is one standard deviation of that node's load, times the most that the node can earn.
        """
        hosts = self.hosts(task)
        if not hosts:
            return 0.0
        node = self.rows.nodes[hosts[0]]
        return node.best * math.sqrt(max(0.0, node.load_variance))

    def is_short_of_memory(self, node: int) -> bool:
        """Return whether the node's memory use, with its margin and the headroom, is above 100%."""
        margin = self.rows.nodes[node].memory_margin + self.repository.settings.headroom
        return self.memory(node) + margin > 1

    def shortfall_around(self, nodes: tuple[int, ...]) -> float:
        """Return how much less than their best the tasks on these nodes and their chains earn."""
        self._hosts[: len(nodes)] = nodes
        return trials.shortfall_around(self._arrays, self._hosts, len(nodes))

    def lost_share(self) -> float:
        """Return the share of the nodes' best utility that they are expected not to earn."""
        nodes = self._arrays.nodes
        value = sum(nodes["value"].tolist())
        best = sum(nodes["best"].tolist())
        return 1 - value / (best or 1.0)

    def trial(self, task: int, hosts: tuple[int, ...], load: Load) -> Prospect:
        """Return what would come of putting a task with this load on these nodes.

        The levels on its old and new nodes are fitted to the change. Afterwards the draft is as it
        was.
        """
        return self._change(task, hosts, load, fits=True, keeps=False)

    def endangers(self, action: Action) -> bool:
        """Return whether an action could make a hard task or chain miss its first deadline.

        Levels and loads will change later, so the nodes that the action burdens are tried under
        stress: at the top levels, and with higher costs. An admission to the task's declared node
        is tried without stress, since the task would run there without a manager too. Any other
        action is also dangerous if its target is reserved for a hard task that has yet to arrive.
        """
        task, rows, specs = action.task, self.rows, self.repository.tasks
        hosts = action.applied_to(self.hosts(task))
        burdened = hosts if action.kind == "drop_replica" else (action.target,)
        goes_home = action.traits.admits and action.target in specs[task].nodes
        if not goes_home and action.target in self.repository.reserved_nodes(besides=task):
            return True
        neighbours = {task, *(each for node in burdened for each in self.residents(node))}
        intact = [each for each in neighbours if rows.tasks[each].is_intact]
        if not intact:
            return False

        chains = {chain for each in intact for chain in specs[each].chains}
        at_risk: list[Any] = [rows.nodes[node] for node in burdened]
        at_risk += [rows.chains[at] for at in chains]
        kept = [(table, table.copy()) for table in self._arrays]
        if not goes_home:
            self._hosts[: len(burdened)] = burdened
            trials.put_under_stress(self._arrays, self._hosts, len(burdened))
        before = [row.hard_risk for row in at_risk]
        rows.tasks[task].level = rows.tasks[task].levels - 1
        self._hosts[: len(hosts)] = hosts
        trials.change(self._arrays, task, self._hosts, len(hosts), self.load(task), False, True)
        after = [row.hard_risk for row in at_risk]
        pairs = zip(before, after, strict=True)
        for table, copy in kept:
            table[:] = copy
        if goes_home:
            return any(now > then + _LIKELY for then, now in pairs)
        # Where the stress alone makes misses likely, more load would hardly raise the risk, so such
        # a node counts as endangered too.
        return any(now > then + SAFE or then > _LIKELY for then, now in pairs)

    def apply(self, action: Action, load: Load | None = None, fits: bool = True) -> None:
        """Begin a move, a new replica, a drop, a restart or an admission, in this draft only.

        Args:
            action: The action to apply.
            load: What the task demands afterwards. By default its load stays the same.
            fits: Whether to fit the levels on the task's old and new nodes to the change.
        """
        task, row = action.task, self.rows.tasks[action.task]
        hosts = action.applied_to(self.hosts(task))
        if self._counts_downtime and not row.chains and self.repository.time_ns_of(action):
            row.down_node = action.target if action.traits.has_target else hosts[0]
            if action.kind == "drop_replica":
                row.down_node, row.leaving = NONE, 1
        self._change(task, hosts, load or self.load(task), fits, keeps=True)

    def put_back(self, task: int, hosts: tuple[int, ...]) -> None:
        """Move a task back to `hosts`, to undo an `apply` that fitted no levels."""
        self._change(task, hosts, self.load(task), fits=False, keeps=True)

    def pin(self, task: int, level: int) -> None:
        """Put a task at a level, where no fit changes it until the next survey."""
        trials.pin(self._arrays, task, level)

    def fit(self, is_wanted: np.ndarray) -> list[Action]:
        """Fit the levels on the nodes for which the array `is_wanted` is true.

        Returns:
            An action for each task whose level in the draft differs from the ordered one, on any
            node. A draft that looks ahead returns no actions.
        """
        count = trials.fit(self._arrays, is_wanted, self._changed)
        if self.looks_ahead:
            return []
        actions = []
        for task in self._changed[:count].tolist():
            row = self.rows.tasks[task]
            kind = "raise_qos" if row.level > row.ordered_level else "lower_qos"
            actions.append(Action(kind, task, level=row.level))
        return actions

    def _change(
        self, task: int, hosts: tuple[int, ...], load: Load, fits: bool, keeps: bool
    ) -> Prospect:
        """Put a task on these nodes, and undo that again unless `keeps` is set.

        Returns:
            The gain and the shortfall that the change leads to.
        """
        self._hosts[: len(hosts)] = hosts
        if keeps:
            self._moved[task] = hosts
        return Prospect(
            *trials.change(self._arrays, task, self._hosts, len(hosts), load, fits, keeps)
        )
