"""What the manager believes is wrong, and which actions that calls for.

A *belief* gives the probability of each cause for one *target*: a task, a node, a link or the
cluster. A cause's *countermeasures* are the kinds of action that suit it. The belief keeper writes
the beliefs, and the planner weighs its actions by them.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from qosdx.system.actions import COUNTERMEASURE_KINDS
from qosdx.system.causes import COUNTERMEASURES_IF_HEALTHY, HEALTHY, UNKNOWN

Countermeasures = Mapping[str, tuple[str, ...]]  # A cause maps to the kinds of action that suit it.

# A manager without a diagnosis knows no causes. It can only guess that a task which stands out
# has one of these two kinds of trouble.
FAULTY_PROCESS, MORE_WORK = "faulty process", "more work"
_ALWAYS_KNOWN = {
    HEALTHY: COUNTERMEASURES_IF_HEALTHY,
    FAULTY_PROCESS: ("restart",),
    MORE_WORK: ("migrate", "replicate"),
}


class Target(NamedTuple):
    """Something that a fault can strike.

    It equals a plain pair: ("task", 3), ("node", 0), ("link", (0, 2)) or ("cluster", None).
    """

    kind: str  # This is "task", "node", "link" or "cluster".
    which: Any = None  # This is a task's or a node's index, or a link's two nodes, the lower first.


CLUSTER = Target("cluster")


class Beliefs:
    """The probability of each cause, for each target that has a diagnosis or a guess.

    Args:
        tasks: The number of tasks.
        countermeasures: The kinds of action that suit each cause.
    """

    def __init__(self, tasks: int, countermeasures: Countermeasures) -> None:
        self.countermeasures = {**_ALWAYS_KNOWN, **countermeasures}
        self.diagnoses: dict[Target, dict[str, float]] = {}
        # For each target, this holds the chance that each kind of action suits its fault. It is
        # computed once for each belief, because the planner asks for it often.
        self._chances: dict[Target, dict[str, float]] = {}
        # This is each task's chance of having a thread that spins, which means that it burns CPU
        # outside the task's jobs. It combines the beliefs with the measurements.
        self.spin_chance = np.zeros(tasks)
        # For these tasks, `spin_chance` rests on a diagnosis that a probe (a trial change of the
        # task's level) may change.
        self.testable: set[int] = set()
        # These tasks' trouble has lasted so long that their diagnosis is in doubt.
        self.doubted: set[int] = set()

    def hold(self, target: Target, probabilities: Mapping[str, float]) -> None:
        """Replace the belief about a target with these probabilities of causes.

        A cause without declared countermeasures is taken to be suited by every kind of action.
        """
        chances: dict[str, float] = defaultdict(float)
        for cause, probability in probabilities.items():
            if cause not in (HEALTHY, UNKNOWN):
                for kind in self.countermeasures.get(cause, COUNTERMEASURE_KINDS):
                    chances[kind] += probability
        self.diagnoses[target], self._chances[target] = dict(probabilities), chances

    def forget(self, target: Target) -> None:
        """Drop the belief about a target."""
        del self.diagnoses[target], self._chances[target]
        if target.kind == "task":
            self.conclude(target.which, 0.0, is_testable=False, is_doubted=False)

    def conclude(self, task: int, spin_chance: float, is_testable: bool, is_doubted: bool) -> None:
        """Record the chance that a thread of the task spins, and how firm that chance is.

        Args:
            task: The task's index.
            spin_chance: The probability that one of its threads spins.
            is_testable: Whether a probe could change that probability.
            is_doubted: Whether the task's trouble has lasted too long for its diagnosis to be
                trusted.
        """
        self.spin_chance[task] = spin_chance
        for tasks, is_among in (self.testable, is_testable), (self.doubted, is_doubted):
            if is_among:
                tasks.add(task)
            else:
                tasks.discard(task)

    def chance(self, kind: str, *targets: Target) -> float:
        """Return the chance that a fault on any of the targets calls for this kind of action."""
        on_none = 1.0
        for target in targets:
            if target in self._chances:
                on_none *= 1 - self._chances[target].get(kind, 0.0)
        return 1 - on_none
