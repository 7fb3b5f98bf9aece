"""What a diagnosis by suspects changes: how likely each kind of action is to meet a fault."""

from collections import defaultdict
from collections.abc import Mapping

from qosdx.rms.actions import KINDS
from qosdx.rms.conclusions import Target
from qosdx.rms.observe.cases import HEALTHY, Case
from qosdx.rms.observe.standouts import Standouts
from qosdx.rms.repository import Repository
from qosdx.rms.settings import Management

_SPREADING = ("migrate", "replicate")  # these help a task that has more work to do


class Weighting:
    """The only writer of the repository's `beliefs`.

    Without a diagnosis it goes by trial and error: a task that stands out may need a restart,
    until one has failed.
    """

    def __init__(
        self,
        repository: Repository,
        settings: Management,
        countermeasures: Mapping[str, tuple[str, ...]],
        standouts: Standouts,
    ) -> None:
        self._repository = repository
        self._restart_chance = settings.restart_chance
        self._countermeasures = countermeasures
        self._standouts = standouts
        self._diagnosed_ns: dict[Target, int] = {}

    def update(self) -> None:
        """Call after each reading. A task's diagnosis holds while it stands out, to its restart."""
        beliefs, restarted_ns = self._repository.beliefs, self._repository.allocation.restarted_ns
        for target in [each for each in beliefs if each.kind == "task"]:
            if target.number not in self._standouts:
                del beliefs[target]
        for task, standout in self._standouts.items():
            target = Target("task", task)
            since_ns = max(standout.since_ns, restarted_ns.get(task, 0) + 1)
            if self._diagnosed_ns.get(target, -1) < since_ns:
                beliefs[target] = self._guess(target)

    def adopt(self, case: Case) -> None:
        """Believe a case's findings: each kind of action gets the chance of its causes."""
        beliefs = self._repository.beliefs
        for question in case.ranked:
            target, finding = question.target, question.finding
            assert target is not None and finding is not None
            if target.kind == "task" and target.number not in self._standouts:
                continue  # it has become ordinary during the diagnosis
            self._diagnosed_ns[target] = case.alarm.time_ns
            if finding.probabilities is None:
                beliefs[target] = self._guess(target)
                continue
            chances: dict[str, float] = defaultdict(float)
            for cause, probability in finding.probabilities.items():
                if cause != HEALTHY:
                    for kind in self._countermeasures.get(cause, KINDS):
                        chances[kind] += probability
            beliefs[target] = dict(chances)

    def _guess(self, target: Target) -> dict[str, float]:
        if target.kind != "task":
            return {}
        chance = 0.0 if self._standouts[target.number].restart_failed else self._restart_chance
        return {"restart": chance, **dict.fromkeys(_SPREADING, 1 - chance)}
