"""Keeps the manager's beliefs up to date, from findings or else by trial and error."""

from qosdx.rms.beliefs import FAULTY_PROCESS, MORE_WORK, Target
from qosdx.rms.diagnose.cases import Case
from qosdx.rms.observe.standouts import Standouts
from qosdx.rms.repository import Repository
from qosdx.system.causes import UNKNOWN


class BeliefKeeper:
    """The only writer of the repository's `beliefs`.

    A task's diagnosis holds while the task stands out, and until it is restarted. That of any other
    target holds until the next one. A task that stands out without a diagnosis gets a guess.
    """

    def __init__(self, repository: Repository, standouts: Standouts) -> None:
        self._repository = repository
        self._beliefs = repository.beliefs
        self._standouts = standouts
        self._diagnosed_ns: dict[Target, int] = {}

    def update(self) -> None:
        """After each reading, drop the beliefs that no longer hold, and guess in their place."""
        for target in list(self._beliefs.diagnoses):
            if self._is_ordinary_task(target):
                self._beliefs.forget(target)
        restarted_ns = self._repository.allocation.restarted_ns
        for task, standout in self._standouts.items():
            target = Target("task", task)
            since_ns = max(standout.since_ns, restarted_ns.get(task, 0) + 1)
            if self._diagnosed_ns.get(target, -1) < since_ns:
                self._guess(target)

    def adopt(self, case: Case) -> None:
        """Believe the findings of a case, once the time that they took has passed."""
        for snapshot, finding in case.ranked:
            target = snapshot.target
            if self._is_ordinary_task(target):  # It may have calmed down during the diagnosis.
                continue
            self._diagnosed_ns[target] = case.alarm.time_ns
            if target.kind == "task" and finding.cause == UNKNOWN:
                self._guess(target)
            else:
                self._beliefs.hold(target, finding.probabilities)

    def _is_ordinary_task(self, target: Target) -> bool:
        return target.kind == "task" and target.which not in self._standouts

    def _guess(self, task: Target) -> None:
        """Suppose that a restart may cure the task, unless one has failed to."""
        chance = self._repository.settings.restart_chance
        if self._standouts[task.which].restart_failed:
            chance = 0.0
        self._beliefs.hold(task, {FAULTY_PROCESS: chance, MORE_WORK: 1 - chance})
