"""The ledger of losses, which says in which way a run lost its utility, and to which fault.

An *account* is a kind of loss together with the fault that is to blame. Whenever a job ends, the
kernel adds the utility that it failed to earn to one account, so the accounts add up to the whole
loss. This module tells the kernel which account that is, and *reviews* that choice as faults and
actions begin and end. A fault *draws* an action if the action is taken to be an answer to it.

The ledger knows the true faults, so no manager may read it.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, cast

from qosdx.rms.plans import Enactment
from qosdx.scenarios.wiring.chain_labels import chain_parts, victims_along
from qosdx.scenarios.wiring.labels import truth, victims_on
from qosdx.sim.cluster import Cluster, Victim
from qosdx.sim.engine.chain import Chain
from qosdx.sim.engine.kernel.records import TaskRow
from qosdx.sim.engine.node import Node
from qosdx.sim.engine.task import LOBBY, Task
from qosdx.sim.faults.fault import Injection
from qosdx.system.actions import Action
from qosdx.system.clock import Phase, Process

# These are the kinds of loss, besides the downtime of each kind of action.
LEVELS = "levels"  # The job was on time, but below its task's top level.
MISSES = "misses"  # The job ran too late, or a chain's message was lost.
STALE = "stale"  # The output of a periodic chain was too old, though no stage had been down.
USELESS_RESTART = "useless_restart"  # The task was down for a restart that ended no fault.
NODE_DOWN = "node_down"
RECOVERY = "recovery"  # The task restarted by itself, after a crash or for want of memory.
WAITING = "waiting"  # The task waited for admission.

# A fault's strength can change over time, so the largest fault on each node is looked for again
# after this many of the recorder's samples.
_SAMPLES_TO_A_REVIEW = 30


class Account(NamedTuple):
    """One kind of loss, and the fault that is to blame for it, or None if no fault is."""

    kind: str
    fault: Injection | None


class Ledger:
    """Keeps each task, chain and node pointed at the accounts that take its losses.

    A task has three accounts at a time: one for jobs below the top level, one for missed deadlines,
    and one for jobs that are lost while it is down.
    """

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._rows: dict[Account, int] = {}  # Each account has a row in the kernel's table.
        # These hold the fault that is to blame now on each node, and in each chain.
        self._of_nodes: dict[Node, Injection | None] = {}
        self._of_chains: dict[int, Injection | None] = {}
        # An action that undoes an earlier one, such as `raise_qos`, is blamed on the fault that
        # drew the earlier one. The key is the task, and whether the action changes its level.
        self._to_undo: dict[tuple[int, bool], Injection | None] = {}
        # This holds the action that keeps a task down, by the task's index.
        self._downtime: dict[int, Enactment] = {}
        # This holds the fault that drew each action, by the `id` of its enactment.
        self._drawn_by: dict[int, Injection | None] = {}
        for task in cluster.tasks:
            self._blame(task.row, None)
            task.row.down_account = self._row(RECOVERY, None)
        for chain in cluster.chains:
            self._blame_chain(chain, None)
        cluster.lobby.row.down_account = self._row(WAITING, None)

    def fault_behind(self, enactment: Enactment) -> Injection | None:
        """Return the fault that drew an action, or None if no fault did."""
        return self._drawn_by[id(enactment)]

    def booked_ns(self) -> dict[Account, float]:
        """Return each account's loss from the jobs that have ended, as utility times time."""
        lost_ns = self._cluster.tables.arrays.lost_ns
        return {account: lost_ns.item(row) for account, row in self._rows.items()}

    def lost_ns(self) -> dict[Account, float]:
        """Return each account's loss, with unfinished jobs past their deadline as missed."""
        cluster, now_ns = self._cluster, self._cluster.clock.now_ns
        lost_ns = cluster.tables.arrays.lost_ns.copy()
        for task in cluster.tasks:
            overdue = [job.best for job in task.unfinished() if job.deadline_ns <= now_ns]
            lost_ns[task.row.miss_account] += sum(overdue)
        for chain in cluster.chains:
            instances = (chain.unfinished()["deadline_ns"] <= now_ns).sum()
            lost_ns[chain.tally.miss_account] += instances * chain.tally.best
        return {account: lost_ns.item(row) for account, row in self._rows.items()}

    def note_fault(self, injection: Injection, has_begun: bool) -> None:
        """Schedule a review of the nodes that a fault touches.

        Args:
            injection: The fault, which is about to take effect or to be lifted.
            has_begun: True at the fault's start, and False at its end.
        """
        cluster, nodes = self._cluster, self._cluster.nodes
        if injection.fault.strikes == "task":
            nodes = self._nodes_of(cluster.task_named[injection.target])
        elif injection.fault.strikes == "node":
            nodes = [cluster.node_named[injection.target]]
            if has_begun and nodes[0].up:
                nodes[0].row.down_account = self._row(NODE_DOWN, injection)
        ended = None if has_begun else injection
        cluster.clock.process(self._review_soon(nodes, ended))

    def note_sample(self, number: int) -> None:
        """Review all nodes at regular intervals. Call this at each sample while a fault is live."""
        if number % _SAMPLES_TO_A_REVIEW == 0:
            self._review(self._cluster.nodes)

    def note_action(self, enactment: Enactment) -> None:
        """Find the fault that drew an action, and charge the action's downtime to it."""
        action, cluster = enactment.action, self._cluster
        fault = self._drawn_by[id(enactment)] = self._fault_drawing(action)
        if not action.traits.acts_on_task:
            return
        # A change of level is charged only if it pauses a task that no other action keeps down.
        if action.traits.sets_level and (
            action.task in self._downtime or not cluster.actions.qos_pause_ns
        ):
            return
        task, kind = cluster.tasks[action.task], action.kind
        if kind == "restart" and not _restart_cures(task, action):
            kind = USELESS_RESTART
        nodes = self._nodes_of(task)
        cluster.advance(nodes)
        self._downtime[action.task] = enactment
        task.row.down_account = self._row(kind, fault)
        if action.traits.has_target:
            cluster.clock.process(self._review_soon([*nodes, cluster.nodes[action.target]]))

    def note_action_end(self, enactment: Enactment) -> None:
        """Stop charging the task's downtime to an action that has ended."""
        if self._downtime.get(enactment.action.task) is enactment:
            del self._downtime[enactment.action.task]
            task = self._cluster.tasks[enactment.action.task]
            self._review(self._nodes_of(task))
            task.row.down_account = self._row(RECOVERY, self._fault_of(task))

    def _fault_drawing(self, action: Action) -> Injection | None:
        """Return the fault that a new action is taken to answer, or None if there is none."""
        if not action.traits.acts_on_task:
            return None
        undoing = action.task, action.traits.sets_level
        if action.traits.restores:
            return self._to_undo.get(undoing)
        task = self._cluster.tasks[action.task]
        fault = self._fault_of(task)
        if not action.traits.sets_level:
            # A fault that the action ends is blamed first, then any other fault of the task, and
            # then its node's. An evacuation is always blamed on the node's fault.
            cured = cast(list[Injection], list(task.on_restart) if action.traits.restarts else [])
            own = (each for each in _burdens([task]) if each.fault.strikes == "task")
            if action.kind != "evacuate":
                fault = next(iter([*cured, *own]), fault)
        if action.kind == "replicate" or action.traits.sets_level:
            self._to_undo[undoing] = fault
        return fault

    def _fault_of(self, task: Task) -> Injection | None:
        """Return the largest fault on the first of the task's nodes that has any.

        If none of its nodes has a fault, a stage gets the fault that is to blame in one of its
        chains.
        """
        on_nodes = (self._of_nodes.get(node) for node in self._nodes_of(task))
        in_chains = map(self._of_chains.get, task.spec.chains)
        return next(filter(None, (*on_nodes, *in_chains)), None)

    def _review_soon(self, nodes: list[Node], ended: Injection | None = None) -> Process:
        """Review the nodes once the change that is under way at this instant has been made.

        Args:
            nodes: The nodes that the change touches.
            ended: The fault that is ending, if any. If a crashed node comes back, the restart of
                its tasks is blamed on this fault.

        Yields:
            The clock's event to wait for, since this is a simulation process.
        """
        crashed = [node for node in nodes if not node.up]
        yield self._cluster.clock.after(0, Phase.WORKLOAD)
        self._review(nodes)
        for node in crashed:
            if not node.up:
                continue
            for replica in node.replicas:
                if replica.task.index not in self._downtime:
                    replica.task.row.down_account = self._row(RECOVERY, ended)

    def _review(self, nodes: Iterable[Node]) -> None:
        """Find the fault to blame on each of these nodes, and in the chains that pass there."""
        cluster, tasks = self._cluster, {}
        nodes = list(nodes)
        cluster.advance(nodes)  # The jobs up to now must be booked before the accounts change.
        for node in nodes:
            self._of_nodes[node] = _largest_on(node)
            tasks.update(dict.fromkeys(replica.task for replica in node.replicas))
        for index in {chain for task in tasks for chain in task.spec.chains}:
            fault = self._of_chains[index] = _largest_in(cluster.chains[index], cluster)
            self._blame_chain(cluster.chains[index], fault)
        for task in tasks:
            fault = self._fault_of(task)
            self._blame(task.row, fault)
            is_down = any(replica.holds for replica in task.replicas)
            if not is_down and task.index not in self._downtime:
                task.row.down_account = self._row(RECOVERY, fault)

    def _blame(self, tally: TaskRow, fault: Injection | None) -> None:
        """Charge the lowered and the missed jobs of a task or a chain to this fault from now on."""
        tally.level_account = self._row(LEVELS, fault)
        tally.miss_account = self._row(MISSES, fault)

    def _blame_chain(self, chain: Chain, fault: Injection | None) -> None:
        """Charge a chain's losses to this fault. A periodic chain's misses count as stale data."""
        self._blame(chain.tally, fault)
        if chain.spec.is_periodic:
            chain.tally.miss_account = self._row(STALE, fault)

    def _row(self, kind: str, fault: Injection | None) -> int:
        """Return the kernel's row for an account, which is opened if it is new."""
        account = Account(kind, fault)
        if account not in self._rows:
            self._rows[account] = len(self._rows)
            self._cluster.tables.fit_accounts(len(self._rows))
        return self._rows[account]

    def _nodes_of(self, task: Task) -> list[Node]:
        """Return the nodes of a task's replicas. A task that waits for admission has none."""
        return [self._cluster.nodes[each.node] for each in task.replicas if each.node != LOBBY]


def _restart_cures(task: Task, action: Action) -> bool:
    """Return whether this action restarts a first replica in which a fault lives."""
    return bool(task.on_restart) and action.source in (-1, task.replicas[0].node)


def _burdens(victims: Iterable[Victim]) -> Iterator[Injection]:
    """Yield the faults on these tasks, nodes and links, except those that only take load away."""
    for victim in victims:
        for fault, effect in victim.effects.items():
            if not effect.away and effect.input >= 1:
                yield cast(Injection, fault)


def _largest_on(node: Node) -> Injection | None:
    """Return the fault that does most harm on a node, or None if no fault burdens it."""
    faults = list(dict.fromkeys(_burdens(victims_on(node))))
    if len(faults) < 2:
        return faults[0] if faults else None
    return max(faults, key=truth(node).parts.__getitem__)


def _largest_in(chain: Chain, cluster: Cluster) -> Injection | None:
    """Return the fault that does most harm to a chain, or None if no fault burdens it."""
    faults = list(dict.fromkeys(_burdens(victims_along(chain, cluster))))
    if len(faults) < 2:
        return faults[0] if faults else None
    return max(faults, key=chain_parts(cluster, chain).__getitem__)
