"""The planner's scratch copy of the cluster: what would each node carry, and earn, after an action?

It knows measured amounts, and of causes only the beliefs about what a restart cures.
It copies only the nodes that it is asked about.
"""

import math
from collections.abc import Collection

import numpy as np

from qosdx.rms.plan import claims
from qosdx.rms.plan.chain_model import ChainModel
from qosdx.rms.plan.claims import NOBODY, Figures, PlannedReplica, Site
from qosdx.rms.plan.draft import Draft
from qosdx.rms.plan.potential import NONE, PRICE
from qosdx.rms.plan.qram import Claim, Room
from qosdx.rms.repository import Repository
from qosdx.system.actions import Action

LOWEST, TOP = 0, -1  # as an index into a task's levels


class LoadModel(Draft):
    """A draft with its loads. What whole chains earn is left to its model of the `chains`."""

    def __init__(self, repository: Repository) -> None:
        super().__init__(repository)
        self.settings = settings = repository.settings
        allocation, estimates = repository.allocation, repository.estimates
        self._figures = Figures(
            declared=repository.declared_tasks,
            declared_cpu=allocation.declared_cpu,
            replicas=allocation.replicas,
            work=estimates.work,
            spin_cpu=estimates.spin_cpu,
            itemised=estimates.itemised & (settings.load_model == "itemised"),
            fixed_share=repository.beliefs.fixed_shares(len(repository.tasks)),
            leak_mb=estimates.leak_mb_after(settings.horizon_ns),
        )
        self.chains: ChainModel | None = None
        if repository.chains:
            self.chains = ChainModel(self, self._figures, settings.overload - settings.headroom)
            self._figures = self.chains.figures
        # What has been worked out already, by node:
        self._sites: dict[int, Site] = {}
        self._potentials: dict[int, float] = {}
        self._claims: dict[int, list[Claim]] = {}
        self._left_at_top: dict[int, Room] = {}
        # The results of `_gain_wherever` are kept by the action's kind, task and source.
        self._wherever: dict[tuple[str, int, int], tuple[float, PlannedReplica, float]] = {}

    def claims(self, node: int) -> list[Claim]:
        """What the node's residents ask of it, in their order."""
        if node not in self._claims:
            rows = zip(self.residents(node), self._site(node).claims.tolist(), strict=False)
            self._claims[node] = [self._claim_from(task, amounts) for task, amounts in rows]
        return self._claims[node]

    def claim(self, task: int, node: int, after: Action | None = None) -> Claim:
        """What the task's replica asks of `node`, now or after an action on the task."""
        if after is None:
            return self.claims(node)[self.residents(node).index(task)]
        self.left(node, TOP, after)  # which measures it, into the last row
        return self._claim_from(task, self._site(node).claims[-1].tolist())

    def highest_level(self, task: int, node: int, after: Action | None = None) -> int:
        """The highest at which the task's replica fits a core and its chain, or the lowest."""
        if self.repository.nodes[node].cores == 1:
            top = len(self.repository.tasks[task].levels) - 1
            return self.chains.ceiling(task) if self.chains else top
        utility = self.claim(task, node, after).utility
        return utility.index(max(utility))

    def room(self, node: int) -> Room:
        """What the node's tasks may take: up to the threshold, less margins and foreign load."""
        site = self._site(node)
        return Room(site.room_cpu, site.room_memory)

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
            if level > self.highest_level(task, node):
                return False
            claim, free = self.claim(task, node), self.free(node)
            more_cpu = claim.cpu[level] - claim.cpu[now]
            more_memory = claim.memory[level] - claim.memory[now]
            if more_cpu > free.cpu - self.settings.raise_margin or more_memory > free.memory:
                return False
        return True

    def left(self, node: int, level: int, after: Action | None = None) -> Room:
        """What would be left of the node's room with every task at its LOWEST or TOP level."""
        gone, newcomer = NONE, NOBODY
        if after is not None:
            gone, newcomer = after.task, self._after(after, node)
        return Room(*claims.left_with(self._figures, self._site(node), gone, newcomer, level))

    def left_at_top(self, node: int) -> Room:
        """`left`, with every task at its top level. It is asked for often, and so kept."""
        if node not in self._left_at_top:
            self._left_at_top[node] = self.left(node, TOP)
        return self._left_at_top[node]

    def spare_cpu(self, node: int, after: Action, level: int) -> float:
        """The CPU that would be left after an action; -1 if memory would run out."""
        cpu, memory = self.left(node, level, after)
        return cpu if memory >= 0 else -1.0

    def gain(self, action: Action, least: float = -math.inf) -> float:
        """Utility per second won by moving or restarting a task, once levels have been refitted.

        The target is looked at only if the gain could still reach `least`.
        """
        kind, task, source, target, _ = action
        if (kind, task, source) not in self._wherever:
            self._wherever[kind, task, source] = self._gain_wherever(action)
        gain, newcomer, at_best = self._wherever[kind, task, source]
        if target < 0 or at_best <= least:
            return at_best
        site = self._sites.get(target) or self._site(target)
        potential = claims.potential_with(self._figures, site, task, newcomer)
        return gain + potential - self._potentials[target]

    def _gain_wherever(self, action: Action) -> tuple[float, PlannedReplica, float]:
        """The same for any target: the gain on the other nodes, what arrives, and the best gain."""
        gain, task, target = 0.0, action.task, action.target
        for node in self.touched(action):
            if node != target and not self.repository.lost[node]:
                gain += self._change(node, task, self._after(action, node))
        if target < 0:
            return gain, NOBODY, gain
        newcomer, top = self._after(action, target), self._figures.declared.utility.item(task, TOP)
        return gain, newcomer, gain + top / newcomer.of_how_many

    def gain_without_cure(self, task: int) -> float:
        """Of a restart that ends only the waste that was measured, and leaves the task's work."""
        node = self.hosts(task)[0]
        uncured = self._after(Action("restart", task), node)._replace(cured=False)
        return self._change(node, task, uncured)

    def apply(self, action: Action) -> None:
        """Take the action as done, in this model only."""
        if action.traits.acts_on_task and not action.traits.sets_level:
            stale: Collection[int] = self.touched(action)
            if self.chains:  # whose ceilings may change on any node
                self.chains.forget()
                stale = list(self._sites)
            for node in stale:
                for known in self._sites, self._claims, self._left_at_top:
                    known.pop(node, None)
            self._wherever.clear()
        super().apply(action)

    def stake(self, task: int) -> float:
        """What is lost each second while the whole task is down."""
        return self._figures.declared.stake.item(task)

    def _change(self, node: int, gone: int, newcomer: PlannedReplica) -> float:
        """Of the node's potential, if a task goes and a replica comes."""
        site = self._site(node)
        return claims.potential_with(self._figures, site, gone, newcomer) - self._potentials[node]

    def _after(self, action: Action, node: int) -> PlannedReplica:
        """The replica that the action's task would have on the node."""
        if self.chains:
            self.chains.prepare([action.task])
        return self.replica_after(action, node)

    def _site(self, node: int) -> Site:
        if node not in self._sites:
            site = self._sites[node] = self._survey(node)
            self._potentials[node] = claims.measure_residents(self._figures, site)
        return self._sites[node]

    def _survey(self, node: int) -> Site:
        repository, spec = self.repository, self.repository.nodes[node]
        residents = [self.replica(task, node) for task in self.residents(node)]
        if self.chains:
            self.chains.prepare(self.residents(node))
        full = self.settings.overload - self.settings.headroom
        foreign = repository.estimates.foreign_cpu.item(node)
        _, cpu_margin, memory_margin = repository.assessment
        core = 1 / spec.cores if spec.cores > 1 else math.inf
        return Site(
            residents=np.array(residents, claims.REPLICAS),
            claims=np.empty((len(residents) + 1, PRICE + 1, self._figures.declared.cpu.shape[1])),
            capacity=spec.capacity,
            memory_mb=spec.memory_mb,
            slowness=repository.slowness(node),
            room_cpu=full - cpu_margin.item(node) - foreign,
            room_memory=full - memory_margin.item(node),
            core=core,
            room_in_core=(full - foreign) * core if spec.cores > 1 else math.inf,
        )

    def _claim_from(self, task: int, amounts: list[list[float]]) -> Claim:
        """One row of a site's claims, cut to the task's own levels."""
        cpu, memory, utility, stake, _ = amounts
        levels = len(self.repository.tasks[task].levels)
        return Claim(cpu[:levels], memory[:levels], utility[:levels], stake[0])
