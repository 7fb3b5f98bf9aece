"""What the planner expects a whole chain to earn, and at which levels, after an action.

A chain's deadline sets a ceiling on each stage's level. Below that, a stage competes for its node
like any task, and the load model counts only what its chain loses by that.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from qosdx.rms.declared import DeclaredTasks, best_utility
from qosdx.rms.plan.claims import NOBODY, Figures
from qosdx.rms.plan.draft import Draft
from qosdx.rms.plan.latency import Latencies, Times
from qosdx.system.actions import Action

# The share on time is 1 / (1 + (mean latency / deadline) ^ sharpness). Costs, queues and estimates
# together spread a latency by about a tenth, which makes 3% late at 80% of the deadline.
_SHARPNESS = 16
_STEADY = 0.125  # a chain that is seen to spread less than this has a sharper curve, in proportion
_LARGEST_EXPONENT = 700.0  # that a float can take
_DOWN = 0.5  # of a chain for each stage that is down: not 0, or bringing back one of two gains none


class Outlook(NamedTuple):
    """Of one chain, at the levels that suit its deadline best."""

    value: float  # utility per second; a hard chain's misses make it negative
    on_time: float  # the share of its instances
    utility: float  # of one on time
    ceilings: dict[int, int]  # those levels, by task


class ChainModel:
    """`figures` are for the load model. A stage's rows hold once it has been `prepare`d."""

    def __init__(self, draft: Draft, figures: Figures, full: float) -> None:
        self._draft = draft
        self._repository = draft.repository
        self._declared = figures.declared
        copies = DeclaredTasks._make(array.copy() for array in figures.declared)
        self.figures = figures._replace(declared=copies)
        self._outlooks: dict[int, Outlook] = {}
        self._latencies = Latencies(draft, figures, full)
        self._stages: dict[int, dict[int, Times]] = {}  # by node and task

    def forget(self) -> None:
        """The draft has a new move or restart."""
        self._outlooks.clear()
        self._stages.clear()

    def prepare(self, tasks: Iterable[int]) -> None:
        """Give the stages among these tasks their rows."""
        for chain in self._chains_of(tasks):
            self.outlook(chain)

    def outlook(self, chain: int) -> Outlook:
        """As the draft stands."""
        if chain not in self._outlooks:
            found = self._outlooks[chain] = self._foresee(chain, None, {})
            for task, ceiling in found.ceilings.items():
                self._cap(task, ceiling, found.utility)
        return self._outlooks[chain]

    def ceiling(self, task: int) -> int:
        """The highest level that its chain has time for, if it is a stage; else its top one."""
        spec = self._repository.tasks[task]
        return (
            len(spec.levels) - 1 if spec.chain is None else self.outlook(spec.chain).ceilings[task]
        )

    def affected(self, action: Action) -> list[int]:
        """The chains that have a stage on a node whose load the action changes."""
        own = self._chains_of([action.task])
        return list(dict.fromkeys(own + self.through(self._draft.touched(action))))

    def through(self, nodes: Iterable[int]) -> list[int]:
        """The chains that have a stage on any of these nodes."""
        return self._chains_of(task for node in nodes for task in self._draft.residents(node))

    def shortfall(self, chains: Iterable[int]) -> float:
        """The most that any action could win for them."""
        specs, tasks = self._repository.chains, self._repository.tasks
        return sum(best_utility(specs[at], tasks) - self.outlook(at).value for at in chains)

    def gain(self, action: Action, cures: bool = True) -> float:
        """Utility per second that the action wins for chains, or loses."""
        outlooks = self.after(action, cures)
        return sum(then.value - self.outlook(chain).value for chain, then in outlooks.items())

    def after(self, action: Action, cures: bool = True) -> dict[int, Outlook]:
        """The outlook of each chain for which it would change."""
        draft, changed = self._draft, {}
        for node in draft.touched(action):
            replicas = [draft.replica(t, node) for t in draft.residents(node) if t != action.task]
            if (new := draft.replica_after(action, node)) != NOBODY:
                replicas.append(new._replace(cured=new.cured and cures))
            changed[node] = self._latencies.of_stages(node, replicas)
        # Most actions on other tasks leave most stages as they are.
        differ = [action.task]
        for node, stages in changed.items():
            differ += [task for task in stages if stages[task] != self._stages_on(node).get(task)]
        return {chain: self._foresee(chain, action, changed) for chain in self._chains_of(differ)}

    def _chains_of(self, tasks: Iterable[int]) -> list[int]:
        chains = dict.fromkeys(self._repository.tasks[task].chain for task in tasks)
        return [chain for chain in chains if chain is not None]

    def _stages_on(self, node: int) -> dict[int, Times]:
        if node not in self._stages:
            replicas = [self._draft.replica(task, node) for task in self._draft.residents(node)]
            self._stages[node] = self._latencies.of_stages(node, replicas)
        return self._stages[node]

    def _foresee(
        self, chain: int, action: Action | None, changed: dict[int, dict[int, Times]]
    ) -> Outlook:
        repository, stages = self._repository, self._repository.chains[chain].stages
        hosts = [self._draft.hosts(task) for task in stages]
        if action and action.task in stages:
            at = stages.index(action.task)
            hosts[at] = action.applied_to(hosts[at])
        delivered, times_ns = 1.0, []  # by stage and level, with the hop that follows
        for task, own, following in zip(stages, hosts, [*hosts[1:], ()], strict=True):
            spec, live = repository.tasks[task], [node for node in own if not repository.lost[node]]
            if len(live) < max(1, len(own)):
                delivered *= 0.0 if spec.pinned and own else _DOWN
            onward = self._latencies.of_hop(task, own, following)
            delivered *= onward.delivered
            parts_ns = [(changed.get(node) or self._stages_on(node))[task] for node in live]
            by_level = zip(onward.times_ns, *parts_ns, strict=True)
            times_ns.append([hop_ns + max(each or [0.0]) for hop_ns, *each in by_level])
        return self._best_levels(chain, times_ns, delivered)

    def _best_levels(self, chain: int, times_ns: list[list[float]], delivered: float) -> Outlook:
        """From the top, lower whichever stage saves most time for its utility. Keep the best."""
        repository, spec = self._repository, self._repository.chains[chain]
        utilities = [[level.utility for level in repository.tasks[t].levels] for t in spec.stages]
        time_ns = spec.deadline_ns / (1 + repository.chain_margin.item(chain))
        best = best_utility(spec, repository.tasks)
        penalty = self._declared.stake.item(spec.stages[0]) - best  # of a hard chain's miss
        levels, options = [len(own) - 1 for own in utilities], []
        while True:
            latency_ns = sum(own[level] for own, level in zip(times_ns, levels, strict=True))
            timely = _on_time(latency_ns / time_ns, repository.chain_spread.item(chain))
            utility = spec.weight * math.prod(map(list.__getitem__, utilities, levels))
            options.append(((utility + penalty) * timely, timely, utility, levels.copy()))
            stage = _cheapest_step(times_ns, utilities, levels)
            if stage is None or max(options)[0] >= utility + penalty:  # no lower level can win
                break
            levels[stage] -= 1
        earned, timely, utility, levels = max(options)
        ceilings = dict(zip(spec.stages, levels, strict=True))
        return Outlook(earned * delivered - penalty, timely * delivered, utility, ceilings)

    def _cap(self, task: int, ceiling: int, utility: float) -> None:
        """Above its ceiling a stage is the same as there, and below it earns less than nothing."""
        declared, capped = self._declared, self.figures.declared
        levels = [min(level, ceiling) for level in range(declared.cpu.shape[1])]
        capped.cpu[task] = declared.cpu[task, levels]
        capped.memory_mb[task] = declared.memory_mb[task, levels]
        kept = declared.utility[task, levels] / declared.utility[task, ceiling]
        capped.utility[task] = utility * (kept - 1)


def _on_time(latency: float, spread: float) -> float:
    """The share of instances. Their mean latency is given as a share of the deadline."""
    if not latency or not spread:
        return float(latency <= 1)
    exponent = _SHARPNESS * max(1.0, _STEADY / spread) * math.log(latency)
    return 1 / (1 + math.exp(min(exponent, _LARGEST_EXPONENT)))


def _cheapest_step(
    times_ns: Sequence[list[float]], utilities: Sequence[list[float]], levels: Sequence[int]
) -> int | None:
    """The stage to lower. Utilities multiply, so a step costs the logarithm of their ratio."""
    offers = [
        ((times[at] - times[at - 1]) / math.log(own[at] / own[at - 1] + 1e-9), stage)
        for stage, (times, own, at) in enumerate(zip(times_ns, utilities, levels, strict=True))
        if at and times[at] > times[at - 1]
    ]
    return max(offers)[1] if offers else None
