"""What the manager believes is wrong, and which actions that calls for."""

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

    kind: str
    which: Any = None  # This is a task's or a node's index, or a link's two nodes, the lower first.


CLUSTER = Target("cluster")


class Beliefs:
    """For each target that has been diagnosed, the probability of each cause."""

    def __init__(self, tasks: int, countermeasures: Countermeasures) -> None:
        self.countermeasures = {**_ALWAYS_KNOWN, **countermeasures}
        self.diagnoses: dict[Target, dict[str, float]] = {}
        self._chances: dict[Target, dict[str, float]] = {}  # The planner asks for these often.
        # This is the chance that a thread of each task spins, by beliefs and measurements together.
        self.spin_chance = np.zeros(tasks)
        # For these tasks, that chance rests on a diagnosis which a probe may change.
        self.testable: set[int] = set()
        self.doubted: set[int] = set()  # The trouble of these has lasted longer than it should.

    def hold(self, target: Target, probabilities: Mapping[str, float]) -> None:
        """Believe this of the target from now on. Any action may suit a cause that lists none."""
        chances: dict[str, float] = defaultdict(float)
        for cause, probability in probabilities.items():
            if cause not in (HEALTHY, UNKNOWN):
                for kind in self.countermeasures.get(cause, COUNTERMEASURE_KINDS):
                    chances[kind] += probability
        self.diagnoses[target], self._chances[target] = dict(probabilities), chances

    def forget(self, target: Target) -> None:
        """Believe nothing of the target any more."""
        del self.diagnoses[target], self._chances[target]
        if target.kind == "task":
            self.conclude(target.which, 0.0, is_testable=False, is_doubted=False)

    def conclude(self, task: int, spin_chance: float, is_testable: bool, is_doubted: bool) -> None:
        """Note the chance that a thread of the task spins, and how firm that is."""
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
