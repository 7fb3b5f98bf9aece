"""What the planner keeps from one call to the next: its two drafts, and its probes."""

from collections.abc import Iterable

import numpy as np

from qosdx.rms.model.draft import Draft
from qosdx.rms.plan.probes import Probes
from qosdx.rms.repository import Repository
from qosdx.system.actions import Action

# CPU that is free now will absorb the next fault. In a cluster that often lacks CPU, one core is
# worth this share of what a core earns. The cluster counts as such from this share of lost utility,
# as a mean over so many readings.
_ROOM_SHARE, _SCARCE, _SCARCITY_MEMORY = 0.15, 0.005, 120


class Workspace:
    """Levels are chosen on a draft of the next period, and places on one that looks ahead."""

    def __init__(self, repository: Repository, exhaustive: bool) -> None:
        reach = max(len(task.levels) for task in repository.tasks) if exhaustive else 1
        self.repository = repository
        self.probes = Probes(repository)
        self._now = Draft(repository, looks_ahead=False, reach=reach)
        self._ahead = Draft(repository, looks_ahead=True, reach=reach, trust=self._now.trust)
        self._learned_from = self._fitted_to = object()  # Each is a reading.
        self._lost_share = 0.0
        self.probed: set[int] = set()  # The last fit has set these tasks' levels for a probe.
        best = sum(task.weight * task.levels[-1].utility for task in repository.tasks)
        self._earned_by_a_core = best / repository.declared_nodes.capacity.sum()

    def now(self) -> Draft:
        """Return the draft of the next period, at the levels that have been ordered."""
        self._learn()
        self._now.survey()
        return self._now

    @property
    def as_planned(self) -> Draft:
        """The draft of the next period, with all that has been done to it since `now`."""
        return self._now

    def ahead(self, nodes: Iterable[int]) -> Draft:
        """Return the draft that looks ahead, with its levels fitted at least on these nodes."""
        self._learn()
        self._ahead.survey()
        is_wanted = self.only(nodes)
        if self._fitted_to is not self.repository.readings:
            self._fitted_to = self.repository.readings
            is_wanted.fill(True)
        self._ahead.fit(is_wanted)
        return self._ahead

    def fit_levels(self, draft: Draft, is_wanted: np.ndarray) -> list[Action]:
        """Return the changes of level on the wanted nodes. `probed` then has those for a probe."""
        levels = self.probes.levels(draft) if self.repository.beliefs.testable else {}
        self.probed = {task for task in levels if is_wanted[draft.hosts(task)[0]]}
        for task in levels:
            draft.pin(task, levels[task] if task in self.probed else draft.level(task))
        for task, until_ns in self.repository.allocation.held_until_ns.items():
            if self.repository.now_ns < until_ns:
                draft.pin(task, draft.level(task))
        return draft.fit(is_wanted)

    def only(self, nodes: Iterable[int]) -> np.ndarray:
        """Return an array by node, which is true for these."""
        is_wanted = np.zeros(len(self.repository.nodes), bool)
        for node in nodes:
            is_wanted[node] = True
        return is_wanted

    @property
    def room_price(self) -> float:
        """What a free core of speed 1 is worth each second, beyond what it earns at once."""
        return _ROOM_SHARE * self._earned_by_a_core * min(1.0, self._lost_share / _SCARCE)

    def _learn(self) -> None:
        if self._learned_from is not self.repository.readings:
            self._learned_from = self.repository.readings
            self._now.learn()
            self.probes.count_trouble(self._now)
            self._lost_share += (self._now.lost_share() - self._lost_share) / _SCARCITY_MEMORY
