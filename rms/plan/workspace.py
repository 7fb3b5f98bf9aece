"""What the planner keeps from one call to the next: its two drafts, and its probes.

A *draft* is a copy of the allocation on which changes are tried. Levels can change in every period,
so they are chosen on a draft of the next period. Moves must pay over a longer time, so they are
chosen on a draft that *looks ahead*. A *probe* lowers a suspect task's level to see whether its CPU
follows.
"""

from collections.abc import Iterable

import numpy as np

from qosdx.rms.model.draft import Draft
from qosdx.rms.plan.probes import Probes
from qosdx.rms.repository import Repository
from qosdx.system.actions import Action

# Free CPU has a value, because it will absorb the next fault. In a cluster that often lacks CPU, a
# free core is worth the share `_ROOM_SHARE` of what a core earns. That price is reached when the
# cluster loses the share `_SCARCE` of its utility, as a mean over `_SCARCITY_MEMORY` readings.
_ROOM_SHARE, _SCARCE, _SCARCITY_MEMORY = 0.15, 0.005, 120


class Workspace:
    """The planner's state for one run.

    Args:
        repository: What is known of the cluster in that run.
        exhaustive: Whether one step of the search for levels may go to any level, and not only to
            the next one up or down.
    """

    def __init__(self, repository: Repository, exhaustive: bool) -> None:
        reach = max(len(task.levels) for task in repository.tasks) if exhaustive else 1
        self.repository = repository
        self.probes = Probes(repository)
        self._now = Draft(repository, looks_ahead=False, reach=reach)
        self._ahead = Draft(repository, looks_ahead=True, reach=reach, trust=self._now.trust)
        # These are the readings from which the drafts last learned, and to which all levels of the
        # draft that looks ahead were last fitted.
        self._learned_from = self._fitted_to = object()
        self._lost_share = 0.0  # This is the running mean of the share of utility that is lost.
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
        """Fit the draft's levels on the nodes for which `is_wanted` is true.

        A probed task gets the level that its probe calls for, and is then listed in `probed`. A
        level that was set by hand is left alone while it is held.

        Returns:
            The actions that set the levels as they then are in the draft.
        """
        levels = self.probes.levels(draft) if self.repository.beliefs.testable else {}
        self.probed = {task for task in levels if is_wanted[draft.hosts(task)[0]]}
        for task in levels:
            draft.pin(task, levels[task] if task in self.probed else draft.level(task))
        for task, until_ns in self.repository.allocation.held_until_ns.items():
            if self.repository.now_ns < until_ns:
                draft.pin(task, draft.level(task))
        return draft.fit(is_wanted)

    def only(self, nodes: Iterable[int]) -> np.ndarray:
        """Return a boolean array by node, which is true only for the given nodes."""
        is_wanted = np.zeros(len(self.repository.nodes), bool)
        for node in nodes:
            is_wanted[node] = True
        return is_wanted

    @property
    def room_price(self) -> float:
        """The utility a second that a free core of speed 1 is worth as a reserve for faults."""
        return _ROOM_SHARE * self._earned_by_a_core * min(1.0, self._lost_share / _SCARCE)

    def _learn(self) -> None:
        """Learn from the latest reading, unless that has been done already."""
        if self._learned_from is not self.repository.readings:
            self._learned_from = self.repository.readings
            self._now.learn()
            self.probes.count_trouble(self._now)
            self._lost_share += (self._now.lost_share() - self._lost_share) / _SCARCITY_MEMORY
