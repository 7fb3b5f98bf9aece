"""The planner's scratch copy of the cluster: what would each node carry, and earn, after an action?

It knows measured amounts, and of causes only the beliefs about what a restart cures.
It copies only the nodes that it is asked about.
"""

import math
from collections.abc import Collection
from typing import NamedTuple

from qosdx.rms.actions import RESTARTING, Action
from qosdx.rms.plan.qram import Claim, Room, potential
from qosdx.rms.repository import Repository
from qosdx.rms.settings import Management

HARD_STAKE = 100.0  # a hard task's miss weighs this many times its utility
LOWEST, TOP = 0, -1  # as an index into a task's levels


class _Replica(NamedTuple):
    """All that a claim depends on."""

    task: int
    node: int
    of_how_many: int
    first: bool  # spin and leaks live in the first replica
    restarted: bool  # and are gone after a restart


class LoadModel:
    """The repository's allocation, with the actions applied that a search has chosen so far."""

    def __init__(self, repository: Repository, settings: Management) -> None:
        self.repository = repository
        self.settings = settings
        self.actions: list[Action] = []  # applied so far
        self._allocation = repository.allocation
        # Where those differ from the allocation:
        self._hosts: dict[int, tuple[int, ...]] = {}
        self._levels: dict[int, int] = {}
        self._residents: dict[int, list[int]] = {}
        self._restarted: set[int] = set()
        # What has been worked out already:
        self._claims: dict[_Replica, Claim] = {}
        self._rooms: dict[int, Room] = {}
        self._on_node: dict[int, dict[int, Claim]] = {}
        self._potentials: dict[int, dict[object, float]] = {}

    def hosts(self, task: int) -> tuple[int, ...]:
        """The nodes of the task's replicas."""
        return self._hosts.get(task, self._allocation.hosts[task])

    def level(self, task: int) -> int:
        """The task's QoS level."""
        return self._levels.get(task, self._allocation.level[task])

    def residents(self, node: int) -> list[int]:
        """The tasks that have a replica on the node."""
        return self._residents.get(node, self._allocation.residents[node])

    def is_free(self, task: int) -> bool:
        """Whether no move or restart of the task is under way or planned."""
        return task not in self._allocation.busy and task not in self._hosts

    def claim(self, task: int, node: int, after: Action | None = None) -> Claim:
        """What the task's replica asks of `node`, now or after an action on the task."""
        replica = self._replica(task, node, after)
        if replica not in self._claims:
            self._claims[replica] = self._measure(replica)
        return self._claims[replica]

    def claims(self, node: int, after: Action | None = None) -> list[Claim]:
        """Those of the node's residents, in their order; or as they would be after an action."""
        if node not in self._on_node:
            self._on_node[node] = {task: self.claim(task, node) for task in self.residents(node)}
        moving = after.task if after else None
        claims = [claim for task, claim in self._on_node[node].items() if task != moving]
        if after and node in after.applied_to(self.hosts(after.task)):
            claims.append(self.claim(after.task, node, after))
        return claims

    def room(self, node: int) -> Room:
        """What the node's tasks may take: up to the threshold, less margins and foreign load."""
        if node not in self._rooms:
            full = self.settings.overload - self.settings.headroom
            assessment, estimates = self.repository.assessment, self.repository.estimates
            cpu = full - assessment.cpu_margin[node] - estimates.foreign_cpu[node]
            self._rooms[node] = Room(float(cpu), float(full - assessment.memory_margin[node]))
        return self._rooms[node]

    def beyond_saving(self, node: int) -> list[int]:
        """The tasks for which no level should fall: they miss anyway, and never fit the node."""
        if self.left(node, LOWEST).cpu >= 0:
            return []
        return [
            task
            for task in self.residents(node)
            if self.repository.is_hopeless(task, node, len(self.hosts(task)))
        ]

    def free(self, node: int, without: Collection[int] = ()) -> Room:
        """What is left of the node's room at the present levels. Negative if it is overfull.

        The tasks in `without` count with their memory alone.
        """
        cpu, memory = self.room(node)
        for task, claim in zip(self.residents(node), self.claims(node), strict=True):
            level = self.level(task)
            if task not in without:
                cpu -= claim.cpu[level]
            memory -= claim.memory[level]
        return Room(cpu, memory)

    def has_room(self, task: int, level: int, besides: int = -1) -> bool:
        """Whether the task's nodes, `besides` one, can carry it at a higher level."""
        now = self.level(task)
        for node in self.hosts(task):
            if node == besides:
                continue
            claim, free = self.claim(task, node), self.free(node)
            more_cpu = claim.cpu[level] - claim.cpu[now]
            more_memory = claim.memory[level] - claim.memory[now]
            if more_cpu > free.cpu - self.settings.raise_margin or more_memory > free.memory:
                return False
        return True

    def left(self, node: int, level: int, after: Action | None = None) -> Room:
        """What would be left of the node's room with every task at its LOWEST or TOP level."""
        cpu, memory = self.room(node)
        for claim in self.claims(node, after):
            cpu -= claim.cpu[level]
            memory -= claim.memory[level]
        return Room(cpu, memory)

    def spare_cpu(self, node: int, after: Action, level: int) -> float:
        """The CPU that would be left after an action; -1 if memory would run out."""
        cpu, memory = self.left(node, level, after)
        return cpu if memory >= 0 else -1.0

    def touched(self, action: Action) -> tuple[int, ...]:
        """The nodes whose load the action changes."""
        hosts = self.hosts(action.task)
        if action.source >= 0 and action.target >= 0:
            return action.source, action.target
        return hosts if action.target < 0 else (*hosts, action.target)

    def gain(self, action: Action, least: float = -math.inf) -> float:
        """Utility per second won by moving or restarting a task, once levels have been refitted.

        The target is looked at only if the gain could still reach `least`.
        """
        gain, target = 0.0, action.target
        for node in self.touched(action):
            if node != target and not self.repository.lost[node]:
                gain += self._potential(node, action) - self._potential(node)
        if target < 0:
            return gain
        spec, replicas = self.repository.tasks[action.task], len(self.hosts(action.task))
        if action.source < 0:
            replicas += 1
        at_best = gain + spec.weight * spec.levels[TOP].utility / replicas
        if at_best <= least:
            return at_best
        return gain + self._potential(target, action) - self._potential(target)

    def gain_without_cure(self, task: int) -> float:
        """Of a restart that ends only the waste that was measured, and leaves the task's work."""
        node = self.hosts(task)[0]
        replica = self._replica(task, node, Action("restart", task))
        others = [self.claim(other, node) for other in self.residents(node) if other != task]
        uncured = self._measure(replica, cured=False)
        return potential([*others, uncured], self.room(node)) - self._potential(node)

    def _potential(self, node: int, after: Action | None = None) -> float:
        """Many actions leave a node in the same state, so its potential is kept by that state."""
        state: object
        if after is None:
            state = None
        elif node in after.applied_to(self.hosts(after.task)):
            state = self._replica(after.task, node, after)
        else:
            state = after.task  # has left, no matter for where
        known = self._potentials.setdefault(node, {})
        if state not in known:
            known[state] = potential(self.claims(node, after), self.room(node))
        return known[state]

    def _replica(self, task: int, node: int, after: Action | None) -> _Replica:
        """The task's replica on the node, as it would be after the action."""
        hosts, restarted = self.hosts(task), task in self._restarted
        if after is not None:
            hosts = after.applied_to(hosts)
            restarted = restarted or after.kind in RESTARTING
        return _Replica(task, node, len(hosts), hosts[0] == node, restarted)

    def apply(self, action: Action) -> None:
        """Take the action as done, in this model only."""
        self.actions.append(action)
        task = action.task
        if action.level >= 0:
            self._levels[task] = action.level
        elif task >= 0:
            hosts = action.applied_to(self.hosts(task))
            for node in self.touched(action):
                others = [other for other in self.residents(node) if other != task]
                self._residents[node] = [*others, task] if node in hosts else others
                self._potentials.pop(node, None)
                self._on_node.pop(node, None)
            self._hosts[task] = hosts
            if action.kind in RESTARTING:
                self._restarted.add(task)

    def stake(self, task: int) -> float:
        """What is lost each second while the whole task is down."""
        spec = self.repository.tasks[task]
        return spec.weight * spec.levels[TOP].utility * (HARD_STAKE if spec.hard else 1.0)

    def _measure(self, replica: _Replica, cured: bool = True) -> Claim:
        """Its claim at each level: the declared one, corrected by the estimates."""
        task, node, replicas, first, restarted = replica
        repository = self.repository
        spec, host = repository.tasks[task], repository.nodes[node]
        work, spin, guessed = self._work_and_spin(task, restarted and cured)
        spin_cpu = leak_mb = 0.0
        if first and not cured:
            spin_cpu = guessed / host.speed
        if first and not restarted:
            spin_cpu = (spin + guessed) / host.speed
            leak_mb = repository.estimates.leak_mb_after(task, self.settings.horizon_ns)
        scale = work * repository.actions.share(replicas) * repository.slowness(node) / host.speed
        cpu, memory, utility = [], [], []
        for level in spec.levels:
            cpu.append(level.cpu * scale + spin_cpu)
            memory.append((level.memory_mb + leak_mb) / host.memory_mb)
            utility.append(spec.weight * level.utility / replicas)
        return Claim(cpu, memory, utility, self.stake(task) / replicas)

    def _work_and_spin(self, task: int, cured: bool) -> tuple[float, float, float]:
        """The factor on its declared CPU; and what it uses at any level, measured and believed."""
        repository, hosts = self.repository, self._allocation.hosts[task]
        estimates, declared = repository.estimates, self._allocation.declared_cpu.item(task)
        work, spin = estimates.work.item(task), estimates.spin_cpu.item(task)
        if self.settings.load_model == "itemised" and estimates.itemised.item(task):
            return work, spin, 0.0
        # With totals alone, any excess may be work, or may go with a restart.
        if spin and hosts:  # a waiting task has no process yet
            work += spin / declared / len(hosts)
        if cured:
            return min(work, 1.0), 0.0, 0.0
        fixed = repository.beliefs.fixed_share(task) * max(0.0, work - 1)
        return work - fixed, 0.0, fixed * declared * len(hosts)
