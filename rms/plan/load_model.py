"""The planner's scratch copy of the cluster: what would each node carry, and earn, after an action?

It knows measured amounts and no causes. It copies only the nodes that it is asked about.
"""

import math
from collections.abc import Collection

from qosdx.rms.actions import Action
from qosdx.rms.plan.qram import Claim, Room, potential
from qosdx.rms.repository import Repository
from qosdx.rms.settings import Management

HARD_STAKE = 100.0  # a hard task's miss weighs this many times its utility


class LoadModel:
    def __init__(self, repository: Repository, settings: Management) -> None:
        self.repository = repository
        self.settings = settings
        self.actions: list[Action] = []  # applied so far
        self._hosts: dict[int, tuple[int, ...]] = {}
        self._levels: dict[int, int] = {}
        self._residents: dict[int, list[int]] = {}
        self._restarted: set[int] = set()
        self._claims: dict[tuple[int, int, int, bool, bool], Claim] = {}
        self._rooms: dict[int, Room] = {}
        self._on_node: dict[int, dict[int, Claim]] = {}
        self._potentials: dict[int, dict[object, float]] = {}

    def hosts(self, task: int) -> tuple[int, ...]:
        return self._hosts.get(task, self.repository.hosts[task])

    def level(self, task: int) -> int:
        return self._levels.get(task, self.repository.level[task])

    def residents(self, node: int) -> list[int]:
        return self._residents.get(node, self.repository.residents[node])

    def is_free(self, task: int) -> bool:
        """Whether no move or restart of the task is under way or planned."""
        return task not in self.repository.busy and task not in self._hosts

    def claim(self, task: int, node: int, after: Action | None = None) -> Claim:
        """What the task's replica asks of `node`, now or after an action on the task."""
        key = self._key(task, node, after)
        if key not in self._claims:
            self._claims[key] = self._measure(*key)
        return self._claims[key]

    def claims(self, node: int, after: Action | None = None) -> list[Claim]:
        if node not in self._on_node:
            self._on_node[node] = {task: self.claim(task, node) for task in self.residents(node)}
        moving = after.task if after else None
        claims = [claim for task, claim in self._on_node[node].items() if task != moving]
        if after and node in after.applied_to(self.hosts(after.task)):
            claims.append(self.claim(after.task, node, after))
        return claims

    def room(self, node: int) -> Room:
        if node not in self._rooms:
            known, full = self.repository, self.settings.overload - self.settings.headroom
            cpu = full - known.cpu_margin[node] - known.estimates.foreign_cpu[node]
            self._rooms[node] = Room(float(cpu), float(full - known.memory_margin[node]))
        return self._rooms[node]

    def beyond_saving(self, node: int) -> list[int]:
        """The tasks for which no level should fall: they miss anyway, and never fit the node."""
        if self.left(node, level=0).cpu >= 0:
            return []
        known = self.repository
        return [t for t in self.residents(node) if known.is_hopeless(t, node, len(self.hosts(t)))]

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
            if node != besides:
                (cpu, memory, *_), free = self.claim(task, node), self.free(node)
                if cpu[level] - cpu[now] > free.cpu or memory[level] - memory[now] > free.memory:
                    return False
        return True

    def left(self, node: int, level: int, after: Action | None = None) -> Room:
        """What would be left of the node's room with every task at its lowest (0) or top (-1)."""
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
        gain, lost, target = 0.0, self.repository.lost, action.target
        for node in self.touched(action):
            if node != target and not lost[node]:
                gain += self._potential(node, action) - self._potential(node)
        if target < 0:
            return gain
        spec, replicas = self.repository.tasks[action.task], len(self.hosts(action.task))
        at_best = gain + spec.weight * spec.levels[-1].utility / (replicas + (action.source < 0))
        if at_best <= least:
            return at_best
        return gain + self._potential(target, action) - self._potential(target)

    def _potential(self, node: int, after: Action | None = None) -> float:
        stays = after and node in after.applied_to(self.hosts(after.task))
        key = self._key(after.task, node, after) if after and stays else after and after.task
        known = self._potentials.setdefault(node, {})
        if key not in known:
            known[key] = potential(self.claims(node, after), self.room(node))
        return known[key]

    def _key(self, task: int, node: int, after: Action | None) -> tuple[int, int, int, bool, bool]:
        """All that a claim depends on."""
        hosts = after.applied_to(self.hosts(task)) if after else self.hosts(task)
        restarted = task in self._restarted or bool(after and after.kind in ("restart", "evacuate"))
        return task, node, len(hosts), hosts[0] == node, restarted

    def apply(self, action: Action) -> None:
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
            if action.kind in ("restart", "evacuate"):
                self._restarted.add(task)

    def stake(self, task: int) -> float:
        """What is lost each second while the whole task is down."""
        spec = self.repository.tasks[task]
        return spec.weight * spec.levels[-1].utility * (HARD_STAKE if spec.hard else 1.0)

    def _measure(self, task: int, node: int, replicas: int, first: bool, restarted: bool) -> Claim:
        known, seen = self.repository, self.repository.estimates
        spec, host = known.tasks[task], known.nodes[node]
        work, spin, leak_mb = seen.work.item(task), seen.spin_cpu.item(task), 0.0
        if self.settings.load_model == "totals":  # any excess may be work, or go with a restart
            if spin and known.hosts[task]:  # a waiting task has no process yet
                work += spin / known.declared_cpu.item(task) / len(known.hosts[task])
            work, spin = min(work, 1.0) if restarted else work, 0.0
        if first and not restarted:
            leak_mb = seen.leak_mb_after(task, self.settings.horizon_ns)
        fixed = spin / host.speed if first and not restarted else 0.0
        scale = work * known.actions.share(replicas) * known.slowness(node) / host.speed
        cpu, memory, utility = [], [], []
        for level in spec.levels:
            cpu.append(level.cpu * scale + fixed)
            memory.append((level.memory_mb + leak_mb) / host.memory_mb)
            utility.append(spec.weight * level.utility / replicas)
        return Claim(cpu, memory, utility, self.stake(task) / replicas)
